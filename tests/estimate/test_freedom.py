"""Too few conditions are named as such, with what they leave free."""

import numpy as np
import pytest

import minipinn as mp
from minipinn import Condition, d
from tests.estimate.helpers import assert_estimated, briefly
from tests.pinn.small import LINE, ROD, TINY

pytestmark = pytest.mark.estimating
SQUARE = mp.Box(x=(0, 1), y=(0, 1))
EDGE, SOURCE = SQUARE.boundary("x", "y"), lambda x, y: np.cos(np.pi * x) * np.cos(np.pi * y)
UNDERDETERMINED = {
    "up to a linear function of x": [
        Condition(LINE, lambda u, x: d(u, x, 2) + np.sin(3 * x)),
        Condition(LINE.face(x=0), lambda u: u),
    ],
    "up to a constant": [
        Condition(SQUARE, lambda u, x, y: d(u, x, 2) + d(u, y, 2) + SOURCE(x, y)),
        Condition(EDGE, lambda u, normal: d(u, normal)),
    ],
    "in many ways": [
        Condition(ROD, lambda u, x, t: d(u, t, 2) - d(u, x, 2)),
        Condition(ROD.boundary("x"), lambda u: u),
        Condition(ROD.face(t=0), lambda u, x: u - np.sin(np.pi * x)),
    ],
    "up to a function of t": [Condition(ROD, lambda u, x, t: d(u, x) - t)],
}


@pytest.mark.parametrize("how", UNDERDETERMINED)
def test_what_is_free_is_said_in_words(how):
    conditions = {f"condition {k}": each for k, each in enumerate(UNDERDETERMINED[how])}
    problem = mp.Problem(UNDERDETERMINED[how][0].region, conditions=conditions)
    solution = briefly(problem, 20, net=TINY)
    assert np.isnan(solution.estimated_error["u"])
    assert any("not unique" in each and f"u, {how}." in each for each in solution.warnings)


def test_a_flow_with_no_pressure_reference_still_has_its_velocity_estimated():
    def stokes(u, v, p, x, y):
        laplacian = lambda w: d(w, x, 2) + d(w, y, 2)
        return d(p, x) - laplacian(u), d(p, y) - laplacian(v), d(u, x) + d(v, y)

    walls = Condition(EDGE, lambda u, v, y: (u - 4 * y * (1 - y), v))
    problem = mp.Problem(
        SQUARE, ["u", "v", "p"], {"flow": Condition(SQUARE, stokes), "walls": walls}
    )
    solution = briefly(problem, 260, net=TINY)
    assert "leave free: p, up to a constant." in repr(solution)
    assert np.isnan(solution.estimated_error["p"])
    assert_estimated(solution, {"u": lambda y: 4 * y * (1 - y), "v": lambda x: 0 * x})


def test_a_forgotten_condition_on_a_small_hole_is_found():
    outline = mp.Box(x=(-1, 1), y=(-1, 1))
    plate = outline - mp.Ball(0.1, x=0, y=0)
    conditions = {
        "laplace": Condition(plate, lambda u, x, y: d(u, x, 2) + d(u, y, 2)),
        "outer edge": Condition(plate.boundary(outline), lambda u, x, y: u - x * y - 1),
    }
    solution = briefly(mp.Problem(plate, conditions=conditions), net=TINY)
    assert any("not unique" in warning for warning in solution.warnings)
