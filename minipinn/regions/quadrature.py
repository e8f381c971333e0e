"""Quadrature on any region: Gauss–Legendre rules on the unit cube, which the region then places.

It places them at constant density, so the weights need only its measure. Where it rejects some,
each line along the first axis is split where it enters or leaves, and the other axes are split
where those lines graze an edge. The places where the integrand jumps are treated as edges too.
"""

from functools import lru_cache, partial
from math import prod

import numpy as np

from minipinn.arguments import require_within
from minipinn.regions.columns import NORMAL, Columns, split, stack, take
from minipinn.regions.composites import Product
from minipinn.regions.extents import squashed, stretched
from minipinn.regions.partition import Level
from minipinn.regions.region import OPERATIONS, Candidates, Region
from minipinn.regions.roots import places_of_change

Levels = tuple[Level, ...]

MAX_POINTS = 2**21
SCANNED = 256  # places along each line, for where it enters or leaves


def gauss_rule(edges: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The abscissas and weights, with so many nodes between each two edges."""
    z, w = np.polynomial.legendre.leggauss(nodes)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (1 + z)).ravel(), (halves * w).ravel()


@lru_cache(maxsize=16)
def quadrature(region: Region, nodes: int, jumps: Levels = ()) -> tuple[Columns, np.ndarray]:
    """Points, with their normals on a boundary, and weights w: ∫ f ≈ Σ w f.

    f may jump where one of the level functions `jumps` is zero.

    >>> from minipinn.regions import Ball
    >>> points, weights = quadrature(Ball(1, x=0, y=0), nodes=16)
    >>> print(round(weights @ points["x"] ** 2 / np.pi, 9))
    0.25
    """
    if region._is_supplied or len(region.bounds) < len(region.coordinates):
        raise ValueError(f"{region} has no length, area or volume; take a mean over its points")
    require_within("the dimension of an integral", region.dimension, 3, "take a mean over a sample")
    jumps = tuple(level for level in jumps if level.inputs.keys() <= region.coordinates.keys())
    if isinstance(region, Product):
        (left, a), (right, b) = (quadrature(part, nodes, jumps) for part in region._parts)
        i, j = np.indices((len(a), len(b))).reshape(2, -1)
        return region._in_order(take(left, i) | take(right, j)), a[i] * b[j]
    first, *others = (np.unique(np.r_[0, each.round(14), 1]) for each in region._breaks())
    if is_cut := region._rejects or jumps:
        others = [np.union1d(edges, _grazes(region, jumps, k)) for k, edges in enumerate(others, 1)]
    rules = [gauss_rule(edges, nodes) for edges in others]
    count = prod(len(w) for _, w in rules)
    require_within("the points of an integral", count * nodes, MAX_POINTS, "use fewer nodes")
    lines, weights = (
        np.reshape(np.meshgrid(*[r[k] for r in rules]), (-1, count)).T for k in (0, 1)
    )
    crossings = _crossings(region, jumps, lines, 0) if is_cut else first
    s, w = gauss_rule(np.union1d(np.arange(count)[:, None] + first, crossings), nodes)
    points, keep = _on_lines(region, lines, 0, s)
    w = w * weights.prod(axis=1)[s.astype(int)] * np.exp(region._log_measure)
    for name, extent in region._extents.items():
        if extent.infinite:
            jacobian = stretched(squashed(points[name], *extent.infinite))[1]
            w = w * np.where(points.get(NORMAL + name, 0) == 0, jacobian, 1)
    points = region._in_order(take(points, keep))
    # An axis of the cube along which nothing moves, as at the end of a rod, repeats its points.
    rows, which = np.unique(stack(points, points), axis=0, return_inverse=True)
    return split(rows, {n: c.shape[1:] for n, c in points.items()}), np.bincount(
        which.ravel(), w[keep]
    )


def _on_lines(region: Region, lines: np.ndarray, axis: int, s: np.ndarray) -> Candidates:
    """Laid end to end, lines along an axis make one. The whole part of s says which it is."""
    unit = np.insert(lines[s.astype(int)], axis, s % 1, axis=1)
    return region._place(unit, np.random.default_rng(0))


def _sides(
    region: Region, jumps: Levels, lines: np.ndarray, axis: int, s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each place is in the region and above each level; and the levels themselves."""
    points, keep = _on_lines(region, lines, axis, s)
    levels = np.column_stack([keep - 0.5, *(level(points) for level in jumps)])
    return levels >= 0, levels


def _crossings(region: Region, jumps: Levels, lines: np.ndarray, axis: int) -> np.ndarray:
    scan = (np.arange(len(lines) * SCANNED) + 0.5) / SCANNED
    return places_of_change(partial(_sides, region, jumps, lines, axis), scan).round(10)


def _grazes(region: Region, jumps: Levels, axis: int) -> np.ndarray:
    """Where an edge lies flat across this axis, or the number of crossings changes."""
    scan = (np.arange(SCANNED) + 0.5) / SCANNED
    lines = np.random.default_rng(0).random((SCANNED, region._inputs - 1))
    crossings = _crossings(region, jumps, lines, axis)
    places, counts = np.unique((crossings % 1).round(7), return_counts=True)

    def crossed(places: np.ndarray) -> tuple[np.ndarray, ...]:
        lines = np.full((len(places), region._inputs - 1), 0.5)
        lines[:, axis - 1] = places
        sides = _sides(region, jumps, lines, 0, np.add.outer(range(len(lines)), scan).ravel())[0]
        changes = np.diff(sides.reshape(len(lines), SCANNED, -1), 1, 1, False, False)
        return changes.sum(axis=(1, 2)), 0 * places

    return np.append(places[counts > 2], places_of_change(crossed, scan))


def measure(region: Region) -> float:
    if any(extent.infinite for extent in region._extents.values()):
        return np.inf
    if region._rejects or region._is_supplied or len(region.bounds) < len(region.coordinates):
        return float(quadrature(region, 64 if region.dimension < 3 else 24)[1].sum())
    return float(np.exp(region._log_measure))


OPERATIONS["measure"] = measure
