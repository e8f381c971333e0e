"""The Levenberg–Marquardt method, for a loss that is a sum of squared residuals."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from typing import Any, ClassVar, NamedTuple

import numpy as np

from minipinn.arguments import require_within
from minipinn.backend import Array
from minipinn.engine import jacobian, jit
from minipinn.engine.tree import Tree, ravel_pytree, unravel_pytree
from minipinn.optim.base import NOT_FINITE, Advance, State
from minipinn.optim.damped import Damped
from minipinn.optim.searching import Searching

STAGNATED = "stagnated: no damping gave a lower loss"
MAX_BYTES = 2**31  # of the Jacobian
FIRST_DAMPING = 1e-3  # times the mean of the diagonal of JᵀJ
MAX_TRIALS = 40
MAX_BENDS = 8
WORTH_BENDING = 0.98  # go on while each bend multiplies the loss by less than this


class Squares(NamedTuple):
    """A loss |r|², as two functions of (x, *batch)."""

    residuals: Callable[..., Array]  # gives r
    linearised: Callable[..., tuple[Array, Array, Tree]]  # gives r, J = ∂r/∂x and anything extra


@dataclass(frozen=True)
class LevenbergMarquardt(Searching):
    """Gauss–Newton steps on a sum of squares |r|², damped by λ where r is far from linear.

        s = −(JᵀJ + λ I)⁻¹ Jᵀ r,      J = ∂r/∂θ

    The linear model promises the residuals r + J s. The step is then bent, by the same formula,
    to cancel what it misses them by. So it can follow a curved valley, as with the geodesic
    acceleration of arXiv:1201.5885. λ falls when a step keeps its promise, and rises otherwise.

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

    _steps_on_a_batch: ClassVar[int] = 10

    def _start(self, params: Tree) -> dict[str, Any]:
        return {"damping": None}

    def _stepper(self, squares: Any) -> Advance:
        def advance(x: Array, state: State, *batch: Any) -> tuple[Array, State]:
            damping, reason = state.memory["damping"], None
            with np.errstate(all="ignore"):  # a trial step may overflow, and is then damped more
                r, slopes, extra = squares.linearised(x, *batch)
                system = Damped(slopes)
                if not isfinite(float(r @ r) + system.diagonal.sum()):
                    reason = NOT_FINITE
                elif found := _descend(
                    lambda s: squares.residuals(x + s, *batch), r, system, damping
                ):
                    x, damping = x + found[0], found[1]
                else:
                    reason = STAGNATED
            state = state._replace(memory={"damping": damping}, step=state.step + 1)
            return x, state._replace(loss=r @ r, extra=extra, stop_reason=reason)

        return advance

    def _on_vector(self, residuals: Callable[..., Tree], like: Tree) -> Squares:
        def flat(x: Array, *batch: Any) -> Array:
            r = residuals(unravel_pytree(x, like), *batch)
            if getattr(r, "shape", None) == ():
                raise ValueError(
                    "LevenbergMarquardt needs the residuals, as an array, and not one number; "
                    "it squares and sums them itself"
                )
            require_room(len(r := ravel_pytree(r)), x)
            return r

        return Squares(jit(flat), jit(lambda *args: (flat(*args), jacobian(flat)(*args), None)))


def _descend(
    after: Callable[[Array], Array], r: Array, system: Damped, damping: float | None
) -> tuple[Array, float] | None:
    """A step that lowers the loss, and the next λ. `after(s)` is r after the step s."""
    scale = float(system.diagonal.sum()) / system.jacobian.shape[1]
    damping = max(damping or FIRST_DAMPING * scale, scale * float(np.finfo(r.dtype).eps))
    for _ in range(MAX_TRIALS):
        if cancel := system.solver(damping):
            step = cancel(r)
            promised = r + system.jacobian @ step
            step, loss = _bent(after, cancel, step, promised)
            gain, hope = float(r @ r) - loss, float(r @ r - promised @ promised)
            if gain > 0:
                kept = gain / max(gain, hope)
                return step, damping * max(1 / 3, 1 - (2 * kept - 1) ** 3)  # Nielsen's rule
        damping *= 3
    return None


def _bent(
    after: Callable[[Array], Array], cancel: Callable[[Array], Array], step: Array, promised: Array
) -> tuple[Array, float]:
    """The step, corrected towards the promised residuals while that helps; and its loss."""
    r = after(step)
    for _ in range(MAX_BENDS):
        bent = step + cancel(r - promised)
        there = after(bent)
        ratio = float((there @ there) / (r @ r))
        if ratio < 1:
            step, r = bent, there
        if not ratio < WORTH_BENDING:
            break
    return step, float(r @ r)


def fits(residuals: int, x: Array) -> bool:
    return residuals * x.size * x.dtype.itemsize <= MAX_BYTES


def require_room(residuals: int, x: Array) -> None:
    what = f"the bytes in LevenbergMarquardt's Jacobian, of {residuals:,} × {x.size:,}"
    require_within(
        what, residuals * x.size * x.dtype.itemsize, MAX_BYTES, "use fewer points, or LBFGS"
    )
