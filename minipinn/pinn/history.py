"""The record of every step."""

from typing import Any

import numpy as np

from minipinn.backend import CPU
from minipinn.engine.tree import unravel_pytree
from minipinn.pinn.loss import Loss
from minipinn.pinn.training import Run

UNFETCHED_STEPS = 100  # on a device, records wait there, since each transfer stalls it


class History:
    """Row k is the objective's record at the parameters from which step k started."""

    def __init__(self, loss: Loss, start: Run, rows: np.ndarray | None = None) -> None:
        self.loss = loss
        self.unknowns = loss.model.like["unknowns"]
        self.width = len(loss.names) + sum(value.size for value in self.unknowns.values())
        self._rows: list[np.ndarray] = [] if rows is None else list(rows)
        self._waiting: list[tuple[Run, Run]] = []
        self.last_finite = start  # the latest run whose own loss is known to be finite
        self.failure: tuple[Run, Run] | None = None  # before and after a step that was not finite

    def add(self, before: Run, after: Run) -> None:
        self._waiting.append((before, after))
        if self.loss.backend is CPU or len(self._waiting) >= UNFETCHED_STEPS:
            self.fetch()

    def extend(self, last: Run, records: np.ndarray) -> None:
        """Add the finite records of several steps, of which the last started from `last`."""
        self.fetch()
        self._rows[last.step + 1 - len(records) :] = records[:, : self.width].copy()
        self.last_finite = last

    def fetch(self) -> None:
        if not self._waiting:
            return
        records = [after.state.extra for _, after in self._waiting if after.state]
        fetched = self.loss.backend.fetch(self.loss.backend.xp.stack(records))
        for (before, after), row in zip(self._waiting, fetched, strict=True):
            if self.failure or not np.isfinite(row).all():
                self.failure = self.failure or (before, after)
                break
            self._rows[before.step :] = [row[: self.width]]
            self.last_finite = before
        self._waiting = []

    def table(self, steps: int) -> np.ndarray:
        self.fetch()
        return np.array(self._rows[:steps], float).reshape(-1, self.width)

    def latest(self) -> tuple[dict[str, float], dict[str, Any]]:
        """The losses by condition, and the unknowns, at the last step."""
        self.fetch()
        row = self._rows[-1].astype(float) if self._rows else np.full(self.width, np.nan)
        named = self._named(row[None])
        losses = {name: float(values[0]) for name, values in named["loss"].items()}
        return losses, {name: values[0] for name, values in named["unknowns"].items()}

    def as_dict(self, steps: int) -> dict[str, Any]:
        rows = self.table(steps)
        return {"step": np.arange(len(rows))} | self._named(rows)

    def _named(self, rows: np.ndarray) -> dict[str, Any]:
        names = np.array(self.loss.names)
        losses, columns = rows[:, : len(names)], rows[:, len(names) :]
        places = unravel_pytree(np.arange(columns.shape[1]), self.unknowns)
        return {
            "loss": {
                n: losses[:, names == n].sum(axis=1) for n in self.loss.model.problem.conditions
            },
            "unknowns": {name: columns[:, place.astype(int)] for name, place in places.items()},
        }

    def explain_failure(self) -> str:
        """Name the condition, the step and the point at which a value was not finite."""
        assert self.failure
        before, after = self.failure
        loss = self.loss
        for what, look in (("", loss.residuals), ("the gradient of ", loss.squared_gradients)):
            for group, columns in zip(loss.groups, after.points or [], strict=True):
                if what and group.is_penalty:
                    continue
                with np.errstate(all="ignore"):
                    values = look(group, before.theta, columns).astype(loss.model.dtype)
                    faults = np.argwhere(~np.isfinite(values if what else values**2))
                for result, row in faults[:1]:
                    names = [name for name in columns if name.isidentifier()]
                    point = ", ".join(f"{n}={np.round(columns[n][row], 12)!s:.60}" for n in names)
                    return (
                        f"not finite: {what}condition {group.names[result]!r} is NaN or infinite "
                        f"at step {before.step}" + ("" if group.is_penalty else f", at {point}")
                    )
        return f"not finite: the loss or its gradient is NaN or infinite at step {before.step}"
