import sys
from pathlib import Path

import pytest

from tfmedic.launch.command import target_of

PYTHON = Path(sys.executable)


@pytest.mark.parametrize("first_line", [f"#!{PYTHON}", f"#!/usr/bin/env {PYTHON} -u"])
def test_a_script_names_its_interpreter(tmp_path, first_line):
    script = tmp_path / "script"
    script.write_text(f"{first_line}\nimport os, tensorflow as tf\n")
    for target in (target_of(script, []), target_of(PYTHON, ["-u", str(script)])):
        assert (target.python, target.imports_tensorflow) == (PYTHON, True)


def test_other_programs_may_not_use_tensorflow(tmp_path):
    assert target_of(Path("/bin/sh"), ["-c", "import tensorflow"]).python is None
    assert target_of(PYTHON, ["-c", "from tensorflow.keras import layers"]).imports_tensorflow
    assert not target_of(PYTHON, ["-c", "import torch  # not tensorflow"]).imports_tensorflow
