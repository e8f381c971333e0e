"""From a state of training to what the user is handed: a report, and a solution."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minipinn.estimate.result import ErrorEstimate
from minipinn.optim.base import Status, Stop
from minipinn.pinn.assess.jumps import jumps_at_the_boundary
from minipinn.pinn.assess.report import Report, assess
from minipinn.pinn.groups import Group
from minipinn.pinn.hooks.history import History
from minipinn.pinn.hooks.validation import Best, Validate, is_validated
from minipinn.pinn.loss import Loss
from minipinn.pinn.model import Scales
from minipinn.pinn.random_features import RandomFeatures
from minipinn.pinn.solution.exported import ExportedGraph
from minipinn.pinn.solution.solution import Solution
from minipinn.pinn.train import TrainState
from minipinn.regions import NORMAL
from minipinn.regions.columns import Columns, joined, pick
from minipinn.storage.fingerprints import fingerprint


class Evaluator:
    """Compiled programs hold their scales, so it keeps a set for each choice of those."""

    def __init__(self, unscaled: Loss, net: Any) -> None:
        self.unscaled, self.net = unscaled, net
        self._made: dict[tuple[str, str], Any] = {}
        self._latest: tuple[Scales | None, str] = None, ""  # scales, and their fingerprint

    def loss(self, scales: Scales) -> Loss:
        return self._once("loss", scales, lambda: self.unscaled.rescaled(scales))

    def features(self, scales: Scales) -> RandomFeatures:
        return self._once("features", scales, lambda: RandomFeatures(self.loss(scales).model))

    def graph(self, scales: Scales) -> ExportedGraph:
        return self._once("graph", scales, lambda: ExportedGraph.of(self.loss(scales).model))

    def _once(self, kind: str, scales: Scales, make: Callable[[], Any]) -> Any:
        if scales is not self._latest[0]:
            self._latest = scales, fingerprint(scales)
        if (key := (kind, self._latest[1])) not in self._made:
            self._made[key] = make()
        return self._made[key]

    def report(self, state: TrainState, validate: Validate) -> Report:
        """The report on the best parameters so far."""
        now = self.loss(state.scales)
        best: Best = (state if is_validated(state) else validate(state, now)).hook_state["best"]
        loss, points = self.loss(best["scales"]), validate.points
        latest = [now.losses(state.theta, each) for each in (state.batch.points or points, points)]
        jumps = jumps_at_the_boundary(loss, best["theta"], points, best["val_losses"])
        losses = [best["train_losses"], best["val_losses"]]
        theta = loss.backend.fetch(best["theta"])
        return assess(self.features(best["scales"]), loss.names, theta, losses, latest, jumps)

    def solution(self, state: TrainState, validate: Validate, history: History) -> Solution:
        state = validate(state, self.loss(state.scales))
        best: Best = state.hook_state["best"]
        loss = self.loss(best["scales"])
        model, theta = loss.model, np.array(loss.backend.fetch(best["theta"]))
        params, problem, terms = model.params(theta), model.problem, model.problem._terms
        groups: dict[str, list[Group]] = {}
        for group in loss.groups if state.batch.points else []:
            groups.setdefault(", ".join(map(problem._label, group.terms)), []).append(group)
        points = lambda parts: _joined([_users_own(state.batch.points[g.label]) for g in parts])
        stated, asked = problem._stated, {name for term in terms.values() for name in term.asks()}
        measurements: dict[str, list[Columns]] = {}
        for term in terms.values():
            for name, table in term.measurements().items():
                measurements.setdefault(name, []).append(table)
        status, reason = state.stop or Stop(Status.TRAINING, "still training")
        unknowns = model.learnt(theta)
        return Solution(
            params=params["networks"],
            unknowns=unknowns,
            history=history.as_dict(state.step),
            stop_reason=reason,
            status=status,
            _domain=problem.domain,
            _fields=list(stated.fields),
            _graph=self.graph(best["scales"]),
            _theta=theta,
            _scales=model.scales,
            _report=self.report(state, validate),
            _estimate=ErrorEstimate.absent(
                problem.fields, unknowns, "training has not run to its end"
            ),
            _points={label: points(parts) for label, parts in groups.items()},
            _tables=[label for label, parts in groups.items() if parts[0].region._is_supplied],
            _interior=[name for name, t in stated.terms.items() if t.region == problem.domain],
            _measurements=measurements,
            _rows=min(4096, 4 * min(group.rows for group in loss.groups)),
            _asked=sorted(
                asked | {n for n, field in stated.fields.items() if field.owner in asked}
            ),
            _net=self.net,
        )


def _joined(tables: list[Columns]) -> Columns:
    shared = [name for name in tables[0] if all(name in table for table in tables)]
    return joined([pick(table, shared) for table in tables])


def _users_own(columns: Columns) -> Columns:
    """The columns without those that we added, whose names no function could ask for."""
    return {name: c for name, c in columns.items() if name.removeprefix(NORMAL).isidentifier()}
