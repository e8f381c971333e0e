"""Conditions that trace without an error, but would be solved as something else, are refused.

Autodiff is exact at each point, so it cannot see a jump between two points, nor know how a column
of a table varies. And a network has values even where nothing trains it. To find such faults, each
condition is traced with a smooth stand-in for each field, and tried on a sample of its region.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from minipinn.backend import Array
from minipinn.discontinuities import find_jump, find_unmet_equality
from minipinn.engine.compiler import Program
from minipinn.engine.graph import placeholder, toposort
from minipinn.errors import warn
from minipinn.pinn.problem.names import Names
from minipinn.pinn.problem.scope import Formulas, Scope, opened, stand_ins
from minipinn.pinn.problem.terms import Term
from minipinn.regions import Region
from minipinn.regions.columns import Columns, keywords
from minipinn.regions.evaluation import amplified_outside, hard_bounds

ROWS = 1021
LEVEL = "level of "  # the name of a column that holds a stand-in's mean value begins so


def refuse_silent_faults(
    domain: Region, terms: Mapping[str, Term], names: Names, known: Formulas
) -> None:
    """Raise a ValueError that names the condition, the fault and the place."""
    bounds = dict(hard_bounds(domain))
    for term in terms.values():  # a network is trained wherever it has a condition
        for name, (low, high) in term.region.bounds.items():
            if name in bounds:
                bounds[name] = np.minimum(bounds[name][0], low), np.maximum(bounds[name][1], high)
    fields = [name for name, kind in names.kinds.items() if kind == "field"]
    gains = gain, earlier_gain = placeholder((), float), placeholder((), float)

    def stand_in(name: str, scope: Scope) -> Array:
        scales = {each: domain.scales.get(each, (0, 1)) for each in names.needs[name]}
        z = np.column_stack([(scope.per_point(scope[n]) - c) / h for n, (c, h) in scales.items()])
        frequencies = np.random.default_rng(fields.index(name)).uniform(1, 3, z.shape[1])
        own = {n: x for n, x in scope.coordinates.items() if n in names.reached([name])}
        return amplified_outside(scope[LEVEL + name] + np.sin(z @ frequencies), own, bounds, gain)

    formulas: Formulas = {**known, **{name: partial(stand_in, name) for name in fields}}
    for name, term in terms.items():
        points = term.region.sample(ROWS) | {LEVEL + field: np.full(ROWS, 2.0) for field in fields}
        inputs = stand_ins(points, ROWS, float)
        try:
            with opened(domain.coordinates, inputs, formulas) as scope:
                scope.gain = earlier_gain
                residuals: list[Any] = term.residuals(name, scope)
        except Exception:  # `solve` will meet the same error with the real networks, and explain it
            continue
        trial = TrialTrace(term.region, domain, scope, residuals, points, inputs, gains)
        if fault := trial.tabulated() or trial.equality() or trial.jump() or trial.extrapolation():
            raise ValueError(f"condition {name!r}: {fault}")
        if earlier_gain in set(toposort(residuals)) and (place := trial.changes_with(earlier_gain)):
            warn(f"condition {name!r}: at {place}, it uses a solution outside that one's domain")


@dataclass
class TrialTrace:
    """One condition, traced with the stand-ins. Each check describes its fault, or gives None."""

    region: Region
    domain: Region
    scope: Scope
    residuals: list[Any]
    points: Columns
    inputs: dict[str, Any]  # the placeholder for each column of the points
    gains: tuple[Any, Any]  # on a field outside its domain, and on an earlier solution outside its

    def __post_init__(self) -> None:
        self.fixed = dict.fromkeys(self.gains, 1.0)
        self.levels = [node for name, node in self.inputs.items() if name.startswith(LEVEL)]
        self.columns = {self.inputs[name]: column for name, column in self.points.items()}
        coordinates = set(self.scope.coordinates.values())
        self.derivatives = [each for each in self.scope.derivatives if each[1] in coordinates]

    def tabulated(self) -> str | None:
        parts = set(toposort([u for u, _, _ in self.derivatives]))
        for name in self.region.coordinates.keys() - self.domain.coordinates.keys():
            low, high = self.region.bounds.get(name, (0, 1))
            if self.scope[name] in parts and np.any(low != high):
                return (
                    f"d cannot see how the column {name!r} varies, and would take it as constant; "
                    "apply the product rule yourself, with its derivative as another column, or "
                    "give it as a function of the coordinates"
                )
        return None

    def equality(self) -> str | None:
        fills = self.region.dimension >= max(self.domain.dimension, 1)
        columns = {node: c for node, c in self.columns.items() if node not in set(self.levels)}
        others, rows = dict.fromkeys(self.levels, 2.0) | self.fixed, self.region.size or 0
        if rows <= ROWS and find_unmet_equality(self.residuals, columns, others, fills):
            return (
                "a test with == is true at no collocation point, so what it selects would be left "
                "out; spread a load over a narrow range, or give its place a condition of its own"
            )
        return None

    def jump(self) -> str | None:
        # A switch may also depend on a field, so half of the points take levels of any size.
        rng, columns = np.random.default_rng(0), dict(self.columns)
        for node in self.levels:
            wild = rng.choice([-1, 1], ROWS) * 10 ** rng.uniform(-6, 6, ROWS)
            columns[node] = np.where(rng.random(ROWS) < 0.5, wild, columns[node])
        # The rows of a table stand for the whole space between them.
        region = self.domain if self.region._has_table else self.region
        for found in find_jump(self.derivatives, columns, self.fixed, self.levels):
            point = {n: found[self.inputs[n]][None] for n in region.coordinates if n in self.inputs}
            if (region._has_table and not region.dimension) or region.contains(point).all():
                place = keywords({name: value[0].round(9) for name, value in point.items()})
                return (
                    f"d is taken across a jump, as at {place}, and would ignore it; pose the "
                    "equation on each side, with a field for each and conditions that join them, "
                    "or smooth the jump with np.tanh"
                )
        return None

    def extrapolation(self) -> str | None:
        if self.scope.moved and (place := self.changes_with(self.gains[0])):
            return (
                f"at reads a field outside the domain, as it does from {place}; supply the values "
                "there with np.where, as in np.where(t < 1, history, at(u, t=t - 1))"
            )
        return None

    def changes_with(self, gain: Any) -> str | None:
        """A point at which the residual changes with this gain, if there is one."""
        program = Program([*self.inputs.values(), *self.gains], self.residuals)
        before, after = (
            np.array(program(*self.points.values(), *(self.fixed | {gain: value}).values()))
            for value in (1.0, 1.5)
        )
        differs = (before != after) & ~(np.isnan(before) & np.isnan(after))
        for row in np.flatnonzero(differs.reshape(len(before), -1).any(axis=0))[:1]:
            names = [name for name in self.domain.coordinates if name in self.points]
            return keywords({name: self.points[name][row].round(9) for name in names})
        return None
