"""The report on one environment. Nothing here may import click: see plain.py."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfmedic.base.background import in_background
from tfmedic.cli.output import (
    Paragraph,
    echo,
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


def _formatted(
    diagnosis: "Diagnosis", *, verbose: bool, as_json: bool, kernel: str | None = None
) -> list[Paragraph]:
    if not as_json:
        return list(_paragraphs(diagnosis, verbose))
    from tfmedic.doctor.report import Report

    row = {"name": kernel, "kind": "kernel", "python": diagnosis.snapshot.python.executable}
    rows = {"environments": [{**row, "verdict": diagnosis.verdict}]} if kernel else {}
    return [("", format_json(Report(diagnosis).to_json() | rows), None)]


def report_plainly(python: str | None, *, verbose: bool, as_json: bool) -> bool:
    """As `take` and then `report`, but quicker on a healthy install that has not changed."""
    gc.disable()  # One report is too short to need it.
    interpreter = _start_interpreter(python)
    from tfmedic.doctor.last_report import LastReport
    from tfmedic.machine.probes import probe_nvml

    nvml = in_background(lambda: probe_nvml(interpreter()["variables"]))
    options = python, verbose, as_json, prose_width()
    last: LastReport[list[Paragraph]] = LastReport(options, interpreter, nvml)
    if shown := last.recall():
        echo_paragraphs(shown)
        return True
    from tfmedic.doctor.diagnose import examine
    from tfmedic.doctor.diagnosis import judge
    from tfmedic.install.environment import Environment
    from tfmedic.machine.nvml import nvml_answer

    with last.watching():
        diagnosis = judge(examine(Environment(**interpreter()), nvml=lambda: nvml_answer(nvml())))
    shown = _formatted(diagnosis, verbose=verbose, as_json=as_json)
    echo_paragraphs(shown)
    if diagnosis.verdict == "ready":
        last.keep(shown, diagnosis.snapshot)
    return diagnosis.verdict == "ready"


def take(
    python: str | None, kernel: str | None, target: "Target | None", verify: bool
) -> "Snapshot":
    gc.disable()
    environment = _start_reading(python, kernel)
    from tfmedic.machine.nvml import ask_nvml

    nvml = None if target else in_background(lambda: ask_nvml(environment().variables))
    from tfmedic.doctor.diagnose import examine  # While those run.

    if verify:
        echo("Running the real TensorFlow; this takes some seconds.", err=True)
    return examine(environment(), verify=verify, target=target, nvml=nvml)


def _start_reading(python: str | None, kernel: str | None) -> "Callable[[], Environment]":
    if kernel is not None:
        from tfmedic.doctor.environments import kernel_environment

        return in_background(lambda: kernel_environment(kernel))
    fields = _start_interpreter(python)
    from tfmedic.install.environment import Environment

    return lambda: Environment(**fields())


def _start_interpreter(python: str | None) -> "Callable[[], dict[str, Any]]":
    from tfmedic.install.interpreter import find_interpreter
    from tfmedic.install.probe import probe_interpreter

    announce_project(python)
    return in_background(lambda: probe_interpreter(find_interpreter(python)))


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
    if markdown and not as_json:
        from tfmedic.doctor.report import Report

        echo(Report(diagnosis).to_markdown().rstrip())
    else:
        echo_paragraphs(_formatted(diagnosis, verbose=verbose, as_json=as_json, kernel=kernel))
    return diagnosis.verdict == "ready"
