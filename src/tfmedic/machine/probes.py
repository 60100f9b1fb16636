"""Asks the driver's libraries, each in a child, because they can hang or crash.

The answers are plain data, so that doctor can compare them without importing msgspec.
"""

import os
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from tfmedic.base.child import run_guest
from tfmedic.machine.limits import driver_timeout

Facts = dict[str, Any]


def probe_cuda(env: Mapping[str, str] | None, library: str) -> Facts:
    return _probe("cuda_probe", library, env)


def probe_nvml(env: Mapping[str, str] | None, *, usage: bool = False, links: bool = False) -> Facts:
    # The child starts without site-packages, which is faster, so it is told where to look.
    bindings = find_spec("pynvml")
    if bindings is None or bindings.origin is None:
        return {"failure": "needs the nvidia-ml-py package, which is not installed"}
    request = {"bindings": os.path.dirname(bindings.origin), "usage": usage, "links": links}
    return _probe("nvml_probe", request, env)


def _probe(script: str, request: object, env: Mapping[str, str] | None) -> Facts:
    outcome = run_guest(
        sys.executable, script, request, timeout=driver_timeout(), env=env, options=("-I", "-S")
    )
    return {**outcome.facts, "failure": outcome.failure}
