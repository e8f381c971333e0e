"""Taking sums early changes the work, and never the values."""

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from minipinn.engine import primitives as p
from minipinn.engine.compiler.sums import sum_early
from minipinn.engine.derivative import derivative_mode
from minipinn.engine.graph import as_node, toposort
from tests.engine.random_graphs import random_function
from tests.engine.running import assert_same, compiled


def rewritten(f):
    return lambda *arrays: sum_early([as_node(y) for y in f(*arrays)])


@pytest.mark.parametrize("seed", range(60))
def test_a_random_function_keeps_its_sums(seed):
    f, arrays = random_function(seed, np.float64)

    def sums(*arrays):
        return [np.sum(y, axis=0 if y.ndim and seed % 2 else None) for y in f(*arrays)]

    with np.errstate(all="ignore"):
        assert_same(compiled(rewritten(sums), *arrays), sums(*arrays))


def test_a_stack_that_is_also_wanted_whole_stays():
    def both(stack, w):
        product = stack @ w
        return [product.sum(axis=0), np.tanh(product).sum(axis=0)]

    stack, w = np.arange(24.0).reshape(4, 3, 2) / 24, np.array([[1.0, 2.0], [3.0, -4.0]])
    assert_same(compiled(rewritten(both), stack, w), both(stack, w))


@pytest.mark.parametrize("net", [mp.MLP(6, 3), mp.CoupledNet(6, 2), mp.PirateNet(6, 3)], ids=repr)
def test_a_laplacian_equals_second_differences_with_fewer_products(net):
    params, x = net.init(9, 1), np.random.default_rng(0).normal(size=(5, 9))
    params = mp.tree_map(lambda leaf: leaf + 0.1, params)  # or a PirateNet would be linear
    work = []

    def laplacian(x):
        plain = np.sum(d(net(params, x)[:, 0], x, 2), axis=1)
        (early,) = sum_early([plain])
        work.extend(sum(n.size for n in toposort([y]) if n.op is p.matmul) for y in (plain, early))
        return early

    with derivative_mode("forward"):
        ours = compiled(laplacian, x)
    u = lambda x: net(params, x)[:, 0]
    differences = sum(u(x + h) - 2 * u(x) + u(x - h) for h in 1e-4 * np.eye(9)) / 1e-8
    np.testing.assert_allclose(ours, differences, rtol=1e-4, atol=1e-5)
    assert work[1] < work[0]
