"""What all the optimisers promise to a hand-written loop. Its losses are given as residuals."""

import copy
import dataclasses
import functools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minipinn as mp
from minipinn import d
from minipinn.engine.tree import tree_leaves
from tests.engine.running import assert_same
from tests.optim.descending import descend, kind
from tests.optim.placing import fetched, placed

OPTIMIZERS = [mp.Adam(learning_rate=0.1), mp.AdaGrad(learning_rate=1.0), mp.LBFGS(), mp.SSBroyden()]
OPTIMIZERS += [mp.LevenbergMarquardt()]
every_optimizer = pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=kind)


def bowl(x, centre):
    return x - centre + np.zeros(1, x.dtype)


def rosenbrock(x):
    return [10 * (x[1:] - x[:-1] ** 2), 1 - x[:-1]]


@functools.cache  # the same function each time, so that it compiles once
def loss_for(optimizer, residuals):
    if isinstance(optimizer, mp.LevenbergMarquardt):
        return residuals
    return lambda *args: sum(np.sum(r**2) for r in tree_leaves(residuals(*args)))


def step(optimizer, residuals, *rest):
    return optimizer.step(loss_for(optimizer, residuals), *rest)


def minimise(optimizer, residuals, *rest):
    return descend(optimizer, loss_for(optimizer, residuals), *rest)


def repeat(optimizer, residuals, params, state, steps, *batch):
    for _ in range(steps):
        params, state = step(optimizer, residuals, params, state, *batch)
    return params, state


@every_optimizer
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_tree_keeps_its_structure_shapes_and_precision(optimizer, dtype):
    target = {"w": np.arange(6).reshape(2, 3) / 4, "more": [(np.array([-1, 0.5]),), np.array(2)]}
    target = mp.tree_map(lambda leaf: leaf.astype(dtype), target | {"unused": np.zeros(2)})

    def loss(params, target):
        gaps = mp.tree_map(bowl, params, target)
        return [gaps["w"], 2 * gaps["more"][0][0], gaps["more"][1]]

    params, state = minimise(optimizer, loss, mp.tree_map(np.zeros_like, target), 250, target)
    assert_same(params, target, tolerance=1e-4)
    assert isinstance(params["more"][0], tuple)
    assert state.loss.dtype == dtype


@every_optimizer
def test_leaves_may_be_numbers_integers_or_of_mixed_precision(optimizer):
    loss = lambda params: [bowl(leaf, 0.5) for leaf in params]
    params, _ = minimise(optimizer, loss, [2, np.array([1, 0]), np.ones(1, np.float32)], 250)
    assert_same(params, [0.5, np.full(2, 0.5), np.full(1, 0.5, np.float32)], tolerance=1e-4)


@pytest.mark.parametrize(
    ("optimizer", "error"),
    [
        (mp.Adam(600, mp.CosineDecay(0.03, 600)), 1e-2),
        (mp.AdaGrad(1000), 3e-2),
        (mp.LBFGS(150), 1e-3),
        (mp.SSBroyden(150), 1e-5),
        (mp.LevenbergMarquardt(50), 1e-5),
    ],
    ids=["Adam", "AdaGrad", "LBFGS", "SSBroyden", "LevenbergMarquardt"],
)
def test_a_small_pinn(optimizer, error):
    """u″ = −u with u(0) = 0 and u′(0) = 1 is solved by the sine."""
    net = mp.MLP(width=8, depth=1)
    field = lambda params, x: x + x * x * net(params, x[:, None] - 1)[:, 0]

    def loss(params, x):
        u = field(params, x)
        return (d(u, x, 2) + u) / len(x) ** 0.5

    params, _ = minimise(optimizer, loss, net.init(1, 1), optimizer.steps, np.linspace(0, 2, 32))
    x = np.linspace(0, 2, 101)
    assert abs(field(params, x) - np.sin(x)).max() < error


@every_optimizer
@pytest.mark.parametrize("in_place", [False, True])
def test_a_batch_is_not_frozen(optimizer, in_place):
    x, centre = placed((np.zeros(2), np.ones(2)))
    x, state = repeat(optimizer, bowl, x, optimizer.init(x), 20, centre)
    if in_place:
        centre *= -1
    else:
        centre = -centre
    before = np.sum((fetched(x) + 1) ** 2)
    x, state = step(optimizer, bowl, x, state, centre)
    assert float(state.loss) == pytest.approx(before)
    x, state = repeat(optimizer, bowl, x, state, 250, centre)
    assert_allclose(fetched(x), [-1, -1], atol=1e-3)


@every_optimizer
def test_a_batch_may_change_its_size_and_hold_plain_numbers(optimizer):
    loss, x = lambda x, data, weight: weight * bowl(x, data), placed(np.zeros(1))
    state = optimizer.init(x)
    for size, weight in [(3, 1.0), (3, 4.0), (5, 4.0), (3, 2)]:
        data = np.arange(size, dtype=float)
        expected = weight**2 * np.sum((fetched(x) - data) ** 2)
        x, state = step(optimizer, loss, x, state, placed(data), weight)
        assert float(state.loss) == pytest.approx(expected)


@every_optimizer
def test_a_new_init_reads_closed_over_values_again(optimizer):
    setting = {}
    loss = lambda x: bowl(x, setting["centre"])
    for setting["centre"] in (1.0, -2.0):
        x, _ = minimise(optimizer, loss, np.zeros(2), 250)
        assert_allclose(x, setting["centre"], atol=1e-4)


@every_optimizer
def test_the_loss_may_be_swapped_and_the_parameters_edited(optimizer):
    x = placed(np.zeros(2))
    x, state = repeat(optimizer, rosenbrock, x, optimizer.init(x), 3)
    x[:] = placed(np.array([2.0, 3.0]))
    x, state = step(optimizer, rosenbrock, x, state)
    assert float(state.loss) == pytest.approx(101)
    expected = np.sum(fetched(x) ** 2)
    _, state = step(optimizer, lambda x: bowl(x, 0), x, state)
    assert float(state.loss) == pytest.approx(expected)


@every_optimizer
def test_the_order_of_a_dicts_keys_does_not_matter(optimizer):
    """A loop that clips one entry may well rebuild the dict in another order."""
    loss = lambda params: [bowl(params["a"], 1), 2 * bowl(params["b"], -2)]
    params = placed({"a": np.zeros(1), "b": np.zeros(1)})
    params, state = step(optimizer, loss, params, optimizer.init(params))
    params, _ = repeat(optimizer, loss, {"b": params["b"], "a": params["a"]}, state, 250)
    assert_same(fetched(params), {"a": np.ones(1), "b": np.full(1, -2.0)}, tolerance=1e-4)


@every_optimizer
def test_the_loss_is_traced_only_at_the_first_step(optimizer):
    calls, x = [], placed(np.zeros(3))
    loss = lambda x: calls.append(x) or rosenbrock(x)
    x, state = step(optimizer, loss, x, optimizer.init(x))
    calls.clear()
    assert repeat(optimizer, loss, x, state, 9)[1].step == 10 and not calls


@every_optimizer
@pytest.mark.parametrize(
    "keep",
    [lambda kept: kept, copy.deepcopy, lambda kept: pickle.loads(pickle.dumps(kept))],
    ids=["itself", "copied", "pickled"],
)
def test_an_earlier_state_resumes_exactly(optimizer, keep):
    """Forty more steps, past a fold of SSBroyden's queue, leave the kept state untouched."""
    x = placed(np.zeros(10))
    x, state = repeat(optimizer, rosenbrock, x, optimizer.init(x), 5)
    kept = keep((x, state))
    first, _ = repeat(optimizer, rosenbrock, x, state, 40)
    second, state = repeat(optimizer, rosenbrock, *kept, 40)
    assert_array_equal(fetched(first), fetched(second))
    assert state.step == 45


@every_optimizer
def test_the_precision_may_change_on_the_way(optimizer):
    x = placed(np.zeros(1, np.float32))
    x, state = step(optimizer, bowl, x, optimizer.init(x), 0.1)
    _, state = step(optimizer, bowl, placed(np.array([0.1 + 1e-10])), state, 0.1)
    assert float(state.loss) == pytest.approx(1e-20, rel=1e-5, abs=0)


@every_optimizer
def test_optimisers_are_immutable(optimizer):
    with pytest.raises(dataclasses.FrozenInstanceError):
        optimizer.steps = 5


@every_optimizer
def test_unusable_parameters_are_refused(optimizer):
    with pytest.raises(ValueError, match="no parameters"):
        optimizer.init({})
    with pytest.raises(TypeError, match="complex"):
        optimizer.init(placed(np.ones(2, complex)))


@pytest.mark.parametrize("optimizer", OPTIMIZERS[:-1], ids=kind)
def test_a_loss_must_be_one_number(optimizer):
    with pytest.raises(TypeError, match=r"one number.*\(2,\)"):
        descend(optimizer, lambda x: x * x, np.ones(2), 1)


@every_optimizer
def test_a_state_for_other_shapes_does_not_broadcast_the_parameters(optimizer):
    state = optimizer.init(placed(np.ones(3)))
    with pytest.raises(ValueError, match="shape"):
        step(optimizer, bowl, placed(np.ones(1)), state, 0.0)


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (mp.Adam, "steps", 1e-3),
        (mp.Adam, "learning_rate", -1),
        (mp.Adam, "learning_rate", "0.1"),
        (mp.Adam, "beta1", 1),
        (mp.Adam, "beta2", -0.1),
        (mp.Adam, "epsilon", 0),
        (mp.AdaGrad, "learning_rate", np.inf),
        (mp.AdaGrad, "accumulator", -1),
        (mp.AdaGrad, "epsilon", 0),
        (mp.LBFGS, "memory", 0),
        (mp.LBFGS, "tolerance", np.nan),
        (mp.SSBroyden, "steps", -1),
        (mp.SSBroyden, "tolerance", -1),
        (mp.ExponentialDecay, "rate", 0),
        (lambda **bad: mp.ExponentialDecay(1, **bad), "factor", 0),
        (lambda **bad: mp.ExponentialDecay(1, **bad), "every", 0),
        (lambda **bad: mp.ExponentialDecay(1, **bad), "warmup", -1),
        (lambda **bad: mp.CosineDecay(1, **bad), "steps", 0),
        (lambda **bad: mp.CosineDecay(1, 10, **bad), "final", -1),
    ],
)
def test_bad_settings_are_named(make, name, value):
    with pytest.raises(ValueError, match=name):
        make(**{name: value})
