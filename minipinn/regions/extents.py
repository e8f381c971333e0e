"""How far a region reaches along each coordinate, and how close counts as touching."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from minipinn.regions.columns import Columns, flat, split


class Extent(NamedTuple):
    """One coordinate's range. Each array has the shape of one value, () or (D,)."""

    low: np.ndarray
    high: np.ndarray
    slack: np.ndarray  # differences below this are taken for rounding errors
    periodic: bool = False
    gaussian: tuple[np.ndarray, np.ndarray] | None = None  # (mean, deviation), if unbounded

    @property
    def scale(self) -> tuple[np.ndarray, np.ndarray]:
        half = (self.high - self.low) / 2
        return self.gaussian or (self.low + half, np.where(half > 0, half, 1.0))


def between(low: np.ndarray, high: np.ndarray) -> Extent:
    # The second term matters far from the origin, where floats themselves are far apart.
    slack = 1e-9 * (high - low) + 4 * np.spacing(np.maximum(np.abs(low), np.abs(high)))
    return Extent(low, high, slack)


def hull(name: str, extents: Sequence[Extent]) -> Extent:
    """The extent of a union, from those of its parts."""
    first = extents[0]
    if any(extent.gaussian for extent in extents):
        if all(e.gaussian and np.array_equal(e.scale, first.scale) for e in extents):
            return first
        raise ValueError(f"in a union, {name} must be the same Gaussian in every part, or in none")
    whole = between(np.min([e.low for e in extents], 0), np.max([e.high for e in extents], 0))
    periodic = any(e.periodic and e.low == whole.low and e.high == whole.high for e in extents)
    slack = np.max([whole.slack, *(extent.slack for extent in extents)], axis=0)
    return whole._replace(slack=slack, periodic=periodic)


def small_steps(slack: Columns, names: Sequence[str]) -> Columns:
    """Steps along the named coordinates that clear the slack, even across a slanted surface."""
    components = sum(slack[name].size for name in names)
    return {name: 4 * components * slack[name] for name in names}


def neighbours(points: Columns, steps: Columns) -> Iterator[Columns]:
    """Shift the points by one step along each axis in turn, and each diagonal if there are few."""
    step = flat(steps.values())
    if len(step) <= 4:
        signs = np.array([signs for signs in product((-1, 0, 1), repeat=len(step)) if any(signs)])
    else:
        signs = np.vstack([np.eye(len(step)), -np.eye(len(step))])
    for shift in signs * step:
        shifts = split(shift, {name: np.shape(value) for name, value in steps.items()})
        yield points | {name: points[name] + shifts[name] for name in steps}
