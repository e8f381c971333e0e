"""Take each sum as early as linearity allows: Σₖ (Aₖ W) = (Σₖ Aₖ) W, and Σₖ s Aₖ = s Σₖ Aₖ.

A Laplacian in 100 dimensions carries 100 second derivatives through every layer, only to add
them up at the end. They pass through nothing but linear operations, so their sum can travel in
their place. That halves the matrix products.
"""

from collections.abc import Sequence

from minipinn.engine import primitives as p
from minipinn.engine.graph import Node, toposort

Axis = int | None  # along which a node is wanted only as a sum; None if it is wanted whole


def sum_early(outputs: Sequence[Node]) -> list[Node]:
    """The same values, without computing any linear node of which only a sum is needed.

    >>> import numpy as np
    >>> from minipinn.engine.graph import placeholder
    >>> stack, matrix = placeholder((100, 8, 4), float), placeholder((4, 4), float)
    >>> (y,) = sum_early([np.sum(stack @ matrix, axis=0)])
    >>> [x.shape for x in toposort([y]) if x.op is p.matmul]
    [(1, 8, 4)]
    """
    nodes = toposort(outputs)
    if all(node.ndim <= 2 for node in nodes):  # without a stack there is little to gain
        return list(outputs)

    # From the outputs back: what does each node want of its arguments?
    wanted: dict[Node, Axis] = dict.fromkeys(outputs)
    asks: dict[Node, list[Axis]] = {}
    summed = set()  # the nodes that give way to their sums
    for node in reversed(nodes):
        axis = wanted[node]
        if axis is not None and (passed := _passed_on(node, axis)):
            summed.add(node)
            asks[node] = passed
        else:
            own = node.settings["axis"] if node.op is p.sum_along else None
            asks[node] = [own] * len(node.args)
        for arg, asked in zip(node.args, asks[node], strict=True):
            wanted[arg] = asked if wanted.get(arg, asked) == asked else None

    new: dict[Node, Node] = {}
    for node in nodes:
        args = [
            new[arg] if axis is None or arg in summed else p.sum_along.node(new[arg], axis=axis)
            for arg, axis in zip(node.args, asks[node], strict=True)
        ]
        if node.op is p.sum_along and node not in summed:
            new[node] = args[0]
        elif node in summed and "shape" in node.settings:
            new[node] = node.op.node(*args, shape=p.resized(node.shape, wanted[node] or 0, 1))
        else:
            unchanged = all(a is b for a, b in zip(args, node.args, strict=True))
            new[node] = node if unchanged else node.op.node(*args, **node.settings)
    return [new[output] for output in outputs]


def _passed_on(node: Node, axis: int) -> list[Axis] | None:
    """The sums of its arguments from which the node's own sum follows, if there are any."""
    op, length = node.op, node.shape[axis]
    if length == 1:
        return None
    if op is p.swap:
        first, second = node.settings["axes"]
        return [{first: second, second: first}.get(axis, axis)]
    if op is p.reshape:  # if it only adds or drops axes of length one, the others keep their order
        before, after = (
            {i: x.shape[i] for i in range(-x.ndim, 0) if x.shape[i] != 1}
            for x in (node.args[0], node)
        )
        same = list(before.values()) == list(after.values())
        return [list(before)[list(after).index(axis)]] if same else None
    varies = [x.ndim >= -axis and x.shape[axis] == length for x in node.args]
    if op in (p.add, p.subtract, p.negative, p.derivative, p.broadcast):
        is_linear = all(varies)
    elif op in (p.concatenate, p.slice_along, p.pad, p.sum_along):
        is_linear = node.settings["axis"] != axis
    elif op is p.take:
        is_linear = node.settings["axis"] != axis and varies == [True, False]
    else:  # a product is linear in one factor, while the other stays the same
        is_linear = (op is p.multiply or (op is p.matmul and axis < -2)) and sum(varies) == 1
    return [axis if each else None for each in varies] if is_linear else None
