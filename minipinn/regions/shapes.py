"""Boxes, balls and Gaussian clouds, in any dimension."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from minipinn.arguments import require_positive
from minipinn.regions import sequences
from minipinn.regions.columns import (
    NORMAL,
    Columns,
    brief,
    content,
    flat,
    keywords,
    real,
    real_pair,
    split,
    stack,
)
from minipinn.regions.extents import Extent, between, infinite_range
from minipinn.regions.region import Candidates, Region


class Block(Region):
    """A box or, given an outward normal, one of its faces."""

    def __init__(self, text: str, extents: dict[str, Extent], normal: Columns) -> None:
        self._low = flat(extent.low for extent in extents.values())
        self._width = flat(extent.high - extent.low for extent in extents.values())
        self._free, self._normal = np.flatnonzero(self._width), normal
        ranges = content({name: (e.low, e.high) for name, e in extents.items()})
        lengths = flat(extent.length for extent in extents.values())
        super().__init__(
            text,
            (ranges, tuple(extent.periodic for extent in extents.values()), content(normal)),
            extents,
            dimension=len(self._free),
            inputs=max(1, len(self._free)),
            log_measure=np.log(lengths[self._free]).sum(),
            slots=None if len(self._free) else 1,
            normals=normal,
        )

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        matrix = np.zeros((len(unit), len(self._low)), order="F")  # each column contiguous
        matrix[:, self._free] = unit[:, : len(self._free)]
        points = split(self._low + self._width * matrix, self.coordinates)
        for name, share in split(matrix, self.coordinates).items():
            if self._extents[name].infinite:
                points[name] = self._extents[name].from_unit(2 * share - 1)
        for name, normal in self._normal.items():
            points[NORMAL + name] = np.full(points[name].shape, normal)
        return points, np.ones(len(unit), dtype=bool)

    def _sides(self, names: Sequence[str], value: float | None) -> list[Region]:
        faces: list[Region] = []
        for name in names:
            low, high, slack = self._extents[name][:3]
            for component in np.flatnonzero(low < high):
                along = np.arange(low.size).reshape(low.shape) == component
                for sign, end in ((-1.0, low), (1.0, high)):
                    if value is None or abs(value - end) <= slack:
                        fixed = Extent(np.where(along, end, low), np.where(along, end, high), slack)
                        extents, normal = self._extents | {name: fixed}, np.where(along, sign, 0.0)
                        faces.append(Block(f"a face of {self}", extents, {name: normal}))
        return faces


class Box(Block):
    """The points with low ≤ x ≤ high in every coordinate.

    Bounds that are arrays of length D make a vector coordinate, sampled with shape (N, D).
    A single number fixes a coordinate. A bound may be `np.inf`; see `scaled`.

    >>> from minipinn.regions import Box
    >>> box = Box(x=(np.zeros(3), 1), t=0.5)
    >>> box.coordinates, box.dimension
    ({'x': (3,), 't': ()}, 3)
    """

    def __init__(self, /, **ranges: Any) -> None:
        extents, shown = {}, dict[str, Any]()
        for name, given in ranges.items():
            if _is_infinite(given):
                shown[name] = tuple(given)
                extents[name] = infinite_range(given[0], given[1], scale=1.0)
                continue
            if np.iterable(given):
                low, high = shown[name] = real_pair(given, name, "(low, high)")
                if np.any(low > high):
                    raise ValueError(f"the bounds {name}={brief((low, high))} are reversed")
                if low.ndim == 0 and low == high:
                    raise ValueError(
                        f"{name} has no width; to hold it fixed, write {name}={brief(low)}"
                    )
            else:
                low = high = shown[name] = real(given, name, ndim=0)
            extents[name] = between(low, high)
        super().__init__(f"Box({keywords(shown)})", extents, {})

    def periodic(self, *names: str) -> "Box":
        """The same box, with the two ends of each named coordinate joined.

        >>> from minipinn.regions import Box
        >>> Box(x=(-1, 1), t=(0, 1)).periodic("x").periods
        {'x': (-1.0, 1.0)}
        """
        self._check_names(names, "periodic")
        extents = dict(self._extents)
        for name in names:
            low, high = extents[name][:2]
            if low.ndim or low == high or extents[name].infinite:
                raise ValueError(f"{name} cannot be periodic: it is a vector, fixed or infinite")
            extents[name] = extents[name]._replace(periodic=True)
        return _box(f"{self}.periodic({', '.join(map(repr, names))})", extents)

    def scaled(self, /, **scales: float) -> "Box":
        """The same box, with the length over which things change along an infinite coordinate.

        Three points in five lie within that distance of the finite end, or of zero. It starts as 1.

        >>> from minipinn.regions import Box
        >>> soil = Box(z=(0, np.inf)).scaled(z=0.1)
        >>> print(np.mean(soil.sample(1000)["z"] < 0.1).round(1))
        0.6
        """
        self._check_names(list(scales), "scaled")
        extents = dict(self._extents)
        for name, scale in scales.items():
            require_positive(f"the scale of {name}", scale)
            if not extents[name].infinite:
                raise ValueError(f"{name} has finite bounds, which are its scale")
            extents[name] = infinite_range(*extents[name].true_ends, float(scale))
        return _box(f"{self}.scaled({keywords(scales)})", extents)


def _box(text: str, extents: dict[str, Extent]) -> Box:
    box = Box.__new__(Box)
    Block.__init__(box, text, extents, {})
    return box


def _is_infinite(given: Any) -> bool:
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    is_numbers = is_pair and all(isinstance(end, Real) for end in given)
    return is_numbers and given[0] < given[1] and any(map(math.isinf, given))


class Ball(Region):
    """The points with |x − centre| ≤ radius: an interval, a disc or a ball of any dimension.

    The keywords give the centre. An array of length D makes a vector coordinate.

    >>> from minipinn.regions import Ball
    >>> Ball(0.25, x=0, y=1).dimension, Ball(1, x=np.zeros(10)).sample(5)["x"].shape
    (2, (5, 10))
    """

    def __init__(self, radius: float | None = None, /, **centre: Any) -> None:
        given = centre.pop("radius", None) if radius is None else radius
        self._radius = float(real(given, "the radius", ndim=0))
        if self._radius <= 0:
            raise ValueError(f"the radius must be positive, not {brief(self._radius)}")
        self._centre = {name: real(value, name, ndim=1) for name, value in centre.items()}
        d = sum(value.size for value in self._centre.values())
        super().__init__(
            f"Ball({brief(self._radius)}, {keywords(self._centre)})",
            (self._radius, content(self._centre)),
            {n: between(c - self._radius, c + self._radius) for n, c in self._centre.items()},
            dimension=d,
            inputs=1 + sequences.direction_inputs(d),
            # The volume is (r√π)^d / Γ(d/2 + 1).
            log_measure=d * math.log(self._radius * math.pi**0.5) - math.lgamma(d / 2 + 1),
        )

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        # The volume within distance r of the centre grows as r^d.
        distance = self._radius * unit[:, :1] ** (1 / self.dimension)
        offset = distance * sequences.directions(unit[:, 1:], self.dimension, rng)
        points = split(flat(self._centre.values()) + offset, self.coordinates)
        return points, np.ones(len(unit), dtype=bool)

    def _breaks(self) -> list[np.ndarray]:
        return [np.empty(0), np.array([0.5])] if self.dimension == 1 else super()._breaks()

    def _distance(self, points: Columns, slack: Columns, sign: int) -> np.ndarray:
        """The least (sign −1) or greatest (+1) distance from the centre that the slack allows."""
        offset = np.abs(stack(points, self._centre) - flat(self._centre.values()))
        offset = np.maximum(offset + sign * flat(slack[name] for name in self._centre), 0)
        return np.sqrt(np.einsum("nd,nd->n", offset, offset))

    def _holds(self, points: Columns, slack: Columns) -> np.ndarray:
        return self._distance(points, slack, -1) <= self._radius

    def _sides(self, names: Sequence[str], value: float | None) -> list[Region]:
        if self.dimension == 1:
            return Block(self._text, self._extents, {})._sides(names, value)
        if value is not None:
            return []
        if len(names) < len(self._extents):
            raise ValueError(f"the boundary of {self} is curved: name all of its coordinates")
        return [Sphere(self)]


class Sphere(Region):
    """The surface of a ball."""

    def __init__(self, ball: Ball) -> None:
        self._ball = ball
        super().__init__(
            f"the surface of {ball}",
            (ball,),
            ball._extents,
            dimension=ball.dimension - 1,
            inputs=sequences.direction_inputs(ball.dimension),
            log_measure=ball._log_measure + math.log(ball.dimension / ball._radius),  # dV/dr
            normals=ball._extents,
        )

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        ball, shapes = self._ball, self.coordinates
        normal = sequences.directions(unit, ball.dimension, rng)
        points = split(flat(ball._centre.values()) + ball._radius * normal, shapes)
        return points | split(normal, shapes, NORMAL), np.ones(len(unit), dtype=bool)

    def _holds(self, points: Columns, slack: Columns) -> np.ndarray:
        ball = self._ball
        return ball._holds(points, slack) & (ball._distance(points, slack, +1) >= ball._radius)


class Gaussian(Region):
    """All of space, sampled from independent normal distributions, each (mean, deviation).

    >>> from minipinn.regions import Gaussian
    >>> Gaussian(x=(np.zeros(100), 1)).sample(8)["x"].shape
    (8, 100)
    """

    def __init__(self, /, **distributions: Any) -> None:
        pairs = {n: real_pair(pair, n, "(mean, deviation)") for n, pair in distributions.items()}
        extents = {}
        for name, (mean, deviation) in pairs.items():
            if np.any(deviation <= 0):
                raise ValueError(f"the deviation of {name} must be positive")
            far = np.full(mean.shape, np.inf)
            extents[name] = Extent(-far, far, np.zeros_like(far), gaussian=(mean, deviation))
        d = sum(mean.size for mean, _ in pairs.values())
        super().__init__(
            f"Gaussian({keywords(pairs)})",
            content(pairs),
            extents,
            dimension=d,
            inputs=sequences.gaussian_inputs(d),
            log_measure=0.0,  # the total probability is 1
        )

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        standard = split(sequences.gaussians(unit, self.dimension, rng), self.coordinates)
        points = {n: mean + deviation * standard[n] for n, (mean, deviation) in self.scales.items()}
        return points, np.ones(len(unit), dtype=bool)
