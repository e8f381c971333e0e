"""Regions made from others: a | b, a & b, a - b, a * b and a.where(test)."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from minipinn.arguments import asked_names
from minipinn.regions.columns import NORMAL, Columns, flat, pick, take
from minipinn.regions.extents import hull
from minipinn.regions.predicates import Predicate
from minipinn.regions.region import OPERATIONS, Candidates, Region
from minipinn.regions.sequences import choose


class Union(Region):
    """The points in any of the parts. Where parts overlap, only the first is sampled."""

    _infix = True

    def __init__(self, parts: Sequence[Region], overlapping: bool = True) -> None:
        first, text = parts[0], _joined(parts, "|")
        for part in parts:
            _check_same_coordinates(first, part, "|")
            if part.dimension != first.dimension or (part._slots is None) != (first._slots is None):
                raise ValueError(
                    f"the parts of a union must have one dimension, but {first} has "
                    f"{first.dimension} and {part} has {part.dimension}"
                )
        self._overlapping = self._rejects = overlapping
        logs = np.array([part._log_measure for part in parts])
        self._weights = np.exp(logs - logs.max())
        normals = [name for name in first._extents if any(name in p._normals for p in parts)]
        super().__init__(
            text,
            tuple(parts),
            {name: hull(name, [part._extents[name] for part in parts]) for name in first._extents},
            dimension=first.dimension,
            inputs=max(part._inputs for part in parts),
            log_measure=logs.max() + np.log(self._weights.sum()),
            slots=sum(part._slots or 0 for part in parts) or None,
            normals=normals if all(part._normals for part in parts) else (),
            parts=parts,
        )

    @staticmethod
    def of(*regions: Region) -> "Union":
        """a | b | c as one union of three, so that long chains do not nest."""
        parts = [part for r in regions for part in (r._parts if type(r) is Union else [r])]
        for part in parts:
            _check_known(part, "be part of a union")
        union = Union(parts)
        if lost := [name for part in parts for name in part.periods if name not in union.periods]:
            raise ValueError(f"{union} reaches beyond the period of {lost[0]}")
        return union

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        chosen, within = choose(unit[:, 0], self._weights)
        unit = np.column_stack([within, unit[:, 1:]])
        shapes = self.coordinates | {NORMAL + n: self.coordinates[n] for n in self._normals}
        points = {name: np.zeros((len(unit), *shape)) for name, shape in shapes.items()}
        keep = np.zeros(len(unit), dtype=bool)
        for index, part in enumerate(self._parts):
            rows = np.flatnonzero(chosen == index)
            placed, keep[rows] = part._place(unit[rows, : part._inputs], rng)
            for name in points.keys() & {*part._extents, *(NORMAL + n for n in part._normals)}:
                points[name][rows] = placed[name]
        if self._overlapping:
            for index, part in enumerate(self._parts[:-1]):
                later = np.flatnonzero(keep & (chosen > index))
                keep[later] = ~part._holds(take(points, later), self._slack)
        return points, keep

    def _holds(self, points: Columns, slack: Columns) -> np.ndarray:
        return np.any([part._holds(points, slack) for part in self._parts], axis=0)

    def _breaks(self) -> list[np.ndarray]:
        shares, own = self._weights / self._weights.sum(), [p._breaks() for p in self._parts]
        first = zip(np.cumsum(shares), shares, own, strict=True)
        others = [flat(b[k] for b in own if k < len(b)) for k in range(1, self._inputs)]
        return [flat(end - share * (1 - np.append(b[0], 1)) for end, share, b in first), *others]


class Subset(Region):
    """The points of the first part that pass a test, which subclasses supply."""

    def __init__(self, text: str, key: tuple, parts: Sequence[Region]) -> None:
        whole = parts[0]
        super().__init__(
            text,
            key,
            whole._extents,
            dimension=whole.dimension,
            inputs=whole._inputs,
            log_measure=whole._log_measure,
            slots=whole._slots,
            normals=whole._normals,
            parts=parts,
        )

    def _passes(self, points: Columns, slack: Columns) -> np.ndarray:
        raise NotImplementedError

    def _narrow(self, points: Columns, keep: np.ndarray, slack: Columns) -> np.ndarray:
        rows = np.flatnonzero(keep)
        if len(rows):
            keep[rows] = self._passes(take(points, rows), slack)
        return keep

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        points, keep = self._parts[0]._place(unit, rng)
        return points, self._narrow(points, keep, self._slack)

    def _holds(self, points: Columns, slack: Columns) -> np.ndarray:
        return self._narrow(points, self._parts[0]._holds(points, slack), slack)


class Difference(Subset):
    """The points of a region that lie in none of the holes."""

    _rejects = _open = _infix = True

    def __init__(self, whole: Region, *holes: Region) -> None:
        for hole in holes:
            _check_same_coordinates(whole, hole, "-")
            _check_known(hole, "be subtracted")
            if hole.dimension < whole.dimension:
                raise ValueError(f"{hole} has a lower dimension than {whole}, so removes nothing")
        parts = (*whole._parts, *holes) if isinstance(whole, Difference) else (whole, *holes)
        super().__init__(_joined(parts, "-"), parts, parts)

    def _passes(self, points: Columns, slack: Columns) -> np.ndarray:
        return ~np.any([hole._holds(points, slack) for hole in self._parts[1:]], axis=0)


class Where(Subset):
    """The points of a region at which a user's function is true."""

    _rejects = True

    def __init__(self, whole: Region, test: Callable[..., Any]) -> None:
        if not callable(test):
            raise TypeError(f"where needs a function, such as lambda x: x > 0, not {test!r:.40}")
        self._test = test
        self._asked = asked_names(test)
        whole._check_names(self._asked, "where")
        label = getattr(test, "__name__", type(test).__name__)
        label = f"lambda {', '.join(self._asked)}: ..." if label == "<lambda>" else label
        super().__init__(f"{whole._operand}.where({label})", (whole, id(test)), [whole])

    @cached_property
    def _predicate(self) -> Predicate | None:
        """The function as a graph that a file can hold, or None if it cannot be traced."""
        if isinstance(self._test, Predicate):
            return self._test
        return Predicate.of(self._test, pick(self._parts[0].sample(1000), self._asked))

    def _identity(self) -> Any:
        return self._parts[0], self._predicate or self._test

    def _passes(self, points: Columns, slack: Columns) -> np.ndarray:
        asked = {name: column.copy() for name, column in pick(points, self._asked).items()}
        verdict, count = np.asarray(self._test(**asked)), len(points[self._asked[0]])
        if verdict.dtype != bool or verdict.shape != (count,):
            raise ValueError(
                f"the function in {self} must give True or False for each point, shape "
                f"({count},), but gave {verdict.dtype} of shape {verdict.shape}"
            )
        return verdict


class Product(Region):
    """Every point of one region paired with every point of another."""

    _infix = True

    def __init__(self, left: Region, right: Region, normals: Sequence[str] = ()) -> None:
        if shared := [name for name in left._extents if name in right._extents]:
            raise ValueError(
                f"the factors of a product need different coordinates, but {left} and {right} "
                f"both have {', '.join(shared)}"
            )
        if not (left._normals and right._normals):  # two boundaries meet in an edge: no normal
            normals = left._normals or right._normals
        slots = left._slots * right._slots if left._slots and right._slots else None
        super().__init__(
            _joined([left, right], "*"),
            (left, right),
            left._extents | right._extents,
            dimension=left.dimension + right.dimension,
            inputs=1 if slots else left._inputs + right._inputs,
            log_measure=left._log_measure + right._log_measure,
            slots=slots,
            normals=normals,
            parts=[left, right],
        )

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        left, right = self._parts
        # Two finite factors share one number: its leading digits choose left, the rest right.
        rest = unit * left._slots % 1 if self._slots and left._slots else unit[:, left._inputs :]
        first, keep_first = left._place(unit[:, : left._inputs], rng)
        second, keep_second = right._place(rest, rng)
        return first | second, keep_first & keep_second

    def _holds(self, points: Columns, slack: Columns) -> np.ndarray:
        left, right = self._parts
        return left._holds(points, slack) & right._holds(points, slack)

    def _breaks(self) -> list[np.ndarray]:
        if self._slots:
            return [np.arange(self._slots) / self._slots]
        return self._parts[0]._breaks() + self._parts[1]._breaks()


def intersection(first: Region, second: Region) -> Region:
    """a & b is a − (a − b), which gives it a boundary and a form in files. a is the smaller."""
    _check_same_coordinates(first, second, "&")
    a, b = sorted([first, second], key=lambda region: (region.dimension, region._log_measure))
    both = Difference(a, Difference(a, b))
    both._text = _joined([first, second], "&")
    return both


def _joined(parts: Sequence[Region], operator: str) -> str:
    texts = [part._operand for part in parts]
    return f" {operator} ".join(texts if len(texts) <= 4 else [*texts[:2], "...", texts[-1]])


def _check_same_coordinates(first: Region, second: Region, operator: str) -> None:
    if first.coordinates != second.coordinates:
        raise ValueError(
            f"both sides of {operator} need the same coordinates and shapes, but {first} has "
            f"{first.coordinates} and {second} has {second.coordinates}; use * to add a coordinate"
        )


def _check_known(region: Region, role: str) -> None:
    if np.isnan(region._log_measure):
        raise ValueError(f"{region} cannot {role}: only its samples are known, not its shape")


OPERATIONS.update({"|": Union.of, "&": intersection, "-": Difference, "*": Product, "where": Where})
