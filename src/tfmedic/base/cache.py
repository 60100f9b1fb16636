"""Results that are slow to work out, kept between runs with everything that they depend on."""

import os
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from tfmedic.base.errors import InputError
from tfmedic.base.files import atomic_write
from tfmedic.base.version import __version__

T = TypeVar("T")

_MOST_FILES = 64


def cache_folder() -> Path:
    """platformdirs would take a quarter of doctor's time to import."""
    if own := os.environ.get("TFMEDIC_CACHE_DIR"):
        return Path(own)
    shared = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME")
    return Path(shared or os.path.expanduser("~/.cache"), "tfmedic")


def readings_folder() -> Path:
    """For entries that only repeat what other files say, and are used only while they do."""
    return cache_folder() / "tfmedic-readings"


def cache_file(topic: str, subject: object) -> Path:
    """Subjects share a few files, so that the folder stays small."""
    return cache_folder() / topic / str(int(checksum(subject), 16) % _MOST_FILES)


def stamp(path: str, status: os.stat_result) -> str:
    """It differs once the file is written or replaced, even if its date is then set back."""
    return f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def checksum(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"


def file_stamps(paths: Iterable[str]) -> list[str]:
    stamps = []
    for path in paths:
        try:
            stamps.append(stamp(path, os.stat(path)))
        except OSError:
            stamps.append(path)
    return stamps


def cached(
    topic: str,
    subject: str,
    inputs: object,
    kind: type[T],
    compute: Callable[[], T],
    is_worth_keeping: Callable[[T], object] = lambda result: True,
) -> T:
    """One entry for each subject, used only if `inputs` are exactly as they were then."""
    import msgspec

    path = readings_folder() / topic / checksum(subject)
    key = ascii((__version__, subject, inputs)).encode() + b"\n"
    with suppress(OSError, msgspec.DecodeError):
        if (stored := path.read_bytes()).startswith(key):
            return msgspec.msgpack.decode(stored[len(key) :], type=kind)
    result = compute()
    if is_worth_keeping(result):
        with suppress(UnicodeError, TypeError, OverflowError):  # Not all can be stored.
            store(path, key + msgspec.msgpack.encode(result))
    return result


def store(path: Path, content: bytes) -> None:
    with suppress(OSError, InputError):  # A read-only home costs only time.
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path, replace=True) as file:
            file.write(content)
