"""The function of a `where`, traced, so that a saved domain keeps its cut."""

from collections.abc import Callable
from contextlib import suppress
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from minipinn.engine import sweeps
from minipinn.engine.graph import INPUT, Node, as_input, as_node, placeholder
from minipinn.engine.values import finish
from minipinn.regions.columns import Columns, length
from minipinn.storage.fingerprints import graph_fingerprint
from minipinn.storage.graphs import custom_primitives, export_nodes, import_nodes
from minipinn.storage.schema import require_schema


class Predicate:
    """A graph from one point's coordinates to a value, which is called like the function."""

    __name__ = "<lambda>"

    def __init__(self, inputs: dict[str, Node], verdict: Node) -> None:
        self.inputs, self.verdict = inputs, verdict
        self.__signature__ = Signature([Parameter(n, Parameter.KEYWORD_ONLY) for n in inputs])

    @staticmethod
    def of(test: Callable[..., Any], points: Columns) -> "Predicate | None":
        """None unless the graph gives what the function does at these points."""
        inputs = {name: placeholder((1, *c.shape[1:]), float) for name, c in points.items()}
        with suppress(Exception):  # `where` takes any code, and not all code can be traced
            traced = Predicate(inputs, as_node(test(**inputs)))
            is_same = np.array_equal(traced(**points), test(**points))
            return traced if is_same and not custom_primitives([traced.verdict]) else None
        return None

    def __call__(self, **columns: Any) -> Any:
        stacks = {node: as_input(columns[name][:, None]) for name, node in self.inputs.items()}
        return finish(sweeps.batch([self.verdict], stacks, length(columns))[0][:, 0])

    def __reduce__(self) -> tuple[Any, ...]:
        return Predicate.from_data, (self.to_data(),)

    def _identity(self) -> str:
        return graph_fingerprint([self.verdict], self.inputs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Predicate) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def to_data(self) -> dict[str, Any]:
        entries, place = export_nodes([self.verdict, *self.inputs.values()])
        inputs = {name: place[node] for name, node in self.inputs.items()}
        return {"nodes": entries, "inputs": inputs, "verdict": place[self.verdict]}

    @staticmethod
    def from_data(data: Any) -> "Predicate":
        require_schema(data, {"nodes": [list]}, "where")
        nodes = import_nodes(data["nodes"], "float64", {})
        is_row = lambda n: type(n) is int and 0 <= n < len(nodes) and nodes[n].shape[:1] == (1,)
        schema = {"inputs": {str: is_row}, "verdict": is_row}
        require_schema(data, schema, "where")
        leaves = [number for number, node in enumerate(nodes) if node.op is INPUT]
        if sorted(data["inputs"].values()) != leaves or not all(
            map(str.isidentifier, data["inputs"])
        ):
            raise ValueError("each input of a where must be one coordinate")
        return Predicate({n: nodes[i] for n, i in data["inputs"].items()}, nodes[data["verdict"]])
