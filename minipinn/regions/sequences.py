"""Evenly spread numbers in the unit cube, and maps that turn them into other distributions."""

from collections.abc import Callable
from functools import cache

import numpy as np

PRIMES = (2, 3, 5, 7, 11, 13)
LOW_DIMENSION = len(PRIMES)  # above this, a few thousand even points hardly beat random ones


def unit_cube(
    dimension: int, rng: np.random.Generator, independent: bool = False
) -> Callable[[int], np.ndarray]:
    """Start a sequence in [0, 1)^d, and return a function that gives its next points, (N, d).

    This is Halton's sequence: axis k of point n mirrors the digits of n, written in the k-th prime
    base, about the decimal point. Any run of such points is evenly spread. A random shift, which
    wraps around, makes each point uniform.
    """
    if independent or dimension > LOW_DIMENSION:
        return lambda count: rng.random((dimension, count)).T
    shift, start = rng.random((dimension, 1)), int(rng.integers(10**6))

    def following(count: int) -> np.ndarray:
        nonlocal start
        n, start = np.arange(start, start + count), start + count
        points = shift + np.array([_mirror(n, base) for base in PRIMES[:dimension]])
        return (points - np.floor(points)).T

    return following


def _mirror(n: np.ndarray, base: int) -> np.ndarray:
    """In base 2, 110 becomes 0.011. Two look-ups cover more digits than a sample can use."""
    table = _mirror_table(base)
    high, low = np.divmod(n, len(table))
    return table[low] + table.take(high, mode="wrap") / len(table)


@cache
def _mirror_table(base: int) -> np.ndarray:
    table = np.zeros(1)
    while len(table) < 10_000:  # one more digit each time
        table = (table[:, None] + np.arange(base)).ravel() / base
    return table


def gaussian_inputs(dimension: int) -> int:
    """How many uniform numbers `gaussians` uses for each point."""
    return dimension + dimension % 2 if dimension <= LOW_DIMENSION else 1


def gaussians(unit: np.ndarray, dimension: int, rng: np.random.Generator) -> np.ndarray:
    """Standard normal vectors, (N, d), from pairs of uniform numbers (Box and Muller)."""
    if dimension > LOW_DIMENSION:
        return rng.standard_normal((dimension, len(unit))).T
    radius, angle = np.sqrt(-2 * np.log1p(-unit[:, 0::2])), 2 * np.pi * unit[:, 1::2]
    return np.hstack([radius * np.cos(angle), radius * np.sin(angle)])[:, :dimension]


def direction_inputs(dimension: int) -> int:
    """How many uniform numbers `directions` uses for each point."""
    return max(1, dimension - 1) if dimension <= 3 else gaussian_inputs(dimension)


def directions(unit: np.ndarray, dimension: int, rng: np.random.Generator) -> np.ndarray:
    """Unit vectors, (N, d), uniform over the sphere."""
    if dimension == 1:
        return np.where(unit < 0.5, -1.0, 1.0)
    if dimension > 3:
        vectors = gaussians(unit, dimension, rng)  # a Gaussian favours no direction
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    angle = 2 * np.pi * unit[:, 0]
    circle = np.column_stack([np.cos(angle), np.sin(angle)])
    if dimension == 2:
        return circle
    height = 2 * unit[:, 1:] - 1  # Archimedes: slices of equal height have equal area
    return np.hstack([np.sqrt(1 - height**2) * circle, height])


def choose(unit: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Let each uniform number choose an index in proportion to `weights`.

    Also return where it fell within that index's share, which is again a uniform number.
    """
    ends = np.cumsum(np.append(0, weights))
    ends /= ends[-1]
    index = np.searchsorted(ends, unit, side="right") - 1
    within = (unit - ends[index]) / (ends[index + 1] - ends[index])
    return index, np.minimum(within, np.nextafter(1, 0))
