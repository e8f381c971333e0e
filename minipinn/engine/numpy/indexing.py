"""x[key], and NumPy's functions that pick elements out in the same way."""

from collections.abc import Callable
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from minipinn.engine import primitives as p
from minipinn.engine.families import cast
from minipinn.engine.graph import CONSTANT, Node, as_node
from minipinn.engine.numpy.protocol import EXITS, FUNCTIONS
from minipinn.engine.numpy.shapes import dummy, from_end, moveaxis, stands_in


def _slice(x: Node, axis: int, key: slice) -> Node:
    kept = range(x.shape[axis])[key] or range(0)
    if kept == range(x.shape[axis]):
        return x
    span = (kept.start, kept.stop if kept.stop >= 0 else None, kept.step)
    return p.slice_along.node(x, axis=from_end(axis, x.ndim), span=span)


def _splitting(function: Callable[..., Any]) -> Callable[..., list[Node]]:
    def traced(ary: Node, indices_or_sections: Any, axis: int = 0) -> list[Node]:
        if np.ndim(indices_or_sections):
            edges = [0, *indices_or_sections, None]
        else:
            pieces = function(dummy(ary), indices_or_sections, axis)
            edges = [0, *np.cumsum([piece.shape[axis] for piece in pieces])]
        return [_slice(ary, axis, slice(*ends)) for ends in pairwise(edges)]

    return traced


FUNCTIONS.update(split=_splitting(np.split), array_split=_splitting(np.array_split))


@stands_in("flip")
def flip(m: Node, axis: Any = None) -> Node:
    for each in range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim):
        m = _slice(m, each, slice(None, None, -1))
    return m


@stands_in("diff")
def diff(a: Node, n: int = 1, axis: int = -1) -> Node:
    for _ in range(n):
        later, earlier = _slice(a, axis, slice(1, None)), _slice(a, axis, slice(-1))
        a = later != earlier if a.dtype == bool else later - earlier
    return a


@stands_in("diagonal")
def diagonal(a: Node) -> Node:
    """With the first two axes merged, the diagonal is a slice, and so a view as in NumPy."""
    rows, columns, *others = a.shape
    merged = a.reshape(rows * columns, *others)
    return moveaxis(merged[: min(rows, columns) * (columns + 1) : columns + 1], 0, -1)


@stands_in("trace")
def trace(a: Node) -> Node:
    return diagonal(a).sum(axis=-1)


@stands_in("take")
def take(a: Any, indices: Any, axis: int | None = None) -> Node:
    x = as_node(a).reshape(-1) if axis is None else as_node(a)
    axis = normalize_axis_index(axis or 0, x.ndim)
    index = _index(indices, x.shape[axis])
    line = index.reshape(p.resized((1,) * x.ndim, axis, index.size))
    line = as_node(index.value.reshape(line.shape)) if index.op is CONSTANT else line
    y = p.take.node(x, line, axis=axis - x.ndim)
    return p.reshape_to(y, x.shape[:axis] + index.shape + x.shape[axis + 1 :])


@stands_in("take_along_axis")
def take_along_axis(arr: Any, indices: Any, axis: int = -1) -> Node:
    x, axis = as_node(arr), normalize_axis_index(axis, np.ndim(arr))
    index = _index(indices, x.shape[axis])
    if index.ndim != x.ndim:
        raise ValueError("np.take_along_axis needs an index with as many axes as the array")
    return p.take.node(x, index, axis=axis - x.ndim)


def _index(indices: Any, length: int) -> Node:
    """Whole numbers as a node. Traced ones may have become floats, like all traced arithmetic."""
    if isinstance(indices, Node):
        return cast(as_node(indices), np.int64)
    return as_node(np.arange(length, dtype=np.int64)[np.asarray(indices, np.int64)])


@stands_in("getitem")
def getitem(x: Node, key: Any) -> Node:
    """x[key]: first the slices and new axes, then all the index arrays together."""
    items = [_plain(item) for item in (key if isinstance(key, tuple) else [key])]
    stand_ins = [np.zeros(item.shape, int) if isinstance(item, Node) else item for item in items]
    shape = dummy(as_node(x))[tuple(stand_ins)].shape  # NumPy refuses a bad key in its own words
    if any(isinstance(item, bool) for item in items):  # one truth value keeps all, or nothing
        return take(
            x[tuple(None if isinstance(i, bool) else i for i in items)], range(prod(shape))
        ).reshape(shape)
    items = [part for item in items for part in (item.nonzero() if _is_mask(item) else [item])]

    spare = x.ndim - sum(item is not None and item is not ... for item in items)
    has_arrays = any(isinstance(item, Node | np.ndarray) for item in items)
    arrays: dict[int, Any] = {}
    axis = 0
    for item in items:
        if item is None:
            x = FUNCTIONS["expand_dims"](x, axis)
        elif isinstance(item, slice):
            x = _slice(x, axis, item)
        elif item is not ... and has_arrays:
            arrays[axis] = item
        elif item is not ...:
            x = _slice(x, axis, slice(item, item + 1 or None))
        axis += spare if item is ... else 1
    if not arrays:
        return p.reshape_to(x, shape)
    # NumPy puts the new axes where the arrays stood if they stood together, and first otherwise.
    places = [i for i, item in enumerate(items) if isinstance(item, int | Node | np.ndarray)]
    return _take_together(x, arrays, min(arrays) if places[-1] - places[0] < len(places) else 0)


def _take_together(x: Node, arrays: dict[int, Any], axis: int) -> Node:
    """Index arrays on several axes act as one, on those axes merged and moved to `axis`."""
    lengths = [x.shape[each] for each in arrays]
    if len(arrays) == 1:
        (index,) = arrays.values()
    else:  # looking each index up among the valid ones wraps it, and checks its range
        valid = [take(np.arange(n), item) for n, item in zip(lengths, arrays.values(), strict=True)]
        index = sum(item * prod(lengths[i + 1 :]) for i, item in enumerate(valid))
    x = moveaxis(x, list(arrays), range(axis, axis + len(arrays)))
    return take(
        x.reshape(*x.shape[:axis], prod(lengths), *x.shape[axis + len(arrays) :]), index, axis
    )


def _is_mask(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.dtype == bool


def _plain(item: Any) -> Any:
    """One item of a key, with lists made arrays. A traced mask needs values: it sets a shape."""
    if isinstance(item, Node) and item.dtype == bool:
        item = EXITS["peek"](item, "indexing by a mask")
    if item is None or item is ... or isinstance(item, slice | Node):
        return item
    array = as_node(item).value
    return (
        (array if array.size or _is_mask(array) else array.astype(int))
        if array.ndim
        else array.item()
    )
