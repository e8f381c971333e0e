"""The loss and its gradient.

    loss = Σₖ weightₖ · mean((rₖ / mₖ)²)  +  Σ weight · penalty

Here k runs over the results of all the conditions, and mₖ is the typical size of rₖ. Conditions
on the same region form a group. They share their points, and so one pass through the networks.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from minipinn.backend import Array, Backend
from minipinn.engine import grad, jit, stop_gradient, value_and_grad, vmap
from minipinn.engine.compiler.passes import rewrite_residuals
from minipinn.engine.compiler.scan import scan
from minipinn.engine.derivative import MODES, derivative_mode
from minipinn.engine.tree import Tree, ravel_pytree, tree_leaves, tree_unflatten
from minipinn.pinn.groups import Group, grouped, plan
from minipinn.pinn.model import Model
from minipinn.pinn.scope import opened
from minipinn.pinn.weighting import CHUNK, EMPHASIS, Causal
from minipinn.regions.columns import Columns, length

NTK_BYTES = 2**26  # of per-point gradients at a time


class Loss:
    def __init__(
        self,
        model: Model,
        counts: Mapping[str, int],
        derivatives: str,
        backend: Backend,
        causal: Causal | None = None,
        programs: int = 1,  # that will be compiled from it, each with a tile for every group
    ) -> None:
        self.model, self.backend, self.causal = model, backend, causal
        self.groups = grouped(model.problem, counts)
        self.names: list[str] = []
        modes = MODES if derivatives == "auto" else [derivatives]
        for group in self.groups:
            group.allowance = backend.allowance(programs * len(self.groups))
            plan(group, self.results, modes, model, backend)
            group.span = slice(len(self.names), len(self.names) + len(group.names))
            self.names += group.names
        self._stacked = {g: jit(partial(self._stack_results, g)) for g in self.groups}
        self._squared_gradients = {g: jit(partial(self._per_point, g)) for g in self.groups}
        self.evaluate = jit(self.objective)

    def results(self, group: Group, params: Tree, columns: Columns) -> dict[str, list[Any]]:
        """Each condition's traced residuals, divided by their typical sizes."""
        coordinates, recipes = self.model.problem.domain.coordinates, self.model.recipes(params)
        with derivative_mode(group.mode), opened(coordinates, columns, recipes) as scope:
            results = {name: term.results(name, scope) for name, term in group.terms.items()}
        results = tree_unflatten(results, rewrite_residuals(tree_leaves(results), self.backend))
        for name, sizes in self.model.scales.residuals.items():
            if name in results:
                results[name] = [r * (1 / m) for r, m in zip(results[name], sizes, strict=True)]
        return results

    # Training

    def objective(self, theta: Array, points: Sequence[Columns], weights: Sequence[Array]) -> Any:
        """((loss, record), gradient), traced. The record is a vector: each result's unweighted
        loss, then the unknowns, then the squared length of the gradient."""
        losses, gradient = [], 0.0
        for group, columns in zip(self.groups, points, strict=True):
            chunks = self.causal.chunks if self.causal and CHUNK in columns else 0
            # The running total is one vector: plain and weighted losses, chunks' losses, gradient.
            results = len(group.names)
            by_chunk = slice(2 * results, (2 + chunks) * results)
            start = np.zeros(by_chunk.stop + self.model.size, theta.dtype)
            count = 1 if group.is_penalty else length(columns)
            add_tile = partial(self._add_tile, group, count, theta, weights[group.span], by_chunk)
            total = scan(add_tile, start, columns, group.rows)
            losses.append(total[: by_chunk.start].reshape(2, results))
            gradient = gradient + total[by_chunk.stop :]
        plain, weighted = np.concatenate(losses, axis=1)
        unknowns = self.model.unknowns(self.model.params(theta))
        record = ravel_pytree([plain, unknowns, np.sum(np.square(gradient))])
        return (weighted.sum(), record), gradient

    def _add_tile(
        self,
        group: Group,
        count: int,
        theta: Array,
        weights: Sequence[Array],
        chunks_so_far: slice,
        total: Array,
        tile: Columns,
        counted: Array,
    ) -> Array:
        """The running total, with one tile's share added."""

        def share(params: Tree) -> Any:
            results = tree_leaves(self.results(group, params, tile))
            parts = results if group.is_penalty else [counted * r**2 for r in results]
            emphasis, by_chunk = tile.get(EMPHASIS, 1.0), []
            if self.causal and CHUNK in tile:
                # Tiles come in time order, so every chunk before a point's own is complete.
                member = tile[CHUNK][:, None] == np.arange(self.causal.chunks)
                by_chunk = [np.stack(stop_gradient(parts)) @ member * (self.causal.chunks / count)]
                earlier = total[chunks_so_far].reshape(len(parts), -1)
                emphasis = member @ self.causal._weights(earlier + by_chunk[0])
            plain = np.stack([np.sum(part) / count for part in parts])
            pairs = zip(weights, parts, strict=True)
            weighted = np.stack([w / count * np.sum(emphasis * part) for w, part in pairs])
            return weighted.sum(), [plain, weighted, *by_chunk]

        (_, sums), gradient = value_and_grad(share, has_aux=True)(self.model.params(theta))
        return total + ravel_pytree([sums, gradient]).astype(theta.dtype)

    # Looking at single points

    def residuals(self, group: Group, theta: Array, columns: Columns) -> np.ndarray:
        """The scaled residuals, shape (results, N), on the host. A penalty gives (results, 1)."""
        if group.is_penalty:
            return self.backend.fetch(self._stacked[group](theta, self.upload(columns)))[:, None]
        return self._in_chunks(
            self._stacked[group], theta, columns, min(group.rows, 4 * group.count)
        )

    def squared_gradients(self, group: Group, theta: Array, columns: Columns) -> np.ndarray:
        """‖∇θ r‖² for each result at each point, shape (results, N): the diagonal of the NTK."""
        room = min(NTK_BYTES, group.allowance // 4)  # a sum of gradients takes several buffers
        fit = room // (self.model.size * self.model.dtype.itemsize)
        rows = max(1, min(group.rows, group.count, fit))
        return self._in_chunks(self._squared_gradients[group], theta, columns, rows)

    def upload(self, columns: Columns) -> Columns:
        return {name: self.backend.put(c.astype(self.model.dtype)) for name, c in columns.items()}

    def _in_chunks(self, f: Any, theta: Array, columns: Columns, rows: int) -> np.ndarray:
        count = length(columns)
        pieces = []
        for start in range(0, count, rows):
            chosen = np.minimum(np.arange(start, start + rows), count - 1)  # always `rows` of them
            chunk = self.upload({name: column[chosen] for name, column in columns.items()})
            pieces.append(self.backend.fetch(f(theta, chunk)))
        return np.concatenate(pieces, axis=1)[:, :count].astype(float)

    def _stack_results(self, group: Group, theta: Array, columns: Columns) -> Array:
        return np.stack(tree_leaves(self.results(group, self.model.params(theta), columns)))

    def point_gradients(
        self, group: Group, theta: Array, columns: Columns, weigh: Any = lambda k, point: 1.0
    ) -> list[Tree]:
        """For each result k, the gradient of weigh(k, point) · r at each point, stacked. Traced."""

        def at_one_point(row: Columns) -> list[Tree]:
            point = {name: value[None] for name, value in row.items()}

            def result(params: Tree, k: int) -> Array:
                return np.sum(weigh(k, point) * tree_leaves(self.results(group, params, point))[k])

            params = self.model.params(theta)
            return [grad(result)(params, k) for k in range(len(group.names))]

        return vmap(at_one_point)(columns)

    def _per_point(self, group: Group, theta: Array, columns: Columns) -> Array:
        squared_length = vmap(lambda gradient: np.sum(ravel_pytree(gradient) ** 2))
        return np.stack(list(map(squared_length, self.point_gradients(group, theta, columns))))
