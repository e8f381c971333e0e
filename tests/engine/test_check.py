"""The finite-difference check fails on wrong rules, and only on wrong rules."""

import re

import numpy as np
import pytest

from minipinn import check_derivatives, elementwise, stop_gradient
from minipinn.engine import primitives as p
from minipinn.engine.families import Elementwise

pytestmark = pytest.mark.cpu_only("check_derivatives computes there")

X = np.array([0.3, 0.8, 0.55])
EVERY_SLOPE = [
    (op, index)
    for op in p.BY_NAME.values()
    if isinstance(op, Elementwise)
    for index, slope in enumerate(op.partials)
    if slope is not None
    if op not in (p.cone, p.cusp)  # they stand only at the tip of a norm, which has its own tests
]


def applied_to_argument(op, index):
    """The primitive as a function of one argument, with the others held still."""

    def f(x):
        still = 1.1 - stop_gradient(0 * x) - X  # above x in some places, and below it in others
        args = [still] * len(op.partials)
        args[index] = x + 1 if op is p.arccosh else x
        if op is p.where:
            args[0] = still > 0.5
        return op.node(*args, dtype="float64") if op.name == "cast" else op.node(*args)

    return f


@pytest.mark.parametrize(("op", "index"), EVERY_SLOPE, ids=str)
def test_each_slope_is_caught_when_broken(op, index, monkeypatch):
    f, x = applied_to_argument(op, index), X + 0.02
    check_derivatives(f, x, order=1)

    slopes = list(op.partials)
    right = slopes[index]
    slopes[index] = lambda *args: 1.01 * right(*args)
    monkeypatch.setattr(op, "partials", tuple(slopes))
    with pytest.raises(AssertionError, match="disagrees with finite differences"):
        check_derivatives(f, x, order=1)


def test_a_broken_linear_transpose_is_caught(monkeypatch):
    monkeypatch.setattr(p.cumsum, "transpose", lambda g, x, axis: np.cumsum(g, axis))
    with pytest.raises(AssertionError, match=r"^reverse mode"):
        check_derivatives(np.cumsum, X, order=1)


@pytest.mark.parametrize("index", [0, 1])
def test_a_broken_bilinear_transpose_is_caught(index, monkeypatch):
    transposes = list(p.matmul.transposes)
    transposes[index] = [lambda g, a, b: g @ b, lambda g, a, b: a @ g][index]  # no .T
    monkeypatch.setattr(p.matmul, "transposes", transposes)
    pair = list(np.random.default_rng(0).normal(size=(2, 3, 3)))
    with pytest.raises(AssertionError, match=r"^reverse mode"):
        check_derivatives(lambda pair: pair[0] @ pair[1], pair, order=1)


def test_the_message_gives_both_values():
    thrice_too_steep = elementwise(np.sin, lambda x, y: 3 * np.cos(x))
    with pytest.raises(AssertionError) as failure:
        check_derivatives(thrice_too_steep, 0.5)
    ours, theirs = map(float, re.findall(r"-?\d+\.\d+", str(failure.value)))
    assert ours / theirs == pytest.approx(3)


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
def test_a_slope_one_part_in_a_thousand_off_is_caught(scale):
    almost = elementwise(np.sin, lambda x, y: 1.001 * np.cos(x))
    with pytest.raises(AssertionError):
        check_derivatives(lambda x: scale * almost(x), X, order=1)


def test_a_wrong_slope_is_caught_at_a_point_close_to_zero():
    doubled = elementwise(np.exp, lambda x, y: 2 * y)
    with pytest.raises(AssertionError):
        check_derivatives(doubled, 1e-10, order=1)


def test_a_slope_wrong_only_at_second_order_is_caught_there():
    frozen = elementwise(np.exp, lambda x, y: stop_gradient(y))
    check_derivatives(frozen, X, order=1)
    with pytest.raises(AssertionError, match="forward over forward"):
        check_derivatives(frozen, X, order=2)


def test_a_slope_of_nan_is_caught():
    with pytest.raises(AssertionError, match="nan"):
        check_derivatives(elementwise(np.sin, lambda x, y: np.nan * x), X, order=1)


AWKWARD = {
    "huge values": (lambda x: 1e12 * np.sin(x), X),
    "tiny values": (lambda x: 1e-12 * np.sin(x), X),
    "a large offset": (lambda x: 1e6 + np.sin(x), X),
    "huge inputs": (np.log, 1e8 * X),
    "tiny inputs": (np.log, 1e-8 * X),
    "inputs of mixed sizes": (np.log, np.array([1e-4, 1.0, 1e3])),
    "leaves of mixed sizes": (lambda p: p["nu"] * p["E"] ** 2, {"nu": 1e-6, "E": 2e11}),
    "fast waves": (lambda x: np.sin(300 * x), X),
    "a stationary point": (np.cos, 0.0),
    "saturation": (np.tanh, 15 + X),
    "a constant": (lambda x: 7.0, X),
    "float32": (np.tanh, X.astype(np.float32)),
    "integers": (np.sin, np.arange(3)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_right_slopes_pass_at_awkward_scales(name):
    check_derivatives(*AWKWARD[name], order=2)


@pytest.mark.parametrize("order", [0, -1, 1.5])
def test_an_order_that_would_check_nothing_is_refused(order):
    with pytest.raises(ValueError, match="order"):
        check_derivatives(np.sin, X, order=order)
