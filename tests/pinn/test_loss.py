"""The loss, its tiles and its weights, against sums written out plainly."""

import tracemalloc

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from minipinn.backend import CPU
from minipinn.pinn.causal import CHUNK, WEIGHT
from minipinn.pinn.groups import make_groups
from minipinn.pinn.hooks.sampling import draw, point_counts
from minipinn.pinn.hooks.weighting import OrderInTime
from minipinn.pinn.loss import Batch, Loss
from minipinn.pinn.model import Model
from minipinn.pinn.train import TrainState
from tests.pinn.small import LINE, ROD, TINY, brief, heat, only, unknown_rate

SYSTEM = mp.Problem(
    ROD,
    conditions={
        "pair": mp.Condition(ROD, lambda u, x, t: (d(u, t) - d(u, x, 2), 3 * u * t - 1)),
        "start": mp.Condition(ROD.face(t=0), lambda u, x: u - x),
    },
)
WEIGHTS = [2.0, 0.5, 3.0]


def prepared(problem=SYSTEM, points=24, rows=None, mode="auto", causal=None, net=None):
    model = Model.of(problem, net or mp.MLP(3, 1), float)
    loss = Loss(make_groups(model, point_counts(problem, points), mode, CPU), causal)
    loss.groups[0].rows = rows or loss.groups[0].rows
    theta = model.initial_theta(0) + np.random.default_rng(0).normal(0, 0.3, model.size)
    return loss, theta, draw(loss, [0], False)


def states(problem, steps, optimizer, **options):
    """The loss, and the state after each step of a real `solve`, with that step's batch."""
    seen, losses = [], []
    options = {"net": mp.MLP(3, 1), "points": 24, "redraw": None, "scale": False} | options
    mp.solve(
        problem,
        optimizer=optimizer(steps),
        hooks=[lambda state, loss: losses.append(loss) or state],
        callback=lambda progress: seen.append(progress._state),
        progress=False,
        **options,
    )
    return losses[0], seen


def residuals(loss, theta, points):
    """SYSTEM's three residuals, with the one hidden layer differentiated by hand."""
    params = loss.model.params(theta)["networks"]["u"]
    (w, b), (v, c) = params["hidden"][0].values(), params["output"].values()
    layer = lambda p: np.tanh(np.stack([2 * p["x"] - 1, 2 * p["t"] - 1], 1) @ w + b)
    h, (inside, face) = layer(points["pair"]), points.values()
    u_t, u_xx = (1 - h**2) * 2 * w[1] @ v, -2 * h * (1 - h**2) * (2 * w[0]) ** 2 @ v
    second = 3 * (h @ v + c)[:, 0] * inside["t"] - 1
    return [(u_t - u_xx)[:, 0], second, (layer(face) @ v + c)[:, 0] - face["x"]]


def differences(f, theta, h=1e-3):
    """By central differences of fourth order."""
    across = lambda step: f(theta + step) - f(theta - step)
    return np.array([(8 * across(e) - across(2 * e)) / (12 * h) for e in h * np.eye(len(theta))])


def causal_weights(first, second, chunks, epsilon):
    """Each point's weight, for points in time order."""
    each = []
    for r in (first, second):
        means = [np.mean(part**2) for part in np.split(r, chunks)]
        each.append([np.exp(-epsilon * sum(means[:i])) for i in range(chunks)])
    return np.repeat(np.minimum(*each), len(first) // chunks)


@pytest.mark.parametrize("mode", ["forward", "forward-over-reverse"])
@pytest.mark.parametrize("rows", [24, 8, 7, 1])
def test_the_loss_and_its_gradient_whatever_the_tiles(rows, mode):
    loss, theta, points = prepared(rows=rows, mode=mode)
    means = lambda theta: np.array([np.mean(r**2) for r in residuals(loss, theta, points)])
    metrics, gradient = loss.value_and_grad(theta, Batch(points, WEIGHTS))
    for value in (metrics["loss"], loss.value(theta, Batch(points, WEIGHTS))):
        assert value == pytest.approx(means(theta) @ WEIGHTS, rel=1e-13)
    np.testing.assert_allclose(metrics["losses"], means(theta), rtol=1e-13)
    np.testing.assert_allclose(gradient, differences(means, theta) @ WEIGHTS, rtol=1e-6)


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize("rows", [24, 6, 5, 3])
def test_causal_weights_follow_their_formula_and_carry_no_gradient(rows, held):
    causal = mp.Causal("t", epsilon=0.3, chunks=4)
    loss, theta, points = prepared(rows=rows, causal=causal)
    state = TrainState(theta, None, None, 0, {}).with_points(points)
    points = OrderInTime(mp.LBFGS() if held else mp.Adam())(state, loss).batch.points
    assert (np.diff(points["pair"]["t"]) >= 0).all()
    assert (WEIGHT if held else CHUNK) in points["pair"]
    by_point = [*[causal_weights(*residuals(loss, theta, points)[:2], 4, 0.3)] * 2, 1]
    assert by_point[0].min() < 0.9

    def total(theta):
        parts = zip(WEIGHTS, by_point, residuals(loss, theta, points), strict=True)
        return sum(weight * np.mean(w * r**2) for weight, w, r in parts)

    batch = Batch(points, WEIGHTS)
    metrics, gradient = loss.value_and_grad(theta, batch)
    assert metrics["loss"] == pytest.approx(total(theta), rel=1e-12)
    np.testing.assert_allclose(mp.grad(loss.value)(theta, batch), gradient, rtol=1e-9)
    np.testing.assert_allclose(gradient, differences(total, theta), rtol=1e-6)


@pytest.mark.parametrize("rule", [mp.GradNorm(every=2), mp.NTK(every=2)])
def test_balancing_follows_its_formula_after_steps_0_and_every(rule):
    (loss, runs), expected = states(SYSTEM, 4, mp.Adam, weighting=rule), np.ones(3)
    for step, run in enumerate(runs):
        if step % 2 == 0:
            a = []
            for k in range(3):
                r = lambda theta, k=k, run=run: residuals(loss, theta, run.batch.points)[k]
                by_loss = np.linalg.norm(
                    differences(lambda theta, r=r: np.mean(r(theta) ** 2), run.theta)
                )
                by_point = np.mean(np.sum(differences(r, run.theta) ** 2, axis=0))
                a.append(by_point if isinstance(rule, mp.NTK) else by_loss)
            expected = 0.9 * expected + 0.1 * np.mean(a) / (a + 1e-5 * np.mean(a))
        np.testing.assert_allclose(run.hook_state["loss_weights"], expected, rtol=1e-6)


def test_a_line_search_sees_new_weights_only_at_a_redraw():
    problem = mp.Problem(
        LINE, conditions={"c": mp.Condition(LINE, lambda u, x: u - x**3, lambda n: n + 1)}
    )
    _, runs = states(problem, 7, mp.SSBroyden, redraw=mp.Redraw(3))
    assert [run.batch.weights[0] for run in runs] == [1, 1, 1, 4, 4, 4, 7]


def test_adaptive_points_favour_large_residuals():
    loss, theta, _ = prepared(only(lambda u, x: 1e-9 * u + (x > 0.5)), points=2000)
    share = lambda guide: np.mean(draw(loss, [1], False, theta=guide)["c"]["x"] > 0.5)
    assert share(None) == pytest.approx(0.5, abs=0.01)
    assert share(theta) == pytest.approx(0.75, abs=0.04)  # odds of 2 + 1 against 0 + 1


def test_points_by_condition_and_mini_batches_of_observations():
    assert point_counts(heat(), 1024) == {"pde": 1024, "initial": 128, "walls": 128}
    assert point_counts(unknown_rate(), 50) == {"ode": 50, "sensors": 5}
    solution = mp.solve(unknown_rate(), progress=False, **brief(points={"sensors": 2, "ode": 9}))
    assert {name: len(p["x"]) for name, p in solution._points.items()} == {"ode": 9, "sensors": 2}


@pytest.mark.parametrize(("auto", "counts"), [(True, {8, 16, 32}), (False, {4})])
def test_points_double_only_while_they_are_overfitted(auto, counts):
    options = {"points": 4, "net": TINY, "redraw": mp.Redraw(15), "auto": auto}
    _, runs = states(only(lambda u, x: u - np.sin(9 * x)), 50, mp.SSBroyden, **options)
    assert len(runs[-1].batch.points["c"]["x"]) in counts


def test_auto_picks_the_cheaper_mode():
    cube, fields = mp.Box(x=(np.zeros(20), np.ones(20))), list("abcdef")
    many_inputs = only(lambda u, x: np.sum(d(u, x) ** 2, axis=1), cube, cube)
    many_outputs = only(
        lambda a, b, c, d, e, f, x: [mp.d(each, x) for each in (a, b, c, d, e, f)], fields=fields
    )
    modes = [prepared(each, net=TINY)[0].groups[0].mode for each in (many_inputs, many_outputs)]
    assert modes == ["forward-over-reverse", "forward"]


@pytest.mark.parametrize("optimizer", [mp.Adam(3), mp.SSBroyden(3)])
def test_a_step_allocates_no_batch_sized_array(optimizer):
    count, peaks = 50_001, []

    def measure_the_second_step(progress):
        if progress.step == 1:
            tracemalloc.start()
        elif progress.step == 2:
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()

    options = brief(optimizer=optimizer, points=count, net=mp.MLP(6, 2))
    mp.solve(heat(), callback=measure_the_second_step, progress=False, **options)
    (peak,) = peaks
    assert peak < 8 * count / 4  # a quarter of one column


def test_relu_under_a_second_derivative_draws_a_warning():
    with pytest.warns(UserWarning, match="identically zero"):
        mp.solve(heat(), progress=False, **brief(net=mp.MLP(4, 2, "relu")))


@pytest.mark.parametrize("observed", [False, True])
def test_rows_of_a_long_table_are_drawn_by_their_residual_unless_they_are_observed(observed):
    x = np.linspace(0, 1, 8000)
    y = np.where(x > 0.9, 1e3, 0)
    condition = mp.Condition(mp.Points(x=x, y=y), lambda u, y: u - y)
    condition = mp.Observations({"x": x, "u": y}) if observed else condition
    loss, theta, _ = prepared(mp.Problem(LINE, conditions={"c": condition}), points={"c": 400})
    share = np.mean(draw(loss, [0], False, theta=theta)["c"]["x"] > 0.9)
    # With odds of 11 to 1 on a tenth of the rows, they would be 55%, but each comes only once.
    assert 0.05 < share < 0.15 if observed else 0.35 < share < 0.55
