"""The report on one environment. Nothing here may import click: see plain.py."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING

from tfmedic.base.background import in_background
from tfmedic.cli.output import (
    Paragraph,
    echo,
    echo_json,
    echo_paragraphs,
    finding_paragraph,
    format_json,
    prose_width,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from tfmedic.doctor.diagnosis import Diagnosis
    from tfmedic.doctor.snapshot import Snapshot
    from tfmedic.doctor.target import Target
    from tfmedic.install.environment import Environment
    from tfmedic.machine.nvml import NvmlAnswer

_TONES = {"ready": "good", "limited": "warning", "unknown": "warning"}


def announce_project(python: str | None) -> None:
    from tfmedic.install.interpreter import project_environment

    if python is None and (folder := project_environment()):
        echo(f"Using this project's environment, {folder}. --python chooses another.", err=True)


def echo_diagnosis(diagnosis: "Diagnosis", *, verbose: bool = False) -> None:
    echo_paragraphs(_paragraphs(diagnosis, verbose))


def _paragraphs(diagnosis: "Diagnosis", verbose: bool) -> "Iterator[Paragraph]":
    from tfmedic.findings.layout import format_lines

    yield diagnosis.verdict, f": {diagnosis.meaning}\n", _TONES.get(diagnosis.verdict, "error")
    yield "", format_lines(diagnosis.overview(verbose=verbose), prose_width()), None
    for finding in diagnosis.findings:
        yield "", "", None
        yield finding_paragraph(finding)


def report_plainly(python: str | None, *, verbose: bool, as_json: bool) -> bool:
    """As `report(take(python))`, but quicker on a healthy install that has not changed."""
    environment, nvml = _start_probes(python)
    from tfmedic.doctor.last_report import LastReport

    last: LastReport[list[Paragraph]] = LastReport((python, verbose, as_json, prose_width()))
    if shown := last.recall(environment, nvml):
        echo_paragraphs(shown)
        return True
    from tfmedic.doctor.diagnose import examine
    from tfmedic.doctor.diagnosis import judge

    with last.watching():
        diagnosis = judge(examine(environment(), nvml=nvml))
    if as_json:
        from tfmedic.doctor.report import Report

        shown = [("", format_json(Report(diagnosis).to_json()), None)]
    else:
        shown = list(_paragraphs(diagnosis, verbose))
    echo_paragraphs(shown)
    if diagnosis.verdict == "ready":
        last.keep(shown, diagnosis.snapshot, environment())
    return diagnosis.verdict == "ready"


def take(
    python: str | None, kernel: str | None, target: "Target | None", verify: bool
) -> "Snapshot":
    environment, nvml = _start_probes(python, kernel, target)
    from tfmedic.doctor.diagnose import examine  # While those run.

    if verify:
        echo("Running the real TensorFlow; this takes some seconds.", err=True)
    return examine(environment(), verify=verify, target=target, nvml=nvml)


def _start_probes(
    python: str | None, kernel: str | None = None, target: "Target | None" = None
) -> "tuple[Callable[[], Environment], Callable[[], NvmlAnswer]]":
    gc.disable()  # One report is too short to need it.
    environment = _start_reading(python, kernel)
    from tfmedic.machine.nvml import ask_nvml

    return environment, in_background(
        lambda: target.nvml if target else ask_nvml(environment().variables)
    )


def _start_reading(python: str | None, kernel: str | None) -> "Callable[[], Environment]":
    if kernel is not None:
        from tfmedic.doctor.environments import kernel_environment

        return in_background(lambda: kernel_environment(kernel))
    from tfmedic.install.interpreter import find_interpreter
    from tfmedic.install.probe import probe_interpreter

    announce_project(python)
    fields = in_background(lambda: probe_interpreter(find_interpreter(python)))
    from tfmedic.install.environment import Environment

    return lambda: Environment(**fields())


def report(
    snapshot: "Snapshot",
    *,
    save: Path | None = None,
    force: bool = False,
    verbose: bool = False,
    markdown: bool = False,
    as_json: bool = False,
    kernel: str | None = None,
) -> bool:
    """Whether the verdict is ready."""
    from tfmedic.doctor.diagnosis import judge
    from tfmedic.doctor.snapshot import dump_snapshot

    diagnosis = judge(snapshot)
    if str(save) == "-":
        print(dump_snapshot(snapshot), end="", flush=True)
        return diagnosis.verdict == "ready"
    if save:
        from tfmedic.fleet.snapshots import SnapshotSaver

        SnapshotSaver(save, force).save(snapshot, snapshot.identity.host)
    if as_json or markdown:
        from tfmedic.doctor.report import Report
    if as_json:
        row = {"name": kernel, "kind": "kernel", "python": snapshot.python.executable}
        rows = {"environments": [{**row, "verdict": diagnosis.verdict}]} if kernel else {}
        echo_json(Report(diagnosis).to_json() | rows)
    elif markdown:
        echo(Report(diagnosis).to_markdown().rstrip())
    else:
        echo_diagnosis(diagnosis, verbose=verbose)
    return diagnosis.verdict == "ready"
