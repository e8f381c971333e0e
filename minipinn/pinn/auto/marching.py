"""Time marching for the coarse solution of an initial-value problem, in short windows.

Fitted all at once, a solution that grows for long, or swings many times, loses to one that gives
up its initial value and stays near zero. In a short window it cannot. Each window starts in the
middle of the last, and must agree with it where they overlap.
"""

from functools import partial
from typing import Any

import numpy as np

from minipinn.pinn.auto.coarse import WARMUP_ROUNDS, gauss_newton
from minipinn.pinn.random_features import POINTS, RandomFeatures

TRIES = 200
TOLERANCE = 1e-4  # on a window's misfit
ACROSS = np.linspace(-1, 1, POINTS)  # a window's own coordinate


def march(features: RandomFeatures) -> dict[str, np.ndarray] | None:
    """A table of the time and the fields; or None for other problems, or if it gets stuck."""
    ends = _start_and_end(features)
    if ends is None:
        return None
    (time,) = features.model.problem.domain.coordinates
    times, values = np.empty(0), {name: np.empty(0) for name in features.cosines}
    time_at = lambda fraction: ends[0] + fraction * (ends[1] - ends[0])
    begin, width = 0.0, 1 / 8  # as fractions of the whole
    for _ in range(TRIES):
        width = min(width, 1 - begin)
        fractions = begin + width * (ACROSS + 1) / 2
        known = times >= begin
        overlap = 2 * (times[known] - begin) / width - 1
        anchors = {name: (overlap, column[known]) for name, column in values.items()}
        fit, found = _solve_window(features, time, time_at(fractions), anchors)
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
            return {time: time_at(times[rows])} | table
        begin, width = begin + width / 2, width * 1.5
    return None


def _solve_window(
    features: RandomFeatures, time: str, times: np.ndarray, anchors: dict[str, Any]
) -> tuple[float, dict[str, np.ndarray]]:
    centre, half = features.model.problem.domain.scales[time]
    window = [float((times.mean() - centre) / half), float((times[-1] - times[0]) / 2 / half)]
    inner = {name for name, term in features.terms.items() if term.region.dimension}
    points = {name: {time: times} if name in inner else c for name, c in features.points.items()}
    linearize = partial(features.linearize, points=points, window=window)
    c = np.zeros(features.size)
    matrices = [features.basis(name, overlap[:, None]) for name, (overlap, _) in anchors.items()]
    targets = [values for _, values in anchors.values()]

    def anchored(c: np.ndarray) -> Any:
        """The equations; and in place of the initial values, agreement with the last window."""
        residuals, jacobians = linearize(c)
        kept = [i for i, name in enumerate(features.names) if name in inner]
        misfits = [matrix @ c - target for matrix, target in zip(matrices, targets, strict=True)]
        return [residuals[i] for i in kept] + misfits, [jacobians[i] for i in kept] + matrices

    if len(targets[0]):
        c[[features.blocks[name].start for name in anchors]] = [values[-1] for values in targets]
    fit = gauss_newton(features, anchored if len(targets[0]) else linearize, c, WARMUP_ROUNDS // 2)
    return fit.misfit, {name: features.basis(name, ACROSS[:, None]) @ fit.c for name in anchors}


def _start_and_end(features: RandomFeatures) -> tuple[float, float] | None:
    """The initial and final times, if these are ODEs with all their other conditions at one end."""
    problem = features.model.problem
    domain, time = problem.domain, next(iter(problem.domain.coordinates))
    if domain.coordinates != {time: ()} or time not in domain.bounds or domain.periods:
        return None
    # A definition that mixes a field with the coordinate may hide a condition at the far end.
    uses_time = [name for name in problem.definitions if time in problem._names.needs[name]]
    hides = not problem._names.reached(uses_time).isdisjoint(problem.fields)
    local = all(inputs == [time] for inputs in problem.fields.values()) and features.is_local
    if problem.unknowns or hides or not local:
        return None
    places: set[float] = set()
    for name, term in features.terms.items():
        if not term.is_exact or (term.region != domain and term.region.size != 1):
            return None
        places |= set() if term.region == domain else {float(features.points[name][time][0])}
    low, high = map(float, domain.bounds[time])
    return (low, high) if places == {low} else (high, low) if places == {high} else None
