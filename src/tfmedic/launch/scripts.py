"""The shell code that a command will run, as far as reading it can tell."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from tfmedic.launch.command import operand_of, read_script

_MOST_SCRIPTS = 16
_MOST_ARGUMENTS = 64
_SHELL_FILE = r"(?<![\w./+-])(?:[\w./+-]+\.(?:sh|bash)|\./[\w/+-]+)(?![\w./+-])"
_SHELL_LINE = r"#!.*sh\b"
_COMMENT = r"(?m)^[ \t]*#.*|[ \t]# .*"


def shell_code(program: Path, arguments: Sequence[str]) -> str:
    """The command itself, its scripts, and those that they name, without comments."""
    words = [str(program), *arguments[:_MOST_ARGUMENTS]]
    named = [str(program), operand_of(arguments)]
    named += ["Makefile"] * (program.name == "make")
    # Behind a wrapper such as nohup or timeout.
    named += [path for word in words if (path := _shell_script(word))]
    command = " ".join(words)
    texts = islice(
        _with_those_they_name([*named, *re.findall(_SHELL_FILE, command)]), _MOST_SCRIPTS
    )
    return "\n".join([command, *texts])


def _shell_script(word: str) -> str | None:
    path = shutil.which(word)
    return path if path and re.match(_SHELL_LINE, read_script(path)) else None


def _with_those_they_name(paths: list[str]) -> Iterator[str]:
    seen = set()
    for path in paths:  # Grows as it is walked.
        if not os.path.isfile(path) or os.path.realpath(path) in seen:
            continue
        seen.add(os.path.realpath(path))
        code = re.sub(_COMMENT, "", read_script(path))
        yield code
        for name in dict.fromkeys(re.findall(_SHELL_FILE, code)):
            # What precedes a slash is often a variable that holds the script's own folder.
            paths += [name, os.path.join(os.path.dirname(path), os.path.basename(name))]
