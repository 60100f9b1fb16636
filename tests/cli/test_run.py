import os
import signal
import sys

import pytest

from support.jobs import cards_of, start
from support.processes import assert_refused, run, tfmedic

BOTH_WAYS = pytest.mark.parametrize("mode", [(), ("--explain",)], ids=["exec", "supervised"])


@BOTH_WAYS
def test_arguments_input_and_status_pass_through(mode):
    script = 'printf "%s|" "$@"; cat; exit 42'
    words = ("--help", "a b", "", "--", "*", "é")
    result = tfmedic("run", "--cpu", *mode, "sh", "-c", script, "sh", *words, input="typed")
    assert (result.returncode, result.stdout) == (42, "--help|a b||--|*|é|typed")


@BOTH_WAYS
def test_signals_pass_through_both_ways(mode):
    script = "trap 'kill -USR1 $$' TERM; echo; while :; do sleep 0.05; done"
    with start("run", "--cpu", *mode, "sh", "-c", script) as job:
        job.stdout.readline()
        job.terminate()
        assert job.wait(30) == -signal.SIGUSR1


@BOTH_WAYS
def test_the_terminal_and_default_signals_are_the_jobs(mode):
    ours, theirs = os.openpty()
    script = "test -t 0 -a -t 1 -a -t 2 && kill -PIPE $$"
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    assert start("run", "--cpu", *mode, "sh", "-c", script, **streams).wait(30) == -signal.SIGPIPE
    os.close(ours)
    os.close(theirs)


def test_explain_names_the_cause_of_a_failure():
    message = "ResourceExhaustedError: OOM when allocating tensor by allocator GPU_0_bfc"
    failure = f"raise SystemExit({message!r})"
    result = tfmedic("run", "--cpu", "--explain", sys.executable, "-c", failure)
    assert_refused(result, "the job exited with status 1", "error[gpu-out-of-memory]", status=1)


def test_dry_run_prints_lines_that_a_shell_can_run(simulator):
    env = simulator.env("v100x8", PYTHONPATH="/it's here")
    result = tfmedic("run", "--no-check", "--gpus", "3,1", "--dry-run", "--", "false", env=env)
    assert "GPU 3 is /device:GPU:0" in result.stderr and "GPU 1 is /device:GPU:1" in result.stderr
    assert "warning: GPU 1 is shared" in result.stderr
    show = "echo $CUDA_VISIBLE_DEVICES $TF_FORCE_GPU_ALLOW_GROWTH ${PYTHONPATH#*:}"
    uuids = [uuid for uuid, _ in cards_of("v100x8")]
    assert (
        run("sh", "-c", result.stdout + show).stdout == f"{uuids[3]},{uuids[1]} true /it's here\n"
    )
    assert os.listdir(env["TFMEDIC_LEASE_DIR"]) == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--gpus 9 touch started", "choose from 0, 1, 2"),
        ("--memory 6 touch started", "--memory: '6' is not"),
        ("--cpu -n 2 touch started", "choose one of"),
        ("--wait 30m touch started", "goes after --wait-timeout"),
        ("no-such-program", "command not found"),
        ("train.py --fast", "try: python train.py --fast"),
        ("--cpu ./broken", "interpreter that it names"),
        ("", "give the command"),
    ],
)
def test_bad_requests_start_nothing(simulator, tmp_path, arguments, words):
    (tmp_path / "train.py").touch()
    (tmp_path / "broken").write_text("#!/bin/sh\r\ntouch started\r\n")
    (tmp_path / "broken").chmod(0o755)
    result = tfmedic("run", *arguments.split(), env=simulator.env("v100x8"), cwd=tmp_path)
    assert_refused(result, words)
    assert not (tmp_path / "started").exists()


def test_without_a_gpu_it_refuses_and_says_why(simulator):
    result = tfmedic("run", "--tf1", "true", env=simulator.env("a100", CUDA_VISIBLE_DEVICES=""))
    assert_refused(result, "CUDA_VISIBLE_DEVICES='' hides every card", "--cpu", status=1)


@pytest.mark.parametrize(
    ("program", "output", "words"),
    [
        ("print('started'); import tensorflow", "", "would run on the CPU"),
        ("print('started'); __import__('tensorflow').constant(1); print(2)", "started\n", "stops"),
    ],
)
def test_a_tensorflow_that_lacks_cuda_does_not_train(simulator, program, output, words):
    result = tfmedic("run", sys.executable, "-c", program, env=simulator.env("a100"))
    assert_refused(result, words, "libcudnn.so.9", "--cpu", status=1)
    assert result.stdout == output


@pytest.mark.parametrize(("driver", "status"), [("550.1", 1), ("580.1", 0)])
def test_two_mig_instances_need_a_driver_that_shows_both(simulator, driver, status):
    env = simulator.env("mig", f"driver {driver} 12040")
    result = tfmedic("run", "--no-check", "--gpus", "0:0,0:2", "true", env=env)
    assert_refused(result, "name one instance" if status else "0:2 is /device:GPU:1", status=status)
