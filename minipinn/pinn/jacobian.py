"""The loss as |r|², with a row of r for each component at each point, and the Jacobian of r."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from minipinn.backend import Array
from minipinn.engine import jit
from minipinn.engine.transforms import per_point_gradients
from minipinn.engine.tree import tree_leaves
from minipinn.optim.objective import require_room_for_jacobian
from minipinn.pinn.causal import WEIGHT
from minipinn.pinn.groups import Group, Points
from minipinn.pinn.model import Params
from minipinn.regions.columns import Columns, chunks, length

MAX_TILE_ROWS = 512
Tile = tuple[Group, Columns, list[float]]


class LeastSquares:
    """What `LevenbergMarquardt` needs of a loss, given θ, the points and the loss weights."""

    def __init__(self, groups: Sequence[Group]) -> None:
        for group in groups:
            if not group.is_squared:
                raise ValueError(
                    f"LevenbergMarquardt needs a sum of squares, which the penalty "
                    f"{group.label!r} is not; use SSBroyden or LBFGS"
                )
        self.groups, self.backend, model = groups, groups[0].backend, groups[0].model
        rows = sum(group.count * len(group.names) for group in groups)
        require_room_for_jacobian(rows, model.size, model.dtype.itemsize)
        self.jacobian_bytes = rows * model.size * model.dtype.itemsize
        self._residuals = {group: jit(partial(_tile_residuals, group)) for group in groups}
        self._gradients = {group: jit(partial(_tile_gradients, group)) for group in groups}

    def residuals(self, theta: Array, points: Points, weights: list[float]) -> Array:
        parts = [self._residuals[g](theta, *tile)[0] for g, *tile in self._tiles(points, weights)]
        return self.backend.xp.concatenate(parts)

    def linearize(self, theta: Array, points: Points, weights: list[float]) -> tuple[Array, ...]:
        """r, its Jacobian, and the unweighted loss of each component."""
        xp, copy = self.backend.xp, self.backend.copy
        rows = sum(length(points[group.label]) * len(group.names) for group in self.groups)
        r, jacobian = xp.empty(rows, theta.dtype), xp.empty((rows, len(theta)), theta.dtype)
        sums, row = dict.fromkeys(self.groups, 0.0), 0
        for group, tile, shares in self._tiles(points, weights):
            part, squares = self._residuals[group](theta, tile, shares)
            copy(part, out=r[row : row + len(part)])
            sums[group] = sums[group] + squares
            for blocks in self._gradients[group](theta, tile, shares):
                column = 0
                for block in blocks:  # one for each array of parameters
                    width = block.size // len(block)
                    place = jacobian[row : row + len(block), column : column + width]
                    copy(block, out=place.reshape(block.shape))
                    column += width
                row += length(tile)
        return r, jacobian, xp.concatenate([sums[g] / length(points[g.label]) for g in self.groups])

    def _tiles(self, points: Points, weights: list[float]) -> Iterator[Tile]:
        """Each tile comes with one point's share of the weight of each component."""
        for group in self.groups:
            own = points[group.label]
            shares = [weight / length(own) for weight in weights[group.span]]
            for rows, _ in chunks(length(own), min(group.rows, MAX_TILE_ROWS)):
                yield group, {name: column[rows] for name, column in own.items()}, shares


def _weighted(shares: list[Array], residuals: list[Array], tile: Columns) -> list[Array]:
    pairs = zip(shares, residuals, strict=True)
    return [np.sqrt(share * tile.get(WEIGHT, 1.0)) * r for share, r in pairs]


def _tile_residuals(group: Group, theta: Array, tile: Columns, shares: list[Array]) -> list[Array]:
    """The tile's part of r, and each component's unweighted sum of squares."""
    residuals = group.residuals(group.model.params(theta), tile)
    squares = np.stack([np.sum(r**2) for r in residuals])
    return [np.concatenate(_weighted(shares, residuals, tile)), squares]


def _tile_gradients(group: Group, theta: Array, tile: Columns, shares: list[Array]) -> list[Any]:
    """For each component, the gradients at each point: a stack for each array of parameters."""

    def weighted(params: Params, point: Columns) -> list[Array]:
        return _weighted(shares, group.residuals(params, point), point)

    return list(map(tree_leaves, per_point_gradients(weighted, group.model.params(theta), tile)))
