"""Putting the answer together, from a log's known messages, its last error and its end."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from tfmedic.findings.finding import Finding, Line
from tfmedic.findings.rule import remedy_lines
from tfmedic.findings.rules.deaths import RUN_UNFINISHED
from tfmedic.logs.card_table import judge_card_table
from tfmedic.logs.curves import Curves, shortened
from tfmedic.logs.explanation import Explanation, Harmless
from tfmedic.logs.inference import infer
from tfmedic.logs.known_messages import HARMLESS, SIGNATURES
from tfmedic.logs.last_error import ErrorWatch
from tfmedic.logs.learning import harmless_gap, judge_learning
from tfmedic.logs.model import Impact, Log
from tfmedic.logs.observation import Observation
from tfmedic.logs.package_list import judge_package_list
from tfmedic.logs.progress import judge_progress
from tfmedic.logs.reasoning import find_causes
from tfmedic.logs.refinement import observe, refine, searchable, unseen_faults
from tfmedic.logs.scanner import Scanner

_WARNING = re.compile(r"^.{0,200}?(?:UserWarning|WARNING:tensorflow): ?(?!From )\S.*", re.MULTILINE)
_NO_GPU_SHOWN = (
    "The log does not show that a GPU was used. If the machine has one, this TensorFlow may be a "
    "CPU build, or lack a CUDA library."
)
_GPU_FOUND = (
    "TensorFlow found a GPU. A small model or slow input leaves it mostly idle, and Windows' Task "
    "Manager shows its load only under Cuda. log_device_placement shows where each op runs."
)
_HEADING = re.compile(r"Detected at node|in user code|Graph execution error|root error|:$")

Causes = list[tuple[Impact, Finding]]


def answer(log: Log, errors: ErrorWatch, *, has_ended: bool) -> Explanation:
    causes = find_causes(log)
    error = errors.last(partial(_is_known, log))
    last_error = error.quote
    if _gravest(causes) <= error.impact and (likely := infer(error, log)):
        log.matches.append(likely)
        causes, last_error = find_causes(log), None
    gravest, text, curves = _gravest(causes), searchable(errors.passage), Curves(errors.tail)
    if gravest <= Impact.ERROR:
        has_ended |= error.impact > Impact.ERROR
        seen = [*observe(text, log), judge_learning(curves), *judge_progress(curves, has_ended)]
        # Pasted lists and tables count only if no message names a fault.
        if gravest <= Impact.HINT:
            seen += [*judge_package_list(errors.tail), *judge_card_table(errors.tail)]
        observations = _one_for_each_rule(seen)
        if last_error and any(_is_about(each, last_error) for each in observations):
            last_error = None
        causes = _merged(causes, observations, has_trained=bool(curves["loss"]))
    findings = [finding for _, finding in causes]
    if findings:
        first = refine(findings[0], text, log)
        if gravest > Impact.SYMPTOM:
            first = _located(first, errors, last_error if gravest == Impact.GENERAL else None)
        findings = [first, *(each for each in findings[1:] if each.rule != first.rule)]
    if gravest > error.impact:
        last_error = None
    steps = _next_steps(log) if last_error else ()
    unknowns = (
        () if findings or last_error else (*_unknowns(log, errors.tail), *unseen_faults(text))
    )
    harmless = (*_harmless(log), *(() if findings else harmless_gap(curves)))
    return Explanation(tuple(findings), harmless, last_error, errors.location, steps, {}, unknowns)


def _gravest(causes: Causes) -> Impact:
    return causes[0][0] if causes else Impact.NOTE


def _one_for_each_rule(seen: list[Observation | None]) -> list[Observation]:
    firsts: dict[str, Observation] = {}
    for each in filter(None, seen):
        firsts.setdefault(each.rule.id, each)
    return list(firsts.values())


def _is_about(observation: Observation, error: str) -> bool:
    line = searchable(error)
    return any(quote[:40] in line or line[:40] in quote for quote in observation.quotes)


def _merged(causes: Causes, observations: list[Observation], *, has_trained: bool) -> Causes:
    known = {finding.rule for _, finding in causes}
    shown = known | {each.rule.id for each in observations}
    new = [
        (each.impact, each.finding)
        for each in observations
        if each.rule.id not in known and shown.isdisjoint(each.rule.follows)
    ]
    # That a run never took a step says more than a hint on the way.
    first = None if has_trained else RUN_UNFINISHED.id
    return sorted(causes + new, key=lambda cause: (-cause[0], cause[1].rule != first))


def _located(finding: Finding, errors: ErrorWatch, last_error: str | None) -> Finding:
    places = []
    if last_error and not _HEADING.search(last_error):
        places.append(Line("last error", last_error, "quote"))
    if errors.location:
        places.append(Line("your code", errors.location, "quote"))
    if errors.package:
        places.append(Line("raised in", f"the package {errors.package}"))
    *shown, meaning = finding.evidence
    return replace(finding, evidence=(*shown, *places, meaning))


def _next_steps(log: Log) -> tuple[Line, ...]:
    lead = next((each for each in SIGNATURES if each.kind == "lead" and log.of(each.id)), None)
    return (Line("where", lead.summary), *remedy_lines(lead.fix)) if lead else ()


def _unknowns(log: Log, tail: str) -> tuple[Line, ...]:
    last_line = shortened(tail.rstrip().rpartition("\n")[2])
    if not last_line:
        return ()
    ending = [
        Line("last line", last_line, "quote"),
        Line("", "If the program should have printed more, it hangs or was killed after this."),
    ]
    gpu = Line("GPU", _GPU_FOUND if log.of("gpu-created") else _NO_GPU_SHOWN)
    warnings = (line for line in _WARNING.findall(tail)[-20:] if not _is_known(log, line))
    unknown = [Line("warning", shortened(line), "quote") for line in islice(warnings, 1)]
    unknown += [Line("", "No rule explains this warning.")] * len(unknown)
    return (*unknown, *ending, gpu)


def _is_known(whole: Log, line: str) -> bool:
    """What a line seems to say on its own counts only if the rest of the log bears it out."""
    upheld = {seen.signature for seen in whole.matches}
    matches = [seen for seen in Scanner().scan(line.encode()).matches if seen.signature in upheld]
    log = Log([seen for seen in matches if seen.signature.when(seen.values, whole)])
    return bool(find_causes(log) or any(_harmless(log)))


def _harmless(log: Log) -> Iterator[Harmless]:
    for first in HARMLESS:
        if matches := log.of(first.id):
            count = sum(seen.count for seen in matches)
            yield Harmless(first.id, first.summary, matches[0].quote, count)
