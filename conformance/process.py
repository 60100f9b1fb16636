"""`doctor --pid` on real TensorFlow jobs of another user, and in a container.

    python conformance/process.py

Needs root and unshare. The container is a set of namespaces with a root folder of its own, and the
other user is nobody. The driver is the simulated one, which lists the ids that it is told.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import psutil
import stacks

from support.processes import clean_environment, run
from support.simulator import Simulator, change_machine

NOBODY = 65534
JOB = """
import os, sys, tensorflow as tf
tf.config.list_physical_devices("GPU")
os.setuid(int(sys.argv[1]))
print(flush=True)
sys.stdin.read()
"""
# Python may be in root's home, so nobody keeps the right to read files, and no other.
AS_NOBODY = (
    "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
    "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search",
)  # fmt: skip
NEW_ROOT = """
mount -t tmpfs none "$0"
for entry in /*; do
    if [ -L "$entry" ]; then cp -P "$entry" "$0"
    elif [ -d "$entry" ]; then mkdir "$0$entry"; mount --rbind "$entry" "$0$entry"; fi
done
exec chroot "$0" "$@"
"""


@contextmanager
def job(env, *, user=0, wrapper=()):
    """The id of a running TensorFlow, as the host sees it."""
    command = [*wrapper, stacks.stack("2.19-cuda") / "bin" / "python", "-c", JOB, str(user)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=clean_environment(env), **pipes) as process:
        assert process.stdout.readline(), "the job did not start"
        yield psutil.Process(process.pid).children()[0].pid if wrapper else process.pid


def look(env, pid, *wrapper):
    """The answer, and all that the findings say."""
    doctor = (sys.executable, "-m", "tfmedic", "doctor", "--pid", pid, "--seconds", 0.5, "--json")
    result = run(*wrapper, *doctor, env=env)
    if result.returncode:
        return "refused", result.stderr
    report = json.loads(result.stdout)
    return report["process"]["on_gpu"], " ".join(each["summary"] for each in report["findings"])


def on_card(env, pid):
    change_machine(env, f"process 0 {pid} 9000", "used 0 9000", "load 0 90")


def checks(simulator, empty_folder):
    env = simulator.env("a100")
    with job(env, user=NOBODY) as pid:
        yield "another user's job on the CPU", look(env, pid), False, "belongs to the user nobody"
        on_card(env, pid)
        yield "another user's job on a GPU", look(env, pid), True, "belongs to the user nobody"
    env = simulator.env("a100")
    with job(env) as pid:
        on_card(env, pid)
        yield "root's job, seen by nobody", look(env, pid, *AS_NOBODY), True, "the user root"
    env = simulator.env("a100")
    namespaces = ("unshare", "--pid", "--mount", "--mount-proc", "--kill-child")
    with job(env, wrapper=(*namespaces, "sh", "-ec", NEW_ROOT, empty_folder)) as pid:
        inside = ("nsenter", "--target", pid, "--pid", "--mount", "--root", "--wd")
        yield "in a container, with an empty card", look(env, 1, *inside), False, "on the CPU"
        on_card(env, pid)
        yield "a container's job, from the host", look(env, pid), True, "runs in a container"
        yield "the same, from inside", look(env, 1, *inside), None, "the host's process ids"
        yield "the host's id, from inside", look(env, pid, *inside), "refused", "id on the host"


def main():
    wrong = 0
    with tempfile.TemporaryDirectory() as driver, tempfile.TemporaryDirectory() as root:
        for name, (answer, text), expected, words in checks(Simulator.build(driver), root):
            is_right = answer == expected and words in " ".join(text.split())
            wrong += not is_right
            print(f"ok    {name}" if is_right else f"WRONG {name}: {answer}: {text}", flush=True)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
