"""Regions whose points come from the user: a table of them, or a sampler."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minipinn.arguments import require_known
from minipinn.regions.columns import (
    NORMAL,
    Columns,
    align,
    content,
    flat,
    keywords,
    length,
    pick,
    real,
    stack,
    take,
)
from minipinn.regions.extents import between
from minipinn.regions.region import Candidates, Region


class Points(Region):
    """A table of points. Each column has shape (N,) or (N, D), or is one number for all rows.

    Columns that are not coordinates, such as a measured source term, travel with their rows.
    Columns named "normal.x", "normal.y" and so on give the outward normal, of any length.

    >>> from minipinn.regions import Points
    >>> Points(x=[0, 1], t=0, source=[5, 7]).sample(2)
    {'x': array([0., 1.]), 't': array([0., 0.]), 'source': array([5., 7.])}
    """

    _has_table = _is_supplied = True

    def __init__(self, /, **columns: Any) -> None:
        given = {name: real(value, name, ndim=2) for name, value in columns.items()}
        self._table = align(given, {name: value.shape[1:] for name, value in given.items()})
        self._count = length(self._table) if given else 1
        normals = [name.removeprefix(NORMAL) for name in given if name.startswith(NORMAL)]
        places = {name: c for name, c in self._table.items() if not name.startswith(NORMAL)}
        require_known("Points: a normal has no coordinate", normals, places)
        self._table |= _unit_normals(pick(self._table, [NORMAL + name for name in normals]))
        super().__init__(
            f"Points({keywords(given)})",
            content(self._table),
            {name: between(c.min(axis=0), c.max(axis=0)) for name, c in places.items()},
            dimension=0,
            inputs=1,
            log_measure=np.log(self._count),
            slots=self._count,
            normals=normals,
        )

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        rows = (unit[:, 0] * self._count).astype(int)
        return take(self._table, rows), np.ones(len(unit), dtype=bool)

    def _rows(self, rows: np.ndarray) -> Columns:
        return take(self._table, rows)

    def _holds(self, points: Columns, slack: Columns) -> np.ndarray:
        names = [name for name in self._extents if name in points]
        found = np.zeros(length(points), dtype=bool)
        if not names:
            return ~found
        rows, asked = stack(self._table, names), stack(points, names)
        margin = flat(slack[name] for name in names)
        # Comparing all pairs is slow. Sort the rows along a slanted line, on which even a grid
        # has no ties, and compare each point only with the rows that fall beside it there.
        centre, half = (flat(self._extents[name].scale[i] for name in names) for i in (0, 1))
        line = np.exp(np.arange(len(half)) / len(half)) / half
        keys, targets, reach = (rows - centre) @ line, (asked - centre) @ line, 2 * margin @ line
        order = np.argsort(keys)
        row = np.searchsorted(keys[order], targets - reach)
        stop = np.searchsorted(keys[order], targets + reach, side="right")
        while len(todo := np.flatnonzero(~found & (row < stop))):
            found[todo] = np.all(np.abs(rows[order[row[todo]]] - asked[todo]) <= margin, axis=1)
            row += 1
        return found


def _unit_normals(normals: Columns) -> Columns:
    lengths = np.linalg.norm(stack(normals, normals), axis=1) if normals else np.ones(1)
    if not lengths.all():
        raise ValueError(f"Points: the normal in row {np.argmin(lengths)} has no length")
    lengths[abs(lengths - 1) < 1e-14] = 1  # so that a saved table loads as it was
    return {name: (column.T / lengths).T for name, column in normals.items()}


class Sampled(Points):
    """A region of which a file holds only a sample, and a region that encloses it."""

    def __init__(self, sample: Columns, enclosing: Region) -> None:
        super().__init__(**sample)
        if self.coordinates != enclosing.coordinates:
            raise ValueError("the sample of the domain does not have its coordinates")
        self._text, self._extents, self._parts = enclosing._text, enclosing._extents, (enclosing,)


class Sampler(Region):
    """A user's own region, known only through the points that it draws."""

    _is_supplied = True

    def __init__(self, source: Any) -> None:
        self._source = source
        probe, extents = self._draw(4096, np.random.default_rng(0)), {}
        self._shapes = {name: column.shape[1:] for name, column in probe.items()}
        for name, column in probe.items():
            if not name.startswith(NORMAL):
                margin = 0.01 * np.ptp(column, axis=0)  # a sample falls short of the true ends
                extents[name] = between(column.min(axis=0) - margin, column.max(axis=0) + margin)
        super().__init__(
            f"as_region({type(source).__name__})",
            (id(source),),
            extents,
            dimension=int(sum(np.count_nonzero(e.high - e.low) for e in extents.values())),
            inputs=1,
            log_measure=np.nan,  # unknown
            normals=[name for name in extents if NORMAL + name in probe],
        )

    def _identity(self) -> Any:
        return self.sample(256)

    def _draw(self, count: int, rng: np.random.Generator) -> Columns:
        points, call = self._source.sample(count, rng), f"{type(self._source).__name__}.sample"
        if not isinstance(points, Mapping) or not all(isinstance(name, str) for name in points):
            raise TypeError(f"{call} must return a dict of arrays, by coordinate name")
        points = {name: real(points[name], f"{name} from {call}", ndim=2) for name in points}
        for name, column in points.items():
            if column.shape[:1] != (count,):
                raise ValueError(f"{call} gave {name} shape {column.shape}, for {count} points")
        return points

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        points = align(pick(self._draw(max(1, len(unit)), rng), self._shapes), self._shapes)
        return take(points, np.arange(len(unit))), np.ones(len(unit), dtype=bool)


def as_region(source: Any) -> Region:
    """Make a region of any object whose `sample(count, rng)` returns a dict of columns.

    Its coordinates and bounds are read from one trial sample. A Region is returned as it is.

    >>> from minipinn.regions import as_region
    >>> class Wedge:
    ...     def sample(self, count, rng):
    ...         x, y = np.sort(rng.random((2, count)), axis=0)
    ...         return {"x": x, "y": y}
    >>> as_region(Wedge()).coordinates
    {'x': (), 'y': ()}
    """
    if isinstance(source, Region):
        return source
    if isinstance(source, type) or not callable(getattr(source, "sample", None)):
        raise TypeError(
            "expected a region, such as Box(x=(0, 1)), or an object with a method "
            f"sample(count, rng), but got {source!r:.60}"
        )
    return Sampler(source)
