"""Choices, tables and small matrices give NumPy's values, and derivatives that match them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minipinn as mp
from tests.devices import on_device

RNG = np.random.default_rng(0)
X, A = RNG.uniform(-2, 2, 7), RNG.normal(size=(5, 3, 3)) + 3 * np.eye(3)
XP, FP = np.array([-1.5, -0.2, 0.1, 0.9, 1.4]), np.array([2.0, 1, 4, 3, 0])
CASES = {
    "select": (lambda x: np.select([x < -1, x < 1], [x**2, np.sin(x)], 7), X),
    "piecewise": (lambda x: np.piecewise(x, [x < 1, x < -1], [np.cos, 2, lambda z: z**3]), X),
    "polyval": (lambda x: np.polyval([1, -2, 3], x) + np.polyval(x[:3], 0.5), X),
    "sinc": (np.sinc, np.append(X, [0, 1e-9, 0.31])),
    "interp": (lambda x: np.interp(x, XP, FP) + np.interp(x, XP, FP, left=-1, right=9), X),
    "periodic interp": (lambda x: np.interp(3 * x, XP, FP, period=4), X),
    "interp of learnt values": (lambda fp: np.interp(X, XP, fp), FP),
    "searchsorted": (lambda x: x * np.searchsorted(XP, x), X),
    "det": (lambda a: np.linalg.det(a) + np.linalg.det(a[:, :2, :2]), A),
    "inv": (lambda a: np.linalg.inv(a) + np.linalg.inv(a[:, :1, :1]), A),
    "solve": (lambda a: np.linalg.solve(a, a.mT) + np.linalg.solve(A, a), A),
    "vecdot": (lambda a: np.vecdot(a, a[:, :1]), A),
    "einsum": (lambda a: np.einsum("nij,nkj,k->nki", a, a, X[:3]), A),
    "einsum's trace": (lambda a: np.einsum("...ii", a), A),
    "einsum's own order": (
        lambda a: np.einsum("...ji,...j", a, a[0, 0]) + np.einsum("ba", a[0])[0],
        A,
    ),
}


@pytest.mark.parametrize(("f", "x"), CASES.values(), ids=CASES)
def test_values_and_a_directional_derivative(f, x):
    direction = np.random.default_rng(1).normal(size=x.shape)
    value, change = on_device(mp.jit(lambda x, v: mp.jvp(f, x, v)))(x, direction)
    assert_allclose(value, f(x), rtol=1e-12, atol=1e-14)
    assert_allclose(change, (f(x + 1e-6 * direction) - f(x - 1e-6 * direction)) / 2e-6, atol=1e-6)


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_takes_numpys_side_at_a_tie(side):
    x = np.r_[XP, -9, 9]
    assert_allclose(mp.jit(lambda x: np.searchsorted(XP, x, side))(x), np.searchsorted(XP, x, side))


def test_sinc_is_smooth_at_zero():
    assert mp.grad(mp.grad(np.sinc))(0.0) == pytest.approx(-(np.pi**2) / 3)


def test_d_follows_a_mask_through_a_matrix_product():
    leaky = lambda x: np.sum(np.maximum(z := np.sin(x[:, None] * A[0, 0]) @ A[1], 0.1 * z) ** 3, 1)
    second = mp.jit(lambda x: mp.d(mp.d(leaky(x), x), x))(X)
    assert_allclose(second, (leaky(X + 1e-4) - 2 * leaky(X) + leaky(X - 1e-4)) / 1e-8, rtol=1e-4)


def test_an_unsorted_table_and_a_large_matrix_are_refused():
    with pytest.raises(ValueError, match="rising order"):
        mp.jit(lambda x: np.interp(x, XP[::-1], FP))(X)
    with pytest.raises(ValueError, match="5 is over the limit of 4"):
        mp.jit(np.linalg.det)(np.eye(5))
