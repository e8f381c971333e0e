"""Changes of the fields that no condition notices: the null space of J, as far as it shows.

Inverse iteration finds the changes v with the least ‖J v‖ / ‖v‖, with ‖v‖ taken over the domain.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from minipinn.estimate.grid import Correction
from minipinn.estimate.linearisation import Rows
from minipinn.estimate.step import Step
from minipinn.estimate.weights import Component, rms, weighted
from minipinn.optim.sparse_qr import SparseRows
from minipinn.regions.columns import Columns, by_axis, keywords

MODES = 4  # that are sought. If all are free, there are probably infinitely many
NULL = 1e-11  # a relative residual that is only rounding
SMALL, FALL = 1e-4, 3  # or one this small, if finer patches have just lowered it so many times
STEADY = 1.3  # after such a fall, the most that it may change and count as settled
INVOLVED = 1e-2  # the share of a mode, for a field to count as free


class Freedom:
    """`checks` are the conditions on other points, so a change between the points does not count.
    `earlier` holds `least` for each coarser set of patches.

    least       the smallest relative residual that a change of size one has
    count       of free changes
    is_settled  whether `least` is as it was on coarser patches, so that it can be believed
    rounding    the relative error that rounding alone may cause
    """

    def __init__(
        self,
        step: Step,
        names: Mapping[str, Rows],
        checks: Sequence[Component],
        earlier: list[float],
    ) -> None:
        self.step, self.names = step, names
        self.views = {name: _relative_to_size(rows) for name, rows in names.items()}
        qr, size = step.qr, step.grid.size
        v = self._orthonormal(qr.solve(np.random.default_rng(0).normal(size=(size, MODES))))
        pulls = [view.transposed_times(view.times(v), size) for view in self.views.values()]
        v = self._orthonormal(qr.solve(qr.solve_transposed(np.sum(pulls, axis=0))))
        residuals = [0 * v[:MODES]]
        for part in checks:
            sizes = np.maximum(part.rows.smooth_size, 0.1 * np.nanmedian(part.rows.smooth_size))
            weights = part.over(sizes, step.scales) / np.sqrt(len(sizes))
            residuals.append(weighted(weights, part.rows.jacobian.times(v)))
        _, s, Vt = np.linalg.svd(np.vstack(residuals), full_matrices=False)
        # On patches a free change is only approximated, so its residual falls as they shrink.
        self.least = float(s[-1])
        coarser, lowest = (earlier[-1], min(earlier)) if earlier else (np.nan, np.nan)
        was_falling = len(earlier) > 1 and FALL * coarser < earlier[-2]
        is_steady = 1 / STEADY < self.least / coarser < STEADY
        is_falling = FALL * self.least < coarser or (was_falling and not is_steady)
        self.modes = v @ Vt[s < (SMALL if is_falling or lowest < NULL else NULL)].T
        self.count = self.modes.shape[1]
        self.null_modes = v @ Vt[s < 100 * NULL].T
        self.suspect = v @ Vt[-1:].T if is_falling else None  # which finer patches should follow
        is_moot = self.least > 100 * SMALL and FALL * self.least > coarser  # far from being free
        is_null = min(self.least, lowest) < NULL
        self.is_settled = is_null or is_moot or bool(earlier and not is_falling)
        self.rounding = 0.0 if self.count else np.finfo(float).eps / max(self.least, NULL)

    def removed_from(self, correction: Correction) -> Correction:
        """The correction without its part along the free changes, which is arbitrary."""
        modes = self.null_modes
        shares = self._seen(correction.coefficients[:, None])[:, 0] @ self._seen(modes)
        return correction._replace(coefficients=correction.coefficients - modes @ shares)

    def in_words(self) -> dict[str, str]:
        """How each name is free, if it is."""
        changes = np.hstack([self.modes, self.step.free_changes()])
        values = {name: view.times(changes) for name, view in self.views.items()}
        return {
            name: _described(each, by_axis(self.names[name].points), self.count == MODES)
            for name, each in values.items()
            if rms(each) > INVOLVED
        }

    def _seen(self, v: np.ndarray) -> np.ndarray:
        """The values of all the names, scaled so that a column's length is its size."""
        return np.vstack([x.times(v) / np.sqrt(len(x.values)) for x in self.views.values()])

    def _orthonormal(self, v: np.ndarray) -> np.ndarray:
        v = v / np.linalg.norm(self._seen(v), axis=0)
        _, s, Vt = np.linalg.svd(self._seen(v), full_matrices=False)
        return v @ (Vt[s > 1e-8].T / s[s > 1e-8])


def _relative_to_size(rows: Rows) -> SparseRows:
    size = rms(np.nan_to_num(rows.smooth_size)) or 1.0
    return SparseRows(rows.jacobian.columns, np.nan_to_num(rows.jacobian.values) / size)


def _described(values: np.ndarray, points: Columns, is_endless: bool) -> str:
    def is_polynomial(degree: int, names: Sequence[str]) -> bool:
        zs = [2 * (x - x.min()) / (np.ptp(x) or 1) - 1 for x in map(points.__getitem__, names)]
        powers = [np.polynomial.chebyshev.chebvander(z, degree) for z in zs]
        basis = np.column_stack([np.ones(len(values)), *powers])
        return rms(values - basis @ np.linalg.lstsq(basis, values)[0]) < 1e-3 * rms(values)

    if is_polynomial(0, []):
        return "up to a constant"
    for names in [*([name] for name in points), list(points)]:
        if is_polynomial(1, names):
            return f"up to a linear function of {' and '.join(names)}"
    for name in points if len(points) > 1 else []:
        if is_polynomial(60, [name]):
            return f"up to a function of {name}"
    if is_endless:
        return "in many ways"
    row = np.argmax(np.linalg.norm(values, axis=1))
    place = keywords({name: float(f"{x[row]:.2g}") for name, x in points.items()})
    return f"up to a function that is largest near {place}"
