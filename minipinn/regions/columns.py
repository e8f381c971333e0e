"""A batch of points is a dict of columns. These functions check and rearrange such batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

Columns = dict[str, np.ndarray]  # while training, the arrays may be traced or on a GPU
Shapes = Mapping[str, tuple[int, ...]]

NORMAL = "normal."  # the component of the normal along x is the column NORMAL + "x"


def real(value: Any, what: str, *, ndim: int, finite: bool = True) -> np.ndarray:
    """Copy a user's numbers into a float64 array of at most `ndim` axes, or say what is wrong."""
    if np.ma.isMaskedArray(value):
        raise TypeError(f"{what} is a masked array; drop the masked entries first")
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{what} has rows of different lengths") from None
    if array.dtype.kind not in "biuf":
        found = "complex ones" if array.dtype.kind == "c" else f"{value!r:.40}"
        raise TypeError(f"{what} must be real numbers, not {found}")
    if array.ndim > ndim:
        wanted = ["one number", "a number or a 1-D array", "a 1-D or 2-D array"][ndim]
        raise ValueError(f"{what} must be {wanted}, but has shape {array.shape}")
    if finite and not (array.size and np.isfinite(array).all()):
        raise ValueError(f"{what} must be finite" if array.size else f"{what} is empty")
    return np.asarray(array.astype(np.float64) + 0.0)  # adding zero turns −0 into 0


def real_pair(value: Any, name: str, form: str) -> tuple[np.ndarray, np.ndarray]:
    """Read a pair such as (low, high), and give both members the same shape, () or (D,)."""
    if np.ma.isMaskedArray(value):
        raise TypeError(f"{name} is a masked array; drop the masked entries first")
    is_list = isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim)
    if not is_list or len(value) != 2:
        raise ValueError(f"{name} must be a pair {form}, not {value!r:.40}")
    first, second = (real(member, f"the {form} of {name}", ndim=1) for member in value)
    if first.ndim and second.ndim and first.shape != second.shape:
        raise ValueError(f"the {form} of {name} have lengths {len(first)} and {len(second)}")
    first, second = np.broadcast_arrays(first, second)
    return first.copy(), second.copy()


def align(columns: Columns, shapes: Shapes) -> Columns:
    """Give every column the shape (N, *shape), repeating those that hold a single value."""
    lengths = {}
    for name, column in columns.items():
        if column.shape[1:] == shapes[name] and column.ndim:
            lengths[name] = len(column)
        elif column.shape != shapes[name]:
            wanted = f"(N, {shapes[name][0]})" if shapes[name] else "(N,)"
            raise ValueError(f"{name} must have shape {wanted}, not {column.shape}")
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the columns have different lengths: {lengths}")
    count = max(lengths.values(), default=1)
    return {name: np.broadcast_to(columns[name], (count, *shapes[name])) for name in columns}


def length(points: Columns) -> int:
    return len(next(iter(points.values())))


def take(points: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in points.items()}


def chunks(count: int, rows: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Split `count` rows into chunks, each as a slice and as exactly `rows` indices.

    A compiled program has one size, so the indices of the last chunk repeat its last row.

    >>> list(chunks(3, rows=2))
    [(slice(0, 2, None), array([0, 1])), (slice(2, 3, None), array([2, 2]))]
    """
    for start in range(0, count, rows):
        padded = np.minimum(np.arange(start, start + rows), count - 1)
        yield slice(start, min(start + rows, count)), padded


def pick(points: Columns, names: Iterable[str]) -> Columns:
    try:
        return {name: points[name] for name in names}
    except KeyError as missing:
        raise ValueError(f"the points lack the coordinate {missing}") from None


def by_axis(columns: Mapping[str, Any]) -> Columns:
    """Split each vector column into its components.

    >>> by_axis({"x": np.array([[1, 2]]), "t": np.array([3])})
    {'x[0]': array([1]), 'x[1]': array([2]), 't': array([3])}
    """
    axes: Columns = {}
    for name, column in columns.items():
        parts = {f"{name}[{i}]": c for i, c in enumerate(column.T)} if column.ndim > 1 else None
        axes |= parts or {name: column}
    return axes


def joined(batches: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def stack(points: Columns, names: Iterable[str]) -> np.ndarray:
    """Set the named columns side by side in one matrix, a row for each point."""
    return np.column_stack(list(pick(points, names).values()))


def split(matrix: np.ndarray, shapes: Shapes, prefix: str = "") -> Columns:
    """Undo `stack`, along the last axis."""
    columns, start = {}, 0
    for name, shape in shapes.items():
        stop = start + (shape[0] if shape else 1)
        columns[prefix + name] = matrix[..., start:stop] if shape else matrix[..., start]
        start = stop
    return columns


def flat(values: Iterable[np.ndarray]) -> np.ndarray:
    """Join one value for each coordinate into a vector, in the order that `stack` uses."""
    return np.hstack([[], *values])


def brief(value: Any) -> str:
    """Write a number, an array or a pair of them as the user might have, but never at length."""
    if isinstance(value, tuple):
        return f"({', '.join(map(brief, value))})"
    if np.ndim(value) == 0:
        return repr(float(value)).removesuffix(".0")
    if value.size > 6:
        return f"<{'×'.join(map(str, value.shape))} values>"
    return f"[{', '.join(map(brief, value))}]"


def keywords(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={brief(value)}" for name, value in values.items())


def content(values: Mapping[str, Any]) -> tuple:
    """A hashable stand-in for named arrays, equal exactly when they are."""
    return tuple((name, np.shape(v), np.asarray(v).tobytes()) for name, v in values.items())
