"""All the conditions of a problem, linearised together on their collocation points."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from minipinn.engine import jit
from minipinn.engine.graph import placeholder
from minipinn.estimate.grid import Correction, Grid, resolving
from minipinn.estimate.linearisation import Linearised, Rows
from minipinn.estimate.points import Collocation
from minipinn.estimate.posed import Kinked, NoEstimate, Posed
from minipinn.estimate.weights import Component, rms
from minipinn.nn.patches import MAX_INPUTS, Axis
from minipinn.regions.columns import Columns, by_axis, joined, length, pick, take
from minipinn.screening.discontinuities import find_jump

FIRST_PATCHES = {1: 12, 2: 6, 3: 2}  # along each axis, by the number of axes
DEGREES = {1: 7, 2: 7, 3: 5}
FIRST_WORK = 30**4  # as `Grid.work` counts it; 30 B-splines along each of two axes
MEASURED_POINTS = 2048  # at which an error is measured
SCANNED = 2**15  # points at which a narrow feature is sought
SHORT_TABLE = 8  # rows; a table this short holds conditions at points, and not samples of data

Points = dict[str, Columns]  # by condition


class System:
    def __init__(self, posed: Posed) -> None:
        self.posed, domain = posed, posed.domain
        self.equations = equations = {n: e for n, e in posed.equations.items() if e.has_weight}
        if all(each.is_measured for each in equations.values()):
            raise NoEstimate("there is no equation to test the solution against")
        self.sample = domain.sample(min(domain.size or MEASURED_POINTS, MEASURED_POINTS), seed=2)
        self.collocations = {name: Collocation(e.region, domain) for name, e in equations.items()}
        self.conditions = {
            n: Linearised(posed, e.residuals, e.region) for n, e in posed.equations.items()
        }
        self.is_continuous = any(each.region.size is None for each in equations.values())
        tables = {n for n, each in equations.items() if (each.region.size or 0) > SHORT_TABLE}
        measured = {name for name, each in equations.items() if each.is_measured}
        self.data = measured | (tables if self.is_continuous else set())
        self.has_tables = bool(tables | measured)
        self.grid = self._first_grid()
        self._refuse_kinks()
        self.none = Correction(self.grid, np.zeros(self.grid.size), 0 * posed.unknowns)
        self.names = {
            name: (Linearised(posed, partial(_values, [name]), domain), self._home(fields))
            for name, fields in posed.names.items()
            if name in posed.inputs or self._is_one_number(name)
        }
        self.scans = {name: self._scan(name) for name in equations}

    def training_points(self, grid: Grid) -> Points:
        """Where an edge cuts through patches, the equation is also imposed on that edge."""
        drawn = {name: each.points(grid) for name, each in self.collocations.items()}
        found = {}
        for name, (points, is_cut) in drawn.items():
            region = self.collocations[name].region
            edges = [
                pick(others, points)
                for other, (others, _) in drawn.items()
                if is_cut and 0 < self.collocations[other].region.dimension < region.dimension
                if others.keys() >= points.keys()
            ]
            found[name] = joined([points, *(take(each, region.contains(each)) for each in edges)])
        return found

    def validation_points(self, grid: Grid) -> Points:
        rng, items = np.random.default_rng(grid.size), self.collocations.items()
        return {
            name: joined([each.points(grid, rng)[0], *self.scans[name]]) for name, each in items
        }

    def linearise(self, points: Points, about: Correction, grid: Grid) -> list[Component]:
        parts: list[Component] = []
        for name, own in points.items():
            rows = self.conditions[name].linearise(own, about, grid)
            sigmas = self.posed.equations[name].noise(own) or [None] * len(rows)
            parts += map(Component, rows, [name in self.data] * len(rows), sigmas)
        return parts

    def residuals(self, points: Points, about: Correction) -> Iterator[np.ndarray]:
        for name, own in points.items():
            yield from self.conditions[name].values(own, about)

    def misfits(self, about: Correction) -> tuple[float, float]:
        """The largest relative residual of an equation, and of the data, on even points."""
        points = {
            n: take(c.candidates, np.arange(min(length(c.candidates), MEASURED_POINTS)))
            for n, c in self.collocations.items()
        }
        largest = {False: 0.0, True: 0.0}
        for part in self.linearise(points, about, about.grid):
            residual, size = (
                x[part.is_usable] for x in (part.rows.residual, part.rows.smooth_size)
            )
            largest[part.is_data] = max(
                largest[part.is_data], rms(residual) / (rms(size) or np.inf)
            )
        return largest[False], largest[True]

    def values(self, about: Correction) -> dict[str, np.ndarray]:
        """Of each name whose error is wanted."""
        return {name: f.values(points, about)[0] for name, (f, points) in self.names.items()}

    def linearised_values(self, about: Correction, grid: Grid) -> dict[str, Rows]:
        return {n: f.linearise(points, about, grid)[0] for n, (f, points) in self.names.items()}

    def _refuse_kinks(self) -> None:
        """A kink adds nothing to the residual at any point, but it changes the solution."""
        posed = self.posed
        few = {name: column[:127] for name, column in self.sample.items()}
        columns: Any = {name: placeholder(c.shape, float) for name, c in few.items()}
        sample = {columns[name]: c for name, c in few.items()}
        for field in posed.inputs:
            order = max(each.order_of(field) for each in self.conditions.values())
            names = partial(_values, [field, *posed.domain.coordinates])
            u, *xs = posed.trace(names, columns, posed.unknowns, {})
            if order and next(find_jump([(u, x, order) for x in xs], sample, {}, ()), None):
                raise Kinked(
                    f"the network for {field} has kinks or jumps, which a derivative of order "
                    f"{order} cannot see"
                )

    def _is_one_number(self, name: str) -> bool:
        """At each point. A definition may also be a vector, or a tuple of anything."""
        columns: Any = {n: placeholder(c.shape, float) for n, c in self.sample.items()}
        (value,) = self.posed.trace(lambda scope: [scope[name]], columns, self.posed.unknowns, {})
        return getattr(value, "shape", None) == (length(self.sample),)

    def _home(self, fields: set[str]) -> Columns:
        """Where a name counts. If each material has its own field, that is in its material."""
        domain, is_inside = self.posed.domain, np.zeros(length(self.sample), bool)
        for each in self.equations.values() if len(self.posed.inputs) > 1 else []:
            is_part = each.region.coordinates == domain.coordinates
            if is_part and each.region.dimension == domain.dimension and fields <= each.fields:
                is_inside |= each.region.contains(self.sample)
        points = self.sample
        return take(points, is_inside) if is_inside.any() else points

    def _scan(self, name: str) -> list[Columns]:
        """Even points for validation, and the worst of many more, to catch a narrow feature."""
        collocation, condition = self.collocations[name], self.conditions[name]
        if collocation.region.size:
            return []
        count = SCANNED // (1 if collocation.takes_a_grid and len(condition.sites) < 8 else 8)
        count //= max((x.size // condition.rows for x in condition.deltas), default=1)
        many = collocation.region.sample(max(count, 1024), seed=3)
        sizes = np.nan_to_num(abs(condition.values(many, self.none)), posinf=0.0)
        worst = np.argsort(np.max(sizes.T / (sizes.mean(axis=1) + 1e-300), axis=1))
        return [
            take(many, np.arange(length(many) // 32)),
            take(many, worst[-length(many) // 128 :]),
        ]

    def _first_grid(self) -> Grid:
        posed, domain = self.posed, self.posed.domain
        wanted = list(dict.fromkeys(chain(domain.coordinates, *posed.inputs.values())))
        traced = lambda columns: posed.trace(partial(_values, wanted), columns, posed.unknowns, {})
        values = dict(zip(wanted, jit(traced)(self.sample), strict=True))
        inputs = {f: list(by_axis(pick(values, names))) for f, names in posed.inputs.items()}
        count = max(domain.dimension, *map(len, inputs.values()))
        if count > MAX_INPUTS:
            raise NoEstimate(
                f"patches cover at most {MAX_INPUTS} coordinates, and this has {count}"
            )
        orders = [each.order_of(field) for each in self.conditions.values() for field in inputs]
        degree = max(DEGREES[count], 3 + max(orders))
        axes, shapes = {}, list(domain._parts)
        for shape in shapes:  # the list grows, to hold all that the domain is made of
            shapes += shape._parts
        for name, sampled in values.items():
            regions = [domain, *(each.region for each in posed.equations.values())]
            ends = [end[None] for region in regions for end in region.bounds.get(name, ())]
            if name in domain.periods:
                ends = [np.array(domain.periods[name])]
            for axis, x in by_axis({name: np.concatenate([sampled, *ends])}).items():
                low, high, is_periodic = np.nanmin(x), np.nanmax(x), name in domain.periods
                spare = (0.02 * (high - low) * (name not in domain.bounds)) if high > low else 0.5
                patches = FIRST_PATCHES[count] + degree * is_periodic
                edges = np.linspace(low - spare, high + spare, patches + 1)
                axes[axis] = Axis(edges, degree, is_periodic)
        boxes = [by_axis({n: np.array(ends) for n, ends in each.bounds.items()}) for each in shapes]
        return resolving(Grid(axes, inputs, posed.sizes), boxes, FIRST_WORK)


def _values(names: list[str], scope: Any) -> list[Any]:
    return [scope.per_point(scope[name]) for name in names]
