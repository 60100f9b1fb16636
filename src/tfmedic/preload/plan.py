"""The one plan for a process: what it will have, what is wrong with that, and what would fix it."""

import os
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tfmedic.base.child import GUEST
from tfmedic.base.version_numbers import Numbers
from tfmedic.compat.cuda import newest_ptx
from tfmedic.compat.releases import generated_ptx_version
from tfmedic.guest.import_hook import CACHE_VARIABLE
from tfmedic.install.compiler import LIBDEVICE, LIBDEVICE_FOLDER, WRAPPER_START, Ptxas
from tfmedic.install.fatbin import Kernels
from tfmedic.install.libraries import Resolver, Section
from tfmedic.preload import faults
from tfmedic.preload.correction import Correction, correction_for, stored_correction
from tfmedic.preload.faults import Process
from tfmedic.preload.gpus import Gpus
from tfmedic.preload.inspection import Inspection
from tfmedic.preload.replacements import ReplacementFinder, Replacements
from tfmedic.preload.settings import HookSettings

# Each path to create, and how to get its content.
Files = dict[Path, Callable[[], bytes]]


class ProcessPlan(Struct, frozen=True):
    # As things stand.
    process: Process
    replacements: Replacements
    resolver: Resolver
    preloaded: tuple[str, ...]

    @property
    def ptxas(self) -> Ptxas | None:
        """The one that the process will use, if it knows the cards."""
        compiler = self.process.compiler
        ptxas = self.replacements.ptxas or (compiler.ptxas if compiler else None)
        release, cards = self.process.tensorflow.release, self._corrected_cards()
        is_fit = ptxas and ptxas.version and not ptxas.card_objection(release, cards)
        return ptxas if is_fit else None

    def without_correction(self) -> "ProcessPlan":
        return replace(self, replacements=replace(self.replacements, correction=None))

    def outcome(self) -> Process:
        """The process once it has the replacements."""
        process, new = self.process, self.replacements
        paths = [*(copy.path for copy in new.libraries), *self.preloaded]
        compiler, generated = process.compiler, process.generated_kernels
        if compiler:
            ptxas, libdevice = new.ptxas or compiler.ptxas, new.libdevice or compiler.libdevice
            compiler = replace(compiler, ptxas=ptxas, libdevice=libdevice)
        if new.correction and generated:
            generated = new.correction.apply(generated)
        libraries = self.resolver.libraries_for(paths, process.gpus.capabilities)
        return replace(process, libraries=libraries, compiler=compiler, generated_kernels=generated)

    def hook(self, own_root: Path) -> tuple[HookSettings, Files]:
        """The settings that bring the replacements, and the files to make under `own_root`."""
        new = self.replacements
        files: Files = {}
        path: tuple[str, ...] = (os.path.dirname(new.ptxas.path),) if new.ptxas else ()
        if new.ptxas and new.ptxas.wraps:
            path = (str(own_root / "wrapper"),)
            files[Path(path[0], "ptxas")] = partial(_wrapper, os.path.abspath(new.ptxas.wraps))
        cuda_root = None
        if new.libdevice:
            source = Path(new.libdevice)
            cuda_root = source.parents[2]
            # XLA takes libdevice only from nvvm/libdevice, and prefers a ptxas beside that.
            ptxas = cuda_root / "bin" / "ptxas"
            is_rival = os.path.exists(ptxas) and not (
                self.ptxas and ptxas.samefile(self.ptxas.path)
            )
            if is_rival or cuda_root / LIBDEVICE_FOLDER / LIBDEVICE != source:
                cuda_root = own_root
                files[own_root / LIBDEVICE_FOLDER / LIBDEVICE] = source.read_bytes
        edits = own_root / "kernel-edits.json" if new.correction else None
        if edits:
            files[edits] = self._edits
        settings = replace(
            HookSettings.empty_for(self.process.tensorflow),
            preload=tuple(copy.path for copy in new.libraries),
            path=path,
            cuda_root=str(cuda_root) if cuda_root else None,
            edits=str(edits) if edits else None,
            large_cache=new.large_cache,
        )
        return settings, files

    def _edits(self) -> bytes:
        from tfmedic.preload.edits import make_edits

        section, correction = self.resolver.constants, self.replacements.correction
        assert section and correction and self.ptxas
        package = self.process.tensorflow.path
        return make_edits(section, package, correction, self.ptxas.path, self._corrected_cards())

    def _corrected_cards(self) -> list[Numbers]:
        """Those that will run the generated kernels from PTX."""
        generated, cards = self.process.generated_kernels, self.process.gpus.capabilities
        return [card for card in cards if not generated or generated.fit(card) != "binary"]


def plan_process(inspection: Inspection, gpus: Gpus) -> ProcessPlan | None:
    """None unless the environment has a CUDA build of TensorFlow."""
    resolver, compiler, cards = inspection.resolver, inspection.compiler, gpus.capabilities
    if resolver is None or compiler is None:
        return None
    as_built = resolver.generated_kernels() if cards else None
    process = Process(
        resolver.tensorflow,
        gpus,
        resolver.libraries_for(inspection.preloaded, cards),
        resolver.own_kernels(cards),
        _after_hook(as_built, inspection.active_hook, resolver.constants),
        compiler,
    )
    found = ReplacementFinder(resolver, process).find(inspection.preloaded)
    needs_cache = bool(faults.slow_start(process)) and CACHE_VARIABLE not in inspection.variables
    correction = _correction(process, as_built) if as_built else None
    found = replace(found, large_cache=needs_cache, correction=correction)
    return ProcessPlan(process, found, resolver, inspection.preloaded)


def _after_hook(
    kernels: Kernels | None, hook: HookSettings | None, constants: Section | None
) -> Kernels | None:
    if not (kernels and hook and hook.edits and constants):
        return kernels
    correction = stored_correction(hook.edits, constants.path)
    return correction.apply(kernels) if correction else kernels


def _correction(process: Process, as_built: Kernels) -> Correction | None:
    if too_new := faults.ptx_too_new(process):
        oldest = generated_ptx_version(process.tensorflow.release, corrected=True)
        # Other kernels are too new as well, or these really use what the driver lacks.
        if (
            list(too_new.kernels) != [faults.GENERATED]
            or newest_ptx(process.gpus.driver_cuda) < oldest
        ):
            return None
    elif not faults.kernels_for_one_card(process):
        return None
    return correction_for(as_built, process.gpus)


def _wrapper(ptxas: str) -> bytes:
    start = os.fsencode(f"{WRAPPER_START}{shlex.quote(ptxas)}\n")
    return start + (GUEST / "ptxas_wrapper.sh").read_bytes()
