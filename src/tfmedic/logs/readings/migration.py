"""Readings of messages about programs that were written for TensorFlow 1."""

import re

from tfmedic.base.version_numbers import Numbers, numbers
from tfmedic.compat.tf1_names import ApiLocation, locate_name
from tfmedic.findings.finding import Line
from tfmedic.findings.rules.migration import RUN_AS_TF1, UNCHANGED
from tfmedic.logs.model import Log, Reading, Values

_KERAS_MODULE = r"(^|\.)keras\.(\w+\.)*(backend|layers|losses|metrics|tensorflow_backend)$"
# tf.losses and tf.metrics are now Keras's modules, which never had these.
_TF1_NAMES_IN_KERAS = """
    get_session set_session CuDNNLSTM CuDNNGRU sigmoid_cross_entropy softmax_cross_entropy
    sparse_softmax_cross_entropy get_total_loss get_regularization_loss get_regularization_losses
    absolute_difference huber_loss log_loss hinge_loss add_loss compute_weighted_loss accuracy auc
    precision recall mean_iou
"""


def python_versions(log: Log) -> list[Numbers]:
    """Those that the paths in the log show. Windows writes 3.10 as 310."""
    shown = (text if "." in text else f"{text[0]}.{text[1:]}" for text in log.values("python"))
    return [version for version in map(numbers, shown) if len(version) > 1]


def python_before(version: Numbers, log: Log) -> bool:
    return any(each < version for each in python_versions(log))


def may_be_tf1(values: Values, log: Log) -> bool:
    """TensorFlow 1 has no build for a later Python."""
    return python_before((3, 8), log)


def _location(values: Values) -> ApiLocation | None:
    name = f".{values['name']}" if "name" in values else ""
    submodule = re.sub(r"\.compat\.v[12]\b", "", values.get("submodule", ""))
    return locate_name(f"tensorflow{submodule}{name}")


def _has_moved(values: Values, log: Log) -> bool:
    return _location(values) is not None


def has_left_module(values: Values, log: Log) -> bool:
    """A contrib that lacks one name is TensorFlow 1's, and so is a tf.nn by its private name."""
    others = (".contrib", ".python.ops.nn", ".keras", ".python.keras")
    return not values["submodule"].startswith(others) and _has_moved(values, log)


def has_left_package(values: Values, log: Log) -> bool:
    return not values["submodule"].startswith(".python.keras") and _has_moved(values, log)


def is_tf1_name_in_keras(values: Values, log: Log) -> bool:
    is_keras = re.search(_KERAS_MODULE, values["module"])
    return bool(is_keras) and values["name"] in _TF1_NAMES_IN_KERAS.split()


def is_moved_name_in_code(values: Values, log: Log) -> bool:
    return f"tf.{values['name']}" in f"tf.{values['code']}" and _has_moved(values, log)


def read_moved_name(values: Values, log: Log) -> Reading:
    moved = _location(values)
    assert moved
    if moved.name == "tf.contrib":  # The error names only that much, and the code the rest.
        names = (re.split(r"[^\w.]", code)[0] for code in log.values("after_contrib")[-1:])
        used = (locate_name(f"tf.contrib.{name}") for name in names)
        moved = next((each for each in used if each and not each.provided), moved)
    summary = f"TensorFlow 2 has no {moved.name}"
    evidence = [Line("now", moved.replacement)] if moved.replacement else []
    if not moved.provided:
        return Reading(summary, evidence, (moved.advice,) if moved.advice else ())
    steps = [UNCHANGED, RUN_AS_TF1]
    if moved.needs:
        steps.insert(1, f"$ python -m pip install {moved.needs}")
    if moved.replacement:
        steps.append(
            f"Or write {moved.replacement}. Sessions and placeholders also need a call of "
            "tf.compat.v1.disable_v2_behavior()."
        )
    return Reading(summary, evidence, tuple(steps))
