"""Every diagnostic takes arrays on the GPU, and gives what it gives for NumPy's."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import minipinn as mp
from minipinn import diagnostics
from minipinn.backend import backend_of
from minipinn.engine.tree import tree_leaves

pytestmark = pytest.mark.usefixtures("gpu")
NET, X = mp.MLP(4, 2), np.linspace(-1, 1, 12)
PARAMS = NET.init(1, 1)
LAYERS = NET.hidden(PARAMS, X[:, None])


def drawn(x, layers):
    axes = diagnostics.plot_basis(x, layers, Figure().subplots(1, len(layers) + 1))
    return [line.get_xydata() for ax in axes for line in ax.lines]


CALLS = {
    "basis": (diagnostics.basis, LAYERS[0]),
    "plot_basis": (drawn, X, LAYERS),
    "derivative_norms": (diagnostics.derivative_norms, lambda depth: NET, [2], X, [0]),
    "layer_singular_values": (diagnostics.layer_singular_values, NET, PARAMS, X),
    "tangent_kernel": (diagnostics.tangent_kernel, NET, PARAMS, X),
    "kernel_spectra": (diagnostics.kernel_spectra, LAYERS[0] @ LAYERS[0].T),
    "prune": (lambda *args: diagnostics.prune(*args)[2:], NET, PARAMS, X),
}


@pytest.mark.parametrize("name", diagnostics.__all__)
def test_arrays_on_the_gpu_give_the_same_numpy_results(name):
    f, *args = CALLS[name]
    result = f(*mp.to_device(args, "gpu"))
    assert backend_of(*tree_leaves(result)).name == "cpu"
    np.testing.assert_equal(result, f(*args))


def test_pruned_parameters_stay_where_the_others_were():
    smaller = diagnostics.prune(NET, mp.to_device(PARAMS, "gpu"), X).params
    assert {backend_of(leaf).name for leaf in tree_leaves(smaller)} == {"gpu"}
    np.testing.assert_equal(mp.to_device(smaller, "cpu"), diagnostics.prune(NET, PARAMS, X).params)
