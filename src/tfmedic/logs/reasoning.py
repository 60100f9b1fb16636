"""From the messages in a log to findings: causes first, with their consequences beneath them."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from tfmedic.findings.catalogue import RULES
from tfmedic.findings.finding import Finding, Line
from tfmedic.findings.rule import Rule, remedy_lines
from tfmedic.logs.known_messages import SIGNATURES
from tfmedic.logs.model import Impact, Log, Match, Values
from tfmedic.logs.readings.placeholders import placeholders

_MOST_QUOTES = 3
_ORDER = {signature: index for index, signature in enumerate(SIGNATURES)}


def find_causes(log: Log) -> list[tuple[Impact, Finding]]:
    """The gravest first, and of equals the earliest, since later errors tend to follow from it."""
    established = {
        seen.signature.id
        for seen in log.matches
        if seen.signature.has_rule
        and seen.signature.impact >= Impact.WARNING
        and not seen.signature.follows
    }
    groups = defaultdict(list)
    for seen in log.matches:
        own = [seen.signature.id] if seen.signature.has_rule else []
        causes = [id for id in seen.signature.follows if id in established] + own
        if causes:
            groups[_root(causes[0], established)].append(seen)
    ranked = [(_gravest(RULES[id], group), RULES[id], group) for id, group in groups.items()]
    ranked.sort(key=lambda entry: (-entry[0].signature.impact, entry[0].position))
    for entry in ranked[1:]:
        if Impact.ERROR < entry[0].signature.impact < ranked[0][0].signature.impact:
            ranked[0][2].extend(entry[2])  # A vaguer account of the same failure.
            ranked.remove(entry)
    return [
        (gravest.signature.impact, _finding(rule, gravest.signature.impact, group, log))
        for gravest, rule, group in ranked
    ]


def _root(id: str, established: set[str]) -> str:
    causes = (cause for cause in RULES[id].follows if cause in established)
    return next((cause for cause in causes if _root(cause, established) == cause), id)


def _gravest(rule: Rule, group: Iterable[Match]) -> Match:
    """A cause is as grave as its own messages, unless one of its consequences is fatal."""
    counted = (
        seen
        for seen in group
        if seen.signature.id == rule.id or seen.signature.impact > Impact.ERROR
    )
    return max(counted, key=lambda seen: seen.signature.impact)


def _finding(rule: Rule, impact: Impact, group: Sequence[Match], log: Log) -> Finding:
    own = [seen for seen in group if seen.signature.id == rule.id]
    showing = {seen.signature for seen in own if rule.id not in seen.signature.follows}
    showing = showing or {seen.signature for seen in own}
    lead = min(
        (seen for seen in own if seen.signature in showing),
        key=lambda seen: (-seen.signature.impact, _ORDER.get(seen.signature, 0)),
    )
    signature = lead.signature
    reading = signature.read(lead.values, log)
    shows = [lead, *(seen for seen in own if seen.signature in showing)]
    follow_ons = [seen for seen in group if seen.signature not in showing]
    quoted: list[str] = []
    evidence = [
        *_quotes("log", shows, quoted),
        *reading.evidence,
        *_rows(signature.rows, lead.values, log),
        *_quotes("led to", follow_ons, quoted),
        Line("meaning", rule.meaning),
    ]
    steps = reading.fix or [_format(step, lead.values) for step in signature.fix] or rule.fix
    steps = [_fill_placeholders(step, log) for step in steps]
    summary = reading.summary or signature.summary.format_map(lead.values)
    return Finding(rule.id, impact.severity, summary, tuple(evidence), remedy_lines(steps))


def filled_remedy(steps: Iterable[str], values: Values, log: Log) -> tuple[Line, ...]:
    return remedy_lines(filled_steps(steps, values, log))


def filled_steps(steps: Iterable[str], values: Values, log: Log) -> list[str]:
    return [_fill_placeholders(_format(step, values), log) for step in steps]


def _rows(templates: Iterable[str], own: Values, log: Log) -> Iterator[Line]:
    for template in templates:
        names = re.findall(r"\{(\w+)\}", template)
        values = {name: own.get(name) or log.first(name) for name in names}
        if all(values.values()):
            label, _, text = template.partition(": ")
            yield Line(label, text.format_map(values))


def _format(step: str, values: Values) -> str:
    """In a command, the log's text stays one word."""
    if step.startswith("$ "):
        values = {name: shlex.quote(value) for name, value in values.items()}
    return step.format_map(values)


def _fill_placeholders(step: str, log: Log) -> str:
    """A general remedy's commands, with the values that this log gives."""
    if not step.startswith("$ "):
        return step
    known = {word: value for word, value in placeholders(log).items() if value}
    return " ".join(shlex.quote(known[word]) if word in known else word for word in step.split(" "))


def _quotes(label: str, matches: Sequence[Match], quoted: list[str]) -> Iterator[Line]:
    """The first few lines that are not part of one in `quoted`, which they then join."""
    fresh = (
        seen
        for seen in matches
        if not any(seen.quote.removeprefix("... ") in earlier for earlier in quoted)
    )
    for seen in islice(fresh, _MOST_QUOTES):
        quoted.append(seen.quote)
        is_counted = seen.count > 1 and seen.signature.search == "all"
        yield Line(label, seen.quote + (f" ({seen.count:,} times)" if is_counted else ""), "quote")
        label = ""
    if others := len({seen.quote for seen in fresh}):
        yield Line("", f"and {others:,} more")
