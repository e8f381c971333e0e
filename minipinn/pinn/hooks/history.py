"""The record of every step, and the check that its losses are finite."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minipinn.backend import CPU
from minipinn.engine.tree import unravel_pytree
from minipinn.optim.base import Status
from minipinn.pinn.hooks import Occasional
from minipinn.pinn.loss import Loss
from minipinn.pinn.model import Scales
from minipinn.pinn.train import TrainState

MAX_UNFETCHED = 100  # steps whose metrics wait on a device, since each transfer stalls it
RECORDED = ("losses", "unknowns", "squared_gradient")  # the last is only checked to be finite


class History(Occasional):
    """The first hook. Row k holds the losses and unknowns at the θ from which step k started."""

    def __init__(self, start: TrainState, loss: Loss, rows: np.ndarray | None = None) -> None:
        problem = loss.model.problem
        self.names, self.backend = np.array([*map(problem._label, loss.names)]), loss.backend
        self.conditions = dict.fromkeys(map(problem._label, problem._terms))
        self.unknowns = loss.model.layout["unknowns"]
        self.width = len(self.names) + sum(value.size for value in self.unknowns.values())
        self._rows: list[np.ndarray] = [] if rows is None else list(rows)
        self._waiting: list[tuple[TrainState, TrainState]] = []
        self.latest = start  # no hook has touched it yet, so a run can resume from it
        self.last_finite = start  # the latest state whose own loss is known to be finite
        self.failure: tuple[TrainState, TrainState] | None = None  # before and after that step

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        if state.attempt != self.latest.attempt:
            self.failure = None
        elif state.step > self.latest.step:
            self._waiting.append((self.latest, state))
        self.latest = state
        if self.backend is CPU or state.opt_state.stop or len(self._waiting) >= MAX_UNFETCHED:
            self.fetch()
        return self.failure[0].stopped("not finite", Status.NOT_FINITE) if self.failure else state

    def extend(self, before: TrainState, after: TrainState, rows: np.ndarray) -> None:
        """Add the finite rows of several steps, of which the last led from `before` to `after`."""
        self.fetch()
        self._rows[after.step - len(rows) :] = rows[:, : self.width].copy()
        self.last_finite, self.latest = before, after

    def fetch(self) -> None:
        if not self._waiting:
            return
        metrics: list[Any] = [after.opt_state.metrics for _, after in self._waiting]
        flat = self.backend.xp.concatenate([m[key].ravel() for m in metrics for key in RECORDED])
        rows = self.backend.fetch(flat).reshape(len(metrics), -1)
        for (before, after), row in zip(self._waiting, rows, strict=True):
            if self.failure or not np.isfinite(row).all():
                self.failure = self.failure or (before, after)
                break
            self._rows[before.step :] = [row[: self.width]]
            self.last_finite = before
        self._waiting = []

    def table(self, steps: int) -> np.ndarray:
        self.fetch()
        return np.array(self._rows[:steps], float).reshape(-1, self.width)

    def as_dict(self, steps: int) -> dict[str, Any]:
        return self._named(self.table(steps))

    def last_row(self) -> dict[str, Any]:
        self.fetch()
        return self._named(np.array(self._rows[-1:] or [np.full(self.width, np.nan)], float))

    def _named(self, rows: np.ndarray) -> dict[str, Any]:
        losses, columns = np.split(rows, [len(self.names)], axis=1)
        places = unravel_pytree(np.arange(columns.shape[1]), self.unknowns)
        return {
            "step": np.arange(len(rows)),
            "loss": {n: losses[:, self.names == n].sum(axis=1) for n in self.conditions},
            "unknowns": {name: columns[:, place.astype(int)] for name, place in places.items()},
        }

    def close(self, state: TrainState, loss_with: Callable[[Scales], Loss]) -> TrainState:
        """The state at which the run ends: this one, or after a failure the last finite one."""
        assert state.stop
        self.fetch()
        status, reason = state.stop
        # The rows show the θ from which each step started, but not where the last one ended.
        if not self.failure and state.batch.points:
            losses = loss_with(state.scales).losses(state.theta, state.batch.points)
            self.failure = None if np.isfinite(losses).all() else (state, state)
        if self.failure:
            before, after = self.failure
            if status is not Status.INTERRUPTED:
                status, reason = Status.NOT_FINITE, _locate(loss_with(before.scales), before, after)
            self.latest, self.failure = self.last_finite, None
            state = self.last_finite._replace(step=before.step)
        attempt = f", in attempt {state.attempt + 1}" if state.attempt else ""
        return state.stopped(reason + attempt, status)


def _locate(loss: Loss, before: TrainState, after: TrainState) -> str:
    """Name the condition, the step and the point at which a value was not finite."""
    for what in ("", "the gradient of "):
        for group in [group for group in loss.groups if group.is_squared or not what]:
            points = after.batch.points[group.label]
            with np.errstate(all="ignore"):
                values = (group.squared_gradients if what else group.evaluate)(before.theta, points)
                squares = values.astype(loss.model.dtype) ** (1 if what else 2)
            for component, row in np.argwhere(~np.isfinite(squares))[:1]:
                names = [name for name in points if name.isidentifier()]
                point = ", ".join(f"{n}={np.round(points[n][row], 12)!s:.60}" for n in names)
                return (
                    f"not finite: {what}condition {group.names[component]!r} is NaN or infinite "
                    f"at step {before.step}" + (f", at {point}" if group.is_squared else "")
                )
    return f"not finite: the loss or its gradient is NaN or infinite at step {before.step}"
