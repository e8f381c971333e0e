"""Conditions that trace without an error, but would be solved as something else, are refused.

Autodiff is exact at each point, so it cannot see a jump between two points, nor know how a column
of a table varies. And a network has values even where nothing trains it. To find such faults, each
condition is traced with a smooth stand-in for each field, and tried on a sample of its region.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from minipinn.backend import Array
from minipinn.discontinuities import find_jump, find_unmet_equality
from minipinn.engine.compiler import Program
from minipinn.engine.graph import placeholder, toposort
from minipinn.errors import warn
from minipinn.pinn.problem.names import Names
from minipinn.pinn.problem.scope import (
    Formulas,
    Scope,
    amplified_outside,
    hard_bounds,
    opened,
    stand_ins,
)
from minipinn.pinn.problem.terms import Term
from minipinn.regions import Region
from minipinn.regions.columns import Columns, keywords

ROWS = 1021
LEVEL = "level of "  # the name of a column that holds a stand-in's mean value begins so


def refuse_silent_faults(
    domain: Region,
    terms: Mapping[str, Term],
    names: Names,
    unknowns: Columns,
    definitions: Formulas,
) -> None:
    """Raise a ValueError that names the condition, the fault and the place."""
    bounds = dict(hard_bounds(domain))
    for term in terms.values():  # a network is trained wherever it has a condition
        for name, (low, high) in term.region.bounds.items():
            if name in bounds:
                bounds[name] = np.minimum(bounds[name][0], low), np.maximum(bounds[name][1], high)
    fields = [name for name, kind in names.kinds.items() if kind == "field"]
    gain, earlier_gain = placeholder((), float), placeholder((), float)

    def stand_in(name: str, scope: Scope) -> Array:
        inputs = [scope.per_point(scope[each]) for each in names.needs[name]]
        scales = [domain.scales.get(each, (0, 1)) for each in names.needs[name]]
        z = np.column_stack(
            [(x - centre) / half for x, (centre, half) in zip(inputs, scales, strict=True)]
        )
        frequencies = np.random.default_rng(fields.index(name)).uniform(1, 3, z.shape[1])
        own = {n: x for n, x in scope.coordinates.items() if n in names.reached([name])}
        return amplified_outside(scope[LEVEL + name] + np.sin(z @ frequencies), own, bounds, gain)

    formulas = {**definitions, **{name: partial(stand_in, name) for name in fields}}
    formulas |= {name: partial(lambda c, scope: c, guess) for name, guess in unknowns.items()}
    for name, term in terms.items():
        points = term.region.sample(ROWS) | {LEVEL + field: np.full(ROWS, 2.0) for field in fields}
        inputs = stand_ins(points, ROWS, float)
        try:
            with opened(domain.coordinates, inputs, formulas) as scope:
                scope.gain = earlier_gain
                residuals = term.residuals(name, scope)
        except Exception:  # `solve` will meet the same error with the real networks, and explain it
            continue
        trial = Trial(term, domain, scope, residuals, points, inputs, [gain, earlier_gain])
        if fault := trial.tabulated() or trial.equality() or trial.jump() or trial.extrapolation():
            raise ValueError(f"condition {name!r}: {fault}")
        if earlier_gain in set(toposort(residuals)) and (place := trial.changes_with(earlier_gain)):
            warn(f"condition {name!r}: at {place}, it uses a solution outside that one's domain")


class Trial:
    """One condition, traced with the stand-ins. Each check describes its fault, or gives None."""

    def __init__(
        self, term: Term, domain: Region, scope: Scope, residuals: list[Any], points: Columns,
        inputs: dict[str, Any], gains: list[Any],
    ) -> None:  # fmt: skip
        self.region, self.domain, self.scope, self.residuals = term.region, domain, scope, residuals
        self.points, self.inputs, self.gains = points, inputs, gains
        self.fixed = dict.fromkeys(gains, 1.0)
        coordinates = set(scope.coordinates.values())
        self.derivatives = [(u, x, order) for u, x, order in scope.derivatives if x in coordinates]

    def tabulated(self) -> str | None:
        parts = set(toposort([u for u, _, _ in self.derivatives]))
        for name in self.region.coordinates.keys() - self.domain.coordinates.keys():
            if self.scope[name] in parts and np.any(
                np.subtract(*self.region.bounds.get(name, (0, 1)))
            ):
                return (
                    f"d cannot see how the column {name!r} varies, and would take it as constant; "
                    "apply the product rule yourself, with its derivative as another column, or "
                    "give it as a function of the coordinates"
                )
        return None

    def equality(self) -> str | None:
        fills = self.region.dimension >= max(self.domain.dimension, 1)
        columns = {self.inputs[n]: c for n, c in self.points.items() if not n.startswith(LEVEL)}
        others = {node: 2.0 for name, node in self.inputs.items() if name.startswith(LEVEL)}
        if (self.region.size or 0) <= ROWS and find_unmet_equality(
            self.residuals, columns, others | self.fixed, fills
        ):
            return (
                "a test with == is true at no collocation point, so what it selects would be left "
                "out; spread a load over a narrow range, or give its place a condition of its own"
            )
        return None

    def jump(self) -> str | None:
        # A switch may also depend on a field, so half of the points take levels of any size.
        rng, columns = np.random.default_rng(0), {}
        for name, column in self.points.items():
            wild = rng.choice([-1, 1], ROWS) * 10 ** rng.uniform(-6, 6, ROWS)
            is_wild = name.startswith(LEVEL) and rng.random(ROWS) < 0.5
            columns[self.inputs[name]] = (
                np.where(is_wild, wild, column) if name.startswith(LEVEL) else column
            )
        levels = [node for name, node in self.inputs.items() if name.startswith(LEVEL)]
        # The rows of a table stand for the whole space between them.
        region = self.domain if self.region._has_table else self.region
        for found in find_jump(self.derivatives, columns, self.fixed, levels):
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
