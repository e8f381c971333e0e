"""The mathematics of the CoupledNet paper: Propositions 3.1 and 3.2, Eq. 5, and Appendix A."""

from fractions import Fraction
from functools import partial, reduce
from math import log, sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import minipinn as mp
from minipinn import d
from minipinn.engine.tree import ravel_pytree, unravel_pytree
from tests.nn.by_hand import ACTIVATIONS, normal, shaken


def chained(jacobians, width):
    """The Jacobian of layers that are applied in this order."""
    return reduce(lambda product, jacobian: jacobian @ product, jacobians, np.eye(width, dtype=int))


# Proposition 3.1: |det J| = 1, and so ‖J‖₂ ≥ 1.


def determinant(matrix):
    """By elimination on fractions, since in floats a large J loses its determinant to rounding."""
    if not len(matrix):
        return 1
    pivot = np.flatnonzero(matrix[:, 0])[0]
    row, rest = matrix[pivot], np.delete(matrix, pivot, axis=0)
    reduced = rest - np.outer(rest[:, 0], row / row[0])
    return (-1) ** int(pivot) * row[0] * determinant(reduced[:, 1:])


fractions = np.frompyfunc(Fraction, 1, 1)


def test_the_determinant_that_these_tests_use():
    matrix = normal(5, 5) * (1 - np.eye(5))
    assert float(determinant(fractions(matrix))) == pytest.approx(np.linalg.det(matrix))


@pytest.mark.parametrize("gamma", [None, 1])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_block_and_a_stack_keep_volume_whatever_their_parameters(activation, gamma):
    blocks = [mp.CoupledBlock(3, activation, seed, gamma=gamma) for seed in range(3)]

    @mp.jit
    def jacobians(params, row):
        def stack(h):
            for block, own in zip(blocks, params, strict=True):
                h = block(own, h)
            return h

        found, h = [], row
        for block, own in zip(blocks, params, strict=True):
            found.append(mp.jacobian(partial(block, own))(h))
            h = block(own, h)
        return found, mp.jacobian(stack)(row)

    for size in (0, 0.1, 1, 10, 1000):
        like = [block.init(6) for block in blocks]
        params = unravel_pytree(size * normal(ravel_pytree(like).size), like)
        each, whole = jacobians(params, normal(6, seed=1))
        product = chained(map(fractions, each), 6)
        assert_allclose(whole, product.astype(float), rtol=0, atol=1e-9 * abs(whole).max())
        for jacobian in [*map(fractions, each), product]:
            assert abs(float(determinant(jacobian))) == pytest.approx(1, abs=1e-11)
            assert np.linalg.norm(jacobian.astype(float), 2) >= 1 - 1e-14


def test_every_row_of_log_scales_sums_to_zero():
    net = mp.CoupledNet(8, 5)
    log_scales = np.array(net.log_scales(shaken(net.init(2, 1)), normal(9, 2)))
    assert log_scales.shape == (5, 9, 4)
    assert log_scales.std() > 0.1
    assert_allclose(log_scales.sum(axis=2), 0, atol=1e-14)


def test_nothing_bounds_the_smallest_singular_value_from_below_or_the_largest_from_above():
    """LayerNorm holds s in check, but t is free, and shears the block as much as it likes."""
    block, row = mp.CoupledBlock(), normal(6)
    for gain in (1e2, 1e4, 1e6):
        params = block.init(6)
        params["t"][1]["w"] *= gain
        values = np.linalg.svd(mp.jacobian(partial(block, params))(row), compute_uv=False)
        assert values[-1] < 10 / gain
        assert values[0] > gain / 10


# Proposition 3.2: one block can be any MLP of one hidden layer.


@pytest.mark.parametrize("permute", [False, True])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_one_block_equals_a_given_mlp(activation, permute):
    """Appendix C cancels x₂ with b₄ = −x₂, but a bias cannot depend on the input. Here the input
    layer makes x₂ zero, and then s does not matter."""
    mlp, net = mp.MLP(5, 1, activation), mp.CoupledNet(10, 1, activation, permute=permute)
    given, params = shaken(mlp.init(3, 2)), shaken(net.init(3, 2))
    (hidden,), output = given["hidden"], given["output"]
    zeros = mp.tree_map(np.zeros_like, params["blocks"][0])
    order = mp.CoupledBlock(permute=permute)(zeros, np.arange(10.0)).astype(int)

    params["input"] = {"w": np.zeros((3, 10)), "b": np.zeros(10)}
    params["input"]["w"][:, order[:5]] = hidden["w"]
    params["blocks"][0]["t"] = [{"w": np.eye(5), "b": b} for b in (hidden["b"], np.zeros(5))]
    params["output"] = {"w": np.vstack([np.zeros((5, 2)), output["w"]]), "b": output["b"]}
    x = 3 * normal(50, 3)
    assert_allclose(net(params, x), mlp(given, x), rtol=0, atol=1e-14)


# Eq. 5: P(∏ₖ s⁽ᵏ⁾ ≤ 2) ≥ 0.99, for the scales of one feature in L blocks.


def measured_gamma(depth, gamma):
    """The deviation of log s across a row, with weights so large that LayerNorm's ε is lost."""
    net = mp.CoupledNet(16, depth, "relu", gamma=gamma)
    params = net.init(1, 1)
    params["blocks"][0]["s"][1]["w"] *= 1e6
    return net.log_scales(params, np.ones((1, 1)))[0].std()


@pytest.mark.parametrize("depth", [1, 4, 50])
def test_the_probability_if_the_scales_are_independent_and_log_normal(depth):
    def probability(gamma):
        deviation = measured_gamma(depth, gamma)
        sampled = np.mean(np.exp(deviation * normal(20_000, depth)).prod(axis=1) <= 2)
        exact = stats.lognorm(deviation * sqrt(depth)).cdf(2)
        assert sampled == pytest.approx(exact, abs=4 * sqrt(exact * (1 - exact) / 20_000))
        return exact

    # The paper rounds the quantile 2.32635 down to 2.326, so it misses 0.99 in the fifth place.
    assert probability(None) == pytest.approx(0.9899907, abs=1e-7)
    assert probability(log(2) / (2.3264 * sqrt(depth))) >= 0.99
    assert probability(1) < 0.76


@pytest.mark.parametrize("permute", [False, True])
@pytest.mark.parametrize("depth", [1, 4, 16])
def test_the_probability_in_untrained_networks(depth, permute):
    """Real scales are neither log-normal nor independent, so 0.99 is no longer a bound."""

    def share(gamma):
        net, x = mp.CoupledNet(64, depth, gamma=gamma, permute=permute), normal(200, 16)
        sums = [sum(net.log_scales(net.init(16, 1, seed), x)) for seed in range(2)]
        return np.mean(np.exp(sums) <= 2)

    assert 0.985 < share(None) < 0.999
    assert 0.5 < share(1) < 0.8


# Appendix A: the gradient of one point's loss r², where r = ∂u/∂x − f, is printed as
#
#     r Σₘ₌ᵢ ∂u/∂hₘ · ∂²hₘ/∂θᵢ∂hₘ₋₁ · ∂hₘ₋₁/∂x.
#
# It needs a factor 2, and ∂/∂θᵢ must be a total derivative: a later layer m > i has no θᵢ of its
# own, and feels it only through hₘ₋₁.


def mlp_in_layers():
    net = mp.MLP(3, 3)
    params = shaken(net.init(1, 1))
    layers = [lambda layer, h: np.tanh(h @ layer["w"] + layer["b"])] * 3
    whole = lambda parts: params | {"hidden": parts}
    return net, layers, params["hidden"], whole


def coupled_net_in_layers():
    net = mp.CoupledNet(6, 2)
    params = shaken(net.init(1, 1))
    layers = [mp.Dense(), *(mp.CoupledBlock(2, permutation_seed=seed) for seed in range(2))]
    whole = lambda parts: params | {"input": parts[0], "blocks": parts[1:]}
    return net, layers, [params["input"], *params["blocks"]], whole


@pytest.mark.parametrize("build", [mlp_in_layers, coupled_net_in_layers])
def test_the_gradient_of_a_residual_from_the_layers_jacobians(build):
    net, layers, parts, whole = build()
    x, f = np.array([0.4]), 0.7
    h, jacobians, curvatures = [x], [], []  # layer m maps h[m] to h[m + 1]
    for layer in map(partial, layers, parts):
        jacobians.append(mp.jacobian(layer)(h[-1]))
        curvatures.append(mp.jacobian(mp.jacobian(layer))(h[-1]))
        h.append(layer(h[-1]))
    width, last = len(h[-1]), whole(parts)["output"]["w"][:, 0]
    backward = [last @ chained(jacobians[m + 1 :], width) for m in range(3)]  # ∂u/∂hₘ
    forward = [chained(jacobians[:m], 1)[:, 0] for m in range(3)]  # ∂hₘ₋₁/∂x
    r = backward[0] @ jacobians[0] @ forward[0] - f

    loss = mp.jit(lambda parts, x: np.sum((d(net(whole(parts), x), x) - f) ** 2))
    assert loss(parts, x[None]) == pytest.approx(r**2)
    gradients = mp.grad(loss)(parts, x[None])

    for i, theta in enumerate(map(ravel_pytree, parts)):
        own = lambda theta, h, i=i: layers[i](unravel_pytree(theta, parts[i]), h)
        moves = mp.jacobian(own)(theta, h[i])  # ∂hᵢ/∂θᵢ
        mixed = [mp.jacobian(mp.jacobian(own, argnums=1))(theta, h[i])]
        mixed += [
            curvatures[m] @ chained(jacobians[i + 1 : m], width) @ moves for m in range(i + 1, 3)
        ]
        terms = [np.einsum("a,abp,b", backward[m], t, forward[m]) for m, t in enumerate(mixed, i)]

        gradient = ravel_pytree(gradients[i])
        assert_allclose(gradient, 2 * r * sum(terms), rtol=1e-9, atol=1e-12)
        assert not np.allclose(gradient, r * sum(terms), rtol=0.1)
        # Read as a partial derivative, only the term m = i is left: right for the last layer alone.
        assert np.allclose(gradient, 2 * r * terms[0], rtol=0.01) == (i == 2)

        def at(theta, i=i):
            return loss([*parts[:i], unravel_pytree(theta, parts[i]), *parts[i + 1 :]], x[None])

        estimate = [(at(theta + v) - at(theta - v)) / 2e-6 for v in 1e-6 * np.eye(len(theta))]
        assert_allclose(estimate, 2 * r * sum(terms), rtol=1e-6, atol=1e-8)
