"""Faces and boundaries of any region.

The boundary of a union or a difference lies on the surfaces of its simple shapes. To tell which
points of those surfaces belong to it, step a little way to either side. On the true boundary
exactly one side is inside, and the normal points to the other.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from minipinn.regions.columns import NORMAL, Columns, brief, content, keywords, real, take
from minipinn.regions.composites import Difference, Product, Subset, Union, Where
from minipinn.regions.extents import neighbours, small_steps
from minipinn.regions.region import OPERATIONS, Candidates, Region


class Request(NamedTuple):
    """The surfaces wanted: those across these coordinates, …"""

    names: Sequence[str]
    value: float | None = None  # … perhaps only where the one coordinate has this value,
    shapes: Sequence[Region] = ()  # … or only those of these shapes.


def face(region: Region, fixed: Mapping[str, float]) -> Region:
    _check_across(region, list(fixed), "face")
    for name in fixed:
        if region.coordinates[name]:
            raise ValueError(f"{name} is a vector, so has many faces; use boundary({name!r})")
    values = {name: _place(region, name, fixed[name]) for name in region._extents if name in fixed}
    text, found = f"{region._operand}.face({keywords(values)})", region
    for name, value in values.items():
        narrower = _surface(found, Request([name], float(value)))
        if narrower is None:
            raise ValueError(
                f"{text} has no points: no flat side lies at {name}={brief(value)}, and {name} "
                f"spans {brief(region.bounds[name])}; for a slice through the interior, fix the "
                f"coordinate in a box: Box({name}={brief(value)}, ...)"
            )
        found = narrower
    is_edge = len(values) > 1 or bool(region._normals)
    return Boundary(text, (region, content(values)), found, () if is_edge else found._normals)


def _place(region: Region, name: str, value: float) -> np.ndarray:
    """An infinite range has a face at infinity, which lies at its far end."""
    extent = region._extents[name]
    is_far = extent.infinite and value in extent.true_ends
    return real(np.clip(value, extent.low, extent.high) if is_far else value, name, ndim=0)


def boundary(region: Region, which: Sequence[str | Region]) -> Region:
    names = [item for item in which if isinstance(item, str)]
    shapes = [shape for item in which if isinstance(item, Region) for shape in _leaves(item)]
    if not which:
        raise ValueError(
            "boundary needs the names of its coordinates, since the ends of time are seldom "
            f"meant: for example boundary({next(iter(region._extents))!r})"
        )
    if not all(isinstance(item, Region if shapes else str) for item in which):
        raise TypeError("boundary takes either coordinate names or regions, as separate arguments")
    for shape in shapes:
        if shape not in _components(region):
            raise ValueError(f"{shape} is not one of the regions that {region} is made from")
        names += shape.bounds
    _check_across(region, names, "boundary")
    names = [name for name in region._extents if name in names]
    text = f"{region._operand}.boundary({', '.join(map(repr, which))})"
    found = _surface(region, Request(names, shapes=shapes))
    if found is None:
        raise ValueError(f"{text} is empty")
    return Boundary(text, (region, frozenset(which)), found, found._normals)


def _check_across(region: Region, names: Sequence[str], caller: str) -> None:
    region._check_names(names, caller)
    for name in names:
        if name in region._normals:
            raise ValueError(f"{caller}: {region} is already a boundary across {name}")


def _surface(region: Region, request: Request) -> Region | None:
    """The requested part of a region's boundary, with normals, or None if there is none."""
    names = [name for name in request.names if name in region._extents]
    if not names:
        return None
    request = Request(names, request.value, () if region in request.shapes else request.shapes)
    pieces: list[Region] = []
    match region:
        case Boundary():
            return _surface(region._parts[0], request)
        case Union() | Difference():
            pieces = [found for leaf in _leaves(region) if (found := _surface(leaf, request))]
            if any(piece.dimension >= region.dimension for piece in pieces):
                raise ValueError(f"take the face or boundary first, and then subtract: {region}")
            return Exposed(region, pieces) if pieces else None
        case Product():  # ∂(A × B) = ∂A × B ∪ A × ∂B
            left, right = region._parts
            if found := _surface(left, request):
                pieces.append(Product(found, right, found._normals))
            if found := _surface(right, request):
                pieces.append(Product(left, found, found._normals))
        case Where():
            if request.value is None and not request.shapes and set(names) & set(region._asked):
                raise ValueError(
                    f"the edge that where cuts in {region} is unknown; subtract a shape instead, "
                    "or take the boundary first and apply where to that"
                )
            if found := _surface(region._parts[0], request):
                pieces.append(Where(found, region._test))
        case _ if not request.shapes:
            pieces = region._sides(names, request.value)
    return Union(pieces, overlapping=False) if len(pieces) > 1 else next(iter(pieces), None)


def _leaves(region: Region) -> list[Region]:
    """The shapes that were joined and subtracted to make a region."""
    if isinstance(region, Union | Difference):
        return [leaf for part in region._parts for leaf in _leaves(part)]
    return [region]


def _components(region: Region) -> Iterator[Region]:
    yield region
    for part in region._parts:
        yield from _components(part)


class Exposed(Union):
    """The points of some surfaces that have a solid on exactly one side."""

    _open = True

    def __init__(self, solid: Region, surfaces: Sequence[Region]) -> None:
        super().__init__(surfaces)  # as a union, it counts coincident surfaces once
        self._solid, self._slack, self._key = solid, solid._slack, (solid, self._key)
        self._steps = small_steps(self._slack, self._normals)
        for name, whole in solid._extents.items():  # a hole's surface may stick out of the solid
            low, high = (np.clip(end, whole.low, whole.high) for end in self._extents[name][:2])
            periodic = whole.periodic and bool(low == whole.low and high == whole.high)
            self._extents[name] = whole._replace(low=low, high=high, periodic=periodic)

    def _place(self, unit: np.ndarray, rng: np.random.Generator) -> Candidates:
        points, keep = super()._place(unit, rng)
        out = {name: step * np.sign(points[NORMAL + name]) for name, step in self._steps.items()}
        ahead = self._solid._holds(points | {n: points[n] + out[n] for n in out}, self._slack)
        behind = self._solid._holds(points | {n: points[n] - out[n] for n in out}, self._slack)
        for name in self._normals:
            normal = points[NORMAL + name]
            normal[ahead] = 0.0 - normal[ahead]  # the surface of a hole faces the other way
        return points, keep & (ahead != behind)

    def _holds(self, points: Columns, slack: Columns) -> np.ndarray:
        found = super()._holds(points, slack)
        if found.any():  # no normal is given here, so look all around
            near = take(points, found)
            around = [near, *neighbours(near, self._steps)]
            inside = np.array([self._solid._holds(moved, self._slack) for moved in around])
            found[found.copy()] = inside.any(axis=0) & ~inside.all(axis=0)
        return found


class Boundary(Subset):
    """A surface under the name by which the user asked for it."""

    def __init__(self, text: str, key: tuple, surface: Region, normals: Sequence[str]) -> None:
        super().__init__(text, key, [surface])
        self._normals = tuple(normals)

    def _narrow(self, points: Columns, keep: np.ndarray, slack: Columns) -> np.ndarray:
        return keep


OPERATIONS.update(face=face, boundary=boundary)
