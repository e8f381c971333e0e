"""What every region can do.

All regions are sampled in one way. A region says how to *place* points of the unit cube in space,
at constant density, and which of those candidates to keep. A product shares out the cube's axes
between its factors, a union shares out the first axis between its parts, and a difference rejects
what falls in the hole. So even points stay even, and no composite's area is ever needed.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from minipinn.arguments import require_whole, require_within
from minipinn.engine.graph import Node
from minipinn.regions.columns import NORMAL, Columns, align, joined, length, real, take
from minipinn.regions.extents import Extent, neighbours, small_steps
from minipinn.regions.sequences import unit_cube
from minipinn.spelling import suggest

Candidates = tuple[Columns, np.ndarray]  # points, and for each whether to keep it

# The operations that know the kinds of region. Those extend `Region`, so other files fill this.
OPERATIONS: dict[str, Callable[..., Any]] = {}

PATIENCE = 2**18  # so many rejections in a row mean that a region is empty
MAX_BATCH = 2**15
MAX_LIST = 10**7


class Region:
    """A set of points with named coordinates. Combine regions with `|`, `&`, `-` and `*`.

    >>> from minipinn.regions import Ball, Box
    >>> plate = Box(x=(-1, 1), y=(-1, 1)) - Ball(0.25, x=0, y=0)
    >>> (plate * Box(t=(0, 5))).face(t=0)
    ((Box(x=(-1, 1), y=(-1, 1)) - Ball(0.25, x=0, y=0)) * Box(t=(0, 5))).face(t=0)
    """

    _rejects = False  # whether some candidates are not kept
    _open = False  # whether `_holds` misses some points on the region's own edge
    _infix = False  # whether the repr needs brackets inside another
    _has_table = False  # whether some of its points are rows that the user supplied
    _is_supplied = False  # or come from the user's own sampler, which may draw such rows

    def __init__(
        self,
        text: str,
        key: tuple,  # regions of one type are equal if their keys are
        extents: dict[str, Extent],
        *,
        dimension: int,
        inputs: int,  # the axes of the unit cube that `_place` uses
        log_measure: float,  # of the set of candidates; a log, to survive 100 dimensions
        slots: int | None = None,  # the number of candidates, if finite; they share one axis
        normals: Iterable[str] = (),  # the coordinates in which there is a normal
        parts: Sequence["Region"] = (),
    ) -> None:
        if not extents:
            raise ValueError(f"{text} needs at least one coordinate, given as a keyword")
        if any(name == "normal" or name.startswith(NORMAL) for name in extents):
            raise ValueError("the name 'normal' is reserved for the normal of a boundary")
        self._text, self._key, self._extents = text, key, extents
        self._dimension, self._inputs, self._log_measure = dimension, inputs, log_measure
        self._slots, self._normals, self._parts = slots, tuple(normals), tuple(parts)
        self._slack = {name: extent.slack for name, extent in extents.items()}
        self._rejects |= any(part._rejects for part in parts)
        self._has_table |= any(part._has_table for part in parts)
        self._is_supplied |= any(part._is_supplied for part in parts)
        self._open |= any(part._open for part in parts)

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        """Map points of the unit cube, (N, inputs), to candidates."""
        raise NotImplementedError

    def _holds(self, points: Columns, slack: Columns) -> np.ndarray:
        """Which points lie within `slack` of the region. By default, of its bounding box."""
        inside = np.ones(length(points), dtype=bool)
        for name in self._extents.keys() & points.keys():
            extent, column = self._extents[name], points[name]
            within = (extent.low - slack[name] <= column) & (column <= extent.high + slack[name])
            inside &= within if within.ndim == 1 else within.all(axis=1)
        return inside

    def _breaks(self) -> list[np.ndarray]:
        """For each axis of the unit cube, the places at which `_place` is not smooth."""
        return self._parts[0]._breaks() if self._parts else [np.empty(0)] * self._inputs

    def _sides(self, names: Sequence[str], value: float | None) -> list["Region"]:
        """A simple shape's surfaces across `names`; given a value, those in that plane."""
        raise ValueError(f"{self} has no known boundary in {', '.join(names)}")

    @property
    def coordinates(self) -> dict[str, tuple[int, ...]]:
        """The shape of one point's value of each coordinate: () or (D,)."""
        return {name: extent.low.shape for name, extent in self._extents.items()}

    @property
    def bounds(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """An enclosing (low, high) for each coordinate that is not Gaussian."""
        bounded = {name: e for name, e in self._extents.items() if not e.gaussian}
        return {name: (np.array(e.low), np.array(e.high)) for name, e in bounded.items()}

    @property
    def scales(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each coordinate's (centre, half-width) or (mean, deviation). A fixed one has width 1."""
        scales = {name: extent.scale for name, extent in self._extents.items()}
        return {name: (np.array(centre), np.array(half)) for name, (centre, half) in scales.items()}

    @property
    def periods(self) -> dict[str, tuple[float, float]]:
        """The (start, end) of each periodic coordinate."""
        return {n: (float(e.low), float(e.high)) for n, e in self._extents.items() if e.periodic}

    @property
    def dimension(self) -> int:
        """2 for a plate, 1 for its edge, 0 for separate points."""
        return self._dimension

    @property
    def size(self) -> int | None:
        """The number of points, or None if there are infinitely many."""
        return len(self._kept_slots) if self._slots and self._rejects else self._slots

    @property
    def measure(self) -> float:
        """The length, area or volume, whichever its dimension makes it.

        >>> from minipinn.regions import Ball, Box
        >>> round((Box(x=(-1, 1), y=(-1, 1)) - Ball(0.5, x=0, y=0)).measure, 4)
        3.2146
        """
        return OPERATIONS["measure"](self)

    def sample(
        self, count: int, seed: int | np.random.Generator = 0, *, independent: bool = False
    ) -> Columns:
        """Draw `count` points, uniform by volume, area or length.

        Each column has shape (count,) or (count, D). A boundary adds its outward unit normal.
        A finite region gives all its points in order, as often as they fit, then a random subset.
        Other points are spread evenly, unless they are to be `independent` of one another.

        >>> from minipinn.regions import Box
        >>> Box(x=(0, 2)).boundary("x").sample(2)
        {'x': array([0., 2.]), 'normal.x': array([-1.,  1.])}
        """
        require_whole("count", count, least=0)
        rng = np.random.default_rng(seed)
        if self._slots:
            return self._sample_finite(count, rng)
        return self._in_order(self._sample_dense(count, rng, independent))

    def _sample_dense(self, count: int, rng: np.random.Generator, independent: bool) -> Columns:
        following = unit_cube(self._inputs, rng, independent)
        if not self._rejects:
            return self._place(following(count), rng)[0]
        batches: list[Columns] = []
        found = tried = rejected = 0
        while found < count or not batches:
            expected = (count - found) * (tried + 1) / (found + 1)
            batch = min(int(1.1 * expected) + 16, MAX_BATCH)
            points, keep = self._place(following(batch), rng)
            batches.append(take(points, np.flatnonzero(keep)[: count - found]))
            found, tried = found + length(batches[-1]), tried + batch
            rejected = 0 if keep.any() else rejected + batch
            if rejected >= PATIENCE:
                raise ValueError(f"{self} is empty, or too thin for {rejected:,} tries to hit it")
        return joined(batches)

    def _sample_finite(self, count: int, rng: np.random.Generator) -> Columns:
        if not self.size:
            raise ValueError(f"{self} is empty")
        rest = rng.choice(self.size, count % self.size, replace=False)
        rows = np.append(np.arange(count - len(rest)) % self.size, rest)
        return self._rows(rows)

    def _rows(self, rows: np.ndarray) -> Columns:
        """These points of a finite region, by number."""
        return self._in_order(
            self._place_slots(self._kept_slots[rows] if self._rejects else rows)[0]
        )

    def _in_order(self, points: Columns) -> Columns:
        return {n: points[n] for n in [*self._extents, *(NORMAL + name for name in self._normals)]}

    def _place_slots(self, slots: np.ndarray) -> Candidates:
        assert self._slots
        return self._place((slots[:, None] + 0.5) / self._slots, np.random.default_rng(0))

    @cached_property
    def _kept_slots(self) -> np.ndarray:
        assert self._slots
        way_out = "cut each factor before multiplying them"
        require_within(f"the points to test in {self}", self._slots, MAX_LIST, way_out)
        return np.flatnonzero(self._place_slots(np.arange(self._slots))[1])

    def contains(self, points: Mapping[str, Any]) -> np.ndarray:
        """Which points lie in the region or on its edge, up to rounding. Shape (N,).

        Other columns are ignored. A coordinate of a Box or of Points may be left out, to ask
        whether any value of it would do. The points may be traced, for a condition's `np.where`.

        >>> from minipinn.regions import Ball
        >>> Ball(1, x=0, y=0).contains({"x": [0, 0.6, 0.7], "y": 0.8})
        array([ True,  True, False])
        """
        if any(isinstance(column, Node) for column in points.values()):
            return OPERATIONS["traced contains"](self, points, self._slack)
        names = [name for name in self._extents if name in points]
        if len(names) < len(self._extents):  # then a strange name is probably a misspelling
            self._check_names([n for n in points if not n.startswith(NORMAL)], "contains")
        given = {name: real(points[name], name, ndim=2, finite=False) for name in names}
        given = align(given, self.coordinates)
        with np.errstate(invalid="ignore", over="ignore"):  # infinite points are simply outside
            inside = self._holds(given, self._slack)
            if self._open:  # a point on a cut is one with a close neighbour inside
                rows = np.flatnonzero(~inside & Region._holds(self, given, self._slack))
                for moved in neighbours(take(given, rows), small_steps(self._slack, names)):
                    inside[rows] |= self._holds(moved, self._slack)
        return inside

    def face(self, /, **fixed: float) -> "Region":
        """The flat part of the boundary where a coordinate has this value, with its normal.

        Several keywords give an edge or a corner, which has no normal.

        >>> from minipinn.regions import Box
        >>> Box(x=(-1, 1), t=(0, 1)).face(t=0).sample(2)["normal.t"]
        array([-1., -1.])
        """
        return OPERATIONS["face"](self, fixed)._checked()

    def boundary(self, *which: "str | Region") -> "Region":
        """The boundary across the named coordinates, or the part that some components make.

        >>> from minipinn.regions import Ball, Box
        >>> hole = Ball(1, x=0, y=0)
        >>> rim = (Box(x=(-2, 2), y=(-2, 2)) - hole).boundary(hole).sample(100)
        >>> np.allclose(rim["normal.x"], -rim["x"])  # out of the plate is into the hole
        True
        """
        return OPERATIONS["boundary"](self, which)._checked()

    def where(self, test: Callable[..., Any]) -> "Region":
        """The part in which `test` is true. It asks for coordinates by name.

        >>> from minipinn.regions import Points
        >>> Points(x=[-1, 2, 3]).where(lambda x: x > 0).size
        2
        """
        return OPERATIONS["where"](self, test)._checked()

    def __or__(self, other: "Region") -> "Region":
        return OPERATIONS["|"](self, other) if isinstance(other, Region) else NotImplemented

    def __and__(self, other: "Region") -> "Region":
        if not isinstance(other, Region):
            return NotImplemented
        return OPERATIONS["&"](self, other)._checked()

    def __sub__(self, other: "Region") -> "Region":
        if not isinstance(other, Region):
            return NotImplemented
        return OPERATIONS["-"](self, other)._checked()

    def __mul__(self, other: "Region") -> "Region":
        return OPERATIONS["*"](self, other) if isinstance(other, Region) else NotImplemented

    def _checked(self) -> "Region":
        self.sample(1)  # so an empty region fails on the line that makes it
        return self

    def _check_names(self, names: Sequence[str], caller: str) -> None:
        if not names:
            raise ValueError(f"{caller} needs some of the coordinates {', '.join(self._extents)}")
        for name in names:
            if name not in self._extents:
                hint = suggest(name, self._extents)
                raise ValueError(f"{caller}: {self} has no coordinate {name!r}. {hint}")

    def _identity(self) -> Any:
        """What `fingerprint` takes the region to be."""
        return self._key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and type(other) is type(self) and other._key == self._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return self._text

    @property
    def _operand(self) -> str:
        return f"({self})" if self._infix else self._text
