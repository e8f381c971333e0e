"""Where the patches are too coarse, and along which axis."""

from collections.abc import Sequence

import numpy as np

from minipinn.estimate.step import Step
from minipinn.estimate.weights import Component, weighted
from minipinn.regions.columns import Columns, by_axis

MISSED = 5  # times the largest training residual: a feature that lies between those points


def needs(
    step: Step, checks: Sequence[Component], suspect: np.ndarray | None
) -> dict[str, np.ndarray]:
    """For each patch of each axis, the largest residual that the step has had to leave.

    `suspect` is a change that may prove free, if the patches come to resolve it.
    """
    axes, along, new = step.grid.axes, step.grid.along, step.correction()
    found = {name: np.zeros(len(axis.edges) - 1) for name, axis in axes.items()}

    def left(part: Component) -> np.ndarray:
        weights = part.over(part.rows.fine_size, step.scales)
        return weighted(weights, part.rows.after(new, step.about))

    def note(name: str, x: np.ndarray, residuals: np.ndarray) -> None:
        for key, axis in along[name].items():
            is_within = (axis.edges[0] <= x) & (x <= axis.edges[-1]) | (key == name)
            sizes = is_within * np.nan_to_num(abs(residuals), posinf=0.0)
            np.maximum.at(found[key], np.searchsorted(axis.edges[1:-1], x), sizes)

    for part, check in zip(step.parts, checks, strict=True):
        points = {name: x for name, x in by_axis(part.rows.points).items() if name in along}
        r, elsewhere = left(part), left(check)
        missed = np.where(abs(elsewhere) > MISSED * abs(r).max(), elsewhere, 0.0)
        for name in [n for n, x in points.items() if len(np.unique(x)) > 2 and not part.is_data]:
            note(name, *_oscillation(r, points, name))
            note(name, by_axis(check.rows.points)[name], missed)
    largest = max(map(np.max, found.values()))
    if suspect is not None:
        part = max(checks, key=lambda each: len(each.rows.residual))
        r = weighted(part.over(part.rows.fine_size, step.scales), part.rows.jacobian.times(suspect))
        for name, x in by_axis(part.rows.points).items():
            if name in along:
                note(name, x, 3 * largest * r[:, 0] / abs(r).max())
    # The residual cannot be placed along a definition that is a field's input.
    placed = {name for part in step.parts for name in by_axis(part.rows.points)}
    return {key: found[key] + 0.01 * largest * (n not in placed) for n in along for key in along[n]}


def _oscillation(r: np.ndarray, points: Columns, name: str) -> tuple[np.ndarray, np.ndarray]:
    """On a grid of points, r oscillates along an axis that is too coarse, which its fourth
    differences show. On scattered points, r itself must serve. Returns places and sizes.
    """
    others = [x for other, x in points.items() if other != name]
    order = np.lexsort([points[name], *others])
    is_in_line = np.all([x[order][4:] == x[order][:-4] for x in [0 * r, *others]], axis=0)
    if np.sum(is_in_line) < 0.3 * len(r):
        return points[name], r
    x, differences = points[name][order], np.diff(r[order], 4)[is_in_line] / 8
    places = [x[:-4], x[2:-2], x[4:]]
    return np.concatenate([each[is_in_line] for each in places]), np.tile(differences, 3)
