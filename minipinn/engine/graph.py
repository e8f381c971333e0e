"""The graph: a traced value is a node, which records how it would be computed.

A node is an operation, its arguments, a shape and a dtype. It holds no numbers unless it is a
leaf or someone has asked for them, so tracing a large network costs no array memory.

When the inputs move along some direction, a node's *tangent* is its rate of change. For one number
L that is computed from the outputs, a node's *cotangent*, or adjoint, is ∂L/∂node. Both are
shaped like the node. Forward mode carries tangents from the inputs (a Jacobian-vector product, or
jvp), and reverse mode carries cotangents from the outputs (a vector-Jacobian product, or vjp).
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from math import prod
from operator import attrgetter
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from minipinn.arguments import require_within
from minipinn.backend import Array, Backend, Shape, backend_of, is_array
from minipinn.context import setting
from minipinn.engine.numpy.protocol import ActsLikeAnArray

MAX_NODES = 1_000_000  # in one trace; ten times what a deep CoupledNet needs

_is_weak = attrgetter("weak")
_serials = itertools.count()
_first_serial: ContextVar[int | None] = ContextVar("first_serial", default=None)  # of this trace
_in_a_sweep = ContextVar("in_a_sweep", default=False)
# Weak, so that a node leaves the table when the last graph that uses it is dropped.
_existing: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()


class Node(ActsLikeAnArray):
    """`op(*args, **settings)`, not yet computed.

    Operators and NumPy's functions take nodes and return new ones: `np.sin(x) * 2` computes
    nothing, and only extends the graph. `numpy/protocol.py` shows how.
    """

    def __init__(
        self,
        op: Primitive,
        args: Sequence[Node],
        settings: dict[str, Any],
        shape: Shape,
        dtype: Any,
    ) -> None:
        self.op = op
        self.args = tuple(args)
        self.settings = settings
        self.shape = shape
        self.dtype = np.dtype(dtype)
        self.serial = next(_serials)  # larger than that of every argument
        _require_room(self.serial)
        self.value: Any = None
        # NumPy would hold this value in the memory of `base`. See numpy/semantics.py.
        self.base: Node | None = args[0].owner if op.shares_memory and shape else None
        self.is_overwritten = False
        # A weak node takes the precision of the array that it meets, as a Python number does.
        # Scalar constants, Python's floats and integers are weak, and so is all made of them.
        self.weak: bool = self.dtype.kind != "f" or all(map(_is_weak, args))

    __hash__ = object.__hash__  # `==` compares elements, but dicts and sets go by identity

    @property
    def owner(self) -> Node:
        return self if self.base is None else self.base

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)


class Primitive:
    """An operation that the sweeps know directly. `families.py` fills in its rules."""

    commutes = False  # the order of the arguments does not matter
    is_copy = False  # the result is the argument, so no kernel is needed
    shares_memory = False  # in NumPy, the result would be a view of the argument

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name

    def node(self, *args: Node, **settings: Any) -> Node:
        """The one node for this operation on these arguments: asking twice gives the same one."""
        serials = [arg.serial for arg in args]
        if self.commutes:
            serials.sort()
        key = (self, *serials, *sorted(settings.items())) if settings else (self, *serials)
        node = _existing.get(key)
        if node is None or node.is_overwritten:
            shape, dtype = self.shape(*args, **settings), self.dtype(*args, **settings)
            node = _existing[key] = Node(self, args, settings, shape, dtype)
        return node

    def shape(self, *args: Node, **settings: Any) -> Shape:
        return args[0].shape

    def dtype(self, *args: Node, **settings: Any) -> Any:
        return args[0].dtype

    def accepts(self, *args: Node, **settings: Any) -> bool:
        """Whether tracing could have made this node. A graph from a file is checked with it."""
        return False

    def bind(self, backend: Backend, node: Node, arrays: Sequence[Array], out: Array) -> Any:
        """A function of no arguments that computes `node` from `arrays` into `out`."""
        return backend.bind(self.name, arrays, out, **node.settings)

    def is_differentiable(self, index: int) -> bool:
        """Whether a small change in argument `index` can reach the result."""
        return False

    def jvp(self, node: Node, tangents: dict[int, Masked]) -> Masked:
        """Forward mode: the tangent of `node`, from those of the arguments that have one."""
        raise NotImplementedError(self.name)

    def vjp(self, node: Node, index: int, cotangent: Node, mask: Node | None) -> Masked:
        """Reverse mode: the share of `node`'s cotangent that goes to argument `index`."""
        raise NotImplementedError(self.name)

    def batch(self, node: Node, args: Sequence[Node], size: int) -> Node:
        """`node` on arguments that each have a new first axis, of length `size` or one."""
        return self.node(*args, **node.settings)


# Masks only keep NaN out of discarded branches; on a first reading, take every mask as None.
# This is a tangent or cotangent, and where it counts. Outside its mask it stands for zero,
# whatever it holds. In where(x > 0, sqrt(x), 0), the cotangent of sqrt(x) is (g, x > 0), and that
# of x is (g / 2√x, x > 0). Only then is the mask applied, which removes the NaN at x < 0.
Masked: TypeAlias = tuple[Node, Node | None]

CONSTANT = Primitive("constant")
INPUT = Primitive("input")


def counting_nodes() -> AbstractContextManager[None]:
    """The block is one trace, or part of one. A runaway loop in it is stopped before memory is."""
    return setting(_first_serial, _first_serial.get() or next(_serials))


@contextmanager
def revisiting() -> Iterator[None]:
    """A sweep needs every node of a graph, even one that the user's code has since overwritten."""
    with setting(_in_a_sweep, True):
        yield


def _require_room(serial: int) -> None:
    way_out = "replace a Python loop by operations on whole arrays or by vmap, or use fewer layers"
    if (made := serial - (_first_serial.get() or serial)) > MAX_NODES:
        require_within("the operations in one graph", made, MAX_NODES, way_out)


def as_node(value: Any) -> Node:
    """A node as it is; a number or an array as a constant, copied so that it cannot change."""
    if isinstance(value, Node):
        if value.owner.is_overwritten and not _in_a_sweep.get():
            raise TypeError(
                "this traced array, or one that it overlaps or equals, was changed in place under "
                "another name; write `a = a + b` in place of `a += b`, and return the result"
            )
        return value
    array = backend_of(value).fetch(real(value))
    # Bytes tell 0.0 from -0.0 and find NaN equal to itself, which `==` does not.
    data = array.tobytes()
    key = (CONSTANT, array.dtype, array.shape, data)
    node = _existing.get(key)
    if node is None:
        node = Node(CONSTANT, (), {}, array.shape, array.dtype)
        node.value = np.frombuffer(data, array.dtype).reshape(array.shape)
        node.weak = array.ndim == 0 or array.dtype.kind != "f"
        _existing[key] = node  # only now may another thread find it
    return node


def placeholder(shape: Shape, dtype: Any, weak: bool = False) -> Node:
    """A new leaf whose value will be given later."""
    node = Node(INPUT, (), {}, tuple(shape), dtype)
    node.weak = weak or node.dtype.kind != "f"
    return node


def as_input(value: Any) -> Node:
    """A node as it is; a number or an array as a new leaf that holds it, without a copy."""
    if isinstance(value, Node):
        return as_node(value)
    array = real(value)
    node = placeholder(array.shape, array.dtype, weak=type(value) is float)
    node.value = array
    return node


def real(value: Any) -> Array:
    """`value` as an array of real numbers, or an error that says what it is instead."""
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError("masked arrays are not supported; use `.filled(...)` or `.compressed()`")
    array = value if is_array(value) and hasattr(value, "dtype") else np.asarray(value)
    if type(value) is int and array.dtype.kind == "O":  # too large for 64 bits, like 10**20
        array = np.asarray(float(value))
    if array.dtype.kind == "c":
        raise TypeError("complex numbers are not supported; use the real and imaginary parts")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected real numbers, but got {type(value).__name__}: {value!r:.60}")
    return array


def toposort(
    outputs: Iterable[Node], follow: Callable[[Node], Sequence[Node]] = attrgetter("args")
) -> list[Node]:
    """Every node that the outputs need, each after its arguments: a topological order.

    The walk keeps its own stack, because a graph may be far deeper than Python's.
    """
    seen = set(outputs)
    stack = list(seen)
    while stack:
        for arg in follow(stack.pop()):
            if arg not in seen:
                seen.add(arg)
                stack.append(arg)
    return sorted(seen, key=attrgetter("serial"))
