"""Rewrite a graph into one that gives the same numbers with less work.

The graph is rebuilt from its leaves up. Each rule looks at one node whose arguments are already
simple, and returns something cheaper or None. Nodes that become equal merge by themselves, and
nodes that nothing needs are never reached.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minipinn.backend import CPU, Shape
from minipinn.engine import primitives as p
from minipinn.engine.families import Elementwise
from minipinn.engine.graph import CONSTANT, Node, Primitive, as_node, toposort
from minipinn.engine.interpreter import compute


def simplify(outputs: Sequence[Node], inputs: dict[Node, Node]) -> list[Node]:
    """The outputs, simplified, as functions of new inputs. Other leaves become constants."""
    new = dict(inputs)
    for node in toposort(outputs):
        if node in inputs:
            continue
        if node.args:
            new[node] = _make(node.op, *[new[arg] for arg in node.args], **node.settings)
        else:
            new[node] = node if node.op is CONSTANT else as_node(node.value)
    return [new[output] for output in outputs]


def _make(op: Primitive, *args: Node, **settings: Any) -> Node:
    if op.is_copy:
        return args[0]
    node = op.node(*args, **settings)
    for rule in _RULES:
        if (simpler := rule(node, *args)) is not None:
            return simpler
    return node


def _shaped(x: Node, shape: Shape) -> Node:
    return _make(p.reshape, x, shape=shape)


def _spread(x: Node, shape: Shape) -> Node:
    return _make(p.broadcast, _shaped(x, (1,) * (len(shape) - x.ndim) + x.shape), shape=shape)


def _undo_views(node: Node, x: Node, *_: Node) -> Node | None:
    """Views that change nothing or cancel, and a slice of what was just joined."""
    if node.op in (p.reshape, p.broadcast):
        if node.shape == x.shape:
            return x
        if x.op is node.op:
            return _make(node.op, x.args[0], shape=node.shape)
    if node.op is x.op is p.swap and node.settings == x.settings:
        return x.args[0]
    if node.op is p.slice_along and x.op is p.concatenate:
        axis, start = x.settings["axis"], 0
        for part in x.args:
            if node.settings == {"axis": axis, "span": (start, start + part.shape[axis], 1)}:
                return part
            start += part.shape[axis]
    return None


def _fold_constants(node: Node, *args: Node) -> Node | None:
    """Compute now what will never change. A broadcast stays, as it would only take up room."""
    if node.op is not p.broadcast and all(arg.op is CONSTANT for arg in args):
        return as_node(compute(CPU, node, [arg.value for arg in args]))
    return None


def _delay_broadcast(node: Node, *args: Node) -> Node | None:
    """f(repeated x) = repeated f(x). The seed of `d` is the same at every point, for example."""
    if not any(arg.op is p.broadcast for arg in args):
        return None
    op, axis = node.op, node.settings.get("axis", -1)
    small = [arg.args[0] if arg.op is p.broadcast else arg for arg in args]
    if op is p.matmul:
        a, b = small
        if a.shape[-1] != b.shape[-2]:  # one factor is constant along the sum, so it moves out
            a, b = _make(p.sum_along, a, axis=-1), _make(p.sum_along, b, axis=-2)
        elif a.shape[-1] != args[0].shape[-1]:
            a = _make(p.multiply, a, as_node(np.asarray(args[0].shape[-1], a.dtype)))
        return _spread(_make(op, a, b), node.shape)
    if isinstance(op, Elementwise) or op is p.swap:
        return _spread(_make(op, *small, **node.settings), node.shape)
    if op is p.reshape:
        lengths = [(n, m) for n, m in zip(args[0].shape, small[0].shape, strict=True) if n != 1]
        if [n for n, _ in lengths] != [n for n in node.shape if n != 1]:
            return None
        shape = tuple(1 if n == 1 else lengths.pop(0)[1] for n in node.shape)
        return _spread(_shaped(small[0], shape), node.shape)
    if op in (p.slice_along, p.pad, p.concatenate):
        # These act along one axis, which must be whole; the others may stay short.
        short = tuple(max(lengths) for lengths in zip(*[x.shape for x in small], strict=True))
        if node.size and p.resized(short, axis, 1) != p.resized(node.shape, axis, 1):
            shapes = [p.resized(short, axis, arg.shape[axis]) for arg in args]
            return _spread(_make(op, *map(_spread, small, shapes), **node.settings), node.shape)
    return None


def _is(x: Node, number: float) -> bool:
    return x.op is CONSTANT and x.size == 1 and x.value.item() == number


def _tidy_signs(node: Node, *args: Node) -> Node | None:
    """Drop factors of one and terms of zero, and carry minus signs to a sum that absorbs them."""
    op = node.op
    if op is p.negative and args[0].op is p.negative:
        return args[0].args[0]
    if op is p.subtract and args[1].op is p.negative:
        return _make(p.add, args[0], args[1].args[0])
    if op is p.add or op is p.multiply:
        for a, b in (args, args[::-1]):
            if _is(b, 0 if op is p.add else 1):
                return _spread(a, node.shape)
            if b.op is p.negative and op is p.add:
                return _make(p.subtract, a, b.args[0])
            if b.op is p.negative and b.size == node.size:
                return _make(p.negative, _make(op, a, b.args[0]))
    return None


def _join_pads(node: Node, *args: Node) -> Node | None:
    """[a, 0] + [0, b] = [a, b], which is how the cotangents of a split come back together."""
    if node.op is p.add and all(arg.op is p.pad and arg.shape == node.shape for arg in args):
        first, second = sorted(args, key=lambda arg: arg.settings["span"][0])
        axis, middle = first.settings["axis"], first.settings["span"][1]
        spans = first.settings["span"], second.settings["span"]
        halves = (0, middle, 1), (middle, node.shape[axis], 1)
        if second.settings["axis"] == axis and spans == halves:
            return _make(p.concatenate, first.args[0], second.args[0], axis=axis)
    return None


def _choose_product(node: Node, x: Node, *others: Node) -> Node | None:
    """Send each product to the kernel that does it fastest."""
    if node.op is p.sum_along:
        axis = node.settings["axis"]
        if x.shape[axis] == 1:
            return x
        if x.ndim > 1 and axis >= -2:  # BLAS adds faster than np.sum does
            ones = np.ones((x.shape[axis], 1), x.dtype)
            return _make(p.matmul, *([x, as_node(ones)] if axis == -1 else [as_node(ones.T), x]))
    if node.op is p.matmul:
        (y,) = others
        if x.shape[-1] == 1:  # an outer product
            return _make(p.multiply, x, y)
        # A stack of single rows times one matrix is one matrix product; so too for columns.
        if x.ndim == 3 and x.shape[1] == 1 and _is_one_matrix(y):
            rows, matrix = _shaped(x, (len(x), x.shape[2])), _shaped(y, y.shape[-2:])
            return _shaped(_make(p.matmul, rows, matrix), node.shape)
        if y.ndim == 3 and y.shape[2] == 1 and _is_one_matrix(x):
            transposed = _make(p.swap, _shaped(x, x.shape[-2:]), axes=(-2, -1))
            return _shaped(_make(p.matmul, _shaped(y, y.shape[:2]), transposed), node.shape)
    return None


def _is_one_matrix(x: Node) -> bool:
    return all(length == 1 for length in x.shape[:-2])


def _join_outer_products(node: Node, *args: Node) -> Node | None:
    """a bᵀ + c dᵀ = [a c] [b d]ᵀ. A weight's gradient at one point is such a sum."""
    if node.op is p.add and node.ndim == 3 and all(arg.shape == node.shape for arg in args):
        first, second = map(_thin_factors, args)
        if first and second:
            columns = _make(p.concatenate, first[0], second[0], axis=-1)
            return p.matmul.node(columns, _make(p.concatenate, first[1], second[1], axis=-2))
    return None


def _thin_factors(x: Node) -> tuple[Node, Node] | None:
    """Stacks of a few columns and of a few rows, whose product is this stack of matrices."""
    if x.op is p.swap and x.settings["axes"] == (-2, -1) and (pair := _thin_factors(x.args[0])):
        return _make(p.swap, pair[1], **x.settings), _make(p.swap, pair[0], **x.settings)
    if x.op in (p.matmul, p.multiply):
        for a, b in (x.args, x.args[::-1]) if x.op is p.multiply else [x.args]:
            inner = a.shape[-1] if x.op is p.matmul else 1
            fits = (a.shape, b.shape) == (
                p.resized(x.shape, -1, inner),
                p.resized(x.shape, -2, inner),
            )
            if fits and inner < min(x.shape[1:]):
                return a, b
    return None


_RULES = (
    _undo_views,
    _fold_constants,
    _delay_broadcast,
    _tidy_signs,
    _join_pads,
    _choose_product,
    _join_outer_products,
)
