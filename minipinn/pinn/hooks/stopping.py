"""The hooks that end an optimiser's turn."""

from dataclasses import dataclass
from time import monotonic

import numpy as np

from minipinn.optim.base import Optimizer, Status
from minipinn.pinn.hooks import Occasional
from minipinn.pinn.hooks.sampling import Redraw
from minipinn.pinn.hooks.validation import term_weights
from minipinn.pinn.loss import Loss
from minipinn.pinn.train import TrainState

NEGLIGIBLE = 1e-18  # a scaled validation loss
PATIENCE = 6  # validations


@dataclass
class OptimizerDone:
    """Stops when the optimiser has run its steps, or can make no progress."""

    optimizer: Optimizer
    redraw: Redraw | None

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        if stop := state.opt_state.stop:
            # It may only have learnt all that these points can teach. If the validation loss has
            # halved, then new points are worth a try.
            *earlier, latest = state.hook_state.get("val_history") or [np.inf]
            has_halved = latest < 0.5 * min(earlier, default=np.inf)
            if stop.status is Status.NOT_FINITE or not (self.redraw and has_halved):
                return state._replace(stop=stop)
        if state.opt_state.step >= self.optimizer.steps:
            return state.stopped("completed: ran all its steps", Status.COMPLETED)
        return state

    def next_due(self, state: TrainState) -> int:
        return state.step + self.optimizer.steps - state.opt_state.step


@dataclass
class EarlyStop:
    """Early stopping, when the validation loss is negligible or on a plateau.

    It is for optimisers that never go uphill. Adam's loss is noisy, and follows its schedule.
    """

    optimizer: Optimizer

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        if not is_validation_step(state, self.optimizer):
            return state
        losses = state.hook_state["best"]["val_losses"][term_weights(state, loss) > 0]
        if np.all(losses < NEGLIGIBLE) and all(term.is_squared for term in loss.terms):
            return state.stopped("converged: the validation loss is negligible", Status.CONVERGED)
        if is_on_a_plateau(state, PATIENCE):
            reason = "stagnated: the validation loss has stopped falling"
            return state.stopped(reason, Status.STAGNATED)
        return state


@dataclass
class TimeLimit(Occasional):
    deadline: float
    max_seconds: float

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        if monotonic() < self.deadline:
            return state
        reason = f"out of time: reached max_seconds={self.max_seconds:g}"
        return state.stopped(reason, Status.OUT_OF_TIME)


def is_validation_step(state: TrainState, optimizer: Optimizer) -> bool:
    return state.step % optimizer.steps_per_batch == 0 and state.opt_state.step > 0


def is_on_a_plateau(state: TrainState, patience: int) -> bool:
    """Whether the last `patience` validations have failed to lower the loss by a tenth."""
    history = state.hook_state.get("val_history", ())
    recent, before = history[-patience:], history[:-patience]
    return bool(before) and min(recent) > min(before) - 0.1 * abs(min(before))
