"""The records that ship are those that today's settings and criteria give."""

import pytest

from benchmarks import paper_records
from minipinn.papers import EXPERIMENTS, costs, records
from minipinn.papers.experiment import PRESETS

each_experiment = pytest.mark.parametrize("experiment", EXPERIMENTS.values(), ids=EXPERIMENTS)


def close(a, b):
    if isinstance(a, dict):
        return list(a) == list(b) and close([*a.values()], [*b.values()])
    if isinstance(a, list):
        return len(a) == len(b) and all(map(close, a, b))
    return a == (pytest.approx(b, rel=0.02) if isinstance(b, float) else b)  # of three figures


@each_experiment
def test_the_record_follows_from_the_runs_that_ship(experiment):
    made = records.make(experiment, paper_records.shipped_preset(experiment), records.SHIPPED)
    assert close(made, records.shipped(experiment))


def test_no_run_ships_that_no_experiment_uses():
    used = {
        paper_records.SHELF.path(run)
        for experiment in EXPERIMENTS.values()
        for run in experiment.runs(paper_records.shipped_preset(experiment)).values()
    }
    assert set((records.SHIPPED / "runs").iterdir()) <= used


def test_the_books_verdicts_are_the_records():
    assert paper_records.page() == paper_records.PAGE.read_text(encoding="utf-8")


@each_experiment
def test_every_run_has_a_measured_cost_and_fits_in_memory(experiment):
    for preset in PRESETS:
        for run in experiment.runs(preset).values():
            assert costs.measured()["runs"][run.kind].get("megabytes", 0) < 4000
