"""The weight of each row of J.

Each is divided by the size of its terms, so no loss weights are needed. Measurements get far less
weight than equations, so that a step fits them only as well as the equations allow.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from minipinn.estimate.linearisation import Rows

DATA_WEIGHT = 0.03  # beside that of an equation, for a smooth change
FEW_ROWS = 5  # of measurements, whose noise is then taken to be like that of the others
OUTLIER = 10  # times the median residual
MIN_ROBUST_WEIGHT = 1e-3


class Component(NamedTuple):
    """One component of a condition, linearised."""

    rows: Rows
    is_data: bool  # measurements, or another table, which need not be met exactly
    sigma: np.ndarray | None  # their noise, if the user gave it

    @property
    def is_usable(self) -> np.ndarray:
        """Which rows are finite and depend on something. A gap in a table does not."""
        rows = self.rows
        size = rows.fine_size + abs(rows.by_unknown).sum(axis=1)
        return np.isfinite(rows.residual + size + rows.present) & (size > 0)

    def over(self, sizes: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """One over these sizes; or for a row with no field, over that of its unknowns' terms."""
        sizes = np.where(sizes > 0, sizes, abs(self.rows.by_unknown) @ scales)
        return np.where(self.is_usable, 1 / sizes, 0.0)


def row_weights(
    parts: Sequence[Component], scales: np.ndarray, robust: bool
) -> tuple[list[np.ndarray], float]:
    """The weights, and the noise that a weighted measurement is then expected to have."""
    weights = [part.over(part.rows.fine_size, scales) for part in parts]
    data = {k: p.over(p.rows.smooth_size, scales) for k, p in enumerate(parts) if p.is_data}
    data = {k: w for k, w in data.items() if w.any()}
    level = 0.0
    if data:
        noises = _relative_noises([parts[k] for k in data], list(data.values()))
        # What a smooth change of size one does to the equations, beside the measurements
        effects = [p.rows.smooth_size * w for p, w in zip(parts, weights, strict=True)]
        effect = np.linalg.norm(max((e for k, e in enumerate(effects) if k not in data), key=len))
        count = sum(map(np.count_nonzero, data.values()))
        level = float(DATA_WEIGHT * effect / np.sqrt(count) * min(map(np.nanmin, noises)))
        for (k, w), noise in zip(data.items(), noises, strict=True):
            weights[k] = np.nan_to_num(level * w / noise)
    for k, part in enumerate(parts):
        weights[k] *= (
            _robust(weighted(weights[k], part.rows.residual)) if robust and k not in data else 1
        )
    return weights, level


def scales_of_unknowns(parts: Sequence[Component], values: np.ndarray) -> np.ndarray:
    """The size of each: its value, or if that is small, the value at which it would matter."""
    effects = np.zeros(len(values))
    for part in parts:
        if (rows := part.is_usable & (part.rows.smooth_size > 0)).any():
            relative = part.rows.by_unknown[rows] / rms(part.rows.smooth_size[rows])
            effects = np.maximum(effects, np.sqrt(np.mean(relative**2, axis=0)))
    return np.maximum(abs(values), np.where(effects > 0, 1 / effects, values == 0))


def weighted(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each row times its weight. One of weight zero becomes zero, even if it was not finite."""
    return np.where(weights > 0, rows.T * weights, 0.0).T


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values)))) if values.size else 0.0


def _relative_noises(data: list[Component], weights: list[np.ndarray]) -> list[np.ndarray]:
    """At each row, or NaN at a gap. Where the user gave no sigma, the present misfit stands in."""
    misfits = [(part.rows.residual * w)[w > 0] for part, w in zip(data, weights, strict=True)]
    pooled, noises = max(rms(np.concatenate(misfits)), 1e-14), []
    for part, w, misfit in zip(data, weights, misfits, strict=True):
        guess = pooled if len(misfit) < FEW_ROWS else max(rms(misfit), 1e-3 * pooled)
        noises.append(np.where(w > 0, guess if part.sigma is None else part.sigma * w, np.nan))
    return noises


def _robust(residuals: np.ndarray) -> np.ndarray:
    """Less weight for outliers, as in iteratively reweighted least squares.

    At a singular corner no spline can meet the equation, and plain least squares would spoil the
    whole field in trying. Where all the rows can be met, their weights make no difference.
    """
    ratios = residuals / (OUTLIER * np.median(abs(residuals)) + 1e-13)
    return np.maximum((1 + ratios**2) ** -0.375, MIN_ROBUST_WEIGHT)
