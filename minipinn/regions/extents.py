"""How far a region reaches along each coordinate, and how close counts as touching."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from minipinn.regions.columns import Columns, flat, split

FAR = 1e6  # an infinite range ends at so many times its scale


class Extent(NamedTuple):
    """One coordinate's range. Each array has the shape of one value, () or (D,)."""

    low: np.ndarray
    high: np.ndarray
    slack: np.ndarray  # differences below this are taken for rounding errors
    periodic: bool = False
    gaussian: tuple[np.ndarray, np.ndarray] | None = None  # (mean, deviation), if unbounded
    infinite: tuple[float, float] | None = None  # (origin, scale), for a half-line or a line

    @property
    def scale(self) -> tuple[np.ndarray, np.ndarray]:
        half = (self.high - self.low) / 2
        if self.infinite:
            return np.array(self.from_unit(0.0)), np.array(self.infinite[1])
        return self.gaussian or (self.low + half, np.where(half > 0, half, 1.0))

    @property
    def length(self) -> np.ndarray:
        """An infinite range is sampled evenly once it is squashed, so it counts as that long."""
        low, high = (squashed(x, *self.infinite) if self.infinite else x for x in self[:2])
        return (high - low) * (self.infinite[1] if self.infinite else 1)

    @property
    def true_ends(self) -> tuple[Any, Any]:
        """`low` and `high`, with infinity for an end that stands for it."""
        origin, scale = self.infinite or (0, np.inf)
        is_far = lambda end: abs(end - origin) > FAR / 2 * scale
        return np.where(is_far(self.low), -np.inf, self.low), np.where(
            is_far(self.high), np.inf, self.high
        )

    def to_unit(self, x: Any) -> Any:
        """x, brought to [−1, 1]. It may be traced."""
        if self.infinite:
            low, high, z = (squashed(each, *self.infinite) for each in (self.low, self.high, x))
            return (z - float(low)) * float(2 / (high - low)) - 1
        centre, half = (np.array(number, x.dtype) for number in self.scale)
        return (x - centre) * (1 / half)

    def from_unit(self, unit: Any) -> Any:
        low, high = (squashed(x, *self.infinite) if self.infinite else x for x in self[:2])
        z = low + (high - low) * (unit + 1) / 2
        return self.infinite[0] + self.infinite[1] * stretched(z)[0] if self.infinite else z

    def within(self, low: Any, high: Any) -> "Extent":
        """The part of the range between these two."""
        low, high = np.array(np.maximum(low, self.low)), np.array(np.minimum(high, self.high))
        is_whole = np.all((low == self.low) & (high == self.high))
        is_far = self.infinite and np.any(high - low > FAR / 2 * self.infinite[1])
        infinite = self.infinite if is_far else None
        return self if is_whole else Extent(low, high, self.slack, infinite=infinite)


def stretched(z: Any) -> tuple[Any, Any]:
    """The algebraic map z / (1 − z²) of (−1, 1) on the line (Boyd, 2001), and its derivative."""
    return z / (1 - z**2), (1 + z**2) / (1 - z**2) ** 2


def squashed(x: Any, origin: float, scale: float) -> Any:
    """The inverse of `stretched`, for x = origin + scale · stretched(z)."""
    w = (x - origin) * (2 / scale)
    return w / (1 + np.sqrt(1 + w**2))


def infinite_range(low: float, high: float, scale: float) -> Extent:
    origin = next(filter(np.isfinite, (low, high, 0.0)))
    ends = np.clip([low, high], origin - FAR * scale, origin + FAR * scale)
    slack = 1e-9 * scale + 4 * np.spacing(abs(ends).max())
    return Extent(np.array(ends[0]), np.array(ends[1]), slack, infinite=(float(origin), scale))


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
    if infinite := next((extent for extent in extents if extent.infinite), None):
        return infinite._replace(low=whole.low, high=whole.high)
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
