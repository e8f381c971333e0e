"""Watching a run: the progress bar, and the user's callback."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any

import numpy as np

from minipinn.optim.base import Status
from minipinn.optim.custom import name_of
from minipinn.pinn.hooks.history import History
from minipinn.pinn.loss import Loss
from minipinn.pinn.options import Options
from minipinn.pinn.solution.solution import Solution
from minipinn.pinn.train import TrainState
from minipinn.progress_line import Line


class Progress:
    """What `callback` receives after each step. It may return True to stop training.

    step, seconds       how far training has come
    seed                of the run, which tells those of `solve_many` apart
    losses, unknowns    by name, as in the history
    solution            the solution at this step's parameters, built when asked for
    """

    def __init__(self, state: TrainState, watch: "Watch") -> None:
        self.step, self.seed = state.step, state.seed
        self.seconds = monotonic() - watch.options.started
        self._state, self._watch = state, watch

    @property
    def losses(self) -> dict[str, float]:
        return {name: float(row[0]) for name, row in self._watch.history.last_row()["loss"].items()}

    @property
    def unknowns(self) -> dict[str, Any]:
        return {name: row[0] for name, row in self._watch.history.last_row()["unknowns"].items()}

    @property
    def solution(self) -> Solution:
        return self._watch.solution(self._state.storing(best=None))


class Bar(Line):
    """The progress of one seed, or of several, with the latest losses and unknowns."""

    def __init__(self, shown: bool, seeds: int = 1) -> None:
        super().__init__(shown)
        self._seeds, self._finished = seeds, 0
        self._done: dict[int, float] = {}  # the share of its steps that each seed has taken

    def show(self, progress: Progress, options: Options, is_last: bool = False) -> None:
        state, steps = progress._state, [optimizer.steps for optimizer in options.optimizers]
        taken = (sum(steps[: state.stage]) + state.opt_state.step) / max(sum(steps), 1)
        is_over = state.stop and state.stop.status is not Status.INTERRUPTED
        self._done[id(progress._watch)] = 1.0 if is_over else taken
        self._finished += is_last
        if not self.is_due(is_last=self._finished == self._seeds):
            return
        optimizer = options.optimizers[state.stage]
        label = name_of(optimizer) if self._seeds == 1 else f"seed {state.seed},"
        label = f"attempt {state.attempt + 1}, {label}" if state.attempt else label
        values = [f"{name}={loss:.1e}" for name, loss in progress.losses.items()]
        values += [f"{name}={c:.5g}" for name, c in progress.unknowns.items() if not c.ndim]
        spent = progress.seconds / max(options.max_seconds, 1e-9)
        share = max(sum(self._done.values()) / self._seeds, spent)
        self.draw(share, f"{label} step {state.step}: {' '.join(values)}")


@dataclass
class Watch:
    """The hook that updates the bar and calls the callback, once after each step."""

    options: Options
    history: History
    bar: Bar
    solution: Callable[[TrainState], Solution]
    seen: int  # the last step that was shown

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        if state.step == self.seen:
            return state
        self.seen, progress = state.step, Progress(state, self)
        if self.bar.shown:
            self.bar.show(progress, self.options)
        answer = self.options.callback and self.options.callback(progress)
        # Only True stops it: a callback such as `lambda p: log.write(...)` returns a number.
        if isinstance(answer, bool | np.bool_) and answer:
            return state.stopped("stopped by the callback")
        return state

    def next_due(self, state: TrainState) -> int:
        return state.step + 1 if self.options.callback else sys.maxsize

    def show_last(self, state: TrainState) -> None:
        self.bar.show(Progress(state, self), self.options, is_last=True)
