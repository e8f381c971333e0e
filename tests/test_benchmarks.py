"""The benchmarks' own logic. Nothing here is timed."""

import json

import numpy as np
import pytest

import minipinn as mp
from benchmarks import gpu_check, page, peers, workloads
from minipinn.backend.gpu import LEVELS
from tests.backend.stand_in.module import installed


@pytest.mark.parametrize("net", [mp.MLP(6, 2), mp.CoupledNet(6, 3)])
def test_the_peers_network_is_ours(net):
    params, points = net.init(2, 1, seed=1), np.random.default_rng(0).normal(size=(5, 2))
    np.testing.assert_allclose(
        peers.network(np, net, params, points, peers.permutations(net)), net(params, points)
    )


@pytest.mark.parametrize("path", page.PAGES, ids=lambda path: path.name)
def test_the_books_tables_are_the_records(path):
    assert page.filled(path) == path.read_text(encoding="utf-8")


def test_a_peer_that_computes_something_else_is_refused():
    workload = workloads.Workload("Burgers", mp.MLP(3, 1), 8, "float64")
    ((loss, gradient), step), *_ = workloads.minipinn_steps(workload).values()
    assert float(step()) == loss > float(step())
    with pytest.raises(AssertionError, match="gradient"):
        workloads.require_agreement(workload, "peer", (loss, gradient), (loss, 1.001 * gradient))


def test_a_step_is_timed_on_the_device_and_checked_against_the_cpu(monkeypatch, capsys):
    workload = workloads.Workload("Burgers", mp.MLP(3, 1), 8, "float32")
    monkeypatch.setattr(gpu_check, "WORKLOADS", [workload])
    monkeypatch.setenv("MINIPINN_GPU", "kernels")
    with installed():
        gpu_check.PARTS["gpu"]()
    assert list(json.loads(capsys.readouterr().out)) == [str(workload)]


def checked(folder):
    """Whether the check passes, and its record."""
    passed = gpu_check.check({"card": "Some Card 9"}, folder)
    return passed, json.loads((folder / "gpu-some-card-9.json").read_text(encoding="utf-8"))


def test_one_failing_level_hides_no_other_result(monkeypatch, tmp_path):
    failure = False, ['{"first": 2.5}', '{"second": 1', "capture failed"]
    monkeypatch.setattr(gpu_check, "run", lambda *args: (True, []))
    assert checked(tmp_path)[0]
    monkeypatch.setattr(
        gpu_check, "run", lambda _, level, limit: failure if level == "replay" else (True, [])
    )
    passed, record = checked(tmp_path)
    assert not passed
    for section, suffix in [
        ("tests", ": tests/engine/test_tiles.py"),
        ("burgers", ""),
        ("milliseconds a step", ""),
    ]:
        failed = [level for level in LEVELS if not record[section][level + suffix]["passed"]]
        assert failed == ["replay"]
    assert record["burgers"]["replay"] == {"passed": False, "first": 2.5, "error": "capture failed"}


def test_if_every_part_hangs_the_most_important_are_tried_within_ten_minutes(monkeypatch, tmp_path):
    limits, tried = [], []

    def hang(arguments, level, limit):
        limits.append(limit)
        tried.append((arguments[2], level))
        return False, ["ran past its limit"]

    monkeypatch.setattr(gpu_check, "run", hang)
    monkeypatch.setattr(gpu_check, "monotonic", lambda: sum(limits))
    monkeypatch.setattr(gpu_check, "MAX_PROCESSES", 1)
    passed, record = checked(tmp_path)
    assert not passed and sum(limits) < 570
    assert tried[:3] == [("tests", "fused"), ("burgers", "fused"), ("gpu", "fused")]
    assert {("burgers", level) for level in LEVELS} <= set(tried)
    assert record["milliseconds a step"]["numpy"] == {"passed": False, "error": "not run"}


def test_only_tests_share_the_card():
    shared = [part for _, parts in gpu_check.stages() if len(parts) > 1 for part in parts]
    assert {part.section for part in shared} == {"tests"}


def test_the_check_runs_just_the_tests_that_use_the_card_and_so_needs_no_compiler():
    text = lambda file: (gpu_check.ROOT / file).read_text(encoding="utf-8")
    parts = [part for _, parts in gpu_check.stages() for part in parts if part.section == "tests"]
    files = {gpu_check.ROOT / part.arguments[1] for part in parts}
    assert [file.name for file in files if "stand_in" in text(file)] == []
    others = set(gpu_check.ROOT.glob("tests/backend/test_*.py")) - files
    assert [file.name for file in others if "stand_in" not in text(file)] == []


KILLED_SUITE = """
import os, pytest
def test_good(): pass
def test_bad(): raise ValueError("the cause")
def test_absent(): pytest.skip()
def test_endless(): os._exit(9)  # like the kill at a time limit, it leaves pytest no last word
"""


def test_a_suite_that_is_cut_off_records_what_passed_and_failed_so_far(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTEST_PLUGINS", "tests.conftest")  # for --device
    (file := tmp_path / "test_killed.py").write_text(KILLED_SUITE, encoding="utf-8")
    result = gpu_check.outcome(gpu_check.Part("tests", "", "fused", ["tests", str(file)]), 120)
    assert result["counts"] == {"passed": 1, "failed": 1, "skipped": 1}
    assert result["test_bad"] == "ValueError: the cause"
    assert (result["passed"], result["last begun"]) == (False, "test_endless")


def test_a_part_that_hangs_is_cut_off():
    passed, lines = gpu_check.run(["-c", "import time; time.sleep(60)"], "fused", 0.2)
    assert not passed and "limit" in lines[-1]
