"""Causal weights, which make training learn early times first."""

from dataclasses import dataclass

import numpy as np

from minipinn.arguments import require_positive, require_whole, require_within
from minipinn.backend import Array
from minipinn.engine import stop_gradient
from minipinn.regions.columns import Columns, take

# Two extra columns of a batch. No function can ask for them, as they are not identifiers.
CHUNK = "causal chunk"  # which chunk of time a point lies in
WEIGHT = "causal weight"  # a point's weight, while a line search needs that to hold still

MAX_CHUNKS = 1000  # each point is compared with every one


@dataclass(frozen=True)
class Causal:
    """Learn early times first (Wang, Sankaran and Perdikaris, 2024).

    The interior points are sorted along `coordinate` into `chunks` of equal count, with mean
    squared residuals ℓᵢ. Chunk i has the weight wᵢ = exp(−`epsilon` · Σ_{j<i} ℓⱼ), through which
    no gradient passes. The equations of a system share the smallest of their weights.

    >>> Causal("t", epsilon=np.log(2), chunks=3)._weights(np.array([[1.0, 2.0, 5.0]]))
    array([1.   , 0.5  , 0.125])
    """

    coordinate: str = "t"
    epsilon: float = 1.0
    chunks: int = 32

    def __post_init__(self) -> None:
        require_positive("epsilon", self.epsilon, or_zero=True)
        require_whole("chunks", self.chunks)
        require_within("the chunks of Causal", self.chunks, MAX_CHUNKS, "use fewer; 32 is usual")

    def _weights(self, losses: Array) -> Array:
        """The weight of each chunk, from losses of shape (equations, chunks)."""
        before = np.cumsum(losses, axis=1) - losses
        return np.exp(-float(self.epsilon) * before.max(axis=0))

    def _chunks_in(self, points: Columns) -> int:
        return self.chunks if CHUNK in points else 0

    def _sorted(self, points: Columns) -> Columns:
        """The points in time order, each with its chunk."""
        order = np.argsort(points[self.coordinate], kind="stable")
        chunk = np.arange(len(order)) * self.chunks // len(order)
        unweighted = {name: column for name, column in points.items() if name != WEIGHT}
        return take(unweighted, order) | {CHUNK: chunk}

    def _held(self, points: Columns, residuals: np.ndarray) -> Columns:
        """The sorted points, each with its weight for these residuals in place of its chunk."""
        weights, _ = causal_weights(self, points, list(residuals**2), residuals.shape[1])
        return {name: c for name, c in points.items() if name != CHUNK} | {
            WEIGHT: np.asarray(weights)
        }


def causal_weights(
    causal: Causal | None, tile: Columns, squares: list[Array], count: int, earlier: Array | int = 0
) -> tuple[Array | float, list[Array]]:
    """The weight of each point of a tile, and the tile's share of each chunk's loss.

    `earlier` is the sum of the earlier tiles' shares. Tiles come in time order, so every chunk
    before a point's own is complete. Without causal weighting, the weight is 1.
    """
    if causal is None or CHUNK not in tile:
        return tile.get(WEIGHT, 1.0), []
    is_member = tile[CHUNK][:, None] == np.arange(causal.chunks)
    share = np.stack(stop_gradient(squares)) @ is_member * (causal.chunks / count)
    return is_member @ causal._weights(earlier + share), [share]
