"""The records that ship are those that today's settings and criteria give."""

import pytest

from benchmarks import long_runs, paper_records
from minipinn.papers import EXPERIMENTS, costs, records
from minipinn.papers.experiment import PRESETS

each_experiment = pytest.mark.parametrize("experiment", EXPERIMENTS.values(), ids=EXPERIMENTS)


def close(a, b):
    if isinstance(a, dict):
        return list(a) == list(b) and close([*a.values()], [*b.values()])
    if isinstance(a, list):
        return len(a) == len(b) and all(map(close, a, b))
    return a == (pytest.approx(b, rel=0.02) if isinstance(b, float) else b)  # of three figures


def is_on_record(experiment):
    return bool(records.shipped(experiment))


def test_only_a_long_run_may_lack_a_record():
    lacking = [each for each in EXPERIMENTS.values() if not is_on_record(each)]
    assert all(each in long_runs.EXPERIMENTS.values() for each in lacking)


@pytest.mark.parametrize("name", long_runs.RUNS)
def test_a_long_run_ships_with_its_record(name):
    record = records.shipped(long_runs.EXPERIMENTS[name]) or {}
    assert paper_records.CACHE.has(long_runs.RUNS[name]) == (record.get("preset") == "paper")


@pytest.mark.parametrize(
    "experiment", list(filter(is_on_record, EXPERIMENTS.values())), ids=lambda each: each.id
)
def test_the_record_follows_from_the_runs_that_ship(experiment):
    shipped = records.shipped(experiment)
    assert close(records.make(experiment, shipped["preset"], records.SHIPPED), shipped)


def test_no_run_ships_that_no_experiment_uses():
    used = {
        paper_records.CACHE.path(run)
        for experiment in EXPERIMENTS.values()
        for run in experiment.runs(paper_records.shipped_preset(experiment)).values()
    }
    used |= set(map(paper_records.CACHE.path, long_runs.RUNS.values()))
    assert set((records.SHIPPED / "runs").iterdir()) <= used


def test_the_books_verdicts_are_the_records():
    assert long_runs.page() == paper_records.PAGE.read_text(encoding="utf-8")


@each_experiment
def test_every_run_has_a_measured_cost_and_fits_in_memory(experiment):
    for preset in PRESETS:
        for run in experiment.runs(preset).values():
            assert costs.measured()["runs"][run.kind].get("megabytes", 0) < 4000
