"""Collocation points that follow the patches: a few in each, however small it is."""

from functools import cached_property

import numpy as np

from minipinn.estimate.grid import Grid, peaks
from minipinn.regions import Region
from minipinn.regions.columns import Columns, by_axis, joined, pick, split, take

CANDIDATES = 20_000  # from which the points of a boundary are picked; and the rows of a table
SHARES = np.array([0.25, 0.75])  # of the way from one fence to the next


class Collocation:
    """The points of one region, for training a correction and for validating it."""

    def __init__(self, region: Region, domain: Region) -> None:
        self.region = region
        self.names = list(by_axis(pick(region.sample(1), region.coordinates)))
        self.ranges = by_axis({name: np.array(ends) for name, ends in region.bounds.items()})
        own = region.coordinates.items() <= domain.coordinates.items()
        # A face of a solid takes a grid too, with its fixed coordinate and its normal.
        self.fixed: Columns = {}
        if 1 < region.dimension < len(self.names) and len(self.names) == len(region.coordinates):
            self.fixed = {n: x[0] for n, x in self.candidates.items() if not np.ptp(x)}
            self.names = [name for name in self.candidates if name not in self.fixed]
        self.takes_a_grid = own and region.dimension == len(self.names) and not region._is_supplied

    @cached_property
    def candidates(self) -> Columns:
        return self.region.sample(min(self.region.size or CANDIDATES, CANDIDATES), seed=1)

    def points(self, grid: Grid, rng: np.random.Generator | None = None) -> tuple[Columns, bool]:
        """The training points, or with `rng` others; and whether the edge cuts through patches."""
        if self.region.size:
            return self.candidates, False
        each = 1 if rng else 1 + 2**self.region.dimension
        if not self.takes_a_grid:
            return self._thinned(grid, each, from_the_end=bool(rng)), False
        lines = []
        for name in self.names:
            fences = self._fences(grid, name)
            shares = rng.random((len(fences) - 1, 1)) if rng else SHARES
            lines.append((fences[:-1, None] + np.diff(fences)[:, None] * shares).ravel())
        points = self._placed(
            np.stack(np.meshgrid(*lines, indexing="ij"), -1).reshape(-1, len(lines))
        )
        is_inside = self.region.contains(points)
        if is_inside.all():
            return points, False
        more = self._thinned(grid, 1 if is_inside.any() else each, from_the_end=bool(rng))
        return joined([take(points, is_inside), more]), True

    def by_patch(
        self, grid: Grid, count: int, rng: np.random.Generator
    ) -> tuple[Columns, np.ndarray]:
        """Random points, as likely in a small patch as in a large one, and the volume of each."""
        columns, volumes = [], np.ones(count)
        for name in self.names:
            fences = self._fences(grid, name)
            cells = rng.integers(len(fences) - 1, size=count)
            widths = np.diff(fences)[cells]
            columns.append(fences[cells] + widths * rng.random(count))
            volumes *= widths
        points = self._placed(np.column_stack(columns))
        is_inside = self.region.contains(points)
        return take(points, is_inside), volumes[is_inside]

    def _placed(self, table: np.ndarray) -> Columns:
        """From a column for each of `names`."""
        shapes = {n: shape for n, shape in self.region.coordinates.items() if n not in self.fixed}
        return split(table, shapes) | {n: np.full(len(table), x) for n, x in self.fixed.items()}

    def _thinned(self, grid: Grid, each: int, from_the_end: bool) -> Columns:
        """The first few candidates between each two fences. They are evenly spread already."""
        points = take(self.candidates, np.arange(CANDIDATES)[:: -1 if from_the_end else 1])
        cell = np.zeros(CANDIDATES, int)
        for name, x in by_axis(points).items():
            if name in grid.along:
                fences = self._fences(grid, name)
                cell = cell * (len(fences) + 1) + np.searchsorted(fences, x)
        order = np.argsort(cell, kind="stable")
        rank = np.arange(CANDIDATES) - np.searchsorted(cell[order], cell[order])
        return take(points, order[rank < each])

    def _fences(self, grid: Grid, name: str) -> np.ndarray:
        """The peaks of the B-splines that span the region, or failing that of them all."""
        low, high = self.ranges.get(name, (np.inf, -np.inf))
        axes, slack = grid.along[name].values(), 1e-9 * abs(high - low)
        spanning = [a for a in axes if a.edges[0] - slack <= low and high <= a.edges[-1] + slack]
        return np.unique(np.concatenate([peaks(axis) for axis in spanning or axes]))
