"""A layer's tanh as 1 − 2 / (1 + e²ˣ), which NumPy computes twice as fast in float64 with AVX2.

Its error is about 1e-16 in absolute terms, so a tiny tanh loses digits. A layer's outputs are added
to others of size one, which would drown those digits anyway. `np.tanh` itself is left exact.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minipinn.backend import Array, Backend
from minipinn.engine import primitives as p
from minipinn.engine.families import Elementwise
from minipinn.engine.graph import Node, toposort


class QuickTanh(Elementwise):
    def bind(self, backend: Backend, node: Node, arrays: Sequence[Array], out: Array) -> Any:
        xp, (x,) = backend.xp, arrays

        def kernel() -> None:
            xp.exp(xp.multiply(x, 2.0, out=out), out=out)
            xp.divide(2.0, xp.add(out, 1.0, out=out), out=out)
            xp.subtract(1.0, out, out=out)

        return kernel


quick_tanh = QuickTanh("quick_tanh", *p.tanh.partials)


def with_quick_tanh(outputs: Sequence[Node]) -> list[Node]:
    """The outputs, with that formula for every tanh of x W + b in float64.

    >>> from minipinn.engine.graph import placeholder
    >>> x = placeholder((4, 4), float)
    >>> [y.op for y in with_quick_tanh([np.tanh(x @ x + 1), np.tanh(x)])]
    [quick_tanh, tanh]
    """
    new: dict[Node, Node] = {}
    for node in toposort(outputs):
        op = quick_tanh if _ends_a_layer(node) else node.op
        if op is not node.op or any(x in new for x in node.args):
            new[node] = op.node(*[new.get(x, x) for x in node.args], **node.settings)
    return [new.get(output, output) for output in outputs]


def _ends_a_layer(node: Node) -> bool:
    if node.op is not p.tanh or node.dtype != np.float64 or node.args[0].op is not p.add:
        return False
    return any(x.op is p.matmul for x in node.args[0].args)
