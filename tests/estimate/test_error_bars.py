"""The standard errors of unknowns, against classical nonlinear least squares."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

import minipinn as mp
from minipinn import Condition, d
from tests.estimate.helpers import briefly

pytestmark = pytest.mark.estimating
TIME, T = mp.Box(t=(0, 3)), np.linspace(0, 3, 60)
NOISE = np.random.default_rng(0).normal(0, 0.01, len(T))
COOLING = 1 + np.exp(-T) + NOISE


def inverse(ode, values, unknowns, **options):
    readings = mp.Observations({"t": T, "u": values}, **options)
    return mp.Problem(TIME, ["u"], {"ode": Condition(TIME, ode), "u": readings}, unknowns=unknowns)


@pytest.mark.parametrize("sigma", [None, 0.05, {"u": 0.05}])
def test_values_and_standard_errors_are_those_of_a_classical_fit(sigma):
    values = np.where(np.arange(60) % 7 == 3, np.nan, COOLING)
    cooling = lambda u, t, k, room: d(u, t) + k * (u - room)
    solution = briefly(inverse(cooling, values, {"k": 2, "room": 0.5}, sigma=sigma), 260)
    formula = lambda t, k, room, excess: room + excess * np.exp(-k * t)
    stated = {"sigma": np.full(60, 0.05), "absolute_sigma": True} if sigma else {}
    fitted, covariance = curve_fit(formula, T, values, nan_policy="omit", **stated)
    for name, value, error in zip(
        ["k", "room"], fitted, np.sqrt(np.diag(covariance)), strict=False
    ):
        assert solution.uncertainty[name] == pytest.approx(error, rel=0.03)
        assert solution.unknowns[name] == pytest.approx(value, abs=0.05 * error)
        assert f"{name} = {solution.unknowns[name]:.6g} ± {error:.1g}"[:-1] in repr(solution)


def test_mass_damping_and_stiffness_cannot_be_told_apart_in_a_free_oscillation():
    ode = lambda u, t, m, c, k: m * d(u, t, 2) + c * d(u, t) + k * u
    values = np.exp(-0.3 * T) * np.cos(5 * T) + NOISE
    solution = briefly(inverse(ode, values, {"m": 1, "c": 1, "k": 20}), 400)
    assert solution.uncertainty == dict.fromkeys("mck", np.inf)
    assert any("cannot tell m, c and k apart" in each for each in solution.warnings)


def test_an_unknown_that_is_determined_keeps_its_error_bar_beside_those_that_are_not():
    ode = lambda u, t, a, b, c: d(u, t) + a * b * u - c
    solution = briefly(inverse(ode, COOLING, {"a": 1, "b": 2, "c": 0.5}), 260)
    assert any("cannot tell a and b apart" in each for each in solution.warnings)
    assert abs(solution.unknowns["c"] - 1) < 3 * solution.uncertainty["c"] < 0.1


def test_a_vector_of_unknowns_has_a_vector_of_errors(tmp_path):
    ode = lambda u, t, k: d(u, t) + k[0] * u - k[1]
    briefly(inverse(ode, COOLING, {"k": [2, 0.5]}), 260).save(tmp_path / "a.npz")
    solution = mp.load(tmp_path / "a.npz")
    assert np.all(abs(solution.unknowns["k"] - 1) < 3 * solution.uncertainty["k"])
    assert solution.uncertainty["k"].max() < 0.03


@pytest.mark.parametrize(
    ("sigma", "message"), [(0, "sigma must be"), ({"v": 1}, "nothing observed is called 'v'")]
)
def test_a_bad_sigma_is_refused(sigma, message):
    with pytest.raises(ValueError, match=message):
        inverse(lambda u, k: u - k, COOLING, {"k": 1}, sigma=sigma)


@pytest.mark.parametrize("sigma", [None, 0.01])
def test_one_reading_for_one_unknown_gives_an_error_bar_only_with_its_sigma(sigma):
    conditions = {
        "ode": Condition(TIME, lambda u, t: d(u, t) + u),
        "initial": Condition(TIME.face(t=0), lambda u, a: u - a),
        "reading": mp.Observations({"t": [1.0], "u": [3 / np.e]}, sigma=sigma),
    }
    solution = briefly(mp.Problem(TIME, ["u"], conditions, unknowns={"a": 1}))
    assert solution.uncertainty["a"] == pytest.approx((sigma or np.nan) * np.e, 0.01, nan_ok=True)
    assert solution.estimated_error["u"] < 0.02 and ("sigma" in repr(solution)) == (not sigma)


def test_an_equation_that_only_smooths_the_data_is_not_enforced():
    smooth = Condition(TIME, lambda u, t: d(u, t, 2), weight=1e-6)
    conditions = {"smooth": smooth, "data": mp.Observations({"t": T, "u": COOLING})}
    solution = briefly(mp.Problem(TIME, ["u"], conditions), 260)
    assert solution.error({"u": lambda t: 1 + np.exp(-t)})["u"] < 0.01
    assert "would fit the data far worse" in repr(solution)


def test_patches_too_coarse_for_a_layer_give_no_error_bar_and_finer_ones_the_right_one(monkeypatch):
    line, x, sigma = mp.Box(x=(0, 1)), np.linspace(0.005, 0.08, 20), 0.01
    readings = {"x": x, "u": np.exp(-50 * x) + np.random.default_rng(0).normal(0, sigma, 20)}
    conditions = {
        "ode": mp.Condition(line, lambda u, x, k: mp.d(u, x) + k * u),
        "initial": mp.Condition(line.face(x=0), lambda u: u - 1),
        "readings": mp.Observations(readings, sigma=sigma),
    }
    problem = mp.Problem(line, conditions=conditions, unknowns={"k": 50})
    options = {"net": mp.MLP(8, 2), "optimizer": mp.SSBroyden(500), "progress": False}
    solution = mp.solve(problem, correct=True, **options)
    classical = sigma / np.linalg.norm(x * np.exp(-solution.unknowns["k"] * x))
    assert solution.uncertainty["k"] == pytest.approx(classical, rel=0.1)
    monkeypatch.setattr("minipinn.estimate.iteration.MAX_ROUNDS", 2)
    monkeypatch.setattr("minipinn.estimate.iteration.GROWTH", 1)
    monkeypatch.setattr("minipinn.estimate.first_grid.FIRST_PATCHES", {1: 2})
    assert np.isnan(mp.solve(problem, **options).uncertainty["k"])
