"""What has been read from shared libraries, kept between runs.

Each answer is keyed by the stamps of all the files that it came from. Which files the loader would
take is never kept: that search runs every time.
"""

import marshal
import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from tfmedic.base.cache import file_stamps, readings_folder, store
from tfmedic.base.version import __version__

T = TypeVar("T")

# Enough for a few environments. Those that were used last stay.
_MOST_KEPT = 500


class _Memo:
    def __init__(self) -> None:
        self._path = readings_folder() / "libraries"
        readers = (os.path.join(os.path.dirname(__file__), n) for n in ("elf.py", "glibc.py"))
        self._code = [__version__, *file_stamps(readers)]
        self._answers: dict[Hashable, Any] = {}
        self._has_news = False
        with suppress(OSError, ValueError, EOFError, TypeError):
            code, answers = marshal.loads(self._path.read_bytes())
            self._answers = dict(answers) if code == self._code else {}

    def recall(self, key: Hashable, read: Callable[[], T]) -> T:
        """`read` must return built-in types only."""
        try:
            answer: T = self._answers.pop(key)
        except KeyError:
            answer, self._has_news = read(), True
        self._answers[key] = answer
        return answer

    def save(self) -> None:
        if self._has_news:
            store(
                self._path, marshal.dumps((self._code, list(self._answers.items())[-_MOST_KEPT:]))
            )
            self._has_news = False


memo = cache(_Memo)
