"""The CUDA source of a fused kernel.

Thread i computes element i of each result. To find a node's value at some position, it asks for
its arguments' values, until it comes to arrays that are in memory. An elementwise node asks at
the same position; a slice, a transpose or a concatenation asks at another.
"""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from math import isfinite, prod
from typing import Any

from minipinn.backend.kernels import Array

NAME = "fused"
C_TYPES = {"float64": "double", "float32": "float", "bool": "bool"}
C_TYPES |= {"int64": "long long", "int32": "int"}

# {0}, {1} and {2} are the arguments, and {f} is the suffix of a single-precision function.
_SAME_NAME = "sqrt cbrt exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh floor ceil rint"
_REMAINDER = "fmod{f}({0}, {1})"
_WRONG_SIGN = f"({_REMAINDER} != 0 && ({{0}} < 0) != ({{1}} < 0))"  # C follows a, and NumPy b
_QUOTIENT = f"rint{{f}}(({{0}} - {_REMAINDER}) / {{1}})"
EXPRESSIONS = {
    **{name: name + "{f}({0})" for name in _SAME_NAME.split()},
    "quick_tanh": "tanh{f}({0})",  # the CPU's formula gains nothing here
    **{f"arc{n}": "a" + n + "{f}({0})" for n in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "negative": "-{0}",
    "square": "{0} * {0}",
    "power": "pow{f}({0}, {1})",
    "arctan2": "atan2{f}({0}, {1})",
    "hypot": "hypot{f}({0}, {1})",
    "logaddexp": "({0} > {1} ? {0} : {1}) + log1p{f}({0} == {1} ? 1 : exp{f}(-fabs{f}({0} - {1})))",
    "remainder": f"{_WRONG_SIGN} ? {_REMAINDER} + {{1}} : {_REMAINDER}",
    "floor_divide": f"{{1}} == 0 ? {{0}} / {{1}} : {_QUOTIENT} - {_WRONG_SIGN}",
    "absolute": "fabs{f}({0})",
    "maximum": "{0} >= {1} || {0} != {0} ? {0} : {1}",  # unlike fmax, this keeps a NaN
    "minimum": "{0} <= {1} || {0} != {0} ? {0} : {1}",
    "sign": "{0} != {0} ? {0} : ({0} > 0) - ({0} < 0)",
    "where": "{0} ? {1} : {2}",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "equal": "{0} == {1}",
    "logical_and": "{0} && {1}",
    "logical_or": "{0} || {1}",
    "logical_not": "!{0}",
    "cast": "{0}",
}
MOVES = {"reshape", "broadcast", "swap", "slice", "pad", "concatenate", "take"}

Position = tuple[str, ...]  # a C expression for each axis


def can_express(node: Any) -> bool:
    known = node.op.name in EXPRESSIONS or node.op.name in MOVES
    return known and all(x.size and x.dtype.name in C_TYPES for x in (node, *node.args))


def generate(reads: Mapping[Any, Array], writes: Mapping[Any, Array]) -> tuple[str, list[Array]]:
    """The kernel that computes `writes` from `reads`, and the arrays to launch it with.

    Both map nodes to their arrays. The text holds shapes and strides but no addresses, so the
    blocks of a deep network all get the same one.
    """
    large = any(array.size >= 2**30 for array in [*reads.values(), *writes.values()])
    writer = _Writer(reads, "long long" if large else "int")
    by_shape: dict[tuple[int, ...], list[Any]] = {}
    for node in writes:
        by_shape.setdefault(tuple(n for n in node.shape if n != 1), []).append(node)
    outputs = {node: f"out{number}" for number, node in enumerate(writes)}

    writer.line(f"{writer.integer} i = ({writer.integer})blockIdx.x * blockDim.x + threadIdx.x;")
    for shape, nodes in by_shape.items():
        writer.open(f"if (i < {prod(shape)}) {{")
        counters = writer.split("i", shape, _fastest_first(len(shape)))
        for node in nodes:
            supply = iter(counters)
            position = tuple("0" if length == 1 else next(supply) for length in node.shape)
            value = writer.value(node, position)
            writer.line(f"{outputs[node]}[{_offset(writes[node], position)}] = {value};")
        writer.close()

    arguments = [f"const {_type(node)}* {name}" for node, name in writer.inputs.items()]
    arguments += [f"{_type(node)}* __restrict__ {name}" for node, name in outputs.items()]
    head = f'extern "C" __global__ void {NAME}(\n    ' + ",\n    ".join(arguments) + ")\n{\n"
    arrays = [reads[node] for node in writer.inputs] + list(writes.values())
    return head + "\n".join(writer.lines) + "\n}\n", arrays


class _Writer:
    """Writes the body line by line, and remembers which variable holds which value."""

    def __init__(self, reads: Mapping[Any, Array], integer: str) -> None:
        self.reads, self.integer = reads, integer
        self.inputs: dict[Any, str] = {}
        self.lines: list[str] = []
        self.known: ChainMap[Any, str] = ChainMap()  # one map for each open brace
        self.count = 0

    def line(self, text: str) -> None:
        self.lines.append("    " * len(self.known.maps) + text)

    def open(self, text: str) -> None:
        self.line(text)
        self.known = self.known.new_child()

    def close(self) -> None:
        self.known = self.known.parents
        self.line("}")

    def declare(self, c_type: str, expression: str) -> str:
        self.count += 1
        name = f"{'k' if c_type == self.integer else 'v'}{self.count}"
        self.line(f"{c_type} {name} = {expression};")
        return name

    def index(self, expression: str) -> str:
        if expression not in self.known:
            self.known[expression] = self.declare(self.integer, expression)
        return self.known[expression]

    def split(self, flat: str, shape: Sequence[int], fastest_first: Sequence[int]) -> Position:
        """The position of element number `flat`."""
        position, passed = ["0"] * len(shape), 1
        for axis in fastest_first:
            if shape[axis] > 1:
                text = flat if passed == 1 else f"{flat} / {passed}"
                passed *= shape[axis]
                text += f" % {shape[axis]}" if passed < prod(shape) else ""
                position[axis] = text if text == flat else self.index(text)
        return tuple(position)

    def value(self, node: Any, position: Position) -> str:
        """The variable that holds `node` at `position`, broadcasting as NumPy does."""
        own = position[len(position) - node.ndim :]
        position = tuple("0" if n == 1 else k for n, k in zip(node.shape, own, strict=True))
        if (node, position) not in self.known:
            self.known[node, position] = self._compute(node, position)
        return self.known[node, position]

    def _compute(self, node: Any, position: Position) -> str:
        name, suffix = node.op.name, "f" if node.dtype.name == "float32" else ""
        if name == "constant" and node.size == 1 and node.dtype.kind == "f":
            number = node.value.item()
            if isfinite(number):
                return f"({number!r}{suffix})" if repr(number)[0] == "-" else f"{number!r}{suffix}"
        if node in self.reads:
            pointer = self.inputs.setdefault(node, f"in{len(self.inputs)}")
            return self.declare(_type(node), f"{pointer}[{_offset(self.reads[node], position)}]")
        if name in EXPRESSIONS:
            values = [self.value(arg, position) for arg in node.args]
            return self.declare(_type(node), EXPRESSIONS[name].format(*values, f=suffix))
        if name in ("pad", "concatenate"):
            return self._choose(node, position)
        return self.value(node.args[0], self._source(node, position))

    def _source(self, node: Any, position: Position) -> Position:
        """Where in its argument a move finds the element at `position`."""
        x, axis, moved = node.args[0], node.settings.get("axis"), list(position)
        match node.op.name:
            case "swap":
                first, second = node.settings["axes"]
                moved[first], moved[second] = moved[second], moved[first]
            case "slice":
                start, _, step = node.settings["span"]
                moved[axis] = self.index(f"{start} + {_times(step, position[axis])}")
            case "take":  # negative indices count from the end, and others wrap, as in CuPy
                index, length = self.value(node.args[1], position), x.shape[axis]
                moved[axis] = self.index(f"({index} % {length} + {length}) % {length}")
            case "reshape" if [n for n in x.shape if n != 1] == [n for n in node.shape if n != 1]:
                supply = iter(k for n, k in zip(node.shape, position, strict=True) if n != 1)
                moved = ["0" if length == 1 else next(supply) for length in x.shape]
            case "reshape":
                steps = [prod(node.shape[axis + 1 :]) for axis in range(node.ndim)]
                flat = self.index(_dot(steps, position))
                return self.split(flat, x.shape, range(x.ndim)[::-1])
        return tuple(moved)

    def _choose(self, node: Any, position: Position) -> str:
        """A concatenation, or a padding with zeros: a branch for each part."""
        axis, start = node.settings["axis"], 0
        result, k = self.declare(_type(node), "0"), position[axis]
        for part in node.args:
            start, _, step = node.settings.get("span", (start, None, 1))
            ends = sorted([start, start + step * (part.shape[axis] - 1)])
            on_a_step = f" && ({k} - {start}) % {step} == 0" if abs(step) > 1 else ""
            self.open(f"if ({ends[0]} <= {k} && {k} <= {ends[1]}{on_a_step}) {{")
            moved = list(position)
            if (start, step) != (0, 1) and part.shape[axis] > 1:
                moved[axis] = self.index(
                    f"{k} - {start}" if step == 1 else f"({k} - {start}) / {step}"
                )
            self.line(f"{result} = {self.value(part, tuple(moved))};")
            self.close()
            start += part.shape[axis]
        return result


def _fastest_first(ndim: int) -> list[int]:
    """The axes in the order of `Backend.empty`, so that adjacent threads touch adjacent memory."""
    return [ndim - 2, ndim - 1, *range(ndim - 3, -1, -1)] if ndim > 1 else list(range(ndim))


def _type(node: Any) -> str:
    return C_TYPES[node.dtype.name]


def _times(factor: int, k: str) -> str:
    return k if factor == 1 else f"{factor} * {k}"


def _dot(steps: Sequence[int], position: Position) -> str:
    pairs = zip(steps, position, strict=True)
    return " + ".join(_times(step, k) for step, k in pairs if step and k != "0") or "0"


def _offset(array: Array, position: Position) -> str:
    return _dot([stride // array.itemsize for stride in array.strides], position)
