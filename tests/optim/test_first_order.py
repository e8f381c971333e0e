"""Adam, AdaGrad and the schedules, against their formulas."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

import minipinn as mp
from tests.optim.descending import descend, rosenbrock
from tests.optim.placing import fetched, placed

START = [-1.2, 1.0, 0.3]


def adam_by_hand(rate, beta1=0.9, beta2=0.999, epsilon=1e-8):
    x, m, v = list(START), [0.0] * 3, [0.0] * 3
    for k in range(1, 31):
        for i, g in enumerate(rosen_der(np.array(x))):
            m[i] = beta1 * m[i] + (1 - beta1) * g
            v[i] = beta2 * v[i] + (1 - beta2) * g * g
            mean, square = m[i] / (1 - beta1**k), v[i] / (1 - beta2**k)
            x[i] -= rate(k - 1) * mean / (math.sqrt(square) + epsilon)
        yield list(x)


def adagrad_by_hand(rate, accumulator=0.1, epsilon=1e-7):
    x, total = list(START), [accumulator] * 3
    for step in range(30):
        for i, g in enumerate(rosen_der(np.array(x))):
            total[i] += g * g
            x[i] -= rate(step) * g / (math.sqrt(total[i]) + epsilon)
        yield list(x)


def falling(step):
    return 0.1 / (1 + step)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 2e-6)])
@pytest.mark.parametrize(
    ("optimizer", "path"),
    [
        (mp.Adam(), list(adam_by_hand(lambda step: 1e-3))),
        (mp.Adam(learning_rate=falling), list(adam_by_hand(falling))),
        (mp.Adam(30, falling, 0.5, 0.8, 3.0), list(adam_by_hand(falling, 0.5, 0.8, 3.0))),
        (mp.Adam(30, falling, 0, 0, 50.0), list(adam_by_hand(falling, 0, 0, 50.0))),
        (mp.AdaGrad(), list(adagrad_by_hand(lambda step: 0.2))),
        (mp.AdaGrad(30, falling, 900.0, 3.0), list(adagrad_by_hand(falling, 900.0, 3.0))),
    ],
)
def test_step_by_step(optimizer, path, dtype, tolerance):
    x = placed(np.array(START, dtype))
    state = optimizer.init(x)
    for count, expected in enumerate(path, start=1):
        before = rosen(fetched(x))
        x, state = optimizer.step(rosenbrock, x, state)
        assert x.dtype == dtype
        assert_allclose(fetched(x), expected, rtol=0, atol=tolerance)
        assert (state.step, float(state.loss)) == (count, pytest.approx(before, rel=1e-5))


def test_a_learning_rate_is_read_at_every_step():
    """On a constant slope, Adam moves by exactly its rate."""
    setting, loss, x = {}, lambda x: 5 * np.sum(x), placed(np.zeros(1))
    optimizer = mp.Adam(learning_rate=lambda step: setting["rate"])
    state = optimizer.init(x)
    for setting["rate"], expected in [(1, -1), (0.25, -1.25), (0, -1.25), (np.float32(2), -3.25)]:
        x, state = optimizer.step(loss, x, state)
        assert_allclose(fetched(x), [expected])


def test_another_optimiser_may_take_over_the_state():
    loss, x = lambda x: 5 * np.sum(x), placed(np.zeros(1))
    state = mp.Adam().init(x)
    for rate in (1.0, 0.25):
        x, state = mp.Adam(learning_rate=rate).step(loss, x, state)
    assert_allclose(fetched(x), [-1.25])


@pytest.mark.parametrize("rate", [-0.1, math.nan])
def test_a_schedule_that_returns_a_bad_rate_is_refused(rate):
    with pytest.raises(ValueError, match="learning_rate"):
        descend(mp.Adam(learning_rate=lambda step: rate), rosenbrock, np.zeros(2), 1)


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        (mp.ExponentialDecay(2.0), {0: 2, 1000: 2 * math.sqrt(0.9), 4000: 1.62, 10**9: 0}),
        (mp.ExponentialDecay(8.0, 0.25, 10, warmup=4), {0: 0, 1: 2, 3: 6, 4: 8, 9: 4, 24: 0.5}),
        (mp.CosineDecay(4.0, 6), {0: 4, 2: 3, 3: 2, 4: 1, 6: 0, 9: 0}),
        (mp.CosineDecay(5.0, 6, final=1.0), {0: 5, 2: 4, 4: 2, 6: 1, 12: 1}),
    ],
)
def test_schedules(schedule, rates):
    assert {step: schedule(step) for step in rates} == pytest.approx(rates)


@pytest.mark.parametrize(
    "optimizer", [mp.Adam(epsilon=1e-50), mp.AdaGrad(1, 1e-3, accumulator=0, epsilon=1e-50)]
)
def test_an_epsilon_too_small_for_float32_leaves_idle_parameters_alone(optimizer):
    loss = lambda x: x[0] ** 2 + 1e-30 * x[1]
    x, _ = descend(optimizer, loss, np.ones(3, np.float32), 1)
    np.testing.assert_allclose(x, [0.999, 1, 1], rtol=1e-6)
