"""The primitives: one statement each. Everything else is composed from them.

A derivative is written in ordinary NumPy, so it is itself a graph, and can be differentiated
again. It receives the arguments and the result y, which it may reuse.
"""

from collections.abc import Callable, Sequence
from math import log as ln
from math import prod
from typing import Any

import numpy as np

from minipinn.backend import Array, Backend, Shape, backend_of
from minipinn.engine.families import (
    CAST,
    Bilinear,
    Copy,
    Elementwise,
    Linear,
    Test,
    common_shape,
    unmask,
)
from minipinn.engine.graph import CONSTANT, Masked, Node, Primitive, as_node

# Elementwise

add = Elementwise("add", lambda a, b, y: 1, lambda a, b, y: 1, commutes=True)
subtract = Elementwise("subtract", lambda a, b, y: 1, lambda a, b, y: -1)
multiply = Elementwise("multiply", lambda a, b, y: b, lambda a, b, y: a, commutes=True)
divide = Elementwise("divide", lambda a, b, y: 1 / b, lambda a, b, y: -y / b)
negative = Elementwise("negative", lambda x, y: -1)
square = Elementwise("square", lambda x, y: 2 * x)
sqrt = Elementwise("sqrt", lambda x, y: 0.5 / y)
cbrt = Elementwise("cbrt", lambda x, y: 1 / (3 * y**2))
exp = Elementwise("exp", lambda x, y: y)
expm1 = Elementwise("expm1", lambda x, y: np.exp(x))
log = Elementwise("log", lambda x, y: 1 / x)
log1p = Elementwise("log1p", lambda x, y: 1 / (1 + x))
log2 = Elementwise("log2", lambda x, y: 1 / (ln(2) * x))
log10 = Elementwise("log10", lambda x, y: 1 / (ln(10) * x))
sin = Elementwise("sin", lambda x, y: np.cos(x))
cos = Elementwise("cos", lambda x, y: -np.sin(x))
tan = Elementwise("tan", lambda x, y: 1 + y**2)
sinh = Elementwise("sinh", lambda x, y: np.cosh(x))
cosh = Elementwise("cosh", lambda x, y: np.sinh(x))
tanh = Elementwise("tanh", lambda x, y: 1 - y**2)
arcsin = Elementwise("arcsin", lambda x, y: 1 / np.sqrt(1 - x**2))
arccos = Elementwise("arccos", lambda x, y: -1 / np.sqrt(1 - x**2))
arctan = Elementwise("arctan", lambda x, y: 1 / (1 + x**2))
arcsinh = Elementwise("arcsinh", lambda x, y: 1 / np.cosh(y))
arccosh = Elementwise("arccosh", lambda x, y: 1 / np.sinh(y))
arctanh = Elementwise("arctanh", lambda x, y: 1 / (1 - x**2))
arctan2 = Elementwise(
    "arctan2", lambda a, b, y: b / (a**2 + b**2), lambda a, b, y: -a / (a**2 + b**2)
)
hypot = Elementwise("hypot", lambda a, b, y: a / y, lambda a, b, y: b / y)
logaddexp = Elementwise("logaddexp", lambda a, b, y: np.exp(a - y), lambda a, b, y: np.exp(b - y))
remainder = Elementwise("remainder", lambda a, b, y: 1, lambda a, b, y: -(a // b))
# At a zero base, the plain formulas would give 0 * infinity where the derivative is 0.
power: Elementwise = Elementwise(
    "power",
    lambda a, b, y: b * np.where((a == 0) & (b == 0), 1, a) ** (b - 1),
    lambda a, b, y: y * np.log(np.where(a == 0, 1, a)),
)

# At a kink, each of these takes the derivative on the right of its first argument. They agree on
# the side, so softplus written as max(x, 0) + log1p(exp(-|x|)) is right at 0 too. A true-or-false
# derivative selects.
absolute = Elementwise("absolute", lambda x, y: np.where(x < 0, -1.0, 1.0))
maximum = Elementwise("maximum", lambda a, b, y: a >= b, lambda a, b, y: a < b)
minimum = Elementwise("minimum", lambda a, b, y: a < b, lambda a, b, y: a >= b)
where = Elementwise("where", None, lambda m, a, b, y: m, lambda m, a, b, y: ~m, takes="bff|bbb")

variable = Copy("variable", lambda x, y: 1, shares_memory=True)  # wraps a transform's argument
duplicate = Copy("duplicate", lambda x, y: 1)  # NumPy's `copy`
derivative = Copy("derivative", lambda x, y: 1)  # marks a result of `d`
detach = Copy("detach", shares_memory=True)  # stops derivatives
# A norm at zero is the tip of a cone. Its gradient is taken as zero there, and the chain rule has
# no second derivative to offer. These two take x = 0, and have the derivatives 0 and then NaN.
cone = Copy("cone", lambda x, y: cusp(x))
cusp: Copy = Copy("cusp", lambda x, y: np.nan)

# Flat

sign, floor, ceil, rint = (Elementwise(name) for name in ("sign", "floor", "ceil", "rint"))
floor_divide = Elementwise("floor_divide")
less, less_equal, equal = Test("less"), Test("less_equal"), Test("equal", commutes=True)
logical_and = Test("logical_and", commutes=True, takes="bb")
logical_or = Test("logical_or", commutes=True, takes="bb")
logical_not = Test("logical_not", takes="b")


# Linear


def resized(shape: Shape, axis: int, length: int) -> Shape:
    """`shape` with one axis given another length."""
    lengths = list(shape)
    lengths[axis] = length
    return tuple(lengths)


def _swapped(x: Node, axes: tuple[int, int]) -> Shape:
    first, second = axes
    return resized(resized(x.shape, first, x.shape[second]), second, x.shape[first])


def _indexed(x: Node, index: Node, axis: int, length: int) -> Shape:
    others = common_shape("take", resized(x.shape, axis, 1), resized(index.shape, axis, 1))
    return resized(others, axis, length)


def _undo_take(g: Node, x: Node, index: Node, axis: int) -> Node:
    length, table = x.shape[axis], index
    while table.op is reshape:  # as the batch sweep leaves it
        (table,) = table.args
    if table.op is CONSTANT and index.size == index.shape[axis] == length:
        order = table.value.ravel() % length
        if len(set(order)) == length:  # a permutation: its inverse is much faster than a scatter
            return take.node(g, as_node(np.argsort(order).reshape(index.shape)), axis=axis)
    return scatter.node(g, index, axis=axis, length=length)


def _can_index(x: Node, index: Node, length: int) -> bool:
    in_range = index.op is not CONSTANT or np.all((-length <= index.value) & (index.value < length))
    return x.ndim == index.ndim and bool(in_range)


def _can_broadcast(x: Node, shape: Shape) -> bool:
    pairs = zip(x.shape, shape, strict=False)
    return len(shape) == x.ndim and all(old in (1, new) for old, new in pairs)


reshape: Linear = Linear(
    "reshape",
    lambda x, shape: shape,
    lambda g, x, shape: reshape.node(g, shape=x.shape),
    fits=lambda x, shape: prod(shape) == x.size,
    is_view=True,
)
# The reverse sweep sums over broadcast axes itself, as it must for every elementwise primitive.
broadcast = Linear(
    "broadcast", lambda x, shape: shape, lambda g, x, shape: g, _can_broadcast, is_view=True
)
swap: Linear = Linear("swap", _swapped, lambda g, x, axes: swap.node(g, axes=axes), is_view=True)
sum_along = Linear(
    "sum",
    lambda x, axis: resized(x.shape, axis, 1),
    lambda g, x, axis: broadcast.node(g, shape=x.shape),
)
cumsum = Linear(
    "cumsum",
    lambda x, axis: x.shape,
    lambda g, x, axis: np.flip(np.cumsum(np.flip(g, axis), axis), axis),  # type: ignore
)
# `span` is the (start, stop, step) of a slice. Padding puts a slice back among zeros.
slice_along: Linear = Linear(
    "slice",
    lambda x, axis, span: resized(x.shape, axis, len(range(x.shape[axis])[slice(*span)])),
    lambda g, x, axis, span: pad.node(g, axis=axis, span=span, length=x.shape[axis]),
    is_view=True,
)
pad: Linear = Linear(
    "pad",
    lambda x, axis, span, length: resized(x.shape, axis, length),
    lambda g, x, axis, span, length: slice_along.node(g, axis=axis, span=span),
    fits=lambda x, axis, span, length: len(range(length)[slice(*span)]) == x.shape[axis],
)
# These two follow `np.take_along_axis`: the index has as many axes as x.
take: Linear = Linear(
    "take",
    lambda x, index, axis: _indexed(x, index, axis, index.shape[axis]),
    _undo_take,
    fits=lambda x, index, axis: _can_index(x, index, x.shape[axis]),
    takes=".i",
)
scatter: Linear = Linear(
    "scatter",
    _indexed,
    lambda g, x, index, axis, length: take.node(g, index, axis=axis),
    fits=lambda x, index, axis, length: (
        _can_index(x, index, length) and x.shape[axis] == index.shape[axis]
    ),
    takes=".i",
)


class Concatenate(Linear):
    """Linear in all of its arguments together."""

    def is_differentiable(self, index: int) -> bool:
        return True

    def jvp(self, node: Node, tangents: dict[int, Masked]) -> Masked:
        args = enumerate(node.args)
        parts = [unmask(*tangents[i]) if i in tangents else filled(x, 0) for i, x in args]
        return self.node(*parts, **node.settings), None

    def transposed(self, node: Node, index: int, cotangent: Any) -> Node:
        axis = node.settings["axis"]
        start = sum(arg.shape[axis] for arg in node.args[:index])
        span = (start, start + node.args[index].shape[axis], 1)
        return slice_along.node(cotangent, axis=axis, span=span)

    def batch(self, node: Node, args: Sequence[Node], size: int) -> Node:
        parts = [broadcast_to(arg, (size, *arg.shape[1:])) for arg in args]
        return self.node(*parts, **node.settings)


concatenate = Concatenate(
    "concatenate",
    lambda *parts, axis: resized(parts[0].shape, axis, sum(part.shape[axis] for part in parts)),
    NotImplemented,  # `transposed` takes the place of a transpose
    fits=lambda *parts, axis: (
        len({x.ndim >= -axis and resized(x.shape, axis, 0) for x in parts}) == 1
    ),
    takes="f+",
)


class Largest(Linear):
    """Near any point, the largest element is a linear choice. Ties share equally."""

    def jvp(self, node: Node, tangents: dict[int, Masked]) -> Masked:
        return sum_along.node(unmask(*tangents[0]) * self._shares(node), **node.settings), None

    def transposed(self, node: Node, index: int, cotangent: Any) -> Node:
        return cotangent * self._shares(node)

    def _shares(self, node: Node) -> Node:
        chosen = CAST.node(node.args[0] == node, dtype=node.dtype.name)
        return chosen / sum_along.node(chosen, **node.settings)


max_along = Largest("max", sum_along.shape_rule, NotImplemented, lambda x, axis: x.shape[axis] > 0)

# Bilinear

matmul = Bilinear(
    "matmul", lambda g, a, b: g @ b.swapaxes(-1, -2), lambda g, a, b: a.swapaxes(-1, -2) @ g
)

BY_NAME = {op.name: op for op in list(globals().values()) if isinstance(op, Primitive)}


def reshape_to(x: Node, shape: Shape) -> Node:
    """`x` in another shape of the same size."""
    return x if x.shape == shape else reshape.node(x, shape=shape)


def with_ndim(x: Node, ndim: int) -> Node:
    """`x` with axes of length one put in front, as broadcasting would put them."""
    return reshape_to(x, (1,) * (ndim - x.ndim) + x.shape)


def broadcast_to(x: Node, shape: Shape) -> Node:
    """`x` repeated to fill `shape`."""
    x = with_ndim(x, len(shape))
    return x if x.shape == shape else broadcast.node(x, shape=shape)


def copy_of(x: Node) -> Node:
    """`x` in memory of its own. Unlike other nodes, two such copies never merge."""
    return Node(duplicate, [as_node(x)], {}, x.shape, x.dtype)


def filled(like: Node, number: float) -> Node:
    """One number, with the shape and dtype of `like`."""
    return broadcast_to(as_node(np.asarray(number, like.dtype)), like.shape)


class Custom(Elementwise):
    """A user's function of one array, which is its own kernel."""

    def __init__(self, function: Callable[[Array], Array], slope: Callable[..., Any], name: str):
        super().__init__(name, slope)
        self.function = function

    def __call__(self, *args: Any) -> Any:
        (x,) = args
        if isinstance(x, Node):
            return super().__call__(x)
        return backend_of(x).apply(self.function, x, self.name)

    def bind(self, backend: Backend, node: Node, arrays: Sequence[Array], out: Array) -> Any:
        return lambda: backend.write(backend.apply(self.function, arrays[0], self.name), out)


def elementwise(
    function: Callable[[Array], Array],
    slope: Callable[[Array, Array], Array],
    name: str | None = None,
) -> Callable[[Array], Array]:
    """A primitive of your own: y = function(x) at each element, with dy/dx = slope(x, y).

    `function` only ever sees plain arrays. `slope` is traced, so that it can be differentiated
    in turn. `name` identifies the primitive in a saved file, and defaults to the function's.

    On a GPU, `function` is given CuPy's array. If it refuses that, it is given a copy on the CPU.

    >>> import math
    >>> from minipinn import grad
    >>> erf = elementwise(np.vectorize(math.erf), lambda x, y: 2 / np.pi**0.5 * np.exp(-x * x))
    >>> print(round(grad(grad(erf))(1.0), 4))
    -0.8302
    """
    if not callable(function) or not callable(slope):
        raise TypeError("elementwise takes two functions: function(x) and slope(x, y)")
    return Custom(function, slope, name or str(getattr(function, "__name__", "custom")))
