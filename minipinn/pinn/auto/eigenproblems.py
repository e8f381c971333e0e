"""A start for an eigenproblem: the mode nearest to the first guess.

From random parameters a network finds the smoothest mode, whatever the guess.
"""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from minipinn.engine import jit
from minipinn.estimate.modes import nearest_mode
from minipinn.estimate.posed import NoEstimate, values_of
from minipinn.estimate.system import System
from minipinn.nn import MLP
from minipinn.pinn.assess.on_patches import posed_for_patches
from minipinn.pinn.auto.scaling import Estimate, around_tables
from minipinn.pinn.model import Model, Scales
from minipinn.pinn.random_features import RandomFeatures

TABLE_ROWS = 1024  # for pre-training


@np.errstate(all="ignore")
def eigenmode(features: RandomFeatures) -> Estimate | None:
    """None, unless there is one unknown, and zero meets every condition but a normalisation."""
    problem = features.model.problem
    if not (name := _normalisation(features)):
        return None
    fields, norm = problem._solved.fields, problem._terms[name]
    zero = Model.of(problem, MLP(1, 1), float).rescaled(Scales({}, dict.fromkeys(fields, 0.0), {}))
    posed = posed_for_patches(zero, zero.initial_theta(0), 0, [])
    equations = {n: each for n, each in posed.equations.items() if n in features.terms}
    posed, mode = posed._replace(equations=equations, sizes=dict.fromkeys(fields, 1.0)), None
    with suppress(NoEstimate):  # it has too many coordinates
        mode = nearest_mode(System(posed))
    if mode is None:
        return None
    unknowns = posed.unknowns + mode.unknowns

    def traced(expression: Any, amplitude: Any, points: Any) -> list[Any]:
        scaled = lambda field, inputs: amplitude * mode.traced(field, inputs)
        return posed.trace(expression, points, unknowns, {f: partial(scaled, f) for f in fields})

    points = norm.region.sample(norm.region.size or 256)
    residuals = jit(partial(traced, partial(norm.residuals, name)))
    loss = lambda a: sum(np.sum(norm.loss(r)) for r in residuals(np.array(a), points))
    misfit = lambda a: np.nan_to_num(loss(a), nan=np.inf)
    amplitude = min(np.outer([1, -1], np.geomspace(1e-15, 1e15, 301)).ravel(), key=misfit)
    amplitude = min(amplitude * np.geomspace(0.8, 1.25, 101), key=misfit)
    tables = {}
    for field, (_, _, region, _) in fields.items():
        points = region.sample(TABLE_ROWS)
        (values,) = jit(partial(traced, partial(values_of, [field]), amplitude))(points)
        tables[field] = points | {field: values}
    starts = {name: unknowns.reshape(guess.shape) for name, guess in problem.unknowns.items()}
    return around_tables(features, tables, starts)


def _normalisation(features: RandomFeatures) -> str | None:
    problem = features.model.problem
    terms, count = problem._terms, sum(guess.size for guess in problem.unknowns.values())
    if count != 1 or not features.terms or any(term.is_measured for term in terms.values()):
        return None
    at_zero = features.linearize(features.constants(problem.unknowns))[0]
    unmet = [name for name, r in zip(features.names, at_zero, strict=True) if r.any()]
    unmet += [name for name, term in terms.items() if not term.is_squared]
    is_one_number = lambda term: term.region.size == 1 or not term.is_squared
    return unmet[0] if len(unmet) == 1 and is_one_number(terms[unmet[0]]) else None
