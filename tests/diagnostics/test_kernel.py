"""The tangent kernel against finite differences, and its spectra against SciPy's transform."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.fft import dct
from scipy.linalg import svd

import minipinn as mp
from minipinn import d
from minipinn.diagnostics import kernel, kernel_spectra, tangent_kernel
from minipinn.engine.tree import ravel_pytree, unravel_pytree
from tests.nn.by_hand import NETWORKS, normal, shaken

X = normal(5, 2)
NETS = {
    **{network.__name__: network(4, 3) for network in NETWORKS},
    "learnt-period": mp.MLP(
        4, 1, embedding=mp.Periodic([None, 2.0], [1]), dense=mp.Dense(factorise=(0.5, 0.1))
    ),
    "fitted": mp.FittedStart(mp.MLP(4, 1), X, X[:, 0]),
}


def by_differences(f, params, x, h=1e-6):
    theta, at = ravel_pytree(params), lambda theta: np.ravel(f(unravel_pytree(theta, params), x))
    columns = np.array([at(theta + v) - at(theta - v) for v in h * np.eye(len(theta))]) / (2 * h)
    return columns.T @ columns


@pytest.mark.parametrize("net", NETS.values(), ids=NETS)
def test_the_kernel_of_a_network(net):
    params = shaken(net.init(2, 1))
    assert_allclose(tangent_kernel(net, params, X), by_differences(net, params, X), rtol=1e-6)


@pytest.mark.parametrize("inputs", [1, 2])
@pytest.mark.parametrize("column", [False, True])
def test_the_kernel_of_a_residual(column, inputs):
    net, x = mp.MLP(3, 1), X[:, :inputs]
    params = shaken(net.init(inputs, 1))

    def residual(params, x):
        u = net(params, x)[:, 0]
        return u + (d(u, x[:, 0], 2) if column else d(u, x, 2)[:, 0])

    def by_hand(params, x):
        (layer,), last = params["hidden"], params["output"]
        h = np.tanh(x @ layer["w"] + layer["b"])
        return (h - 2 * h * (1 - h**2) * layer["w"][0] ** 2) @ last["w"] + last["b"]

    expected = by_differences(by_hand, params, x)
    assert_allclose(tangent_kernel(residual, params, x), expected, rtol=1e-6)


def test_neither_chunks_nor_float32_change_the_kernel(monkeypatch):
    net = mp.MLP(4, 1)
    params = shaken(net.init(2, 1))
    expected = tangent_kernel(net, params, X)
    single = tangent_kernel(net, *mp.tree_map(np.float32, (params, X)))
    assert_allclose(single, expected, rtol=1e-5)
    monkeypatch.setattr(kernel, "CHUNK_BYTES", 2 * 8 * ravel_pytree(params).size)
    assert_allclose(tangent_kernel(net, params, X), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("outputs", "points", "message"),
    [
        (2, [0.0, 1.0], "one number for each point, not 2"),
        (1, np.zeros(20_000), "20,000 points: 3,200,000,000 is over"),
        (1, [np.inf], "finite"),
    ],
)
def test_a_kernel_that_cannot_be_made_is_refused(outputs, points, message):
    with pytest.raises(ValueError, match=message):
        tangent_kernel(mp.MLP(), mp.MLP().init(1, outputs), points)


@pytest.mark.parametrize("size", [16, 17])
def test_spectra_are_the_cosine_transforms_of_the_leading_eigenvectors(size):
    root = normal(size, 6)
    vectors, values, _ = svd(root)
    eigenvalues, cycles, power = kernel_spectra(root @ root.T, count=4)
    assert_allclose(eigenvalues, values[:4] ** 2)
    assert_allclose(power, dct(vectors.T[:4], norm="ortho") ** 2, atol=1e-12)
    assert_allclose(power.sum(axis=1), 1)
    assert_allclose(cycles, np.linspace(0, (size - 1) / 2, size))


def test_the_kernel_of_a_cosine_series_shows_its_waves_strongest_first():
    series = lambda a, x: np.cos(2 * np.pi * x * np.array([7, 1.5, 12])) @ (a * np.array([3, 1, 2]))
    spectra = kernel_spectra(tangent_kernel(series, np.ones(3), (np.arange(32) + 0.5) / 32))
    assert spectra.cycles[spectra.power.argmax(axis=1)].tolist() == [7, 12, 1.5]
    assert_allclose(spectra.eigenvalues, 16 * np.array([9, 4, 1]))


@pytest.mark.parametrize(
    ("matrix", "count", "message"),
    [
        (np.ones((4, 5)), 3, "square"),
        (np.ones(4), 3, "square"),
        (np.eye(2), 3, "at least 3 rows"),
        (np.eye(2), 0, "count"),
    ],
)
def test_spectra_of_what_is_not_a_kernel_are_refused(matrix, count, message):
    with pytest.raises(ValueError, match=message):
        kernel_spectra(matrix, count)
