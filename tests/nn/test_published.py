"""The options that make the network of the CoupledNet authors' code."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minipinn as mp
from tests.nn import by_hand
from tests.nn.by_hand import difference_jacobian, normal, shaken


def count(params):
    sizes = []
    mp.tree_map(lambda leaf: sizes.append(leaf.size), params)
    return sum(sizes)


@pytest.mark.parametrize(
    ("depth", "recorded"), [(4, 76_674), (8, 144_514), (16, 280_194), (24, 415_874)]
)
def test_the_parameters_are_as_many_as_the_authors_record(depth, recorded):
    assert count(mp.CoupledNet.published(depth=depth).init(2, 1)) == recorded


def test_the_gain_starts_at_one_and_multiplies_each_feature():
    norm, x = mp.LayerNorm(gain=True), normal(5, 4)
    assert_allclose(norm(norm.init(4), x), mp.LayerNorm()({}, x))
    gain = np.array([2.0, -1.0, 0.5, 0.0])
    assert_allclose(norm({"gain": gain}, x), [gain * by_hand.layer_norm(row) for row in x])


def test_the_whole_network_by_hand():
    net, x = mp.CoupledNet.published(width=6, depth=2, scale=1.0), normal(5, 2)
    params = shaken(net.init(2, 1))

    def at_one_point(row):
        h = by_hand.dense(params["input"]["dense"], row)
        h = np.add(h, by_hand.fourier(params["input"]["fourier"], h))
        for number, block in enumerate(params["blocks"]):
            order = np.random.default_rng(number).permutation(6)
            h, _ = by_hand.coupled_block(block, h, order, 2, math.tanh)
        return by_hand.dense(params["output"], h)

    assert_allclose(net(params, x), [at_one_point(row) for row in x], atol=1e-12)


def test_the_frequencies_have_the_given_scale():
    params = mp.CoupledNet.published(depth=1, scale=3.0).init(2, 1)
    assert params["input"]["fourier"]["frequencies"].std() == pytest.approx(3.0, rel=0.03)


def test_a_network_starts_the_same_with_the_gain_and_without():
    plain, gained, x = mp.CoupledNet(8, 3), mp.CoupledNet(8, 3, gain=True), normal(5, 2)
    assert_allclose(gained(gained.init(2, 1), x), plain(plain.init(2, 1), x))


@pytest.mark.parametrize(("gain", "keeps_volume"), [([3, 3, 3], True), ([3, 1, -2], False)])
def test_unequal_gains_change_the_volume_but_the_block_stays_invertible(gain, keeps_volume):
    block, row = mp.CoupledBlock(gain=True), normal(6)
    params = shaken(block.init(6)) | {"gain": np.array(gain, float)}
    volume = abs(np.linalg.det(difference_jacobian(lambda x: block(params, x), row)))
    _, scales = by_hand.coupled_block(
        params, row, np.random.default_rng(0).permutation(6), 1, math.tanh
    )
    assert volume == pytest.approx(math.prod(scales), rel=1e-6)
    assert (abs(volume - 1) < 1e-3) == keeps_volume
    assert_allclose(block.inverse(params, block(params, row)), row)


def test_cosine_decay_begins_when_the_warm_up_ends():
    schedule = mp.CosineDecay(5.0, 6, final=1.0, warmup=10)
    rates = {0: 0, 4: 2, 10: 5, 12: 4, 14: 2, 16: 1, 99: 1}
    assert {step: schedule(step) for step in rates} == pytest.approx(rates)


def test_an_option_shows_only_where_it_is_set_so_that_checkpoints_resume():
    assert repr(mp.LayerNorm()) == "LayerNorm(epsilon=1e-06)"
    assert repr(mp.CosineDecay(0.1, 5)) == "CosineDecay(rate=0.1, steps=5, final=0.0)"
    assert "gain" not in repr(mp.CoupledNet()) + repr(mp.CoupledBlock())
    assert "gain=True" in repr(mp.CoupledNet(gain=True))
    assert "warmup=2" in repr(mp.CosineDecay(0.1, 5, warmup=2))
    assert list(mp.CoupledBlock().init(4)) == ["s", "t"]


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda: mp.ResidualFourier(0.0), ValueError, "scale"),
        (lambda: mp.ResidualFourier(dense=mp.Dense), TypeError, "dense"),
        (lambda: mp.ResidualFourier().init(2, 5), ValueError, "pairs"),
        (lambda: mp.CoupledNet.published(width=7), ValueError, "even width"),
        (lambda: mp.CosineDecay(1.0, 10, warmup=-1), ValueError, "warmup"),
    ],
)
def test_bad_settings_are_named(make, error, cause):
    with pytest.raises(error, match=cause):
        make()


@pytest.mark.parametrize("gain", [True, False])
def test_parameters_of_the_other_form_are_refused(gain):
    params = mp.CoupledNet(4, 1, gain=not gain).init(2, 1)
    with pytest.raises(ValueError, match=f"these parameters are for gain={not gain}"):
        mp.CoupledNet(4, 1, gain=gain)(params, normal(3, 2))
