"""Asks the CUDA driver which GPUs this process would get. It creates no context on them.

Runs in a child of tfmedic's own interpreter.
"""

import ctypes

TYPE_CHECKING = False  # Importing typing would take longer than the probe.
if TYPE_CHECKING:
    from typing import Any, Iterator

# CUdevice_attribute
_MULTIPROCESSORS, _INTEGRATED, _COMPUTE_MODE = 16, 18, 20
_MAJOR, _MINOR, _VIRTUAL_MEMORY = 75, 76, 102


def serve(library: str) -> "Iterator[dict[str, Any]]":
    """Each answer adds to the last, so that a hang or a crash loses only what follows it."""
    try:
        cuda = ctypes.CDLL(library, winmode=0)  # On Windows, search as TensorFlow does.
        version = ctypes.c_int()
        cuda.cuDriverGetVersion(ctypes.byref(version))
    except (OSError, AttributeError) as error:
        yield {"load_error": str(error)}
        return
    if version.value:
        yield {"version": (version.value // 1000, version.value % 1000 // 10)}
    count = ctypes.c_int()
    status = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count))
    if status:
        name = ctypes.c_char_p()
        cuda.cuGetErrorName(status, ctypes.byref(name))
        yield {"error": status, "error_name": (name.value or b"").decode(errors="replace")}
        return
    yield {"devices": tuple(_describe(cuda, ordinal) for ordinal in range(count.value))}


def _describe(cuda: ctypes.CDLL, ordinal: int) -> "dict[str, Any]":
    device = ctypes.c_int()
    cuda.cuDeviceGet(ctypes.byref(device), ordinal)

    def attribute(number: int, unknown: int = 0) -> int:
        value = ctypes.c_int()
        status = cuda.cuDeviceGetAttribute(ctypes.byref(value), number, device)
        return unknown if status else value.value

    def text(function: "Any") -> str:
        buffer = ctypes.create_string_buffer(256)
        function(buffer, len(buffer), device)
        return buffer.value.decode(errors="replace")

    memory = ctypes.c_size_t()
    if hasattr(cuda, "cuDeviceTotalMem_v2"):
        cuda.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
    return {
        "ordinal": ordinal,
        "uuid": _uuid(cuda, device),
        "name": text(cuda.cuDeviceGetName),
        "pci_bus_id": text(cuda.cuDeviceGetPCIBusId).lower(),
        "capability": (attribute(_MAJOR), attribute(_MINOR)),
        "multiprocessors": attribute(_MULTIPROCESSORS),
        "memory_total": memory.value or None,
        "is_integrated": attribute(_INTEGRATED) == 1,
        "compute_mode": attribute(_COMPUTE_MODE),
        "has_virtual_memory": {0: False, 1: True}.get(attribute(_VIRTUAL_MEMORY, unknown=-1)),
    }


def _uuid(cuda: ctypes.CDLL, device: ctypes.c_int) -> "str | None":
    # Version 2 tells MIG instances apart; drivers before CUDA 9.2 have neither.
    function = getattr(cuda, "cuDeviceGetUuid_v2", None) or getattr(cuda, "cuDeviceGetUuid", None)
    buffer = ctypes.create_string_buffer(16)
    if function is None or function(buffer, device):
        return None
    digits = buffer.raw.hex()
    return "-".join(["GPU", digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]])
