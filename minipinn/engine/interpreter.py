"""The plain way to run a graph: one node at a time, each into a new array.

It is the oracle against which the compiler is tested.
"""

from collections.abc import Sequence

import numpy as np

from minipinn.backend import Array, Backend, backend_of, memory_errors_explained
from minipinn.engine import primitives as p
from minipinn.engine.graph import Node, toposort


@memory_errors_explained()
def interpret(outputs: Sequence[Node]) -> list[Array]:
    """The value of each output."""
    nodes = toposort(outputs)
    known = {node: node.value for node in nodes if node.value is not None}
    backend = backend_of(*known.values())
    values = {node: backend.put(value) for node, value in known.items()}
    for node in nodes:
        if node not in values:
            values[node] = compute(backend, node, [values[arg] for arg in node.args])
    return [backend.result(values[output]) for output in outputs]


def compute(backend: Backend, node: Node, arrays: Sequence[Array]) -> Array:
    """The value of one node, from those of its arguments."""
    if node.op.is_copy:
        return arrays[0]
    if is_view(node):
        return backend.view(node.op.name, arrays[0], **node.settings)
    out = backend.empty(*layout(node))
    with np.errstate(all="ignore"):  # a branch that `where` discards may hold NaN
        node.op.bind(backend, node, arrays, out)()
    return out


def is_view(node: Node) -> bool:
    """Whether the node only reads its argument's memory another way."""
    if node.op is p.reshape:
        before, after = ([n for n in x.shape if n != 1] for x in (node.args[0], node))
        return before == after or len(before) <= 1
    return node.op in (p.broadcast, p.swap, p.slice_along)


def owner(node: Node) -> Node:
    """The node whose memory this one is, or is a view of."""
    while is_view(node):
        (node,) = node.args
    return node


def layout(node: Node) -> tuple[tuple[int, ...], np.dtype, str]:
    """The shape, dtype and memory order of the node's buffer. `reshape` counts in C order."""
    return node.shape, node.dtype, "C" if node.op is p.reshape else "F"
