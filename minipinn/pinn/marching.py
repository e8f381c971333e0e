"""A crude solution of an initial-value problem, one short window of time after another.

Fitted all at once, a solution that grows for long, or swings many times, loses to one that gives
up its initial value and stays near zero. In a short window it cannot. Each window starts in the
middle of the last, and must agree with it where they overlap.
"""

from functools import partial
from typing import Any

import numpy as np

from minipinn.pinn.conditions import Condition
from minipinn.pinn.crude import BLIND_ROUNDS, gauss_newton
from minipinn.pinn.scope import asked_names
from minipinn.pinn.sketch import POINTS, Sketch

TRIES = 200
TOLERANCE = 1e-4  # on a window's misfit
ACROSS = np.linspace(-1, 1, POINTS)  # a window's own coordinate


def march(sketch: Sketch) -> dict[str, np.ndarray] | None:
    """Columns of the coordinate and the fields; None for other problems, or if it gets stuck."""
    ends = _start_and_end(sketch)
    if ends is None:
        return None
    (time,) = sketch.model.problem.domain.coordinates
    times, values = np.empty(0), {name: np.empty(0) for name in sketch.waves}
    begin, width = 0.0, 1 / 8  # as fractions of the whole
    for _ in range(TRIES):
        width = min(width, 1 - begin)
        fractions = begin + width * (ACROSS + 1) / 2
        known = times >= begin
        overlap = 2 * (times[known] - begin) / width - 1
        anchors = {name: (overlap, column[known]) for name, column in values.items()}
        fit, found = _solve_window(sketch, time, ends[0] + fractions * (ends[1] - ends[0]), anchors)
        if fit > TOLERANCE:
            if width < 1e-6:
                return None
            width /= 2
            begin = max(begin, times[-1] - width / 2) if len(times) else 0.0
            continue
        earlier = times < begin
        times = np.append(times[earlier], fractions)
        values = {name: np.append(values[name][earlier], found[name]) for name in values}
        if begin + width >= 1 - 1e-12:
            # Some evenly spaced, and some as the windows were, which were short where it mattered.
            even = np.searchsorted(times, np.linspace(0, times[-1], 2 * POINTS))
            rows = np.append(even, np.linspace(0, len(times) - 1, POINTS).astype(int))
            table = {name: column[rows] for name, column in values.items()}
            return {time: ends[0] + times[rows] * (ends[1] - ends[0])} | table
        begin, width = begin + width / 2, width * 1.5
    return None


def _solve_window(
    sketch: Sketch, time: str, times: np.ndarray, anchors: dict[str, Any]
) -> tuple[float, dict[str, np.ndarray]]:
    centre, half = sketch.model.problem.domain.scales[time]
    window = [float((times.mean() - centre) / half), float((times[-1] - times[0]) / 2 / half)]
    inner = {name for name, term in sketch.terms.items() if term.region.dimension}
    points = {name: {time: times} if name in inner else c for name, c in sketch.points.items()}
    linearise = partial(sketch.linearise, points=points, window=window)
    c = np.zeros(sketch.size)
    matrices = [sketch.basis(name, overlap[:, None]) for name, (overlap, _) in anchors.items()]
    targets = [values for _, values in anchors.values()]

    def anchored(c: np.ndarray) -> Any:
        """The equations; and in place of the initial values, agreement with the last window."""
        residuals, jacobians = linearise(c)
        kept = [i for i, name in enumerate(sketch.names) if name in inner]
        misfits = [matrix @ c - target for matrix, target in zip(matrices, targets, strict=True)]
        return [residuals[i] for i in kept] + misfits, [jacobians[i] for i in kept] + matrices

    if len(targets[0]):
        c[[sketch.blocks[name].start for name in anchors]] = [values[-1] for values in targets]
    fit = gauss_newton(sketch, anchored if len(targets[0]) else linearise, c, BLIND_ROUNDS // 2)
    return fit.misfit, {name: sketch.basis(name, ACROSS[:, None]) @ fit.c for name in anchors}


def _start_and_end(sketch: Sketch) -> tuple[float, float] | None:
    """For plain ordinary differential equations, with all their other conditions at one end."""
    problem = sketch.model.problem
    domain, time = problem.domain, next(iter(problem.domain.coordinates))
    if domain.coordinates != {time: ()} or time not in domain.bounds or domain.periods:
        return None
    # A definition that mixes a field with the coordinate may hide a condition at the far end.
    reached = [problem._names.reached([name]) for name in problem.definitions]
    hides = any(
        time in asked_names(f) and names & problem.fields.keys()
        for f, names in zip(problem.definitions.values(), reached, strict=True)
    )
    local = all(inputs == [time] for inputs in problem.fields.values()) and sketch.is_local
    if problem.unknowns or hides or not local:
        return None
    places: set[float] = set()
    for name, term in sketch.terms.items():
        if not isinstance(term, Condition) or (term.region != domain and term.region.size != 1):
            return None
        places |= set() if term.region == domain else {float(sketch.points[name][time][0])}
    low, high = map(float, domain.bounds[time])
    return (low, high) if places == {low} else (high, low) if places == {high} else None
