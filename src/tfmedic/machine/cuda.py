"""What the CUDA driver library says."""

import os
from collections.abc import Mapping

from msgspec import Struct

from tfmedic.machine.probes import probe_cuda

DRIVER_LIBRARY = "nvcuda.dll" if os.name == "nt" else "libcuda.so.1"

Capability = tuple[int, int]


class CudaDevice(Struct, frozen=True):
    ordinal: int
    uuid: str | None
    name: str
    pci_bus_id: str
    capability: Capability
    multiprocessors: int
    memory_total: int | None = None
    # It uses the system's memory, as on a Jetson or a GB10.
    is_integrated: bool = False
    # CUcomputemode
    compute_mode: int = 0
    has_virtual_memory: bool | None = None


class CudaAnswer(Struct, frozen=True):
    version: tuple[int, int] | None = None
    devices: tuple[CudaDevice, ...] = ()
    load_error: str | None = None
    # The CUresult of cuInit.
    error: int = 0
    error_name: str = ""
    # How the child ended, if it hung or crashed.
    failure: str | None = None


def ask_cuda(env: Mapping[str, str] | None = None, library: str = DRIVER_LIBRARY) -> CudaAnswer:
    """The devices of a process with these variables, in CUDA's order."""
    facts = probe_cuda(env, library)
    devices = tuple(CudaDevice(**device) for device in facts.pop("devices", ()))
    return CudaAnswer(**facts, devices=devices)
