"""Whether a graph treats each point on its own.

Row n of a pointwise result depends only on row n of the inputs. Only then does one sweep give
the derivative at every point, and only then can the points be split into tiles.
"""

from collections.abc import Iterable, Sequence
from math import prod

from minipinn.engine import primitives as p
from minipinn.engine.graph import Node


def mixing(path: Sequence[Node], inputs: Iterable[Node], outputs: Sequence[Node]) -> str | None:
    """The first operation on `path` that mixes the inputs' rows, or None if there is none.

    It follows the axis that holds the points, counted from the end, from node to node.
    """
    axes = {x: -x.ndim for x in inputs if x.ndim and len(x) > 1}
    for node in path:
        if node not in axes and any(arg in axes for arg in node.args):
            found = {_follow(node, i, axes[arg]) for i, arg in enumerate(node.args) if arg in axes}
            axis = found.pop()
            if found or axis is None:
                return f"{node.op.name} of shapes {' and '.join(str(x.shape) for x in node.args)}"
            axes[node] = axis
    if any(axes.get(output, -output.ndim) != -output.ndim for output in outputs):
        return "a result whose first axis is not the points"
    return None


def _follow(node: Node, index: int, axis: int) -> int | None:
    """Where the points go that lie along `axis` of argument `index`."""
    before = node.args[index].shape
    if node.op is p.reshape:
        for new in range(-node.ndim, 0):
            if node.shape[new] == before[axis] and prod(node.shape[:new]) == prod(before[:axis]):
                return new
        return None
    if node.op is p.swap:
        first, second = node.settings["axes"]
        return {first: second, second: first}.get(axis, axis)
    if node.op is p.matmul:
        return None if axis == (-1, -2)[index] else axis  # that axis is summed over
    if node.op is p.take and index == 1:
        return axis  # looking a table up at each point's own index
    return None if axis == node.settings.get("axis") else axis
