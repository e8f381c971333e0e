"""What training minimises, and its gradient.

    loss(θ) = Σₖ wₖ · mean over the collocation points of (rₖ / mₖ)²   +   Σ w · penalty

Here k runs over the components of all the conditions: equations, boundary and initial conditions,
and observations. rₖ is the residual in the user's units, mₖ the typical size of its terms, and wₖ
its loss weight. The points and the weights make up a `Batch`, which the hooks supply.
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
    points: Points  # the collocation points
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
    by_time: Array  # of each component in each chunk of time, for causal weights
    gradient: Array


class Loss(Objective):
    """All that the optimisers and the hooks see of a problem.

    Conditions on the same region form a `Group`. They share their points, and so one pass through
    the networks. `group.trace(params, points)` gives each rₖ / mₖ of the group, of shape (N,).
    """

    def __init__(self, groups: list[Group], causal: Causal | None = None) -> None:
        super().__init__()
        self.groups, self.causal = groups, causal
        self.model, self.backend = groups[0].model, groups[0].backend
        self.names = [name for group in groups for name in group.names]  # the condition of each k
        self.terms = [self.model.problem._terms[name] for name in self.names]
        self.value = jit(self._value)
        self._compiled, self._compiled_metrics = jit(self._value_and_grad), jit(self._metrics)

    def _value(self, theta: Array, batch: Batch) -> Array:
        """The formula, as plainly as it can be written. A user's own optimiser is given this."""
        params, loss = self.model.params(theta), np.zeros((), theta.dtype)
        for group in self.groups:
            points = batch.points[group.label]
            costs = group.costs(group.trace(params, points))
            by_point, _ = causal_weights(self.causal, points, costs, group.size(points))
            for weight, cost in zip(batch.weights[group.span], costs, strict=True):
                loss = loss + weight * np.mean(by_point * cost)
        return loss

    def value_and_grad(self, theta: Array, batch: Batch) -> tuple[Metrics, Array]:
        """The same loss, with its gradient. It is summed over tiles of points, to fit the cache."""
        return self._compiled(theta, batch)

    def _value_and_grad(self, theta: Array, batch: Batch) -> tuple[Metrics, Array]:
        sums = [self._sum_over_tiles(group, theta, batch) for group in self.groups]
        gradient = sum((each["gradient"] for each in sums[1:]), start=sums[0]["gradient"])
        loss = np.concatenate([each["weighted"] for each in sums]).sum()
        losses = np.concatenate([each["losses"] for each in sums])
        return self._metrics(theta, loss, losses, gradient), gradient

    def _sum_over_tiles(self, group: Group, theta: Array, batch: Batch) -> Sums:
        points, weights = batch.points[group.label], batch.weights[group.span]
        count, components = group.size(points), len(group.names)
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
                costs = [is_real * cost for cost in group.costs(group.trace(params, tile))]
                earlier = unravel_pytree(total, start)["by_time"]
                by_point, by_time = causal_weights(self.causal, tile, costs, count, earlier)
                losses = np.stack([np.sum(cost) / count for cost in costs])
                pairs = zip(weights, costs, strict=True)
                weighted = np.stack([w / count * np.sum(by_point * cost) for w, cost in pairs])
                return weighted.sum(), [losses, weighted, *by_time]

            (_, sums), gradient = value_and_grad(tile_loss, has_aux=True)(self.model.params(theta))
            return total + ravel_pytree([sums, gradient]).astype(theta.dtype)

        return unravel_pytree(scan(add_tile, ravel_pytree(start), points, group.rows), start)

    def _metrics(self, theta: Array, loss: Array, losses: Array, gradient: Array) -> Metrics:
        unknowns = ravel_pytree([losses[:0], self.model.unknowns(self.model.params(theta))])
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
            costs = [g.costs(list(g.evaluate(theta, points[g.label]))) for g in self.groups]
            return np.concatenate([np.mean(each, axis=1) for each in costs])

    def on_device(self, batch: Batch) -> Batch:
        """The batch, in the model's precision and where θ is."""
        points = {g.label: g.upload_once(batch.points[g.label]) for g in self.groups}
        return Batch(points, batch.weights)

    def rescaled(self, scales: Scales) -> "Loss":
        model = self.model.rescaled(scales)
        return Loss([replace(group, model=model) for group in self.groups], self.causal)
