"""Ways to weight the loss during training: along time, and between conditions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from minipinn.arguments import require_positive, require_whole, require_within
from minipinn.backend import Array

if TYPE_CHECKING:
    from minipinn.pinn.loss import Loss

# Two extra columns of a batch. No function can ask for them, as they are not identifiers.
CHUNK = "causal chunk"  # which slice of time a point lies in
EMPHASIS = "causal weight"  # a point's weight, while the weights are held still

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
        """From losses of shape (equations, chunks), the weight of each chunk."""
        before = np.cumsum(losses, axis=1) - losses
        return np.exp(-float(self.epsilon) * before.max(axis=0))

    def _sorted(self, columns: dict[str, Any]) -> dict[str, Any]:
        order = np.argsort(columns[self.coordinate], kind="stable")
        chunk = np.arange(len(order)) * self.chunks // len(order)
        return {name: column[order] for name, column in columns.items()} | {CHUNK: chunk}

    def _emphasis(self, residuals: np.ndarray, chunk: np.ndarray) -> np.ndarray:
        """The weight of each point, from residuals of shape (equations, N)."""
        sums = np.array([np.bincount(chunk, r**2, self.chunks) for r in residuals])
        return self._weights(sums * self.chunks / len(chunk))[chunk]


@dataclass(frozen=True)
class Balancing:
    """Every `every` steps, move each condition's factor λₖ towards mean(a) / aₖ:

        λₖ ← momentum · λₖ + (1 − momentum) · ā / (aₖ + 10⁻⁵ ā),     from λₖ = 1

    Each equation of a system has its own factor. Penalties are left alone.
    """

    every: int = 1000
    momentum: float = 0.9

    def __post_init__(self) -> None:
        require_whole("every", self.every)
        if not 0 <= self.momentum < 1:
            raise ValueError(f"momentum must lie in [0, 1), not {self.momentum!r}")

    def _strengths(self, loss: "Loss", theta: Array, points: Any, on_device: Any) -> np.ndarray:
        """aₖ for each result."""
        raise NotImplementedError

    def _updated(
        self, factors: np.ndarray, loss: "Loss", theta: Array, points: Any, on_device: Any
    ) -> np.ndarray:
        balanced = np.array([not group.is_penalty for group in loss.groups for _ in group.names])
        a = self._strengths(loss, theta, points, on_device)
        mean = a[balanced].mean() if balanced.any() else 0.0
        if not 0 < mean < np.inf:
            return factors
        moved = self.momentum * factors + (1 - self.momentum) * mean / (a + 1e-5 * mean)
        return np.where(balanced, moved, factors)


@dataclass(frozen=True)
class GradNorm(Balancing):
    """Balance the conditions by the lengths of their gradients: aₖ = ‖∇θ Lₖ‖.

    >>> GradNorm(every=100)
    GradNorm(every=100, momentum=0.9)
    """

    def _strengths(self, loss: "Loss", theta: Array, points: Any, on_device: Any) -> np.ndarray:
        alone = np.eye(len(loss.names)).tolist()
        records = [loss.evaluate(theta, on_device, weights)[0][1] for weights in alone]
        return np.sqrt([float(loss.backend.fetch(record)[-1]) for record in records])


@dataclass(frozen=True)
class NTK(Balancing):
    """Balance the conditions by the mean diagonal of their tangent kernels: aₖ = mean ‖∇θ rₖ‖².

    >>> NTK(every=100)
    NTK(every=100, momentum=0.9)
    """

    def _strengths(self, loss: "Loss", theta: Array, points: Any, on_device: Any) -> np.ndarray:
        means = []
        for group, columns in zip(loss.groups, points, strict=True):
            if group.is_penalty:
                means.append(np.zeros(len(group.names)))
                continue
            diagonal = loss.squared_gradients(group, theta, columns)
            diagonal = diagonal * columns.get(EMPHASIS, 1.0)
            if loss.causal and CHUNK in columns:
                residuals = loss.residuals(group, theta, columns)
                diagonal = diagonal * loss.causal._emphasis(residuals, columns[CHUNK])
            means.append(diagonal.mean(axis=1))
        return np.concatenate(means)
