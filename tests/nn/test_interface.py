"""What every layer and network promises, whatever its formula."""

import dataclasses
import pickle
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minipinn as mp
from minipinn import d
from minipinn.engine.tree import tree_leaves
from tests.engine.running import assert_same, compiled, interpreted
from tests.nn.by_hand import ACTIVATIONS, NETWORKS, normal, shaken

WIDTH = 6  # of the inputs and outputs too, so that one shape suits every layer
LAYERS = {
    "dense": mp.Dense(),
    "dense-unbiased": mp.Dense(bias=False),
    "layer-norm": mp.LayerNorm(),
    "fourier": mp.Fourier(2.0),
    "block": mp.CoupledBlock(),
    **{f"mlp-{name}": mp.MLP(WIDTH, 2, name) for name in ACTIVATIONS},
    "mlp-fourier": mp.MLP(WIDTH, 2, embedding=mp.Fourier()),
    **{f"coupled-{name}": mp.CoupledNet(WIDTH, 1, name) for name in ACTIVATIONS},
    "coupled-depth": mp.CoupledNet(WIDTH, 2, output_scale="depth"),
    "coupled-max": mp.CoupledNet(WIDTH, 2, output_scale="max"),
    "coupled-fourier": mp.CoupledNet(WIDTH, 1, embedding=mp.Fourier()),
    "coupled-ablated": mp.CoupledNet(WIDTH, 2, gamma=1, permute=False),
    "coupled-published": mp.CoupledNet.published(WIDTH, 2, scale=0.5),
    "layer-norm-gain": mp.LayerNorm(gain=True),
    "residual-fourier": mp.ResidualFourier(),
    "dense-factorised": mp.Dense(start="uniform", factorise=(0.5, 0.1)),
    "periodic": mp.Periodic([None, 2, np.pi, None, 1, None], trainable=[4, 1], then=mp.Fourier()),
    **{network.__name__: network(4, 3) for network in NETWORKS},
    "modified": mp.ModifiedMLP(4, 2, embedding=mp.Fourier(), output=mp.Dense(bias=False)),
    "pirate-unlifted": mp.PirateNet(4, 3, lift=False, dense=mp.Dense(factorise=(0.5, 0.1))),
}
every_layer = pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)


def arguments(layer, dtype=np.float64):
    params = shaken(layer.init(WIDTH, WIDTH))
    return mp.tree_map(lambda leaf: leaf.astype(dtype), (params, normal(4, WIDTH)))


@every_layer
def test_derivatives_in_parameters_and_inputs(layer):
    mp.check_derivatives(lambda both: layer(*both), arguments(layer), order=2)


@every_layer
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_compiled_equals_plain_and_keeps_the_precision(layer, dtype):
    params, x = arguments(layer, dtype)
    plain = layer(params, x)
    assert (plain.shape, plain.dtype) == ((4, WIDTH), dtype)
    assert_same(compiled(layer, params, x), plain)
    assert_same(interpreted(layer, params, x), plain)


@every_layer
def test_float32_gradients_stay_float32_and_near_float64(layer):
    gradient = mp.grad(lambda both: np.sum(np.sin(layer(*both))))
    expected = mp.tree_map(np.float32, gradient(arguments(layer)))
    assert_same(compiled(gradient, arguments(layer, np.float32)), expected, tolerance=1e-3)


@pytest.mark.parametrize(
    "layer",
    [
        mp.LayerNorm(epsilon=np.float64(1e-6)),
        mp.CoupledNet(WIDTH, depth=np.int64(2), output_scale="depth"),
        mp.MLP(np.int64(WIDTH), np.int64(2), embedding=mp.Fourier(np.float64(2))),
        mp.CoupledNet(WIDTH, 1, gamma=np.float64(1)),
        mp.Periodic(np.arange(1.0, 7.0), trainable=np.arange(2)),
        mp.Dense(factorise=np.array([1.0, 0.1])),
    ],
    ids=["epsilon", "depth", "scale", "gamma", "frequencies", "factorise"],
)
def test_settings_that_are_numpy_numbers_do_not_widen_float32(layer):
    """A sweep such as `for depth in 2 ** np.arange(6)` passes these."""
    assert layer(*arguments(layer, np.float32)).dtype == np.float32


@every_layer
def test_rows_are_independent(layer):
    params, x = arguments(layer)
    alone = [layer(params, row[None])[0] for row in x]
    assert_allclose(layer(params, x), alone, atol=1e-12)
    assert layer(params, x[:0]).shape == (0, WIDTH)


@every_layer
def test_layers_are_immutable_and_leave_their_arguments_alone(layer):
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(layer, dataclasses.fields(layer)[0].name, 2)
    assert pickle.loads(pickle.dumps(layer)) in {layer}
    given = arguments(layer)
    layer(*given)
    assert_same(given, arguments(layer), tolerance=0)


@pytest.mark.parametrize("name", [name for name in LAYERS if "layer-norm" not in name])
def test_the_seed_reaches_every_matrix(name):
    first, again, other = (tree_leaves(LAYERS[name].init(WIDTH, WIDTH, seed)) for seed in (7, 7, 8))
    for a, b in zip(first, again, strict=True):
        assert_array_equal(a, b)
    matrices = [leaf for leaf in first + other if leaf.ndim == 2]
    assert len(matrices) >= 2
    for a, b in combinations(matrices, 2):
        assert not np.isin(a, b).any()


@pytest.mark.parametrize(
    "net", [mp.MLP(6, 2, "swish", mp.Fourier()), mp.CoupledNet(6, 2, output_scale="max")]
)
def test_d_of_a_network_matches_finite_differences(net):
    params, (x, t), h = shaken(net.init(2, 1)), normal(2, 5), 1e-4
    u = lambda x, t: net(params, np.stack([x, t], axis=1))[:, 0]
    u_t, u_xx = compiled(lambda x, t: (d(u(x, t), t), d(u(x, t), x, 2)), x, t)
    assert_allclose(u_t, (u(x, t + h) - u(x, t - h)) / (2 * h), atol=1e-5)
    assert_allclose(u_xx, (u(x + h, t) - 2 * u(x, t) + u(x - h, t)) / h**2, atol=1e-5)


def test_relu_under_a_second_derivative_warns():
    net, x = mp.MLP(6, 2, "relu"), normal(5)
    params = shaken(net.init(1, 1))
    derivative = lambda order: compiled(lambda x: d(net(params, x[:, None])[:, 0], x, order), x)
    assert derivative(1).any()
    with pytest.warns(UserWarning, match="identically zero.*relu"):
        assert_array_equal(derivative(2), np.zeros(5))


@pytest.mark.parametrize(
    "net", [mp.MLP(6, 2, "relu", mp.Fourier()), mp.CoupledNet(6, 2, "relu")], ids=["mlp", "coupled"]
)
def test_relu_does_not_warn_where_something_else_gives_curvature(net):
    params = shaken(net.init(1, 1))
    assert compiled(lambda x: d(net(params, x[:, None])[:, 0], x, 2), normal(9)).any()


@pytest.mark.parametrize("width", [1, 2, 3, 7])
def test_coupling_needs_two_halves_of_at_least_two(width):
    with pytest.raises(ValueError, match=f"even width of at least 4, not {width}"):
        mp.CoupledNet(width=width)
    with pytest.raises(ValueError, match=f"even width of at least 4, not {width}"):
        mp.CoupledBlock().init(width)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mp.MLP(width=0), "width"),
        (lambda: mp.MLP(width=2.5), "width"),
        (lambda: mp.MLP(depth=0), "depth"),
        (lambda: mp.MLP(depth=True), "depth"),
        (lambda: mp.MLP(activation="tahn"), "activation 'tahn'.*tanh"),
        (lambda: mp.MLP().init(0, 1), "inputs"),
        (lambda: mp.MLP().init(1, -1), "outputs"),
        (lambda: mp.MLP(width=5, embedding=mp.Fourier()).init(1, 1), "pairs"),
        (lambda: mp.CoupledNet(depth=0), "depth"),
        (lambda: mp.CoupledNet(activation=None), "activation"),
        (lambda: mp.CoupledNet(output_scale="dept"), "output_scale 'dept'.*depth"),
        (lambda: mp.CoupledNet(permutation_seed=-1), "permutation_seed"),
        (lambda: mp.CoupledBlock().init(4, 6), "keeps its width"),
        (lambda: mp.LayerNorm().init(4, 6), "keeps its width"),
        (lambda: mp.LayerNorm(epsilon=0), "epsilon"),
        (lambda: mp.Fourier(scale=-1), "scale"),
        (lambda: mp.Fourier(scale=np.nan), "scale"),
        (lambda: mp.ResNet(width=0), "width"),
        (lambda: mp.ModifiedMLP(depth=0), "depth"),
        (lambda: mp.PirateNet(depth=4), "three layers a block.*4"),
        (lambda: mp.PirateNet(activation="tahn"), "activation 'tahn'"),
        (lambda: mp.CoupledNet(gamma=0), "gamma"),
        (lambda: mp.CoupledBlock(gamma=np.inf), "gamma"),
        (lambda: mp.Dense(start="unifrom"), "start 'unifrom'.*uniform"),
        (lambda: mp.Dense(factorise=1.0), "factorise"),
        (lambda: mp.Dense(factorise=(1, 0.1, 0)), "factorise"),
        (lambda: mp.Dense(factorise=(np.nan, 0.1)), "factorise"),
        (lambda: mp.Dense(factorise=(1, -0.1)), "deviation of factorise"),
        (lambda: mp.Periodic([0.0]), "frequency"),
        (lambda: mp.Periodic([None, 1], trainable=[0]), "input 0 has no frequency"),
        (lambda: mp.Periodic([None, 1], trainable=[2]), "input 2 has no frequency"),
        (lambda: mp.Periodic([None, 1], trainable=[False, True]), "trainable"),
        (lambda: mp.Periodic([1]).init(2, 4), "each of 2 inputs, but has 1"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mp.MLP(dense=mp.Dense), "dense must have"),
        (lambda: mp.PirateNet(dense=None), "dense must have"),
        (lambda: mp.CoupledBlock(dense="dense"), "dense must have"),
        (lambda: mp.CoupledNet(output=mp.Dense), "output must have"),
        (lambda: mp.Periodic([1], then=mp.Fourier), "then must have"),
        (lambda: mp.Periodic(np.pi), "frequencies must be a list"),
        (lambda: mp.Periodic([1], trainable=True), "trainable must be a list"),
    ],
)
def test_arguments_of_the_wrong_kind_are_named(make, message):
    with pytest.raises(TypeError, match=message):
        make()


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        (mp.Dense(), "Dense(bias=True)"),
        (mp.Dense(factorise=[1.0, 0.1]), "Dense(bias=True, factorise=(1.0, 0.1))"),
        (mp.MLP(), "MLP(width=20, depth=3, activation='tanh', embedding=None)"),
        (
            mp.ResNet(dense=mp.Dense(), output=mp.Dense(False)),
            "ResNet(width=20, depth=3, activation='tanh', output=Dense(bias=False), "
            "embedding=None)",
        ),
        (
            mp.CoupledNet(permute=False),
            "CoupledNet(width=64, depth=8, activation='tanh', output_scale='none', "
            "embedding=None, permutation_seed=0, permute=False)",
        ),
        (mp.Redraw(), "Redraw(every=None, adaptive=True)"),
        (mp.Redraw(independent=True), "Redraw(every=None, adaptive=True, independent=True)"),
    ],
)
def test_keyword_only_settings_print_only_where_they_are_set(settings, text):
    """A checkpoint knows its run by this text."""
    assert repr(settings) == text
    assert eval(text, vars(mp)) == settings


@pytest.mark.parametrize("network", NETWORKS)
def test_an_embedding_that_is_not_a_layer_is_named(network):
    for embedding in (mp.Fourier, "fourier"):
        with pytest.raises((TypeError, ValueError), match="embedding"):
            network(embedding=embedding).init(1, 1)


@pytest.mark.parametrize("network", NETWORKS)
def test_parameters_of_another_depth_are_refused(network):
    with pytest.raises(ValueError, match="for depth 3, not depth 6"):
        network(4, depth=6)(network(4, depth=3).init(1, 1), normal(3, 1))


@pytest.mark.parametrize(
    "net",
    [
        *(network(4, 3) for network in NETWORKS),
        mp.MLP(embedding=mp.Fourier()),
        mp.MLP(embedding=mp.Periodic([None, 1])),
    ],
)
@pytest.mark.parametrize("shape", [(5,), (5, 3), (2, 5)])
def test_points_of_the_wrong_shape_are_refused_with_both_shapes(net, shape):
    with pytest.raises(ValueError, match=r"\(N, 2\)") as error:
        net(net.init(2, 1), np.zeros(shape))
    assert str(shape) in str(error.value)
