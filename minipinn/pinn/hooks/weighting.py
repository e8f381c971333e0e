"""The loss weights. A line search compares losses, so its weights change only with its points."""

from dataclasses import dataclass

import numpy as np

from minipinn.arguments import require_whole
from minipinn.optim.base import Optimizer
from minipinn.pinn.causal import CHUNK, WEIGHT, Causal
from minipinn.pinn.hooks import Occasional, next_multiple
from minipinn.pinn.hooks.validation import Validate, term_weights
from minipinn.pinn.loss import Loss
from minipinn.pinn.train import TrainState

NOISE_FREE = 1e-6  # a scaled data loss below this is taken for no noise at all
MIN_DATA_WEIGHT = 1e-4


@dataclass(frozen=True)
class Balancing:
    """Every `every` steps, move each loss weight λₖ towards mean(a) / aₖ:

        λₖ ← momentum · λₖ + (1 − momentum) · ā / (aₖ + 10⁻⁵ ā),     from λₖ = 1

    Each equation of a system has its own weight. Penalties are left alone.
    """

    every: int = 1000
    momentum: float = 0.9

    def __post_init__(self) -> None:
        require_whole("every", self.every)
        if not 0 <= self.momentum < 1:
            raise ValueError(f"momentum must lie in [0, 1), not {self.momentum!r}")

    def _strengths(self, state: TrainState, loss: Loss) -> np.ndarray:
        """aₖ for each component."""
        raise NotImplementedError


@dataclass(frozen=True)
class GradNorm(Balancing):
    """Balance the conditions by the norms of their gradients: aₖ = ‖∇θ Lₖ‖.

    This is the loss balancing of Wang, Sankaran, Wang and Perdikaris (2023).

    >>> GradNorm(every=100)
    GradNorm(every=100, momentum=0.9)
    """

    def _strengths(self, state: TrainState, loss: Loss) -> np.ndarray:
        batches = [state.with_weights(alone).batch for alone in np.eye(len(loss.names)).tolist()]
        metrics = [loss.value_and_grad(state.theta, loss.on_device(each))[0] for each in batches]
        return np.sqrt([float(loss.backend.fetch(each["squared_gradient"])) for each in metrics])


@dataclass(frozen=True)
class NTK(Balancing):
    """Balance the conditions by their neural tangent kernels: aₖ = mean ‖∇θ rₖ‖².

    That is the mean of the kernel's diagonal (Wang, Yu and Perdikaris, 2022).

    >>> NTK(every=100)
    NTK(every=100, momentum=0.9)
    """

    def _strengths(self, state: TrainState, loss: Loss) -> np.ndarray:
        means = np.zeros(len(loss.names))
        for group in [group for group in loss.groups if group.is_squared]:
            points = state.batch.points[group.label]
            diagonal = group.squared_gradients(state.theta, points)
            if loss.causal and CHUNK in points:
                points = loss.causal._held(points, group.evaluate(state.theta, points))
            means[group.span] = (diagonal * points.get(WEIGHT, 1.0)).mean(axis=1)
        return means


Rule = Causal | Balancing  # what `solve` takes as its `weighting`


@dataclass
class Balance:
    """The hook for a `Balancing` rule. It keeps "loss_weights", the λₖ."""

    rule: Balancing
    optimizer: Optimizer

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        # Adam's weights follow the step just made, as in the papers.
        is_fixed = self.optimizer.needs_fixed_batch
        step = state.step if is_fixed else state.step - 1
        is_free = state.sampled_at == state.step if is_fixed else state.opt_state.step > 0
        if not is_free or self._is_done(state, step):
            return state
        weights, momentum = loss_weights(state, loss), self.rule.momentum
        a, is_balanced = self.rule._strengths(state, loss), [term.is_squared for term in loss.terms]
        if any(is_balanced) and 0 < (mean := a[is_balanced].mean()) < np.inf:
            moved = momentum * weights + (1 - momentum) * mean / (a + 1e-5 * mean)
            weights = np.where(is_balanced, moved, weights)
        return state.storing(loss_weights=weights, balanced_at=step)

    def next_due(self, state: TrainState) -> int:
        is_done = self._is_done(state, state.step)
        return 1 + (next_multiple(self.rule.every, state) if is_done else state.step)

    def _is_done(self, state: TrainState, step: int) -> bool:
        last = state.hook_state.get("balanced_at")
        return last is not None and last // self.rule.every == step // self.rule.every


@dataclass
class DownweightNoisyData:
    """Equations are exact, and measurements are not. Once the data loss has settled at what must
    be their noise, weight them less, or the network will distort the equations to fit that noise.
    """

    validate: Validate

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        if state.sampled_at != state.step:
            return state
        is_data = [term.is_measured and term.weight != 0 for term in loss.terms]
        is_pde = [term.is_exact and term.weight != 0 for term in loss.terms]
        if not any(is_data):
            return state
        losses = loss.losses(state.theta, self.validate.points)
        data_loss, pde_loss = float(losses[is_data].sum()), losses[is_pde].sum()
        previous_data_loss = state.hook_state.get("data_loss", np.inf)
        data_weight = state.hook_state.get("data_weight", 1.0)
        at_noise_floor = data_loss > max(previous_data_loss / 2, NOISE_FREE)
        # Far below the data loss, the equations hold well enough. Far above it, they are unlearnt.
        pde_is_distorted = 1e-4 * data_loss < pde_loss < 10 * data_loss
        if at_noise_floor and pde_is_distorted and data_weight > MIN_DATA_WEIGHT:
            lowered = max(data_weight / 10, MIN_DATA_WEIGHT)
            state = state.storing(data_weight=lowered, val_history=())
        return state.storing(data_loss=data_loss)


@dataclass
class OrderInTime(Occasional):
    """Sorts new interior points for `Causal`, and for a line search fixes their weights."""

    optimizer: Optimizer

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        assert loss.causal
        for group in loss.groups if state.sampled_at == state.step else []:
            points = state.batch.points[group.label]
            if group.is_interior and loss.causal.coordinate in points:
                points = loss.causal._sorted(points)
                if self.optimizer.needs_fixed_batch:
                    points = loss.causal._held(points, group.evaluate(state.theta, points))
                state = state.with_points({group.label: points})
        return state


@dataclass
class SetWeights(Occasional):
    """The last hook. It puts the weights into the batch."""

    optimizer: Optimizer

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        if self.optimizer.needs_fixed_batch and state.sampled_at != state.step:
            return state
        return state.with_weights((term_weights(state, loss) * loss_weights(state, loss)).tolist())


def loss_weights(state: TrainState, loss: Loss) -> np.ndarray:
    """The factor that balancing has put on each component."""
    weights = state.hook_state.get("loss_weights")
    return np.ones(len(loss.names)) if weights is None else weights
