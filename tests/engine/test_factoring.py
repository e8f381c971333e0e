"""Taking out common factors changes the work, and never the values."""

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from minipinn.engine import primitives as p
from minipinn.engine.compiler.factoring import factor, multiplications
from minipinn.engine.compiler.passes import as_written
from minipinn.engine.derivative import derivative_mode
from minipinn.engine.graph import as_node, placeholder, toposort
from tests.engine.running import assert_same, compiled


def products(outputs):
    return sum(x.op is p.matmul for x in toposort(outputs))


def random_sum(seed, a, b, c, w, v, s, k):
    """Chains of linear steps from a, b and c, which mostly agree, with other terms mixed in."""
    rng = np.random.default_rng(seed)
    steps = [
        lambda x: x @ w,
        lambda x: v @ x,
        lambda x: x * s,
        lambda x: s[0] * x,
        lambda x: k * x,
        lambda x: x / k,
        lambda x: -x,
        lambda x: x - np.sin(s),
        lambda x: x + s[0],
        lambda x: x * x,
        lambda x: x[::-1],
        lambda x: x.reshape(2, 8).reshape(4, 4),
    ]
    common, total = rng.integers(len(steps), size=2), 0.0
    for x in (a, b, c):
        for step in [0, *common]:
            x = steps[step](x)
            x = steps[rng.integers(len(steps))](x) if rng.random() < 0.15 else x
        total = total + float(rng.normal()) * x
    return [total, x] if seed % 5 == 0 else [total[:, 0], total[:, 1]] if seed % 3 else [total]


def test_random_sums_keep_their_values_and_many_get_cheaper():
    arrays = [*np.random.default_rng(0).normal(size=(6, 4, 4)), np.array(0.7)]
    cheaper = []
    for seed in range(300):

        def rewritten(*arrays, seed=seed):
            plain = [as_node(y) for y in random_sum(seed, *arrays)]
            cheaper.append(products(factor(plain)) < products(plain))
            return factor(plain)

        assert_same(compiled(rewritten, *arrays), random_sum(seed, *arrays))
    assert sum(cheaper) > 30


def test_a_product_that_is_also_wanted_by_itself_stays():
    a, b, w = (placeholder((4, 4), float) for _ in range(3))
    outputs = [a @ w + b @ w, np.tanh(a @ w)]
    assert all(new is old for new, old in zip(factor(outputs), outputs, strict=True))


def burgers(net, params, nu, x, t):
    u = net(params, np.stack([x, t], axis=1))[:, 0]
    with derivative_mode("forward"):
        return d(u, t) + u * d(u, x) - nu * d(u, x, 2)


@pytest.mark.parametrize(
    "net",
    [mp.MLP(6, 3), mp.MLP(2, 300), mp.ModifiedMLP(6, 2), mp.ResNet(6, 3), mp.CoupledNet(6, 2)],
    ids=repr,
)
def test_a_residual_and_its_gradient_are_unchanged(net):
    x, t = np.random.default_rng(0).normal(size=(2, 5))

    def measured(rewrite):
        def loss(unknowns, x, t):
            (r,) = rewrite([burgers(net, *unknowns, x, t)])
            return np.sum(r**2)

        return mp.jit(mp.value_and_grad(loss))((net.init(2, 1), np.array(0.3)), x, t)

    mp.tree_map(
        lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-9, atol=1e-13),
        measured(factor),
        measured(list),
    )


def test_burgers_takes_three_journeys_through_an_mlp_instead_of_four():
    net, counts = mp.MLP(6, 5), []

    def counted(params, x, t):
        plain = [burgers(net, params, 0.01, x, t)]
        for outputs in (plain, factor(plain)):
            inner = [y for y in toposort(outputs) if y.op is p.matmul and y.args[1].shape == (6, 6)]
            counts.append(len(inner) / 4)
        return plain

    mp.jit(counted)(net.init(2, 1), np.zeros(5), np.zeros(5))
    assert counts == [4, 3]


@pytest.mark.cpu_only("only the CPU has a quick tanh")
@derivative_mode("forward")  # in which the derivatives share their matrix products
def test_jit_of_a_hand_written_loss_gets_the_rewrites_that_solve_gets():
    net, x = mp.MLP(16, 3), np.linspace(0, 1, 40)

    def loss(params, x, t):
        u = net(params, np.stack([x, t], axis=1))[:, 0]
        return np.mean((d(u, t) - 0.1 * d(u, x, 2)) ** 2)

    arguments, rewritten, plain = (net.init(2, 1), x, x**2), *(mp.jit(mp.grad(loss)) for _ in "ab")
    with as_written():
        cost = multiplications(plain.program(*arguments).outputs)
    program = rewritten.program(*arguments)
    assert multiplications(program.outputs) < 0.9 * cost and "quick_tanh" in str(program)
    close = lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-9, atol=1e-14)
    mp.tree_map(close, rewritten(*arguments), plain(*arguments))
