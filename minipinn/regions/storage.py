"""Regions as plain data, for saved files. The format is permanent: add to it, never change it.

    {"kind": "box",      "coordinates": [["x", [low, high]], ["t", value]], "periodic": ["x"]}
        and for ranges that are infinite, "scales": {"x": scale}
    {"kind": "ball",     "coordinates": [["x", centre], …], "radius": r}
    {"kind": "polygon",  "coordinates": [["x", vertices], ["y", vertices]]}
    {"kind": "points",   "coordinates": [["x", column], …]}
    {"kind": "gaussian", "coordinates": [["x", [mean, deviation]], …]}
    {"kind": "union" or "difference" or "product", "parts": [description, description, …]}
    {"kind": "where",    "parts": [description], "test": graph}

Coordinates are listed in pairs because their order matters, and JSON objects have none.
"""

from collections.abc import Mapping
from functools import partial, reduce
from itertools import groupby
from typing import Any

import numpy as np

from minipinn.regions.boundaries import Boundary
from minipinn.regions.columns import length
from minipinn.regions.composites import Difference, Product, Union, Where
from minipinn.regions.polygon import Polygon
from minipinn.regions.predicates import Predicate
from minipinn.regions.region import Region
from minipinn.regions.shapes import Ball, Box, Gaussian
from minipinn.regions.supplied import Points, Sampled, as_region

MAX_NUMBERS = 1000  # in a stored table of points
MAX_VERTICES = 5000  # checking a polygon takes time quadratic in these


def describe(region: Region, tables: bool = True) -> dict[str, Any]:
    """Turn a region into plain data.

    What cannot be stored (a `where` that cannot be traced, a user's sampler, a large table, a
    boundary) gives way to an enclosing region with the same coordinates, scales and periods.
    Without `tables`, so does every table.

    >>> from minipinn.regions import Box, describe
    >>> describe(Box(x=(0, 1)).boundary("x"))
    {'kind': 'box', 'coordinates': [['x', [0.0, 1.0]]], 'periodic': []}
    """
    return _write(_storable(as_region(region), tables))


def is_described_exactly(region: Region, tables: bool = True) -> bool:
    return _storable(region, tables) == region


def from_description(data: Any) -> Region:
    """Rebuild the region that `describe` stored. Any other data raises ValueError.

    >>> from minipinn.regions import Ball, describe, from_description
    >>> from_description(describe(Ball(2, x=0, y=1)))
    Ball(2, x=0, y=1)
    """
    try:
        with np.errstate(over="raise", invalid="raise"):
            return _read(data)
    except ArithmeticError:
        fault = "its numbers are too large"
    except RecursionError:
        fault = "it is nested too deeply"
    except (ValueError, TypeError) as error:
        fault = str(error)
    raise ValueError(f"not a valid description of a region: {fault}")


def _storable(region: Region, tables: bool) -> Region:
    """The region itself if the format can hold it, or else one that encloses it."""
    parts, storable = region._parts, partial(_storable, tables=tables)
    match region:
        case Box() | Ball() | Gaussian():
            return region
        case Polygon() if length(region._given) <= MAX_VERTICES:
            return region
        case Sampled():
            return storable(parts[0])
        case Points() if tables and sum(c.size for c in region._table.values()) <= MAX_NUMBERS:
            return region
        case Where() if region._predicate:
            return Where(storable(parts[0]), region._test)
        case Where() | Boundary():
            return storable(parts[0])
        case Product():
            return Product(storable(parts[0]), storable(parts[1]))
        case Difference():
            # An enlarged hole would remove too much, so only exact holes stay.
            whole = storable(parts[0])
            holes = [h for h in parts[1:] if storable(h) == h and h.dimension >= whole.dimension]
            return Difference(whole, *holes) if holes else whole
        case Union() if not region._normals:
            stored = [storable(part) for part in parts]
            if len({part.dimension for part in stored}) == 1:
                return Union.of(*stored)
    return _bounding_box(region)


def _bounding_box(region: Region) -> Region:
    factors: list[Region] = []
    bounds, scales = region.bounds, region.scales
    for bounded, group in groupby(region.coordinates, key=lambda name: name in bounds):
        names = list(group)
        if bounded:
            periodic = [name for name in names if name in region.periods]
            factors.append(_box({name: _range(*bounds[name]) for name in names}, periodic))
        else:
            factors.append(Gaussian(**{name: scales[name] for name in names}))
    return reduce(Product, factors)


def _range(low: np.ndarray, high: np.ndarray) -> Any:
    return low if low.ndim == 0 and low == high else (low, high)


def _box(ranges: Mapping[str, Any], periodic: list[str]) -> Box:
    return Box(**ranges).periodic(*periodic) if periodic else Box(**ranges)


def _write(region: Region) -> dict[str, Any]:
    def shape(kind: str, values: Mapping[str, Any], **more: Any) -> dict[str, Any]:
        pairs = [[name, np.asarray(value).tolist()] for name, value in values.items()]
        return {"kind": kind, "coordinates": pairs, **more}

    match region:
        case Box():
            ranges = {name: _range(*e.true_ends) for name, e in region._extents.items()}
            scales = {name: e.infinite[1] for name, e in region._extents.items() if e.infinite}
            more = {"scales": scales} if scales else {}
            return shape("box", ranges, periodic=list(region.periods), **more)
        case Ball():
            return shape("ball", region._centre, radius=region._radius)
        case Polygon():
            return shape("polygon", region._given)
        case Points():
            return shape("points", region._table)
        case Gaussian():
            return shape("gaussian", region.scales)
        case Where() if region._predicate:
            test = region._predicate.to_data()
            return {"kind": "where", "parts": [_write(region._parts[0])], "test": test}
    kind = {Union: "union", Difference: "difference", Product: "product"}[type(region)]
    return {"kind": kind, "parts": [_write(part) for part in region._parts]}


def _read(data: Any) -> Region:
    if not isinstance(data, dict) or not isinstance(data.get("kind"), str):
        raise ValueError(f"no kind is given in {data!r:.80}")
    match data:
        case {"kind": "union", "parts": [_, _, *_] as parts}:
            return Union.of(*map(_read, parts))
        case {"kind": "difference", "parts": [_, _, *_] as parts}:
            return Difference(*map(_read, parts))
        case {"kind": "product", "parts": [left, right]}:
            return Product(_read(left), _read(right))
        case {"kind": "where", "parts": [whole], "test": test}:
            return _cut(_read(whole), Predicate.from_data(test))
        case {"kind": "box", "coordinates": [*pairs], "periodic": [*periodic]}:
            if not all(isinstance(name, str) for name in periodic):
                raise ValueError("a periodic coordinate is not given by name")
            box = _box(_named(pairs), periodic)
            return box.scaled(**data["scales"]) if "scales" in data else box
        case {"kind": "ball", "coordinates": [*pairs], "radius": radius}:
            return Ball(radius, **_named(pairs))
        case {"kind": "polygon", "coordinates": [[_, [*xs]], _] as pairs}:
            if len(xs) > MAX_VERTICES:
                raise ValueError("the polygon has too many vertices")
            return Polygon(**_named(pairs))
        case {"kind": "points", "coordinates": [*pairs]}:
            # Points would repeat a lone number in every row, which could fill the memory.
            if not all(isinstance(column, list) for column in _named(pairs).values()):
                raise ValueError("each column of points must be a list")
            return Points(**_named(pairs))
        case {"kind": "gaussian", "coordinates": [*pairs]}:
            return Gaussian(**_named(pairs))
    raise ValueError(f"an unknown kind, or a missing field, in {data!r:.80}")


def _cut(whole: Region, test: Predicate) -> Region:
    shapes = {name: node.shape[1:] for name, node in test.inputs.items()}
    is_verdict = test.verdict.dtype == bool and test.verdict.ndim == 1
    if not is_verdict or not shapes.items() <= whole.coordinates.items():
        raise ValueError("the test of a where does not fit its region")
    return Where(whole, test)


def _named(pairs: Any) -> dict[str, Any]:
    if not all(isinstance(p, list) and len(p) == 2 and isinstance(p[0], str) for p in pairs):
        raise ValueError("each coordinate must be a name and a value")
    values = dict(pairs)
    if len(values) < len(pairs):
        raise ValueError("a coordinate is listed twice")
    return values
