"""Evenly spread numbers in the unit cube, and maps that turn them into other distributions."""

from collections.abc import Callable
from functools import cache

import numpy as np

LOW_DIMENSION = 6  # above this, a few thousand even points are hardly better than random ones


def unit_cube(dimension: int, rng: np.random.Generator) -> Callable[[int], np.ndarray]:
    """Start a sequence in [0, 1)^d, and return a function that gives its next points, (N, d).

    Point n is the fractional part of s + nα: the R_d sequence of Roberts. The random shift s
    makes each point uniform, and the irrational step α keeps any run of points evenly spread.
    """
    if dimension > LOW_DIMENSION:
        return lambda count: rng.random((dimension, count)).T
    shift, used = rng.random((dimension, 1)), 0

    def following(count: int) -> np.ndarray:
        nonlocal used
        points = shift + _steps(dimension) * np.arange(used, used + count)
        used += count
        return (points - np.floor(points)).T

    return following


@cache
def _steps(dimension: int) -> np.ndarray:
    """α = (1/φ, 1/φ², …), where φ^(d+1) = φ + 1. For d = 1, φ is the golden ratio."""
    phi = 2.0
    for _ in range(60):
        phi = (1 + phi) ** (1 / (dimension + 1))
    return phi ** -np.arange(1.0, dimension + 1)[:, None]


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
