"""Mistakes that other quasi-Newton optimisers have made, each with its right answer."""

import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minipinn as mp
from tests.optim.descending import bowl, descend, kind, rosenbrock
from tests.optim.placing import fetched, placed

both = pytest.mark.parametrize("optimizer", [mp.LBFGS(), mp.SSBroyden()], ids=kind)


@both
@pytest.mark.parametrize("start", [5.0, 50.0, 1e-3])
def test_a_trial_step_that_is_not_finite_is_shortened(optimizer, start):
    x, _ = descend(optimizer, lambda x: np.sum(x - np.log(x)), np.array([start]), 50)
    assert_allclose(x, [1], atol=1e-7)


@both
def test_a_start_that_is_not_finite_is_kept_and_reported(optimizer):
    x, state = descend(optimizer, lambda x: np.sum(np.log(x)), np.array([-1.0]), 5)
    assert_array_equal(x, [-1])
    assert "not finite" in state.stop_reason


@both
def test_a_start_on_negative_curvature_reaches_the_minimum(optimizer):
    x, _ = descend(optimizer, lambda x: np.sum(np.cos(x)), np.array([0.5]), 50)
    assert math.cos(x[0]) == pytest.approx(-1, abs=1e-14)


@both
def test_a_pair_with_negative_curvature_is_skipped(optimizer):
    """A wall at 1 forces the step from 0.5 to 1, where yᵀs < 0. Then the wall is taken away."""
    loss = lambda x, wall: np.sum(np.where(x <= wall, np.cos(x), np.inf))
    x = placed(np.array([0.5]))
    x, state = optimizer.step(loss, x, optimizer.init(x), 1.0)
    assert 0.9 < fetched(x)[0] <= 1
    assert state.slots["inverse_hessian"] is None  # still the identity
    x, state = optimizer.step(loss, x, state, 100.0)
    assert math.cos(fetched(x)[0]) < math.cos(1)


@both
def test_no_pair_spans_two_batches(optimizer):
    """The curvature is 2 in every batch, so H is 1/2 unless a pair mixes two of them."""
    x, unit = placed((np.zeros(1), np.ones(1)))
    state = optimizer.init(x)
    for centre in (3.0, 4.0, -2.0, 7.5):
        x, state = optimizer.step(bowl, x, state, centre)
        assert_allclose(fetched(optimizer._multiply(state.slots["inverse_hessian"], unit)), [0.5])


@pytest.mark.parametrize("make", [mp.LBFGS, mp.SSBroyden])
def test_a_collapsing_line_search_stops_and_says_why(make):
    x, state = descend(make(tolerance=0), lambda x: np.sum(abs(x - 0.3)), np.array([2.0]), 100)
    assert_allclose(x, [0.3], atol=1e-9)
    exact = x[0] == 0.3  # there the slope is zero, so either reason is true
    assert "line search" in state.stop_reason or (exact and "gradient" in state.stop_reason)


@both
def test_rejected_steps_leave_no_trace(optimizer):
    """The slope promises a descent of 10⁸ a unit, but every move raises the loss."""
    loss = lambda x: np.sum(1e8 * (x - mp.stop_gradient(x)) + mp.stop_gradient(abs(x - 0.1)))
    x, state = descend(optimizer, loss, np.array([0.1]), 5)
    assert_array_equal(x, [0.1])
    assert state.stop_reason.startswith("stagnated")


@both
def test_a_stopped_run_stays_where_it_is(optimizer):
    x, state = descend(optimizer, rosenbrock, np.zeros(2), 200)
    again, after = optimizer.step(rosenbrock, placed(x), state)
    assert_array_equal(fetched(again), x)
    assert after.stop_reason == state.stop_reason is not None


@both
def test_a_start_at_the_minimum_has_converged(optimizer):
    x, state = descend(optimizer, rosenbrock, np.ones(3), 5)
    assert_array_equal(x, np.ones(3))
    assert state.stop_reason.startswith("converged")


def test_a_dense_matrix_that_is_too_large_is_refused_before_it_is_made():
    params = placed({"w": np.zeros((170, 100)), "b": np.zeros(17_000)})
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"34,000 .*9\.2 GB.*LBFGS"):
            mp.SSBroyden().init(params)
        assert tracemalloc.get_traced_memory()[1] < 1e7
    finally:
        tracemalloc.stop()
    assert_allclose(descend(mp.LBFGS(), bowl, np.zeros(34_000), 5, 2.0)[0], 2)


@both
@pytest.mark.parametrize("seed", range(3))
def test_float32_stagnation_is_never_called_convergence(optimizer, seed):
    rng = np.random.default_rng(seed)
    matrix, right = rng.normal(size=(30, 6)), rng.normal(size=30)
    loss = lambda x, matrix, right: np.sum((matrix @ x - right) ** 2)
    start, *batch = (array.astype(np.float32) for array in (np.zeros(6), matrix, right))
    x, state = descend(optimizer, loss, start, 300, *batch)
    assert (state.stop_reason or "still running").startswith("stagnated")
    assert x.dtype == np.float32
    assert_allclose(x, np.linalg.lstsq(matrix, right)[0], atol=1e-3)


@both
@pytest.mark.parametrize(("start", "centre"), [(3e8, 1e8), (0.0, 2e11)])
def test_a_first_step_too_short_for_float32_to_notice_is_lengthened(optimizer, start, centre):
    """A modulus in pascals: moving it by one changes neither it nor the loss."""
    x, _ = descend(optimizer, bowl, np.full(2, start, np.float32), 50, centre)
    assert_allclose(x, centre, rtol=1e-5)
