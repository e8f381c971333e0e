"""Where training starts, and what to try next when an attempt goes wrong.

`REMEDIES` is the whole strategy: an ordered table from a symptom to the next attempt.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from minipinn.backend import Array
from minipinn.engine.compiler.passes import as_written
from minipinn.engine.tree import structure, tree_leaves
from minipinn.optim import LBFGS, LevenbergMarquardt, SSBroyden
from minipinn.optim.base import Optimizer, Status
from minipinn.optim.broyden import MAX_PARAMETERS
from minipinn.optim.objective import MAX_JACOBIAN_BYTES
from minipinn.pinn.auto import scaling
from minipinn.pinn.auto.eigenproblems import eigenmode
from minipinn.pinn.evaluator import Evaluator
from minipinn.pinn.groups import make_groups
from minipinn.pinn.hooks import Occasional
from minipinn.pinn.hooks.sampling import MAX_DOUBLINGS, MAX_POINTS
from minipinn.pinn.hooks.stopping import is_on_a_plateau, is_validation_step
from minipinn.pinn.hooks.validation import Validate
from minipinn.pinn.loss import Loss
from minipinn.pinn.model import Model, Scales
from minipinn.pinn.options import Options
from minipinn.pinn.solution.solution import Solution
from minipinn.pinn.train import TrainState
from minipinn.regions.columns import Columns
from minipinn.storage.fingerprints import fingerprint

MAX_ATTEMPTS = 4
SHORT_PATIENCE = 2  # validations on a plateau, while pre-training waits to be tried
PRETRAINING_STEPS = 600


class Strategy:
    """It chooses the scales as it is made. All the seeds of a run share it."""

    def __init__(self, options: Options, batch_sizes: int = 0) -> None:
        self.options, model = options, options.model
        self.max_doublings = MAX_DOUBLINGS if options.auto and options.redraw else 0
        # Each optimiser, and balancing, compiles a program for each shape of the points.
        shapes = (1 + batch_sizes) * (1 + self.max_doublings)
        programs = shapes * (len(options.optimizers) + bool(options.balancing)) + 1
        groups = make_groups(model, options.counts, options.derivatives, options.backend, programs)
        self.groups, self.unscaled = groups, Loss(groups, options.causal)
        self.evaluator = Evaluator(self.unscaled, options.net)
        room = MAX_POINTS / max(options.counts.values())
        if any(isinstance(optimizer, LevenbergMarquardt) for optimizer in options.optimizers):
            room = min(room, MAX_JACOBIAN_BYTES / self.unscaled.least_squares.jacobian_bytes)
        self.max_doublings = min(self.max_doublings, int(np.log2(room)))

        self.estimate = scaling.Estimate(model.scales, model.problem.unknowns)
        seeks_mode = options.auto and not options.start and model.problem.unknowns
        if mode := seeks_mode and eigenmode(self.evaluator.features(model.scales)):
            self.estimate = mode if options.scale else mode._replace(scales=model.scales)
        elif options.scale:
            choose = scaling.observed_ranges if options.scale == "range" else scaling.estimate
            self.estimate = choose(self.evaluator.features(model.scales))
        self.eigenvalue = mode.unknowns if mode else {}  # the nearest to the guess, by its name
        self.scales, self.warm = self.estimate.scales, None
        if options.start:
            earlier, networks, unknowns = _inherited(model, options.start, options.net)
            self.scales = earlier.scales._replace(residuals=self.scales.residuals)
            self.warm = earlier.initial_theta(0, networks, unknowns)
            if options.scale is True:
                self.scales = scaling.for_a_warm_start(earlier, self.warm, self.estimate.tables)

    def first_state(self, seed: int, validate: Validate) -> TrainState:
        if self.warm is None:
            return self.start(seed, self.scales, attempt=0)
        state = self._state(self.warm, self.scales, seed, self.options.stage_near_a_solution)
        return validate(state, self.evaluator.loss(self.scales))  # so that it never gets worse

    def next_attempt(self, state: TrainState, validate: Validate) -> TrainState | None:
        """The start of another attempt, if this one has stopped and a remedy fits it."""
        scales = self.scales_to_retry_with(state, validate)
        if scales is None:
            return None
        new = self.start(state.seed, scales, state.attempt + 1)
        return new._replace(step=state.step).storing(best=state.hook_state.get("best"))

    def scales_to_retry_with(self, state: TrainState, validate: Validate) -> Scales | None:
        if not self.options.auto or state.attempt + 1 >= MAX_ATTEMPTS:
            return None
        status = state.stop.status if state.stop else Status.ABANDONED
        for statuses, remedy, needs_unmet in REMEDIES:
            if status in statuses and (scales := remedy(self, state)):
                is_met = needs_unmet and not self.evaluator.report(state, validate).unmet
                return None if is_met else scales
        return None

    def start(self, seed: int, scales: Scales, attempt: int) -> TrainState:
        model, stage = self.evaluator.loss(scales).model, 0
        theta = model.initial_theta([seed, 2, attempt], unknowns=self.estimate.unknowns)
        if self.estimate.tables and self.pretrains(attempt, scales):
            theta = _pretrained(model, theta, self.estimate.tables)
            stage = self.options.stage_near_a_solution
        return self._state(theta, scales, seed, stage)._replace(attempt=attempt)

    def pretrains(self, attempt: int, scales: Scales) -> bool:
        """In every other attempt, new networks are first fitted to a good coarse solution.

        As a rule that is not the first, since all seeds would then agree even where the answer is
        not unique.
        """
        is_its_turn = attempt in self.estimate.pretrain
        is_trusted = bool(self.estimate.tables) and fingerprint(scales) == fingerprint(self.scales)
        return self.options.auto and is_its_turn and is_trusted

    def _state(self, theta: np.ndarray, scales: Scales, seed: int, stage: int) -> TrainState:
        theta = self.options.backend.put(theta)
        opt_state = self.options.optimizers[stage].init(theta)
        return TrainState(theta, opt_state, scales, int(seed), {}, stage=stage)


class Remedy(NamedTuple):
    statuses: tuple[Status, ...]  # of the attempt's end; one still going counts as abandoned
    scales: Callable[[Strategy, TrainState], Scales | None]  # for the next one, if this applies
    needs_unmet: bool = True  # whether to retry only if a condition is not met


def _if_a_coarse_solution_exists(strategy: Strategy, state: TrainState) -> Scales | None:
    return state.scales if strategy.estimate.tables else None


def _if_badly_scaled(strategy: Strategy, state: TrainState) -> Scales | None:
    if strategy.options.scale is not True:
        return None
    theta = strategy.options.backend.fetch(state.theta)
    return scaling.corrected(strategy.evaluator.features(state.scales), theta)


def _if_pretraining_is_untried(strategy: Strategy, state: TrainState) -> Scales | None:
    is_fixed = strategy.options.optimizers[state.stage].needs_fixed_batch
    is_stuck = is_fixed and state.attempt == 0 and is_on_a_plateau(state, SHORT_PATIENCE)
    return state.scales if is_stuck and strategy.pretrains(1, state.scales) else None


STALLED = (Status.STAGNATED, Status.CONVERGED)
REMEDIES = [
    # The loss is not finite, but a coarse solution shows that this start was at fault.
    Remedy((Status.NOT_FINITE,), _if_a_coarse_solution_exists, needs_unmet=False),
    # A field and its data are far from the size that was chosen for it.
    Remedy((Status.ABANDONED, *STALLED), _if_badly_scaled),
    # Progress has only just ended, but a better start is at hand.
    Remedy((Status.ABANDONED,), _if_pretraining_is_untried),
    # A false minimum.
    Remedy(STALLED, lambda strategy, state: state.scales),
]


@dataclass
class GiveUp(Occasional):
    """The hook that consults the remedies after each validation, and may end an attempt early."""

    strategy: Strategy
    optimizer: Optimizer
    validate: Validate

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        is_due = is_validation_step(state, self.optimizer)
        if is_due and self.strategy.scales_to_retry_with(state, self.validate):
            return state.stopped("abandoned for another attempt", Status.ABANDONED)
        return state


@as_written()
def _pretrained(model: Model, theta: Array, tables: scaling.Tables) -> Array:
    """θ after pre-training, which is regression on the coarse solution's values."""
    fields, sizes, coordinates = (
        model.problem._solved.fields,
        model.scales.sizes,
        model.problem.domain.coordinates,
    )
    samples = {
        fields[name].region: {x: table[x] for x in coordinates if x in table}
        for name, table in tables.items()
    }

    def misfit(theta: Array, points: list[Columns]) -> Any:
        errors = []
        for region, own in zip(samples, points, strict=True):
            with model.scope(model.params(theta), own) as scope:
                names = [name for name in tables if fields[name].region == region]
                errors += [(scope[n] - tables[n][n]) / sizes.get(n, 1.0) for n in names]
        return sum(np.mean(error**2) for error in errors)

    optimizer = SSBroyden() if model.size <= MAX_PARAMETERS else LBFGS()
    state = optimizer.init(theta)
    while state.step < PRETRAINING_STEPS and not state.stop:
        theta, state = optimizer.step(misfit, theta, state, list(samples.values()))
    return theta


def _inherited(model: Model, start: Solution, net: Any) -> tuple[Model, Any, Columns]:
    """The model with an earlier solution's scales; its networks; and the unknowns it shares."""
    shapes = lambda params: (structure(params), [leaf.shape for leaf in tree_leaves(params)])
    # A file does not hold `net`, and the default may have the same shapes as another network.
    is_mistaken = net is None and model.describe_networks() != start._report.networks
    if is_mistaken or shapes(start.params) != shapes(model.layout["networks"]):
        trained = "; ".join(f"{label}: {net}" for label, net in start._report.networks.items())
        raise ValueError(f"start does not fit these networks; pass its net= again, {trained}")
    unknowns, sizes = dict(model.problem.unknowns), dict(start._scales.sizes)
    for name, guess in model.problem.unknowns.items():
        if name in start.unknowns and np.shape(start.unknowns[name]) == guess.shape:
            unknowns[name] = np.asarray(start.unknowns[name])
        elif sizes:
            sizes[name] = np.where(guess, abs(guess), 1.0)[()]
    sizes = {name: size for name, size in sizes.items() if name in [*model.fields, *unknowns]}
    return model.rescaled(Scales(start._scales.offsets, sizes, {})), start.params, unknowns
