"""Grouping nodes into few launches, for a device on which a launch costs more than the work.

The graph runs in waves. One generated kernel does all the elementwise work that can be done so
far; then come the matrix products and sums that it has made possible; and so on.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from minipinn.backend import Backend
from minipinn.engine import primitives as p
from minipinn.engine.families import CAST, Elementwise
from minipinn.engine.graph import Node, toposort
from minipinn.engine.interpreter import is_view, owner

MAX_ARRAYS = 200  # a kernel's arguments must fit in 4 kB
MAX_DEPTH = 100  # of operations in a row within one kernel
MAX_ROUTES = 100  # a thread computes a value anew for each route to it through slices and joins


class Step(NamedTuple):
    """One kernel call, which computes `writes` from the arrays of `reads`."""

    reads: Sequence[Node]
    writes: Sequence[Node]
    fused: bool = False


def fuse(outputs: Sequence[Node], backend: Backend) -> tuple[list[Node], list[Step]]:
    """The outputs, rewritten, and the steps that compute them."""
    outputs = _stack_products(outputs, backend)
    nodes = toposort(outputs)
    time, reads = _schedule(nodes, backend)
    # A fused value goes to memory only if something outside its own wave wants it.
    stored = {owner(output) for output in outputs}
    stored |= {owner(arg) for node in nodes for arg in node.args if time[arg] != time[node]}

    waves: dict[int, list[Step]] = defaultdict(list)
    for node in nodes:
        if not node.args or is_view(node):
            continue
        wave = waves[time[node]]
        if node not in reads:
            wave.append(Step(node.args, [node]))
        elif node in stored:
            last = wave[-1] if wave else Step([], [])
            together = list(dict.fromkeys([*last.reads, *reads[node]]))
            if wave and len(together) + len(last.writes) < 2 * MAX_ARRAYS:
                wave[-1] = Step(together, [*last.writes, node], fused=True)
            else:
                wave.append(Step(list(reads[node]), [node], fused=True))
    return outputs, [step for when in sorted(waves) for step in waves[when]]


def _schedule(nodes: Sequence[Node], backend: Backend) -> tuple[dict[Node, int], dict[Node, dict]]:
    """The earliest time for each node: even in a fused kernel, and odd between two.

    Also, for each fused node, the arrays in memory that computing it reads.
    """
    time: dict[Node, int] = {}
    depth: dict[Node, int] = {}
    routes: dict[Node, dict[Node, int]] = {}  # how many pass through each nearest view or join
    reads: dict[Node, dict[Node, None]] = {}  # dicts as ordered sets
    for node in nodes:
        latest = max((time[arg] for arg in node.args), default=-1)
        if not node.args or (is_view(node) and node.args[0] not in reads):
            time[node] = latest
        elif not is_view(node) and not _can_fuse(node, backend):
            time[node] = latest + 1 + latest % 2  # the next odd time
        else:
            time[node] = latest + latest % 2  # the same time if it is even, or else the next
            inline = [arg for arg in node.args if time[arg] == time[node]]
            depth[node] = max((depth[arg] for arg in inline), default=0) + 1
            routes[node] = {move: n for arg in inline for move, n in routes[arg].items()}
            reads[node] = _reads(node, set(inline), reads)
            too_long = depth[node] > MAX_DEPTH or sum(routes[node].values()) > MAX_ROUTES
            if not is_view(node) and (too_long or len(reads[node]) > MAX_ARRAYS):
                time[node], depth[node], routes[node] = time[node] + 2, 1, {}
                reads[node] = dict.fromkeys(node.args)
            if not isinstance(node.op, Elementwise):
                routes[node] = {node: max(1, sum(routes[node].values()))}
    return time, reads


def _reads(node: Node, inline: set[Node], reads: dict[Node, dict[Node, None]]) -> dict[Node, None]:
    return {x: None for arg in node.args for x in (reads[arg] if arg in inline else [arg])}


def _can_fuse(node: Node, backend: Backend) -> bool:
    ours = not isinstance(node.op, p.Custom)  # a user's own primitive has no CUDA text
    return ours and len(node.args) <= MAX_ARRAYS and backend.can_fuse(node)


def _stack_products(outputs: Sequence[Node], backend: Backend) -> list[Node]:
    """A W and B W in one wave are the two halves of [A; B] W.

    A layer's value and its derivatives, on every condition's points, so become one product.
    """
    nodes = toposort(outputs)
    time, _ = _schedule(nodes, backend)
    sharing = defaultdict(list)
    for node in nodes:
        if node.op is p.matmul and node.ndim == 2 and node.size:
            sharing[time[node], node.args[1]].append(node)

    new: dict[Node, Node] = {}
    for node in sorted(nodes, key=time.__getitem__):
        if node in new:
            continue
        args = [new[arg] for arg in node.args]
        products = sharing.get((time[node], node.args[1]), []) if node.op is p.matmul else []
        if len(products) > 1 and node.ndim == 2 and node.size:
            stacked = p.concatenate.node(*[new[product.args[0]] for product in products], axis=-2)
            whole = p.matmul.node(stacked, _packed(args[1]))
            for product, end in zip(products, accumulate(map(len, products)), strict=True):
                new[product] = p.slice_along.node(whole, axis=-2, span=(end - len(product), end, 1))
        elif node.op is p.matmul:
            new[node] = p.matmul.node(*map(_packed, args))
        else:
            new[node] = node.op.node(*args, **node.settings) if args else node
    return [new[output] for output in outputs]


def _packed(x: Node) -> Node:
    """x, copied by a fused kernel if it is a view with gaps, which cuBLAS cannot read."""
    view = x
    while is_view(view):
        (source,) = view.args
        is_flat = sum(length > 1 for length in source.shape) <= 1
        plain_slice = view.op is p.slice_along and is_flat and view.settings["span"][2] == 1
        plain_swap = view.op is p.swap and view.settings["axes"] == (-2, -1)
        if not (plain_slice or plain_swap or view.op is p.reshape):
            return CAST.node(x, dtype=x.dtype.name)
        view = source
    return x
