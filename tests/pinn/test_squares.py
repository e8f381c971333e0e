"""The loss as a sum of squares, and `solve` with Levenberg–Marquardt."""

import numpy as np
import pytest

import minipinn as mp
from minipinn.pinn.causal import WEIGHT
from minipinn.pinn.loss import Batch
from tests.devices import solve
from tests.pinn import small
from tests.pinn.test_loss import SYSTEM, WEIGHTS, differences, prepared


def with_marquardt(steps, **options):
    return small.quick(optimizer=mp.LevenbergMarquardt(steps), **options)


@pytest.mark.parametrize("mode", ["forward", "forward-over-reverse"])
@pytest.mark.parametrize("problem", [SYSTEM, small.unknown_rate()], ids=["system", "unknown"])
def test_the_squares_are_the_loss_and_their_jacobian_is_right(problem, mode):
    loss, theta, points = prepared(problem, rows=10, mode=mode, net=mp.MLP(6, 2))
    points[loss.groups[0].label][WEIGHT] = np.linspace(0.1, 1, 24)
    batch = Batch(points, WEIGHTS[: len(loss.names)])
    metrics, r, jacobian = loss.linearize(theta, batch)
    expected, _ = loss.value_and_grad(theta, batch)
    assert r @ r == pytest.approx(expected["loss"], rel=1e-12)
    mp.tree_map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-10), metrics, expected)
    np.testing.assert_array_equal(r, loss.residuals(theta, batch))
    transposed = differences(lambda theta: loss.residuals(theta, batch), theta)
    np.testing.assert_allclose(jacobian, transposed.T, atol=1e-8)


def test_it_solves_the_heat_equation():
    solution = solve(small.heat(), **with_marquardt(60, points=256, net=mp.MLP(10, 3)))
    assert solution.error({"u": small.heat_solution})["u"] < 1e-4
    assert len(solution.history["step"]) == 60


def test_it_finds_an_unknown():
    assert solve(small.unknown_rate(), **with_marquardt(40)).unknowns["k"] == pytest.approx(2, 1e-4)


@pytest.mark.parametrize("weighting", [None, mp.Causal("t", chunks=4), mp.GradNorm(every=10)])
def test_a_resumed_run_ends_where_a_whole_one_does(weighting, tmp_path):
    run = lambda steps, **more: solve(
        small.heat(), **with_marquardt(steps, weighting=weighting), **more
    )
    run(20, checkpoint=tmp_path / "run.npz")
    small.assert_identical(run(30, checkpoint=tmp_path / "run.npz"), run(30))


def test_points_are_redrawn_every_ten_of_its_steps():
    last = lambda steps: solve(small.decay(), **with_marquardt(steps))._points["ode"]["x"]
    assert (last(1) == last(10)).all() and (last(10) != last(11)).any()


def test_a_nan_is_traced_to_its_condition():
    with pytest.warns(RuntimeWarning, match="condition 'c' is NaN"):
        solve(small.only(lambda u, x: u - np.log(x - 0.5)), **with_marquardt(3, scale=False))


def test_a_penalty_is_refused():
    conditions = {**small.decay().conditions, "flat": mp.Penalty(small.LINE, lambda u: np.var(u))}
    with pytest.raises(ValueError, match=r"penalty 'flat'.*SSBroyden"):
        solve(mp.Problem(small.LINE, conditions=conditions), **with_marquardt(3))


def test_too_large_a_jacobian_is_refused_before_training():
    with pytest.raises(ValueError, match=r"Jacobian.*fewer points"):
        solve(small.decay(), **with_marquardt(3, points=10**7))


def test_points_do_not_double_past_the_room_for_the_jacobian(monkeypatch):
    monkeypatch.setattr("minipinn.pinn.hooks.sampling.OVERFITTED", 0)
    # 600 rows for the 97 parameters
    monkeypatch.setattr("minipinn.pinn.auto.strategy.MAX_JACOBIAN_BYTES", 600 * 97 * 8)
    solution = solve(small.decay(), **with_marquardt(31, points=None))
    assert len(solution._points["ode"]["x"]) == 512
