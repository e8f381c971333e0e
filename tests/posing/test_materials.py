"""The jump conditions hold for the physical solution, and fail for one that ignores the jump."""

import pickle

import cloudpickle
import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from tests.pinn.small import LINE, ROD, TINY, brief, only

SQUARE = mp.Box(x=(-1, 1), y=(-1, 1))
BENT = lambda x: np.where(x < 0.5, 10 * x, 4.5 + x)  # its flux is 10 on both sides of k = 1 | 10
STEPS = {
    "where": lambda x: np.where(x < 0.5, 1, 10),
    "a mask": lambda x: 1 + 9 * (x >= 0.5),
    "sign": lambda x: 5.5 + 4.5 * np.sign(x - 0.5),
    "heaviside": lambda x: 1 + 9 * np.heaviside(x - 0.5, 0),
    "floor": lambda x: 1 + 9 * np.floor(2 * x),
    "a cast": lambda x: 1 + 9 * (2 * x).astype(int),
    "a search": lambda x: 1 + 9 * np.searchsorted([0.5], x),
    "steps of interp": lambda x: np.interp(x, [0, 0.5, 0.5, 1], [1, 1, 10, 10]),
    "piecewise": lambda x: np.piecewise(x, [x < 0.5], [1, 10]),
}


def corrected(problem, **options):
    settings = {"net": mp.MLP(4, 1), "optimizer": mp.Adam(1), "auto": False, "correct": True}
    return mp.solve(problem, progress=False, **settings | options)


@pytest.mark.parametrize("k", STEPS.values(), ids=STEPS)
def test_temperature_and_flux_are_continuous_however_the_step_is_typed(k):
    problem = only(lambda u, x: d(k(x) * d(u, x), x))
    assert max(problem.check(u=BENT).values()) < 1e-12
    assert problem.check(u=lambda x: x) == {"c": 0, "c, interface": pytest.approx(9)}
    assert problem.check(u=lambda x: BENT(x) + 2 * (x > 0.5))["c, interface"] == pytest.approx(2)


def test_a_stepped_beam_keeps_its_moment_and_shear():
    problem = only(lambda u, x: d(np.where(x < 0.5, 1, 2) * d(u, x, 2), x, 2))
    deflection = lambda x: np.where(x < 0.5, 2, 1) * (np.exp(x - 0.5) - x - 0.5) + x
    assert problem.check(u=deflection)["c, interface"] < 1e-12
    assert problem.check(u=lambda x: x**2)["c, interface"] == pytest.approx(2)


def test_on_a_slanted_interface_that_moves_the_normal_flux_balances_what_it_sweeps_up():
    # Mass is conserved across a front x = 0.2 + t / 2 if [flux] = speed · [density].
    is_behind = lambda x, t: x < 0.2 + t / 2
    balance = lambda u, x, t: d(np.where(is_behind(x, t), 3, 1) * u, t) + d(u, x)
    problem = only(balance, ROD, ROD)
    balanced = lambda x, t: np.where(is_behind(x, t), 1, -1) * np.exp(x * t)
    assert problem.check(u=balanced)["c, interface"] < 1e-12
    assert problem.check(u=lambda x, t: np.exp(x * t))["c, interface"] > 0.5


def test_a_square_inclusion_makes_nine_parts_and_a_ball_two():
    for shape, count in [(mp.Box(x=(-0.2, 0.3), y=(0, 0.5)), 9), (mp.Ball(1e-3, x=0.3, y=0), 2)]:
        k = lambda x, y, shape=shape: np.where(shape.contains({"x": x, "y": y}), 5, 1)[:, None]
        heat = lambda u, x, y, k=k: mp.divergence(k(x, y) * mp.gradient(u, x, y), x, y)
        fields = only(heat, SQUARE, SQUARE)._solved.fields.values()
        assert len(fields) == count
        assert sum(shape.contains(field.region.sample(50)).all() for field in fields) == 1


@pytest.mark.estimating
def test_two_layers_of_contrast_1000_in_time():
    k, root = lambda x: np.where(x < 0.4, 1, 1000), 1000**0.5
    z = lambda x: (x - 0.4) / np.where(x < 0.4, 1, root)
    exact = lambda x, t: np.exp(-t) * (np.cos(z(x)) + np.sin(z(x)) / np.where(x < 0.4, 1, root))
    given = lambda u, x, t: u - exact(x, t)
    conditions = {
        "heat": mp.Condition(ROD, lambda u, x, t: d(u, t) - d(k(x) * d(u, x), x)),
        "given": mp.Condition(ROD.face(t=0) | ROD.boundary("x"), given),
    }
    solution = corrected(mp.Problem(ROD, conditions=conditions), points={"heat": 64})
    assert solution.error({"u": exact})["u"] < 1e-6
    assert list(solution.history["loss"]) == ["heat", "heat, interface", "given"]
    assert solution.predict(x=0.5, t=0.5).keys() == solution.params.keys() == {"u"}


@pytest.mark.estimating
def test_a_layer_in_a_ring_has_an_interface_where_the_ends_join():
    ring, k = LINE.periodic("x"), lambda x: np.where(x < 0.25, 1, 3)
    cell = mp.Condition(ring, lambda u, x: d(k(x) * (1 + d(u, x)), x))
    level = mp.Condition(lambda u: mp.at(u, x=0))
    solution = corrected(mp.Problem(ring, conditions={"cell": cell, "level": level}))
    assert solution.error({"u": lambda x: np.minimum(x, (1 - x) / 3)})["u"] < 1e-8
    np.testing.assert_allclose(solution.predict(x=[1, 1.1, -0.3])["u"], [0, 0.1, 0.1], atol=1e-8)


@pytest.mark.estimating
def test_a_layers_conductivity_is_learnt_from_an_equal_guess():
    x = np.linspace(0, 1, 7)
    conditions = {
        "heat": mp.Condition(LINE, lambda u, x, k: d(np.where(x < 0.5, 1, k) * d(u, x), x)),
        "readings": mp.Observations({"x": x, "u": BENT(x)}),
    }
    problem = mp.Problem(LINE, conditions=conditions, unknowns={"k": 1.0})
    solution = corrected(problem, optimizer=mp.SSBroyden(60))
    assert solution.unknowns["k"] == pytest.approx(10, rel=1e-5)


def test_a_problem_in_pieces_travels_to_a_worker_and_resumes_from_a_checkpoint(tmp_path):
    problem = only(lambda u, x: d(STEPS["where"](x) * d(u, x), x) + 1)
    options = brief(4, progress=False, dtype="float32")
    whole = mp.solve(pickle.loads(cloudpickle.dumps(problem)), **options)
    mp.solve(problem, checkpoint=tmp_path / "run.npz", callback=lambda p: p.step == 2, **options)
    resumed = mp.solve(problem, checkpoint=tmp_path / "run.npz", **options)
    np.testing.assert_array_equal(resumed._theta, whole._theta)


def test_a_field_is_nan_outside_its_region_and_may_not_be_read_there():
    left = mp.Box(x=(0, 0.5))
    with pytest.raises(ValueError, match="reads a field outside the region on which that lives"):
        only(lambda u: u - 1, fields={"u": left})
    problem = only(lambda u, x: u - x, left, fields={"u": left})
    solution = mp.solve(problem, net=TINY, optimizer=mp.SSBroyden(40), progress=False)
    values = solution.evaluate(lambda u, x: (u, d(u, x)), x=[0.5, 0.51])
    np.testing.assert_allclose(values, [[0.5, np.nan], [1, np.nan]], atol=0.02)
    assert solution.error({"u": lambda x: x})["u"] < 1e-2
