"""A coarse solution, by Gauss–Newton on the random-feature model, in whatever units it has.

Each round divides residual i by its typical size mᵢ = √(Σⱼ sⱼ² Sᵢⱼ²), where sⱼ is the size of
field j and Sᵢⱼ the sensitivity, and takes one step on Σᵢ mean(rᵢ / mᵢ)².
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minipinn.optim.gauss_newton import NormalEquations
from minipinn.pinn.random_features import RandomFeatures

Linearize: TypeAlias = Callable[[np.ndarray], tuple[list[np.ndarray], list[np.ndarray]]]

ROUNDS = 20
WARMUP_ROUNDS = 5  # in which the fields' own sizes cannot be trusted yet
DAMPING = 1e-10  # 1e-5 lets a field collapse, and 1e-16 lets it swell
GOOD_FIT = 0.01


class CoarseSolution(NamedTuple):
    misfit: float  # of the scaled residuals
    c: np.ndarray


def coarse_solve(features: RandomFeatures) -> CoarseSolution:
    """Start from fields of zero and the first guesses; if that fails, from larger fields too."""
    start = features.constants(features.model.problem.unknowns)

    def linearize(c: np.ndarray) -> Any:
        """A condition of weight zero is only being watched, so here it counts as met."""
        residuals, jacobians = features.linearize(c)
        for i, name in enumerate(features.names):
            if features.terms[name].weight == 0:
                residuals[i] = np.zeros_like(residuals[i])
                jacobians[i] = np.zeros_like(jacobians[i])
        return residuals, jacobians

    fit = gauss_newton(features, linearize, start, WARMUP_ROUNDS)
    if fit.misfit > GOOD_FIT:
        for name in features.cosines:
            block = features.blocks[name]
            start[block] = 1e4 * fit.c[block]
            start[block.start] = start[block.start] or 1.0  # zero may be where a term has a pole
        other = gauss_newton(features, linearize, start, WARMUP_ROUNDS)
        fit = other if other.misfit < 0.5 * fit.misfit else fit
    return fit


def gauss_newton(
    features: RandomFeatures, linearize: Linearize, c: np.ndarray, warmup: int = 0
) -> CoarseSolution:
    """Take up to ROUNDS steps from c, and return the best."""
    best, last = CoarseSolution(np.inf, c), np.inf
    residuals, jacobians = linearize(c)
    damping = np.full(features.size, DAMPING)
    damping[[block.start for block in features.blocks.values()]] = 1e-14  # a mean may be huge
    for number in range(ROUNDS):
        S = features.sensitivities(jacobians)
        sizes = _balancing_sizes(S) if number < warmup else features.sizes(c)
        m = np.sqrt(S**2 @ sizes**2)
        if number >= warmup:
            misfit = _misfit(residuals, m)
            best = CoarseSolution(misfit, c) if misfit < best.misfit else best
            if misfit < 1e-7 or abs(misfit - last) < 1e-3 * misfit:
                break
            last = misfit
        step = _step(residuals, jacobians, m, damping)
        # Shorten a step that leaves the range of a root or a logarithm, or later, one that climbs.
        finite = [np.isfinite(r).all() for r in residuals]
        for length in 0.25 ** np.arange(6):
            moved, moved_jacobians = linearize(c + length * step)
            if all(np.isfinite(r).all() for r, was in zip(moved, finite, strict=True) if was) and (
                number < 2 * warmup or _misfit(moved, m) <= _misfit(residuals, m)
            ):
                c, residuals, jacobians = c + length * step, moved, moved_jacobians
                break
    return best if best.misfit < np.inf else CoarseSolution(np.inf, c)


def _step(residuals: Any, jacobians: Any, m: np.ndarray, damping: np.ndarray) -> np.ndarray:
    """The damping is relative to each column of J (Marquardt's scaling), so units do not matter."""
    blocks = [
        np.c_[J, r] / len(r) ** 0.5 / s for r, J, s in zip(residuals, jacobians, m, strict=True)
    ]
    padding = np.zeros((len(damping), len(damping) + 1))  # so that there are enough rows
    rows = np.vstack([padding, *(block for block in blocks if np.isfinite(np.sum(block**2)))])
    system = NormalEquations(rows[:, :-1])
    solve = system.solver(damping * np.where(system.diagonal > 0, system.diagonal, 1.0))
    return solve(rows[:, -1]) if solve else 0 * damping


def _misfit(residuals: list[np.ndarray], m: np.ndarray) -> float:
    total = sum(np.mean((r / size) ** 2) for r, size in zip(residuals, m, strict=True) if r.any())
    return float(np.sqrt(total)) if np.isfinite(total) else np.inf


def _balancing_sizes(S: np.ndarray) -> np.ndarray:
    """The sizes s that make each residual's terms most alike, whatever the units.

    They minimise Σ (log Sᵢⱼ + log sⱼ + aᵢ)² over s and a.
    """
    rows, columns = np.nonzero(S)
    terms = np.arange(len(rows))
    system = np.zeros((len(rows), sum(S.shape)))
    system[terms, rows] = system[terms, len(S) + columns] = 1
    return np.exp(np.linalg.lstsq(system, -np.log(S[rows, columns]))[0][len(S) :])
