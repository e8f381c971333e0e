"""The depth diagnostics, against finite differences of layers that are written out by hand."""

import math
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import svdvals

import minipinn as mp
from minipinn.diagnostics import derivative_norms, layer_singular_values
from tests.nn import by_hand
from tests.nn.by_hand import NETWORKS, difference_jacobian, normal, shaken

X = normal(3, 2)
NETS = {
    **{kind.__name__: kind(6, 3) for kind in (mp.MLP, mp.ResNet, mp.ModifiedMLP, mp.CoupledNet)},
    "PirateNet": mp.PirateNet(6, 6),
    "unlifted": mp.PirateNet(6, 6, lift=False),
    "unpermuted": mp.CoupledNet(6, 3, permute=False),
    "embedded": mp.ModifiedMLP(6, 2, embedding=mp.Periodic([None, 2.0], then=mp.Fourier())),
}


@pytest.mark.parametrize("network", NETWORKS)
def test_derivative_norms(network):
    def expected(net, seed):
        u = partial(net, net.init(2, 1, seed))
        return np.mean([np.linalg.norm(difference_jacobian(u, row)) for row in X])

    norms = derivative_norms(partial(network, 6), iter([3, 6]), X, seeds=iter([4, 0, 9]))
    wanted = [[expected(network(6, depth), seed) for seed in (4, 0, 9)] for depth in (3, 6)]
    assert_allclose(norms, wanted, rtol=1e-6)


def later_layer(net, params, index, point):
    """Layer `index` as a function of the layer before, with the gates held at this point."""
    act = math.tanh
    if isinstance(net, mp.CoupledNet):
        block = mp.CoupledBlock(net.depth, permutation_seed=index, permute=net.permute)
        return partial(block, params["blocks"][index])
    if isinstance(net, mp.PirateNet):
        embedded = by_hand.dense(params["input"], point) if net.lift else point
        mix = by_hand.mixer(params["gates"], embedded, act)
        return lambda h: by_hand.pirate_block(params["blocks"][index], h, mix, act)
    activated = lambda h: by_hand.dense(params["hidden"][index], h, act)
    if isinstance(net, mp.ModifiedMLP):
        embedded = net.embedding(params["embedding"], point) if net.embedding else point
        return lambda h: by_hand.mixer(params["gates"], embedded, act)(activated(h))
    return (lambda h: h + activated(h)) if isinstance(net, mp.ResNet) else activated


@pytest.mark.parametrize("net", NETS.values(), ids=NETS)
def test_layer_singular_values(net):
    params = shaken(net.init(2, 1))
    values, hidden = layer_singular_values(net, params, X), net.hidden(params, X)
    assert len(values) == len(hidden) > 1
    for n, point in enumerate(X):
        first = difference_jacobian(lambda x: net.hidden(params, x)[0], point)
        assert_allclose(values[0][n], svdvals(first), atol=1e-7)
        for index in range(1, len(hidden)):
            layer = partial(np.apply_along_axis, later_layer(net, params, index, point), 1)
            jacobian = difference_jacobian(layer, hidden[index - 1][n])
            assert_allclose(values[index][n], svdvals(jacobian), atol=1e-7)


def test_the_blocks_of_a_new_pirate_net_are_identities():
    net = mp.PirateNet(4, 9)
    assert_allclose(layer_singular_values(net, net.init(2, 1), X)[1:], np.ones((2, 3, 4)))


def test_a_fitted_start_shows_the_layers_of_its_network():
    fitted = lambda depth: mp.FittedStart(mp.MLP(4, depth), X, X[:, 0])
    params = fitted(2).init(2, 1)
    ours, theirs = (layer_singular_values(net, params, X)[1] for net in (fitted(2), mp.MLP(4, 2)))
    assert_allclose(ours, theirs)
    slope = difference_jacobian(partial(fitted(2), params), X[0])
    assert_allclose(derivative_norms(fitted, [2], X[:1], [0]), [[np.linalg.norm(slope)]], rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("points", [[1, 2], np.float32([1, 2])], ids=["whole", "float32"])
def test_a_flat_list_of_any_type_is_one_input(points, dtype):
    net = mp.MLP(4, 2)
    params, column = net.init(1, 1), np.array([[1.0], [2.0]])
    found = layer_singular_values(net, mp.tree_map(dtype, params), points)
    for ours, theirs in zip(found, layer_singular_values(net, params, column), strict=True):
        assert_allclose(ours, theirs, atol=1e-5)
    norms = partial(derivative_norms, partial(mp.MLP, 4), [2], seeds=[0])
    assert_allclose(norms(points), norms(column), rtol=1e-5)


@pytest.mark.parametrize(
    ("points", "message"),
    [([], "empty"), (0.5, "shape"), (np.zeros((2, 2, 1)), "shape"), ([0, np.nan], "finite")],
)
def test_bad_points_are_refused(points, message):
    with pytest.raises(ValueError, match=message):
        derivative_norms(partial(mp.MLP, 4), [2], points)
    with pytest.raises(ValueError, match=message):
        layer_singular_values(mp.MLP(), mp.MLP().init(1, 1), points)


def test_what_is_not_a_network_is_refused():
    with pytest.raises(TypeError, match="the network for each depth"):
        derivative_norms(lambda depth: mp.MLP, [2], X)
    with pytest.raises(TypeError, match="no `hidden`"):
        layer_singular_values(mp.Dense(), mp.Dense().init(2, 1), X)
