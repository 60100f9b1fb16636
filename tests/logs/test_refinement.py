"""What the rest of a log adds to a finding, and what figures and pasted tables show."""

import re
from string import Formatter

import pytest

import tfmedic
from tfmedic.findings.catalogue import RULES
from tfmedic.logs.refinement import REFINEMENTS, refinements

NO_AVX = "The TensorFlow library was compiled to use AVX instructions, but these aren't available"
TRACEBACK = (
    'Traceback (most recent call last):\n  File "run.py", line 3, in <module>\n    net(x)\n'
    '  File "run.py", line 2, in <lambda>\n'
)


def rules(log):
    return " ".join(each.rule for each in tfmedic.explain(log).findings)


def test_each_section_names_rules_and_has_the_values_that_its_texts_use():
    text = "".join(path.read_text() for path in REFINEMENTS.glob("*.ini") if path.stem != "shared")
    assert len(re.findall(r"^\[", text, re.MULTILINE)) == len(refinements())
    assert set(re.findall(r"^(\w+) =", text, re.MULTILINE)) == {"of", "with", "without", "fix"}
    for each in refinements():
        assert each.kind in ("cause", "remedy", "also", "unseen", "error", "warning", "hint")
        assert {each.id, *each.of} <= set(RULES), each.summary
        assert each.fix or each.kind not in ("remedy", "also"), each.summary
        captured = {name for pattern in each.wanted for name in re.compile(pattern).groupindex}
        texts = " ".join([each.summary, *each.fix])
        used = {name for _, name, _, _ in Formatter().parse(texts) if name}
        assert used <= captured | {"shown"}, each.summary
        assert all(map(re.compile, each.unwanted))


@pytest.mark.parametrize(
    ("more", "rule", "advice"),
    [
        ("", "cpu-instructions-missing", "virtual machine"),
        ("File /Users/me/run.py", "wrong-architecture", "native"),
        ("qemu: uncaught target signal 6", "wrong-architecture", "arm64 image"),
    ],
)
def test_the_same_message_means_what_the_rest_of_the_log_says(more, rule, advice):
    finding = tfmedic.explain(f"{NO_AVX} on your machine.\n{more}\n").findings[0]
    assert finding.rule == rule
    assert advice in " ".join(line.text for line in finding.remedy)
    assert ("inferred" in [line.label for line in finding.evidence]) == bool(more)


def test_a_message_under_a_heading_is_read_with_its_type():
    heading = "NameError: Exception encountered when calling Lambda.call()."
    explanation = tfmedic.explain(f"{TRACEBACK}{heading}\n\nname 'ops' is not defined\n")
    assert explanation.findings[0].summary.startswith("a Lambda layer uses ops")
    assert explanation.findings[0].evidence[0].text == "name 'ops' is not defined"
    unknown = tfmedic.explain(f"{TRACEBACK}{heading.replace('Name', 'Odd')}\n\nthe real words\n")
    assert unknown.last_error == "the real words"


def epochs(**metrics):
    rows = enumerate(zip(*metrics.values(), strict=True), 1)
    return "".join(
        f"Epoch {number}/6\n9/9 - 1s - "
        + " - ".join(f"{name}: {value:.4f}" for name, value in zip(metrics, row, strict=True))
        + "\n"
        for number, row in rows
    )


FALLING, RISING = [2.0, 1.2, 0.8, 0.6, 0.5, 0.4], [0.3, 0.6, 0.7, 0.8, 0.85, 0.88]


@pytest.mark.parametrize(
    ("log", "rule", "words"),
    [
        (epochs(loss=[2.31, *[2.3026] * 5], accuracy=[0.1] * 6), "loss-not-decreasing", "10 cla"),
        (epochs(loss=[-2, -9, -20, -40, -70, -99], accuracy=RISING), "loss-not-decreasing", "neg"),
        (epochs(loss=[0.93] * 6, accuracy=[0.4] * 6), "loss-not-decreasing", "weights may not"),
        (epochs(loss=[0.7, *[0.58] * 5], accuracy=[0.73] * 6), "loss-not-decreasing", "one class"),
        (epochs(loss=[0] * 6, accuracy=[0.5] * 6), "loss-not-decreasing", "0 from the start"),
        (epochs(loss=[9e6, *[8.9e6] * 5]), "loss-not-decreasing", "not scaled"),
        (epochs(loss=[1, 0.9, 4, 90, 2e3, 7e4]), "loss-not-finite", "grown from 0.9"),
        (epochs(reward=[3, 4], loss=[0.5, float("inf")]), "loss-not-finite", "infinite"),
        (
            epochs(loss=[float("nan")] * 6, accuracy=[0.11] * 6, val_accuracy=[0.07] * 6),
            "loss-not-finite",
            "NaN",
        ),
        (epochs(loss=FALLING, accuracy=[0] * 6), "metric-misleading", "regression"),
        (
            epochs(loss=FALLING, accuracy=RISING, val_accuracy=[0.5] * 6),
            "validation-worse",
            "stays at 0.5",
        ),
        (epochs(loss=FALLING, val_loss=[1.5, 1, 0.9, 1, 1.2, 1.4]), "validation-worse", "risen"),
    ],
    ids=lambda value: value[-12:],
)
def test_what_the_epochs_show(log, rule, words):
    (finding,) = tfmedic.explain(log).findings
    assert finding.rule == rule
    assert words in finding.summary


@pytest.mark.parametrize(
    "log",
    [
        epochs(loss=FALLING, accuracy=RISING, val_loss=FALLING, val_accuracy=RISING),
        epochs(loss=[0.03, 0.02, 0.02, 0.02, 0.02, 0.02], accuracy=[0.99] * 6),
        epochs(loss=[900, 400, 120, 60, 41, 35], mae=[25, 16, 9, 6, 5, 4]),
        epochs(loss=[-0.2, -0.5, -0.7, -0.8, -0.85, -0.9]),
        epochs(loss=FALLING) + epochs(loss=FALLING[:3]),
        epochs(loss=FALLING, accuracy=[0.5, 0.8, 0.9, 0.95, 0.95, 0.95]),
        epochs(loss=[0.9, 0.3, 0.1, 0.05, 0.12, 0.11]),
        epochs(loss=FALLING, accuracy=RISING, val_accuracy=[0.89] * 6),
        epochs(loss=RISING).replace("loss", "D loss"),
        epochs(loss=FALLING) + "Finished training...\n",
        epochs(loss=FALLING) + "2/2 [====] - 5s 2s/step\n",
        "Trainable params: 0\nTrainable params: 1,281\n" + epochs(loss=FALLING),
        epochs(loss=FALLING) + "Trial 9 Complete\nOracle triggered exit\n",
        "| 0MiB / 15360MiB | 0% |\n" + epochs(loss=FALLING),
        "Loading shards: 100%|##| 2/2 [00:07<00:00,  3.61s/it]\nDone\n",
        "pip is looking at multiple versions of jax\nSuccessfully installed jax-0.4.30\n",
        "Solving environment: failed with initial frozen solve. Retrying with flexible solve.\n"
        "Executing transaction: done\n",
        "".join(f"step {n}000, loss = {7 - n}, accuracy = 0.0{n}\n" for n in range(5)),
        "Finished training!\nINFO:tensorflow:Saving checkpoint to path train/model.ckpt\n",
        "".join(f"cat.jpg [('n02123045', 'tabby', {score})]\n" for score in (0.71, 0.88, 0.64)),
        "accuracy: 0.93\nLoading model\nTest accuracy: 0.912\nAdversarial accuracy: 0.12\n",
        "[[1. 1. 1.]\n [1. 1. 1.]\n [1. 1. 1.]]\n",
    ],
    ids=lambda log: log[-30:],
)
def test_a_healthy_run_has_no_finding(log):
    explanation = tfmedic.explain(log)
    assert (explanation.findings, explanation.last_error) == ((), None)


@pytest.mark.parametrize(
    ("log", "summary"),
    [
        ("me@pc:~/integration$ python a.py\nIllegal instruction\n", "the process ran an"),
        ("root@qemu-vm:~# python a.py\nIllegal instruction\n", "the process ran an"),
        (
            f"{TRACEBACK}ImportError: cannot import name 'getargspec' from 'inspect' "
            "(/usr/lib/python3.11/inspect.py)\n",
            "this Python's own module inspect",
        ),
        (f"{TRACEBACK}AttributeError: 'NoneType' object has no attribute 'write'\n", "a value is"),
    ],
    ids=lambda value: value[:12],
)
def test_a_chance_word_does_not_change_the_cause(log, summary):
    assert tfmedic.explain(log).findings[0].summary.startswith(summary)


def test_a_run_that_stops_comes_before_a_hint():
    log = "UserWarning: Converting sparse IndexedSlices to a dense Tensor\nEpoch 1/9\n^C^C\n"
    assert rules(log) == "run-unfinished training-slow"


@pytest.mark.parametrize(
    ("cards", "rule"),
    [
        ([(15000, 95)], ""),
        ([(15000, 4)], "gpu-underused"),
        ([(300, 0)], "process-on-cpu"),
        ([(15000, 95), (15000, 0)], "gpu-memory-unused"),
    ],
)
def test_a_pasted_table_of_nvidia_smi(cards, rule):
    rows = (f"| N/A 50C P0 70W / 300W | {used}MiB / 16384MiB | {load}% |\n" for used, load in cards)
    assert rules("| NVIDIA-SMI 550.54 |\n" + "".join(rows)) == rule


@pytest.mark.parametrize("separator", ["==", "    "])
@pytest.mark.parametrize(
    ("numpy", "keras", "rule"),
    [
        ("1.26.4", "2.15.0", ""),
        ("2.0.1", "2.15.0", "numpy-mismatch"),
        ("1.26.4", "3.3.3", "requirement-unmet"),
    ],
)
def test_a_pasted_list_of_packages(separator, numpy, keras, rule):
    rows = [("keras", keras), ("numpy", numpy), ("tensorflow", "2.15.1")]
    assert rules("\n".join(map(separator.join, rows))) == rule


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("g = tf.contrib.gan", "tensorflow_gan"),
        ("from tensorflow.contrib.gan import eval", "tensorflow_gan"),
        ("y = tf.contrib.layers.flatten(x)", "run --tf1"),
        ("c = tf.contrib", "run --tf1"),
    ],
)
def test_tf1_mode_is_advised_only_for_a_part_of_contrib_that_it_has(code, advice):
    error = "AttributeError: module 'tensorflow' has no attribute 'contrib'"
    (finding,) = tfmedic.explain(f"{TRACEBACK}    {code}\n{error}\n").findings
    remedy = " ".join(line.text for line in finding.remedy)
    assert advice in remedy
    assert ("--tf1" in remedy) == ("--tf1" in advice)


def test_an_error_that_ends_in_not_found_is_no_heading():
    explanation = tfmedic.explain(f"{TRACEBACK}OddError: Thing not found.\nOther things:\n")
    assert explanation.last_error == "OddError: Thing not found."


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("State: Terminated\n  Exit Code:    132", "cpu-instructions-missing"),
        ("a41f  train  Exited (137) 2 hours ago", "host-out-of-memory"),
        ("exit_code=-11", "process-crashed"),
        ("a41f  train  Exited (0) 2 hours ago\nexit code 1370", ""),
        ('"OOMKilled": false,\n"ExitCode": 137', ""),
        ("licence check return code: -4, continuing", ""),
    ],
)
def test_an_exit_status_that_stands_for_a_signal(line, rule):
    assert rules(f"{line}\n") == rule


def test_with_no_finding_it_says_that_it_cannot_tell_and_what_to_check():
    text = " ".join(repr(tfmedic.explain("Loaded model from disk\nDone\n")).split())
    assert text.startswith("tfmedic cannot tell")
    assert "prepare the inputs exactly as then" in text
    assert "several GPUs" not in text


@pytest.mark.parametrize(
    ("before", "error", "rule"),
    [
        (
            "Using MirroredStrategy with devices ('/device:GPU:0', '/device:GPU:1')",
            "InvalidArgumentError: Incompatible shapes: [32,4] vs. [8,4]\n [[node replica_1/add]]",
            "shape-mismatch",
        ),
        (
            'File "/env/site-packages/tensorflow/python/ops/array_ops.py", line 9, in concat',
            "TypeError: Expected int32, got 0.5 of type 'float' instead.",
            "dtype-mismatch",
        ),
        (
            "/env/site-packages/tensorflow/python/framework/dtypes.py:516: FutureWarning: old",
            "ModuleNotFoundError: No module named 'keras'",
            "package-missing",
        ),
        (
            "",
            'ValueError: Input 0 of layer "d" is incompatible with the layer: expected '
            "shape=(None, 5, 5, 64), found shape=(None, 0, 0, 64)",
            "input-shape-mismatch",
        ),
        (
            "",
            "NotFoundError: Failed to create a NewWriteableFile: data/train.record : The system "
            "cannot find the path specified.",
            "file-not-found",
        ),
    ],
    ids=lambda value: value[:16],
)
def test_a_particular_cause_needs_more_than_a_likeness(before, error, rule):
    assert rules(f"{before}\n{TRACEBACK}{error}\n").split()[0] == rule


def test_only_the_traceback_says_which_part_of_contrib_is_used():
    error = "AttributeError: module 'tensorflow' has no attribute 'contrib'"
    log = f"WARNING: see tf.contrib.tensor_forest\n{TRACEBACK}    s = tf.contrib.slim\n{error}\n"
    assert "run --tf1" in repr(tfmedic.explain(log))


def test_a_printed_loss_does_not_put_a_shape_error_in_the_loss():
    error = "ValueError: Dimensions must be equal, but are 3 and 2\n"
    in_loss = f'{TRACEBACK}  File "net.py", line 9, in my_loss\n{error}'
    assert "labels do not fit" in str(tfmedic.explain(in_loss))
    assert "labels do not fit" not in str(tfmedic.explain(f"loss: 0.1\n{TRACEBACK}{error}"))
