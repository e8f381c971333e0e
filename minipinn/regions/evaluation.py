"""Running a traced function of points on whatever arrays a user passes, in bounded memory."""

from collections.abc import Callable, Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np

from minipinn.engine.families import common_shape
from minipinn.engine.graph import Node, as_node, real
from minipinn.engine.tree import Tree, tree_leaves, tree_map
from minipinn.errors import warn
from minipinn.regions.columns import Columns, Shapes, chunks, keywords
from minipinn.regions.region import Region

Bounds = Mapping[str, tuple[np.ndarray, np.ndarray]]


def over_points(
    f: Callable[[Columns], Tree],
    given: Mapping[str, Any],
    shapes: Shapes,
    domain: Region,
    dtype: np.dtype,
    rows: int,
    gain: Any = None,
) -> Any:
    """f(columns), where f wants columns of shape (N, *shapes[name]), and the given ones broadcast.

    Traced arguments go through f at once. Arrays go `rows` at a time. With a `gain`, traced
    results are `amplified_outside` the domain.
    """
    traced = any(isinstance(value, Node) for value in given.values())
    arrays = {name: _checked(name, value, shapes[name], traced) for name, value in given.items()}
    outer = [array.shape[: array.ndim - len(shapes[name])] for name, array in arrays.items()]
    shape = common_shape(f"broadcasting {', '.join(arrays)}", *outer)
    count, grid = prod(shape), shape or (1,)
    arrays = {name: np.broadcast_to(array, grid + shapes[name]) for name, array in arrays.items()}
    if traced:
        flat = {name: array.reshape(count, *shapes[name]) for name, array in arrays.items()}
        mark = partial(amplified_outside, points=flat, bounds=hard_bounds(domain), gain=gain)
        traced_results = f(flat) if gain is None else tree_map(mark, f(flat))
        return tree_map(lambda y: y.reshape(shape + y.shape[1:]), traced_results)

    # Few sizes of chunk means few programs to compile: the last chunk is filled with repeats.
    rows = min(rows, 8 ** int(np.ceil(np.log(max(count, 2)) / np.log(8))))
    if count == 0:
        nowhere = {name: np.zeros((rows, *shapes[name]), dtype) for name in arrays}
        return tree_map(lambda y: np.empty(shape + y.shape[1:], y.dtype), f(nowhere))
    results, outside, first = None, 0, ""
    for span, padded in chunks(count, rows):
        real_rows, index = span.stop - span.start, np.unravel_index(padded, grid)
        chunk = _wrapped(
            {name: array[index].astype(float) for name, array in arrays.items()}, domain
        )
        points = {name: column[:real_rows] for name, column in chunk.items()}
        strays = _outside(points, domain)
        if strays.any() and not outside:
            first = keywords({name: column[strays][0] for name, column in points.items()})
        outside += strays.sum()
        part = f({name: column.astype(dtype) for name, column in chunk.items()})
        if results is None:
            results = tree_map(lambda y: np.empty((count, *y.shape[1:]), y.dtype), part)
        for whole, piece in zip(tree_leaves(results), tree_leaves(part), strict=True):
            whole[span] = piece[:real_rows]
    if outside:  # naming a point also keeps Python from hiding the warning as a repeat
        warn(
            f"{outside:,} of {count:,} points lie outside the domain {domain}, where the solution "
            f"was never trained; the first is {first}"
        )
    return tree_map(lambda y: y.reshape(shape + y.shape[1:]), results)


def amplified_outside(value: Any, points: Mapping[str, Any], bounds: Bounds, gain: Any) -> Any:
    """The value, times `gain` at the points beyond the bounds.

    If a result changes with the gain, then it depends on the value out there.
    """
    for name in points.keys() & bounds.keys():
        (low, high), x = bounds[name], points[name]
        slack = 1e-6 * (high - low) + 1e-6 * np.maximum(abs(low), abs(high)) * (x.dtype == "f4")
        is_outside = ((x < low - slack) | (x > high + slack)).reshape(len(x), -1).any(axis=1)
        value = (value.T * np.where(is_outside, gain, 1.0)).T
    return value


def hard_bounds(region: Region) -> Bounds:
    """The bounds of those coordinates that do not wrap around."""
    return {name: ends for name, ends in region.bounds.items() if name not in region.periods}


def _checked(name: str, value: Any, shape: tuple[int, ...], traced: bool) -> Any:
    try:
        array = as_node(value) if traced else np.asarray(real(value))
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None
    if not array.ndim:
        return np.broadcast_to(array, shape)
    if shape and array.shape[-1:] != shape:
        raise ValueError(f"{name} must have a last axis of {shape[0]}, but has shape {array.shape}")
    return array


def _wrapped(columns: Columns, domain: Region) -> Columns:
    for name, (low, high) in domain.periods.items():
        if name in columns:
            x = columns[name]
            with np.errstate(invalid="ignore"):
                columns[name] = np.where((x < low) | (x > high), low + (x - low) % (high - low), x)
    return columns


def _outside(columns: Columns, domain: Region) -> np.ndarray:
    known = {name: columns[name] for name in domain.coordinates if name in columns}
    if domain.dimension and known and len(known) == len(domain.coordinates):
        inside = domain.contains(known)
    else:  # a table of points, or a field of fewer coordinates: only the bounds can tell
        inside = np.ones(len(next(iter(columns.values()))), bool)
        for name, (low, high) in domain.bounds.items():
            if name in known:
                beyond = np.maximum(low - known[name], known[name] - high) > 1e-9 * (high - low)
                inside &= ~beyond.reshape(len(inside), -1).any(axis=1)
    gaps = [np.isnan(c).reshape(len(inside), -1).any(axis=1) for c in known.values()]
    return ~inside & ~np.any(gaps, axis=0)  # a gap gives NaN, which says enough
