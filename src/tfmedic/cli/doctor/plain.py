"""Runs the commonest forms of `doctor` without click, which is slow to import.

Any other form, and any mistake, is left to the command in command.py.
"""

import os
import sys
from collections.abc import Sequence

_FLAGS = ("--check", "--json", "--verbose", "-v")


def read_plain(words: Sequence[str]) -> dict[str, str] | None:
    """Each option with its value. None unless these words are a plain `doctor`."""
    given: dict[str, str] = {}
    rest = iter(words[1:] if words and words[0] == "doctor" else words)
    for word in rest:
        name, equals, value = word.partition("=")
        if name == "--python" and name not in given:
            given[name] = value if equals else next(rest, "")
        elif word in _FLAGS:
            given[word] = word
        else:
            return None
    return given if all(given.values()) else None


def run_if_plain(words: Sequence[str]) -> None:
    """Exits if it ran."""
    given = read_plain(words)
    if given is None or "_TFMEDIC_COMPLETE" in os.environ:
        return
    from tfmedic.cli.doctor.single import report_plainly

    try:
        is_ready = report_plainly(
            given.get("--python"),
            verbose="--verbose" in given or "-v" in given,
            as_json="--json" in given,
        )
    except KeyboardInterrupt:
        sys.exit("\nAborted!")
    except BrokenPipeError:
        os._exit(1)  # Python would try to write the rest as it ends.
    # All is written and flushed, and Python's own clean-up would add a twentieth.
    os._exit(int("--check" in given and not is_ready))
