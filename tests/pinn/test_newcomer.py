"""Slips that a new user makes, and what must come of them."""

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from tests.pinn.small import LINE, ROD, brief, decay, heat, only

HOLE = mp.Ball(0.5, x=0, y=0)
RING = mp.Ball(radius=1, x=0, y=0) - HOLE


def solve(problem, **options):
    return mp.solve(problem, progress=False, **options)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda u: d(u, "x"), r"not its name; write d\(u, x\)"),
        (lambda u, x: d(u, x) + d(u, t), "t is used, but not asked for"),  # noqa: F821
        (lambda u, x: u(x), r"write u for u\(x\)"),
    ],
)
def test_a_slip_in_a_condition_is_named_with_its_cure(function, message):
    with pytest.raises((TypeError, ValueError), match=f"condition 'c': .*{message}"):
        solve(only(function, ROD, ROD))


def test_a_name_that_the_problem_lacks_stays_pythons_own_error():
    with pytest.raises(NameError, match="viscosity"):
        solve(only(lambda u: viscosity * u))  # noqa: F821


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: mp.solve(decay(), optimiser=mp.Adam()), "Did you mean 'optimizer'"),
        (lambda: mp.solve_many(decay(), 5), r"such as range\(64\), not 5"),
        (lambda: mp.Ball(x=0), "the radius must be"),
    ],
)
def test_a_wrong_call_is_named(attempt, message):
    with pytest.raises(TypeError, match=message):
        attempt()


def test_a_coordinate_may_still_be_called_radius():
    assert list(mp.Ball(1, radius=2).coordinates) == ["radius"]


def test_a_hole_in_place_of_its_rim_draws_a_warning():
    with pytest.warns(UserWarning, match=r"9\d% of its points lie outside.*boundary\(hole\)"):
        only(lambda u: u, HOLE, RING)


def test_sensors_rounded_into_a_hole_draw_no_warning():
    rim = {name: RING.boundary(HOLE).sample(50)[name].round(2) for name in "xy"}
    assert not RING.contains(rim).all()
    mp.Problem(RING, conditions={"c": mp.Observations(rim | {"u": 1.0})})


def test_readings_in_too_large_a_unit_draw_a_warning():
    day, hours = mp.Box(t=(0, 86_400)), np.arange(24.0)
    mp.Problem(day, conditions={"c": mp.Observations({"t": 3600 * hours, "u": hours})})
    with pytest.warns(UserWarning, match="t runs from 0 to 23, a tiny part.*units"):
        mp.Problem(day, conditions={"c": mp.Observations({"t": hours, "u": hours})})


def test_each_point_outside_the_domain_has_a_warning_of_its_own():
    solution = solve(heat(), **brief(0))
    for x in (2, 80):
        with pytest.warns(UserWarning, match=f"the first is x={x}, t=0$"):
            solution.predict(x=[0.5, x, 99], t=0)


@pytest.mark.parametrize("expression", ["c", lambda u, normal: d(u, normal)])
def test_a_missing_normal_points_to_a_boundarys_sample(expression):
    solution = solve(only(lambda u, normal: d(u, normal), LINE.face(x=1)), **brief(0))
    with pytest.raises(ValueError, match=r"\*\*edge.sample"):
        solution.evaluate(expression, x=1)


def test_a_false_minimum_is_left_as_soon_as_the_loss_is_level():
    """Blasius' boundary layer, whose f″(0) is 0.332057 (Howarth, 1938)."""
    layer = mp.Box(x=(0, 10))
    conditions = {
        "momentum": mp.Condition(layer, lambda u, x: d(u, x, 3) + u * d(u, x, 2) / 2),
        "wall": mp.Condition(layer.face(x=0), lambda u, x: (u, d(u, x))),
        "far": mp.Condition(layer.face(x=10), lambda u, x: d(u, x) - 1),
    }
    solution = solve(mp.Problem(layer, conditions=conditions), callback=lambda p: p.step >= 1700)
    assert solution.evaluate(lambda u, x: d(u, x, 2), x=0) == pytest.approx(0.332057, abs=1e-3)


def test_a_sweep_tells_of_its_doubtful_solutions_every_time(tmp_path):
    train = lambda rate: solve(decay(rate), **brief(0))
    for _ in range(2):
        with pytest.warns(UserWarning, match="'rate': 50.*the estimated error of u"):
            assert list(mp.sweep(train, {"rate": [50]}, tmp_path, jobs=1)) == [(50,)]
