"""Watching a run: the progress bar, and what a callback is given."""

import sys
from collections.abc import Callable
from time import monotonic
from typing import Any

from tqdm import tqdm

from minipinn.errors import printable
from minipinn.pinn.history import History
from minipinn.pinn.solution import Solution


class Progress:
    """What `callback` receives after each step. It may return True to stop training.

    step, seconds       how far training has come
    seed                of the run, which tells those of `solve_many` apart
    losses, unknowns    by name, as in the history
    solution            the solution at this step's parameters, built when asked for
    """

    def __init__(
        self, step: int, seconds: float, seed: int, history: History, build: Callable[[], Solution]
    ):
        self.step, self.seconds, self.seed = step, seconds, seed
        self._history, self._build = history, build

    @property
    def losses(self) -> dict[str, float]:
        return self._history.latest()[0]

    @property
    def unknowns(self) -> dict[str, Any]:
        return self._history.latest()[1]

    @property
    def solution(self) -> Solution:
        return self._build()


class Bar:
    """One line of plain text on standard output, which terminals and notebooks both redraw."""

    def __init__(self, shown: bool) -> None:
        watched = sys.stdout.isatty() or "ipykernel" in sys.modules
        self._pause = 0.2 if watched else 10.0  # a log file keeps every redraw
        self._due = 0.0 if shown else float("inf")
        self._line = tqdm(
            total=1.0,
            bar_format="{percentage:3.0f}%|{bar:10}| {elapsed} {desc}",
            file=sys.stdout,
            disable=not shown,
        )

    def is_due(self) -> bool:
        return monotonic() >= self._due

    def show(self, fraction: float, label: str, progress: Progress) -> None:
        if self._line.disable:
            return
        values = [f"{name}={loss:.1e}" for name, loss in progress.losses.items()]
        values += [f"{name}={c:.5g}" for name, c in progress.unknowns.items() if not c.ndim]
        self._line.n = min(fraction, 1.0)
        self._line.set_description_str(
            printable(f"{label} step {progress.step}: {' '.join(values)}")
        )
        self._due = monotonic() + self._pause

    def close(self) -> None:
        self._line.close()
