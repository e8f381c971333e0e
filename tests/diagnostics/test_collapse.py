"""`basis` and `plot_basis`, on layers whose clones, mirrors and dead neurons are known."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.linalg import svdvals

import minipinn as mp
from minipinn.diagnostics import basis, plot_basis

X = np.linspace(-1, 1, 101)
# Neuron 2 repeats 0, 3 mirrors 1, 4 is saturated and 5 is silent.
LAYER = {"w": np.array([[6, 9, 6.01, -9, 0.1, 0, 8]]), "b": np.array([3, -4, 3, 4, 9, 0, 0.0])}
(FEATURES,) = mp.MLP(7, 1).hidden({"hidden": [LAYER]}, X[:, None])


@pytest.mark.parametrize("size", [1, 1e-9, 1e9])
def test_clones_mirrors_and_dead_neurons_by_index(size):
    found = basis(size * FEATURES)
    assert (found.duplicates, found.mirrored, found.dead) == ([(0, 2)], [(1, 3)], [4, 5])
    assert found.rank == 4  # three steps and a constant
    np.testing.assert_allclose(found.singular_values / size, svdvals(FEATURES), atol=1e-12)


def test_the_thresholds():
    assert basis(FEATURES, tolerance=1e-6).rank == 5
    correlation = np.corrcoef(FEATURES[:, 0], FEATURES[:, 6])[0, 1]
    assert (0, 6) in basis(FEATURES, likeness=correlation - 1e-9).duplicates
    assert (0, 6) not in basis(FEATURES, likeness=correlation + 1e-9).duplicates


def test_distinct_neurons_and_a_layer_of_zeros():
    assert basis(np.sin(np.outer(X, np.pi * np.arange(1, 6))))[1:] == (5, [], [], [])
    assert basis(np.zeros((9, 2), int))[1:] == (0, [], [], [0, 1])


def test_a_relu_that_never_fires_is_dead_and_a_multiple_is_a_duplicate():
    found = basis(np.maximum(np.column_stack([X, 3 * X, -X, X - 2]), 0).astype(np.float32))
    assert found[1:] == (2, [(0, 1)], [], [3])


@pytest.mark.parametrize(
    ("features", "options", "message"),
    [
        (X, {}, r"\(N, width\)"),
        ([FEATURES, FEATURES], {}, "one layer"),
        (FEATURES[:1], {}, "two or more points"),
        (FEATURES * np.nan, {}, "finite"),
        (FEATURES, {"tolerance": 0}, "tolerance"),
        (FEATURES, {"likeness": 1}, "likeness"),
    ],
)
def test_bad_input_is_named(features, options, message):
    with pytest.raises(ValueError, match=message):
        basis(features, **options)


def test_the_plot_sorts_its_points_and_labels_the_redundant_neurons():
    order = np.random.default_rng(0).permutation(len(X))
    neurons, spectrum = plot_basis(X[order], [FEATURES[order]], Figure().subplots(1, 2))
    assert neurons.get_title() == "Layer 1: rank 4 of 7"
    labels = [line.get_label() for line in neurons.lines]
    assert labels == ["0", "1", "2: repeats 0", "3: mirrors 1", "4: dead", "5: dead", "6"]
    np.testing.assert_array_equal([line.get_ydata() for line in neurons.lines], FEATURES.T)
    expected = svdvals(FEATURES)
    np.testing.assert_allclose(spectrum.lines[0].get_ydata(), expected / expected[0], atol=1e-14)
    spectrum.set_xlim(1, 3)
    assert not np.any(spectrum.get_xticks() % 1)


@pytest.mark.parametrize("layers", [[], FEATURES, [FEATURES[:50]], [FEATURES, FEATURES[:50]]])
def test_the_plot_needs_a_list_of_layers_as_long_as_x(layers):
    with pytest.raises(ValueError, match=r"shape \(101, width\)"):
        plot_basis(X, layers)
