"""Reuses the last job's plan while nothing that it was made from has changed.

Planning starts the job's Python, reads a hundred files and runs ptxas: half of `run`'s time.
"""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, ValidationError, convert, to_builtins

from tfmedic.base.cache import cache_file, checksum, store
from tfmedic.base.errors import TfmedicError
from tfmedic.base.files import list_folder, read_if_present
from tfmedic.base.version import __version__
from tfmedic.base.watch import Look, Watch, look_the_same
from tfmedic.launch.command import probe_python
from tfmedic.preload.gpus import Gpus
from tfmedic.preload.job_plan import JobPlan

if TYPE_CHECKING:
    from tfmedic.install.environment import Environment
    from tfmedic.preload.job import JobPlanner

_FORMAT = 2
# The job's Python is not asked again, and the watch does not see what it reads.
_LONGEST_SECONDS = 3600
_STARTUP_FILE = re.compile(r"\.pth$|^(?:site|user)customize|tfmedic")


class _Entry(Struct, frozen=True):
    # A checksum, as variables can hold secrets.
    key: str
    made: float
    looks: list[Look]
    gpus: Gpus
    plan: JobPlan


class CachedPlanner:
    """A JobPlanner for a short-lived process, as a Watch is."""

    def __init__(self, python: Path, announce: Callable[[str], None]) -> None:
        self._python, self._announce = python, announce
        self._file = cache_file("plans", python)
        self._start = time.time()
        self._entry: _Entry | None = None
        with suppress(TfmedicError, OSError, ValueError, ValidationError):
            self._entry = self._load()
        if self._entry is None:
            _ = self._planner  # While the driver answers.

    def blocker(self) -> str | None:
        if self._entry:
            return None
        with self._watch.on():
            return self._planner.blocker()

    def plan(self, gpus: Gpus) -> JobPlan:
        if self._entry and self._entry.gpus == gpus:
            return self._entry.plan
        with self._watch.on():
            plan = self._planner.plan(gpus)
        if plan.checked and not plan.blocker:
            with suppress(TfmedicError, OSError):  # A read-only home costs only time.
                self._store(gpus, plan)
        return plan

    @cached_property
    def _read(self) -> "Callable[[], Environment]":
        return probe_python(self._python)

    @cached_property
    def _planner(self) -> "JobPlanner":
        read = self._read  # It answers while the rest is imported.
        with self._watch.on():
            from tfmedic.preload.job import JobPlanner

            return JobPlanner(read, self._announce)

    @cached_property
    def _watch(self) -> Watch:
        return Watch()

    def _key(self) -> str:
        return checksum((_FORMAT, __version__, os.getcwd(), self._python, os.environ))

    def _load(self) -> _Entry | None:
        entry = convert(json.loads(read_if_present(self._file)), _Entry)
        is_current = entry.key == self._key() and 0 < self._start - entry.made < _LONGEST_SECONDS
        return entry if is_current and look_the_same(entry.looks) else None

    def _store(self, gpus: Gpus, plan: JobPlan) -> None:
        environment = self._read()
        if not os.path.samefile(self._python, environment.binary):
            return  # A launcher such as pyenv's may pick another Python next time.
        for path in (self._python, *_paths_in(plan), *_startup_files(environment)):
            self._watch.note("status", path)
        lists = os.pathsep.join([environment.variables.get("PATH", ""), environment.library_path])
        for folder in filter(None, (*environment.search_path, *lists.split(os.pathsep))):
            self._watch.note("names", folder)
        if looks := self._watch.looks():
            entry = _Entry(self._key(), self._start, looks, gpus, plan)
            store(self._file, json.dumps(to_builtins(entry)).encode())


def _startup_files(environment: "Environment") -> Iterator[str]:
    """What the job's Python and its loader read, out of the watch's sight."""
    yield from ("/etc/ld.so.cache", os.path.join(environment.prefix, "pyvenv.cfg"))
    for folder in environment.search_path:
        names = (name for name in list_folder(folder) if _STARTUP_FILE.search(name))
        yield from (os.path.join(folder, name) for name in names)


def _paths_in(plan: JobPlan) -> Iterator[str]:
    for settings in map(json.loads, plan.variables.values()):
        for value in settings.values():
            items = value if isinstance(value, list) else [value]
            yield from (item for item in items if isinstance(item, str))
