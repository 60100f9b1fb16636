"""A stored plan is the one that planning would give, whatever has changed since."""

import os
import shutil
import sys

import pytest

from support.processes import run

# Says whether it planned, then what the plan is with and without the cache.
PROGRAM = """
import pathlib, sys
from tfmedic.base import watch
from tfmedic.install.environment import read_environment
from tfmedic.launch import plan_cache
from tfmedic.preload.gpus import Gpus, Model
watch._SETTLED_SECONDS = 0
python = pathlib.Path(sys.argv[1])
gpus = Gpus((Model((int(sys.argv[2]), 0), "card"),), (12, 8))
planner = plan_cache.CachedPlanner(python, print)
cached = planner.blocker(), planner.plan(gpus)
print("planned" if "tfmedic.preload.job" in sys.modules else "reused")
from tfmedic.preload.job import JobPlanner
planner = JobPlanner(lambda: read_environment(python))
assert cached == (planner.blocker(), planner.plan(gpus))
print(cached)
"""


@pytest.fixture
def install(miniature, tmp_path):
    environment = miniature("tensorflow[and-cuda]==2.21.0")
    for name in ("home", "libraries"):
        (tmp_path / name).mkdir()
    environment.env |= {"HOME": tmp_path / "home", "TFMEDIC_CACHE_DIR": tmp_path / "cache"}
    environment.env["LD_LIBRARY_PATH"] += f":{tmp_path / 'libraries'}"
    return environment


def test_any_change_gives_a_new_plan(install, tmp_path):
    def plan(major=8, **variables):
        command = (sys.executable, "-c", PROGRAM, install.python, major)
        result = run(*command, env=install.env | variables, cwd=tmp_path / "home")
        assert result.returncode == 0, result.stderr
        return result.stdout.split("\n")[:2]

    first = plan()[1]
    # Other processes can touch the system's folders, which costs a miss.
    assert ["reused", first] in (plan() for _ in range(5))
    assert "convolutions will fail" in plan(major=7)[1]
    assert plan()[1] == first

    (solver,) = (tmp_path / "env").rglob("libcusolver.so.11")
    assert "libcusolver" in first
    shutil.copy(solver, tmp_path / "libraries")
    assert "libcusolver" not in plan()[1]
    os.truncate(tmp_path / "libraries" / solver.name, 10)
    assert "libcusolver" in plan()[1]

    startup = solver.parents[3] / "site.pth"
    startup.touch()
    assert "libcusolver" in plan()[1]
    startup.write_text(f"import ctypes; ctypes.CDLL({str(solver)!r})")
    assert plan()[0] == "planned"
    startup.unlink()

    for stored in (tmp_path / "cache").rglob("plans/*"):
        stored.write_text('{"key": ')
    assert plan()[0] == "planned"
    solver.unlink()
    assert "cannot load libcusolver" in plan()[1]
