"""The cards as nvidia-smi knows them. Snapshots store Gpu and NvmlAnswer: lasting facts only."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from tfmedic.machine.cuda import Capability
from tfmedic.machine.probes import Facts, probe_nvml


class Gpu(Struct, frozen=True):
    index: int
    uuid: str | None = None
    name: str | None = None
    pci_bus_id: str | None = None
    capability: Capability | None = None
    memory_total: int | None = None


class NvmlAnswer(Struct, frozen=True):
    driver_version: str | None = None
    gpus: tuple[Gpu, ...] = ()
    # The nvmlReturn_t of nvmlInit.
    error: int = 0
    error_text: str = ""
    # How the child ended, if it hung or crashed.
    failure: str | None = None


class Activity(Struct, frozen=True):
    """What changes from moment to moment, as the probe gave it. Never stored."""

    # One entry for each card, unless the probe ended early.
    usage: list[dict[str, Any]]
    instances: list[list[dict[str, Any]]]
    links: list[dict[str, Any]]


def ask_nvml(env: Mapping[str, str] | None = None) -> NvmlAnswer:
    return nvml_answer(probe_nvml(env))


def ask_nvml_live(env: Mapping[str, str], *, links: bool) -> tuple[NvmlAnswer, Activity]:
    facts = probe_nvml(env, usage=True, links=links)
    activity = Activity(*(facts.pop(part, []) for part in ("usage", "instances", "links")))
    return nvml_answer(facts), activity


def nvml_answer(facts: Facts) -> NvmlAnswer:
    fields: Facts = {**facts, "gpus": tuple(Gpu(**gpu) for gpu in facts.get("gpus", ()))}
    return NvmlAnswer(**fields)
