from functools import partial

import numpy as np
import pytest

import minipinn as mp
from minipinn.engine.tree import tree_leaves
from minipinn.papers import EXPERIMENTS, select
from minipinn.papers.basis_collapse import equations
from minipinn.papers.basis_collapse.equations import parabola, task
from minipinn.papers.basis_collapse.training import Fits, trained
from minipinn.papers.runs import RunCache

WAKE = 50 - np.hypot(50, 2 * np.pi)
EXACT = {
    "front": equations.front,
    "vector-front": equations.vector_front,
    "merging-fronts": equations.merging_fronts,
    "meeting-fronts": equations.meeting_fronts,
    "equal-spots": partial(equations.spots, 1.0),
    "unequal-spots": partial(equations.spots, 0.5),
}


def residuals(name, **known):
    return Fits(name, 2, 1, None, loss="equation")._problem().check(**known)


@pytest.mark.parametrize("name", EXACT)
def test_the_exact_solution_meets_the_conditions_in_a_cube(name):
    known = {f: lambda x, y, t, f=f: EXACT[name](x, y, t)[f] for f in task(name).fields}
    assert max(residuals(name, **known).values()) < 1e-12
    slower = {f: lambda x, y, t, f=f: EXACT[name](x, y, t / 2)[f] for f in known}
    assert min(residuals(name, **slower).values()) > 0.01


@pytest.mark.parametrize("form", ["exact", "ode1", "ode2", "pde1", "pde2"])
def test_the_parabola_meets_each_of_its_forms(form):
    known = (lambda x, t: parabola(x, t)) if "pde" in form else lambda x: parabola(x)
    assert max(residuals(form, u=known).values()) < 1e-12


@pytest.mark.parametrize(
    ("name", "is_one_neuron"),
    [("front", True), ("vector-front", True), ("merging-fronts", False), ("meeting-fronts", False)],
)
def test_only_the_first_shocks_are_one_tanh_neuron(name, is_one_neuron):
    given = task(name)
    u = given.scaled(given.data, ["u"])[:, 0]
    rows = abs(u) < 0.99
    affine = np.column_stack([given.scaled(given.data, given.inputs), np.ones(len(u))])[rows]
    weights = np.linalg.lstsq(affine, np.arctanh(u[rows]), rcond=None)[0]
    assert (abs(np.tanh(affine @ weights) - u[rows]).max() < 0.01) == is_one_neuron


@pytest.mark.parametrize(("name", "turns"), [("sym", 1), ("ridges", 7)])
def test_the_curves_of_fig_8_are_symmetric_with_eight_distinct_slopes(name, turns):
    values = equations.CURVES[name](np.linspace(-1, 1, 9))
    slopes = np.diff(values).round(9)
    assert np.allclose(values, values[::-1]) and len(set(slopes)) == 8
    assert np.sum(slopes[1:] * slopes[:-1] < 0) == turns


def test_but_not_the_initial_condition_as_printed():
    assert residuals("pde1-as-printed", u=lambda x, t: parabola(x, t))["edges"] > 0.1


def test_the_wake_meets_its_equation():
    vorticity = lambda x, y: (
        (WAKE**2 / (2 * np.pi) - 2 * np.pi) * np.exp(WAKE * x) * np.sin(2 * np.pi * y)
    )
    assert max(residuals("navier-stokes-substitute", u=vorticity).values()) < 1e-12


def local_series(data, name):
    """The data near its middle time, as a function: a Fourier series in x, quadratic in t."""
    x, t = np.unique(data["x"]), np.unique(data["t"])
    rows = data[name].reshape(len(t), -1)
    if np.isclose(x[0], -x[-1]):  # both ends are there
        x, rows = x[:-1], rows[:, :-1]
    now, step = len(t) // 2, t[1]
    k = 2 * np.pi * np.fft.rfftfreq(len(x), x[1] - x[0])
    value, before, after = (np.fft.rfft(rows[now + shift]) * 2 / len(x) for shift in (0, -1, 1))

    def series(c, place):
        phases = (place - x[0])[:, None] * k
        return np.cos(phases) @ c.real - np.sin(phases) @ c.imag - c[0].real / 2

    slope = (after - before) / (2 * step)
    return t[now], lambda x, t, at=t[now]: series(value, x) + (t - at) * series(slope, x)


@pytest.mark.parametrize(
    "name", ["allen-cahn", "burgers", "burgers-sine", "kdv", "kuramoto-sivashinsky", "schrodinger"]
)
def test_each_equation_of_table_4_is_the_one_that_its_data_obeys(name):
    given = task(name)
    conditions = given.conditions(given)
    series = {field: local_series(given.data, field) for field in given.fields}
    x, t = np.unique(given.data["x"]), series["u"][0]
    regions = {"pde": mp.Points(x=x, t=t), "periodic": mp.Points(x=x[:1], t=t)}
    typed = {key: mp.Condition(region, conditions[key][1]) for key, region in regions.items()}
    problem = mp.Problem(mp.Box(x=(x[0], -x[0]), t=(0, 2 * t)), given.fields, typed)
    sizes = problem.check(**{field: f for field, (_, f) in series.items()})
    frozen = problem.check(**{n: lambda x, f=f: f(x, t) for n, (_, f) in series.items()})
    assert sizes["pde"] < 0.02 * frozen["pde"] and sizes["periodic"] < 1e-9


def test_the_parameter_counts_are_the_papers():
    runs = EXPERIMENTS["basis-collapse/table4"].runs("paper")
    counts = {
        key: sum(
            leaf.size for leaf in tree_leaves(run.network().init(2, len(task(run.task).fields)))
        )
        for key, run in runs.items()
    }
    assert [n for (_, source), n in counts.items() if source == "data"] == [
        108,
        56,
        56,
        260,
        920,
        608,
        108,
    ]
    assert counts["schrodinger", "equation"] == 114


def test_rates_come_from_enough_seeds():
    for experiment in select("basis-collapse"):
        for run in experiment.runs("paper").values():
            assert run.seeds >= (32 if run.task in equations.CURVES else 4), run


@pytest.mark.parametrize(("loss", "scaled"), [("mse", True), ("mse", False), ("mae", True)])
def test_scores_are_those_of_the_trained_network(loss, scaled, tmp_path):
    run = Fits("line-times-5", 3, 1, None, scaled=scaled, loss=loss, steps=1500, seeds=2)
    RunCache(tmp_path).finish(run)
    result, x = RunCache(tmp_path).read(run), np.linspace(-1, 1, 500)
    again, params = trained(result, 1)
    errors = again.outputs(params, {"x": x})["u"] - 5 * x
    assert again == run and abs(errors).max() < 1
    assert result["unscaled mse"][1] == pytest.approx(np.mean(errors**2))
    assert result["mse"][1] == pytest.approx(np.mean((errors / 5) ** 2))
