"""Ways for the start-up code into a command that would shut it out of PYTHONPATH."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field

from tfmedic.child import GUEST
from tfmedic.launch.command import Target, operand_of, read_script, shebang

_STAND_INS = ("python", "python3")
_NEW_PYTHONPATH = r"\bPYTHONPATH=(?!\S*PYTHONPATH)|\bunset\s[\w ]*\bPYTHONPATH\b"
_ISOLATED_PYTHON = r"\bpython[\d.]*(?: +-[a-bd-ln-z]+)* +-[a-bd-ln-z]*[EIS]"
_PYTHON_ON_PATH = r"(?<![\w/.-])python3?(?![\w/.-])"
# Each may put another Python ahead of the stand-ins, or start one without asking PATH.
_OTHER_PYTHON = (
    r"\b(?:activate|source|workon|module|PATH=|(?:conda|mamba|uv|poetry|pixi) run)"
    r"|(?:^|[;&])[ \t]*\. |/python|python\d\.\d|\$\{?PYTHON\b"
)


class Detour(Struct, frozen=True):
    # What in the command keeps the start-up code from running.
    obstacle: str = ""
    # To run in place of the command's own arguments.
    arguments: tuple[str, ...] | None = None
    variables: dict[str, str] = field(default_factory=dict)
    # Whether that is sure to get round the obstacle.
    is_enough: bool = False


def find_detour(target: Target, env: Mapping[str, str]) -> Detour | None:
    if target.program is None:
        return None
    if target.python is None:
        return _through_shell(target.program, target.arguments, env)
    if target.python == target.program:
        return _past_options(target.arguments)
    # A script whose first line has the option.
    options = [word for word in shebang(target.program) if word.startswith("-")]
    detour = _past_options(options[-1:])
    return detour and Detour(detour.obstacle)


def _past_options(arguments: Sequence[str]) -> Detour | None:
    """With -I, -E or -S, Python is given a script of ours that then runs the program."""
    options, program = _split_at_program(arguments)
    flags = (re.match("-[^-WX]*?([EIS])", option) for option in options)
    flag = next(filter(None, flags), None)
    if flag is None:
        return None
    obstacle = f"python -{flag[1]} skips tfmedic's start-up code"
    is_code = len(program) > 1 and program[0] in ("-c", "-m")
    if not is_code and not (program and os.path.exists(program[0])):
        return Detour(obstacle)  # Standard input, or a mistake for Python to report.
    return Detour(obstacle, (*options, str(GUEST / "isolated.py"), *program), is_enough=True)


def _split_at_program(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Python's own options, and the rest. `-Imvenv` is `-I` and `-m venv`."""
    options: list[str] = []
    words = iter(arguments)
    for word in words:
        parts = re.fullmatch(r"(-[^-cmWX]*)(.?)(.*)", word, re.DOTALL)
        if not parts or word in ("-", "--"):
            return options, [*[word] * (word != "--"), *words]
        flags, letter, value = parts.groups()
        if letter in ("c", "m"):
            options += [flags] * (flags != "-")
            return options, [f"-{letter}", *filter(None, [value]), *words]
        options.append(word)
        if letter in ("W", "X") and not value:
            options.append(next(words, ""))
    return options, []


def _through_shell(
    program: Path, arguments: Sequence[str], env: Mapping[str, str]
) -> Detour | None:
    """Stand-ins at the front of PATH put the start-up code back, and start the real Python."""
    texts = [read_script(str(program)), read_script(operand_of(arguments)), " ".join(arguments)]
    code = re.sub(r"(?m)(?:^|\s)#.*", "", "\n".join(texts))
    if re.search(_ISOLATED_PYTHON, code):
        detour = Detour("the command starts Python with -I, -E or -S")
    elif re.search(_NEW_PYTHONPATH, code):
        detour = Detour("the command replaces PYTHONPATH instead of adding to it")
    else:
        return None
    if sys.platform == "win32" or not re.search(_NEW_PYTHONPATH, code):
        return detour
    path = env.get("PATH", os.defpath)
    names = [name for name in _STAND_INS if shutil.which(name, path=path)]
    folders = [str(GUEST / "stand_ins" / name) for name in names]
    is_enough = re.search(_PYTHON_ON_PATH, code) and not re.search(
        f"{_OTHER_PYTHON}|{_ISOLATED_PYTHON}", code, re.MULTILINE
    )
    variables = {"PATH": os.pathsep.join(dict.fromkeys([*folders, path]))}
    return Detour(detour.obstacle, None, variables, bool(is_enough))
