"""Section 5.1 with the authors' settings, and how its long runs go on record."""

import copy
import json
from dataclasses import replace

import pytest

import minipinn as mp
from benchmarks import long_runs, paper_records
from benchmarks.long_runs import EXPERIMENTS, RUNS
from minipinn.papers import costs, records
from minipinn.papers.coupled_net.posing import posed
from minipinn.papers.coupled_net.sizes import sized
from minipinn.papers.runs import RunCache


@pytest.mark.parametrize(
    ("name", "net", "warmup"),
    [
        ("code-4-blocks", mp.CoupledNet.published(depth=4), 2000),
        ("code-8-blocks", mp.CoupledNet.published(depth=8), 0),
        (
            "text-4-blocks",
            mp.CoupledNet(
                128, 4, "tanh", "max", mp.Fourier(4.0), dense=mp.Dense(factorise=(0.5, 0.1))
            ),
            2000,
        ),
    ],
)
def test_the_runs_have_the_authors_settings(name, net, warmup):
    run = RUNS[name]
    task = posed(run.problem, run.frequency, run.grid, run.pde_weight)
    options = run.options(task)
    assert options["net"] == net and options["points"] == {"pde": 2048, "boundary": 2048}
    rate = mp.CosineDecay(1e-3, 50_000, 1e-5, warmup=warmup)
    assert options["optimizer"] == mp.Adam(50_000, rate)
    weights = {key: each.weight for key, each in task.problem.conditions.items()}
    assert weights == {"pde": 0.5, "boundary": 1}
    assert (run.frequency, run.seed, len(task.exact["u"])) == (1, 0, 200**2)


def test_a_boundary_batch_may_be_four_times_the_interior_one():
    run = replace(RUNS["code-4-blocks"], batch=1024, boundary_ratio=4)
    assert run.options(posed(run.problem, 1.0, 16))["points"] == {"pde": 1024, "boundary": 4096}


@pytest.mark.parametrize(
    ("error", "verdict"), [(0.02, "reproduced"), (0.03, "partly"), (0.2, "not reproduced")]
)
def test_the_verdict_allows_twice_the_authors_error(error, verdict):
    assert EXPERIMENTS["code-8-blocks"].judge({"error": error}, "paper")["verdict"] == verdict


def test_one_finished_run_goes_on_record_alone(tmp_path, monkeypatch):
    name, shipped, page = "code-8-blocks", tmp_path / "shipped", tmp_path / "papers.md"
    tiny = {key: replace(sized(run, "quick"), steps=8, grid=16) for key, run in RUNS.items()}
    experiment = replace(EXPERIMENTS[name], runs=lambda preset: {"CoupledNet": tiny[name]})
    (shipped / "runs").mkdir(parents=True)
    page.write_text("<!-- errors beside the authors' -->\n<!-- end -->\n", encoding="utf-8")
    known_costs = copy.deepcopy(costs.measured())
    monkeypatch.setattr(long_runs, "RUNS", tiny)
    monkeypatch.setitem(EXPERIMENTS, name, experiment)
    monkeypatch.setattr(records, "SHIPPED", shipped)
    monkeypatch.setattr(paper_records, "CACHE", RunCache(shipped))
    monkeypatch.setattr(paper_records, "PAGE", page)
    monkeypatch.setattr(costs, "COSTS", shipped / "costs.json")
    monkeypatch.setattr(costs, "measured", lambda: known_costs)
    cpu_clock = iter([100.0])
    monkeypatch.setattr(long_runs, "process_time", lambda: next(cpu_clock, 220.0))

    long_runs.train(tmp_path / "work", name)
    long_runs.record(tmp_path / "work")

    result, record = RunCache(shipped).read(tiny[name]), records.shipped(experiment)
    assert record["seconds"] == 120 != result["wall seconds"]
    assert record["ours"]["error"] == pytest.approx(result["error"], rel=0.01)
    assert result["largest |log det|"][0] < 1e-5 < result["largest |log det|"][-1]
    text = page.read_text(encoding="utf-8")
    assert f"| 0.012 | {result['error']:.3g} | 2 |" in text and text.count("Not on record") == 2
    written = json.loads(costs.COSTS.read_text(encoding="utf-8"))
    assert written["runs"][tiny[name].kind] == {"seconds": 120}
