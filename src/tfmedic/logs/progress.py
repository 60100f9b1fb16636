"""Whether a run gets on, going by its times, its memory and its last line."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tfmedic.findings.rules import deaths, training
from tfmedic.findings.rules.deaths import RUN_UNFINISHED
from tfmedic.findings.rules.live_process import HOST_MEMORY_LOW
from tfmedic.findings.rules.training import TRAINING_SLOW
from tfmedic.logs.curves import Curve, Curves
from tfmedic.logs.model import Impact
from tfmedic.logs.observation import Observation

_BAR = re.compile(r"(?<![\d/])(\d{1,9})/(\d{1,9}|Unknown) +(?:\[[=.>]|━|-? ?\d+s )")
_HOURS_LEFT = re.compile(r"(?:ETA: |━ |\d<)(\d{1,6}):\d\d:\d\d\b|ETA: (\d{4,9})s")
# What is often printed last before the first step.
_STARTING = re.compile(
    r"opened dynamic library (?:lib)?cu(?:dnn|blas)|Loaded cuDNN version|Starting Queues"
    r"|Saving checkpoints for 0 into|Filling up shuffle buffer|local_init_op|Starting Session"
    r"|Graph was finalized|^Train (?:on|for) \d|Adding visible gpu devices|all-reduces with"
    r"|then broadcast to|Started server with target|Restoring parameters from"
    r"|Use fn_output_signature instead|Compiled cluster using XLA|Create CheckpointSaverHook"
    r"|optimizer for device_type GPU is enabled|Device interconnect|\] \d: +[NY][ NY]*$"
    r"|(?i:\b(?:start|begin)\w* (?:to )?train|training\.\.\.)"
)
# TensorFlow's own lines, with the rest of its description of a card.
_NOTICE = re.compile(
    r"\.(?:cc|h):\d+\] |NCCL INFO|^(?:name|pciBusID|totalMemory|coreClock|major): "
)
_READING = re.compile(r"Reading unweighted datasets|num_readers has been|Calling model_fn")
_DEPRECATION = re.compile(r"is deprecated|^Instructions for updating")
_FIRST_LOSS = re.compile(r"loss = \S+, step = [01]$")
_BETWEEN_STEPS = re.compile(r"Saving checkpoints? (?:for \d+ into|to path)|global_step/sec: ")
_FINISHED = re.compile(r"(?i)(?:finished|stopping) training|loss for final step")
_SLOWED = 2
_SLOW_SECONDS = 2
_MANY_STEPS = 5000


def judge_progress(curves: Curves, has_ended: bool) -> Iterator[Observation]:
    yield from _growth(curves["memory"])
    if curves.unit == "epoch":
        slowing = _slowing("an epoch", curves["epoch_seconds"], 5)
    else:
        slowing = _slowing("a step", curves["step_seconds"], 0.1)
    if not has_ended and curves.lines:
        yield from slowing or _slowness(curves)
        yield from _ending(curves)
    else:
        yield from slowing


def _growth(memory: Curve) -> Iterator[Observation]:
    is_one_kind = len({re.sub(r"[\d. ]+", "", line) for line in memory.lines}) == 1
    is_growing = all(0 < before < after for before, after in pairwise(memory.values))
    if len(memory) > 2 and is_one_kind and is_growing and memory.last > 1.1 * memory.values[0]:
        summary = f"the memory in use keeps growing, from {memory.values[0]:g} to {memory.last:g}"
        yield Observation(HOST_MEMORY_LOW, summary, memory.ends, training.STOP_LEAK, Impact.HINT)


def _slowing(unit: str, times: Curve, least: float) -> list[Observation]:
    if len(times) < 4:
        return []
    best, last = min(times.values), min(times.values[-2:])
    if last < _SLOWED * max(best, least):
        return []
    summary = f"{unit} now takes {last:g} s, and took {best:g} s before"
    quotes = times.from_value(best)
    return [Observation(TRAINING_SLOW, summary, quotes, training.STOP_GROWTH, Impact.HINT)]


def _slowness(curves: Curves) -> Iterator[Observation]:
    """The first step includes compiling, so its time says nothing."""
    times, last_line = curves["step_seconds"], curves.lines[-1]
    left = _HOURS_LEFT.search(last_line)
    bar = _BAR.search(times.lines[-1] if times else last_line)
    if bar and int(bar[1]) <= 2:
        return
    if times and min(times.values[-3:]) >= _SLOW_SECONDS:
        summary = f"each step takes about {times.last:g} s"
        yield Observation(TRAINING_SLOW, summary, times.lines[-1:], training.SPEED_UP, Impact.HINT)
    elif left and (hours := int(left[1] or int(left[2]) // 3600)):
        summary = f"the rest of this epoch will take over {hours} h"
        yield Observation(TRAINING_SLOW, summary, [last_line], training.SPEED_UP, Impact.HINT)


def _ending(curves: Curves) -> Iterator[Observation]:
    lines = [each for each in curves.lines if each.strip("^C")] or curves.lines
    line = lines[-1]
    own = next((each for each in reversed(lines) if not _NOTICE.search(each)), "")
    bar = _BAR.search(line)
    is_starting = _STARTING.search(line[-90:])
    is_evaluating = is_starting and any("Starting evaluation at" in each for each in lines[-8:])
    is_before_steps = (is_starting or _is_building(lines)) and not curves["loss"]
    fix: tuple[str, ...]
    if bar and bar[2] == "Unknown" and int(bar[1]) >= _MANY_STEPS:
        summary, fix = f"the epoch has had {int(bar[1]):,} steps, and no end", deaths.END_THE_EPOCH
    elif is_evaluating or (bar and bar[2] != "Unknown" and int(bar[1]) + 1 == int(bar[2]) > 2):
        summary, fix = "the log ends where the validation starts", deaths.WAIT_FOR_VALIDATION
    elif bar[1] != bar[2] if bar else re.search(r"\bEpoch \d+/\d+$", line):
        summary, fix = f"the log ends in {curves.last_epoch}, with no error", RUN_UNFINISHED.fix
    elif is_before_steps or re.search(r"\bEpoch 1/\d+$", own):
        summary = "the log ends before the first step's result, with no error"
        fix = deaths.WAIT_FOR_START
    elif _FIRST_LOSS.search(line):
        summary, fix = "the log ends after the first step", deaths.WAIT_FOR_100_STEPS
    elif _BETWEEN_STEPS.search(line) and not any(map(_FINISHED.search, lines[-5:])):
        summary, fix = "the log ends during the training, with no error", RUN_UNFINISHED.fix
    else:
        return
    yield Observation(RUN_UNFINISHED, summary, [line], fix, Impact.HINT)


def _is_building(lines: list[str]) -> bool:
    """While the graph is built, TensorFlow prints only that some functions are deprecated."""
    return any(map(_DEPRECATION.search, lines[-3:])) and any(map(_READING.search, lines))
