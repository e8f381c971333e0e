"""One step of training, as a function from one `Run` to the next.

A run is never changed in place, and its random draws depend only on the seed and the step. So
an interrupt cannot leave it half updated, and a saved run goes on exactly as it would have.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minipinn.backend import Array
from minipinn.optim.base import NOT_FINITE, Advance, Optimizer, State
from minipinn.optim.marquardt import LevenbergMarquardt, fits
from minipinn.pinn.conditions import Condition
from minipinn.pinn.loss import Loss
from minipinn.pinn.observations import Measured
from minipinn.pinn.sampling import (
    MAX_DOUBLINGS,
    Redraw,
    draw,
    fresh_points,
    is_batched,
    is_interior,
    next_batches,
)
from minipinn.pinn.squares import LossAsSquares
from minipinn.pinn.weighting import CHUNK, EMPHASIS, Balancing
from minipinn.regions.columns import Columns

COMPLETED = "completed: ran all its steps"
TOO_FEW_POINTS = 2  # the loss on fresh points, over that on the training points
QUIET = 1e-6  # a scaled misfit below this is taken for no noise at all
LEAST_TRUST = 1e-4


@dataclass(frozen=True)
class Run:
    """Everything that changes during training."""

    theta: Array
    factors: np.ndarray  # of each result, from balancing
    step: int = 0
    stage: int = 0  # which optimiser is at work
    state: State | None = None  # its state, once it has begun
    points: list[Columns] | None = None
    weights: list[float] | None = None  # of each result, as the optimiser now sees them
    balanced_at: int | None = None
    best: tuple[Array, np.ndarray, np.ndarray] | None = None  # θ; its fresh and training losses
    scores: tuple[float, ...] = ()  # the fresh loss at each look, in this attempt
    attempt: int = 0
    doublings: int = 0  # of the number of points
    trust: float = 1.0  # a factor on the observations, which falls if they prove noisy
    misfit: float = np.inf  # their loss at the last redraw


class Trainer:
    """With `allow_for_noise` it may weight observations less, and with `add_points` draw more.

    With `keep_last`, the latest parameters always count as the best.
    """

    def __init__(
        self,
        loss: Loss,
        optimizers: Sequence[Optimizer],
        redraw: Redraw | None,
        balancing: Balancing | None,
        seed: int,
        allow_for_noise: bool,
        add_points: bool,
        keep_last: bool = False,
    ) -> None:
        self.loss, self.optimizers = loss, optimizers
        self.redraw, self.balancing, self.keep_last = redraw, balancing, keep_last
        terms = loss.model.problem._terms
        used = [terms[name] if terms[name].weight != 0 else None for name in loss.names]
        self._measured = np.array([isinstance(term, Measured) for term in used])
        self._equations = np.array([isinstance(term, Condition) for term in used])
        self._allow_for_noise = allow_for_noise and self._measured.any() and not balancing
        self._most_doublings = MAX_DOUBLINGS if add_points else 0
        self._has_batches = any(map(is_batched, loss.groups))
        self._steppers = [self._stepper(optimizer) for optimizer in optimizers]
        self._reseed(seed)

    def _stepper(self, optimizer: Optimizer) -> Advance:
        if not isinstance(optimizer, LevenbergMarquardt):
            return optimizer._stepper(self.loss.objective)
        squares, model = LossAsSquares(self.loss), self.loss.model
        while not fits(squares.rows * 2**self._most_doublings, np.empty(model.size, model.dtype)):
            self._most_doublings -= 1
        return optimizer._stepper(squares)

    def _reseed(self, seed: int) -> None:
        self.seed, rng = seed, np.random.default_rng([seed, 0])
        self.fresh = [fresh_points(group, rng) for group in self.loss.groups]
        self._uploaded: list[tuple[Any, Any]] = [(None, None)] * len(self.fresh)

    def with_seed(self, seed: int) -> "Trainer":
        """Another trainer, which shares this one's compiled programs."""
        other = copy(self)
        other._reseed(seed)
        return other

    def start(self, theta: np.ndarray, skip_ahead: bool = False) -> Run:
        stage = len(self.optimizers) - 1 if skip_ahead else 0
        return Run(self.loss.backend.put(theta), np.ones(len(self.loss.names)), stage=stage)

    def stage_ended(self, run: Run) -> str | None:
        """Why the present optimiser has finished, if it has."""
        steps = self.optimizers[run.stage].steps
        if run.state and run.state.stop_reason:
            return run.state.stop_reason
        return COMPLETED if (run.state.step if run.state else 0) >= steps else None

    def at_work(self, run: Run) -> Run:
        """The run, moved on to the first optimiser that has not finished, or to the last."""
        while self.stage_ended(run) and run.stage + 1 < len(self.optimizers):
            run = replace(self.judged(run), stage=run.stage + 1, state=None)
        return run

    def step(self, run: Run) -> Run:
        run = self.prepared(run)
        points = self._on_device(run.points)
        theta, state = self._steppers[run.stage](run.theta, run.state, points, run.weights)
        return self.concluded(replace(run, theta=theta, state=state))

    def prepared(self, run: Run) -> Run:
        """The run, with the points and weights for its next step."""
        # A line search compares losses, so its points and weights may change only at a redraw.
        searching = self.searches(run)
        if run.state is None or (self.redraw and run.step % self.redraw_every(run) == 0):
            return self._redrawn(run, searching)
        if self._has_batches and (
            not searching or (not self.redraw and run.step % self.judge_every(run) == 0)
        ):
            return self._redrawn(run, searching, tables_only=True)
        return (
            run if searching else replace(run, weights=(self.weights(run) * run.factors).tolist())
        )

    def concluded(self, run: Run) -> Run:
        """The run after the optimiser has moved it: balanced and judged if due, and a step on."""
        searching, reason = self.searches(run), run.state and run.state.stop_reason
        run = replace(run if searching else self._balanced(run), step=run.step + 1)
        if reason and reason != NOT_FINITE and self.redraw:
            # It may have run out of things to learn from these points only: go on if the fresh
            # loss has at least halved since the last look.
            run = self.judged(run)
            if run.scores[-1] < 0.5 * min(run.scores[:-1], default=np.inf):
                run = self._redrawn(run, searching)
        is_due = run.step % self.judge_every(run) == 0 and (searching or not self.keep_last)
        return self.judged(run) if is_due else run

    def searches(self, run: Run) -> bool:
        return self.optimizers[run.stage]._searches

    def judge_every(self, run: Run) -> int:
        """The steps between two looks at the fresh points."""
        return self.optimizers[run.stage]._steps_on_a_batch

    def redraw_every(self, run: Run) -> int:
        return (self.redraw and self.redraw.every) or self.judge_every(run)

    def weights(self, run: Run) -> np.ndarray:
        """Of each result, before balancing."""
        terms = self.loss.model.problem._terms
        own = {name: term.weight_at(run.step) for name, term in terms.items()}
        return np.where(self._measured, run.trust, 1.0) * [own[name] for name in self.loss.names]

    def losses(self, theta: Array, points: Sequence[Columns]) -> np.ndarray:
        """Each result's unweighted loss on these points."""
        losses = []
        for group, columns in zip(self.loss.groups, points, strict=True):
            results = self.loss.residuals(group, theta, columns)
            with np.errstate(all="ignore"):
                losses.append(np.mean(results if group.is_penalty else results**2, axis=1))
        return np.concatenate(losses)

    def judged(self, run: Run) -> Run:
        """The run, with its θ as the best if that does better on the fresh points."""
        weights = self.weights(run)

        def score(losses: np.ndarray) -> float:
            return float(weights @ losses) if np.isfinite(losses).all() else np.inf

        losses = self.losses(run.theta, self.fresh)
        best = run.best
        if best is None or self.keep_last or score(losses) <= score(best[1]):
            best = run.theta, losses, self.losses(run.theta, run.points or self.fresh)
        return replace(run, best=best, scores=(*run.scores, score(losses)))

    def _redrawn(self, run: Run, searching: bool, tables_only: bool = False) -> Run:
        optimizer, loss, points = self.optimizers[run.stage], self.loss, run.points
        independent = bool(self.redraw and self.redraw.independent)
        if points is None:
            points = draw(loss, [self.seed, 1, run.step], independent=independent)
        elif tables_only:
            points = next_batches(loss, self.seed, run.step, points)
        elif self.redraw:
            if run.doublings < self._most_doublings and self._overfitted(run):
                run = replace(run, doublings=run.doublings + 1)
            guide = run.theta if self.redraw.adaptive else None
            points = draw(loss, [self.seed, 1, run.step], run.doublings, guide, independent)
        if loss.causal:
            points = [
                self._in_time_order(group, run.theta, columns, searching)
                for group, columns in zip(loss.groups, points, strict=True)
            ]
        state = optimizer._new_batch(run.state) if run.state else optimizer.init(run.theta)
        run = replace(run, points=points, state=state)
        if searching:
            run = self._doubted(run) if self._allow_for_noise else self._balanced(run)
        return replace(run, weights=(self.weights(run) * run.factors).tolist())

    def _overfitted(self, run: Run) -> bool:
        """Few points make quick steps, until the network starts to fit just those points."""
        assert run.points
        weights = self.weights(run) * self._equations
        fresh, own = (weights @ self.losses(run.theta, each) for each in (self.fresh, run.points))
        return bool(fresh > TOO_FEW_POINTS * own)

    def _doubted(self, run: Run) -> Run:
        """Equations are exact and measurements are not. Once the misfit has settled at what must
        be their noise, weight them less, or the network will bend the equations to fit it."""
        losses = self.losses(run.theta, self.fresh)
        misfit, bending = float(losses[self._measured].sum()), losses[self._equations].sum()
        settled = misfit > max(run.misfit / 2, QUIET)
        # Far below the misfit, the equations hold well enough. Far above it, they are unlearnt.
        if settled and 1e-4 * misfit < bending < 10 * misfit and run.trust > LEAST_TRUST:
            return replace(run, trust=max(run.trust / 10, LEAST_TRUST), misfit=misfit, scores=())
        return replace(run, misfit=misfit)

    def _in_time_order(self, group: Any, theta: Array, columns: Columns, hold: bool) -> Columns:
        causal = self.loss.causal
        assert causal
        if not is_interior(self.loss, group) or causal.coordinate not in columns:
            return columns
        columns = causal._sorted({name: c for name, c in columns.items() if name != EMPHASIS})
        if hold:
            residuals = self.loss.residuals(group, theta, columns)
            columns[EMPHASIS] = causal._emphasis(residuals, columns.pop(CHUNK))
        return columns

    def _balanced(self, run: Run) -> Run:
        rule, last = self.balancing, run.balanced_at
        if rule is None or (last is not None and run.step // rule.every == last // rule.every):
            return run
        on_device = self._on_device(run.points)
        factors = rule._updated(run.factors, self.loss, run.theta, run.points, on_device)
        return replace(run, factors=factors, balanced_at=run.step)

    def _on_device(self, points: Any) -> list[Columns]:
        for number, columns in enumerate(points):
            if self._uploaded[number][0] is not columns:
                self._uploaded[number] = columns, self.loss.upload(columns)
        return [uploaded for _, uploaded in self._uploaded]
