"""An initial-value problem on one window of time, in which each field is one polynomial in time.

Gauss–Newton steps solve it from a guess. This is implicit time stepping by collocation, in the
least-squares sense.
"""

from collections.abc import Iterator

import numpy as np

from minipinn.backend import Backend
from minipinn.estimate.freedom import SMALL, Freedom
from minipinn.estimate.grid import Correction, Grid, peaks
from minipinn.estimate.linearisation import Rows
from minipinn.estimate.step import Step
from minipinn.estimate.system import Points
from minipinn.estimate.timeline import Span, Timeline
from minipinn.estimate.weights import Component
from minipinn.optim.sparse_qr import SparseRows
from minipinn.regions.columns import length

# Weights, beside that of an equation. Much less at the boundary lets short windows become unstable.
BOUNDARY, CONTINUITY, HOLD = 5, 5, 1e4


class Window:
    """`points` are those of `Timeline.points`, and `earlier` is the solution on the last window.

    guess   each field goes on along its tangent in time; in the first window it has its `level`
    live    the fields that are solved for here. Pieces from other times are held at the guess
    """

    def __init__(
        self, timeline: Timeline, space: Grid, points: Points, span: Span,
        earlier: Correction | None, levels: dict[str, float],
    ) -> None:  # fmt: skip
        self.timeline, self.system, self.time = timeline, timeline.system, timeline.time
        self.span = span
        self.grid = timeline.squeezed(space, span)
        moved = {n: timeline.moved(own, timeline.conditions[n], span) for n, own in points.items()}
        self.points = {name: own for name, own in moved.items() if length(own)}
        self.live = [f for f, (first, last) in timeline.fields.items() if first <= span[0] < last]
        self.guess = self._along_tangents(earlier) if earlier else self._constant(levels)
        self.ties = [*self._holds(), *(self._continuity(earlier) if earlier else [])]

    def step(self, about: Correction, backend: Backend) -> Step:
        parts = []
        for name, points in self.points.items():
            region = self.system.equations[name].region
            weight = 1 if region.dimension == self.system.posed.domain.dimension else BOUNDARY
            for part in self.system.linearise({name: points}, about, self.grid):
                parts.append(
                    part._replace(rows=part.rows._replace(fine_size=part.rows.fine_size / weight))
                )
        for rows in self.ties:
            now = rows.jacobian.times(about.coefficients[:, None])[:, 0]
            parts.append(
                Component(rows._replace(residual=rows.residual + now, present=now), False, None)
            )
        step = Step(parts, about, self.grid, about.unknowns, robust=False)
        step.solve(backend)
        return step

    def is_determined(self, step: Step) -> bool:
        """Whether the conditions leave no field free, for the first window."""
        inside = lambda points: self.timeline.moved(points, self.timeline.whole, self.span)
        names = self.system.linearised_values(step.about, self.grid, inside)
        return Freedom(step, names, step.parts, []).least > SMALL

    def _constant(self, levels: dict[str, float]) -> Correction:
        coefficients = np.zeros(self.grid.size)
        for field, columns in self.grid.spans.items():
            coefficients[columns] = levels.get(field, 0.0) / self.grid.sizes[field]
        return Correction(self.grid, coefficients, np.zeros(0))

    def _along_tangents(self, earlier: Correction) -> Correction:
        ratio = np.ptp(self.span) / np.ptp(earlier.grid.axes[self.time].edges)
        arrays = earlier.by_field(self.time)
        for field, c in arrays.items():
            arrays[field] = c[-1] + np.multiply.outer(ratio * np.arange(len(c)), c[-1] - c[-2])
        return Correction.of(self.grid, self.time, arrays)

    def _holds(self) -> Iterator[Rows]:
        for field in [field for field in self.grid.spans if field not in self.live]:
            columns = np.arange(self.grid.size)[self.grid.spans[field], None]
            ones = np.ones(columns.shape)
            yield _tie(SparseRows(columns, ones), self.guess.coefficients[columns[:, 0]], 1 / HOLD)

    def _continuity(self, earlier: Correction) -> Iterator[Rows]:
        """A field of order n in time goes on with its derivatives below n."""
        conditions = [self.system.conditions[name] for name in self.points]
        for field in [f for f in self.live if self.timeline.fields[f][0] < self.span[0]]:
            names, axes = self.grid.inputs[field], self.grid.axes_of(field)
            lines, k = [peaks(axis)[: axis.size] for axis in axes], names.index(self.time)
            lines[k] = np.array(self.span[:1])
            places = [x.ravel() for x in np.meshgrid(*lines)]
            for order in range(max((each.order_of(field, k) for each in conditions), default=0)):
                orders = tuple(order * (name == self.time) for name in names)
                columns, basis = self.grid.basis(field, places, [orders])
                wanted = earlier.derivatives(field, places, [orders])[orders]
                size = self.grid.sizes[field] * (axes[k].degree / np.ptp(self.span)) ** order
                yield _tie(SparseRows(columns, basis[orders]), wanted, size / CONTINUITY)


def _tie(jacobian: SparseRows, wanted: np.ndarray, size: float) -> Rows:
    """The rows of J c − wanted, at c = 0. The smaller their size, the more they weigh."""
    sizes = np.full(len(wanted), size)
    return Rows({}, -wanted, jacobian, np.zeros((len(wanted), 0)), 0 * sizes, sizes, sizes)
