"""The compiler: from a graph to a straight line of kernel calls on buffers made once.

A buffer goes back to a pool after its last use, so a step works in a little memory that stays
in the cache, and allocates nothing.
"""

from collections import defaultdict
from collections.abc import Sequence
from threading import Lock
from typing import Any

from minipinn.backend import CPU, Array, Backend, memory_errors_explained
from minipinn.engine import primitives as p
from minipinn.engine.compiler.fusion import Step, fuse
from minipinn.engine.compiler.schedule import scheduled
from minipinn.engine.compiler.simplify import simplify
from minipinn.engine.families import Elementwise
from minipinn.engine.graph import CONSTANT, Node, placeholder, toposort
from minipinn.engine.interpreter import is_view, layout, owner


class Program:
    """The compiled function from `inputs`, which are placeholders, to `outputs`.

    >>> import numpy as np
    >>> x = placeholder((3,), float)
    >>> program = Program([x], [np.tanh(2 * x) + x * x])
    >>> print(program)
    def program(x0):
        multiply(x0, x0, out=b0)
        multiply(2.0, x0, out=b1)
        tanh(b1, out=b1)
        add(b1, b0, out=b1)
        return b1
    >>> program(np.zeros(3))
    [array([0., 0., 0.])]
    """

    @memory_errors_explained()
    def __init__(self, inputs: Sequence[Node], outputs: Sequence[Node], backend: Backend = CPU):
        self.backend = backend
        self.inputs = [placeholder(x.shape, x.dtype) for x in inputs]
        self.outputs = simplify(outputs, dict(zip(inputs, self.inputs, strict=True)))
        self.arrays = {x: backend.empty(*layout(x)) for x in self.inputs}  # of each node
        self.names = {x: f"x{number}" for number, x in enumerate(self.inputs)}
        self.calls: list[Any] = []
        self.lines: list[str] = []
        self.kernels: dict[str, str] = {}  # the source of each generated kernel, to its name
        self.buffer_count = 0
        self._pool: dict[Any, list[Node]] = defaultdict(list)  # nodes whose buffers are free
        self._lock = Lock()  # the buffers serve one thread at a time
        if backend.fuses:
            self.outputs, steps = fuse(self.outputs, backend)
        else:
            steps = [
                Step(x.args, [x]) for x in scheduled(self.outputs) if x.args and not is_view(x)
            ]
        self._assemble(steps)
        self._launch = backend.launcher(self.calls)

    @memory_errors_explained()
    def __call__(self, *values: Any) -> list[Array]:
        with self._lock:
            for node, value in zip(self.inputs, values, strict=True):
                self.backend.write(value, self.arrays[node])
            self._launch()
            # Copies, or the next run would overwrite what the caller holds.
            return [self.backend.result(self.arrays[node]) for node in self.outputs]

    def __str__(self) -> str:
        inputs, outputs = (self._list(nodes) for nodes in (self.inputs, self.outputs))
        body = "\n    ".join([f"def program({inputs}):", *self.lines, f"return {outputs}"])
        return "\n\n".join([body, *(f"// {name}\n{text}" for text, name in self.kernels.items())])

    def _assemble(self, steps: Sequence[Step]) -> None:
        # A view keeps alive the node whose memory it reads.
        last_use = {owner(x): step for step in steps for x in step.reads}
        kept = {owner(output) for output in self.outputs}
        for step in steps:
            owners = dict.fromkeys(map(owner, step.reads))
            dying = [x for x in owners if x.args and last_use[x] is step and x not in kept]
            # An elementwise kernel may overwrite an argument, as it reads each element once, in
            # place. But a view reads in another order, and `where` writes in two passes.
            op = step.writes[0].op
            in_place = not step.fused and isinstance(op, Elementwise) and op is not p.where
            viewed = {owner(x) for x in step.reads if is_view(x)}
            self._free([x for x in dying if in_place and x not in viewed])
            for node in step.writes:
                self._allocate(node)
            self._free([x for x in dying if not in_place or x in viewed])
            self._emit(step)
        for output in self.outputs:
            self._locate(output)

    def _allocate(self, node: Node) -> None:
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

    def _locate(self, node: Node) -> Array:
        """The array that holds a node. Views and constants get theirs when first wanted."""
        if node in self.arrays:
            return self.arrays[node]
        for x in toposort([node], follow=lambda x: () if x in self.arrays else x.args):
            if x in self.arrays:
                continue
            if x.op is CONSTANT:
                self.arrays[x] = self.backend.empty(*layout(x))
                self.backend.write(x.value, self.arrays[x])
                self.names[x] = f"c{len(self.names)}" if x.ndim else str(x.value)
            else:
                self.arrays[x] = self.backend.view(x.op.name, self.arrays[x.args[0]], **x.settings)
                is_transpose = x.op is p.swap and x.ndim == 2
                self.names[x] = f"{self.names[x.args[0]]}.T" if is_transpose else self._text(x)
        return self.arrays[node]

    def _emit(self, step: Step) -> None:
        reads = {x: self._locate(x) for x in step.reads}
        if step.fused:
            call, source = self.backend.bind_fused(reads, {x: self.arrays[x] for x in step.writes})
            name = self.kernels.setdefault(source, f"fused{len(self.kernels)}")
            line = f"{name}({self._list(step.reads)}, out=[{self._list(step.writes)}])"
        else:
            (node,) = step.writes
            call = node.op.bind(
                self.backend, node, [reads[x] for x in node.args], self.arrays[node]
            )
            line = self._text(node, f"out={self.names[node]}")
        self.calls.append(call)
        self.lines.append(line)

    def _text(self, node: Node, *more: str) -> str:
        settings = [f"{key}={value!r}" for key, value in node.settings.items()]
        return f"{node.op.name}({', '.join([self._list(node.args), *settings, *more])})"

    def _list(self, nodes: Sequence[Node]) -> str:
        return ", ".join(self.names[node] for node in nodes)
