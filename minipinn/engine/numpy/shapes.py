"""NumPy's functions that reshape, reorder and join arrays."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from minipinn.engine import primitives as p
from minipinn.engine.families import ShapeError, cast, promote
from minipinn.engine.graph import INPUT, Node, as_node, toposort
from minipinn.engine.numpy.protocol import FUNCTIONS

Function = TypeVar("Function", bound=Callable[..., Any])


def stands_in(*names: str) -> Callable[[Function], Function]:
    """Register a function as the traced form of these NumPy functions."""

    def register(function: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(names, function))
        return function

    return register


def from_end(axis: int, ndim: int) -> int:
    """An axis as the primitives count it: -1 is the last."""
    return int(normalize_axis_index(axis, ndim)) - ndim


def dummy(x: Node) -> np.ndarray:
    """An array of x's shape that takes no memory, on which NumPy works out shapes and errors."""
    return np.broadcast_to(False, x.shape)


def not_from_integers(x: Node, caller: str) -> Node:
    """Integer arguments become floats, so refuse the few functions in which NumPy would round."""
    sources = toposort([x]) if x.weak and x.dtype.kind == "f" else []
    if any(source.op is INPUT and source.dtype.kind in "iu" for source in sources):
        raise TypeError(f"{caller} would round, given integers; pass floats")
    return x


def _reshaping(function: Callable[..., Any]) -> Callable[..., Node]:
    def traced(x: Node, *args: Any, **options: Any) -> Node:
        if options.get("order", "C") != "C" or any(isinstance(arg, str) for arg in args):
            raise TypeError(f"np.{function.__name__} is traced only in C order")
        if any(isinstance(arg, Node) for arg in args):
            raise TypeError(f"np.{function.__name__} is traced for one array at a time")
        return p.reshape_to(as_node(x), function(dummy(x), *args, **options).shape)

    return traced


for _function in (np.reshape, np.squeeze, np.expand_dims, np.atleast_1d, np.atleast_2d):
    FUNCTIONS[_function.__name__] = _reshaping(_function)


@stands_in("full_like")
def full_like(a: Node, fill_value: Any, dtype: Any = None) -> Node:
    if dtype is None and (isinstance(fill_value, Node) or np.any(np.modf(fill_value)[0])):
        not_from_integers(a, "np.full_like")
    if not isinstance(fill_value, Node) and not a.weak:  # give it axes, or it would be weak
        fill_value = np.array(fill_value, dtype or a.dtype, ndmin=a.ndim)
    return p.copy_of(broadcast_to(cast(as_node(fill_value), dtype or a.dtype), a.shape))


@stands_in("broadcast_to")
def broadcast_to(array: Node, shape: Any) -> Node:
    return p.broadcast_to(array, np.broadcast_to(dummy(array), shape).shape)


@stands_in("swapaxes")
def swapaxes(a: Node, axis1: int, axis2: int) -> Node:
    first, second = sorted([from_end(axis1, a.ndim), from_end(axis2, a.ndim)])
    return a if first == second else p.swap.node(a, axes=(first, second))


@stands_in("transpose")
def transpose(a: Node, axes: Any = None) -> Node:
    """Any reordering of axes is a few swaps."""
    dummy(a).transpose(axes)
    now = list(range(a.ndim))
    for place, axis in enumerate(now[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)):
        other = now.index(axis)
        a, now[place], now[other] = swapaxes(a, place, other), now[other], now[place]
    return a


@stands_in("moveaxis")
def moveaxis(a: Node, source: Any, destination: Any) -> Node:
    # Give axis k the length k, and NumPy's answer spells out the new order.
    return transpose(a, np.moveaxis(np.empty(range(a.ndim)), source, destination).shape)


@stands_in("concatenate")
def concatenate(arrays: Sequence[Any], axis: int | None = 0) -> Node:
    parts = [x.reshape(-1) if axis is None else x for x in promote(*arrays)]
    axis = from_end(axis or 0, parts[0].ndim)
    if len({x.ndim >= -axis and p.resized(x.shape, axis, 0) for x in parts}) > 1:
        raise ShapeError(f"cannot join shapes {' and '.join(str(x.shape) for x in parts)}")
    return parts[0] if len(parts) == 1 else p.concatenate.node(*parts, axis=axis)


@stands_in("stack")
def stack(arrays: Sequence[Any], axis: int = 0) -> Node:
    return concatenate([FUNCTIONS["expand_dims"](as_node(x), axis) for x in arrays], axis)


FUNCTIONS.update(
    shape=lambda x: x.shape,
    ndim=lambda x: x.ndim,
    size=lambda x, axis=None: np.size(dummy(x), axis),
    ravel=lambda x: x.reshape(-1),
    zeros_like=lambda x, dtype=None: full_like(x, 0, dtype),
    ones_like=lambda x, dtype=None: full_like(x, 1, dtype),
    hstack=lambda parts: concatenate([*map(np.atleast_1d, parts)], int(np.ndim(parts[0]) > 1)),
    vstack=lambda parts: concatenate([*map(np.atleast_2d, parts)], 0),
    column_stack=lambda parts: concatenate(
        [x[:, None] if x.ndim == 1 else x for x in map(as_node, parts)], 1
    ),
)
