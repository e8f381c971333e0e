"""Readings with a noise level each, and what is held out and warned of."""

import numpy as np
import pytest

import minipinn as mp
from minipinn import d, problems
from tests.pinn.small import LINE, TINY, brief

X = np.linspace(0, 1, 100)
NOISE = np.random.default_rng(0).normal(size=100)


def level(readings):
    flat = mp.Condition(LINE, lambda u, x: d(u, x))
    return mp.Problem(LINE, conditions={"flat": flat, "readings": readings})


@pytest.mark.parametrize("as_column", [False, True])
def test_each_reading_counts_as_one_over_its_variance(as_column):
    sigma = np.where(X < 0.5, 0.1, 1.0)
    table = {"x": X, "u": sigma * NOISE, "error": sigma}
    problem = level(mp.Observations(table, sigma="error" if as_column else sigma))
    expected = np.sqrt(np.average(table["u"] ** 2, weights=sigma**-2))
    assert problem.check(u=0.0)["readings"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sigma", "message"),
    [(X, "not in row 0"), (X[:5] + 1, "5 values, for 100 rows"), ("err", "no column 'err'")],
)
def test_a_bad_sigma_is_named(sigma, message):
    with pytest.raises(ValueError, match=message):
        level(mp.Observations({"x": X, "u": NOISE}, sigma=sigma))


@pytest.mark.parametrize(("wave", "is_met"), [(0, True), (3, False)])
@pytest.mark.parametrize("sigma", [None, 1.0])
def test_a_misfit_that_is_the_noise_draws_no_warning_and_a_missed_signal_does(sigma, wave, is_met):
    problem = level(mp.Observations({"x": X, "u": NOISE + wave * np.sin(9 * X)}, 1e-3, sigma=sigma))
    solution = mp.solve(problem, net=mp.MLP(2, 1), optimizer=mp.SSBroyden(30), progress=False)
    assert any("'readings' is not met" in warning for warning in solution.warnings) != is_met


def test_rows_are_held_out_only_where_no_equation_decides_a_field():
    def rows(problem, **options):
        solution = mp.solve(problem, progress=False, **brief(1, net=TINY, **options))
        return len(solution._points["readings"]["x"])

    rod = problems.get("noisy-rod").problem
    assert (rows(rod), rows(rod, auto=False)) == (160, 200)
    assert rows(level(mp.Observations({"x": X, "u": NOISE}))) == 100
