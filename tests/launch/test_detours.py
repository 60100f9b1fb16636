import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.processes import run, tfmedic
from tfmedic.launch.command import target_of
from tfmedic.launch.detours import find_detour

PATH = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
REPORT = """
import os, sys, __main__
mark = 1
print(sys.argv[1:], os.path.basename(sys.argv[0]), __name__, __main__.mark, sys.flags, sys.path)
print("_tfmedic_job" in sys.modules, input())
sys.exit(7)
"""


def detour_of(program, *arguments):
    return find_detour(target_of(Path(program), arguments), PATH)


@pytest.mark.parametrize(
    ("command", "words", "is_enough"),
    [
        ("python -I -m a", "python -I", True),
        ("python3.9 -W ignore -uE -c pass", "python -E", True),
        ("python -I absent.py", "python -I", False),
        ("python -S -", "python -S", False),
        ("python -u a.py -I", None, None),
        ("python -mISO -E", None, None),
        ("python -Werror::ImportWarning -c -S", None, None),
        ("sed -E p", None, None),
        ("env PYTHONPATH=src python", "replaces PYTHONPATH", True),
        ("env PYTHONPATH=src /opt/env/bin/python", "replaces PYTHONPATH", False),
        ("sh -c 'unset A PYTHONPATH; python3 a.py'", "replaces PYTHONPATH", True),
        ("sh -c '. env/bin/setup; PYTHONPATH=. python a.py'", "replaces PYTHONPATH", False),
        ("sh -c 'conda activate tf; PYTHONPATH=. python a.py'", "replaces PYTHONPATH", False),
        ("sh -c 'PYTHONPATH=. jupyter lab'", "replaces PYTHONPATH", False),
        ("sh -c 'python -u -I a.py'", "-I, -E or -S", False),
        ("sh -c 'python -m a -I'", None, None),
        ("sh -c PYTHONPATH=src:${PYTHONPATH}", None, None),
        ("sh -c 'python a.py # PYTHONPATH=old'", None, None),
    ],
)
def test_what_keeps_start_up_code_from_running(command, words, is_enough):
    detour = detour_of(*shlex.split(command))
    assert (words in detour.obstacle and detour.is_enough == is_enough) if words else not detour


def test_an_option_in_a_scripts_first_line_is_seen(tmp_path):
    (tmp_path / "script").write_text(f"#!{sys.executable} -sE\n")
    detour = detour_of(tmp_path / "script", "-c", "pass")
    assert "python -E" in detour.obstacle and not detour.is_enough and not detour.arguments


@given(st.lists(st.text("-IcmWX\n é", max_size=4), max_size=4))
def test_the_programs_own_arguments_are_kept(arguments):
    assert detour_of("python", "-I", "-c", "pass", *arguments).arguments[2:] == (
        "-c",
        "pass",
        *arguments,
    )
    detour = detour_of("python", "-I", *arguments)
    assert detour.arguments is None or detour.arguments[0] == "-I"


@pytest.mark.parametrize(
    "start",
    [["-I", "src/report.py"], ["-E", "--", "src/report.py"], ["-uEmsrc.report"], ["-Ec", REPORT]],
    ids=["isolated", "script", "module", "code"],
)
def test_an_isolated_python_gets_the_settings_and_runs_as_it_would_alone(tmp_path, start):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "report.py").write_text(REPORT)
    command, options = (sys.executable, *start, "-c", "a b"), {"cwd": tmp_path, "input": "typed"}
    alone = run(*command, **options)
    ours = tfmedic("run", "--cpu", "--log-placement", *command, **options)
    assert ours.stdout == alone.stdout.replace("False typed", "True typed") != alone.stdout
    assert ours.returncode == 7 and "warning" not in ours.stderr


@pytest.mark.parametrize(
    "lines", ["export PYTHONPATH=src\nexec python", "PYTHONPATH=src python3"], ids=["all", "once"]
)
def test_a_script_that_replaces_pythonpath_keeps_the_settings(tmp_path, lines):
    (tmp_path / "report.py").write_text(REPORT)
    (tmp_path / "job.sh").write_text(f"# source of {tmp_path}\n{lines} report.py '' \"$@\"\n")
    command, options = ("sh", "job.sh", "a b"), {"cwd": tmp_path, "input": "typed", "env": PATH}
    alone = run(*command, **options)
    ours = tfmedic("run", "--cpu", "--log-placement", *command, **options)
    assert ours.stdout == alone.stdout.replace("False typed", "True typed") != alone.stdout
    assert ours.returncode == 7 and "warning" not in ours.stderr


def test_a_stand_in_hands_on_the_path_that_the_job_had():
    path = f":/odd [*] folder:{PATH['PATH']}"
    stand_ins = find_detour(target_of(Path("env"), ["PYTHONPATH=."]), {"PATH": path}).variables
    show = ["python", "-c", "import os; print(os.environ['PATH'])"]
    assert subprocess.check_output(show, env=os.environ | stand_ins, text=True) == f"{path}\n"


def test_it_warns_where_it_cannot_be_sure():
    script = f"PYTHONPATH=src {sys.executable} -V"
    result = tfmedic("run", "--cpu", "--log-placement", "sh", "-c", script)
    assert "replaces PYTHONPATH" in result.stderr and "--log-placement may not" in result.stderr


def test_the_command_is_left_alone_when_nothing_is_at_stake():
    script = "PYTHONPATH=src; echo $PATH"
    assert tfmedic("run", "--cpu", "sh", "-c", script, env=PATH).stdout == f"{PATH['PATH']}\n"
