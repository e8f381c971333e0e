"""The Levenberg–Marquardt method, for a loss that is a sum of squared residuals."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from typing import Any, ClassVar

import numpy as np

from minipinn.backend import Array
from minipinn.optim.base import NOT_FINITE, Optimizer, OptState, Status, Stop
from minipinn.optim.gauss_newton import NormalEquations
from minipinn.optim.objective import Objective

STAGNATED = Stop(Status.STAGNATED, "stagnated: no damping gave a lower loss")
FIRST_DAMPING = 1e-3  # times the mean of the diagonal of JᵀJ
MAX_TRIALS = 40
MAX_CORRECTIONS = 8
WORTH_CORRECTING = 0.98  # go on while each correction multiplies the loss by less than this


@dataclass(frozen=True)
class LevenbergMarquardt(Optimizer):
    """Gauss–Newton steps on a sum of squares |r|², damped by λ where r is far from linear.

        s = −(JᵀJ + λ I)⁻¹ Jᵀ r,      J = ∂r/∂θ

    The linear model predicts the residuals r + J s. The same formula then corrects the step, to
    cancel the error of that prediction. So it can follow a curved valley, as with the geodesic
    acceleration of arXiv:1201.5885. λ follows the gain ratio, which is the actual reduction of
    the loss over the predicted one: it falls when that is near one, and rises otherwise.

    A step costs as much as twenty of SSBroyden's. It repays that on stiff problems, and on
    several thousand parameters at most. In a hand-written loop, the function returns the
    residuals, and not the sum of their squares.

    >>> residuals = lambda x: np.stack([1 - x[0], 10 * (x[1] - x[0] ** 2)])
    >>> optimizer, x = LevenbergMarquardt(), np.zeros(2)
    >>> state = optimizer.init(x)
    >>> while not state.stop_reason:
    ...     x, state = optimizer.step(residuals, x, state)
    >>> x.round(6)
    array([1., 1.])
    """

    needs_fixed_batch: ClassVar[bool] = True
    steps_per_batch: ClassVar[int] = 10

    def _slots(self, params: Any) -> dict[str, Any]:
        return {"damping": None}

    def update(
        self, loss: Objective, theta: Array, state: OptState, batch: Any
    ) -> tuple[Array, OptState]:
        damping, stop = state.slots["damping"], None
        with np.errstate(all="ignore"):  # a trial step may overflow, and is then damped more
            metrics, r, jacobian = loss.linearize(theta, batch)
            system = NormalEquations(jacobian)
            if not isfinite(float(r @ r) + system.diagonal.sum()):
                stop = NOT_FINITE
            elif found := _descend(lambda s: loss.residuals(theta + s, batch), r, system, damping):
                theta, damping = theta + found[0], found[1]
            else:
                stop = STAGNATED
        return theta, OptState({"damping": damping}, state.step + 1, metrics, stop, state.loop)


def _descend(
    after: Callable[[Array], Array], r: Array, system: NormalEquations, damping: float | None
) -> tuple[Array, float] | None:
    """A step that lowers the loss, and the next λ. `after(s)` is r after the step s."""
    scale = float(system.diagonal.sum()) / system.jacobian.shape[1]
    damping = max(damping or FIRST_DAMPING * scale, scale * float(np.finfo(r.dtype).eps))
    for _ in range(MAX_TRIALS):
        if solve := system.solver(damping):
            step = solve(r)
            predicted = r + system.jacobian @ step
            step, loss = _corrected(after, solve, step, predicted)
            reduction = float(r @ r) - loss
            predicted_reduction = float(r @ r - predicted @ predicted)
            if reduction > 0:
                gain_ratio = reduction / max(reduction, predicted_reduction)
                return step, damping * max(1 / 3, 1 - (2 * gain_ratio - 1) ** 3)  # Nielsen's rule
        damping *= 3
    return None


def _corrected(
    after: Callable[[Array], Array], solve: Callable[[Array], Array], step: Array, predicted: Array
) -> tuple[Array, float]:
    """The step, corrected towards the predicted residuals while that helps; and its loss."""
    r = after(step)
    for _ in range(MAX_CORRECTIONS):
        corrected = step + solve(r - predicted)
        new_r = after(corrected)
        ratio = float((new_r @ new_r) / (r @ r))
        if ratio < 1:
            step, r = corrected, new_r
        if not ratio < WORTH_CORRECTING:
            break
    return step, float(r @ r)
