"""Finding the interfaces in an equation: the places at which its trace switches, and so jumps."""

from typing import Any

import numpy as np

from minipinn.engine import d
from minipinn.engine.graph import Node, toposort
from minipinn.posing.levels import is_close, levels_of, switches_of
from minipinn.posing.statement import Probe, Statement
from minipinn.regions import Region
from minipinn.regions.columns import Columns, keywords, pick
from minipinn.regions.partition import Level, Partition

NARROW = 0.02  # of a region, which its collocation points may well miss


def interfaces_of(stated: Statement, name: str) -> tuple[list[Level], list[Level]]:
    """Those across which an equation takes a derivative, and those that bound a narrow source."""
    term, partition = stated.terms[name], Partition(stated.domain, [])
    region, probe = term.region, Probe(stated, term.region)
    with probe.scope() as scope:
        residuals: Any = term.residuals(name, scope)
        along = {x: coordinate for coordinate, x in scope.coordinates.items()}
        taken = scope.live_derivatives(residuals) if stated.is_equation(name) else []
        operands = [(d(u, x, k), along.get(x)) for u, x, order in taken for k in range(order)]
    planes = [next(iter(place.items())) for _, place in scope.deltas if len(place) == 1]
    needed, sources = [Level.at(*plane) for plane in planes if _is_inside(region, *plane)], []
    outputs = [y for y in residuals + [y for y, _ in operands] if y.ndim]
    inputs = {name: probe.inputs[name] for name in region.bounds}
    found = [s for s in switches_of(outputs, inputs) if len(s) == 1]  # not those under an integral
    if not (levels := list(levels_of(found, inputs, region))):
        return needed, []
    values, sample = probe.compiled(outputs), _between_planes(region, levels)
    for level in levels:
        points = level.projected(pick(sample, region.coordinates), stated.domain.scales)
        is_inside = partition.is_within(region, points)
        near = [values(sample | partition.beside(points, way)) for way in (-1e4, -1, 1, 1e4)]
        jumps = {y for y, *own in zip(outputs, *near, strict=True) if _jumps(*own)[is_inside].any()}
        under_d = [y for y, coordinate in operands if y in jumps and coordinate in level.inputs]
        if any(probe.learnt not in set(toposort([y])) for y in under_d):
            raise ValueError(
                f"condition {name!r}: d is taken across a jump in a known function; write a point "
                "load with mp.delta, and keep a coefficient inside d, as in d(k * d(u, x), x)"
            )
        if under_d:
            needed.append(level)
        elif jumps:
            sources.append(level)
    return needed, [level for level in sources if _is_narrow(level, needed + sources, region)]


def distinct(levels: list[Level], domain: Region) -> list[Level]:
    """Each once, with the planes in order. A plane across a period needs another at its end."""
    kept: list[Level] = []
    cut = [name for name in domain.periods if len(_places(levels, name))]
    for level in levels + [Level.at(name, domain.periods[name][1]) for name in cut]:
        if not any(_is_same(level, other, domain) for other in kept):
            kept.append(level)
    return sorted(kept, key=lambda level: level.plane or ("", 0))


def _between_planes(region: Region, levels: list[Level]) -> Columns:
    """A sample, half of which lies midway between planes, however close those are."""
    sample, rng = region.sample(256), np.random.default_rng(0)
    for name in region.bounds:
        if len(places := _places(levels, name)) > 1:
            sample[name][::2] = rng.choice((places[1:] + places[:-1]) / 2, 128)
    return sample


@np.errstate(all="ignore")
def _jumps(far_below: Any, below: Any, above: Any, far_above: Any) -> np.ndarray:
    """Across a jump, the change in value does not shrink with the gap. Across a kink, it does."""
    change, size = abs(above - below), np.fmax(abs(above), abs(below))
    return ((change > 0.5 * abs(far_above - far_below)) & (change > 1e-7 * size)).any(axis=1)


def _is_narrow(level: Level, levels: list[Level], region: Region) -> bool:
    if not level.plane:
        return not NARROW < np.mean(level(region.sample(1024)) >= 0) < 1 - NARROW
    name, place = level.plane
    others = [c for c in _places(levels, name) if not is_close(c, place, region, name)]
    unit = region._extents[name].to_unit(np.array([place, *others]))
    return bool(np.min(abs(np.append(unit[1:], [-1, 1]) - unit[0])) < 2 * NARROW)


def _is_inside(region: Region, name: str, place: Any) -> bool:
    if isinstance(place, Node):
        raise ValueError(f"delta({name}=...) needs a fixed place; spread a moving load as a bell")
    low, high = region.bounds.get(name, (np.nan, np.nan))
    if name not in region.bounds or any(is_close(place, end, region, name) for end in (low, high)):
        raise ValueError(
            f"delta({keywords({name: place})}) must lie within a bounded range; at its end, put "
            "the source in the boundary or initial condition"
        )
    return bool(low < place < high)


def _places(levels: list[Level], name: str) -> Any:
    return np.unique([level.plane[1] for level in levels if level.plane and level.plane[0] == name])


def _is_same(a: Level, b: Level, domain: Region) -> bool:
    if a.plane and b.plane and a.plane[0] == b.plane[0]:
        return is_close(a.plane[1], b.plane[1], domain, a.plane[0])
    return a.key == b.key
