"""The value of each layer and network, against its formula."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kstest, norm, truncnorm

import minipinn as mp
from minipinn.engine.tree import tree_leaves
from minipinn.nn.activations import swish
from tests.engine.running import compiled, interpreted
from tests.nn import by_hand
from tests.nn.by_hand import ACTIVATIONS, NETWORKS, difference_jacobian, normal, shaken

EMBEDDINGS = pytest.mark.parametrize("embedding", [None, mp.Fourier(2.0)], ids=["plain", "fourier"])


def assert_close(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=1e-10, atol=1e-12)


def block_order(block, width):
    """With zero parameters s = 1 and t = 0, so a block shows its permutation."""
    zeros = mp.tree_map(np.zeros_like, block.init(width))
    return block(zeros, np.arange(width, dtype=float)[None])[0].astype(int).tolist()


def net_orders(width, depth, permutation_seed=0):
    """The permutation of each block of a CoupledNet, found in the same way."""
    net = mp.CoupledNet(width, depth, permutation_seed=permutation_seed)
    params = mp.tree_map(np.zeros_like, net.init(1, 1))
    params["input"]["b"] = np.arange(width, dtype=float)
    rows = [list(range(width))] + [h[0].tolist() for h in net.hidden(params, np.zeros((1, 1)))]
    return [[rows[i].index(label) for label in rows[i + 1]] for i in range(depth)]


@pytest.mark.parametrize("factorise", [None, (1.0, 0.1)])
@pytest.mark.parametrize("bias", [True, False])
def test_dense(bias, factorise):
    layer, x = mp.Dense(bias=bias, factorise=factorise), normal(5, 3)
    params = shaken(layer.init(3, 4))
    assert_close(layer(params, x), [by_hand.dense(params, row) for row in x])


@pytest.mark.parametrize("epsilon", [1e-6, 0.5])
def test_layer_norm(epsilon):
    x = 3 + normal(5, 4)
    assert_close(mp.LayerNorm(epsilon)({}, x), [by_hand.layer_norm(row, epsilon) for row in x])


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_layer_norm_of_a_constant_row_is_zero_with_slope_one_over_root_epsilon(value):
    norm, row = lambda row: mp.LayerNorm()({}, row[None])[0], np.full(4, value)
    assert_array_equal(norm(row), np.zeros(4))
    assert_close(mp.jacobian(norm)(row), 1000 * (np.eye(4) - 1 / 4))
    assert_close(mp.hessian(lambda row: norm(row)[0])(row), np.zeros((4, 4)))


def test_fourier():
    layer, x = mp.Fourier(3.0), normal(5, 2)
    params = layer.init(2, 6)
    assert_close(layer(params, x), [by_hand.fourier(params, row) for row in x])


@pytest.mark.parametrize(
    ("then", "lift"), [(mp.Dense(), by_hand.dense), (mp.Fourier(), by_hand.fourier)]
)
def test_periodic(then, lift):
    layer, x = mp.Periodic([3.0, None, np.pi, 2], trainable=[3, 0], then=then), normal(5, 4)
    assert layer.init(4, 6)["learnt"] == [2, 3]
    params = shaken(layer.init(4, 6))
    frequencies = [params["learnt"][1], None, np.pi, params["learnt"][0]]
    expected = [lift(params["then"], by_hand.periodic(row, frequencies)) for row in x]
    assert_close(layer(params, x), expected)


@pytest.mark.parametrize("network", NETWORKS)
def test_a_periodic_embedding_gives_any_network_its_period(network):
    net, x = network(4, 3, embedding=mp.Periodic([None, np.pi])), normal(5, 2)
    params = shaken(net.init(2, 1))
    moved = lambda *shift: net(params, x + np.array(shift))
    assert_close(moved(0, 2), moved(0, 0))
    assert not np.allclose(moved(0, 1), moved(0, 0))
    assert not np.allclose(moved(2, 0), moved(0, 0))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("depth", [1, 9])
def test_coupled_block(activation, depth):
    block, x = mp.CoupledBlock(depth, activation, permutation_seed=3), normal(5, 8)
    params, order, act = shaken(block.init(8)), block_order(block, 8), ACTIVATIONS[activation]
    expected = [by_hand.coupled_block(params, row, order, depth, act)[0] for row in x]
    assert_close(block(params, x), expected)


@pytest.mark.parametrize("permute", [True, False])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_inverse_undoes_a_block_from_either_side(activation, permute):
    block, x = mp.CoupledBlock(1, activation, 3, gamma=1, permute=permute), normal(5, 8)
    params = shaken(block.init(8))
    assert_close(block.inverse(params, block(params, x)), x)
    assert_close(block(params, compiled(block.inverse, params, x)), x)
    single = mp.tree_map(np.float32, (params, block(params, x)))
    assert block.inverse(*single).dtype == np.float32
    assert_allclose(block.inverse(*single), x, atol=1e-4)


def test_a_block_permutes_by_its_own_seed():
    first, again, other = (block_order(mp.CoupledBlock(permutation_seed=s), 16) for s in (7, 7, 8))
    assert sorted(first) == list(range(16)) != first
    assert first == again != other


def test_no_two_blocks_share_a_permutation():
    orders = net_orders(16, 4, permutation_seed=7) + net_orders(16, 4, permutation_seed=8)
    assert len(set(map(tuple, orders))) == 8


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("width", [4, 10])
def test_a_block_keeps_volume_and_stretches_some_direction(activation, width):
    for seed in range(5):
        block = mp.CoupledBlock(activation=activation, permutation_seed=seed)
        params, row = shaken(block.init(width, seed=seed), seed), normal(width, seed=seed)
        jacobian = mp.jacobian(block, argnums=1)(params, row)
        estimate = difference_jacobian(lambda x, f=block, p=params: f(p, x), row)
        assert_allclose(jacobian, estimate, atol=1e-6)
        assert abs(np.linalg.det(jacobian)) == pytest.approx(1, abs=1e-11)
        assert np.linalg.norm(jacobian, 2) >= 1


@EMBEDDINGS
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_mlp(activation, embedding):
    net, x = mp.MLP(6, 3, activation, embedding), normal(4, 2)
    params = shaken(net.init(2, 3))
    rows = [by_hand.fourier(params["embedding"], row) for row in x] if embedding else x
    for layer, hidden in zip(params["hidden"], net.hidden(params, x), strict=True):
        rows = [by_hand.dense(layer, row, ACTIVATIONS[activation]) for row in rows]
        assert_close(hidden, rows)
    assert_close(net(params, x), [by_hand.dense(params["output"], row) for row in rows])


@EMBEDDINGS
@pytest.mark.parametrize("inputs", [2, 6])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_resnet(activation, inputs, embedding):
    net, x = mp.ResNet(6, 3, activation, embedding), normal(4, inputs)
    params, act = shaken(net.init(inputs, 3)), ACTIVATIONS[activation]
    rows = [by_hand.fourier(params["embedding"], row) for row in x] if embedding else x
    for layer, hidden in zip(params["hidden"], net.hidden(params, x), strict=True):
        rows = [np.add(by_hand.dense(layer, r, act), r if len(r) == 6 else 0) for r in rows]
        assert_close(hidden, rows)
    assert_close(net(params, x), [by_hand.dense(params["output"], row) for row in rows])


@EMBEDDINGS
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_modified_mlp(activation, embedding):
    net, x = mp.ModifiedMLP(6, 3, activation, embedding), normal(4, 2)
    params, act = shaken(net.init(2, 3)), ACTIVATIONS[activation]
    hidden, outputs = net.hidden(params, x), net(params, x)
    for n, point in enumerate(x):
        row = by_hand.fourier(params["embedding"], point) if embedding else point
        mix = by_hand.mixer(params["gates"], row, act)
        for layer, ours in zip(params["hidden"], hidden, strict=True):
            row = mix(by_hand.dense(layer, row, act))
            assert_close(ours[n], row)
        assert_close(outputs[n], by_hand.dense(params["output"], row))


@EMBEDDINGS
@pytest.mark.parametrize("lift", [True, False])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_pirate_net(activation, lift, embedding):
    net, x = mp.PirateNet(6, 6, activation, embedding, lift=lift), normal(4, 2)
    params, act = shaken(net.init(2, 3)), ACTIVATIONS[activation]
    hidden, outputs = net.hidden(params, x), net(params, x)
    assert [h.shape for h in hidden] == [(4, 6 if embedding or lift else 2)] * 2
    for n, row in enumerate(x):
        if embedding or lift:
            row = (by_hand.fourier if embedding else by_hand.dense)(params["input"], row)
        mix = by_hand.mixer(params["gates"], row, act)
        for block, ours in zip(params["blocks"], hidden, strict=True):
            row = by_hand.pirate_block(block, row, mix, act)
            assert_close(ours[n], row)
        assert_close(outputs[n], by_hand.dense(params["output"], row))


def test_a_new_pirate_net_passes_its_embedding_on_and_can_learn_not_to():
    net, x = mp.PirateNet(6, 9, embedding=mp.Fourier()), normal(4, 2)
    params = net.init(2, 1)
    assert_close(net.features(params, x), [by_hand.fourier(params["input"], row) for row in x])
    gradient = mp.grad(lambda params: np.sum(net(params, x)))(params)
    assert all(block["alpha"] != 0 for block in gradient["blocks"])


def linear_layers(tree):
    """Every dict in the tree that belongs to a Dense, in order."""
    if isinstance(tree, dict) and tree.keys() & {"w", "v"}:
        return [tree]
    parts = tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else []
    return [layer for part in parts for layer in linear_layers(part)]


@pytest.mark.parametrize("network", NETWORKS)
def test_dense_sets_every_linear_layer_and_output_only_the_last(network):
    factorised, x = mp.Dense(factorise=(1.0, 0.1)), normal(4, 2)
    net, plain = network(4, 3, dense=factorised), network(4, 3)
    params = shaken(net.init(2, 3))
    assert all(layer.keys() == {"v", "g", "b"} for layer in linear_layers(params))
    multiplied = plain.init(2, 3)
    for ours, theirs in zip(linear_layers(params), linear_layers(multiplied), strict=True):
        theirs.update(w=ours["v"] @ np.diag(ours["g"]), b=ours["b"])
    if network is mp.PirateNet:
        multiplied["blocks"][0]["alpha"] = params["blocks"][0]["alpha"]
    assert_close(net(params, x), plain(multiplied, x))

    net = network(4, 3, dense=factorised, output=mp.Dense(bias=False))
    params = shaken(net.init(2, 3))
    assert_close(net(params, x), net.features(params, x) @ params.pop("output")["w"])
    assert all(layer.keys() == {"v", "g", "b"} for layer in linear_layers(params))


def test_an_activation_may_be_a_function():
    net, x = mp.MLP(4, 1, activation=lambda z: np.exp(-z * z)), normal(3, 2)
    params = shaken(net.init(2, 1))
    rows = [by_hand.dense(params["hidden"][0], row, lambda z: math.exp(-z * z)) for row in x]
    assert_close(net(params, x), [by_hand.dense(params["output"], row) for row in rows])


@EMBEDDINGS
@pytest.mark.parametrize("output_scale", ["none", "depth", "max"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_coupled_net(activation, output_scale, embedding):
    net, x = mp.CoupledNet(8, 3, activation, output_scale, embedding), normal(4, 2)
    params, orders, act = shaken(net.init(2, 3)), net_orders(8, 3), ACTIVATIONS[activation]
    hidden, outputs = net.hidden(params, x), net(params, x)
    for n, point in enumerate(x):
        row, scales = (by_hand.fourier if embedding else by_hand.dense)(params["input"], point), []
        for block, order, ours in zip(params["blocks"], orders, hidden, strict=True):
            row, s = by_hand.coupled_block(block, row, order, 3, act)
            scales += s
            assert_close(ours[n], row)
        divisor = {"none": 1, "depth": 3, "max": 3 * max(scales)}[output_scale]
        assert_close(outputs[n], by_hand.dense(params["output"], [h / divisor for h in row]))


@pytest.mark.parametrize("gamma", [None, 1])
@pytest.mark.parametrize("permute", [True, False])
def test_the_ablations_scales_and_features_of_a_coupled_net(permute, gamma):
    net, x = mp.CoupledNet(8, 3, output_scale="max", gamma=gamma, permute=permute), normal(4, 2)
    params, orders = shaken(net.init(2, 1)), net_orders(8, 3) if permute else [range(8)] * 3
    log_scales, features = net.log_scales(params, x), net.features(params, x)
    for n, point in enumerate(x):
        row, scales = by_hand.dense(params["input"], point), []
        for block, order, ours in zip(params["blocks"], orders, log_scales, strict=True):
            row, s = by_hand.coupled_block(block, row, order, 3, math.tanh, gamma)
            scales += s
            assert_close(ours[n], np.log(s))
        assert_close(features[n], np.divide(row, 3 * max(scales)))


def test_a_new_coupled_net_has_the_right_slope_at_the_origin():
    """Zero biases put every LayerNorm at a constant row there."""
    net = mp.CoupledNet(8, 3)
    params = net.init(2, 1)
    estimate = difference_jacobian(lambda x: net(params, x), np.zeros(2), h=1e-9)
    assert_allclose(mp.jacobian(lambda x: net(params, x))(np.zeros(2)), estimate, rtol=1e-5)


@pytest.mark.parametrize("run", [compiled, interpreted])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_swish_does_not_overflow(run, dtype):
    jet = lambda x: (swish(x), mp.d(swish(x), x), mp.d(swish(x), x, 2))
    x = np.array([-800, 0, 800], dtype)
    assert_array_equal(swish(x), [0, 0, 800])
    assert_array_equal(run(jet, x), [[0, 0, 800], [0, 0.5, 1], [0, 0.5, 0]])


@pytest.mark.parametrize(
    ("layer", "inputs", "outputs", "count"),
    [
        (mp.Dense(), 3, 5, 20),
        (mp.Dense(bias=False), 3, 5, 15),
        (mp.LayerNorm(), 4, 4, 0),
        (mp.Fourier(), 3, 8, 12),
        (mp.CoupledBlock(), 8, 8, 4 * (4 * 4 + 4)),
        (mp.MLP(20, 3), 2, 1, 921),
        (mp.MLP(8, 1), 1, 1, 25),
        (mp.MLP(8, 2, embedding=mp.Fourier()), 2, 1, 8 + 2 * 72 + 9),
        (mp.CoupledNet(64, 8), 2, 1, 192 + 8 * 4 * (32 * 32 + 32) + 65),
        (mp.CoupledNet(8, 2, embedding=mp.Fourier()), 2, 3, 8 + 2 * 80 + 27),
        (mp.Dense(factorise=(1, 0.1)), 3, 5, 25),
        (mp.Periodic([None, 1, 2], trainable=[2]), 3, 4, 1 + 24),
        (mp.ResNet(20, 3), 2, 1, 921),
        (mp.ModifiedMLP(20, 3), 2, 1, 921 + 2 * 60),
        (mp.PirateNet(8, 6), 2, 1, 24 + 2 * 72 + 2 * (3 * 72 + 1) + 9),
        (mp.PirateNet(8, 3, lift=False), 2, 1, 2 * 24 + (24 + 72 + 18 + 1) + 3),
    ],
)
def test_parameter_count(layer, inputs, outputs, count):
    assert sum(leaf.size for leaf in tree_leaves(layer.init(inputs, outputs))) == count


@pytest.mark.parametrize(("inputs", "outputs"), [(200, 200), (40, 1000)])
def test_weights_start_with_glorot_variance_and_biases_at_zero(inputs, outputs):
    params, variance = mp.Dense().init(inputs, outputs), 2 / (inputs + outputs)
    assert params["w"].var() == pytest.approx(variance, rel=0.02)
    cut_off = truncnorm(-2, 2, scale=math.sqrt(variance / truncnorm(-2, 2).var()))
    assert kstest(params["w"].ravel(), cut_off.cdf).pvalue > 0.001
    assert_array_equal(params["b"], np.zeros(outputs))


def test_uniform_weights_start_within_glorots_limit():
    weights, limit = mp.Dense(start="uniform").init(40, 200)["w"], math.sqrt(6 / 240)
    assert kstest(weights.ravel(), "uniform", (-limit, 2 * limit)).pvalue > 0.001
    assert abs(weights).max() == pytest.approx(limit, rel=0.002)


@pytest.mark.parametrize("start", ["normal", "uniform"])
def test_factorised_weights_start_as_the_plain_ones_with_log_normal_gains(start):
    params = mp.Dense(start=start, factorise=(0.5, 0.1)).init(3, 2000)
    assert_close(params["v"] * params["g"], mp.Dense(start=start).init(3, 2000)["w"])
    assert kstest(np.log(params["g"]), norm(0.5, 0.1).cdf).pvalue > 0.001


@pytest.mark.parametrize("net", [network(128, 3) for network in NETWORKS])
def test_networks_start_with_glorot_variance_in_every_layer(net):
    for leaf in tree_leaves(net.init(64, 32)):
        assert leaf.var() == pytest.approx(2 / sum(leaf.shape) if leaf.ndim == 2 else 0, rel=0.08)


def test_frequencies_start_normal_with_deviation_scale():
    frequencies = mp.Fourier(4.0).init(10, 2000)["frequencies"]
    assert kstest(frequencies.ravel() / 4, "norm").pvalue > 0.001


def test_an_epsilon_too_small_for_float32_still_guards_a_constant_row():
    normalised = mp.LayerNorm(1e-50)({}, np.ones((1, 3), "float32"))
    np.testing.assert_array_equal(normalised, np.zeros((1, 3), "float32"), strict=True)
