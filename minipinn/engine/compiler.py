"""The compiler: from a graph to a straight line of kernel calls on buffers made once.

A buffer goes back to a pool after its last use, so a step works in a little memory that stays
in the cache, and allocates nothing.
"""

from collections import defaultdict
from collections.abc import Sequence
from threading import Lock
from typing import Any

from minipinn.backend import CPU, Array, Backend
from minipinn.engine import primitives as p
from minipinn.engine.families import Elementwise
from minipinn.engine.graph import CONSTANT, Node, in_order, placeholder
from minipinn.engine.interpreter import is_view, layout
from minipinn.engine.simplify import simplify


class Program:
    """The compiled function from `inputs`, which are placeholders, to `outputs`.

    >>> import numpy as np
    >>> x = placeholder((3,), float)
    >>> program = Program([x], [np.tanh(2 * x) + x * x])
    >>> print(program)
    def program(x0):
        multiply(2.0, x0, out=b0)
        tanh(b0, out=b0)
        multiply(x0, x0, out=b1)
        add(b0, b1, out=b0)
        return b0
    >>> program(np.zeros(3))
    [array([0., 0., 0.])]
    """

    def __init__(self, inputs: Sequence[Node], outputs: Sequence[Node], backend: Backend = CPU):
        self.backend = backend
        self.inputs = [placeholder(x.shape, x.dtype) for x in inputs]
        self.outputs = simplify(outputs, dict(zip(inputs, self.inputs, strict=True)))
        self.arrays: dict[Node, Array] = {}  # where each node's value will be found
        self.names: dict[Node, str] = {}
        self.calls: list[Any] = []
        self.lines: list[str] = []
        self.buffer_count = 0
        self._pool: dict[Any, list[Node]] = defaultdict(list)  # nodes whose buffers are free
        self._lock = Lock()  # the buffers serve one thread at a time
        self._assemble()
        self._launch = backend.launcher(self.calls)

    def __call__(self, *values: Array) -> list[Array]:
        with self._lock:
            for node, value in zip(self.inputs, values, strict=True):
                self.backend.write(value, self.arrays[node])
            self._launch()
            # Copies, or the next run would overwrite what the caller holds.
            return [self.backend.result(self.arrays[node]) for node in self.outputs]

    def __str__(self) -> str:
        inputs, outputs = (self._list(nodes) for nodes in (self.inputs, self.outputs))
        return "\n    ".join([f"def program({inputs}):", *self.lines, f"return {outputs}"])

    def _assemble(self) -> None:
        for number, node in enumerate(self.inputs):
            self.arrays[node], self.names[node] = self.backend.empty(*layout(node)), f"x{number}"
        nodes = in_order(self.outputs)
        owner: dict[Node, Node] = {}  # a view keeps alive the node whose memory it reads
        for node in nodes:
            owner[node] = owner[node.args[0]] if is_view(node) else node
        last_use = {owner[arg]: node for node in nodes for arg in node.args}
        kept = {owner[output] for output in self.outputs}

        for node in nodes:
            if node.op is CONSTANT:
                self._place_constant(node)
            elif is_view(node):
                self._place_view(node)
            elif node.args:
                owners = dict.fromkeys(owner[arg] for arg in node.args)
                dying = [x for x in owners if x.args and last_use[x] is node and x not in kept]
                # An elementwise kernel may overwrite an argument, as it reads each element once,
                # in place. A view reads in another order, and `where` writes in two passes.
                in_place = isinstance(node.op, Elementwise) and node.op is not p.where
                viewed = {owner[arg] for arg in node.args if owner[arg] is not arg}
                early = [x for x in dying if in_place and x not in viewed]
                self._free(early)
                self._place_result(node)
                self._free([x for x in dying if not in_place or x in viewed])
                self._emit(node)

    def _place_constant(self, node: Node) -> None:
        self.arrays[node] = self.backend.empty(*layout(node))
        self.backend.write(node.value, self.arrays[node])
        self.names[node] = f"c{len(self.names)}" if node.ndim else str(node.value)

    def _place_view(self, node: Node) -> None:
        (x,) = node.args
        self.arrays[node] = self.backend.view(node.op.name, self.arrays[x], **node.settings)
        is_transpose = node.op is p.swap and node.ndim == 2
        self.names[node] = f"{self.names[x]}.T" if is_transpose else self._text(node)

    def _place_result(self, node: Node) -> None:
        if free := self._pool[layout(node)]:
            previous = free.pop()  # the latest is the likeliest to be in the cache
            self.arrays[node], self.names[node] = self.arrays[previous], self.names[previous]
        else:
            self.arrays[node] = self.backend.empty(*layout(node))
            self.names[node] = f"b{self.buffer_count}"
            self.buffer_count += 1

    def _free(self, nodes: Sequence[Node]) -> None:
        for node in reversed(nodes):
            self._pool[layout(node)].append(node)

    def _emit(self, node: Node) -> None:
        arrays = [self.arrays[arg] for arg in node.args]
        self.calls.append(node.op.bind(self.backend, node, arrays, self.arrays[node]))
        self.lines.append(self._text(node, f"out={self.names[node]}"))

    def _text(self, node: Node, *more: str) -> str:
        settings = [f"{key}={value!r}" for key, value in node.settings.items()]
        return f"{node.op.name}({', '.join([self._list(node.args), *settings, *more])})"

    def _list(self, nodes: Sequence[Node]) -> str:
        return ", ".join(self.names[node] for node in nodes)
