"""LBFGS and SSBroyden: their updates against dense formulas, and their minima against SciPy."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, rosen, rosen_der

import minipinn as mp
from minipinn.optim.broyden import self_scaling
from tests.optim.descending import descend, kind, rosenbrock
from tests.optim.placing import fetched, placed

both = pytest.mark.parametrize("optimizer", [mp.LBFGS(), mp.SSBroyden()], ids=kind)


def walk(optimizer, loss, slope, start, steps):
    """For each step: the gradient g before it, s, y, and the optimiser's H after it."""
    x, identity = placed((start, np.eye(len(start))))
    state = optimizer.init(x)
    for _ in range(steps):
        before = fetched(x)
        x, state = optimizer.step(loss, x, state)
        assert state.stop_reason is None
        columns = [optimizer._multiply(state.slots["inverse_hessian"], unit) for unit in identity]
        g = slope(before)
        yield g, fetched(x) - before, slope(fetched(x)) - g, np.array(fetched(columns)).T


def assert_near(actual, expected, tolerance):
    assert np.linalg.norm(actual - expected) <= tolerance * np.linalg.norm(expected)


def assert_is_an_inverse_hessian(H, s, y):
    assert_near(H @ y, s, 1e-8)
    assert_near(H.T, H, 1e-10)
    assert np.linalg.eigvalsh(H).min() > 0


def length_along(direction, s):
    """The α for which s = α · direction."""
    alpha = s @ direction / (direction @ direction)
    assert alpha > 0
    assert_near(alpha * direction, s, 1e-7)
    return alpha


def bfgs(H, s, y):
    factor = np.eye(len(s)) - np.outer(s, y) / (y @ s)
    return factor @ H @ factor.T + np.outer(s, s) / (y @ s)


def tau_and_phi(h, b, n):
    a = b * h - 1
    rho_minus = min(1, h * (1 - math.sqrt(a / (1 + a))))
    theta = max((rho_minus - 1) / a, min(1 / rho_minus, (1 - b) / b))
    rho, sigma = min(1, 1 / b), 1 + theta * a
    root = abs(sigma) ** (1 / (1 - n))
    tau = min(rho * root, sigma) if theta <= 0 else rho * min(root, 1 / theta)
    return tau, (1 - theta) / sigma


def self_scaled_broyden(H, g, s, y, alpha):
    Hy, ys = H @ y, y @ s
    tau, phi = tau_and_phi(y @ Hy / ys, -alpha * (s @ g) / ys, len(s))
    v = s / ys - Hy / (y @ Hy)
    kept = H - np.outer(Hy, Hy) / (y @ Hy) + phi * (y @ Hy) * np.outer(v, v)
    return kept / tau + np.outer(s, s) / ys


def test_the_queued_update_equals_the_dense_one_across_two_folds():
    H, start = np.eye(20), np.tile([-1.2, 1.0], 10)
    for g, s, y, ours in walk(mp.SSBroyden(), rosenbrock, rosen_der, start, 75):
        assert_near(ours, self_scaled_broyden(H, g, s, y, length_along(-H @ g, s)), 1e-7)
        assert_is_an_inverse_hessian(ours, s, y)
        H = ours


def test_the_self_scaling_on_random_curvatures():
    rng = np.random.default_rng(0)
    for _ in range(1000):
        a, b, n = 10 ** rng.uniform(-4, 3), 10 ** rng.uniform(-2, 2), int(rng.integers(2, 50))
        h = (1 + a) / b
        assert self_scaling(h, b, n) == pytest.approx(tau_and_phi(h, b, n), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(("h", "b", "n"), [(2, 0.5, 9), (2, 0.5 - 1e-16, 9), (3, 2, 1)])
def test_degenerate_curvature_falls_back_to_bfgs(h, b, n):
    assert self_scaling(h, b, n) == (1, 1)


@both
def test_one_parameter_gives_the_secant_method(optimizer):
    loss, slope = lambda x: np.sum(np.exp(x) - 2 * x), lambda x: np.exp(x) - 2
    for _, s, y, H in walk(optimizer, loss, slope, np.array([4.0]), 5):
        assert_allclose(H, [s / y], rtol=1e-8)
    assert_allclose(descend(optimizer, loss, np.array([4.0]), 50)[0], math.log(2))


@pytest.mark.parametrize("memory", [1, 4, 50])
def test_lbfgs_equals_dense_bfgs_on_the_pairs_it_remembers(memory):
    H, pairs, start = np.eye(6), [], np.tile([-1.2, 1.0], 3)
    for g, s, y, ours in walk(mp.LBFGS(memory=memory), rosenbrock, rosen_der, start, 20):
        length_along(-H @ g, s)
        pairs.append((s, y))
        H = np.eye(6) * (y @ s) / (y @ y)
        for pair in pairs[-memory:]:
            H = bfgs(H, *pair)
        assert_near(ours, H, 1e-8)
        assert_is_an_inverse_hessian(ours, s, y)


@both
def test_every_step_meets_the_strong_wolfe_conditions(optimizer):
    x = np.tile([-1.2, 1.0], 2)
    for g, s, y, _ in walk(optimizer, rosenbrock, rosen_der, x, 25):
        assert rosen(x + s) <= rosen(x) + 1e-4 * (g @ s)
        assert abs((g + y) @ s) <= 0.9 * abs(g @ s)
        x = x + s


def logistic(w, features):
    return np.mean(np.logaddexp(0, features @ w)) + 0.01 * np.sum(w * w)


def quartic(w, features):
    return np.mean((features @ w - 1) ** 4) + np.sum(np.exp(w))


@both
@pytest.mark.parametrize("loss", [logistic, quartic])
def test_minima_agree_with_scipy(optimizer, loss):
    features = 0.3 + np.random.default_rng(0).normal(size=(40, 5))
    expected = minimize(loss, np.zeros(5), (features,), "BFGS", "3-point", tol=1e-9)
    w, state = descend(optimizer, loss, np.zeros(5), 200, features)
    assert_allclose(w, expected.x, atol=1e-6)
    assert float(state.loss) == pytest.approx(expected.fun, rel=1e-12)
    assert state.stop_reason


@both
@pytest.mark.parametrize("scale", [1e-20, 1, 1e10])
def test_the_size_of_the_loss_does_not_change_the_minimum(optimizer, scale):
    x, _ = descend(optimizer, lambda x: scale * rosenbrock(x), np.zeros(4), 150)
    assert_allclose(x, np.ones(4), atol=1e-8)


@both
def test_an_ill_conditioned_system_agrees_with_a_direct_solve(optimizer):
    rng = np.random.default_rng(0)
    matrix, right = rng.normal(size=(8, 8)) * np.logspace(0, -3, 8), rng.normal(size=8)
    loss = lambda x, matrix, right: np.sum((matrix @ x - right) ** 2)
    x, _ = descend(optimizer, loss, np.zeros(8), 300, matrix, right)
    assert_near(x, np.linalg.solve(matrix, right), 1e-6)


@both
def test_convergence_means_that_the_gradient_is_within_the_tolerance(optimizer):
    steps = []
    for tolerance in (1e-2, 1e-9):
        x, state = descend(type(optimizer)(tolerance=tolerance), rosenbrock, np.zeros(4), 200)
        assert state.stop_reason.startswith("converged")
        assert abs(rosen_der(x)).max() <= tolerance
        steps.append(state.step)
    assert steps[0] < steps[1]
