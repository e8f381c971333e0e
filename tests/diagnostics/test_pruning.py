"""`prune`, on networks with known redundancy, and against SciPy's factorisations."""

import numpy as np
import pytest
from scipy.linalg import qr, svdvals

import minipinn as mp
from minipinn.diagnostics import prune
from minipinn.engine.tree import tree_leaves

POINTS = np.random.default_rng(0).uniform(-1, 1, (200, 2))


def random_params(net, outputs=1):
    rng = np.random.default_rng(1)
    return mp.tree_map(lambda leaf: rng.normal(size=leaf.shape), net.init(2, outputs))


@pytest.mark.parametrize("bias", [True, False])
def test_clones_mirrors_and_silent_neurons_go_and_the_function_stays(bias):
    net = mp.MLP([6, 5], 2, output=mp.Dense(bias))
    params = random_params(net, outputs=2)
    for layer, copies in zip(
        params["hidden"], [[(3, 0, 1), (4, 1, -1), (5, 2, 0)], [(4, 0, -1)]], strict=True
    ):
        for neuron, source, sign in copies:
            for leaf in layer.values():
                leaf[..., neuron] = sign * leaf[..., source]
    before = mp.tree_map(np.copy, params)

    smaller = prune(net, params, POINTS, tolerance=1e-8)
    assert smaller.net == mp.MLP([3, 4], 2, output=mp.Dense(bias))
    assert (
        sorted(neuron % 3 for neuron in smaller.kept[0]) == [0, 1, 2] and 5 not in smaller.kept[0]
    )
    assert smaller.change < 1e-12
    elsewhere = 3 * POINTS[::-1]
    np.testing.assert_allclose(smaller.net(smaller.params, elsewhere), net(params, elsewhere), 1e-9)
    mp.tree_map(np.testing.assert_array_equal, params, before)


@pytest.mark.parametrize("tolerance", [1e-1, 1e-2, 1e-3])
def test_it_keeps_the_pivots_of_qr_and_reports_the_true_change(tolerance):
    net = mp.MLP(24, 2)
    params = net.init(2, 1)
    smaller = prune(net, params, POINTS, tolerance)
    for kept, features in zip(smaller.kept, net.hidden(params, POINTS), strict=True):
        values, pivots = svdvals(features), qr(features, mode="r", pivoting=True)[1]
        assert kept == sorted(pivots[: np.sum(values > tolerance * values[0])])
    old, new = net(params, POINTS), smaller.net(smaller.params, POINTS)
    assert smaller.change == pytest.approx(np.linalg.norm(new - old) / np.linalg.norm(old))
    # The output is the best that the kept neurons allow: its error is orthogonal to them all.
    kept_features = smaller.net.features(smaller.params, POINTS)
    np.testing.assert_allclose(kept_features.T @ (new - old), 0, atol=1e-10)


@pytest.mark.parametrize(
    "net",
    [
        mp.MLP(3, 2, "relu"),
        mp.MLP(3, 2, dense=mp.Dense(bias=False)),
        mp.MLP(3, 2, dense=mp.Dense(factorise=(1.0, 0.1))),
    ],
    ids=["relu", "no biases", "factorised"],
)
def test_other_kinds_of_mlp_in_float32(net):
    params = mp.tree_map(lambda leaf: leaf.astype(np.float32), random_params(net))
    smaller = prune(net, params, POINTS, 1e-6)
    assert {leaf.dtype.name for leaf in tree_leaves(smaller.params)} == {"float32"}
    np.testing.assert_allclose(smaller.net(smaller.params, POINTS), net(params, POINTS), atol=1e-5)


def test_a_network_of_zeros_keeps_one_neuron():
    net = mp.MLP(4, 2)
    smaller = prune(net, mp.tree_map(np.zeros_like, net.init(1, 1)), POINTS[:, 0])
    assert (smaller.net, smaller.change) == (mp.MLP(1, 2), 0)


@pytest.mark.parametrize(
    ("net", "points", "message"),
    [
        (mp.ResNet(4, 2), POINTS, "prune takes an MLP"),
        (mp.MLP(4, 2, embedding=mp.Fourier()), POINTS, "no embedding"),
        (mp.MLP(4, 2), POINTS[:7], "too few"),
        (mp.MLP(4, 2), POINTS[:, 0], r"shape \(N, 2\)"),
    ],
)
def test_bad_input_is_named(net, points, message):
    with pytest.raises((TypeError, ValueError), match=message):
        prune(net, net.init(2, 1), points)
