"""Provoke a failure, follow `explain`'s remedy, and see the program run.

    python conformance/log_remedies.py [--record] [WORD...]

For a mistake in the code, log_mistakes*.py has the edit, and the remedy must name it. For a clash
of packages, the remedy's own command is run. WORDs choose cases by name, or all those of a file,
such as log_mistakes_data.py. --record saves the logs of the mistakes for the tests.
"""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path

import stacks
from logs import anonymous, run_python

import tfmedic
from support.logs import MISTAKES

STACKS = ("2.21-cuda", "2.15")
RUNNER = Path(__file__).with_name("log_cases.py")
PROGRAMS = sorted(RUNNER.parent.glob("log_mistakes*.py"))
LEGACY_KERAS = """import os
os.environ["TF_USE_LEGACY_KERAS"] = "1"
import tensorflow as tf
assert tf.keras.Model and tf.__version__.startswith("2.19")
"""
SAVE_AND_LOAD = """import keras
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.save("model.h5")
keras.models.load_model("model.h5")
"""


@dataclass(frozen=True)
class Clash:
    name: str
    rule: str
    stack: str
    packages: tuple[str, ...]
    code: str = "import tensorflow"
    # For a remedy that is no command: its words, and the program that follows them.
    edit: tuple[str, str] | None = None


CLASHES = (
    Clash(
        "hub",
        "add-on-mismatch",
        "2.15",
        ("tensorflow-hub==0.16.1", "tf-keras==2.15.1", "setuptools>=82"),
        "import tensorflow_hub",
    ),
    Clash(
        "jax",
        "add-on-mismatch",
        "2.15",
        ("jax==0.5.2", "jaxlib==0.5.1", "ml-dtypes==0.4.1", "numpy==1.23.5", "scipy==1.11.4"),
    ),
    Clash("numpy_2_6", "numpy-mismatch", "2.20", ("numpy==2.6.0",)),
    Clash("numpy_2", "numpy-mismatch", "2.15", ("numpy==2.0.2",)),
    Clash("protobuf", "protobuf-mismatch", "2.8", ("protobuf==4.25.3",)),
    Clash("pillow", "package-missing", "2.15", (), "import tensorflow, PIL"),
    Clash(
        "legacy_keras",
        "keras3-incompatible",
        "2.19-cuda",
        (),
        LEGACY_KERAS,
    ),
    Clash(
        "own_h5",
        "keras-compile-settings",
        "2.19-cuda",
        ("keras==3.8.0",),
        SAVE_AND_LOAD,
        (
            "compile=False",
            SAVE_AND_LOAD.replace('load_model("model.h5"', 'load_model("model.h5", compile=False'),
        ),
    ),
)


def fault(rule, words, log, status, fixed_log):
    """What is wrong with the explanation or with the fixed run, if anything."""
    explanation = tfmedic.explain(log)
    first = next((each for each in explanation.findings if each.rule != "driver-missing"), None)
    if first is None or first.rule != rule or explanation.last_error:
        return f"is explained as:\n{explanation}"
    if words not in first.to_json()["remedy"]:
        return f"has a remedy without {words!r}:\n{explanation}"
    if status or rule in (finding.rule for finding in tfmedic.explain(fixed_log).findings):
        return f"still fails after the remedy:\n{fixed_log[-1500:]}"
    return None


def try_mistakes(name, programs, words, record):
    if programs.name in words:
        words = []
    elif words and not any(word in programs.read_text() for word in words):
        return
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(RUNNER, folder)
        shutil.copy(programs, Path(folder, "train.py"))
        run_python(name, folder, {}, "train.py", folder, *words)
        for row in Path(folder, "cases.tsv").read_text().splitlines():
            case, rule, remedy, status = row.split("\t")
            log = anonymous(Path(folder, f"{case}.log").read_text(), name, folder)
            label = f"{case}-{name.removesuffix('-cuda')}"
            if record:
                (MISTAKES / rule).mkdir(parents=True, exist_ok=True)
                (MISTAKES / rule / f"{label}.log").write_text(log)
            fixed_log = Path(folder, f"{case}.fixed").read_text()
            yield label, fault(rule, remedy, log, int(status), fixed_log)


def try_clash(clash):
    with tempfile.TemporaryDirectory(dir=stacks.ROOT) as folder:
        python = stacks.copy(clash.stack, Path(folder, "env")) / "bin" / "python"

        def run(*arguments):
            options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            return subprocess.run([python, *arguments], cwd=folder, input="y\n" * 9, **options)

        if clash.packages:
            install = ["uv", "pip", "install", "--quiet", "--no-deps", "--python", python]
            subprocess.run([*install, *clash.packages], check=True)
        log = run("-c", clash.code).stdout
        words, code = clash.edit or ("pip", clash.code)
        if not clash.edit:
            explain = [sys.executable, "-m", "tfmedic", "explain", "--json", "--python", python]
            report = subprocess.run(explain, input=log, capture_output=True, text=True).stdout
            commands = json.loads(report)["findings"][0]["commands"]
            command = next((each for each in commands if " pip " in each), None)
            if command is None:
                return f"has no pip command:\n{tfmedic.explain(log)}"
            subprocess.run(shlex.split(command), input="y\n", capture_output=True, text=True)
        fixed = run("-c", code)
        return fault(clash.rule, words, log, fixed.returncode, fixed.stdout)


def main(arguments):
    words = [word for word in arguments if word != "--record"]
    record = "--record" in arguments
    chosen = [each for each in CLASHES if not words or any(word in each.name for word in words)]
    results = chain(
        *(try_mistakes(*each, words, record) for each in product(STACKS, PROGRAMS)),
        ((clash.name, try_clash(clash)) for clash in chosen),
    )
    total = wrong = 0
    for label, problem in results:
        total += 1
        if problem:
            wrong += 1
            print(label, problem, flush=True)
    print(f"{total - wrong} of {total} failures were explained, and ran after the remedy")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
