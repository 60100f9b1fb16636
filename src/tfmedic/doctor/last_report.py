"""The last report on a healthy install, shown again only if all that it rests on is the same.

The interpreter and the driver are asked every time, and every file is looked at again. What is
saved is the time to import the checks and to reason about the same facts.
"""

import marshal
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tfmedic.base.cache import cache_file, checksum, store
from tfmedic.base.watch import Watch, look_the_same
from tfmedic.machine.probes import Facts, probe_cuda

if TYPE_CHECKING:
    from tfmedic.doctor.snapshot import Snapshot

# Of built-in types only.
Shown = TypeVar("Shown")

_ASKED_EVERY_TIME = {"environment_probe", "nvml_probe", "cuda_probe"}


class LastReport(Generic[Shown]):
    def __init__(
        self, options: object, interpreter: Callable[[], Facts], nvml: Callable[[], Facts]
    ) -> None:
        """The functions wait for probes that have been started."""
        self._options, self._interpreter, self._nvml = options, interpreter, nvml
        self._file = cache_file("reports", options)
        self._watch: Watch | None = None

    def recall(self) -> Shown | None:
        shown: Shown
        if not os.access(self._file.parent, os.W_OK):
            return None  # An outdated entry could not be removed.
        with suppress(OSError, ValueError, EOFError, TypeError):
            process, looks, driver, answers, shown = marshal.loads(self._file.read_bytes())
            if process == self._process() and look_the_same(looks):
                cuda = probe_cuda(self._interpreter()["variables"], driver)
                if self._answers(cuda) == answers:
                    return shown
            self._file.unlink()  # Or a driver that hangs would be asked twice in every run.
        return None

    def watching(self) -> AbstractContextManager[None]:
        """Elsewhere, a report also rests on the registry or on system calls of other kinds."""
        if sys.platform != "linux":
            return nullcontext()
        self._watch = Watch()
        return self._watch.on()

    def keep(self, shown: Shown, snapshot: "Snapshot") -> None:
        from msgspec import to_builtins

        from tfmedic.compat.libraries import DRIVER

        watch, driver = self._watch, snapshot.library(DRIVER)
        if not (watch and driver) or snapshot.failed_probes:
            return
        # Any other child, such as the real TensorFlow, may answer differently next time.
        if any(_ASKED_EVERY_TIME.isdisjoint(command) for command in watch.children):
            return
        for module in list(sys.modules.values()):
            watch.note("status", getattr(module, "__file__", None))
        if looks := watch.looks():
            answers = self._answers(to_builtins(snapshot.cuda))
            entry: Any = (self._process(), looks, driver.lookup.path, answers, shown)
            store(self._file, marshal.dumps(entry))

    def _answers(self, cuda: Facts) -> tuple[str, Facts]:
        # Libraries are mapped at random addresses, so their order means nothing.
        interpreter = self._interpreter() | {"mapped": sorted(self._interpreter()["mapped"])}
        said = {name: value for name, value in cuda.items() if value}
        return checksum((interpreter, self._nvml())), said

    def _process(self) -> str:
        """A checksum, as variables can hold secrets."""
        if sys.platform != "linux":
            return ""
        import resource

        folder = os.path.realpath(os.curdir)
        limits = [resource.getrlimit(each) for each in (resource.RLIMIT_AS, resource.RLIMIT_NOFILE)]
        user = os.geteuid(), os.getegid(), os.getgroups()
        return checksum(
            (self._options, __file__, sys.version, os.environ, os.uname(), folder, user, limits)
        )
