"""Keeps the start-up code within reach of the Pythons that this one starts."""

import os

from . import SETTINGS_VARIABLE
from .imports import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Mapping

STARTUP = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "startup")

_POSITION_OF_ENV = 11  # In Popen.__init__.


def with_startup(env: "Mapping[str, str]") -> str:
    """Its PYTHONPATH, with the start-up code first."""
    path = env.get("PYTHONPATH")
    others = os.fsdecode(path).split(os.pathsep) if path else []
    return os.pathsep.join([STARTUP, *(entry for entry in others if entry != STARTUP)])


def install() -> None:
    after_import("subprocess", _patch_subprocess)


def start_workers_through(script: str) -> None:
    """multiprocessing hands -I, -E and -S on to its workers."""

    def patch(module: "Any") -> None:
        options = module._args_from_interpreter_flags
        module._args_from_interpreter_flags = lambda: [*options(), script]

    after_import("multiprocessing.util", patch)


def _patch_subprocess(module: "Any") -> None:
    """Launchers often give their children a PYTHONPATH of their own."""
    import functools

    original = module.Popen.__init__

    @functools.wraps(original)
    def start(*arguments: "Any", **keywords: "Any") -> None:
        given = keywords.get("env")
        env = os.environ if given is None else given
        # A list, as os.environb refuses to be asked for a str.
        if SETTINGS_VARIABLE in list(env) and len(arguments) <= _POSITION_OF_ENV:
            path = with_startup(env)
            if path != env.get("PYTHONPATH"):
                keywords["env"] = dict(env, PYTHONPATH=path)
        original(*arguments, **keywords)

    module.Popen.__init__ = start
