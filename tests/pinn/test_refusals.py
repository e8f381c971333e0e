"""Conditions that would be solved as something else are refused, and their sound twins are not."""

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from tests.pinn.small import LINE, ROD, brief, decay, only

JUMPS = {
    "a switch on the field": lambda u, x: d(np.where(u < 273.15, 2.2, 0.6) * d(u, x), x),
    "a known step": lambda u, x: d(u, x, 2) - d(np.where(x < 0.5, 0, 1), x),
    "the product rule": lambda u, x: d(np.where(x < 0.5, 1, 10), x) * d(u, x) + d(u, x, 2),
}
NO_JUMPS = {
    "outside d": lambda u, x: np.where(x < 0.5, 1, 10) * d(u, x, 2) - (x > 0.2),
    "a kink under one": lambda u, x: d((1 + abs(x - 0.5)) * d(u, x), x),
    "pieces that meet": lambda u, x: d(np.where(x < 0.5, 1, 2 * x) * d(u, x), x),
    "beyond the domain": lambda u, x: d(np.where(x < 2, 1, 10) * d(u, x), x),
    "smoothed": lambda u, x: d((2 + np.tanh(1e3 * (x - 0.5))) * d(u, x), x),
    "a floor on the field": lambda u, x: d(np.maximum(u, 0.1) * d(u, x), x),
    "a guard by a limit": lambda u, x: u - np.where(x == 0, 1, np.sin(x) / (x + 1e-30)),
    "a guard by a range": lambda u, x: d(np.where(x < 1e-3, 1, np.sin(x) / x) * u, x),
    "a guard by isinf": lambda u, x: u - np.where(np.isinf(1 / x), 0, 1),
    "a guard": lambda u, x: u - np.where(x == 0, 1, np.sin(x) / x),
}


@pytest.mark.parametrize("residual", JUMPS.values(), ids=JUMPS)
def test_a_derivative_across_a_jump_that_is_no_interface_is_refused(residual):
    with pytest.raises(ValueError, match=r"condition 'c': d is taken across a jump"):
        only(residual)


@pytest.mark.parametrize("residual", NO_JUMPS.values(), ids=NO_JUMPS)
def test_what_d_can_follow_is_accepted(residual):
    assert np.isfinite(only(residual).check(u=lambda x: 1 + x**2)["c"])


def test_an_interface_that_is_to_be_learnt_or_lies_among_the_rows_of_a_table_is_refused():
    with pytest.raises(ValueError, match="across a jump, as at x="):
        only(lambda u, x, c: d(np.where(x < c, 1, 2) * d(u, x), x), unknowns={"c": 0.5})
    rows = mp.Points(x=np.linspace(0, 1, 50))
    with pytest.raises(ValueError, match="across a jump, as at x="):
        only(lambda u, x: d(np.where(x < 0.5, 1, 2) * d(u, x), x), rows)


def test_a_jump_along_another_coordinate_is_accepted():
    switched_on = only(lambda u, x, t: d(np.where(t < 0.5, 1, 2) * d(u, x), x), ROD, ROD)
    assert switched_on.check(u=lambda x: x)["c"] == 0


def test_the_two_layers_joined_by_hand_give_the_right_temperature():
    left, right, joint = mp.Box(x=(0, 0.5)), mp.Box(x=(0.5, 1)), mp.Points(x=[0.5])
    conditions = {
        "left": mp.Condition(left, lambda u, x: d(u, x, 2)),
        "right": mp.Condition(right, lambda v, x: d(v, x, 2)),
        "joint": mp.Condition(joint, lambda u, v, x: (u - v, d(u, x) - 10 * d(v, x))),
        "cold": mp.Condition(LINE.face(x=0), lambda u: u),
        "hot": mp.Condition(LINE.face(x=1), lambda v: v - 1),
    }
    options = brief(optimizer=mp.SSBroyden(150), progress=False)
    solution = mp.solve(mp.Problem(LINE, ["u", "v"], conditions), **options)
    assert solution.predict(x=0.5)["u"] == pytest.approx(10 / 11, abs=1e-4)


def test_a_column_of_a_table_under_d_is_refused_unless_it_is_constant():
    x = np.linspace(0, 1, 30)
    with pytest.raises(ValueError, match="d cannot see how the column 'k' varies"):
        only(lambda u, x, k: d(k * d(u, x), x), mp.Points(x=x, k=1 + x))
    constant = only(lambda u, x, k: d(k * d(u, x), x), mp.Points(x=x, k=0 * x + 3))
    assert constant.check(u=lambda x: x**2)["c"] == pytest.approx(6)
    by_hand = only(lambda u, x, k: k * d(u, x, 2) + d(u, x), mp.Points(x=x, k=1 + x))
    assert by_hand.check(u=lambda x: np.log(1 + x))["c"] < 1e-15


@pytest.mark.parametrize(
    "load",
    [
        lambda x: np.where(x == 0.7, 5.0, 0),
        lambda x: 5.0 * (x == 0.7),
        lambda x: np.where(x != 0.7, 0, 5.0),
        lambda x: np.where(2 * x - 1.4 == 0, 5.0, 0),
    ],
)
def test_a_load_at_a_point_that_is_never_drawn_is_refused(load):
    with pytest.raises(ValueError, match="== is true at no collocation point"):
        only(lambda u, x: d(u, x, 2) + load(x))


def test_equality_is_accepted_where_points_do_meet_it():
    both_ends = only(lambda u, x: u - np.where(x == 1, 5.0, 0), LINE.boundary("x"))
    assert both_ends.check(u=lambda x: 5 * x)["c"] == 0


def test_the_derivative_of_a_value_at_a_fixed_place_is_refused():
    with pytest.raises(ValueError, match=r"write at\(d\(u, x\), x=\.\.\.\)"):
        only(lambda u, x: d(mp.at(u, x=1), x) - u).check(u=lambda x: x)
    along_time = only(lambda u, t: d(mp.at(u, x=1), t) - 1, ROD, ROD)
    assert along_time.check(u=lambda x, t: x * t)["c"] == 0


@pytest.mark.parametrize(
    "residual",
    [
        lambda u, x: d(u, x) + mp.at(u, x=x - 0.25),
        lambda u, x: d(u, x) + np.where(x < 0.1, 1, mp.at(u, x=x - 0.25)),
        lambda u, x: u - mp.at(d(u, x), x=2),
        lambda u, x: u - mp.integral(lambda s: mp.at(u, x=s), x - 0.5, x),
    ],
)
def test_reading_a_field_outside_its_domain_is_refused(residual):
    with pytest.raises(ValueError, match=r"at reads a field outside the domain.*np\.where"):
        only(residual)


def test_a_delay_with_its_history_gives_the_method_of_steps():
    time = mp.Box(t=(0, 2))
    delayed = lambda u, t: d(u, t) + np.where(t < 1, 1.0, mp.at(u, t=t - 1))
    conditions = {
        "ode": mp.Condition(time, delayed),
        "initial": mp.Condition(time.face(t=0), lambda u: u - 1),
    }
    options = brief(optimizer=mp.SSBroyden(250), progress=False)
    solution = mp.solve(mp.Problem(time, conditions=conditions), **options)
    exact = lambda t: 1 - t + np.maximum(t - 1, 0) ** 2 / 2
    assert solution.error({"u": exact})["u"] < 1e-2


def test_a_periodic_coordinate_has_no_outside():
    ring = LINE.periodic("x")
    shifted = only(lambda u, x: u + mp.at(u, x=x + 0.5), ring, ring)
    assert shifted.check(u=lambda x: np.sin(2 * np.pi * x))["c"] < 1e-14


def test_a_fault_that_appears_after_posing_is_refused_by_solve():
    settings = {"delay": 0.0}
    problem = only(lambda u, x: d(u, x) + mp.at(u, x=x - settings["delay"]))
    settings["delay"] = 0.5
    with pytest.raises(ValueError, match="outside the domain"):
        mp.solve(problem, progress=False, **brief())


def test_a_solution_read_outside_its_domain_is_warned_of():
    earlier, wider = mp.solve(decay(), progress=False, **brief()), mp.Box(x=(0, 2))
    with pytest.warns(UserWarning, match="at reads a field outside"):
        earlier.evaluate(lambda u, x: mp.at(u, x=x + 1), x=0.5)
    with pytest.warns(UserWarning, match="uses a solution outside that one's domain"):
        only(lambda u, x: u - earlier.predict(x=x)["u"], wider, wider)
    only(lambda u, x: u - earlier.predict(x=x / 2)["u"], wider, wider)


@pytest.mark.parametrize(
    ("residual", "guess", "message"),
    [
        (lambda u, x, k: d(np.where(u < 3, 1, k) * d(u, x), x), 1.0, "across a jump"),
        (lambda u, x, k: d(u, x, 2) + np.where(x == 0.7, k, 0), 0.0, "no collocation point"),
        (lambda u, x, k: d(u, x) + mp.at(u, x=x - k), 0.0, "outside the domain"),
    ],
)
def test_a_first_guess_does_not_hide_a_fault(residual, guess, message):
    with pytest.raises(ValueError, match=message):
        only(residual, unknowns={"k": guess})


def test_an_unknown_place_may_start_at_the_edge():
    problem = only(lambda u, k: u - mp.at(u, x=k), unknowns={"k": 1.0})
    assert problem.check(u=lambda x: 0 * x + 3, k=0.5)["c"] == 0


def test_a_periodic_derivative_that_d_would_drop_is_refused_but_a_definition_is_not():
    with pytest.raises(ValueError, match=r"drops the term.*at\(d\(u, x\), x=\.\.\.\)"):
        only(lambda u, x: d(mp.at(u, x=1) - u, x), LINE.face(x=0))
    shifted = {"w": lambda u: u - mp.at(u, x=1)}
    problem = only(lambda w, x: d(w, x) - 2, LINE.face(x=0), definitions=shifted)
    assert problem.check(u=lambda x: 2 * x)["c"] == 0


def test_a_domains_own_column_under_d_is_refused_unless_a_field_depends_on_it():
    x = np.linspace(0, 1, 30)
    table, flux = mp.Points(x=x, k=1 + x), lambda u, x, k: d(k * d(u, x), x)
    with pytest.raises(ValueError, match="how the column 'k' varies"):
        only(flux, table, table, fields={"u": ["x"]})
    assert only(flux, table, table).check(u=lambda x, k: k * x)["c"] == 0


def test_a_column_that_varies_only_with_another_coordinate_is_accepted():
    region = LINE * mp.Points(t=[0, 0.5, 1], k=[1, 2, 3])
    assert only(lambda u, x, k: d(k * d(u, x), x), region, ROD).check(u=lambda x: x)["c"] == 0


def test_an_equality_that_no_row_of_a_long_table_meets_is_refused():
    with pytest.raises(ValueError, match="no collocation point"):
        only(lambda u, x: u - (x == 0.7), mp.Points(x=np.linspace(0, 1, 2000)))


def test_a_jump_on_the_rim_of_a_hole_or_across_a_period_is_none():
    plate = mp.Box(x=(-1, 1), y=(-1, 1)) - mp.Ball(0.3, x=0, y=0)
    flux = lambda u, x, y: d(np.where(x * x + y * y < 0.09, 10, 1) * d(u, x), x)
    assert only(flux, plate, plate).check(u=lambda x: x)["c"] == 0
    ring = LINE.periodic("x")
    wrapped = only(lambda u, x: d(mp.at(u, x=(x + 0.5) % 1) + u, x), ring, ring)
    assert wrapped.check(u=lambda x: np.sin(2 * np.pi * x))["c"] < 1e-12


def test_loads_too_narrow_to_be_drawn_and_too_many_to_be_parts_are_warned_of():
    with pytest.warns(UserWarning, match=r"range near x=0\.\d+ so narrow"):
        only(lambda u, x: d(u, x, 2) + sum(abs(x - c) < 1e-6 for c in np.arange(1, 14) / 14))


PLATE = mp.Box(x=(-1, 1), y=(-1, 1)) - mp.Ball(0.3, x=0, y=0)


@pytest.mark.parametrize(
    "function",
    [
        lambda u: u - mp.at(u, x=0, y=0),
        lambda u: u - mp.at(u, x=0),
        lambda u: mp.integral(lambda s: mp.at(u, x=s), -1, 1),
    ],
)
def test_at_may_not_read_in_a_hole(function):
    with pytest.raises(ValueError, match="at reads a field outside the domain"):
        mp.Problem(PLATE, conditions={"pde": mp.Condition(PLATE, function)})


def test_at_may_read_a_mirror_image_or_a_point_of_a_curved_edge():
    function = lambda u, x: (u - mp.at(u, x=-x), mp.at(u, x=0.2121, y=0.2121))
    problem = mp.Problem(PLATE, conditions={"pde": mp.Condition(PLATE, function)})
    assert problem.check(u=lambda x, y: x**2 - y**2) == {"pde": 0}


UNIT = mp.Box(x=(0, 1))
STEPPED = mp.elementwise(lambda x: np.where(x < 0.5, 1.0, 10.0), lambda x, y: 0 * x, "conductivity")


@pytest.mark.parametrize(
    "function",
    [
        lambda u, x: d(STEPPED(x) * d(u, x), x),
        lambda u, x: d(mp.integral(lambda s: np.where(s < x, mp.at(u, x=s), 0), 0, 1), x) - x,
    ],
    ids=["elementwise", "integral"],
)
def test_a_jump_is_found_inside_a_primitive_and_under_an_integral(function):
    with pytest.raises(ValueError, match="d is taken across a jump"):
        mp.Problem(UNIT, conditions={"pde": mp.Condition(UNIT, function)})


def test_a_steep_primitive_and_a_kinked_kernel_are_no_jumps():
    steep = mp.elementwise(lambda x: np.tanh(1e4 * (x - 0.5)), lambda x, y: 1e4 * (1 - y**2))
    greens = lambda x: lambda s: np.where(s < x, s * (1 - x), x * (1 - s))
    function = lambda u, x: (d(steep(x) * u, x), d(mp.integral(greens(x), 0, 1, 200) - u, x))
    problem = mp.Problem(
        UNIT, conditions={"pde": mp.Condition(UNIT, lambda u, x: function(u, x)[1])}
    )
    assert problem.check(u=lambda x: x * (1 - x) / 2)["pde"] < 0.01
    assert mp.Problem(UNIT, conditions={"pde": mp.Condition(UNIT, function)}).check(u=0)["pde"] > 0
