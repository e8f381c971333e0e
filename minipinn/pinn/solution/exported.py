"""The exported graph of a solution: what it computes at one point, free of the user's code.

The batch sweep turns one point into any number of them. So this one graph serves to predict, to
differentiate, to stand inside another problem's condition, and to be saved.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from minipinn.backend import Array
from minipinn.engine import sweeps
from minipinn.engine.derivative import derivative_mode
from minipinn.engine.families import cast
from minipinn.engine.graph import Node, as_node, placeholder, toposort
from minipinn.engine.pointwise import mixing
from minipinn.engine.primitives import Custom
from minipinn.engine.tree import tree_leaves
from minipinn.pinn.model import Model
from minipinn.posing import PROBE_POINTS, Scope, opened, stand_ins
from minipinn.regions import Region
from minipinn.storage import graphs


@dataclass(frozen=True)
class ExportedGraph:
    theta: Node
    inputs: dict[str, Node]  # the coordinates and other columns, each with one row
    values: dict[str, Node]  # fields and definitions
    conditions: dict[str, list[Node]]  # residuals, in the user's units
    hidden: dict[str, list[Node]]  # the layers behind each field
    errors: dict[str, Node]  # the estimated error of some values, at the point

    @classmethod
    def of(cls, model: Model) -> "ExportedGraph":
        theta: Any = placeholder((model.size,), model.dtype)
        params, names = model.params(theta), _pointwise_names(model, theta)
        stated = model.problem._stated
        inputs, conditions = _domain_stand_ins(model, 1), dict[str, Any]()
        with derivative_mode("forward"):
            with _scope(model, params, inputs) as scope:
                values: Any = {name: scope.per_point(scope[name]) for name in names}
                layers: Any = {
                    name: scope.hidden.get(scope[name], list)() for name in stated.fields
                }
            for name, term in stated.terms.items():
                if term.is_exact:
                    columns = model.stand_ins(term.region, 1)
                    inputs = inputs | {key: c for key, c in columns.items() if key not in inputs}
                    with model.scope(params, {key: inputs[key] for key in columns}) as scope:
                        conditions[name] = term.residuals(name, scope)
                    if (origin := stated.origins[name]) != name:
                        conditions[origin] = conditions.get(origin, []) + conditions[name]
        return cls(theta, inputs, values, conditions, layers, {})

    def with_errors(self, reference: Model, shift: np.ndarray, names: list[str]) -> "ExportedGraph":
        """The errors are differences from a better model, whose θ is this one's plus the shift."""
        params: Any = reference.params(self.theta + shift)
        inputs: Any = {name: self.inputs[name] for name in reference.problem.domain.coordinates}
        with derivative_mode("forward"), _scope(reference, params, inputs) as scope:
            known = [name for name in names if name in self.values]
            errors = {name: self.values[name] - scope.per_point(scope[name]) for name in known}
        return replace(self, errors=errors)

    def needs(self, outputs: Iterable[Node]) -> list[str]:
        """The columns on which these outputs depend."""
        used = set(toposort(outputs))
        return [name for name, node in self.inputs.items() if node in used]

    def on(self, outputs: Sequence[Node], theta: Array, columns: Mapping[str, Any]) -> list[Any]:
        """The outputs at each row of the traced `columns`."""
        count = len(next(iter(columns.values())))
        given = {self.inputs[name]: columns[name] for name in self.inputs if name in columns}
        stacks = {x: cast(as_node(column), x.dtype)[:, None] for x, column in given.items()}
        fixed = sweeps.substitute(outputs, {self.theta: as_node(theta)})
        return [stack[:, 0] for stack in sweeps.batch(fixed, stacks, count)]

    def to_data(self) -> dict[str, Any]:
        return graphs.export_graph(vars(self))

    @classmethod
    def from_data(cls, data: dict[str, Any], custom: Mapping[str, Custom]) -> "ExportedGraph":
        return cls(**graphs.import_graph(data, custom))

    def primitives(self) -> dict[str, Custom]:
        """Those that the user made with `elementwise`, by name."""
        return graphs.custom_primitives(tree_leaves(vars(self)))


def _scope(model: Model, params: Any, points: Any) -> AbstractContextManager[Scope]:
    """As the model's own, but a field is NaN outside the region on which it lives."""

    def masked(formula: Any, region: Region, scope: Scope) -> Array:
        return formula(scope) * np.where(region.contains(scope.coordinates), 1.0, np.nan)

    formulas, domain = dict(model.formulas(params)), model.problem.domain
    for name, (_, _, region, _) in model.problem._stated.fields.items():
        formulas[name] = (
            formulas[name] if region == domain else partial(masked, formulas[name], region)
        )
    return opened(domain, points, formulas)


def _domain_stand_ins(model: Model, count: int) -> dict[str, Any]:
    shapes = model.problem.domain.coordinates
    return stand_ins({name: np.zeros((1, *shapes[name])) for name in shapes}, count, model.dtype)


def _pointwise_names(model: Model, theta: Array) -> list[str]:
    """The fields, and those definitions that have a value of their own at each point."""
    problem, names, columns = model.problem, [], _domain_stand_ins(model, PROBE_POINTS)
    with model.scope(model.params(theta), columns) as scope:
        for name in {**problem.fields, **problem._stated.fields, **problem.definitions}:
            if problem._names.is_everywhere(name) or name in problem._stated.fields:
                value = scope[name]
                if not isinstance(value, tuple | list | dict):
                    node: Any = scope.per_point(value)
                    mixes = mixing(toposort([node]), columns.values(), [node])
                    names += [name] if len(node) == PROBE_POINTS and not mixes else []
    return names
