"""Warnings about points that are not where their author can have meant them to be."""

import numpy as np

from minipinn.errors import warn
from minipinn.regions.columns import Columns
from minipinn.regions.extents import neighbours
from minipinn.regions.region import Region

SLACK = 0.01  # of each coordinate's range; a sensor's place may have been rounded
NEAR_ZERO = 0.02  # of the size that a coordinate reaches; minutes for seconds are 1/60


def warn_if_misplaced(name: str, region: Region, domain: Region, is_measured: bool) -> None:
    table = region.sample(min(region.size or 64, 10**6))
    warnings = []
    for coordinate, (low, high) in domain.bounds.items():
        if coordinate in table and coordinate not in domain.periods:
            slack, values = SLACK * (high - low), table[coordinate]
            span = f"{coordinate} runs from {values.min():g} to {values.max():g}"
            if np.any((values < low - slack) | (values > high + slack)):
                warnings.append(f"{span}, beyond the domain; are its units right?")
            elif is_measured and _is_near_zero(values, low, high):
                warnings.append(f"{span}, a tiny part of the domain; are its units right?")
    if not warnings and (share := _share_in_holes(table, domain)):
        warnings.append(
            f"{share:.0%} of its points lie outside the domain; for the rim of a hole, write "
            "domain.boundary(hole)"
        )
    for warning in warnings:
        warn(f"condition {name!r}: {warning}")


def warn_if_unresolved(domain: Region, dtype: np.dtype) -> None:
    for name, (centre, half) in domain.scales.items():
        if np.any(np.finfo(dtype).eps * abs(centre) > 1e-4 * half):
            warn(
                f"{name} varies too little, beside its size, for {dtype} to resolve; measure it "
                "from the start of its range, or use float64"
            )


def _is_near_zero(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> bool:
    """Whether a series of readings stays near zero, as it would in too large a unit."""
    reach = np.maximum(abs(low), abs(high))
    return bool(np.all(abs(values) < NEAR_ZERO * reach)) and len(np.unique(values, axis=0)) >= 5


def _share_in_holes(table: Columns, domain: Region) -> float:
    """The share of the points that lie clear of the domain, though within its bounds."""
    bounds = domain.bounds
    is_known = all(name in table and name in bounds for name in domain.coordinates)
    if not is_known or not domain.dimension or domain.periods:
        return 0.0
    points = {name: table[name][:1000] for name in bounds}
    near = domain.contains(points)
    for moved in neighbours(points, {name: SLACK * (b - a) for name, (a, b) in bounds.items()}):
        if not near.all():
            near |= domain.contains(moved)
    return float(np.mean(~near))
