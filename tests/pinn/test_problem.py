"""Posing a problem: names, the mistakes that are caught at set-up, and `check`."""

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from tests.pinn.small import LINE, ROD, brief, decay, heat, heat_solution, only

ZERO = mp.Condition(LINE, lambda u: u)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: only(lambda u, nuu: u - nuu, unknowns={"nu": 1}), "'c' asks for 'nuu'.*mean 'nu'"),
        (lambda: only(lambda u, X: u - X), "'X'.*Did you mean 'x'"),
        (lambda: only(lambda u: u, unknowns={"nu": 1}), "no condition uses the unknown 'nu'"),
        (lambda: only(lambda u: u, fields=["u", "v"]), "no condition uses the field 'v'"),
        (lambda: only(lambda u: u, unknowns={"u": 1}), "'u' is used twice"),
        (lambda: only(lambda x: x, fields=["x"]), "'x' is used twice"),
        (lambda: only(lambda u: u, fields=["u", "u"]), "'u' is used twice"),
        (lambda: only(lambda u: u, unknowns={"normal": 1}), "reserved"),
        (lambda: only(lambda u: u, unknowns={"lambda": 1}), "'lambda'"),
        (lambda: only(lambda u: u, fields={"u": ["y"]}), "field 'u' asks for 'y'"),
        (lambda: only(lambda u, normal: d(u, normal)), "only a boundary"),
        (lambda: only(lambda a: a, definitions={"a": lambda a, u: a}), "depends on itself"),
        (lambda: only(lambda a: a, definitions={"a": lambda w: w}), "definition 'a' asks for 'w'"),
        (lambda: only(lambda u: u, mp.Box(y=(0, 1))), "no coordinate 'y'"),
        (lambda: only(lambda u: u, mp.Points(x=[0], u=[1])), "use Observations"),
        (lambda: only(lambda u, k: u - k, unknowns={"k": np.nan}), "first guess of k"),
        (lambda: only(lambda u: u, mp.Box(x=(0, 2)).face(x=1.999)), "1.999"),
        (lambda: mp.Condition(LINE, lambda u: u, weight=-1), "weight"),
        (lambda: mp.Problem(LINE), "at least one"),
    ],
)
def test_a_wrong_name_or_value_is_named_at_set_up(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    "make",
    [
        lambda: mp.Problem(LINE, conditions=[ZERO]),
        lambda: mp.Problem(LINE, conditions={"c": lambda u: u}),
        lambda: mp.Condition(lambda u: u, LINE),
        lambda: mp.Condition(LINE, 0),
        lambda: mp.Observations("sensors.csv"),
    ],
)
def test_a_wrong_kind_of_thing_is_refused(make):
    with pytest.raises(TypeError):
        make()


SIXTY_FOUR = np.ones(64)  # as many as there are points


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda u, x: u[:, None] - x, r"'c'.*\(137, 137\).*\(137,\)"),
        (lambda u: u - SIXTY_FOUR, "'c'.*Observations"),
        (lambda u: u - np.mean(u), "'c'.*Penalty"),
        (lambda u: np.mean(u**2), "'c'.*Penalty"),
        (lambda u: np.cumsum(u), "'c'.*Penalty"),
        (lambda u: u[::-1], "'c'.*Penalty"),
        (lambda u, x: u * (x > np.mean(x)), "'c'.*Penalty"),
        (lambda u: None, "'c'.*return"),
        (lambda u: u == 1, "'c'.*a - b"),
        (lambda u, x: u if x > 0 else -u, "'c'.*np.where"),
        (lambda u: np.sort(u), "'c'.*np.sort"),
        (lambda u: mp.at(u, y=0), "'c'.*no coordinate 'y'"),
    ],
)
def test_a_faulty_residual_is_refused_before_training(function, message):
    steps = []
    with pytest.raises((ValueError, TypeError), match=message):
        mp.solve(only(function), callback=steps.append, **brief())
    assert not steps


def test_a_region_that_lacks_a_needed_coordinate_is_refused():
    with pytest.raises(ValueError, match="'c': it needs t"):
        mp.solve(only(lambda u: u, LINE, ROD), **brief())


def test_a_penalty_must_be_one_number():
    problem = mp.Problem(LINE, conditions={"p": mp.Penalty(LINE, lambda u: u)})
    with pytest.raises(ValueError, match=r"'p'.*one number"):
        mp.solve(problem, **brief())


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"derivatives": "foward"}, "Did you mean 'forward'"),
        ({"dtype": "float16"}, "dtype"),
        ({"device": "tpu"}, "device"),
        ({"points": 0}, "points"),
        ({"points": {"odd": 5}}, "Did you mean 'ode'"),
        ({"net": {"v": mp.MLP()}}, "no field 'v'"),
        ({"net": mp.MLP}, "net"),
        ({"optimizer": "adam"}, "optimizer"),
        ({"optimizer": []}, "optimizer"),
        ({"weighting": mp.Causal("t")}, "no coordinate 't'"),
        ({"weighting": [mp.NTK(), mp.GradNorm()]}, "one of"),
        ({"redraw": 500}, "Redraw"),
        ({"max_seconds": -1}, "max_seconds"),
        ({"seed": 1.5}, "seed"),
        ({"start": "run.npz"}, "load"),
        ({"net": mp.MLP(128, 3), "optimizer": [mp.Adam(10**9), mp.SSBroyden()]}, "33,409.*LBFGS"),
    ],
)
def test_a_bad_option_is_named(option, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mp.solve(decay(), **brief(**option))


def test_a_coordinate_that_float32_cannot_resolve_draws_a_warning():
    hour = mp.Box(x=(1.7e9, 1.7e9 + 3600))
    with pytest.warns(UserWarning, match="x varies too little") as caught:
        mp.solve(only(lambda u: u, hour, hour), dtype="float32", progress=False, **brief(0))
    assert caught[0].filename == __file__


def test_arguments_with_defaults_are_left_alone():
    assert only(lambda u, x, k=3: u - k * x).check(u=lambda x: 3 * x) == {"c": 0.0}


def test_check_finds_a_mistyped_condition():
    assert max(heat().check(u=heat_solution).values()) < 1e-15
    wrong = decay(rate=2).check(u=lambda x: np.exp(-3 * x))
    assert wrong["start"] == 0
    assert wrong["ode"] == pytest.approx(np.sqrt((1 - np.exp(-6)) / 6), rel=1e-2)


def test_check_takes_unknowns_and_a_definition_in_place_of_its_field():
    definitions = {"u": lambda v, x: 1 + x * v}
    ode = lambda u, x, k: d(u, x) + k * u
    problem = only(ode, fields=["v"], unknowns={"k": 9}, definitions=definitions)
    assert problem.check(u=lambda x: np.exp(-2 * x), k=2) == {"c": 0.0}
    with pytest.raises(ValueError, match=r"check\(k=\.\.\.\)"):
        problem.check(u=lambda x: x)


def residual(function, region=ROD, domain=ROD, u=lambda x, t: np.sin(x) * np.exp(t)):
    return only(function, region, domain).check(u=u)["c"]


@pytest.mark.parametrize(
    "identity",
    [
        lambda u, t: mp.at(u, x=1) - np.sin(1) * np.exp(t),
        lambda u, t: mp.at(u, t=t / 2) - u * np.exp(-t / 2),
        lambda u, x, t: mp.at(u, x=t, t=x) - np.sin(t) * np.exp(x),
        lambda u, x, t: mp.at(d(u, x), x=0) - np.exp(t),
        lambda u, x, t: d(mp.at(u, x=x / 2), x) - 0.5 * np.cos(x / 2) * np.exp(t),
        lambda u, t: mp.integral(lambda s: mp.at(u, x=s), 0, 1) - (1 - np.cos(1)) * np.exp(t),
        lambda u, x, t: mp.integral(lambda s: mp.at(u, t=s), 0, t) - u + np.sin(x),
        lambda u, x: d(mp.integral(lambda s: mp.at(u, x=s), 0, x), x) - u,
        lambda u, x: mp.integral(lambda s: d(mp.at(u, x=s), s), 0, x) - u,
        lambda u: (
            mp.integral(lambda a: mp.integral(lambda b: mp.at(u, x=a, t=b), 0, 1, 8), 0, 1, 8)
            - (1 - np.cos(1)) * (np.e - 1)
        ),
        lambda u, x, t: d(d(u, x, 3), t) + d(u, x),
        lambda u, x: d(u, x, 4) - u,
    ],
)
def test_operators_obey_their_identities(identity):
    assert residual(identity) < 1e-14


def test_a_face_keeps_its_fixed_coordinate_as_a_variable():
    assert residual(lambda u, t: d(u, t) - u, ROD.face(t=0)) == 0
    assert residual(lambda u, t: d(u, t), ROD.face(t=0)) > 0.1


def test_the_normal_of_a_hole_points_into_it():
    hole = mp.Ball(0.5, x=0, y=0)
    plate = mp.Box(x=(-1, 1), y=(-1, 1)) - hole
    rim, u = plate.boundary(hole), lambda x, y: x * x + y * y
    assert residual(lambda u, normal: d(u, normal) + 1, rim, plate, u) < 1e-14
    assert residual(lambda u, normal: d(u, normal, 2) - 2, rim, plate, u) < 1e-14
    assert residual(lambda u, x, normal: normal["x"] + 2 * x + 0 * u, rim, plate, u) < 1e-14


def test_the_normal_and_the_laplacian_of_a_vector_coordinate():
    ball, u = mp.Ball(2, x=np.zeros(5)), lambda x: np.sum(x * x, axis=1)
    assert residual(lambda u, x: np.sum(d(u, x, 2), axis=1) - 10, ball, ball, u) < 1e-14
    assert residual(lambda u, normal: d(u, normal) - 4, ball.boundary("x"), ball, u) < 1e-14


def test_a_column_of_points_can_be_asked_for():
    table = mp.Points(x=[0.0, 1.0], source=[3.0, 5.0])
    assert only(lambda u, source: u - source, table).check(u=lambda x: 3 + 2 * x) == {"c": 0.0}


def observed(columns, domain=LINE, fields=("u",), **known):
    return mp.Problem(domain, fields, {"data": mp.Observations(columns)}).check(**known)["data"]


def test_each_observed_column_is_averaged_over_its_own_cells():
    nan = np.nan
    columns = {"x": [0, 1, 1, nan], "u": [1, nan, 3, 9], "v": [nan, 2, nan, 9], "id": [1, 2, 3, 4]}
    misfit = observed(columns, fields=["u", "v"], u=0.0, v=0.0)
    assert misfit == pytest.approx(np.sqrt((1 + 9) / 2 + 4))


def test_exact_column_names_win_and_other_case_counts_where_it_is_clear():
    time = mp.Box(t=(0, 1))
    assert observed({"T": [5, 7], "t": [0, 1]}, time, ["T"], T=lambda t: 5 + 2 * t) == 0
    assert observed({"X": [0, 1], "U": [5, 7]}, u=lambda x: 5 + 2 * x) == 0


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": [0], "uu": [1]}, "'data'.*is a field.*'u'"),
        ({"z": [0], "u": [1]}, "'data'.*is a coordinate"),
        ({"x": [0, 1], "u": [1, 2, 3]}, "different lengths"),
        ({"x": [0], "u": [np.nan]}, "no value"),
        ({"x": [], "u": []}, "no value"),
        ({"x": [0], "u": [np.inf]}, "infinity"),
        ({"x": [0], "u": [1j]}, "complex"),
        ({"x": [0], "u": np.ma.array([1.0])}, "masked"),
    ],
)
def test_bad_observations_are_named(columns, message):
    with pytest.raises((ValueError, TypeError), match=message):
        observed(columns, u=0.0)


def test_suspicious_points_and_columns_draw_a_warning():
    with pytest.warns(UserWarning, match="'c'.*beyond the domain"):
        only(lambda u: u, mp.Points(x=[100.0]))
    with pytest.warns(UserWarning, match="units"):
        observed({"x": [0, 900], "u": [1, 2]}, u=0.0)
    conditions = {"c": mp.Condition(LINE, lambda speed: speed)}
    conditions["data"] = mp.Observations({"x": [0], "u": [1], "sped": [1]})
    with pytest.warns(UserWarning, match="'sped'.*'speed'"):
        mp.Problem(LINE, ["u", "speed"], conditions)
