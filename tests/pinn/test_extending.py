"""A user's own optimiser and hook, time windows, and options that leave one another alone."""

from dataclasses import dataclass

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from tests.pinn import awkward
from tests.pinn.small import LINE, TINY, assert_identical, brief, decay, heat, quick


def solve(problem, **options):
    return mp.solve(problem, progress=False, **options)


@dataclass
class OwnAdaGrad:
    steps: int
    rate: float = 0.05

    def init(self, params):
        return mp.tree_map(np.zeros_like, params)

    def step(self, loss, params, state, *batch):
        gradient = mp.grad(loss)(params, *batch)
        state = state + gradient**2
        return params - self.rate * gradient / np.sqrt(state + 1e-300), state


@pytest.mark.parametrize("weighting", [None, mp.Causal(chunks=4), mp.GradNorm(5)])
def test_an_optimiser_of_ones_own_takes_the_steps_of_its_formula(weighting):
    ours = mp.AdaGrad(12, 0.05, accumulator=0, epsilon=1e-300)
    found, expected = (
        solve(heat(), **brief(optimizer=each, weighting=weighting, redraw=mp.Redraw(4)))
        for each in (OwnAdaGrad(12), ours)
    )
    close = lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-7)
    mp.tree_map(close, found.history, expected.history)


def test_an_optimiser_of_ones_own_resumes_and_may_be_followed_by_ours(tmp_path):
    options = brief(optimizer=[OwnAdaGrad(10), mp.LBFGS(5)], checkpoint=tmp_path / "run")
    solve(decay(), callback=lambda progress: progress.step == 4, **options)
    assert_identical(solve(decay(), **options), solve(decay(), **options | {"checkpoint": None}))
    with pytest.raises(ValueError, match="differs: optimizer 1"):
        solve(decay(), **options | {"optimizer": [OwnAdaGrad(10, 0.5), mp.LBFGS(5)]})


def every_third_step(state, loss):
    if state.step % 3:
        return state
    return state.with_points({"ode": LINE.sample(20, seed=[state.seed, state.step])})


@pytest.mark.parametrize("optimizer", [mp.Adam(8), mp.SSBroyden(8), mp.LevenbergMarquardt(8)])
def test_a_hook_of_ones_own_supplies_the_points(optimizer):
    options = brief(optimizer=optimizer, hooks=[every_third_step], redraw=None, seed=5)
    solution = solve(decay(), **options)
    np.testing.assert_array_equal(solution._points["ode"]["x"], LINE.sample(20, seed=[5, 6])["x"])
    (same,) = mp.solve_many(decay(), [options.pop("seed")], progress=False, **options)
    np.testing.assert_allclose(same.history["loss"]["ode"], solution.history["loss"]["ode"])


def test_a_hook_can_stop_and_what_it_stores_is_in_the_checkpoint(tmp_path):
    def count_to_six(state, loss):
        calls = state.hook_state.get("calls", 0)
        return state.stopped("counted") if calls == 6 else state.storing(calls=calls + 1)

    options = brief(50, hooks=[count_to_six], checkpoint=tmp_path / "run")
    solve(decay(), callback=lambda progress: progress.step == 4, **options)
    solution = solve(decay(), **options)
    assert (solution.stop_reason, solution.status) == ("counted", "stopped")
    assert len(solution.history["step"]) == 6


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        (lambda state, loss: None, "must return the state"),
        (lambda state, loss: state.with_points({"od": LINE.sample(5)}), "Did you mean 'ode'"),
        (3, "each hook must be a function"),
    ],
)
def test_a_faulty_hook_is_named(hook, message):
    with pytest.raises((TypeError, ValueError), match=message):
        solve(decay(), **brief(hooks=[hook]))


def test_naming_the_default_of_an_option_changes_nothing():
    stages = [mp.Adam(200, learning_rate=3e-3), mp.SSBroyden(5000)]
    options = {"net": mp.MLP(4, 1), "callback": lambda progress: progress.step == 800}
    default = solve(decay(), **options)
    assert_identical(solve(decay(), optimizer=stages, points=256, **options), default)


def test_ones_own_optimisers_still_get_past_a_false_minimum_unless_auto_is_off():
    problem, exact = awkward.logistic_growth()
    options = quick(optimizer=[mp.Adam(50), mp.SSBroyden(300)], net=TINY)
    assert max(solve(problem, **options).error(exact).values()) < 1e-2
    as_told = solve(problem, auto=False, **options)
    assert max(as_told.error(exact).values()) > 0.1 and as_told.warnings
    assert "attempt" not in as_told.stop_reason


def window(start, end, earlier):
    time, u0 = mp.Box(t=(start, end)), earlier.predict(t=start)["u"] if earlier else 1.0
    conditions = {
        "ode": mp.Condition(time, lambda u, t: d(u, t) - u * np.cos(t)),
        "initial": mp.Condition(time.face(t=start), lambda u: u - u0),
    }
    return mp.Problem(time, conditions=conditions)


def test_windows_hand_on_their_last_values_and_resume(tmp_path):
    options = quick(120, progress=False, checkpoint=tmp_path / "run.npz")
    solutions = mp.solve_windows(window, [0, 2, 4, 6], **options)
    assert solutions[-1].error({"u": lambda t: np.exp(np.sin(t))})["u"] < 1e-3
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"run-{n}.npz" for n in range(3)]
    for pair in zip(mp.solve_windows(window, [0, 2, 4, 6], **options), solutions, strict=True):
        assert_identical(*pair)


def test_a_window_that_later_ones_rest_on_says_that_it_has_steps_left(tmp_path):
    options = {"net": TINY, "progress": False, "checkpoint": tmp_path / "run.npz"}
    mp.solve_windows(window, [0, 1, 2], optimizer=mp.Adam(3), **options)
    with pytest.warns(UserWarning, match="window 0 has steps left"):
        solutions = mp.solve_windows(window, [0, 1, 2], optimizer=mp.Adam(5), **options)
    assert [len(each.history["step"]) for each in solutions] == [3, 5]


def test_a_hook_that_keeps_a_log_resumes_in_the_same_process(tmp_path):
    log = []
    options = {"hooks": [lambda state, loss: log.append(state.step) or state]}
    for steps in (2, 4):
        solve(decay(), checkpoint=tmp_path / "run", **brief(steps, **options))
    assert log == [0, 1, 2, 3]
