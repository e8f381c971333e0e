"""A region cut into parts by interfaces, each of which is where a level function is zero."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from minipinn.engine import sweeps
from minipinn.engine.families import cast
from minipinn.engine.graph import Node, as_node, placeholder, toposort
from minipinn.engine.primitives import filled
from minipinn.regions.columns import NORMAL, Columns, joined, length, pick, stack, take
from minipinn.regions.extents import Extent
from minipinn.regions.predicates import Predicate
from minipinn.regions.region import Candidates, Region

NUDGE = 16  # roundings, which take a point from an interface to one side of it
CLEAR = 1e8  # nudges, which take it beyond the slack of a region's edge
NEWTON_STEPS = 60
Sides = frozenset[tuple[int, bool]]  # by the number of each level, whether it is at least zero


class Level:
    """A level function φ, as a graph of one point's coordinates. For a plane x = c, it is x − c."""

    def __init__(self, inputs: Mapping[str, Node], value: Node, plane: Any = None) -> None:
        used = set(toposort([value]))
        self.inputs, self.plane = {name: x for name, x in inputs.items() if x in used}, plane
        self._value = Predicate(self.inputs, value)
        gradient = sweeps.reverse([value], [filled(value, 1)], list(self.inputs.values()))
        self._gradient = {
            n: Predicate(self.inputs, g) for n, g in zip(self.inputs, gradient, strict=True)
        }
        self.key = self._value._identity()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Level) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @staticmethod
    def at(name: str, place: float) -> "Level":
        x = placeholder((1,), float)
        return Level({name: x}, x - place, plane=(name, place))

    def __call__(self, points: Mapping[str, Any]) -> Any:
        own = {name: points[name] for name in self.inputs}
        if self.plane:
            return own[self.plane[0]] - self.plane[1]
        is_traced = any(isinstance(x, Node) for x in own.values())
        return self._value(
            **{n: cast(as_node(x), float) if is_traced else x for n, x in own.items()}
        )

    @np.errstate(all="ignore")
    def projected(self, points: Columns, scales: Mapping[str, Any]) -> Columns:
        """Nearby points with φ = 0, by Newton's method, and there the normal ∇φ / |∇φ|."""
        if self.plane:
            name, ones = self.plane[0], np.ones(length(points))
            return points | {name: self.plane[1] * ones, NORMAL + name: ones}
        halves = {name: scales[name][1] for name in self.inputs}
        for _ in range(NEWTON_STEPS):
            gradient = {name: g(**points) for name, g in self._gradient.items()}
            scaled = {name: gradient[name] * half for name, half in halves.items()}
            size = np.linalg.norm(stack(scaled, scaled), axis=1)
            distance = self(points) / size
            steps = {n: (scaled[n].T * distance / size).T * half for n, half in halves.items()}
            points = points | {name: points[name] - step for name, step in steps.items()}
            if not np.any(abs(distance) > 1e-13):
                break
        size = np.linalg.norm(stack(gradient, gradient), axis=1)
        return points | {NORMAL + name: (g.T / size).T for name, g in gradient.items()}


class Partition:
    def __init__(self, domain: Region, levels: Sequence[Level]) -> None:
        self.domain, self.levels = domain, list(levels)

    def beside(self, points: Columns, nudges: float) -> Columns:
        """The nudged points, brought back into the period."""
        return self.wrapped(self.nudged(points, nudges))

    def nudged(self, points: Mapping[str, Any], nudges: float) -> dict[str, Any]:
        """The coordinates of points on an interface, moved a few roundings along its normal."""
        moved = {name: points[name] for name in self.domain.coordinates if name in points}
        for name, (_, half) in self.domain.scales.items():
            if NORMAL + name in points:
                x = points[name]
                step = (
                    nudges * NUDGE * float(np.finfo(x.dtype).eps) * (abs(x) + half.astype(x.dtype))
                )
                moved[name] = x + step * points[NORMAL + name]
        return moved

    def holds(self, sides: Sides, points: Mapping[str, Any]) -> Any:
        """Which points, traced or not, lie on these sides."""
        points, found = self.wrapped(points), True
        for number, side in sorted(sides):
            is_above = self.levels[number](points) >= 0
            found = found & (is_above if side else ~is_above)
        return found

    @np.errstate(invalid="ignore")
    def is_within(self, region: Region, points: Columns) -> np.ndarray:
        """Which points of an interface have the region on both sides, unlike those on its rim."""
        found = np.isfinite(stack(points, points)).all(axis=1)
        for way in (-CLEAR, CLEAR):
            far = self.beside(points, way)
            found &= region.contains(
                far | {n: np.clip(far[n], *b) for n, b in region.bounds.items()}
            )
        return found

    def is_on_an_interface(self, points: Columns) -> bool:
        """Whether the first of the points is."""
        first = take(points, np.arange(1))
        for level in self._seen_by(points).values():
            near = level.projected(first, self.domain.scales)
            gaps = [
                abs(near[name] - first[name]) / self.domain.scales[name][1] for name in level.inputs
            ]
            if all(np.all(gap < 1e-8) for gap in gaps):
                return True
        return False

    def parts(self, region: Region, names: Sequence[str] = ()) -> dict[Sides, Region]:
        """The parts of a region, in order, as the levels of these coordinates divide it."""
        levels = self._seen_by(names or region.coordinates)
        if not levels:
            return {frozenset(): region}
        beside = [self.beside(p, way) for _, p in self._on_interfaces(region) for way in (-1, 1)]
        points = joined([pick(region.sample(4096), region.coordinates), *beside])
        points = take(points, region.contains(points))
        found = {sides: take(points, rows) for sides, rows in self._sorted(points, levels)}
        if len(found) == 1:
            return dict.fromkeys(found, region)
        return {sides: Part(self, region, sides, own) for sides, own in found.items()}

    def interfaces(self, parts: Mapping[Sides, Region], region: Region) -> Iterator["Interface"]:
        """One for each two of the region's parts that touch; in a period, they may touch twice."""
        seen = []
        for level, points in self._on_interfaces(region):
            below, above = self.beside(points, -1), self.beside(points, 1)
            inside = {s: (part.contains(below), part.contains(above)) for s, part in parts.items()}
            for a, b in product(parts, repeat=2):
                key = {a, b}, level.plane
                if a != b and key not in seen and np.any(inside[a][0] & inside[b][1]):
                    seen.append(key)
                    yield Interface(self, level, {a: parts[a], b: parts[b]})

    def _seen_by(self, names: Any) -> dict[int, Level]:
        return {k: level for k, level in enumerate(self.levels) if level.inputs.keys() <= {*names}}

    def _on_interfaces(self, region: Region) -> Iterator[tuple[Level, Columns]]:
        """Points on each. Some lie beside another, since a part may be narrow in two directions."""
        levels, scales = self._seen_by(region.coordinates).values(), self.domain.scales
        sample = pick(region.sample(256), region.coordinates)
        near = [
            (a, self.beside(a.projected(sample, scales), way))
            for a in levels
            for way in (-1e3, 1e3)
        ]
        for level in levels:
            starts = [
                points for other, points in near if other.inputs.keys() != level.inputs.keys()
            ]
            points = level.projected(joined([sample, *starts]), scales)
            yield level, take(points, self.is_within(region, points))

    def _sorted(self, points: Columns, levels: dict[int, Level]) -> list[tuple[Sides, np.ndarray]]:
        table = np.array([level(points) >= 0 for level in levels.values()]).reshape(
            -1, length(points)
        )
        rows, which = np.unique(table.T, axis=0, return_inverse=True)
        sides = [frozenset(zip(levels, row.tolist(), strict=True)) for row in rows]
        return [(each, which.ravel() == number) for number, each in enumerate(sides)]

    def wrapped(self, points: Mapping[str, Any]) -> dict[str, Any]:
        wrapped = dict(points)
        for name, (low, high) in self.domain.periods.items():
            if (x := points.get(name)) is not None:
                wrapped[name] = np.where((x < low) | (x >= high), low + (x - low) % (high - low), x)
        return wrapped


class Part(Region):
    """The points of a region on given sides of the interfaces. `known` are some that span it."""

    _rejects = True

    def __init__(self, partition: Partition, whole: Region, sides: Sides, known: Columns) -> None:
        self._partition, self._own_sides, extents = partition, sides, dict(whole._extents)
        curved = [partition.levels[k] for k, _ in sides if not partition.levels[k].plane]
        for name in whole.bounds.keys() & known.keys():
            low, high = known[name].min(axis=0), known[name].max(axis=0)
            if not extents[name].infinite and any(name in level.inputs for level in curved):
                extents[name] = extents[name].within(
                    1.05 * low - 0.05 * high, 1.05 * high - 0.05 * low
                )
        for number, side in sides:
            if plane := partition.levels[number].plane:
                name, place = plane
                extents[name] = extents[name].within(
                    *((place, np.inf) if side else (-np.inf, place))
                )
        can_move = whole._normals or whole.dimension == partition.domain.dimension
        self._narrowed: dict[str, Extent] = {
            name: own
            for name, own in extents.items()
            if can_move and own is not whole._extents[name] and not own.low.ndim
        }
        super().__init__(
            f"a part of {whole}",
            (whole, tuple((partition.levels[number].key, side) for number, side in sorted(sides))),
            extents,
            dimension=whole.dimension,
            inputs=whole._inputs + len(self._narrowed),
            log_measure=np.nan,
            normals=whole._normals,
            parts=[whole],
        )

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        """A coordinate in which it is narrow is drawn anew, or few candidates would hit it."""
        whole = self._parts[0]
        points, _ = whole._place(unit[:, len(self._narrowed) :], rng)
        for column, (name, extent) in zip(unit.T, self._narrowed.items(), strict=False):
            is_free = points.get(NORMAL + name, 0) == 0
            points[name] = np.where(is_free, extent.from_unit(2 * column - 1), points[name])
        return points, whole.contains(points) & self._partition.holds(self._own_sides, points)

    def _holds(self, points: Columns, slack: Columns) -> np.ndarray:
        return self._parts[0].contains(points) & self._partition.holds(self._own_sides, points)


class Interface(Region):
    """Where two parts touch. Its normal points from the first to the second."""

    _rejects = True

    def __init__(self, partition: Partition, level: Level, parts: dict[Sides, Region]) -> None:
        self.partition, self.level, self.sides = partition, level, list(parts)
        below, above = parts.values()
        extents = dict(below._extents)
        if level.plane:
            name, place = level.plane[0], np.array(level.plane[1])
            extents[name] = Extent(place, place, extents[name].slack)
        super().__init__(
            f"an interface in {below._parts[0]}",
            (below, above),
            extents,
            dimension=below.dimension - 1,
            inputs=below._inputs if below.dimension > 1 else 1,
            log_measure=np.nan,
            slots=None if below.dimension > 1 else 1,
            normals=level.inputs,
            parts=[below, above],
        )

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        below, above = self._parts
        start = below._place(np.broadcast_to(unit, (len(unit), below._inputs)), rng)[0]
        points = self.level.projected(start, self.partition.domain.scales)
        sides = [self.partition.beside(points, way) for way in (-1, 1)]
        is_finite = np.isfinite(stack(points, points)).all(axis=1)
        return points, is_finite & below.contains(sides[0]) & above.contains(sides[1])

    def _holds(self, points: Columns, slack: Columns) -> np.ndarray:
        near = self.level.projected(points, self.partition.domain.scales)
        gaps = [abs(near[name] - points[name]) <= slack[name] for name in self.level.inputs]
        return np.column_stack(gaps).all(axis=1) & self._parts[0]._parts[0].contains(points)
