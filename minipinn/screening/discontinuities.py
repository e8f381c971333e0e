"""Finding where a graph jumps, which derivatives at single points cannot show.

A *switch* is a node that takes separate values, such as a comparison or a floor. A graph can jump
only where a switch changes, and bisection between two sample points finds that place.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from minipinn.engine import primitives as p
from minipinn.engine.compiler import Program
from minipinn.engine.derivative import d
from minipinn.engine.families import CAST
from minipinn.engine.graph import Node, as_node, revisiting, toposort
from minipinn.engine.sweeps import active_nodes, substitute
from minipinn.engine.values import is_unknown

Sample = dict[Node, np.ndarray]  # for each input, a row for each point
Fixed = dict[Node, float]  # for each other input, its one value
Compiled = Callable[[Sample], list[Any]]

SWITCHES = (p.less, p.less_equal, p.sign, p.floor, p.ceil, p.rint, p.floor_divide)
PIECES = 64  # into which the arguments of a user's own primitive are cut
ZOOMS = 16  # each halves the distance, in the search for a switch that no sample point trips


def find_jump(
    derivatives: Sequence[tuple[Node, Node, int]],
    sample: Sample,
    fixed: Fixed,
    loose: Collection[Node],
) -> Iterator[dict[Node, np.ndarray]]:
    """Points at which some d(u, x, order) is taken across a jump in u or in a lower derivative.
    Each comes as three rows: the point, and one close to it on either side.

    The sample of the `loose` inputs goes far beyond their likely values, so a mere kink does not
    count if it depends on them.
    """
    for u, x, order in derivatives:
        if not _can_compute([u], sample, fixed) or not switches(u, x, kinks=order > 1):
            continue
        with revisiting():
            lower: Any = [
                p.broadcast_to(y, y.shape or x.shape[:1])
                for y in map(partial(d, u, x), range(order))
            ]
            all_orders: Any = np.concatenate([each.reshape(len(x), -1) for each in lower], axis=1)
            own, every = (_compiled([each], sample, fixed) for each in (lower[0], all_orders))
            jumps = set(switches(lower[0], x))
            for switch in switches(all_orders, x):
                if set(loose).isdisjoint(toposort([switch])):
                    yield from _jumps_at(switch, every, sample, fixed)
                elif switch in jumps:
                    yield from _jumps_at(switch, own, sample, fixed)


def find_jumping_primitive(u: Node, x: Node, sample: Sample, fixed: Fixed) -> str | None:
    """The name of a user's own primitive in u that jumps as x varies, if there is one.

    It has no switch to show where. So of each two neighbouring arguments, bisection keeps the half
    in which the value changes more. If the function is continuous, that change vanishes.
    """
    for node in active_nodes([u], [x]) if _can_compute([u], sample, fixed) else []:
        if isinstance(node.op, p.Custom):
            (arguments,) = _compiled([node.args[0]], sample, fixed)(sample)
            z, f = np.unique(arguments[np.isfinite(arguments)]), node.op.function
            z = z[np.linspace(0, len(z) - 1, min(len(z), PIECES + 1)).astype(int)]
            if len(z) < 2:
                continue
            with np.errstate(all="ignore"):
                low, high, size = z[:-1], z[1:], np.nanmax(abs(f(z)))
                changes = []
                for _ in range(40):
                    middle = (low + high) / 2
                    left, right = abs(f(middle) - f(low)), abs(f(high) - f(middle))
                    low, high = np.where(left > right, [low, middle], [middle, high])
                    changes.append(np.maximum(left, right))
                if np.any(
                    np.isclose(changes[-1], changes[-15], 0.01, 0) & (changes[-1] > 1e-3 * size)
                ):
                    return node.op.name
    return None


def find_unmet_equality(outputs: Sequence[Node], sample: Sample, fixed: Fixed, fills: bool) -> bool:
    """Whether the outputs rest on an `a == b` that is within the sample's reach, but never true.

    It is within reach if the sample `fills` the space, or lies on both sides. A guard such as
    where(x == 0, 1, sin(x) / x) does not count, since its other branch is not finite there, or
    close by has the same value.
    """
    unmet = []
    for node in toposort(outputs):
        if node.op is p.equal and node.ndim and _can_compute([node], sample, {}):
            (gap,) = _compiled([p.subtract.node(*node.args)], sample, fixed)(sample)
            is_in_reach = np.isfinite(gap).any() and (fills or np.nanmin(gap) < 0 < np.nanmax(gap))
            if is_in_reach and not np.any(gap == 0):
                unmet.append(node)
    pairs = {node: sorted(node.args, key=lambda arg: -arg.size) for node in unmet}
    moves = {a: p.broadcast_to(b, a.shape) for a, b in pairs.values() if a.size > b.size}
    for node, (a, b) in pairs.items():
        there = moves | {a: p.broadcast_to(b, node.shape)}
        off = there | {node: p.broadcast_to(as_node(False), node.shape)}
        beside = off | {a: p.broadcast_to(as_node(b + 1e-7), node.shape)}
        each = [y for change in (there, off, beside) for y in substitute(outputs, change)]
        true, false, near = np.split(np.array(_compiled(each, sample, fixed)(sample)), 3)
        is_same = np.isclose(true, false, atol=0) | np.isclose(true, near, atol=0)
        if np.any(np.isfinite(false) & ~is_same):
            return True
    return False


def find_narrow_range(outputs: Sequence[Node], sample: Sample, fixed: Fixed) -> Iterator[Sample]:
    """Points at which an output jumps, by a comparison that is the same at every sample point."""
    for u in outputs if _can_compute(outputs, sample, fixed) else []:
        for switch in {each: None for x in sample for each in switches(u, x)}:
            if switch.dtype == bool and _can_compute([switch], sample, {}):
                (values,) = _compiled([switch], sample, fixed)(sample)
                if values.all() or not values.any():
                    yield from _jumps_at(switch, _compiled([u], sample, fixed), sample, fixed)


def is_switch(node: Node) -> bool:
    is_cut = node.op is CAST and node.dtype.kind in "iu" and node.args[0].dtype.kind == "f"
    return node.op in SWITCHES or is_cut


def switches(u: Node, x: Node, kinks: bool = False) -> list[Node]:
    """The switches in u that depend on x. With `kinks`, also nodes whose derivatives have one."""
    reached, found = {x}, []
    for node in toposort([u]):
        if not reached.isdisjoint(node.args):
            reached.add(node)
            is_kink = node.op in (p.absolute, p.maximum, p.minimum, p.max_along)
            if node.op is p.remainder:
                found.append(p.floor_divide.node(*node.args))
            elif node.op is p.absolute and not kinks:  # x / |x| jumps, though |x| does not
                found.append(p.sign.node(*node.args))
            elif node.op is p.max_along and not kinks:  # which element is the largest
                found.append(p.equal.node(node.args[0], node))
            elif is_switch(node) or (kinks and is_kink):
                found.append(node)
    return [node for node in found if len(x) in (1, *node.shape[:1], *node.shape[-1:])]


def _jumps_at(switch: Node, value: Compiled, sample: Sample, fixed: Fixed) -> Iterator[Sample]:
    is_comparison = switch.dtype == bool
    level = p.subtract.node(*switch.args) if is_comparison else switch.args[0]
    program, count = _compiled([switch, level], sample, fixed), len(next(iter(sample)))
    # Under `integral`, the points lie along the last axis.
    by_point = lambda a: a.reshape(count, -1) if len(a) == count else a.reshape(-1, count).T
    state = lambda points: by_point(program(points)[0])
    between = lambda a, b, t: {n: a[n] + (t * (b[n] - a[n]).T).T for n in sample}

    # Pair each point with another. If the switch never differs, close in on where it nearly does.
    ends = {node: np.roll(column, 1, axis=0) for node, column in sample.items()}
    for zoom in range(1, ZOOMS + 1):
        if (differs := (state(sample) != state(ends)).any(axis=1)).any():
            break
        nearest = np.argmin(by_point(np.nan_to_num(abs(program(ends)[1]), nan=np.inf)).min(axis=1))
        ends = between({node: column[nearest] for node, column in ends.items()}, sample, 0.5**zoom)
    else:
        return
    low, high, first = np.zeros(count), np.ones(count), state(sample)
    for _ in range(50):
        middle = (low + high) / 2
        is_before = (state(between(sample, ends, middle)) == first).all(axis=1)
        low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)

    # Across a jump, the change in value does not shrink with the gap. Across a kink, it does.
    at = lambda t: value(between(sample, ends, t))[0].reshape(count, -1)
    with np.errstate(all="ignore"):
        narrow, wide = (abs(at(high + gap) - at(low - gap)) for gap in (1e-12, 1e-7))
        size = np.fmax(abs(at(low - 1e-2)), abs(at(high + 1e-2)))
        jumps = differs & ((narrow > 0.5 * wide) & (narrow > 1e-5 * size)).any(axis=1)
    points = [between(sample, ends, high + shift) for shift in (0, -1e-3, 1e-3)]
    for row in np.flatnonzero(jumps)[:32]:
        yield {node: np.stack([each[node][row] for each in points]) for node in sample}


def _can_compute(outputs: Sequence[Node], sample: Sample, fixed: Fixed) -> bool:
    return all(x in sample or x in fixed for x in toposort(outputs) if is_unknown(x))


def _compiled(outputs: list[Node], sample: Sample, fixed: Fixed) -> Compiled:
    program = Program([*sample, *fixed], outputs)
    return lambda points: program(*[points[node] for node in sample], *fixed.values())
