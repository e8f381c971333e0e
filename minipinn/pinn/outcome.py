"""From a run in progress to what the user is handed: a report, and a solution."""

from typing import Any

import numpy as np

from minipinn.engine.tree import tree_map
from minipinn.pinn.formulas import Formulas
from minipinn.pinn.history import History
from minipinn.pinn.jumps import jumping
from minipinn.pinn.observations import Measured
from minipinn.pinn.report import Report, assess
from minipinn.pinn.sketch import Sketch
from minipinn.pinn.solution import Solution
from minipinn.pinn.training import Run, Trainer
from minipinn.regions import NORMAL
from minipinn.regions.columns import Columns


class Outcome:
    def __init__(
        self, trainer: Trainer, history: History, sketch: Sketch, formulas: Formulas
    ) -> None:
        self.trainer, self.history, self.sketch = trainer, history, sketch
        self.loss, self.model = trainer.loss, trainer.loss.model
        self.formulas = formulas

    def report(self, run: Run) -> Report:
        """On the best parameters of a run that has been judged."""
        assert run.best
        trainer, (theta, fresh, training) = self.trainer, run.best
        sets = (run.points or trainer.fresh, trainer.fresh)
        latest = [trainer.losses(run.theta, points) for points in sets]
        jumps = jumping(self.loss, theta, trainer.fresh, fresh)
        theta = self.loss.backend.fetch(theta)
        return assess(self.sketch, self.loss.names, theta, [training, fresh], latest, jumps)

    def solution(self, run: Run, reason: str, steps: int) -> Solution:
        run = self.trainer.judged(run)
        assert run.best
        model, theta = self.model, np.array(self.loss.backend.fetch(run.best[0]))
        params, problem = model.params(theta), model.problem
        batches = zip(self.loss.groups, run.points or [], strict=False)
        return Solution(
            params=params["networks"],
            unknowns=tree_map(lambda c: c if c.ndim else float(c), model.unknowns(params)),
            history=self.history.as_dict(steps),
            stop_reason=reason,
            _domain=problem.domain,
            _fields=list(problem.fields),
            _formulas=self.formulas,
            _theta=theta,
            _scales=model.scales,
            _report=self.report(run),
            _points={", ".join(group.terms): _users_own(columns) for group, columns in batches},
            _interior=[n for n, term in problem._terms.items() if term.region == problem.domain],
            _measurements=self._measurements(),
            _rows=min(4096, 4 * min(group.rows for group in self.loss.groups)),
            _asked=sorted({name for term in problem._terms.values() for name in term.asks()}),
            _net=model.net,
        )

    def _measurements(self) -> dict[str, list[Any]]:
        measurements: dict[str, list[Any]] = {}
        for term in self.model.problem._terms.values():
            if isinstance(term, Measured):
                for name in term.observed:
                    measurements.setdefault(name, []).append(term.measurements(name))
        return measurements


def _users_own(columns: Columns) -> Columns:
    """Without our bookkeeping columns, whose names no function could ask for."""
    return {name: c for name, c in columns.items() if name.removeprefix(NORMAL).isidentifier()}
