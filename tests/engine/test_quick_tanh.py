"""The quick formula for a layer's tanh."""

import numpy as np

import minipinn as mp
from minipinn.engine.compiler.quick_tanh import quick_tanh, with_quick_tanh
from minipinn.engine.graph import placeholder


def test_it_is_within_rounding_of_tanh_even_where_the_exponential_overflows():
    x = np.concatenate([np.linspace(-25, 25, 20_001), [0, 1e-300, 400, -400, np.inf, -np.inf]])
    np.testing.assert_allclose(mp.jit(quick_tanh)(x), np.tanh(x), rtol=0, atol=5e-16)
    assert np.isnan(mp.jit(quick_tanh)(np.array([np.nan]))).all()


def test_its_derivatives_match_differences():
    mp.check_derivatives(lambda x: np.sum(quick_tanh(x)), np.array([0.3, -1.2]), order=3)


def test_float32_keeps_the_exact_tanh():
    x = placeholder((4, 4), np.float32)
    layer = np.tanh(x @ x + 1)
    assert with_quick_tanh([layer])[0] is layer
