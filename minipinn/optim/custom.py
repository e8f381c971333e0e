"""A user's own optimiser, which has `init` and `step`, in the form that `solve` calls."""

from dataclasses import dataclass
from typing import Any

from minipinn.backend import Array
from minipinn.optim.base import Optimizer, OptState, Status, Stop


@dataclass(frozen=True)
class Custom(Optimizer):
    """`own` is given the parameters as one vector, and a loss that it can differentiate."""

    own: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("needs_fixed_batch", "steps_per_batch"):
            object.__setattr__(self, name, getattr(self.own, name, getattr(Optimizer, name)))

    def _slots(self, params: Any) -> Any:
        return self.own.init(params)

    def update(
        self, loss: Any, theta: Array, state: OptState, batch: Any
    ) -> tuple[Array, OptState]:
        metrics, _ = loss.value_and_grad(theta, batch)  # for the history
        theta, slots = self.own.step(loss.value, theta, state.slots, batch)
        reason = getattr(slots, "stop_reason", None)
        stop = Stop(Status.STAGNATED, str(reason)) if reason else None
        return theta, OptState(slots, state.step + 1, metrics, stop)


def as_optimizer(given: Any) -> Optimizer:
    """One of the library's optimisers as it is, or a user's own in a `Custom`."""
    is_class = isinstance(given, type)
    if is_class or not all(hasattr(given, name) for name in ("steps", "init", "step")):
        raise TypeError(
            "optimizer must be an optimiser, such as Adam(steps=1000), or an object with steps, "
            f"init and step, not {given!r:.40}"
        )
    is_ours = all(getattr(type(given), n, None) is getattr(Optimizer, n) for n in ("init", "step"))
    return given if is_ours else Custom(given.steps, given)


def name_of(optimizer: Optimizer) -> str:
    return type(getattr(optimizer, "own", optimizer)).__name__
