"""The eigenvalue nearest to a guess σ, and its mode, on patches.

About a field of zero, the homogeneous conditions are J(λ) v = 0, with J(λ) ≈ J + (λ − σ) J′. So v
is an eigenvector of −J⁺J′, with the eigenvalue 1 / (λ − σ), which is largest for the nearest λ.
Arnoldi's method finds the largest first. This is shift and invert (Ericsson and Ruhe, 1980).
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from minipinn.estimate.first_grid import FIRST_WORK
from minipinn.estimate.grid import Correction, Grid
from minipinn.estimate.system import System
from minipinn.estimate.weights import rms, weighted
from minipinn.optim.sparse_qr import Fronts, SparseQR, SparseRows

KRYLOV = 24  # vectors
OFFSET = 1e-3  # of the shift from the guess, since at an eigenvalue J has no inverse
MAX_SHIFTS = 5  # for an equation that is not linear in λ, as one with a frequency squared


def nearest_mode(system: System) -> Correction | None:
    """For a system whose trained field is zero, and whose one unknown is the guess."""
    even = {name: np.ones(len(axis.edges) - 1) for name, axis in system.grid.axes.items()}
    grid = system.grid.refined(even, FIRST_WORK / system.grid.work)
    (guess,), mode = system.posed.unknowns, None
    for _ in range(MAX_SHIFTS):
        last = mode.unknowns[0] if mode else 0.0
        step = OFFSET * (abs(guess + last) or 1.0)
        if not (mode := _nearest(system, grid, last + step, step)):
            return None
        if abs(mode.unknowns[0] - last) < 10 * step:
            return mode
    return None


def _nearest(system: System, grid: Grid, shift: float, step: float) -> Correction | None:
    """`shift` is σ less the guess, and so is the result's unknown."""
    points, zero = system.training_points(grid), np.zeros(grid.size)
    here, there = (
        system.linearise(points, Correction(grid, zero, np.array([s])), grid)
        for s in (shift, shift + step)
    )
    blocks, slopes, norms = [], [], []
    for part, other in zip(here, there, strict=True):
        (columns, values), w = part.rows.jacobian, part.over(part.rows.fine_size, np.zeros(1))
        if part.rows.residual.any():  # the normalisation, which a mode may be unable to meet
            norms += [SparseRows(columns, values / part.rows.smooth_size[:, None])] * bool(
                values.any()
            )
        else:
            blocks.append(SparseRows(columns, weighted(w, values)))
            slopes.append(
                SparseRows(columns, weighted(w, other.rows.jacobian.values - values) / step)
            )
    fronts = min((Fronts(blocks, grid.levels(n)) for n in grid.along), key=lambda f: f.operations)
    qr = SparseQR(fronts, [np.zeros((len(block.values), 1)) for block in blocks])
    times = lambda matrix, v: [block.times(v[:, None]) for block in matrix]

    def inverted(v: np.ndarray) -> np.ndarray:
        """−J⁺J′v by the seminormal equations, corrected twice (Björck, 1987)."""
        x, sides = zero, times(slopes, v)
        for _ in range(3):
            pairs = zip(blocks, sides, times(blocks, x), strict=True)
            gradient: Any = sum(
                block.transposed_times(b + fit, grid.size) for block, b, fit in pairs
            )
            x = x - qr.solve(qr.solve_transposed(gradient))[:, 0]
        return x

    for distance, v in _ritz_pairs(inverted, grid.size):
        mode = Correction(grid, v, np.array([shift + distance]))
        J, slope = (np.concatenate(times(matrix, v)) for matrix in (blocks, slopes))
        reach = max(abs(distance), abs(system.posed.unknowns[0] + shift + distance))
        values = np.concatenate([*system.values(mode._replace(unknowns=np.zeros(1))).values()])
        is_node = any(abs(each).max() < 1e-4 * rms(values) for each in times(norms, v))
        if rms(J + distance * slope) < 0.05 * reach * rms(slope) and not is_node:
            return mode._replace(coefficients=v / values[np.argmax(abs(values))])
    return None


def _ritz_pairs(operator: Callable[[np.ndarray], np.ndarray], size: int) -> list[tuple[Any, Any]]:
    """One over each real eigenvalue that Arnoldi's method finds, and its vector, least first."""
    basis, images = np.empty((0, size)), [operator(np.random.default_rng(0).normal(size=size))]
    for _ in range(min(KRYLOV, size)):
        v = images[-1] - basis @ images[-1] @ basis
        v = v - basis @ v @ basis
        basis = np.vstack([basis, v / np.linalg.norm(v)])
        images.append(operator(basis[-1]))
    if not np.isfinite(projected := basis @ np.transpose(images[1:])).all():
        return []
    values, vectors = np.linalg.eig(projected)
    real = [k for k in np.argsort(-abs(values)) if abs(values[k].imag) < 1e-2 * abs(values[k])]
    return [(1 / values[k].real, vectors[:, k].real @ basis) for k in real]
