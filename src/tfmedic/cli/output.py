"""Results go to standard output; progress and errors go to standard error."""

import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from operator import add
from typing import TYPE_CHECKING

from tfmedic.base.text import printable, wrap

if TYPE_CHECKING:
    from tfmedic.findings.finding import Finding

# A bold lead, the text after it, and the lead's tone.
Paragraph = tuple[str, str, str | None]

JSON_SCHEMA = 1
COLOURS = {"error": "red", "warning": "yellow", "note": "cyan", "good": "green"}

_ANSI = {"red": 31, "green": 32, "yellow": 33, "cyan": 36}
_WIDEST_PROSE = 100


def prose_width() -> int:
    return min(shutil.get_terminal_size().columns, _WIDEST_PROSE)


def echo(text: str = "", *, lead: str = "", tone: str | None = None, err: bool = False) -> None:
    """Print text that may hold anything, after a bold lead in the colour of `tone`."""
    lead = printable(lead)
    stream = sys.stderr if err else sys.stdout
    if lead and stream and stream.isatty() and not os.environ.get("NO_COLOR"):
        colour = f"\x1b[{_ANSI[COLOURS[tone]]}m" if tone else ""
        lead = f"{colour}\x1b[1m{lead}\x1b[0m"
    _write_line(lead + printable(text), err=err)


def _write_line(text: str, *, err: bool = False) -> None:
    if os.name == "nt":  # Its consoles need click's help with colours.
        import click

        click.echo(text, err=err)
    elif stream := sys.stderr if err else sys.stdout:
        stream.write(text + "\n")
        stream.flush()


def echo_error(message: str) -> None:
    _echo_message("error", message)


def echo_warning(message: str) -> None:
    _echo_message("warning", message)


def _echo_message(severity: str, message: str) -> None:
    text = f"{severity}: {message}"
    # In a log, a message stays on one line, so that it can be searched for.
    if os.isatty(2) or "COLUMNS" in os.environ:
        text = wrap(text, prose_width())
    echo(text.removeprefix(severity), lead=severity, tone=severity, err=True)


def echo_json(fields: Mapping[str, object]) -> None:
    _write_line(format_json(fields))


def format_json(fields: Mapping[str, object]) -> str:
    import json

    return json.dumps({"schema": JSON_SCHEMA, **fields}, indent=2, allow_nan=False)


def echo_paragraphs(paragraphs: Iterable[Paragraph], *, err: bool = False) -> None:
    for lead, text, tone in paragraphs:
        echo(text, lead=lead, tone=tone, err=err)


def echo_finding(finding: "Finding", *, err: bool = False) -> None:
    echo_paragraphs([finding_paragraph(finding)], err=err)


def finding_paragraph(finding: "Finding") -> Paragraph:
    from tfmedic.findings.layout import format_finding

    lead, colon, rest = format_finding(finding, prose_width()).partition(":")
    return lead, colon + rest, finding.severity


def echo_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Collection[int] = ()
) -> None:
    heading, *body = format_table(header, rows, right=right)
    echo(lead=heading)
    if body:
        echo("\n".join(body))


def format_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Collection[int] = ()
) -> list[str]:
    """Aligned columns that are never cut or wrapped, so that they can be searched with grep."""
    columns = enumerate(zip(header, *rows, strict=True))
    padded = [_padded(cells, to_right=index in right) for index, cells in columns]
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def one_line(name: str) -> str:
    return printable(name).replace("\n", "\\n").replace("\t", "\\t")


def _padded(cells: Sequence[str], *, to_right: bool) -> list[str]:
    """One column. A plain one, the usual kind, needs no escaping or measuring cell by cell."""
    text = "".join(cells)
    if not text.isprintable():
        cells = list(map(one_line, cells))
    measure: Callable[[str], int] = len
    if not text.isascii():
        from rich.cells import cell_len

        measure = cell_len
    widths = list(map(measure, cells))
    widest = max(widths)
    gaps = (" " * (widest - width) for width in widths)
    return list(map(add, gaps, cells) if to_right else map(add, cells, gaps))
