"""Automatic scaling: solve the problem crudely, then read off how large everything is."""

from typing import NamedTuple

import numpy as np

from minipinn.pinn.model import Model, Scales
from minipinn.pinn.sketch import Sketch

ROUNDS = 20
RIDGE = 1e-10


class Fit(NamedTuple):
    misfit: float
    c: np.ndarray
    sizes: np.ndarray
    residual_sizes: np.ndarray


def choose_scales(
    model: Model, start: object = None, warm: object = None, scale: bool = True
) -> Scales:
    if not scale:
        return model.scales
    sketch = Sketch(model)
    start = np.zeros(sketch.size)
    for name, guess in model.problem.unknowns.items():
        start[sketch.blocks[name]] = guess
    with np.errstate(all="ignore"):
        fit = _fit(sketch, start)
        if not fit.misfit < 0.01:
            larger = start.copy()
            for name in model.problem.fields:
                larger[sketch.blocks[name]] = 1e4 * fit.c[sketch.blocks[name]]
            fit = min(fit, _fit(sketch, larger), key=lambda f: f.misfit)
    offsets = {name: float(values.mean()) for name, values in sketch.fields(fit.c).items()}
    sizes = dict(zip(sketch.blocks, map(float, fit.sizes), strict=True))
    return Scales(offsets, sizes, sketch.by_condition(fit.residual_sizes))


def _fit(sketch: Sketch, c: np.ndarray) -> Fit:
    for round in range(ROUNDS + 1):
        residuals, jacobians = sketch.linearise(c)
        S = np.nan_to_num(sketch.sensitivities(jacobians), posinf=0.0)
        s = _balanced(S) if round < 5 else _spreads(sketch, c)
        m = np.sqrt(S**2 @ s**2)
        usable = [i for i in range(len(m)) if m[i] > 0 and np.isfinite(residuals[i]).all()]
        if round == ROUNDS or not usable:
            break
        weights = [1 / (m[i] * np.sqrt(len(residuals[i]))) for i in usable]
        r = np.concatenate([w * residuals[i] for w, i in zip(weights, usable, strict=True)])
        J = np.concatenate([w * jacobians[i] for w, i in zip(weights, usable, strict=True)])
        J = np.nan_to_num(J, posinf=0, neginf=0)
        lengths = np.linalg.norm(J, axis=0)
        lengths[lengths == 0] = 1
        J = J / lengths
        ridge = np.full(len(c), RIDGE)
        for block in sketch.blocks.values():
            ridge[block.start] = 1e-14
        c = c - np.linalg.solve(J.T @ J + np.diag(ridge), J.T @ r) / lengths
    m = np.where(m > 0, m, 1.0)
    misfit = np.sqrt(sum(np.mean((r / size) ** 2) for r, size in zip(residuals, m, strict=True)))
    return Fit(misfit if np.isfinite(misfit) else np.inf, c, s, m)


def _balanced(S: np.ndarray) -> np.ndarray:
    rows, columns = np.nonzero(S)
    A = np.zeros((len(rows), sum(S.shape)))
    A[np.arange(len(rows)), rows] = A[np.arange(len(rows)), len(S) + columns] = 1
    return np.exp(np.linalg.lstsq(A, -np.log(S[rows, columns]))[0][len(S) :])


def _spreads(sketch: Sketch, c: np.ndarray) -> np.ndarray:
    fields = [values.std() or 1.0 for values in sketch.fields(c).values()]
    return np.array(
        fields + [np.abs(g).max() or 1.0 for g in sketch.model.problem.unknowns.values()]
    )
