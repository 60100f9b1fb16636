"""Hands TensorFlow the CUDA files that it would not find, just before it is imported.

`tfmedic fix` copies this file into an environment, and `tfmedic run` loads it for one job. It
must never break a program, and costs nothing until TensorFlow is imported.
"""

import os
import sys

TYPE_CHECKING = False  # Importing typing would slow every start of Python.
if TYPE_CHECKING:
    from typing import Any, Callable, Mapping, Sequence

DATA_DIR_FLAG = "--xla_gpu_cuda_data_dir"


def install(settings: "Mapping[str, Any]") -> None:
    before_import(lambda package_folders: _hand_over(settings, package_folders))


def before_import(action: "Callable[[Sequence[str]], None]") -> None:
    """Call it with TensorFlow's folders before its libraries load, or now if that is too late."""
    imported = getattr(sys.modules.get("tensorflow"), "__file__", None)
    if imported:
        action([os.path.dirname(imported)])
    else:
        sys.meta_path.insert(0, _Watcher(action))


def applies(settings: "Mapping[str, Any]", package_folder: str) -> bool:
    """Only to the TensorFlow that it was made for: another may need other libraries."""
    same_site = os.path.realpath(os.path.dirname(package_folder)) == os.path.realpath(
        settings["site"]
    )
    return same_site and os.path.exists(settings["stamp"])


def variables(settings: "Mapping[str, Any]", current: "Mapping[str, str]") -> "dict[str, str]":
    changed = {}
    path = current.get("PATH", os.defpath).split(os.pathsep)
    if settings["path"] and path[: len(settings["path"])] != list(settings["path"]):
        changed["PATH"] = os.pathsep.join([*settings["path"], *path])
    root, flags = settings["cuda_root"], current.get("XLA_FLAGS", "").strip()
    # A value that does not start with a dash names a file of flags.
    if root and os.path.isdir(root) and DATA_DIR_FLAG not in flags and flags[:1] in ("", "-"):
        quote = "'" if "'" not in root else '"'
        changed["XLA_FLAGS"] = f"{flags} {DATA_DIR_FLAG}={quote}{root}{quote}".strip()
    return changed


class _Watcher:
    """An import finder that finds nothing."""

    def __init__(self, action: "Callable[[Sequence[str]], None]") -> None:
        self._action = action
        self._waiting = True

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: object = None
    ) -> None:
        # The first submodule, not the package: many programs only ask whether it is installed.
        if self._waiting and path and name.startswith(("tensorflow.", "tensorflow_core.")):
            self._waiting = False
            self._action(path)


def _hand_over(settings: "Mapping[str, Any]", package_folders: "Sequence[str]") -> None:
    # A repair that has gone stale must not fail the import; `tfmedic doctor` reports it.
    from contextlib import suppress

    with suppress(Exception):
        if any(applies(settings, folder) for folder in package_folders):
            os.environ.update(variables(settings, os.environ))
            import ctypes

            # Once a library is loaded, the loader gives it to whoever asks for its name.
            for path in settings["preload"]:
                with suppress(OSError):
                    if not _is_truncated(path):
                        ctypes.CDLL(path)


def _is_truncated(path: str) -> bool:
    """Loading such an ELF file would kill the process. Its section table comes last."""
    with open(path, "rb") as file:
        header = file.read(48)
    sections_at = int.from_bytes(header[40:], "little")
    return header.startswith(b"\x7fELF") and sections_at > os.path.getsize(path)
