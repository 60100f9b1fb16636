"""Do old and new TensorFlow releases see the cards and options that `tfmedic run` gave them?

    python conformance/gpu_options.py [STACK...]

No stack is given its CUDA libraries here: where TensorFlow misses them, `run` must supply them.
"""

import sys
import tempfile
from pathlib import Path

from stacks import stack

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.gpu_options import CASES, compare, run_case
from support.simulator import Simulator

STACKS = ("1.14-conda", "2.8-conda", "2.19-cuda", "2.21-cuda")


def disagreements(name, simulator):
    folder = stack(name)
    for machine, (_, scenarios) in CASES.items():
        reports = run_case(machine, folder / "bin" / "python", simulator.env(machine))
        for scenario in scenarios:
            reported, expected = compare(machine, scenario, reports)
            if reported != expected:
                yield f"  {machine} {scenario}:\n    got  {reported}\n    want {expected}"


def main(names):
    total = sum(len(scenarios) for _, scenarios in CASES.values())
    is_agreed = True
    with tempfile.TemporaryDirectory() as scratch:
        simulator = Simulator.build(scratch)
        for name in names:
            found = list(disagreements(name, simulator))
            print(f"{name}: {total - len(found)} of {total} scenarios agree", *found, sep="\n")
            is_agreed &= not found
    return 0 if is_agreed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or STACKS))
