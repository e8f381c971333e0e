"""`FittedStart`, against SciPy's least squares on all the rows at once."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import lstsq, svdvals

import minipinn as mp
from minipinn.nn.fitted import ROWS_AT_ONCE
from tests.engine.running import assert_same, compiled
from tests.nn.by_hand import NETWORKS, normal, shaken

X = normal(30, 2)
Y = np.stack([np.sin(X[:, 0]), X[:, 0] * X[:, 1]], axis=1)


@pytest.mark.parametrize("network", NETWORKS)
def test_only_the_last_layer_changes_and_it_is_the_least_squares_fit(network):
    inner = network(8, 3, embedding=mp.Fourier(), dense=mp.Dense(factorise=(1.0, 0.1)))
    net = mp.FittedStart(inner, X, Y, cutoff=1e-9)
    params, unfitted = net.init(2, 2, seed=5), replace(inner, output=mp.Dense(False)).init(2, 2, 5)
    features = inner.features(unfitted, X)
    weights = lstsq(features, Y)[0]
    assert_same(params, unfitted | {"output": {"w": weights}}, tolerance=1e-8)
    assert_allclose(net(params, X), features @ weights, atol=1e-9)
    assert_array_equal(net.features(params, X), features)
    assert_array_equal(net.hidden(params, X), inner.hidden(unfitted, X))


@pytest.mark.parametrize("rows", [3, 50, 2 * ROWS_AT_ONCE + 7], ids=["few", "some", "in-pieces"])
def test_small_singular_values_are_dropped_however_many_rows_there_are(rows):
    x = np.linspace(-1, 1, rows)[:, None]
    inner = mp.CoupledNet(12, 2, output_scale="max")  # its features are not its last hidden layer
    features, y = inner.features(inner.init(1, 1), x), np.exp(x[:, 0])
    assert svdvals(features)[-1] < 0.01 * svdvals(features)[0]
    weights = mp.FittedStart(inner, x, y, cutoff=0.01).init(1, 1)["output"]["w"]
    assert_allclose(weights[:, 0], lstsq(features, y, cond=0.01)[0], atol=1e-9)


def test_derivatives_and_float32():
    net = mp.FittedStart(mp.MLP(4, 1), X, Y)
    given = shaken(net.init(2, 2)), X[:3]
    mp.check_derivatives(lambda both: net(*both), given)
    assert_same(compiled(net, *mp.tree_map(np.float32, given)), np.float32(net(*given)))


def test_it_keeps_its_own_copy_of_the_data_and_prints_a_digest_of_them():
    x, y = X.copy(), Y.copy()
    net = mp.FittedStart(mp.MLP(), x, y)
    x[0, 0] = y[0, 0] = 9
    assert repr(net) == repr(mp.FittedStart(mp.MLP(), X, Y))
    others = [(x, Y), (X, y), (X, Y, 0.5)]
    assert all(repr(mp.FittedStart(mp.MLP(), *other)) != repr(net) for other in others)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X[:, 0], Y), r"not \(30,\) and \(30, 2\)"),
        ((X, Y[1:]), r"not \(30, 2\) and \(29, 2\)"),
        ((X, 1.0), "values of shape"),
        ((X[:0], Y[:0]), "points of shape"),
        ((X, Y * np.nan), "finite"),
        ((X * np.inf, Y), "finite"),
        ((X, Y, -1), "cutoff"),
    ],
)
def test_bad_data_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        mp.FittedStart(mp.MLP(), *arguments)


@pytest.mark.parametrize("net", [mp.MLP, mp.Dense()], ids=["class", "layer"])
def test_only_a_network_can_be_fitted(net):
    with pytest.raises(TypeError, match="takes a network"):
        mp.FittedStart(net, X, Y)


@pytest.mark.parametrize(("inputs", "outputs"), [(3, 2), (2, 1)])
def test_data_of_another_shape_than_the_network_are_refused(inputs, outputs):
    with pytest.raises(ValueError, match=f"{inputs} inputs and {outputs} outputs.*2 and 2"):
        mp.FittedStart(mp.MLP(), X, Y).init(inputs, outputs)
