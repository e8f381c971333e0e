"""The three sweeps. Each walks a graph once and emits more nodes, so they nest in any order.

forward   pushes tangents from inputs to outputs:        v -> J v
reverse   pulls cotangents from outputs back to inputs:  w -> wᵀ J
batch     gives some inputs a new first axis, and with them everything that depends on them

A node that is absent from a sweep's dict has a zero tangent or cotangent, and costs nothing.
"""

from collections.abc import Iterable, Sequence

from minipinn.engine import primitives as p
from minipinn.engine.families import Bilinear, Elementwise, add_masked, cast, unmask
from minipinn.engine.graph import Masked, Node, revisiting, toposort


@revisiting()
def forward(outputs: Sequence[Node], seeds: dict[Node, Node]) -> list[Node]:
    """The tangent of each output, when each input in `seeds` moves by its seed."""
    tangents: dict[Node, Masked] = {x: (seed, None) for x, seed in seeds.items()}
    for node in active_nodes(outputs, seeds):
        if node not in seeds:
            args = enumerate(node.args)
            moves = {
                i: tangents[x] for i, x in args if x in tangents and node.op.is_differentiable(i)
            }
            tangent, mask = node.op.jvp(node, moves)
            tangents[node] = p.broadcast_to(cast(tangent, node.dtype), node.shape), mask
    return [unmask(*tangents[y]) if y in tangents else zeros(y) for y in outputs]


@revisiting()
def reverse(outputs: Sequence[Node], seeds: Sequence[Node], inputs: Sequence[Node]) -> list[Node]:
    """The gradient of Σ seed · output with respect to each input."""
    path = active_nodes(outputs, inputs)
    on_path = set(path)
    cotangents: dict[Node, Masked] = {}

    def receive(node: Node, share: Node, mask: Node | None) -> None:
        received = _unbroadcast(share, mask, node)
        cotangents[node] = (
            add_masked(cotangents[node], received) if node in cotangents else received
        )

    for output, seed in zip(outputs, seeds, strict=True):
        if output in on_path:
            receive(output, seed, None)
    # Last node first, so that each has the shares of all its users before it passes any on.
    for node in reversed(path):
        for index, arg in enumerate(node.args):
            if node in cotangents and arg in on_path and node.op.is_differentiable(index):
                receive(arg, *node.op.vjp(node, index, *cotangents[node]))
    return [unmask(*cotangents[x]) if x in cotangents else zeros(x) for x in inputs]


def batch(outputs: Sequence[Node], stacks: dict[Node, Node], size: int) -> list[Node]:
    """The outputs for `size` cases at once, when each input in `stacks` becomes its stack."""
    stacked = dict(stacks)
    for node in toposort(outputs):
        if node not in stacks and any(arg in stacked for arg in node.args):
            args = []
            for arg in node.args:
                # Broadcasting lines up the last axes, so fill the gap behind the new first one.
                gap = node.ndim - arg.ndim if isinstance(node.op, Elementwise | Bilinear) else 0
                shape = (size if arg in stacked else 1, *[1] * gap, *arg.shape)
                args.append(p.reshape_to(stacked.get(arg, arg), shape))
            stacked[node] = node.op.batch(node, args, size)
    return [
        p.broadcast_to(stacked.get(output, output), (size, *output.shape)) for output in outputs
    ]


def substitute(outputs: Sequence[Node], replacements: dict[Node, Node]) -> list[Node]:
    """The outputs with some nodes replaced by others of the same shape and dtype."""
    new = dict(replacements)
    for node in toposort(outputs):
        if node not in replacements and any(arg in new for arg in node.args):
            new[node] = node.op.node(*[new.get(arg, arg) for arg in node.args], **node.settings)
    return [new.get(output, output) for output in outputs]


def active_nodes(outputs: Sequence[Node], inputs: Iterable[Node]) -> list[Node]:
    """The nodes through which a small change in the inputs reaches the outputs, in order."""
    reached = set(inputs)
    nodes = toposort(outputs, follow=_differentiable_args)
    for node in nodes:
        if any(arg in reached for arg in _differentiable_args(node)):
            reached.add(node)
    return [node for node in nodes if node in reached]


def _differentiable_args(node: Node) -> list[Node]:
    if node.dtype.kind != "f":
        return []
    return [arg for index, arg in enumerate(node.args) if node.op.is_differentiable(index)]


def zeros(like: Node) -> Node:
    """An array of zeros, to stand for a tangent or cotangent that a sweep left out."""
    return cast(p.filled(like, 0), like.dtype if like.dtype.kind == "f" else float)


def _unbroadcast(share: Node, mask: Node | None, node: Node) -> Masked:
    """Sum a share over the axes along which `node` was repeated."""
    if share.shape != node.shape:
        wanted = p.with_ndim(node, share.ndim).shape
        axes = tuple(axis for axis in range(share.ndim) if share.shape[axis] != wanted[axis])
        if mask is not None:
            mask = p.broadcast_to(mask, share.shape)
            share, mask = unmask(share, mask), mask.any(axes).reshape(node.shape)
        share = p.reshape_to(share.sum(axes, keepdims=True), node.shape)
    return cast(share, node.dtype), mask
