"""Where to look: the lines and planes through a domain that a figure can show.

A figure's axes are single numbers, so here a vector coordinate `x` counts as the axes `x[0]`,
`x[1]`, … One or two axes are *free* and the others are *held*.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from minipinn.regions import Region
from minipinn.regions.columns import Columns, by_axis, length, real, take
from minipinn.spelling import suggest

TIMES = ("t", "time")
DEVIATIONS = 3  # how far a Gaussian coordinate is followed
SCALES = 5  # and an infinite one
LINE_POINTS, PLANE_POINTS, FRAME_POINTS, COARSE_POINTS = 801, 241, 121, 41  # along each free axis
NEAR = 0.02  # of an axis's range: how far from a cut a row of a table may lie
LAYER = 5  # so many rows with one value of an axis are a layer of a grid, and no accident


class NothingToDraw(ValueError):
    """The figure is of a known kind, but this solution has nothing to put in it."""


def short(value: float) -> str:
    """Four digits or so, and no exponent for the seconds in a few days."""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"


class Space:
    """A domain, seen through some of its coordinates."""

    def __init__(self, domain: Region, names: Iterable[str] = ()) -> None:
        self.domain, names = domain, set(names) or set(domain.coordinates)
        self.shapes = {n: shape for n, shape in domain.coordinates.items() if n in names}
        ends = {n: (c - DEVIATIONS * w, c + DEVIATIONS * w) for n, (c, w) in domain.scales.items()}
        for name, (low, high) in domain.bounds.items():
            origin, scale = domain._extents[name].infinite or (0, np.inf)
            ends[name] = (
                np.maximum(low, origin - SCALES * scale),
                np.minimum(high, origin + SCALES * scale),
            )
        self.ranges = by_axis({name: np.array(ends[name]) for name in self.shapes})

    def held_by(self, at: Mapping[str, Any] | None) -> dict[str, float]:
        """The axes that `at` fixes, of those in this space."""
        if at is not None and not isinstance(at, Mapping):
            raise TypeError(f"at must be a dict, such as {{'t': 0.5}}, not {at!r:.40}")
        shapes, held = self.domain.coordinates, Columns()
        for name, given in (at or {}).items():
            if name not in shapes and name not in Space(self.domain).ranges:
                raise ValueError(f"at: no coordinate {name!r}. {suggest(name, shapes)}")
            value, shape = real(given, f"at[{name!r}]", ndim=1), shapes.get(name, ())
            if value.shape not in ((), shape):
                raise ValueError(f"at: one value of {name} has shape {shape}, not {value.shape}")
            held |= by_axis({name: np.broadcast_to(value, (1, *shape))})
        return {axis: float(value[0]) for axis, value in held.items() if axis in self.ranges}

    def by_coordinate(self, table: Columns) -> Columns:
        """Undo `by_axis`."""
        vector = lambda name, size: np.stack([table[f"{name}[{i}]"] for i in range(size)], axis=1)
        return {n: vector(n, *shape) if shape else table[n] for n, shape in self.shapes.items()}

    def contains(self, table: Columns) -> np.ndarray:
        try:
            return self.domain.contains(self.by_coordinate(table))
        except ValueError:  # a ball or a polygon cannot tell without all its coordinates
            within = [
                (low <= table[a]) & (table[a] <= high) for a, (low, high) in self.ranges.items()
            ]
            return np.all(within, axis=0)

    def sample(self, count: int) -> Columns:
        points = self.domain.sample(count)
        return by_axis({name: points[name] for name in self.shapes})

    def is_solid(self) -> bool:
        """Whether a grid will hit the domain, as it will not hit a curve or separate points."""
        ranges = Space(self.domain).ranges.values()
        return self.domain.dimension >= max(1, sum(high > low for low, high in ranges))

    def to_scale(self, axes: list[str]) -> bool:
        """Whether these are two directions in space, of similar extent."""
        widths = [np.ptp(self.ranges[axis]) for axis in axes if axis not in TIMES]
        return len(widths) == 2 and 0 < max(widths) <= 4 * min(widths)


@dataclass
class Cut:
    space: Space
    free: list[str]  # horizontal, then vertical
    held: dict[str, float]
    table: Columns  # its points, by axis, with any other columns that came with them
    inside: np.ndarray  # which of them belong to the domain
    scattered: bool = False  # whether they lie near the cut or are projected onto it, not in it

    @property
    def is_continuous(self) -> bool:
        """Whether it makes sense to join its points with a line."""
        return self.space.is_solid() and not self.scattered

    def inner_points(self) -> Columns:
        return self.space.by_coordinate(take(self.table, self.inside))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Values at the points inside, with NaN put in for the others and for infinity."""
        spread = np.full(len(self.inside), np.nan)
        spread[self.inside] = np.where(np.isfinite(values), values, np.nan)
        return spread

    def rows_of(self, table: Columns) -> Columns:
        """The rows of a table that lie on or beside this cut, in order along it."""
        for axis, value in self.held.items():
            table = _beside(table, axis, value, NEAR * np.ptp(self.space.ranges[axis]))
        return take(table, np.argsort(table[self.free[0]], kind="stable"))

    def describe(self, without: Iterable[str] = ()) -> str:
        """What is held, as in " at t = 0.5, other x[i] = 0"; nothing if nothing is."""
        sign, parts = "≈" if self.scattered else "=", []
        for name in self.space.shapes:
            axes = [a for a in self.space.ranges if a.partition("[")[0] == name]
            shown = [a for a in axes if a not in self.free and a not in without]
            values = {a: f"{sign} {short(self.held[a])}" for a in shown if a in self.held}
            others = f"{'other ' * (len(shown) < len(axes))}{name}[i]"
            if len(shown) <= 2:
                parts += [f"{a} {values[a]}" if a in values else f"all {a}" for a in shown]
            elif len(set(values.values())) == 1 and len(values) == len(shown):
                parts.append(f"{others} {values[shown[0]]}")
            else:
                parts.append(f"{others} fixed" if values else f"all {others}")
        if not parts:
            return ""
        return f"{', cut' if any(self.space.shapes.values()) else ''} at {', '.join(parts)}"


def cuts(
    space: Space,
    at: Mapping[str, Any] | None,
    *,
    free: int = 2,
    count: int = 1,
    over: str | None = None,
    table: Columns | None = None,
    guide: Columns | None = None,
) -> list[Cut]:
    """Up to `count` parallel cuts, each with up to `free` free axes.

    They differ in the axis `over` for an animation, and otherwise in time or in a spare axis.
    Their points are rows of `table`, if there is one. They follow the layers of a `guide`.
    """
    given, animated = space.held_by(at), over is not None
    extents = {a: table[a] if table else ends for a, ends in space.ranges.items()}
    axes = [a for a in extents if a not in given and a != over]
    axes = [a for a in axes if np.ptp(extents[a])] or axes[:1]
    if not axes:
        fixed = ", ".join(space.shapes)
        raise NothingToDraw(f"with {fixed} held fixed, no coordinate is left to draw along")
    axes.sort(key=lambda axis: axis in TIMES)
    shown, rest = axes[:free], axes[free:]
    shown.sort(key=lambda axis: axis not in TIMES)  # time runs from left to right
    if not over and rest and (rest[-1] in TIMES or len(rest) == 1 or free == 1):
        over = rest[-1] if rest[-1] in TIMES else rest[0]

    middle = {a: (np.min(e) + np.max(e)) / 2 for a, e in extents.items() if a not in shown}
    layers = [middle]
    if over:
        low, high = np.min(extents[over]), np.max(extents[over])
        if over in TIMES or animated:
            values = np.linspace(low, high, count) if count > 1 else np.array([high])
        else:  # the ends of a shape are often a single point, or a boundary value
            values = np.linspace(low, high, count + 2)[1:-1]
        layers = [middle | {over: value} for value in values]
    # Many axes make each point costly, and an animation has many frames.
    plane = COARSE_POINTS if len(space.ranges) > 4 else FRAME_POINTS if animated else PLANE_POINTS
    side = plane if len(shown) == 2 else LINE_POINTS
    found = [_cut(space, shown, _snapped(each, guide), given, table, side) for each in layers]
    if not table and not any(cut.inside.any() for cut in found):  # the middle may be hollow
        point = space.sample(1)
        found = [_cut(space, shown, {a: point[a][0] for a in middle}, given, None, side)]
    distinct = {tuple(cut.held.items()): cut for cut in found if cut.inside.any()}
    if not distinct:
        raise NothingToDraw(f"there are no points to draw at {dict(at or {})} in {space.domain}")
    return list(distinct.values())


def _cut(
    space: Space, free: list[str], held: Any, given: Any, table: Columns | None, side: int
) -> Cut:
    held = held | given
    if not table and space.is_solid():
        lines = [np.linspace(low, high, side) for low, high in (space.ranges[a] for a in free)]
        grid = {a: mesh.ravel() for a, mesh in zip(free, np.meshgrid(*lines), strict=True)}
        grid |= {axis: np.full(length(grid), value) for axis, value in held.items()}
        return Cut(space, free, held, grid, space.contains(grid))

    if not table:
        table = space.sample(min(space.domain.size or 4096, 100_000))
        for axis, value in held.items():  # in a product such as Points * Box, t can be set
            moved = table | {axis: np.full(length(table), value)}
            table = moved if space.contains(moved).all() else table
        table = dict(zip(table, np.unique(list(table.values()), axis=1), strict=True))
    scattered, held = False, _snapped(held, table) | given
    for axis, value in list(held.items()):
        if axis in given or np.sum(table[axis] == value) >= min(LAYER, length(table)):
            table = _beside(table, axis, value, NEAR * np.ptp(space.ranges[axis]))
            scattered |= not np.allclose(table[axis], value, atol=0)
        else:  # no layer to show, so look through them all
            del held[axis]
            scattered = True
    table = take(table, np.argsort(table[free[0]], kind="stable"))
    inside = space.contains(table) if length(table) else np.zeros(0, bool)
    return Cut(space, free, held, table, inside, scattered)


def _nearest_layer(column: np.ndarray, value: float) -> float | None:
    nearest = column[np.argmin(np.abs(column - value))] if len(column) else None
    return nearest if np.sum(column == nearest) >= LAYER else None


def _snapped(held: dict[str, float], table: Columns | None) -> dict[str, float]:
    """Each value moved to the table's nearest layer, where it has layers."""
    layers = {a: _nearest_layer(table[a], value) for a, value in held.items()} if table else {}
    return held | {axis: layer for axis, layer in layers.items() if layer is not None}


def _beside(table: Columns, axis: str, value: float, reach: float) -> Columns:
    """The rows within reach of a value; of a grid, only the nearest layer."""
    rows = np.abs(table[axis] - value) <= reach
    if (layer := _nearest_layer(table[axis], value)) is not None:
        rows &= table[axis] == layer
    return take(table, np.flatnonzero(rows))
