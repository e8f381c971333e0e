"""One Gauss–Newton step on the patches, and what the noise of any measurements does to it.

The unknowns have dense columns, so they are kept out of the sparse factorisation. What is left of
those columns, once the fields have absorbed all that they can, is a small least-squares problem of
its own. This is variable projection (Golub and Pereyra, 1973).
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from minipinn.backend import Backend
from minipinn.estimate.grid import Correction, Grid
from minipinn.estimate.weights import FEW_ROWS, Component, row_weights, scales_of_unknowns, weighted
from minipinn.optim.sparse_qr import Fronts, SparseQR, SparseRows

DRAWS = 16  # of noise, which are sent through the step to see what they do to the fields
MAX_SHARE = 0.25  # of what fixes an unknown, that may come from the patches' own error


class Sides(NamedTuple):
    """Right sides of the least-squares problem, or what becomes of them. Each is a matrix."""

    present: np.ndarray  # J δ, for the present correction δ
    equations: np.ndarray  # their residuals
    misfit: np.ndarray  # of the measurements
    unknowns: np.ndarray  # J's columns for them
    noise: np.ndarray


class Step:
    """It solves for the whole correction and not for a change, so the patches may be new ones."""

    def __init__(
        self, parts: Sequence[Component], about: Correction, grid: Grid, unknowns: np.ndarray,
        robust: bool = True,
    ) -> None:  # fmt: skip
        self.parts, self.about, self.grid = parts, about, grid
        self.scales = scales_of_unknowns(parts, unknowns + about.unknowns)
        has_corners = len(grid.along) > 1
        self.weights, self.noise_level = row_weights(parts, self.scales, robust and has_corners)
        self.blocks = [
            SparseRows(part.rows.jacobian.columns, weighted(w, part.rows.jacobian.values))
            for part, w in zip(parts, self.weights, strict=True)
        ]
        choices = (Fronts(self.blocks, grid.levels(name)) for name in grid.along)
        self.fronts = min(choices, key=lambda fronts: fronts.operations)

    def solve(self, backend: Backend) -> None:
        """Factor J, with every right side that will be wanted."""
        rng, sides = np.random.default_rng(0), []
        for (rows, is_data, _), w in zip(self.parts, self.weights, strict=True):
            residuals = np.outer(rows.residual, [not is_data, is_data])
            known = np.column_stack([rows.present, residuals, rows.by_unknown * self.scales])
            noise = rng.normal(size=(len(w), DRAWS * (self.noise_level > 0))) * is_data
            sides.append(np.hstack([weighted(w, known), weighted(np.sign(w), noise)]))
        self.qr = SparseQR(self.fronts, sides, backend)
        fitted = np.vstack([block.times(self.qr.solution) for block in self.blocks])
        split = lambda table: Sides(*np.split(table, [1, 2, 3, 3 + len(self.scales)], axis=1))
        given, self._fields = np.vstack(sides), split(self.qr.solution)
        left = split(given - fitted)  # what no change of the fields can remove

        # If an equation is homogeneous in some unknowns, as m u″ + c u′ + k u = 0 is, then scaling
        # them all changes nothing but its residual. So an effect no larger than that is none.
        U, s, Vt = np.linalg.svd(left.unknowns, full_matrices=False)
        rounding = 1e-9 * np.linalg.norm(split(given).unknowns)
        least = rounding + 3 * np.linalg.norm(U.T @ left.equations) * (self.noise_level > 0)
        self.free = Vt[s <= least]  # the combinations of unknowns that nothing determines
        self.is_sure = not np.any((rounding < s) & (s <= least))  # or the residual may yet fall
        inverse = (Vt[s > least].T / s[s > least]) @ U[:, s > least].T
        self._shifts = Sides(*(inverse @ each for each in left))
        # If the patches cannot follow a change of an unknown, the equations seem to fix its value,
        # and its error bar would be far too small. Then they, and not the data, hold most of U.
        measured = np.repeat([part.is_data for part in self.parts], [*map(len, self.weights)])
        shares = np.sum(U[~measured][:, s > least] ** 2, axis=0)
        self.follows_unknowns = not self.noise_level or bool(np.all(shares < MAX_SHARE))

        pairs = zip(left, self._shifts, strict=True)
        noise = self._noise(Sides(*(each - left.unknowns @ shift for each, shift in pairs)))
        errors = self.scales * np.linalg.norm(inverse * noise, axis=1)
        self.standard_errors = np.where(np.linalg.norm(self.free, axis=0) > 1e-2, np.inf, errors)
        level = np.nan_to_num(noise).max()  # measurements that are just enough count as exact
        shifts = level * self._shifts.noise
        coefficients = level * self._fields.noise - self._fields.unknowns @ shifts
        self.by_noise = coefficients, self.scales[:, None] * shifts  # a column for each draw

    def correction(self, length: float = 1.0) -> Correction:
        """The present correction, plus this share of the step."""
        total = lambda each: (each.present - length * (each.equations + each.misfit))[:, 0]
        shift = total(self._shifts)
        coefficients = total(self._fields) - self._fields.unknowns @ shift
        return Correction(self.grid, coefficients, self.about.unknowns + self.scales * shift)

    def free_changes(self) -> np.ndarray:
        """The change of the coefficients for each free combination of unknowns."""
        return -self._fields.unknowns @ self.free.T

    def _noise(self, left: Sides) -> np.ndarray:
        """The standard deviation of each weighted row, given what is left after the whole step.

        The fit absorbs some of the noise, and the draws show how much.
        """
        misfit, noise = left.equations + left.misfit, np.zeros(len(left.misfit))
        spans = pairwise(accumulate(map(len, self.weights), initial=0))
        pairs = zip(self.parts, spans, strict=True)
        data = [(part, np.arange(*span)[part.is_usable]) for part, span in pairs if part.is_data]
        for part, own in data if self.noise_level else []:
            rows = own if len(own) >= FEW_ROWS else np.concatenate([each for _, each in data])
            freedom = np.sum(left.noise[rows] ** 2) / DRAWS
            found = np.sqrt(np.sum(misfit[rows] ** 2) / freedom) if freedom > 0.3 else np.nan
            noise[own] = found if part.sigma is None else self.noise_level
        return noise
