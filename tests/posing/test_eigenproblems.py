"""An eigenproblem starts from the mode nearest to its guess, however it is normalised."""

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from minipinn.pinn.auto.eigenproblems import eigenmode
from minipinn.pinn.model import Model
from minipinn.pinn.random_features import RandomFeatures
from tests.pinn.small import LINE, unknown_rate

WELL = mp.Box(x=(-8, 8))
NORMS = {
    "integral": mp.Condition(lambda u: mp.integral(u**2, WELL, nodes=96) - 1),
    "penalty": mp.Penalty(WELL, lambda u: (16 * np.mean(u**2) - 1) ** 2),
    "value": mp.Condition(mp.Box(x=0), lambda u: u - 1),
}


def start_of(problem):
    return eigenmode(RandomFeatures(Model.of(problem, None, float)))


@pytest.mark.parametrize(
    ("guess", "norm", "level"),
    [(1.5, "integral", 1.5), (2.9, "penalty", 2.5), (5.5, "integral", 5.5), (3.4, "value", 2.5)],
)
def test_the_harmonic_oscillator(guess, norm, level):
    conditions = {
        "equation": mp.Condition(WELL, lambda u, x, E: (x**2 * u - d(u, x, 2)) / 2 - E * u),
        "ends": mp.Condition(WELL.boundary("x"), lambda u: u),
        "norm": NORMS[norm],
    }
    start = start_of(mp.Problem(WELL, conditions=conditions, unknowns={"E": guess}))
    assert start.unknowns["E"] == pytest.approx(level, rel=1e-6)
    assert norm == "value" or 16 * np.mean(start.tables["u"]["u"] ** 2) == pytest.approx(
        1, rel=0.05
    )


def test_a_cantilevers_frequency_which_enters_squared():
    conditions = {
        "beam": mp.Condition(LINE, lambda u, x, w: d(u, x, 4) - w**2 * u),
        "root": mp.Condition(LINE.face(x=0), lambda u, x: (u, d(u, x))),
        "tip": mp.Condition(LINE.face(x=1), lambda u, x: (u - 1, d(u, x, 2), d(u, x, 3))),
    }
    start = start_of(mp.Problem(LINE, conditions=conditions, unknowns={"w": 50}))
    assert start.unknowns["w"] == pytest.approx(7.854757**2, rel=1e-4)


def test_an_inverse_problem_is_no_eigenproblem():
    assert start_of(unknown_rate()) is None


@pytest.mark.estimating
def test_the_mode_is_corrected_before_training_can_leave_it_and_leaving_is_warned_of():
    conditions = {
        "string": mp.Condition(LINE, lambda u, x, k: d(u, x, 2) + k**2 * u),
        "ends": mp.Condition(LINE.boundary("x"), lambda u: u),
        "norm": mp.Condition(lambda u: mp.integral(u**2, LINE) - 1),
    }
    problem, net = mp.Problem(LINE, conditions=conditions, unknowns={"k": 6}), mp.MLP(6, 1)
    solution = mp.solve(problem, net=net, correct=True, progress=False)
    assert solution.unknowns["k"] == pytest.approx(2 * np.pi) and len(solution.history["step"]) == 1
    options = {"optimizer": mp.Adam(1, learning_rate=1), "keep": "last", "estimate": False}
    strayed = mp.solve(problem, net=net, progress=False, **options)
    assert "left the mode nearest to the guess, whose k is about 6.283" in strayed.warnings[-1]
