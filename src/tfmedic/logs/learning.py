"""Whether the model learns, going by its losses and metrics."""

import math
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from statistics import median

from tfmedic.findings.rules import training
from tfmedic.findings.rules.training import (
    INPUT_RAN_OUT,
    LOSS_NOT_DECREASING,
    LOSS_NOT_FINITE,
    METRIC_MISLEADING,
    VALIDATION_WORSE,
)
from tfmedic.logs.curves import Curve, Curves
from tfmedic.logs.explanation import Harmless
from tfmedic.logs.model import Impact
from tfmedic.logs.observation import Observation

# In a GAN and in reinforcement learning, a good run's loss need not fall.
_CONTEST = re.compile(r"(?i)\b[DG][ _]loss|discriminator|adversarial|episode|reward|\breturn ?[:=]")
_EXPLODED = 100
_FEWEST_STEPS = 1000
_STUCK_STEPS = 10
# A loss below this, or an accuracy above that, has probably just converged.
_SMALL_LOSS, _GOOD_ACCURACY = 0.3, 0.9
_POOR_ACCURACY, _NOISE = 0.6, 0.1
_UNSCALED_LOSS = 10_000
_LARGE_GAP = 0.2
# Keras clips probabilities, so a cross-entropy of 0 is printed as 1.19e-07.
_ZERO_LOSS = 2e-7
_LARGEST_CROSS_ENTROPY = 20
# How far from a pure guess the loss (as a share) and the accuracy may be.
_NEAR_GUESS_LOSS, _NEAR_GUESS_ACCURACY = 0.015, 0.03
# The spread of a flat loss, as a share of it.
_FLAT_EPOCHS, _FLAT_STEPS = 0.01, 0.001
# A loss falls too slowly if this share of it is left.
_LEFT_AFTER_TEN_EPOCHS, _LEFT_AFTER_FEWER = 0.85, 0.97
_LOSS_GAP = (
    "The validation loss is the lower one. That of training is a mean over the epoch, with dropout "
    "and regularizers, and that of validation is taken at its end."
)


def judge_learning(curves: Curves) -> Observation | None:
    """The plainest sign, since the others follow from it."""
    loss, accuracy = curves["loss"], curves["accuracy"]
    if loss and math.isinf(loss.last):
        return Observation(LOSS_NOT_FINITE, "the loss is infinite", loss.ends, (), Impact.ERROR)
    if any(map(_CONTEST.search, curves.lines[-20:])):
        return None
    signs = [_impossible(loss, accuracy, curves["overlap"]), _diverging(loss, accuracy, curves)]
    if curves.unit == "epoch":
        signs += [
            _guessing(loss, accuracy, curves["recall"]),
            _validation(loss, accuracy, curves["val_loss"], curves["val_accuracy"]),
            _flat_epochs(loss, accuracy),
        ]
    else:
        signs.append(_flat_steps(loss, accuracy, curves.unit))
    return next(chain(*signs), None)


def harmless_gap(curves: Curves) -> Iterator[Harmless]:
    loss, val_loss = curves["loss"], curves["val_loss"]
    pairs = list(zip(loss.values, val_loss.values, strict=False))
    if len(pairs) > 2 and all(val < train for train, val in pairs):
        yield Harmless("loss-gap", _LOSS_GAP, val_loss.lines[-1], 1)


def _impossible(loss: Curve, accuracy: Curve, overlap: Curve) -> Iterator[Observation]:
    if not loss:
        return
    if 0 in loss.values[1:] and loss.values[0] > 0 and 0 in accuracy.values[1:]:
        summary = "an epoch has a loss and an accuracy of 0, so it had no batch"
        yield Observation(INPUT_RAN_OUT, summary, [loss.lines[loss.values.index(0)]])
    if overlap and overlap.last > 1:
        summary = f"an overlap of {overlap.last:g} is not possible with masks of 0 and 1"
        yield Observation(LOSS_NOT_DECREASING, summary, overlap.ends, training.SCALE_MASKS)
    # A likelihood or a similarity can be negative too, but does not fall faster and faster.
    falls = [before - after for before, after in pairwise(loss.values[-4:])]
    is_plunging = len(falls) > 2 and all(0 < 1.5 * a < b for a, b in pairwise(falls))
    if loss.last <= min(loss.values[0], -1) and (accuracy or is_plunging):
        summary = f"the loss is negative ({loss.last:g}), as when binary labels are not 0 and 1"
        yield Observation(LOSS_NOT_DECREASING, summary, loss.ends, training.USE_CLASS_LABELS)
    is_zero = 0 <= min(loss.values) <= max(loss.values) < _ZERO_LOSS
    if is_zero and (len(loss) > 3 or (accuracy and accuracy.last < _GOOD_ACCURACY)):
        summary = "the loss is 0 from the start, so the model cannot learn"
        yield Observation(LOSS_NOT_DECREASING, summary, loss.ends, training.USE_SIGMOID)


def _diverging(loss: Curve, accuracy: Curve, curves: Curves) -> Iterator[Observation]:
    if len(loss) > 1:
        low, by_epoch = min(loss.values), curves.unit == "epoch"
        recent = loss.last if by_epoch else min(loss.values[-2:])
        is_climbing = all(a < b for a, b in pairwise(loss.values[-4:])) and len(loss) > 4
        if by_epoch:
            noise = 0.25 * low + max(0.1 * (loss.values[0] - low), 0.02)
            has_risen = len(loss) > 3 and min(loss.values[-2:]) > low + noise
        else:
            has_risen = is_climbing and loss.last == max(loss.values) > 1.5 * loss.values[0]
        if recent > _EXPLODED * max(low, 1) or (has_risen and low > 0):
            summary = f"the loss has grown from {low:g} to {loss.last:g}"
            yield Observation(LOSS_NOT_FINITE, summary, loss.from_value(low), training.CALM_DOWN)
    if len(accuracy) > 2:
        best = max(accuracy.values)
        if max(accuracy.values[-2:]) < best / 3 or (
            accuracy.is_fixed(2) and accuracy.last < best / 2
        ):
            summary = f"the accuracy has fallen from {best:g} to {accuracy.last:g}, and stays there"
            yield Observation(LOSS_NOT_FINITE, summary, accuracy.from_value(best))


def _guessing(loss: Curve, accuracy: Curve, recall: Curve) -> Iterator[Observation]:
    if len(accuracy) < 2 or not loss:
        return
    if classes := _classes_guessed(loss, accuracy):
        summary = f"the loss stays at {loss.last:g}, which is a guess among {classes} classes"
        yield Observation(LOSS_NOT_DECREASING, summary, loss.ends)
    is_tiny = max(accuracy.values) < 0.001 or (accuracy.is_fixed(3) and accuracy.last < 0.02)
    if is_tiny or (min(loss.values) > _LARGEST_CROSS_ENTROPY and max(accuracy.values) < 0.3):
        summary = f"the accuracy stays near {accuracy.last:g}, as it does in a regression"
        yield Observation(METRIC_MISLEADING, summary, accuracy.ends)
    is_fixed = accuracy.is_fixed(2 if loss.is_fixed(2) else 3)
    has_learned = accuracy.last > accuracy.values[0] + _LARGE_GAP and loss.last < loss.values[0] / 2
    is_stuck = is_fixed and accuracy.last < 0.97 and not has_learned
    if is_stuck or (recall.is_fixed(2) and not recall.last):
        never_changed = loss.is_fixed(max(len(loss), 3))
        yield _fixed_weights(loss) if never_changed else _one_class(accuracy)


def _fixed_weights(loss: Curve) -> Observation:
    summary = f"the loss is exactly {loss.last:g} in each epoch: the weights may not change"
    return Observation(LOSS_NOT_DECREASING, summary, loss.ends, training.UNFREEZE)


def _one_class(accuracy: Curve) -> Observation:
    summary = f"the accuracy stays at {accuracy.last:g}: the model may always give one class"
    return Observation(LOSS_NOT_DECREASING, summary, accuracy.ends, training.CHECK_CLASSES)


def _classes_guessed(loss: Curve, accuracy: Curve) -> int:
    """Guessing among k classes gives a cross-entropy of ln k, and an accuracy of 1/k."""
    classes = round(math.exp(loss.last)) if 0.5 < loss.last < 12 else 0
    is_there = classes and all(
        abs(x / math.log(classes) - 1) < _NEAR_GUESS_LOSS for x in loss.values[-2:]
    )
    return classes if is_there and accuracy.last < 1 / classes + _NEAR_GUESS_ACCURACY else 0


def _validation(
    loss: Curve, accuracy: Curve, val_loss: Curve, val_accuracy: Curve
) -> Iterator[Observation]:
    if val_accuracy and accuracy:
        values = f"{val_accuracy.last:g}, while that of training is {accuracy.last:g}"
        has_gap = accuracy.last - val_accuracy.last > _LARGE_GAP
        is_low = val_accuracy.last < min(_GOOD_ACCURACY, max(accuracy.last, 0.7))
        if is_low and val_accuracy.is_fixed(max(len(val_accuracy) - 1, 3)):
            summary = f"the validation accuracy stays at {values}"
            yield Observation(VALIDATION_WORSE, summary, val_accuracy.ends, training.CHECK_SPLIT)
        if has_gap:
            summary = f"the validation accuracy is {values}"
            yield Observation(VALIDATION_WORSE, summary, val_accuracy.ends, (), Impact.HINT)
    if val_accuracy and min(val_accuracy.values) == 1 and val_accuracy.places[0] <= 1:
        summary = "the validation accuracy is 1 from the first epoch, which is seldom real"
        yield Observation(METRIC_MISLEADING, summary, val_accuracy.ends, training.CHECK_LABELS)
    if len(val_loss) > 2 and loss and loss.last < loss.values[0]:
        low = min(val_loss.values)
        if min(val_loss.values[-2:]) > 1.1 * low > 0 or max(val_loss.values[1:]) > 10 * low > 3:
            summary = f"the validation loss has risen from {low:g}, while that of training falls"
            yield Observation(VALIDATION_WORSE, summary, val_loss.from_value(low), (), Impact.NOTE)


def _flat_epochs(loss: Curve, accuracy: Curve) -> Iterator[Observation]:
    if len(loss) < 3 or loss.last <= 0 or (accuracy and accuracy.last > _GOOD_ACCURACY):
        return
    first, epochs = loss.values[0], loss.places[-1] - loss.places[0] + 1
    recent = loss.values[1:] if len(loss) > 3 else loss.values
    is_flat = max(recent) - min(recent) <= _FLAT_EPOCHS * loss.last
    if loss.last > max(_UNSCALED_LOSS, 0.8 * first):
        summary = f"the loss stays near {loss.last:g}, as when the targets are not scaled"
        yield Observation(LOSS_NOT_DECREASING, summary, loss.ends, training.SCALE_TARGETS)
    if loss.is_fixed(3) and loss.last > 0.01:
        yield _fixed_weights(loss)
    if is_flat and loss.last > max(_SMALL_LOSS, first / 2) and loss.places[0] < 10:
        summary = f"the loss stays at {loss.last:g} for {len(recent)} epochs"
        yield Observation(LOSS_NOT_DECREASING, summary, loss.ends)
    start = loss.values[len(loss) > 4]
    if loss.last > (_LEFT_AFTER_TEN_EPOCHS if epochs >= 10 else _LEFT_AFTER_FEWER) * start:
        summary = f"the loss has gone only from {start:g} to {loss.last:g} in {epochs} epochs"
        yield Observation(LOSS_NOT_DECREASING, summary, loss.ends, training.PLATEAU, Impact.NOTE)


def _flat_steps(loss: Curve, accuracy: Curve, unit: str) -> Iterator[Observation]:
    if accuracy.is_fixed(5) and accuracy.last < _GOOD_ACCURACY:
        yield _one_class(accuracy)
    is_late = unit == "step" and len(accuracy) > 3 and accuracy.places[-1] >= _FEWEST_STEPS
    is_poor = is_late and max(accuracy.values) < min(_POOR_ACCURACY, accuracy.values[0] + _NOISE)
    # Where there is a loss, that is the better guide.
    if is_poor and not loss and accuracy.last <= median(accuracy.values):
        summary = f"the accuracy is still {accuracy.last:g} after {accuracy.places[-1]:,} steps"
        yield Observation(LOSS_NOT_DECREASING, summary, accuracy.ends)
    if len(loss) < 4:
        return
    recent = loss.values[-_STUCK_STEPS:]
    if (
        len(loss) > 4
        and min(recent) > _SMALL_LOSS
        and max(recent) - min(recent) <= _FLAT_STEPS * loss.last
    ):
        summary = f"the loss is {loss.last:g} in every step"
        yield Observation(LOSS_NOT_DECREASING, summary, loss.lines[-1:])
    third = len(loss) // 3
    first, last = median(loss.values[:third]), median(loss.values[-third:])
    is_long = unit == "step" and loss.places[-1] >= _FEWEST_STEPS
    summary = f"the loss is still about {last:g} after {loss.places[-1]:,} steps"
    # Only a run that is seen from near its start shows that it never fell.
    is_whole = is_long and loss.places[-1] >= 20 * loss.places[0]
    if is_whole and last > max(_SMALL_LOSS, 0.95 * max(first, loss.values[0])):
        yield Observation(LOSS_NOT_DECREASING, summary, loss.ends)
    if is_long and last > max(_SMALL_LOSS, 0.9 * median(loss.values[third:-third])):
        yield Observation(LOSS_NOT_DECREASING, summary, loss.ends, training.PLATEAU, Impact.NOTE)
