"""Supplies CUDA's libraries to whichever TensorFlow this process turns out to import.

`run` can check only a Python that its command names. A script may start any other, or change the
loader's path first. tfmedic's own interpreter is then asked about this very process.
"""

import json
import os
import sys

from . import CHECK_VARIABLE, SUPPLY_VARIABLE, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Mapping, Sequence

_SECONDS_TO_CHECK = 60
# The job's own values of these might break tfmedic's interpreter.
_INTERPRETER_PREFIXES = ("PYTHON", "LD_")
_RUN_CHECK = (
    "import sys; sys.path[:] = [*filter(None, sys.path), sys.argv[1]]; "
    "from tfmedic.launch.late_check import main; main()"
)

_supply = load("_tfmedic_supply", "supply.py")
_probe = load("_tfmedic_probe", "environment_probe.py")
_pending: "dict[str, str]" = {}


def install(variables: "Mapping[str, str]") -> None:
    """In place of any earlier call whose TensorFlow has not been imported yet."""
    _pending.clear()
    _pending.update(variables)
    _supply.before_import(_provide)


def _provide(package_folders: "Sequence[str]") -> None:
    from contextlib import suppress

    variables = dict(_pending)
    _pending.clear()
    # tfmedic may be out of reach, as from a container. A lack of GPUs is still reported.
    with suppress(Exception):
        check = json.loads(variables[CHECK_VARIABLE])
        site = os.path.dirname(os.path.abspath(next(iter(package_folders))))
        situation = [site, _probe.starting_library_path()]
        if situation != check["checked"]:
            answer = _ask(check, site)
            variables[SUPPLY_VARIABLE] = answer["supply"]
            # Children of this process need not ask again.
            os.environ[SUPPLY_VARIABLE] = answer["supply"]
            os.environ[CHECK_VARIABLE] = json.dumps(dict(check, checked=situation))
            sys.stderr.write(answer["report"])
    if variables.get(SUPPLY_VARIABLE):
        _supply.install(json.loads(variables[SUPPLY_VARIABLE]))


def _ask(check: "dict[str, Any]", site: str) -> "Any":
    import marshal
    import subprocess

    facts = next(_probe.serve([]))
    facts["modules"] = {"tensorflow": os.path.join(site, "tensorflow", "__init__.py")}
    env = {
        name: os.environ[name] for name in os.environ if not name.startswith(_INTERPRETER_PREFIXES)
    }
    output = subprocess.check_output(
        [check["python"], "-c", _RUN_CHECK, check["site"]],
        input=marshal.dumps(facts, 2),
        stderr=subprocess.DEVNULL,
        env=dict(env, **check["variables"]),
        timeout=_SECONDS_TO_CHECK,
    )
    return json.loads(output.splitlines()[-1])
