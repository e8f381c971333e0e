"""`jit`: trace a function once for each kind of argument, then replay its compiled program."""

from collections.abc import Callable, Hashable
from functools import update_wrapper
from threading import Lock
from typing import Any

from minipinn.backend import backend_of, is_array
from minipinn.engine import sweeps
from minipinn.engine.compiler import Program
from minipinn.engine.graph import Node, as_input, as_node, in_order, placeholder, real
from minipinn.engine.tree import Tree, leaves, structure, tree_map, with_leaves
from minipinn.engine.values import finish, is_active, is_unknown, variables

PROGRAMS_KEPT = 16  # each holds its buffers, so a function that meets ever new shapes forgets


class Compiled:
    """What `jit` returns. `print(f.program(*args))` shows the kernel calls for those arguments."""

    def __init__(self, f: Callable[..., Any]) -> None:
        update_wrapper(self, f, updated=())
        self._function = f
        self._programs: dict[Hashable, tuple[Program, Tree]] = {}
        self._lock = Lock()

    def __call__(self, *args: Any, **options: Any) -> Tree:
        program, result = self._prepare((args, options))
        if program is None:
            return finish(result)
        outputs = iter(program(*filter(_is_traced, leaves((args, options)))))
        return tree_map(lambda leaf: next(outputs) if leaf is Node else leaf, result)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """As a method: the instance is an argument like any other, told apart by its hash."""
        return (
            self if instance is None else lambda *args, **options: self(instance, *args, **options)
        )

    def program(self, *args: Any, **options: Any) -> Program | None:
        """The program for arguments like these; None inside another transform."""
        return self._prepare((args, options))[0]

    def _prepare(self, arguments: Tree) -> tuple[Program | None, Tree]:
        """A program and the tree of its results, or no program and a result in nodes."""
        given = leaves(arguments)
        backend = backend_of(*given)
        key = (structure(arguments), backend, *map(_kind, given))
        with self._lock:
            if key in self._programs:
                return self._programs[key]

        sources = [as_input(leaf) for leaf in given if _is_traced(leaf)]
        inputs = [placeholder(x.shape, x.dtype, x.weak) for x in sources]
        supply = iter(inputs)
        with variables(
            tree_map(lambda x: next(supply) if _is_traced(x) else x, arguments)
        ) as traced:
            result = self._function(*traced[0], **traced[1])
        result = tree_map(lambda x: as_node(x) if _is_traced(x) else x, result)
        outputs = [leaf for leaf in leaves(result) if isinstance(leaf, Node)]

        own = set(inputs)
        foreign = (is_active(x) or is_unknown(x) for x in in_order(outputs) if x not in own)
        if any(isinstance(leaf, Node) for leaf in given) or any(foreign):
            # Another transform is tracing this call, so its graph simply absorbs ours.
            supply = iter(sweeps.substitute(outputs, dict(zip(inputs, sources, strict=True))))
            return None, tree_map(lambda x: next(supply) if isinstance(x, Node) else x, result)

        slots = with_leaves(result, [Node if isinstance(x, Node) else x for x in leaves(result)])
        entry = Program(inputs, outputs, backend), slots
        with self._lock:
            self._programs[key] = entry
            if len(self._programs) > PROGRAMS_KEPT:
                del self._programs[next(iter(self._programs))]
        return entry


def jit(f: Callable[..., Any]) -> Compiled:
    """`f`, compiled on its first call with each combination of shapes and dtypes.

    Numbers and arrays among the arguments are traced. Anything else (a flag, a name, a
    function) is passed as it is, and compiled anew when it changes. Values that `f` closes
    over are frozen at the first call: pass as an argument whatever will change.

    >>> square = jit(lambda x: x * x)
    >>> [float(square(x)) for x in (1, 2, 3)]
    [1.0, 4.0, 9.0]
    """
    return Compiled(f)


def _is_traced(leaf: Any) -> bool:
    return isinstance(leaf, Node) or (is_array(leaf) and not isinstance(leaf, bool))


def _kind(leaf: Any) -> Hashable:
    """What a program may assume of an argument."""
    if isinstance(leaf, Node):
        return Node
    if _is_traced(leaf):
        array = real(leaf)
        return array.shape, array.dtype, type(leaf) is float
    if not isinstance(leaf, Hashable):
        raise TypeError(f"jit cannot take a {type(leaf).__name__}; pass arrays, or close over it")
    return type(leaf), leaf
