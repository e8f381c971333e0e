"""Limited-memory BFGS."""

from dataclasses import dataclass
from typing import Any

from minipinn.arguments import require_whole
from minipinn.backend import Array
from minipinn.optim.quasi_newton import Pair, QuasiNewton


@dataclass(frozen=True)
class LBFGS(QuasiNewton):
    """BFGS that keeps only its last `memory` pairs (Liu and Nocedal, 1989). Each pair means

        H ← (I − s yᵀ/yᵀs) H (I − y sᵀ/yᵀs) + s sᵀ/yᵀs,      from H = (yᵀs / yᵀy) I

    It suits any number of parameters, but on small networks `SSBroyden` gets much further.

    >>> import numpy as np
    >>> loss = lambda x: (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2
    >>> optimizer, x = LBFGS(), np.zeros(2)
    >>> state = optimizer.init(x)
    >>> while not state.stop_reason:
    ...     x, state = optimizer.step(loss, x, state)
    >>> x.round(6)
    array([1., 1.])
    """

    memory: int = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("memory", self.memory)

    def _multiply(self, inverse: Any, vector: Array) -> Array:
        """The two-loop recursion: in through the right-hand factors, out through the left."""
        amounts = []
        for s, y, ys in reversed(inverse):
            amounts.append(s @ vector / ys)
            vector = vector - amounts[-1] * y
        _, y, ys = inverse[-1]
        vector = vector * (ys / (y @ y))
        for s, y, ys in inverse:
            vector = vector + (amounts.pop() - y @ vector / ys) * s
        return vector

    def _improve(self, inverse: Any, pair: Pair) -> Any:
        return [*(inverse or []), (pair.s, pair.y, pair.ys)][-self.memory :]
