"""What training minimises, and its gradient.

    loss(θ) = Σₖ wₖ · mean over the collocation points x of c(x) · (rₖ(x; θ) / mₖ)²

k    runs over the components of all the conditions: equations, boundary and initial conditions,
     and observations. A system of two equations has two
rₖ   the residual, in the user's units
mₖ   how much rₖ would change if the fields changed by their sizes. It is estimated before training,
     from a quick least-squares fit of random cosines (auto/scaling.py), and holds for a whole
     attempt. With `scale=False` it is 1
wₖ   the loss weight: the user's, times any factor from balancing or for noisy data
c    the causal weight, which is 1 unless `Causal` is used

A `Penalty` is one number for the whole batch. It takes the place of a mean, and is not squared.
"""

from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple, TypedDict

import numpy as np

from minipinn.backend import Array
from minipinn.engine import jit, value_and_grad
from minipinn.engine.compiler.scan import scan
from minipinn.engine.tree import ravel_pytree, unravel_pytree
from minipinn.optim.objective import Objective
from minipinn.pinn.causal import Causal, causal_weights
from minipinn.pinn.groups import Group, Points
from minipinn.pinn.jacobian import LeastSquares
from minipinn.pinn.model import Params, Scales
from minipinn.regions.columns import Columns


class Batch(NamedTuple):
    """What the hooks supply for a step."""

    points: Points  # the collocation points, such as {"pde": {"x": xs, "t": ts}, "initial": ...}
    weights: list[float]  # wₖ


class Metrics(TypedDict):
    loss: Array
    losses: Array  # mean((rₖ / mₖ)²) for each k, unweighted
    unknowns: Array  # their values, end to end
    squared_gradient: Array  # ‖∇θ loss‖²


class Sums(TypedDict):
    """What the points of one group add up to."""

    losses: Array  # of each component, unweighted
    weighted: Array
    by_time: Array  # of each component in each interval of time, from which `Causal` finds c
    gradient: Array


class Loss(Objective):
    """All that the optimisers and the hooks see of a problem.

    Conditions on the same region form a `Group`. They share their points, and so one pass through
    the networks. `group.residuals(params, points)` gives each rₖ / mₖ, of shape (N,), and
    `group.squared` squares each that is not a penalty.
    """

    def __init__(self, groups: list[Group], causal: Causal | None = None) -> None:
        super().__init__()
        self.groups, self.causal = groups, causal
        self.model, self.backend = groups[0].model, groups[0].backend
        self.names = [name for group in groups for name in group.names]  # the condition of each k
        self.terms = [self.model.problem._terms[name] for name in self.names]  # those conditions
        self.value = jit(self._value)
        self._compiled, self._compiled_metrics = jit(self._value_and_grad), jit(self._metrics)

    def _value(self, theta: Array, batch: Batch) -> Array:
        """The formula, as plainly as it can be written. A user's own optimiser is given this."""
        params, loss = self.model.params(theta), np.zeros((), theta.dtype)
        for group in self.groups:
            points = batch.points[group.label]
            squares = group.squared(group.residuals(params, points))
            c, _ = causal_weights(self.causal, points, squares, group.length(points))
            for w, square in zip(batch.weights[group.span], squares, strict=True):
                loss = loss + w * np.mean(c * square)
        return loss

    def value_and_grad(self, theta: Array, batch: Batch) -> tuple[Metrics, Array]:
        """The same loss, with its gradient, summed over tiles: runs of points that fit in cache."""
        return self._compiled(theta, batch)

    def _value_and_grad(self, theta: Array, batch: Batch) -> tuple[Metrics, Array]:
        sums = [self._sum_over_tiles(group, theta, batch) for group in self.groups]
        gradient = sum((each["gradient"] for each in sums[1:]), start=sums[0]["gradient"])
        loss = np.concatenate([each["weighted"] for each in sums]).sum()
        losses = np.concatenate([each["losses"] for each in sums])
        return self._metrics(theta, loss, losses, gradient), gradient

    def _sum_over_tiles(self, group: Group, theta: Array, batch: Batch) -> Sums:
        points, weights = batch.points[group.label], batch.weights[group.span]
        count, components = group.length(points), len(group.names)
        zeros = partial(np.zeros, dtype=theta.dtype)
        chunks = self.causal._chunks_in(points) if self.causal else 0
        start = Sums(
            losses=zeros(components),
            weighted=zeros(components),
            by_time=zeros((components, chunks)),
            gradient=zeros(self.model.size),
        )

        def add_tile(total: Array, tile: Columns, is_real: Array) -> Array:
            """The last tile may be padded, and `is_real` is zero for the padding."""

            def tile_loss(params: Params) -> tuple[Array, list[Array]]:
                squares = [is_real * s for s in group.squared(group.residuals(params, tile))]
                earlier = unravel_pytree(total, start)["by_time"]  # of the tiles so far
                c, by_time = causal_weights(self.causal, tile, squares, count, earlier)
                losses = np.stack([np.sum(square) / count for square in squares])
                pairs = zip(weights, squares, strict=True)
                weighted = np.stack([w / count * np.sum(c * square) for w, square in pairs])
                return weighted.sum(), [losses, weighted, *by_time]  # in the order of `Sums`

            (_, sums), gradient = value_and_grad(tile_loss, has_aux=True)(self.model.params(theta))
            return total + ravel_pytree([sums, gradient]).astype(theta.dtype)

        # `scan` is a compiled loop, which calls `add_tile` on `group.rows` points at a time.
        return unravel_pytree(scan(add_tile, ravel_pytree(start), points, group.rows), start)

    def _metrics(self, theta: Array, loss: Array, losses: Array, gradient: Array) -> Metrics:
        values = self.model.unknowns(self.model.params(theta))
        unknowns = ravel_pytree(values) if values else losses[:0]
        squared = np.sum(np.square(gradient))
        return Metrics(loss=loss, losses=losses, unknowns=unknowns, squared_gradient=squared)

    # For Levenberg–Marquardt, the same loss as |r|², with a row of r for each k at each point

    def residuals(self, theta: Array, batch: Batch) -> Array:
        return self.least_squares.residuals(theta, *batch)

    def linearize(self, theta: Array, batch: Batch) -> tuple[Metrics, Array, Array]:
        r, jacobian, losses = self.least_squares.linearize(theta, *batch)
        return self._compiled_metrics(theta, r @ r, losses, 2 * (r @ jacobian)), r, jacobian

    @cached_property
    def least_squares(self) -> LeastSquares:
        return LeastSquares(self.groups)

    # For the hooks, which work in NumPy on the CPU

    def residuals_at(self, condition: str, theta: Array, points: Columns) -> np.ndarray:
        """rₖ / mₖ for each component of one condition, of shape (components, N)."""
        (group,) = [group for group in self.groups if condition in group.terms]
        return group.evaluate(theta, points)[np.array(group.names) == condition]

    def losses(self, theta: Array, points: Points) -> np.ndarray:
        """The unweighted loss of each component."""
        with np.errstate(all="ignore"):
            squares = [g.squared(list(g.evaluate(theta, points[g.label]))) for g in self.groups]
            return np.concatenate([np.mean(each, axis=1) for each in squares])

    def on_device(self, batch: Batch) -> Batch:
        """The batch, in the model's precision and where θ is."""
        points = {g.label: g.upload_once(batch.points[g.label]) for g in self.groups}
        return Batch(points, batch.weights)

    def rescaled(self, scales: Scales) -> "Loss":
        model = self.model.rescaled(scales)
        return Loss([replace(group, model=model) for group in self.groups], self.causal)
