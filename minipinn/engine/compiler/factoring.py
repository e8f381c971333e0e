"""Take common factors out of a sum: A W + c B W = (A + c B) W, and A s + c B s = (A + c B) s.

In u_t − ν u_xx, each derivative makes its own journey through the layers, past the same weights W
and the same derivatives s of the activation. Nothing else needs them, so their combination
can travel in their place.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

from minipinn.engine import primitives as p
from minipinn.engine.graph import CONSTANT, Node, revisiting, toposort

MAX_DEPTH = 200  # factors in a row, at two a layer; Python's stack must hold them


class Summand(NamedTuple):
    """coefficient · node"""

    coefficient: Any  # a Python number, or a node with no axes
    node: Node


@revisiting()
def factor(outputs: Sequence[Node]) -> list[Node]:
    """The same values, with fewer matrix products. If none can be saved, nothing changes.

    >>> from minipinn.engine.graph import placeholder
    >>> a, b, w = (placeholder((4, 4), float) for _ in range(3))
    >>> (y,) = factor([a @ w - 0.5 * (b @ w)])
    >>> sum(x.op is p.matmul for x in toposort([y]))
    1
    """
    # Only a node with one user may be taken apart, or it would be computed anyway. Slices count
    # as one user, since each field of a network is a slice of its output.
    uses = Counter(outputs)
    sliced = set()
    for node in toposort(outputs):
        if node.op is p.slice_along:
            sliced.add(node.args[0])
        else:
            uses.update(node.args)
    uses.update(sliced)
    private = {node for node, count in uses.items() if count == 1}
    factored = [_combine([Summand(1, y)], private, MAX_DEPTH) for y in outputs]
    if multiplications(factored) < multiplications(outputs):
        return [p.derivative.node(y) for y in factored]  # in place of the marks that were inside
    return list(outputs)


def _combine(terms: Sequence[Summand], private: set[Node], depth: int) -> Node:
    """The sum of the terms. Those that end in the same operation share it."""
    alike: dict[Any, list[Summand]] = defaultdict(list)
    operand = {}  # of each node, the argument in which it is linear
    for term in _expanded(terms, private):
        node = term.node
        place = _linear_in(node, private) if depth else None
        if place is None:
            alike[len(alike)].append(term)
        else:
            operand[node] = node.args[place]
            others = [x.shape if i == place else x.serial for i, x in enumerate(node.args)]
            order = sorted(others, key=str) if node.op.commutes else others
            alike[node.op, *order, *node.settings.items()].append(term)
    parts = []
    for group in alike.values():
        coefficient, node = group[0]
        if len(group) > 1:
            shared = _combine([Summand(c, operand[x]) for c, x in group], private, depth - 1)
            args = [shared if x is operand[node] else x for x in node.args]
            parts.append(node.op.node(*args, **node.settings))
        else:
            parts.append(coefficient * node)
    return reduce(add, parts)


def _expanded(terms: Sequence[Summand], private: set[Node]) -> Iterator[Summand]:
    """The same sum, with its brackets multiplied out."""
    waiting = list(terms)
    while waiting:
        c, node = term = waiting.pop()
        whole = [x for x in node.args if x.shape == node.shape]
        scalars = [x for x in node.args if x.shape == ()]
        if node not in private or not node.ndim:
            yield term
        elif node.op in _SIGNS and len(whole) == len(node.args):
            waiting += [
                Summand(c * sign, x) for sign, x in zip(_SIGNS[node.op], whole, strict=True)
            ]
        elif node.op is p.multiply and scalars:
            waiting.append(Summand(c * _number(scalars[0]), whole[0]))
        elif node.op is p.divide and node.args[1].shape == ():
            waiting.append(Summand(c / node.args[1], whole[0]))
        else:
            yield term


_SIGNS = {p.add: (1, 1), p.subtract: (1, -1), p.negative: (-1,), p.derivative: (1,)}


def _number(x: Node) -> Any:
    return x.value.item() if x.op is CONSTANT else x


def _linear_in(node: Node, private: set[Node]) -> int | None:
    """The place of the one argument that is the node's own, if the node is linear in it."""
    own = [place for place, x in enumerate(node.args) if x in private]
    is_linear = node.op in (p.matmul, p.multiply, p.reshape, p.slice_along)
    return own[0] if node in private and is_linear and len(own) == 1 else None


def multiplications(outputs: Sequence[Node]) -> int:
    """The multiplications in all the matrix products."""
    return sum(x.size * x.args[0].shape[-1] for x in toposort(outputs) if x.op is p.matmul)
