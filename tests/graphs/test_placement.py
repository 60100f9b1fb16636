import os
import sys
from pathlib import Path

import pytest
from msgspec import msgpack

from support.graphs import STRING, add_node, graph_of
from tfmedic import TfmedicError, open_graph
from tfmedic.findings.catalogue import RULES
from tfmedic.graphs.devices import parse_device, parse_device_list
from tfmedic.graphs.kernels import load_registry

pytestmark = pytest.mark.usefixtures("kernels")


def place(graph, devices="CPU:0,GPU:0", **options):
    return open_graph(graph).place(devices, **options)


def rules(placement):
    assert all(finding.rule in RULES for finding in placement.findings)
    return [finding.rule for finding in placement.findings]


def test_a_missing_gpu_fails_unless_placement_is_soft(samples):
    hard = place(samples / "pinned.pb")
    assert rules(hard) == ["device-not-available"]
    assert hard.findings[0].summary == "pinned is pinned to GPU:1, which does not exist"
    assert hard.unplaced == ["pinned"] and "pinned" not in hard.placement
    soft = place(samples / "pinned.pb", soft_placement=True)
    assert (soft.findings, soft.placement["pinned"]) == ([], "GPU:0")
    assert soft.moved == {"pinned": "there is no GPU:1"}
    assert place(samples / "pinned.pb", "gpu:0 gpu:1").placement["pinned"] == "GPU:1"


def test_a_kernel_depends_on_the_dtype():
    graph = graph_of("floats Placeholder", "fine Softmax floats /gpu:0")
    add_node(graph.node, "text", "Placeholder", dtype=STRING)
    add_node(graph.node, "free", "Add", "text", "text", T=STRING)
    add_node(graph.node, "stuck", "Add", "text", "text", T=STRING, device="/gpu:0")
    hard = place(graph)
    assert rules(hard) == ["no-kernel-for-device"]
    assert hard.findings[0].summary.startswith("Add (T=string) has no GPU kernel in TensorFlow 2.")
    assert (hard.placement["fine"], hard.placement["free"]) == ("GPU:0", "CPU:0")
    assert place(graph, soft_placement=True).placement["stuck"] == "CPU:0"


def test_soft_placement_cannot_supply_a_kernel_or_a_job():
    graph = graph_of("a Const /job:ps/task:0")
    add_node(graph.node, "b", "Softmax", "a", T=STRING)
    found = place(graph, soft_placement=True)
    assert rules(found) == ["device-not-available", "no-kernel-for-device"]
    cluster = place(graph_of("a Const /job:ps"), "/job:ps/task:0/cpu:0,CPU:0")
    assert cluster.placement == {"a": "/job:ps/replica:0/task:0/device:CPU:0"}


def test_a_colocation_conflict_names_both_sides():
    graph = graph_of("a Const /cpu:0", "b Neg a /gpu:0 @a")
    (finding,) = place(graph).findings
    assert finding.rule == "colocation-conflict"
    assert {"conflict: b is bound to GPU:0", "a is bound to CPU:0"} <= set(
        map(str, finding.evidence)
    )
    assert rules(place(graph, soft_placement=True)) == []


def test_an_assignment_goes_to_its_variable_whatever_it_asks_for(bare_python):
    graph = graph_of("v VariableV2 /cpu:1", "one Const", "set Assign v one /cpu:0", "n Neg v")
    for python in (None, bare_python):
        found = place(graph, "CPU:0,CPU:1", python=python)
        assert found.placement == {"v": "CPU:1", "one": "CPU:1", "set": "CPU:1", "n": "CPU:0"}
        assert found.moved == {"set": "asked for CPU:0, but must be with v"}


def test_a_pin_in_a_function_fails_only_when_it_is_called(samples):
    graph = open_graph(samples / "functions")
    (finding,) = graph.place("CPU:0").findings
    assert finding.summary.startswith("far@")
    assert "fails: when the function is called" in map(str, finding.evidence)
    assert graph.place("CPU:0", plan=graph.plan()).findings == []


def test_a_malformed_device_is_a_finding():
    (finding,) = place(graph_of("a Const /gpu0")).findings
    assert finding.summary == "a is pinned to /gpu0, which is not a device's name"


def test_what_was_not_checked_is_said(bare_python):
    graph = graph_of("a FromTheFuture /gpu:0")
    known, unknown = place(graph), place(graph, python=bare_python)
    assert known.placement == unknown.placement == {"a": "GPU:0"}
    assert known.kernels_checked and "lacks: FromTheFuture" in known.notes[0]
    assert not unknown.kernels_checked and "kernels were not checked" in unknown.notes[0]


def test_the_cache_is_used_while_it_matches_the_install(tmp_path, monkeypatch):
    load_registry(Path(sys.executable))
    (cached,) = Path(os.environ["TFMEDIC_CACHE_DIR"]).glob("*/graph-kernels/*")
    monkeypatch.setenv("TFMEDIC_CACHE_DIR", str(tmp_path))
    key, _, stored = cached.read_bytes().partition(b"\n")
    entry = b"\n" + msgpack.encode(msgpack.decode(stored) | {"tensorflow": "9.9"})
    copy = tmp_path.joinpath(*cached.parts[-3:])
    copy.parent.mkdir(parents=True)
    copy.write_bytes(key + entry)
    assert load_registry(Path(sys.executable)).tensorflow == "9.9"
    (note,) = open_graph(graph_of("a Const")).place("CPU:0").notes
    assert note.startswith("placement was tested up to TensorFlow 2.22, and this is 9.9")
    copy.write_bytes(b"another build" + entry)
    assert load_registry(Path(sys.executable)).tensorflow != "9.9"


@pytest.mark.parametrize(
    "text", ["GPU:1", "/gpu:1", "/GPU:1", "/device:GPU:1", "/job:localhost/task:0/device:gpu:1"]
)
def test_every_spelling_of_a_device_is_read(text):
    assert str(parse_device(text)) == "GPU:1"
    assert list(map(str, parse_device_list(text))) == ["CPU:0", "GPU:1"]


@pytest.mark.parametrize("text", ["", "0,1", "GPU:x", "/job:ps", "GPU0"])
def test_a_list_of_no_devices_is_refused(text):
    with pytest.raises(TfmedicError, match="CPU:0"):
        parse_device_list(text)
