"""Levenberg–Marquardt and its linear algebra, against SciPy and known minima."""

import numpy as np
import pytest
from scipy.optimize import least_squares

import minipinn as mp
from minipinn.optim import marquardt
from minipinn.optim.gauss_newton import BLOCK, NormalEquations
from tests.optim.descending import descend
from tests.optim.placing import fetched, placed

LM = mp.LevenbergMarquardt()


def valley(x):
    return np.stack([1 - x[0], 100 * (x[1] - x[0] ** 2)])


@pytest.mark.parametrize("shape", [(5, 3), (3, 5), (1, 1), (300, 2 * BLOCK + 7), (BLOCK, 200)])
def test_a_damped_step_solves_the_stacked_least_squares_problem(shape):
    rng = np.random.default_rng(0)
    jacobian, b = rng.normal(size=shape), rng.normal(size=shape[0])
    system = NormalEquations(placed(jacobian))
    for damping in (3.0, 0.01):
        stacked = np.vstack([jacobian, np.sqrt(damping) * np.eye(shape[1])])
        expected = np.linalg.lstsq(stacked, np.append(-b, np.zeros(shape[1])))[0]
        step = fetched(system.solver(damping)(placed(b)))
        np.testing.assert_allclose(step, expected, atol=1e-11)


def test_a_failed_factorisation_is_detected():
    # JᵀJ is [[3, 3], [3, 3]], so this damping leaves [[1, 3], [3, 1]].
    assert NormalEquations(placed(np.ones((3, 2)))).solver(damping=-2.0) is None


def test_a_noisy_fit_ends_where_scipys_does():
    t = np.linspace(0, 4, 40)
    y = 3 * np.exp(-0.7 * t) + 1 + np.random.default_rng(0).normal(0, 0.05, 40)
    misfit = lambda p, t, y: p["size"][0] * np.exp(-p["rate"] * t) + p["size"][1] - y
    found, state = descend(LM, misfit, {"size": np.ones(2), "rate": np.array(2.0)}, 100, t, y)
    tight = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15}
    theirs = least_squares(
        lambda x: misfit({"size": x[:2], "rate": x[2]}, t, y), [1, 1, 2], **tight
    )
    np.testing.assert_allclose([*found["size"], found["rate"]], theirs.x, rtol=1e-6)
    assert float(state.loss) == pytest.approx(2 * theirs.cost)
    assert state.stop_reason.startswith("stagnated")


def test_the_correction_follows_a_curved_valley_in_far_fewer_steps(monkeypatch):
    def steps_needed():
        x, state = descend(LM, valley, np.array([-1.2, 1.0]), 500)
        np.testing.assert_allclose(x, 1, atol=1e-12)
        return state.step

    corrected = steps_needed()
    monkeypatch.setattr(marquardt, "MAX_CORRECTIONS", 0)
    assert corrected < steps_needed() / 2


@pytest.mark.parametrize(("kept", "factor"), [(0.1, 1.512), (0.5, 1), (0.75, 0.875), (1, 1 / 3)])
def test_the_damping_follows_how_much_of_its_promise_a_step_kept(kept, factor):
    # With r = J = λ = 1, the step is −½, and promises to lower the loss by ¾.
    one, after = placed(np.ones(1)), placed(np.sqrt([1 - 0.75 * kept]))
    step, damping = marquardt._descend(lambda s: after, one, NormalEquations(one[None]), 1.0)
    assert (fetched(step).item(), damping) == pytest.approx((-0.5, factor))


def test_a_bend_that_raises_the_loss_is_dropped():
    after = lambda s: placed(np.array([0.6 if abs(fetched(s).item() + 0.5) < 1e-9 else 0.7]))
    one = placed(np.ones(1))
    step, _ = marquardt._descend(after, one, NormalEquations(one[None]), 1.0)
    assert fetched(step).item() == pytest.approx(-0.5)


def test_a_trial_that_is_not_finite_is_damped_more():
    x, _ = descend(LM, np.log, np.array([50.0]), 100)  # the plain step lands on −146
    np.testing.assert_allclose(x, 1)


def test_a_start_that_is_not_finite_is_left_alone():
    x, state = descend(LM, np.log, np.array([-1.0]), 5)
    assert x == -1 and state.stop_reason.startswith("stopped")


def test_residuals_that_ignore_the_parameters_stagnate():
    x, state = descend(LM, lambda x: 0 * x + 1, np.ones(2), 5)
    assert (x == 1).all() and state.stop_reason.startswith("stagnated")


def test_float32_stays_float32():
    x, _ = descend(LM, valley, np.zeros(2, np.float32), 200)
    assert x.dtype == np.float32
    np.testing.assert_allclose(x, 1, atol=1e-4)


def test_a_summed_loss_is_refused():
    with pytest.raises(ValueError, match="needs the residuals"):
        descend(LM, lambda x: np.sum(x**2), np.ones(2), 1)


def test_a_huge_jacobian_is_refused_and_names_the_way_out():
    with pytest.raises(ValueError, match=r"20,000 × 20,000.*LBFGS"):
        descend(LM, np.sin, np.ones(20_000), 1)
