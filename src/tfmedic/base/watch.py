"""Notes all that some work sees of the file system, so that a later run can look again.

A result that follows from those files holds for as long as every look gives the same.
"""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from os import access, lstat, readlink  # As they are before a watch wraps them.
from os import stat as stat_of_target
from typing import Any

from tfmedic.base.cache import checksum, readings_folder, stamp

# How it looked, at which path, and what it saw.
Look = tuple[str, str, str]

# A file that changed just now may change again within one tick of its file system's clock.
_SETTLED_SECONDS = 2
_EVENTS = {"open": "content", "os.listdir": "names", "os.scandir": "names"}
# Python 3.10's pathlib keeps its own references to these, so watched code uses os.path.
_WITHOUT_EVENTS = [(os, name) for name in ("stat", "lstat", "readlink", "access")]
if sys.platform == "win32":  # There these do not call os.stat.
    _WITHOUT_EVENTS += [(os.path, name) for name in ("exists", "lexists", "isfile", "isdir")]
# The kernel makes these up at each read, so their dates say nothing.
_MADE_UP = ("/proc/", "/sys/")
# Its clock rates never repeat. The rest of it lasts until the next boot.
_PROCESSORS, _BOOT = "/proc/cpuinfo", "/proc/sys/kernel/random/boot_id"


class Watch:
    """For a short-lived process, since an audit hook cannot be removed."""

    def __init__(self) -> None:
        # What these commands read is out of sight.
        self.children: list[Sequence[str]] = []
        self._seen: dict[tuple[str, str], str] = {}
        self._is_on = False
        self._start = time.time()
        # Other commands keep rewriting these, and their sources are noted.
        self._ignored = f"{readings_folder()}{os.sep}"
        sys.addaudithook(self._hear)

    @contextmanager
    def on(self) -> Iterator[None]:
        functions = [(home, name, getattr(home, name)) for home, name in _WITHOUT_EVENTS]
        for home, name, function in functions:
            setattr(home, name, self._noting(function, "access" if name == "access" else "status"))
        was_on, self._is_on = self._is_on, True
        try:
            yield
        finally:
            self._is_on = was_on
            for home, name, function in functions:
                setattr(home, name, function)

    def note(self, how: str, path: object) -> None:
        if not isinstance(path, str | bytes | os.PathLike):
            return
        name = os.fsdecode(path)
        if name == _PROCESSORS:
            name = _BOOT
        if how == "content" and not name.startswith(_MADE_UP):
            how = "status"  # A real file cannot change without it.
        if (how, name) not in self._seen and not name.startswith(self._ignored):
            self._seen[how, name] = ""  # Our own look raises an event too.
            self._seen[how, name] = _look(how, name)

    def looks(self) -> list[Look] | None:
        """None if a file is too new for its dates to be trusted."""
        looks = [(how, path, seen) for (how, path), seen in list(self._seen.items())]
        newest = max((_last_change(path) for _, path, _ in looks), default=0)
        return looks if newest < self._start - _SETTLED_SECONDS else None

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._is_on and event == "subprocess.Popen":
            self.children.append(arguments[1])
            self.note("status", arguments[0])
        elif self._is_on and event in _EVENTS:
            is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            if not is_write:
                self.note(_EVENTS[event], arguments[0])

    def _noting(self, function: Callable[..., object], how: str) -> Callable[..., object]:
        def noting(path: object, *arguments: object, **options: object) -> object:
            self.note(how, path)
            return function(path, *arguments, **options)

        return noting


def look_the_same(looks: Sequence[Look]) -> bool:
    return all(_look(how, path) == seen for how, path, seen in looks)


def _look(how: str, path: str) -> str:
    try:
        if how == "names":
            return checksum(sorted(os.listdir(path)))
        if how == "access":
            return str([access(path, mode) for mode in (os.R_OK, os.W_OK, os.X_OK)])
        if how == "content":
            with open(path, "rb") as file:
                return checksum(file.read())
        status = lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return f"{readlink(path)} {_status_of_target(path)}"
        return _describe(path, status)
    except (OSError, ValueError) as error:
        return type(error).__name__


def _last_change(path: str) -> float:
    with suppress(OSError, ValueError):
        status = stat_of_target(path)
        if stat.S_ISREG(status.st_mode) and not path.startswith(_MADE_UP):
            return status.st_mtime if sys.platform == "win32" else status.st_ctime
    return 0


def _status_of_target(link: str) -> str:
    try:
        return _describe(link, stat_of_target(link))
    except OSError as error:
        return type(error).__name__


def _describe(path: str, status: os.stat_result) -> str:
    """A folder's dates are left out: only the names that were asked for matter."""
    if path.startswith(_MADE_UP):
        return f"{status.st_mode}"
    if stat.S_ISREG(status.st_mode):
        return stamp(str(status.st_dev), status)
    return f"{status.st_dev} {status.st_ino} {status.st_mode} {status.st_uid} {status.st_gid}"
