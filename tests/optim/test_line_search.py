"""The line search, on functions of one number whose slopes are known."""

import math

import numpy as np
import pytest

from minipinn.optim.line_search import Trial, strong_wolfe


def search(f, slope, length):
    """The chosen trial, and every length that was tried."""
    tried = []

    def attempt(a):
        tried.append(a)
        return Trial(a, f(a), slope(a))

    return strong_wolfe(attempt, Trial(0.0, f(0.0), slope(0.0)), length), tried


def wavy_valley(rng):
    """A parabola plus four sines, turned so that it starts downhill, and its slope."""
    sizes, rates, phases = rng.normal(size=4), rng.uniform(0.2, 12, 4), rng.uniform(0, 7, 4)
    curvature, scale = 10 ** rng.uniform(-2, 2), 10 ** rng.uniform(-8, 8)
    sizes *= -np.sign(sizes * rates @ np.cos(phases))
    return (
        lambda a: scale * (curvature * a * a + sizes @ np.sin(rates * a + phases)),
        lambda a: scale * (2 * curvature * a + sizes * rates @ np.cos(rates * a + phases)),
    )


@pytest.mark.parametrize("first", [1e-6, 1e-2, 1.0, 1e2, 1e6])
def test_the_strong_wolfe_conditions_hold_on_random_functions(first):
    for seed in range(200):
        f, slope = wavy_valley(np.random.default_rng(seed))
        a = search(f, slope, first)[0].length
        assert a > 0, seed
        assert f(a) <= f(0) + 1e-4 * a * slope(0), seed
        assert abs(slope(a)) <= 0.9 * abs(slope(0)), seed


def test_a_good_first_length_costs_one_evaluation():
    assert search(lambda a: (a - 1.2) ** 2, lambda a: 2 * (a - 1.2), 1.0)[1] == [1.0]


def test_the_minimum_of_a_cubic_is_found_at_the_second_try():
    _, tried = search(lambda a: a**3 - 12 * a, lambda a: 3 * a * a - 12, 5.0)
    assert tried == pytest.approx([5, 2])


def test_flat_ground_that_is_barely_lower_is_not_accepted():
    trial, _ = search(lambda a: -a * math.exp(-a), lambda a: (a - 1) * math.exp(-a), 30.0)
    assert trial.loss <= -1e-4 * trial.length


@pytest.mark.parametrize(
    ("loss", "slope"), [(math.nan, 0.0), (math.inf, 0.0), (-math.inf, 0.0), (-1e9, math.nan)]
)
def test_a_trial_that_is_not_finite_is_shortened(loss, slope):
    trial, _ = search(
        lambda a: (a - 1) ** 2 if a < 2 else loss, lambda a: 2 * (a - 1) if a < 2 else slope, 1e5
    )
    assert 0.1 <= trial.length <= 1.9


def test_a_slope_that_never_flattens_gives_the_lowest_point_seen():
    trial, tried = search(lambda a: -a, lambda a: -1.0, 1.0)
    assert trial.length == max(tried) > 1


def test_a_slope_that_lies_gives_nothing():
    assert search(lambda a: a, lambda a: -1.0, 1.0)[0] is None
