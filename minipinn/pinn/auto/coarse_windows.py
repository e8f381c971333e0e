"""Time marching for the coarse solution of an initial-value problem, in short windows.

Fitted all at once, a solution that grows for long, or swings many times, loses to one that gives
up its initial value and stays near zero. In a short window it cannot. Each window reaches as far
back as forward, and must agree with the earlier ones where they overlap.
"""

from functools import partial
from itertools import count
from typing import Any

import numpy as np

from minipinn.optim.marching import march
from minipinn.pinn.auto.coarse import WARMUP_ROUNDS, gauss_newton
from minipinn.pinn.random_features import POINTS, RandomFeatures
from minipinn.regions.columns import Columns, joined, length, take

TRIES = 200
TOLERANCE = 1e-4  # on a window's misfit
ACROSS = np.linspace(-1, 1, POINTS)  # a window's own coordinate


def marched_table(features: RandomFeatures) -> Columns | None:
    """A table of the time and the fields; or None for other problems, or if it gets stuck."""
    ends = _start_and_end(features)
    if ends is None:
        return None
    (time,), tries = features.model.problem.domain.coordinates, count()
    time_at = lambda fraction: ends[0] + fraction * (ends[1] - ends[0])
    table = dict.fromkeys([time, *features.cosines], np.empty(0))

    def extended(start: float, end: float, earlier: Columns | None) -> Columns | None:
        """The table so far, with one more window. Its times are fractions of the whole."""
        begin, earlier = max(0.0, 2 * start - end), earlier or table
        fractions, overlap = np.linspace(begin, end, POINTS), take(earlier, earlier[time] >= begin)
        places = 2 * (overlap.pop(time) - begin) / (end - begin) - 1
        anchors = {name: (places, column) for name, column in overlap.items()}
        if next(tries) < TRIES:
            misfit, found = _solve_window(features, time, time_at(fractions), anchors)
            if misfit <= TOLERANCE:
                return joined([take(earlier, earlier[time] < begin), {time: fractions} | found])
        return None

    *_, table = table, *march(extended, [0.0, 1.0], width=1 / 8)
    if 1.0 not in table[time]:
        return None
    # Some evenly spaced, and some as the windows were, which were short where it mattered.
    even = np.searchsorted(table[time], np.linspace(0, 1, 2 * POINTS))
    table = take(table, np.append(even, np.linspace(0, length(table) - 1, POINTS).astype(int)))
    return table | {time: time_at(table[time])}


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
    local &= features.model.fields.keys() == problem._stated.fields.keys() and not problem._regions
    if problem.unknowns or hides or not local:
        return None
    places: set[float] = set()
    for name, term in features.terms.items():
        if not term.is_exact or (term.region != domain and term.region.size != 1):
            return None
        places |= set() if term.region == domain else {float(features.points[name][time][0])}
    low, high = map(float, domain.bounds[time])
    return (low, high) if places == {low} else (high, low) if places == {high} else None
