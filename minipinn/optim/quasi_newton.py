"""The step that quasi-Newton optimisers share. They differ only in how they store H.

H estimates the inverse Hessian. A step goes along −H g, as far as the line search says. The
move s and the change y in the gradient then improve H, so that H y = s.
"""

from dataclasses import dataclass
from math import isfinite
from typing import Any, ClassVar, NamedTuple

import numpy as np

from minipinn.arguments import require_positive
from minipinn.backend import Array
from minipinn.optim.base import NOT_FINITE, Optimizer, OptState, Status, Stop
from minipinn.optim.line_search import Trial, strong_wolfe
from minipinn.optim.objective import Objective

CONVERGED = Stop(Status.CONVERGED, "converged: the gradient is within the tolerance")
STAGNATED = Stop(Status.STAGNATED, "stagnated: the line search found no lower loss")


class Pair(NamedTuple):
    """A curvature pair: the step s, and the change y in the gradient over it."""

    s: Array
    y: Array
    ys: float  # yᵀs, which is positive
    sBs: float  # sᵀH⁻¹s = −α sᵀg


@dataclass(frozen=True)
class QuasiNewton(Optimizer):
    """It has converged when max|g| ≤ `tolerance` · min(1, max|g| at the first step)."""

    tolerance: float = 1e-12

    needs_fixed_batch: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("tolerance", self.tolerance, or_zero=True)

    def _multiply(self, inverse: Any, vector: Array) -> Array:
        """H times a vector."""
        raise NotImplementedError

    def _improve(self, inverse: Any, pair: Pair) -> Any:
        """H after one more curvature pair. None stands for the identity."""
        raise NotImplementedError

    def _slots(self, params: Any) -> dict[str, Any]:
        # The evaluation is the metrics and gradient at θ, which the last line search computed.
        return {
            "inverse_hessian": None,
            "evaluation": None,
            "first_gradient": None,
            "last_decrease": 0.0,
        }

    def new_batch(self, state: OptState) -> OptState:
        # H stays. Each pair comes from within one step, so none spans two batches.
        return state._replace(slots=state.slots | {"evaluation": None}, stop=None)

    def update(
        self, loss: Objective, theta: Array, state: OptState, batch: Any
    ) -> tuple[Array, OptState]:
        if state.stop:
            return theta, state
        slots, stop, evaluate = state.slots, None, lambda x: loss.value_and_grad(x, batch)
        metrics, gradient = evaluation = slots["evaluation"] or evaluate(theta)
        largest = float(abs(gradient).max())
        slots = slots | {
            "evaluation": evaluation,
            "first_gradient": slots["first_gradient"] or largest,
        }
        if not isfinite(float(metrics["loss"]) + largest):
            stop = NOT_FINITE
        elif largest <= self.tolerance * min(1.0, slots["first_gradient"]):
            stop = CONVERGED
        else:
            with np.errstate(all="ignore"):  # a trial step may overflow, and is then shortened
                found = self._line_search(evaluate, theta, slots)
                if found is None and slots["inverse_hessian"] is not None:  # perhaps H has gone bad
                    found = self._line_search(evaluate, theta, slots | {"inverse_hessian": None})
            if found is None:
                stop = STAGNATED
            else:
                theta, slots = found
        return theta, OptState(slots, state.step + 1, metrics, stop, state.loop)

    def _line_search(self, evaluate: Any, theta: Array, slots: dict[str, Any]) -> Any:
        """The next θ and the slots there, or None if no lower loss was found."""
        (metrics, gradient), inverse = slots["evaluation"], slots["inverse_hessian"]
        direction = -gradient if inverse is None else -self._multiply(inverse, gradient)
        start = Trial(0.0, float(metrics["loss"]), float(gradient @ direction))
        if not -np.inf < start.derivative < 0:
            return None

        def attempt(length: float) -> Trial:
            moved = theta + length * direction  # so that a rejected step leaves no trace
            metrics, gradient = evaluation = evaluate(moved)
            derivative = float(gradient @ direction)
            return Trial(length, float(metrics["loss"]), derivative, (moved, evaluation))

        if inverse is None:
            # The identity knows nothing of scale: move a distance of one, or enough to be felt.
            length = max((-start.derivative) ** -0.5, -1e-3 * abs(start.loss) / start.derivative)
        else:  # expect the same decrease as last time, which saves a third of all evaluations
            length = min(1.0, -2.02 * slots["last_decrease"] / start.derivative or 1.0)
        trial = strong_wolfe(attempt, start, length)
        if trial is None:
            return None
        moved, evaluation = trial.details
        ys = trial.length * (trial.derivative - start.derivative)
        if ys > 0:  # otherwise the update would leave H pointing uphill
            sBs = -trial.length * trial.length * start.derivative
            pair = Pair(trial.length * direction, evaluation[1] - gradient, ys, sBs)
            inverse = self._improve(inverse, pair)
        learnt = {"inverse_hessian": inverse, "last_decrease": start.loss - trial.loss}
        return moved, slots | learnt | {"evaluation": evaluation}
