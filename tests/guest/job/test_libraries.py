"""A miniature TensorFlow, which misses cuSOLVER as 2.21 does, started in ways that hide which."""

import json
import shutil

import pytest

from support.processes import run, tfmedic

COUNT = "import tensorflow as tf; print(len(tf.config.experimental.list_physical_devices('GPU')))"
NOTE = "supplying libcusolver.so.11 to this job"


@pytest.fixture
def environment(miniature):
    return miniature("tensorflow[and-cuda]==2.21.0")


def through_shell(environment, script, program=COUNT, **options):
    command = ("sh", "-c", script, environment.python, program)
    return tfmedic("run", *command, env=environment.env, **options)


def test_a_script_may_start_any_interpreter_from_any_folder(environment, tmp_path):
    (tmp_path / "msgspec.py").write_text("raise SystemExit('shadowed')")
    before = environment.fingerprint()
    script = f'cd {tmp_path}; PYTHONPATH=$PYTHONPATH:. "$0" -c "$1"'
    result = through_shell(environment, script)
    assert (result.stdout, result.stderr.count(NOTE)) == ("1\n", 1)
    assert environment.fingerprint() == before and environment.gpu_count() == 0


def test_children_inherit_the_answer(environment):
    program = f"{COUNT}; import subprocess, sys; subprocess.run([sys.executable, '-c', {COUNT!r}])"
    result = through_shell(environment, '"$0" -c "$1"', program)
    assert (result.stdout, result.stderr.count(NOTE)) == ("1\n1\n", 1)


def test_a_python_may_start_another_environments(environment, miniature):
    other = miniature("tensorflow[and-cuda]==2.21.0", folder="other")
    program = (
        f"{COUNT}; import subprocess; subprocess.run([{str(other.python)!r}, '-c', {COUNT!r}])"
    )
    result = tfmedic("run", environment.python, "-c", program, env=environment.env)
    assert (result.stdout, result.stderr.count(NOTE)) == ("1\n1\n", 2)


def test_the_scripts_own_library_path_counts(environment):
    folder = environment.library("cusolver").parent
    result = through_shell(environment, f'LD_LIBRARY_PATH=$LD_LIBRARY_PATH:{folder} "$0" -c "$1"')
    assert result.stdout == "1\n" and "supplying" not in result.stderr


def test_a_new_process_title_does_not_hide_the_library_path(environment):
    # What setproctitle does to the variables that /proc shows.
    erase = """
import ctypes, os
start, end = map(int, open("/proc/self/stat").read().split()[49:51])
os.environ.update(dict(os.environ))
ctypes.memset(start, 0, end - start)
"""
    folder = environment.library("cusolver").parent
    script = f'LD_LIBRARY_PATH=$LD_LIBRARY_PATH:{folder} "$0" -c "$1"'
    result = through_shell(environment, script, erase + COUNT)
    assert result.stdout == "1\n" and len(result.stderr.splitlines()) == 1


def test_it_names_what_cannot_be_supplied(environment):
    environment.library("cudnn").unlink()
    result = through_shell(environment, '"$0" -c "$1"')
    assert f"in {environment.python}, TensorFlow cannot load libcudnn.so.9" in result.stderr
    assert (result.stdout, result.returncode) == ("0\n", 0)


def test_a_checked_tensorflow_needs_no_tfmedic_and_an_unchecked_one_still_imports(environment):
    def count_after(*command):
        lines = tfmedic("run", "--dry-run", *command, env=environment.env).stdout
        check = json.loads(run("sh", "-c", f'{lines}printf %s "$TFMEDIC_CHECK"').stdout)
        broken = json.dumps(check | {"python": shutil.which("false")})
        script = f'{lines}TFMEDIC_CHECK=$2 "$0" -c "$1"'
        result = run("sh", "-c", script, environment.python, COUNT, broken, env=environment.env)
        return result.stdout + result.stderr

    assert count_after(environment.python) == "1\n"
    assert count_after("sh").startswith("0\ntfmedic: warning: could not check this TensorFlow")


@pytest.mark.parametrize(("program", "is_supplied"), [(("-c", COUNT), True), (("-",), False)])
def test_an_isolated_python_is_promised_only_what_it_gets(environment, program, is_supplied):
    result = tfmedic("run", environment.python, "-I", *program, env=environment.env, input=COUNT)
    assert result.stdout == f"{int(is_supplied)}\n"
    assert (NOTE in result.stderr) == is_supplied
    assert ("may not take effect" in result.stderr) != is_supplied
