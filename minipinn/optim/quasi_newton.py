"""The step that quasi-Newton optimisers share. They differ only in how they store H.

H estimates the inverse Hessian. A step goes along −H g, as far as the line search says. The
move s and the change y in the gradient then improve H, so that H y = s.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from minipinn.arguments import require_positive
from minipinn.backend import Array
from minipinn.engine import jit
from minipinn.engine.tree import Tree, ravel_pytree, unravel_pytree
from minipinn.optim.base import NOT_FINITE, Advance, Objective, State, objective_of
from minipinn.optim.line_search import Trial, strong_wolfe
from minipinn.optim.searching import Searching

CONVERGED = "converged: the gradient is within the tolerance"
STAGNATED = "stagnated: the line search found no lower loss"


class Pair(NamedTuple):
    """What one step has shown of the curvature."""

    s: Array
    y: Array
    ys: float  # yᵀs, which is positive
    sBs: float  # sᵀH⁻¹s = −α sᵀg


@dataclass(frozen=True)
class QuasiNewton(Searching):
    """It has converged when max|g| ≤ `tolerance` · min(1, max|g| at the first step)."""

    tolerance: float = 1e-12

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("tolerance", self.tolerance, or_zero=True)

    def _multiply(self, inverse: Any, vector: Array) -> Array:
        """H times a vector."""
        raise NotImplementedError

    def _improve(self, inverse: Any, pair: Pair) -> Any:
        """H after one more pair. None stands for the identity."""
        raise NotImplementedError

    def _start(self, params: Tree) -> dict[str, Any]:
        return {"inverse": None, "here": None, "first_slope": None, "drop": 0.0}

    def _new_batch(self, state: State) -> State:
        # H stays. Each pair comes from within one step, so none spans two batches.
        return state._replace(memory=state.memory | {"here": None}, stop_reason=None)

    def _stepper(self, objective: Objective) -> Advance:
        compiled = jit(objective)

        def advance(x: Array, state: State, *batch: Any) -> tuple[Array, State]:
            if state.stop_reason:
                return x, state
            with np.errstate(all="ignore"):  # a trial step may overflow, and is then shortened
                return self._advance(lambda x: compiled(x, *batch), x, state)

        return advance

    def _advance(self, evaluate: Any, x: Array, state: State) -> tuple[Array, State]:
        memory = state.memory
        (loss, extra), gradient = here = memory["here"] or evaluate(x)
        steepest = float(abs(gradient).max())
        memory = memory | {"here": here, "first_slope": memory["first_slope"] or steepest}
        reason = None
        if not isfinite(float(loss) + steepest):
            reason = NOT_FINITE
        elif steepest <= self.tolerance * min(1.0, memory["first_slope"]):
            reason = CONVERGED
        else:
            found = self._search(evaluate, x, memory)
            if found is None and memory["inverse"] is not None:  # perhaps H has gone bad
                found = self._search(evaluate, x, memory | {"inverse": None})
            if found is None:
                reason = STAGNATED
            else:
                x, memory = found
        state = state._replace(memory=memory, loss=loss, extra=extra, stop_reason=reason)
        return x, state._replace(step=state.step + 1)

    def _search(self, evaluate: Any, x: Array, memory: dict[str, Any]) -> Any:
        """The next point and the memory there, or None if nothing lower was found."""
        ((loss, _), gradient), inverse = memory["here"], memory["inverse"]
        direction = -gradient if inverse is None else -self._multiply(inverse, gradient)
        start = Trial(0.0, float(loss), float(gradient @ direction))
        if not -np.inf < start.slope < 0:
            return None

        def attempt(length: float) -> Trial:
            moved = x + length * direction  # from x each time, so a rejected step leaves no trace
            (loss, _), gradient = there = evaluate(moved)
            return Trial(length, float(loss), float(gradient @ direction), (moved, there))

        if inverse is None:
            # The identity knows nothing of scale: move a distance of one, or enough to be felt.
            length = max((-start.slope) ** -0.5, -1e-3 * abs(start.loss) / start.slope)
        else:  # expect the same drop as last time, which saves a third of all evaluations
            length = min(1.0, -2.02 * memory["drop"] / start.slope or 1.0)
        trial = strong_wolfe(attempt, start, length)
        if trial is None:
            return None
        moved, there = trial.details
        ys = trial.length * (trial.slope - start.slope)
        if ys > 0:  # otherwise the update would leave H pointing uphill
            sBs = -trial.length * trial.length * start.slope
            pair = Pair(trial.length * direction, there[1] - gradient, ys, sBs)
            inverse = self._improve(inverse, pair)
        return moved, memory | {"here": there, "inverse": inverse, "drop": start.loss - trial.loss}

    def _on_vector(self, loss: Callable[..., Array], like: Tree) -> Objective:
        def objective(x: Array, *batch: Any) -> Any:
            value, gradient = objective_of(loss)(unravel_pytree(x, like), *batch)
            return value, ravel_pytree(gradient)

        return objective
