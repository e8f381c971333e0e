"""The loss as |r|², with a row of r for each result at each point, and the Jacobian of r.

Points are independent, so a row of the Jacobian is the gradient at one point. The batch sweep
finds them all for about the price of one gradient of the whole loss, and of writing them down.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from minipinn.backend import Array
from minipinn.engine import jit
from minipinn.engine.tree import ravel_pytree, tree_leaves
from minipinn.optim.marquardt import require_room
from minipinn.pinn.groups import Group
from minipinn.pinn.loss import Loss
from minipinn.pinn.weighting import EMPHASIS
from minipinn.regions.columns import Columns, length

Batch = Sequence[Columns]


class LossAsSquares:
    """What `LevenbergMarquardt` needs of a loss, given θ, the points and the weights."""

    def __init__(self, loss: Loss) -> None:
        for group in loss.groups:
            if group.is_penalty:
                raise ValueError(
                    f"LevenbergMarquardt needs a sum of squares, which the penalty "
                    f"{group.names[0]!r} is not; use SSBroyden or LBFGS"
                )
        self.loss = loss
        self.rows = sum(group.count * len(group.names) for group in loss.groups)
        require_room(self.rows, np.empty(loss.model.size, loss.model.dtype))
        self._weighted = {g: jit(partial(self._weighted_results, g)) for g in loss.groups}
        self._slopes = {g: jit(partial(self._weighted_slopes, g)) for g in loss.groups}
        self._record = jit(self._record_of)

    def residuals(self, theta: Array, points: Batch, weights: Sequence[float]) -> Array:
        tiles = self._tiles(points, weights)
        return self.loss.backend.xp.concatenate(
            [self._weighted[group](theta, tile, shares)[0] for group, tile, shares in tiles]
        )

    def linearised(
        self, theta: Array, points: Batch, weights: Sequence[float]
    ) -> tuple[Array, Array, Array]:
        """r, its Jacobian, and the same record as `Loss.objective` gives."""
        xp, copy, groups = self.loss.backend.xp, self.loss.backend.copy, self.loss.groups
        rows = sum(length(c) * len(g.names) for g, c in zip(groups, points, strict=True))
        r, jacobian = xp.empty(rows, theta.dtype), xp.empty((rows, len(theta)), theta.dtype)
        sums, row = dict.fromkeys(groups, 0.0), 0
        for group, tile, shares in self._tiles(points, weights):
            part, squares = self._weighted[group](theta, tile, shares)
            copy(part, out=r[row : row + len(part)])
            sums[group] = sums[group] + squares
            for blocks in self._slopes[group](theta, tile, shares):
                column = 0
                for block in blocks:  # one for each array of parameters
                    width = block.size // len(block)
                    place = jacobian[row : row + len(block), column : column + width]
                    copy(block, out=place.reshape(block.shape))
                    column += width
                row += length(tile)
        means = [sums[g] / length(c) for g, c in zip(groups, points, strict=True)]
        return r, jacobian, self._record(theta, means, r @ jacobian)

    def _tiles(
        self, points: Batch, weights: Sequence[float]
    ) -> Iterator[tuple[Group, Columns, list[float]]]:
        """Each comes with the share of the loss that one point has in each result."""
        for group, columns in zip(self.loss.groups, points, strict=True):
            count, rows = length(columns), min(group.rows, 512)
            shares = [weight / count for weight in weights[group.span]]
            for start in range(0, count, rows):
                yield group, {name: c[start : start + rows] for name, c in columns.items()}, shares

    def _weighted_results(
        self, group: Group, theta: Array, tile: Columns, shares: Sequence[Array]
    ) -> tuple[Array, Array]:
        """This tile's part of r, and each result's plain sum of squares."""
        results = tree_leaves(self.loss.results(group, self.loss.model.params(theta), tile))
        weighted = [_root(share, tile) * r for share, r in zip(shares, results, strict=True)]
        return np.concatenate(weighted), np.stack([np.sum(r**2) for r in results])

    def _weighted_slopes(
        self, group: Group, theta: Array, tile: Columns, shares: Sequence[Array]
    ) -> list[list[Array]]:
        """For each result, the gradients at each point: a stack for each array of parameters."""
        weigh = lambda k, point: _root(shares[k], point)
        return [tree_leaves(each) for each in self.loss.point_gradients(group, theta, tile, weigh)]

    def _record_of(self, theta: Array, means: list[Array], half_gradient: Array) -> Array:
        unknowns = self.loss.model.unknowns(self.loss.model.params(theta))
        return ravel_pytree([means, unknowns, 4 * np.sum(half_gradient**2)])


def _root(share: Array, columns: Columns) -> Array:
    return np.sqrt(share * columns.get(EMPHASIS, 1.0))
