"""`interpolate`: a table as a smooth function, which a condition can use and differentiate."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from minipinn.arguments import require_choice, require_known
from minipinn.engine.families import promote
from minipinn.engine.graph import Node
from minipinn.errors import warn
from minipinn.nn.patches import Axis, b_splines, spline
from minipinn.optim.sparse_qr import Fronts, SparseQR, SparseRows
from minipinn.posing.scope import current
from minipinn.regions.columns import real
from minipinn.tables.names import match_columns


def interpolate(table: Mapping[str, Any], column: str, method: str = "cubic", **at: Any) -> Any:
    """A column of a table, as a function of the columns named in `at`, at those values.

    The table is a dict of columns, as `read_csv` returns, with its rows in any order. Along several
    coordinates it must be a full grid. Rows with a gap are left out. The method is "cubic", which
    is the not-a-knot spline (de Boor, 1978), or "linear". A little beyond the table, it levels off.

    >>> table = {"x": [0, 1, 2, 4], "k": [0, 1, 8, 64]}
    >>> interpolate(table, "k", x=np.array([0.5, 3])).round(9)
    array([ 0.125, 27.   ])
    """
    require_choice("method", method, ("cubic", "linear"))
    if not at:
        raise TypeError(f"interpolate needs a place, as in interpolate(table, {column!r}, x=x)")
    names, degree = [*at, column], 3 if method == "cubic" else 1
    headers = match_columns(table, names)
    require_known("interpolate: no column", [n for n in names if n not in headers], list(table))
    columns = [real(table[headers[n]], f"column {n!r}", ndim=1, finite=False) for n in names]
    if len({each.shape for each in columns}) > 1:
        raise ValueError(f"interpolate: the columns {names} have different lengths")
    rows = np.column_stack(columns)
    rows = np.unique(rows[np.isfinite(rows).all(axis=1)], axis=0)
    axes, coefficients = _fitted(rows.tobytes(), tuple(at), degree)
    _warn_if_short(dict(zip(at, axes, strict=True)), at)
    is_traced = any(isinstance(x, Node) for x in at.values())
    inputs: Any = (
        promote(*at.values()) if is_traced else [np.asarray(x, float) for x in at.values()]
    )
    shape = np.broadcast_shapes(*(x.shape for x in inputs))
    flat = [np.broadcast_to(x, shape).reshape(-1) for x in inputs]
    return spline(axes, coefficients.astype(flat[0].dtype), flat).reshape(shape)


def _warn_if_short(axes: dict[str, Axis], at: dict[str, Any]) -> None:
    scope = current.get()
    for name, (low, high) in scope.domain.bounds.items() if scope else []:
        for column in [column for column in at if scope and at[column] is scope.coordinates[name]]:
            first, last = axes[column].edges[[0, -1]]
            if max(first - low, high - last) > 0.01 * (high - low):
                span = f"{column} runs from {first:g} to {last:g} in the table"
                warn(f"interpolate: {span}, short of the domain; are its units right?")


@lru_cache(maxsize=8)  # a condition is traced many times
def _fitted(data: bytes, names: tuple[str, ...], degree: int) -> tuple[list[Axis], np.ndarray]:
    *places, values = np.frombuffer(data).reshape(-1, len(names) + 1).T
    lines = [np.unique(each) for each in places]
    distinct, counts = len(np.unique(places, axis=1).T), [len(line) for line in lines]
    if distinct < len(values):
        fault = f"two rows have the same {', '.join(names)}, but other values"
        raise ValueError(f"interpolate: {fault}; average them, or use fit")
    if distinct < np.prod(counts) or min(counts) < 2:
        fault = f"{distinct} complete rows do not fill a grid of {' × '.join(map(str, counts))}"
        raise ValueError(f"interpolate: {fault}, two or more a side; for scattered data use fit")
    axes, c = [], values.reshape(counts)
    for line in lines:  # solve along the first axis, and move that to the end
        own = min(degree, len(line) - 1)
        skipped = own // 2 + 1  # rows at each end, among which there is no knot
        axes.append(Axis(np.r_[line[0], line[skipped:-skipped], line[-1]], own))
        x, knots, numbers = axes[-1].locate(line)
        fronts = Fronts([SparseRows(numbers, b_splines(x, knots))], np.arange(len(line)) // 64)
        solved = SparseQR(fronts, [c.reshape(len(line), -1)]).solution
        c = np.moveaxis(solved.reshape(c.shape), 0, -1)
    return axes, c.ravel()
