"""A crude solution, by Gauss–Newton on a sketch of the fields, in whatever units they have.

Each round divides residual i by its typical size mᵢ = √(Σⱼ sⱼ² Sᵢⱼ²), where sⱼ is the size of
field j and Sᵢⱼ the sensitivity, and takes one step on Σᵢ mean(rᵢ / mᵢ)².
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minipinn.pinn.sketch import Sketch

Linearise: TypeAlias = Callable[[np.ndarray], tuple[list[np.ndarray], list[np.ndarray]]]

ROUNDS = 20
BLIND_ROUNDS = 5  # in which the fields' own sizes cannot be trusted yet
RIDGE = 1e-10  # 1e-5 lets a field collapse, and 1e-16 lets it swell
GOOD_FIT = 0.01


class Fit(NamedTuple):
    misfit: float  # of the scaled residuals
    c: np.ndarray


def solve_crudely(sketch: Sketch) -> Fit:
    """From fields of zero and the first guesses; if that fails, from larger fields too."""
    start = np.zeros(sketch.size)
    for name, guess in sketch.model.problem.unknowns.items():
        start[sketch.blocks[name]] = guess

    def linearise(c: np.ndarray) -> Any:
        """A condition of weight zero is only being watched, so here it counts as met."""
        residuals, jacobians = sketch.linearise(c)
        for i, name in enumerate(sketch.names):
            if sketch.terms[name].weight == 0:
                residuals[i], jacobians[i] = (
                    np.zeros_like(residuals[i]),
                    np.zeros_like(jacobians[i]),
                )
        return residuals, jacobians

    fit = gauss_newton(sketch, linearise, start, BLIND_ROUNDS)
    if fit.misfit > GOOD_FIT:
        for name in sketch.waves:
            block = sketch.blocks[name]
            start[block] = 1e4 * fit.c[block]
            start[block.start] = start[block.start] or 1.0  # zero may be where a term has a pole
        other = gauss_newton(sketch, linearise, start, BLIND_ROUNDS)
        fit = other if other.misfit < 0.5 * fit.misfit else fit
    return fit


def gauss_newton(sketch: Sketch, linearise: Linearise, c: np.ndarray, blind: int = 0) -> Fit:
    """The best c that ROUNDS steps find."""
    best, last = Fit(np.inf, c), np.inf
    residuals, jacobians = linearise(c)
    for number in range(ROUNDS):
        S = sketch.sensitivities(jacobians)
        sizes = _balancing_sizes(S) if number < blind else sketch.sizes(c)
        m = np.sqrt(S**2 @ sizes**2)
        if number >= blind:
            misfit = _misfit(residuals, m)
            best = Fit(misfit, c) if misfit < best.misfit else best
            if misfit < 1e-7 or abs(misfit - last) < 1e-3 * misfit:
                break
            last = misfit
        step = _step(sketch, residuals, jacobians, m)
        # Shorten a step that leaves the range of a root or a logarithm, or later, one that climbs.
        finite = [np.isfinite(r).all() for r in residuals]
        for length in 0.25 ** np.arange(6):
            moved, moved_jacobians = linearise(c + length * step)
            if all(np.isfinite(r).all() for r, was in zip(moved, finite, strict=True) if was) and (
                number < 2 * blind or _misfit(moved, m) <= _misfit(residuals, m)
            ):
                c, residuals, jacobians = c + length * step, moved, moved_jacobians
                break
    return best if best.misfit < np.inf else Fit(np.inf, c)


def _misfit(residuals: list[np.ndarray], m: np.ndarray) -> float:
    total = sum(np.mean((r / size) ** 2) for r, size in zip(residuals, m, strict=True) if r.any())
    return float(np.sqrt(total)) if np.isfinite(total) else np.inf


def _step(
    sketch: Sketch, residuals: list[np.ndarray], jacobians: list[np.ndarray], m: np.ndarray
) -> np.ndarray:
    normal, gradient = np.zeros((sketch.size, sketch.size)), np.zeros(sketch.size)
    for r, J, size in zip(residuals, jacobians, m, strict=True):
        r, J = r / size, J / size
        if np.isfinite(r @ r) and np.isfinite(np.sum(J**2)):
            normal += J.T @ J / len(r)
            gradient += J.T @ r / len(r)
    lengths = np.sqrt(normal.diagonal())
    lengths = np.where(lengths > 0, lengths, 1.0)
    ridge = np.full(sketch.size, RIDGE)
    ridge[[block.start for block in sketch.blocks.values()]] = 1e-14  # a mean may be huge
    scaled = normal / np.outer(lengths, lengths) + np.diag(ridge)
    return -np.linalg.solve(scaled, gradient / lengths) / lengths


def _balancing_sizes(S: np.ndarray) -> np.ndarray:
    """The sizes s that make each residual's terms most alike, whatever the units.

    They minimise Σ (log Sᵢⱼ + log sⱼ + aᵢ)² over s and a.
    """
    rows, columns = np.nonzero(S)
    terms = np.arange(len(rows))
    system = np.zeros((len(rows), sum(S.shape)))
    system[terms, rows] = system[terms, len(S) + columns] = 1
    return np.exp(np.linalg.lstsq(system, -np.log(S[rows, columns]))[0][len(S) :])
