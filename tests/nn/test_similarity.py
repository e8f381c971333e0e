"""The similarity loss, against a loop over the pairs of neurons."""

import math
from functools import partial
from itertools import permutations

import numpy as np
import pytest

import minipinn as mp
from tests.engine.running import assert_same, compiled
from tests.nn.by_hand import normal

every_form = pytest.mark.parametrize("form", ["paper", "pair", "signed"])
every_distance = pytest.mark.parametrize("distance", ["l2", "l1"])


def by_pairs(features, sigma, form, distance):
    power, pairs = {"l2": 2, "l1": 1}[distance], list(permutations(features.T.tolist(), 2))

    def exponents(sign):
        for first, second in pairs:
            gaps = [abs(a + sign * b) ** power for a, b in zip(first, second, strict=True)]
            yield -sum(gaps) / len(gaps) / (2 * sigma)

    if form == "paper":
        return math.exp(sum(exponents(-1)))
    mirrored = sum(map(math.exp, exponents(1))) if form == "signed" else 0
    return (sum(map(math.exp, exponents(-1))) + mirrored) / len(pairs)


@every_form
@every_distance
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_values_plain_and_compiled(form, distance, dtype):
    features = (0.4 * normal(7, 4)).astype(dtype)
    loss = partial(mp.similarity_loss, sigma=1.5, form=form, distance=distance)
    expected = dtype(by_pairs(features, 1.5, form, distance))
    assert expected > 0.1
    assert_same(loss(features), expected)
    assert_same(compiled(loss, features), expected)
    assert compiled(mp.grad(loss), features).dtype == dtype


def test_the_default_is_the_printed_equation():
    features = 0.05 * normal(7, 3)
    assert mp.similarity_loss(features) == pytest.approx(by_pairs(features, 0.01, "paper", "l2"))


@every_form
@every_distance
def test_derivatives_in_features_and_in_a_networks_parameters(form, distance):
    loss = partial(mp.similarity_loss, sigma=1.5, form=form, distance=distance)
    mp.check_derivatives(loss, 0.4 * normal(7, 4), order=2)
    net = mp.MLP(3, 1)
    through = lambda params: loss(net.hidden(params, normal(5, 1))[0])
    mp.check_derivatives(through, net.init(1, 1), order=2)


def test_one_distinct_neuron_hides_seven_clones_from_the_printed_form_only():
    clone, other = normal(2, 50)
    features = np.stack([clone] * 7 + [other], axis=1)
    assert mp.similarity_loss(features, form="paper") < 1e-100
    assert mp.similarity_loss(features, form="pair") == pytest.approx(7 * 6 / (8 * 7))


def test_only_the_signed_form_sees_a_mirrored_neuron():
    features = normal(50, 1) * [1, -1]
    assert mp.similarity_loss(features, form="pair") < 1e-20
    assert mp.similarity_loss(features, form="signed") == pytest.approx(1)


@every_form
@pytest.mark.parametrize("size", [1, 30, 300])
def test_exact_clones_score_one_in_float32_however_large(form, size):
    """a² + b² − 2ab loses its digits just where the neurons are alike."""
    features = np.tile(size * normal(500, 1), 4).astype(np.float32)
    loss = partial(mp.similarity_loss, form=form)
    assert loss(features) == pytest.approx(1, abs=1e-3)
    assert compiled(loss, features) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("form", "expected"), [("paper", 1), ("pair", 0), ("signed", 0)])
def test_one_neuron_has_no_pairs(form, expected):
    value, gradient = mp.value_and_grad(partial(mp.similarity_loss, form=form))(normal(5, 1))
    assert value == expected
    assert not gradient.any()


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((5,), {}, r"\(N, width\)"),
        ((0, 3), {}, r"\(N, width\)"),
        ((2, 5, 3), {}, r"\(N, width\)"),
        ((5, 3), {"sigma": 0}, "sigma"),
        ((5, 3), {"form": "pairs"}, "form 'pairs'.*pair"),
        ((5, 3), {"distance": "l3"}, "distance"),
    ],
)
def test_bad_arguments_are_named(shape, options, message):
    with pytest.raises(ValueError, match=message):
        mp.similarity_loss(np.ones(shape), **options)
