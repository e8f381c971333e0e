"""Polygons in a plane, convex or not."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minipinn.arguments import require_within
from minipinn.regions.columns import NORMAL, Columns, content, flat, keywords, real, split, stack
from minipinn.regions.extents import between
from minipinn.regions.region import Candidates, Region
from minipinn.regions.sequences import choose

MAX_VERTICES = 20_000  # checking the outline takes time quadratic in these


class Polygon(Region):
    """The inside of the closed path through these vertices, listed in either direction.

    >>> from minipinn.regions import Polygon
    >>> triangle = Polygon(x=[0, 3, 0], y=[0, 0, 1])
    >>> hypotenuse = triangle.boundary("x", "y").where(lambda x, y: x * y > 0).sample(1)
    >>> hypotenuse["normal.x"].round(4), hypotenuse["normal.y"].round(4)
    (array([0.3162]), array([0.9487]))
    """

    _rejects = True

    def __init__(self, /, **vertices: Any) -> None:
        self._given = {name: real(value, name, ndim=1) for name, value in vertices.items()}
        shapes = [value.shape for value in self._given.values()]
        if len(shapes) != 2 or shapes[0] != shapes[1] or not shapes[0]:
            raise ValueError("a Polygon needs two coordinates, as arrays of the same length")
        require_within("the vertices of a Polygon", shapes[0][0], MAX_VERTICES, "thin them out")
        text = f"Polygon({keywords(self._given)})"
        extents = {name: between(v.min(), v.max()) for name, v in self._given.items()}
        slack = flat(extent.slack for extent in extents.values())

        corners = stack(self._given, self._given)
        corners = corners[np.any(np.abs(corners - np.roll(corners, -1, axis=0)) > slack, axis=1)]
        if len(corners) < 3 or not _side(corners[0], corners[1], corners, slack).any():
            raise ValueError(f"{text} has zero area")
        if _meets_itself(corners, slack):
            raise ValueError(f"{text} intersects itself; list its vertices in order around it")
        x, y = (corners - corners[0]).T
        if np.sum(x * np.roll(y, -1) - y * np.roll(x, -1)) < 0:  # twice the signed area
            corners = corners[::-1]
        self._edges = np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)  # anticlockwise

        self._low, self._width = corners.min(axis=0), np.ptp(corners, axis=0)
        measure = np.log(self._width).sum()  # the candidates fill the bounding box
        key = content(self._given)
        super().__init__(text, key, extents, dimension=2, inputs=2, log_measure=measure)

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        matrix = self._low + self._width * unit
        return split(matrix, self.coordinates), self._encloses(matrix)

    def _encloses(self, matrix: np.ndarray) -> np.ndarray:
        """A ray from an inner point crosses the outline an odd number of times."""
        x, y = np.ascontiguousarray(matrix.T)
        inside = np.zeros(len(x), dtype=bool)
        for (x0, y0), (x1, y1) in self._edges:
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * ((x1 - x0) / (y1 - y0)))
        return inside

    def _holds(self, points: Columns, slack: Columns) -> np.ndarray:
        on_outline = _on_edges(self._edges, points, {name: slack[name] for name in self._given})
        return on_outline | self._encloses(stack(points, self._given))

    def _sides(self, names: Sequence[str], value: float | None) -> list[Region]:
        if value is None:
            if len(names) < 2:
                raise ValueError(f"the boundary of {self} needs both of its coordinates named")
            return [Outline(self, self._edges, names)]
        ends = self._edges[:, :, list(self._given).index(names[0])]
        in_line = np.all(np.abs(ends - value) <= self._slack[names[0]], axis=1)
        return [Outline(self, self._edges[in_line], names)] if in_line.any() else []


class Outline(Region):
    """Some edges of a polygon. The array's axes are edge, start or end, and coordinate."""

    def __init__(self, polygon: Polygon, edges: np.ndarray, normals: Sequence[str]) -> None:
        self._edges, self._along = edges, edges[:, 1] - edges[:, 0]
        self._lengths = np.hypot(*self._along.T)
        ends = split(edges, polygon.coordinates)
        super().__init__(
            f"the outline of {polygon}",
            (polygon, edges.tobytes()),
            {
                name: extent._replace(low=ends[name].min(), high=ends[name].max())
                for name, extent in polygon._extents.items()
            },
            dimension=1,
            inputs=1,
            log_measure=np.log(self._lengths.sum()),
            normals=normals,
        )

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        edge, fraction = choose(unit[:, 0], self._lengths)
        points = self._edges[edge, 0] + fraction[:, None] * self._along[edge]
        # Walking anticlockwise, the outside is on the right.
        normals = self._along[:, ::-1] * [1, -1] / self._lengths[:, None] + 0.0
        columns = split(points, self.coordinates) | split(normals[edge], self.coordinates, NORMAL)
        return columns, np.ones(len(unit), dtype=bool)

    def _holds(self, points: Columns, slack: Columns) -> np.ndarray:
        return _on_edges(self._edges, points, {name: slack[name] for name in self._extents})

    def _breaks(self) -> list[np.ndarray]:
        return [np.cumsum(self._lengths) / self._lengths.sum()]


def _side(start: np.ndarray, end: np.ndarray, point: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """+1 left of the line from start to end, −1 right of it, and 0 within slack of it."""
    (dx, dy), (x, y) = (end - start).T, (point - start).T
    cross = dx * y - dy * x
    return np.sign(cross) * (np.abs(cross) > np.abs(dx) * slack[1] + np.abs(dy) * slack[0])


def _on_edge(
    start: np.ndarray, end: np.ndarray, matrix: np.ndarray, slack: np.ndarray
) -> np.ndarray:
    """The rows of the matrix that lie on this edge."""
    (left, bottom), (right, top) = np.minimum(start, end) - slack, np.maximum(start, end) + slack
    x, y = matrix.T
    near = np.flatnonzero((left <= x) & (x <= right) & (bottom <= y) & (y <= top))
    return near[_side(start, end, matrix[near], slack) == 0]


def _on_edges(edges: np.ndarray, points: Columns, slack: Columns) -> np.ndarray:
    matrix, margin = np.asfortranarray(stack(points, slack)), flat(slack.values())
    found = np.zeros(len(matrix), dtype=bool)
    for start, end in edges:
        found[_on_edge(start, end, matrix, margin)] = True
    return found


def _meets_itself(corners: np.ndarray, slack: np.ndarray) -> bool:
    following = np.roll(corners, -1, axis=0)
    for start, end in zip(corners, following, strict=True):
        if len(_on_edge(start, end, corners, slack)) > 2:  # a vertex besides the edge's own
            return True
        # Two edges cross if each has its ends on opposite sides of the other.
        sides = _side(start, end, corners, slack)
        across = sides * np.roll(sides, -1) < 0
        other = corners[across], following[across]
        if np.any(_side(*other, start, slack) * _side(*other, end, slack) < 0):
            return True
    return False
