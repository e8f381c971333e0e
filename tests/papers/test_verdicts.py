import json
from dataclasses import dataclass, replace

import numpy as np
import pytest

from minipinn import papers
from minipinn.classroom.findings import Finding
from minipinn.papers import records
from minipinn.papers.basis_collapse import rule
from minipinn.papers.experiment import Criterion, Experiment
from minipinn.papers.runs import Run, RunCache
from minipinn.plot import Curves, Series


@dataclass(frozen=True)
class Square(Run):
    size: int
    seed: int = 0
    label = "square"

    def execute(self, place):
        return {"area": self.size**2 / 3}


TOY = Experiment(
    "toy/fig1",
    "A claim.",
    lambda preset: {"only": Square(1 if preset == "quick" else 10)},
    lambda results: {"a": results["only"]["area"], "b": np.inf, "c": np.float32(1)},
    [
        Criterion("a", lambda ours: ours["a"] > 0),
        Criterion("b", lambda ours: ours["b"] > 0),
        Criterion("c", lambda ours: ours["c"] > 0, needs_full_size=True),
    ],
    lambda results: [Curves([Series(np.arange(2), np.arange(2))], "x", "y")],
)


@pytest.mark.parametrize(
    ("numbers", "full", "reduced"),
    [
        ((1, 1, 1), "reproduced", "holds"),
        ((1, 1, 0), "partly", "holds"),
        ((1, np.nan, 1), "partly", "partly holds"),
        ((0, 0, 1), "partly", "too small to tell"),
        ((0, 0, 0), "not reproduced", "too small to tell"),
    ],
)
def test_the_verdict_follows_from_the_criteria_and_a_cut_run_gives_none(numbers, full, reduced):
    ours = dict(zip("abc", numbers, strict=True))
    assert TOY.judge(ours, "paper")["verdict"] == TOY.judge(ours, "medium")["verdict"] == full
    cut = TOY.judge(ours, "quick")
    assert (cut["verdict"], cut["at this size"]) == ("not tested at the paper's size", reduced)


@pytest.mark.parametrize("stored", ["too small to tell", "does not hold"])
def test_a_cut_run_that_fails_refutes_nothing_even_in_an_older_record(stored):
    record = TOY.judge(dict.fromkeys("abc", 0), "quick") | {"at this size": stored}
    assert records.verdict_line(record).endswith("; the run is too small to tell")


@pytest.mark.parametrize(
    ("fitting", "verdict"),
    [
        ((8, 4), "reproduced"),
        ((8, 3), "partly"),
        ((1, 1), "partly"),
        ((8, 0), "not reproduced"),
    ],
)
def test_networks_can_fit_if_half_the_seeds_of_each_do_and_partly_if_some_do(fitting, verdict):
    errors = [np.array([1e-4] * count + [np.nan] * (8 - count)) for count in fitting]
    ours = {rule.FITTING: rule.shares({"a": {"mse": errors[0]}, "b": {"mse": errors[1]}})}
    record = replace(TOY, criteria=[rule.can_fit("both fit", ["a", "b"])]).judge(ours, "paper")
    assert record["verdict"] == verdict
    assert record.get("partly met") == (["both fit"] if verdict == "partly" else None)


@pytest.mark.parametrize("name", [each.id for each in papers.select("basis-collapse")])
def test_every_verdict_on_basis_collapse_shows_the_rule_and_the_share_of_seeds(name):
    finding = Finding(name)
    assert finding.record["rule"] == rule.RULE
    assert "Share of seeds" in finding._repr_html_() and "set after" in finding._repr_html_()


def test_a_proviso_goes_wherever_the_verdict_does():
    record = replace(TOY, proviso="only for squares").judge(dict.fromkeys("abc", 1), "paper")
    assert records.verdict_line(record) == "reproduced (only for squares)"


def test_what_fig_12_says_of_its_steps_and_rivals_is_on_record():
    figure, table = (papers.EXPERIMENTS[f"coupled-net/{name}"] for name in ("fig12", "table2"))
    runs = [figure.runs(preset)["gray-scott"] for preset in ("medium", "paper")]
    assert [run.steps * run.windows for run in runs] == [5000, 10**6]
    for rival in ("PirateNet", "ModifiedMLP"):
        error = records.shipped(table)["ours"][rival]["gray-scott"]
        assert error > 0.1 and str(error) in figure.choices


def test_a_record_is_strict_json_and_names_what_was_cut(tmp_path):
    RunCache(tmp_path).finish(Square(1))
    record = records.write(TOY, "quick", tmp_path)
    text = (tmp_path / "toy-fig1-quick.json").read_text(encoding="utf-8")
    assert json.loads(text, parse_constant=pytest.fail) == record
    assert record["ours"] == {"a": 0.333, "b": None, "c": 1.0}
    assert record["cut from the paper's settings"] == {"size": ["10 → 1"]}
    assert record["hardware"][0]["numpy"] == np.__version__


def test_a_run_with_other_settings_is_another_file():
    names = {run.name for run in (Square(1), Square(1), Square(2), Square(1, seed=1))}
    assert len(names) == 3 and Square(1).kind == Square(1, seed=1).kind


def test_every_figure_and_table_has_an_id():
    expected = [f"coupled-net/fig{n}" for n in range(2, 17)]
    expected += [f"basis-collapse/fig{n}" for n in range(1, 18)]
    expected += ["coupled-net/table1", "coupled-net/table2"]
    expected += [f"basis-collapse/table{n}" for n in range(1, 5)]
    assert set(expected) <= set(papers.EXPERIMENTS)
