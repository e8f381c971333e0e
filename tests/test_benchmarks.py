"""The benchmarks' own logic. Nothing here is timed."""

import json

import numpy as np
import pytest

import minipinn as mp
from benchmarks import gpu_check, page, peers, workloads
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


def test_a_step_is_timed_on_the_device_and_checked_against_the_cpu(monkeypatch):
    workload = workloads.Workload("Burgers", mp.MLP(3, 1), 8, "float32")
    monkeypatch.setattr(gpu_check, "WORKLOADS", [workload])
    monkeypatch.setenv("MINIPINN_GPU", "kernels")
    with installed():
        (result,) = gpu_check.PARTS["gpu"]()
    assert list(json.loads(json.dumps(result))) == [str(workload)]


def test_one_failing_level_hides_no_other_result(monkeypatch, tmp_path):
    def run(arguments, level, limit):
        return (
            (False, ['{"first": 2.5}', "capture failed"]) if level == "replay" else (True, ["{}"])
        )

    monkeypatch.setattr(gpu_check, "run", run)
    assert not gpu_check.check({"card": "Some Card 9"}, tmp_path)
    record = json.loads((tmp_path / "gpu-some-card-9.json").read_text(encoding="utf-8"))
    for section in ("tests", "burgers", "milliseconds a step"):
        assert [record[section][level]["passed"] for level in gpu_check.LEVELS] == [
            True,
            True,
            False,
        ]
    assert record["burgers"]["replay"] == {"passed": False, "first": 2.5, "error": "capture failed"}


def test_a_part_that_hangs_is_cut_off():
    passed, lines = gpu_check.run(["-c", "import time; time.sleep(60)"], "fused", 0.2)
    assert not passed and "limit" in lines[-1]
