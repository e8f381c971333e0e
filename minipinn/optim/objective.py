"""What an optimiser sees of a loss."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from minipinn.arguments import require_within
from minipinn.backend import Array
from minipinn.engine import jacobian, jit, value_and_grad
from minipinn.engine.tree import ravel_pytree, unravel_pytree

Metrics = Mapping[str, Any]  # the "loss", and whatever else an objective wants on record

MAX_JACOBIAN_BYTES = 2**31


class Objective:
    """A loss as a function of the parameters θ and of a batch. Its methods are compiled."""

    def __init__(self) -> None:
        self.programs: dict[Hashable, Callable[..., Any]] = {}  # which optimisers compile from it

    def value_and_grad(self, theta: Array, batch: Any) -> tuple[Metrics, Array]:
        """The metrics, and the gradient of the loss."""
        raise NotImplementedError

    def residuals(self, theta: Array, batch: Any) -> Array:
        """For a loss that is a sum of squares, |r|², the vector r."""
        raise NotImplementedError

    def linearize(self, theta: Array, batch: Any) -> tuple[Metrics, Array, Array]:
        """The metrics, r, and the Jacobian ∂r/∂θ."""
        raise NotImplementedError


class FunctionObjective(Objective):
    """A user's `function(params, *batch)`. Given `like`, θ is a vector that unravels to that."""

    def __init__(self, function: Callable[..., Any], like: Any = None) -> None:
        super().__init__()
        unravel = lambda theta: theta if like is None else unravel_pytree(theta, like)

        def loss_and_gradient(theta: Array, batch: Any) -> tuple[Metrics, Array]:
            loss, gradient = value_and_grad(function)(unravel(theta), *batch)
            return {"loss": loss}, gradient if like is None else ravel_pytree(gradient)

        def residuals(theta: Array, batch: Any) -> Array:
            r = function(unravel(theta), *batch)
            if getattr(r, "shape", None) == ():
                raise ValueError(
                    "LevenbergMarquardt needs the residuals, as an array, and not one number; "
                    "it squares and sums them itself"
                )
            require_room_for_jacobian(len(r := ravel_pytree(r)), theta.size, theta.dtype.itemsize)
            return r

        self._loss_and_gradient, self._residuals = jit(loss_and_gradient), jit(residuals)
        self._linearized = jit(lambda *args: (residuals(*args), jacobian(residuals)(*args)))

    def value_and_grad(self, theta: Array, batch: Any) -> tuple[Metrics, Array]:
        return self._loss_and_gradient(theta, batch)

    def residuals(self, theta: Array, batch: Any) -> Array:
        return self._residuals(theta, batch)

    def linearize(self, theta: Array, batch: Any) -> tuple[Metrics, Array, Array]:
        r, matrix = self._linearized(theta, batch)
        return {"loss": r @ r}, r, matrix


def require_room_for_jacobian(residuals: int, parameters: int, itemsize: int) -> None:
    what = f"the bytes in LevenbergMarquardt's Jacobian, of {residuals:,} × {parameters:,}"
    size = residuals * parameters * itemsize
    require_within(what, size, MAX_JACOBIAN_BYTES, "use fewer points, or LBFGS")
