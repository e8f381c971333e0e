"""Validation: the loss on points that training never sees, and the θ that has done best there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from minipinn.arguments import require_whole
from minipinn.backend import Array
from minipinn.optim.base import Optimizer
from minipinn.pinn.groups import Group
from minipinn.pinn.hooks import next_multiple
from minipinn.pinn.loss import Loss
from minipinn.pinn.model import Scales
from minipinn.pinn.train import TrainState
from minipinn.regions.columns import Columns

MORE_OFTEN = 10  # with rows held out, since noise can be overfitted within a hundred steps


class Best(TypedDict):
    theta: Array
    scales: Scales  # of the attempt that found it
    val_losses: np.ndarray  # of each component, unweighted
    train_losses: np.ndarray


class Validate:
    """It keeps "best", and "val_history": the validation loss at each validation of this attempt.

    With `keep_last`, the latest parameters always count as the best.
    """

    def __init__(self, groups: Sequence[Group], seed: int, keep_last: bool = False) -> None:
        require_whole("seed", seed, least=0)
        rng, self.keep_last = np.random.default_rng([seed, 0]), keep_last
        self.points = {group.label: _validation_points(group, rng) for group in groups}
        terms = [term for group in groups for term in group.terms.values()]
        has_held_out = any(term.validation_region is not term.region for term in terms)
        # Then only those rows can tell a field that is learnt from one that has fitted the noise.
        self.guards_a_field = has_held_out and any(term.is_exact for term in terms)

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        theta = state.theta
        weights = term_weights(
            state.storing(data_weight=1.0) if self.guards_a_field else state, loss
        )
        total = lambda each: float(weights @ each) if np.isfinite(each).all() else np.inf
        losses, best = loss.losses(theta, self.points), state.hook_state.get("best")
        if best is None or self.keep_last or total(losses) <= total(_converted(best, loss)):
            train = loss.losses(theta, state.batch.points or self.points)
            best = Best(theta=theta, scales=state.scales, val_losses=losses, train_losses=train)
        history = (*state.hook_state.get("val_history", ()), total(losses))
        return state.storing(best=best, val_history=history, validated_at=state.step)


@dataclass
class ValidateNowAndThen:
    """This hook validates every `steps_per_batch` steps, and at the optimiser's end."""

    validate: Validate
    optimizer: Optimizer

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        optimizer, progress = self.optimizer, state.opt_state
        is_wanted = optimizer.needs_fixed_batch or not self.validate.keep_last
        is_due = is_wanted and progress.step and state.step % optimizer.steps_per_batch == 0
        if is_due or progress.stop or progress.step >= optimizer.steps:
            return state if is_validated(state) else self.validate(state, loss)
        if is_wanted and progress.step and state.step % self._interval == 0:
            history = state.hook_state.get("val_history", ())  # early stopping keeps its own pace
            return self.validate(state, loss).storing(val_history=history)
        return state

    def next_due(self, state: TrainState) -> int:
        return next_multiple(self._interval, state)

    @property
    def _interval(self) -> int:
        steps = self.optimizer.steps_per_batch
        return max(1, steps // MORE_OFTEN) if self.validate.guards_a_field else steps


def is_validated(state: TrainState) -> bool:
    return state.hook_state.get("validated_at") == state.step


def term_weights(state: TrainState, loss: Loss) -> np.ndarray:
    """The user's weight of each component at this step, lowered for data that has proved noisy."""
    data_weight = state.hook_state.get("data_weight", 1.0)
    factors = [data_weight if term.is_measured else 1.0 for term in loss.terms]
    return np.multiply(factors, [term.weight_at(state.step) for term in loss.terms])


def _converted(best: Best, loss: Loss) -> np.ndarray:
    """Its validation losses as the present attempt would measure them, if that has other scales."""
    old, new = (
        np.concatenate([group.divisors(scales.residuals) for group in loss.groups])
        for scales in (best["scales"], loss.model.scales)
    )
    return best["val_losses"] * (old / new) ** 2


def _validation_points(group: Group, rng: np.random.Generator) -> Columns:
    """A table that holds no rows out can offer only those that training sees too."""
    if not group.is_squared:  # a penalty's value may depend on the size of its batch
        return group.region.sample(group.count, rng)
    region = group.terms[group.label].validation_region
    count = max(8 * group.count, 4096 * group.is_batched)
    return region.sample(min(count, region.size or 8192), rng)
