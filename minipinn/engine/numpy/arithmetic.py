"""NumPy's arithmetic and reductions, composed from the primitives.

Each function here stands in for NumPy's function of the same name when an argument is traced.
`shapes.py` and `indexing.py` do the same for those that only move elements about.
"""

from collections.abc import Callable
from functools import partial
from math import pi, prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from minipinn.engine import primitives as p
from minipinn.engine.families import Elementwise, ShapeError, cast, promote
from minipinn.engine.graph import CONSTANT, Node, as_node
from minipinn.engine.numpy.protocol import FUNCTIONS
from minipinn.engine.numpy.shapes import from_end, not_from_integers, stands_in

# Elementwise. Most ufuncs are primitives of the same name; the rest are short compositions.

FUNCTIONS.update(
    (name, op)
    for name, op in p.BY_NAME.items()
    if isinstance(op, Elementwise) and hasattr(np, name)
)


def _truth(x: Any) -> Node:
    return cast(as_node(x), bool)


def _is_constant(x: Any) -> bool:
    node = as_node(x)
    while node.op in (p.broadcast, p.reshape, p.duplicate):
        node = node.args[0]
    return node.op is CONSTANT


def _extreme(op: Elementwise, opposite: Elementwise, a: Any, b: Any) -> Node:
    """Put x first, so that max(x, 0), max(0, x) and max(-x, 0) take the same side at the kink."""
    a, b = promote(b, a) if _is_constant(a) else promote(a, b)
    return 0 - opposite.node(a.args[0], -b) if a.op is p.negative else op(a, b)


def _bits(op: Elementwise) -> Callable[..., Node]:
    def apply(*args: Any) -> Node:
        if any(as_node(arg).dtype != bool for arg in args):
            raise TypeError("&, | and ~ are traced only on comparisons: write (x > 0) & (x < 1)")
        return op.node(*map(as_node, args))

    return apply


FUNCTIONS.update(
    positive=lambda x: x,
    copy=p.copy_of,
    fabs=abs,
    reciprocal=lambda x: 1 / not_from_integers(x, "np.reciprocal"),
    square=lambda x: x**2,
    exp2=lambda x: 2.0**x,
    expit=lambda x: np.exp(-np.logaddexp(0, -x)),  # SciPy's sigmoid
    deg2rad=lambda x: x * (pi / 180),
    rad2deg=lambda x: x * (180 / pi),
    heaviside=lambda x, at_zero: np.where(abs(x) <= 0, at_zero, (np.sign(x) + 1) / 2),
    greater=lambda a, b: p.less(b, a),
    greater_equal=lambda a, b: p.less_equal(b, a),
    not_equal=lambda a, b: ~p.equal(a, b),
    isnan=lambda x: x != x,
    isinf=lambda x: abs(x) == np.inf,
    isfinite=lambda x: abs(x) < np.inf,
    logical_and=lambda a, b: _truth(a) & _truth(b),
    logical_or=lambda a, b: _truth(a) | _truth(b),
    logical_not=lambda x: ~_truth(x),
    bitwise_and=_bits(p.logical_and),
    bitwise_or=_bits(p.logical_or),
    invert=_bits(p.logical_not),
    absolute=lambda x: p.absolute.node(x.args[0]) if as_node(x).op is p.negative else p.absolute(x),
    maximum=partial(_extreme, p.maximum, p.minimum),
    minimum=partial(_extreme, p.minimum, p.maximum),
)


@stands_in("power", "float_power")
def power(base: Any, exponent: Any) -> Node:
    """Small whole powers are products, which are fast, and smooth at any base."""
    x, n = promote(base, exponent)
    if n.op is not CONSTANT or n.ndim or float(n.value) not in (0.5, *range(-8, 9)):
        return p.power(x, n)
    if n.value == 0.5:
        return p.sqrt(x)
    count = int(n.value)
    if count < 0:
        return 1 / power(x, -count)
    if count == 0 and x.weak:  # x < x adds nothing, but lets `not_from_integers` see the source
        return p.filled(x, 1) + (x < x)
    if count < 2:
        return x if count else p.filled(x, 1)
    if count == 2 and x.op is p.where and (x.args[1].op, x.args[2].op) == (p.cone, p.sqrt):
        return x.args[1].args[0]  # a squared norm is its sum of squares, which is smooth at zero
    squared = p.square(power(x, count // 2))
    return squared * x if count % 2 else squared


@stands_in("where")
def where(condition: Any, *choices: Any) -> Node:
    if len(choices) != 2:
        raise TypeError("np.where is traced only with three arguments: where(condition, x, y)")
    masks = all(as_node(choice).dtype == bool for choice in choices)
    return p.where.node(_truth(condition), *(map(as_node, choices) if masks else promote(*choices)))


@stands_in("clip")
def clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = (a_min if min is None else min), (a_max if max is None else max)
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


@stands_in("astype")
def astype(x: Node, dtype: Any) -> Node:
    if np.dtype(dtype).kind not in "biuf":
        raise TypeError(f"a traced array cannot become {np.dtype(dtype)}")
    return cast(as_node(x), dtype)


# Products


@stands_in("matmul")
def matmul(a: Any, b: Any) -> Node:
    """A vector becomes a matrix of one row or one column, and afterwards a vector again."""
    a, b = promote(a, b)
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-2:][0]:
        raise ShapeError(f"matmul cannot combine shapes {a.shape} and {b.shape}")
    y = p.matmul.node(p.with_ndim(a, 2), b[:, None] if b.ndim == 1 else b)
    rows, columns = a.shape[-2:-1], b.shape[-1:] if b.ndim > 1 else ()
    return p.reshape_to(y, y.shape[:-2] + rows + columns)


@stands_in("dot")
def dot(a: Any, b: Any) -> Node:
    a, b = promote(a, b)
    if b.ndim > 2:
        raise TypeError("np.dot is traced only for vectors and matrices; use @ for stacks")
    return a @ b if a.ndim and b.ndim else a * b


@stands_in("outer")
def outer(a: Any, b: Any) -> Node:
    return as_node(a).reshape(-1, 1) * as_node(b).reshape(1, -1)


# Reductions, one axis at a time


def _axes(x: Node, axis: Any) -> list[int]:
    axis = int(axis) if isinstance(axis, Node) else axis
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    return [from_end(each, x.ndim) for each in axes]


def _reduction(name: str, along: Callable[..., Node]) -> Callable[..., Node]:
    def reduction(a: Node, axis: Any = None, *, keepdims: bool = False) -> Node:
        (x,) = promote(a)
        axes = _axes(x, axis)
        for each in axes:
            x = x if x.shape[each] == 1 else along(x, axis=each)
        kept = tuple(n for i, n in enumerate(x.shape) if keepdims or i - x.ndim not in axes)
        return p.reshape_to(x, kept)

    reduction.__qualname__ = f"np.{name}"  # so that a refused keyword names the function
    return reduction


def _product_along(x: Node, axis: int) -> Node:
    """Multiply the two halves together until one element is left."""
    while (length := x.shape[axis]) != 1:
        if length % 2 or not length:
            one = p.broadcast_to(as_node(1.0), p.resized(x.shape, axis, 1))
            x = FUNCTIONS["concatenate"]([x, one], axis)
        else:
            left, right = FUNCTIONS["split"](x, 2, axis)
            x = left * right
    return x


total = FUNCTIONS["sum"] = _reduction("sum", p.sum_along.node)
FUNCTIONS["prod"] = _reduction("prod", _product_along)
FUNCTIONS["max"] = FUNCTIONS["amax"] = _reduction("max", p.max_along.node)
FUNCTIONS["min"] = FUNCTIONS["amin"] = _reduction(
    "min", lambda x, axis: -p.max_along.node(-x, axis=axis)
)
FUNCTIONS["any"] = lambda x, axis=None, *, keepdims=False: (
    total(_truth(x), axis, keepdims=keepdims) > 0
)
FUNCTIONS["all"] = lambda x, axis=None, *, keepdims=False: (
    ~(~_truth(x)).any(axis, keepdims=keepdims)
)


def _count(x: Node, axis: Any) -> int:
    return prod(x.shape[each] for each in _axes(x, axis))


@stands_in("mean")
def mean(a: Node, axis: Any = None, *, keepdims: bool = False) -> Node:
    return total(a, axis, keepdims=keepdims) / _count(a, axis)


@stands_in("var")
def var(a: Node, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Node:
    squares = (a - mean(a, axis, keepdims=True)) ** 2
    return total(squares, axis, keepdims=keepdims) / (_count(a, axis) - ddof)


@stands_in("std")
def std(a: Node, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Node:
    return p.sqrt(var(a, axis, ddof=ddof, keepdims=keepdims))


@stands_in("cumsum")
def cumsum(a: Node, axis: int | None = None) -> Node:
    (x,) = promote(a.reshape(-1) if axis is None else a)
    return p.cumsum.node(x, axis=from_end(axis or 0, x.ndim))


@stands_in("linalg.norm")
def norm(x: Node, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Node:
    """The norms of vectors, and the Frobenius norm. At zero, see `primitives.cone`."""
    if ord not in (None, "fro") and (len(_axes(x, axis)) != 1 or ord == "nuc"):
        raise TypeError(f"minipinn cannot trace np.linalg.norm of a matrix with ord={ord!r}")
    order = 2 if ord in (None, "fro") else ord
    if abs(order) == np.inf:
        return FUNCTIONS["max" if order > 0 else "min"](abs(x), axis, keepdims=keepdims)
    if order in (0, 1):
        return total(abs(x) if order else x != 0, axis, keepdims=keepdims)
    powers = total(x**2 if order == 2 else abs(x) ** order, axis, keepdims=keepdims)
    # The inner `where` keeps infinite derivatives out of the graph altogether.
    return where(powers <= 0, p.cone(powers), where(powers <= 0, 1, powers) ** (1 / order))
