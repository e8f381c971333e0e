"""The 100-dimensional problem: its reference, its conditions, and the Laplacian that it needs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import kstest

import minipinn as mp
from minipinn import d
from minipinn.engine.derivative import MODES, derivative_mode
from minipinn.problems.benchmarks import hjb
from minipinn.problems.references import hjb_value
from tests.nn.by_hand import normal, shaken
from tests.problems.hard import built

T = np.array([0, 0.3, 0.99, 1])


def terminal(x):
    return np.log((1 + np.sum(x**2, axis=-1)) / 2)


def test_the_value_matches_monte_carlo():
    x, z = normal(4, 100), normal(10_000, 100, seed=1)
    for point, t, value in zip(x, T, hjb_value(x, T), strict=True):
        samples = np.exp(-terminal(point + np.sqrt(2 * (1 - t)) * z))
        assert np.exp(-value) == pytest.approx(samples.mean(), abs=4 * samples.std() / 100 + 1e-14)


@pytest.mark.parametrize("n", [1, 3, 100])
@pytest.mark.parametrize("size", [0, 1, 10])
def test_the_value_matches_adaptive_quadrature(size, n):
    def expected(point, t):
        def integrand(s):
            spread = 1 + 4 * (1 - t) * s
            return spread ** (-n / 2) * np.exp(-s - s * (point @ point) / spread)

        breaks = 10.0 ** np.arange(-4, 2)
        return -np.log(2 * quad(integrand, 0, 50, points=breaks, epsabs=0, epsrel=1e-12)[0])

    x = size * normal(4, n)
    assert_allclose(hjb_value(x, T), list(map(expected, x, T)), rtol=0, atol=1e-10)


def test_in_one_dimension_the_value_matches_quadrature_of_the_expectation_itself():
    def expected(x, t):
        weighted = lambda z: np.exp(-z * z / 2 - terminal(x + np.sqrt(2 * (1 - t)) * z))
        return -np.log(quad(weighted, -10, 10, epsrel=1e-12)[0] / np.sqrt(2 * np.pi))

    x = normal(4, 1)
    assert_allclose(hjb_value(x, T), list(map(expected, x, T)), rtol=0, atol=1e-10)


def test_the_reference_has_converged_on_points_of_the_training_law():
    exact = built("hjb").exact
    assert exact["x"].shape == (10_000, 100)
    assert kstest(exact["x"][:100].ravel(), "norm").pvalue > 0.001
    assert kstest(exact["t"], "uniform").pvalue > 0.001
    finer = hjb_value(exact["x"][:300], exact["t"][:300], nodes=800)
    assert_allclose(exact["u"][:300], finer, rtol=0, atol=1e-13)


def test_the_traced_value_meets_the_conditions_as_typed():
    assert max(hjb(dimension=3).problem.check(u=lambda x, t: hjb_value(x, t)).values()) < 1e-10


def by_coordinate(u, x, h=2e-3):
    """The Laplacian and the squared gradient, by fourth-order differences along each axis."""
    laplacian = squares = 0
    for step in h * np.eye(x.shape[1]):
        far_back, back, here, ahead, far_ahead = (u(x + k * step) for k in range(-2, 3))
        laplacian += (16 * (ahead + back) - far_ahead - far_back - 30 * here) / (12 * h * h)
        squares += ((8 * (ahead - back) - far_ahead + far_back) / (12 * h)) ** 2
    return laplacian, squares


def test_the_value_solves_the_equation_in_100_dimensions():
    x, t = normal(3, 100), T[:3]
    laplacian, squares = by_coordinate(lambda x: hjb_value(x, t), x, h=0.02)
    u_t = (hjb_value(x, t + 1e-5) - hjb_value(x, t - 1e-5)) / 2e-5
    assert_allclose(u_t + laplacian - squares, 0, atol=1e-8)
    assert_allclose(hjb_value(x, np.ones(3)), terminal(x), rtol=0, atol=1e-12)


@pytest.mark.parametrize("net", [mp.MLP(8, 2), mp.CoupledNet(8, 2)], ids=["mlp", "coupled"])
def test_the_laplacian_of_a_network_matches_a_loop_over_100_coordinates(net):
    params, x = shaken(net.init(101, 1)), normal(4, 100) / 3
    u = lambda x, t=T: net(params, np.column_stack([x, t]))[:, 0]
    expected, _ = by_coordinate(u, x)
    for mode in MODES:
        with derivative_mode(mode):
            found = mp.jit(lambda x, t: np.sum(d(u(x, t), x, 2), axis=1))(x, T)
        assert_allclose(found, expected, rtol=1e-6)
