"""What the rest of a log adds to its first finding, from refinements/*.ini."""

import re
from collections.abc import Iterator
from configparser import ConfigParser
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

from tfmedic.findings.catalogue import RULES
from tfmedic.findings.finding import Finding, Line
from tfmedic.logs.known_messages import HEADER, read_steps
from tfmedic.logs.model import Impact, Log, Values
from tfmedic.logs.observation import Observation
from tfmedic.logs.reasoning import filled_remedy, filled_steps

REFINEMENTS = Path(__file__).with_name("refinements")
_MOST_ALSO = 2
_LONGEST_WORD = 400


@dataclass(frozen=True)
class Refinement:
    kind: str  # "cause", "remedy", "also", "unseen", or the impact of one that needs no finding.
    id: str
    summary: str
    of: tuple[str, ...]
    wanted: tuple[str, ...]
    unwanted: tuple[str, ...]
    fix: tuple[str, ...]

    def values_in(self, text: str) -> Values | None:
        """With `shown`, what the first pattern matched."""
        values: dict[str, str] = {}
        for pattern in self.wanted:
            if not (hit := re.search(pattern, text)):
                return None
            values = {"shown": hit[0][:300].strip(), **hit.groupdict(""), **values}
        return None if any(re.search(each, text) for each in self.unwanted) else values


@cache
def refinements() -> list[Refinement]:
    parser = ConfigParser(comment_prefixes="#")
    parser.read(sorted(REFINEMENTS.glob("*.ini")), encoding="utf-8")
    return [
        Refinement(
            fields["kind"],
            fields["id"],
            fields["summary"],
            tuple(section.get("of", fields["id"]).split()),
            tuple(filter(None, section.get("with", "").splitlines())),
            tuple(filter(None, section.get("without", "").splitlines())),
            tuple(read_steps(section.get("fix", ""))),
        )
        for header, section in parser.items()
        if (fields := HEADER.fullmatch(header))
    ]


def searchable(passage: str) -> str:
    """On one line, with one slash for every system, and no word so long that a search is slow."""
    return re.sub(r"\\+", "/", " ".join(word[:_LONGEST_WORD] for word in passage.split()))


def refine(finding: Finding, text: str, log: Log) -> Finding:
    best = next(_fitting(("cause", "remedy"), finding.rule, text), None)
    steps = [best] if best else []
    if best and not best[0].fix:
        steps += islice(_fitting(("remedy",), best[0].id, text), 1)
    for each, values in steps:
        rule = RULES[each.id]
        finding = replace(finding, remedy=filled_remedy(each.fix or rule.fix, values, log))
        if each.kind == "cause":
            shown = (line for line in finding.evidence if line.label not in ("inferred", "meaning"))
            added = Line("inferred", "from the rest of the log"), Line("meaning", rule.meaning)
            summary = each.summary.format_map(values)
            finding = replace(finding, rule=rule.id, summary=summary, evidence=(*shown, *added))
    for each, values in islice(_fitting(("also",), finding.rule, text), _MOST_ALSO):
        first, *rest = filled_remedy(each.fix, values, log)
        finding = replace(finding, remedy=(*finding.remedy, replace(first, label="or"), *rest))
    return finding


def observe(text: str, log: Log) -> Iterator[Observation]:
    """For a log in which no message names a fault."""
    for each in refinements():
        if each.kind.upper() in Impact.__members__ and (values := each.values_in(text)):
            summary, impact = each.summary.format_map(values), Impact[each.kind.upper()]
            steps = filled_steps(each.fix, values, log)
            yield Observation(RULES[each.id], summary, [values["shown"]], steps, impact)


def unseen_faults(text: str) -> Iterator[Line]:
    """For a log with no finding: what goes wrong in such a run without a message."""
    fitting = (each for each in refinements() if each.kind == "unseen" and each.values_in(text))
    for each in islice(fitting, _MOST_ALSO):
        yield Line("if", f"{each.summary}: {' '.join(each.fix)}")


def _fitting(kinds: tuple[str, ...], rule: str, text: str) -> Iterator[tuple[Refinement, Values]]:
    for each in refinements():
        if each.kind in kinds and rule in each.of and (values := each.values_in(text)) is not None:
            yield each, values
