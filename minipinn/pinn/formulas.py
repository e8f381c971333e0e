"""A solution as pure mathematics: its graph at a single point, free of the user's code.

The batch sweep turns one point into any number of them. So this one graph serves to predict, to
differentiate, to stand inside another problem's condition, and to be saved.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from minipinn.backend import Array
from minipinn.engine import primitives as p
from minipinn.engine import sweeps
from minipinn.engine.derivative import derivative_mode
from minipinn.engine.families import cast
from minipinn.engine.graph import CONSTANT, INPUT, Node, as_node, placeholder, toposort
from minipinn.engine.pointwise import mixing
from minipinn.engine.tree import tree_leaves
from minipinn.pinn.archive import Refused
from minipinn.pinn.conditions import Condition
from minipinn.pinn.forms import require_form
from minipinn.pinn.model import Model
from minipinn.pinn.problem import PROBE_POINTS
from minipinn.pinn.saved_nodes import rebuild
from minipinn.pinn.scope import opened, stand_ins

MAX_ELEMENTS = 2**28  # in all the nodes of a loaded graph, at one point


@dataclass(frozen=True)
class Formulas:
    theta: Node
    inputs: dict[str, Node]  # the coordinates and other columns, each with one row
    values: dict[str, Node]  # fields and definitions
    conditions: dict[str, list[Node]]  # residuals, in the user's units
    hidden: dict[str, list[Node]]  # the layers behind each field

    @classmethod
    def of(cls, model: Model) -> "Formulas":
        problem, theta = model.problem, placeholder((model.size,), model.dtype)
        coordinates, recipes = problem.domain.coordinates, model.recipes(model.params(theta))
        names = _pointwise_names(model, recipes)
        inputs = stand_ins(_domain_point(model), 1, model.dtype)
        with derivative_mode("forward"):
            with opened(coordinates, inputs, recipes) as scope:
                values = {name: scope.per_point(scope[name]) for name in names}
                layers = {name: scope.hidden.get(scope[name], list)() for name in problem.fields}
            conditions = {}
            for name, term in problem._terms.items():
                if isinstance(term, Condition):
                    columns = stand_ins(term.region.sample(1), 1, model.dtype)
                    inputs = inputs | {key: c for key, c in columns.items() if key not in inputs}
                    with opened(
                        coordinates, {key: inputs[key] for key in columns}, recipes
                    ) as scope:
                        conditions[name] = term.results(name, scope)
        return cls(theta, inputs, values, conditions, layers)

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
        """The graph as a list of nodes, each of which refers to earlier ones by position."""
        nodes = toposort([self.theta, *self.inputs.values(), *self._outputs()])
        own = {node.op for node in nodes if isinstance(node.op, p.Custom)}
        if len({op.name for op in own}) < len(own):
            raise ValueError("two primitives of your own share a name; give elementwise a name=")
        place = {node: number for number, node in enumerate(nodes)}

        def entry(node: Node) -> list[Any]:
            if node.op is CONSTANT:
                return ["constant", node.value]
            if node.op is INPUT:
                return ["input", list(node.shape)]
            kind = "custom" if node.op in own else "call"
            return [kind, node.op.name, [place[arg] for arg in node.args], node.settings]

        return {
            "dtype": self.theta.dtype.name,
            "nodes": [entry(node) for node in nodes],
            "theta": place[self.theta],
            "inputs": {name: place[node] for name, node in self.inputs.items()},
            "values": {name: place[node] for name, node in self.values.items()},
            "conditions": {n: [place[r] for r in parts] for n, parts in self.conditions.items()},
            "hidden": {n: [place[h] for h in layers] for n, layers in self.hidden.items()},
        }

    @classmethod
    def from_data(cls, data: dict[str, Any], custom: Mapping[str, Any]) -> "Formulas":
        """Undo `to_data`. A graph that does not fit together fails here, and not later."""
        data = {"hidden": {}} | data  # the earliest files have none
        is_dtype = lambda name: isinstance(name, str) and name in ("float32", "float64")
        require_form(data, {"dtype": is_dtype, "nodes": [list]}, "formulas")
        nodes: list[Node] = []
        elements = 0
        for entry in data["nodes"]:
            nodes.append(rebuild(entry, nodes, data["dtype"], custom))
            elements += prod(filter(None, nodes[-1].shape))  # an empty axis must not hide the rest
            if elements > MAX_ELEMENTS:
                raise Refused(f"too large: its graph has over {MAX_ELEMENTS:,} elements")

        is_node = lambda n: type(n) is int and 0 <= n < len(nodes)
        is_row = lambda n: is_node(n) and nodes[n].shape[:1] == (1,)
        form = {"theta": is_node, "inputs": {str: is_row}, "values": {str: is_row}}
        form |= {"conditions": {str: [is_row]}, "hidden": {str: [is_node]}}
        require_form(data, form, "formulas")
        named = [data["theta"], *data["inputs"].values()]
        if sorted(named) != [number for number, node in enumerate(nodes) if node.op is INPUT]:
            raise ValueError("each input of its graph must be the parameters or one column")
        return cls(
            nodes[data["theta"]],
            {name: nodes[number] for name, number in data["inputs"].items()},
            {name: nodes[number] for name, number in data["values"].items()},
            *(
                {name: [nodes[n] for n in numbers] for name, numbers in data[part].items()}
                for part in ("conditions", "hidden")
            ),
        )

    def _outputs(self) -> list[Node]:
        return tree_leaves([self.values, self.conditions, self.hidden])


def _domain_point(model: Model) -> dict[str, np.ndarray]:
    return {name: np.zeros((1, *shape)) for name, shape in model.problem.domain.coordinates.items()}


def _pointwise_names(model: Model, recipes: Any) -> list[str]:
    """The fields, and those definitions that have a value of their own at each point."""
    problem, names = model.problem, []
    columns = stand_ins(_domain_point(model), PROBE_POINTS, model.dtype)
    with opened(problem.domain.coordinates, columns, recipes) as scope:
        for name in [*problem.fields, *problem.definitions]:
            if problem._names.is_everywhere(name):
                value = scope[name]
                if not isinstance(value, tuple | list | dict):
                    node = scope.per_point(value)
                    mixes = mixing(toposort([node]), columns.values(), [node])
                    names += [name] if len(node) == PROBE_POINTS and not mixes else []
    return names
