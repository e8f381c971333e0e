"""`jit`: trace a function once for each kind of argument, then replay its compiled program."""

from collections.abc import Callable, Hashable
from functools import partial, update_wrapper
from threading import Lock
from typing import Any, Generic, TypeVar

import numpy as np

from minipinn.backend import Backend, backend_of, is_array
from minipinn.engine.compiler.passes import rewriting
from minipinn.engine.compiler.program import Program
from minipinn.engine.graph import Node, as_input, as_node, placeholder, real, toposort
from minipinn.engine.tree import Tree, structure, tree_leaves, tree_map
from minipinn.engine.values import finish, is_active, is_unknown, variables

PROGRAMS_KEPT = 16  # each holds its buffers, so a function that meets ever new shapes forgets
Result = TypeVar("Result")


class Compiled(Generic[Result]):
    """What `jit` returns. `print(f.program(*args))` shows the kernel calls for those arguments."""

    def __init__(self, f: Callable[..., Result]) -> None:
        update_wrapper(self, f, updated=())
        self._function = f
        self._programs: dict[Hashable, tuple[Program, Tree]] = {}
        self._lock = Lock()

    def __call__(self, *args: Any, **options: Any) -> Result:
        given = tree_leaves((args, options))
        inside_a_trace = any(isinstance(leaf, Node) for leaf in given)
        entry = None if inside_a_trace else self._compiled((args, options), given)
        if entry is None:  # the enclosing graph simply absorbs this one
            with variables((args, options)) as (args, options):
                result: Any = self._function(*args, **options)
            return finish(result)
        program, slots = entry
        outputs = iter(program(*filter(_is_traced, given)))
        return tree_map(lambda leaf: next(outputs) if leaf is Node else leaf, slots)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """As a method: the instance is an argument like any other, told apart by its hash."""
        return self if instance is None else partial(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self._function,)  # in another process, it compiles again

    def program(self, *args: Any, **options: Any) -> Program:
        """The program for arguments like these."""
        entry = self._compiled((args, options), tree_leaves((args, options)))
        if entry is None:
            raise TypeError("this function closes over a traced value, so it has no program")
        return entry[0]

    def _compiled(self, arguments: Tree, given: list[Any]) -> tuple[Program, Tree] | None:
        backend = backend_of(*given)
        key = (structure(arguments), backend, *map(_kind, given))
        entry = self._programs.get(key)
        if entry is None and (entry := _compile(self._function, arguments, backend)):
            with self._lock:
                self._programs[key] = entry
                if len(self._programs) > PROGRAMS_KEPT:
                    del self._programs[next(iter(self._programs))]
        return entry


def _compile(
    f: Callable[..., Any], arguments: Tree, backend: Backend
) -> tuple[Program, Tree] | None:
    """A program, and f's result with the class Node in the place of each of its outputs.

    None if f closes over a value that another transform is tracing.
    """
    inputs = []

    def stand_in(leaf: Any) -> Any:
        if not _is_traced(leaf):
            return leaf
        source = as_input(leaf)
        inputs.append(placeholder(source.shape, source.dtype, source.weak))
        return inputs[-1]

    with rewriting(backend) as rewrite:
        with variables(tree_map(stand_in, arguments)) as (args, options):
            result = f(*args, **options)
        outputs = rewrite([as_node(leaf) for leaf in tree_leaves(result) if _is_traced(leaf)])
    if any(is_active(x) or is_unknown(x) for x in set(toposort(outputs)) - set(inputs)):
        return None
    slots = tree_map(lambda leaf: Node if _is_traced(leaf) else leaf, result)
    return Program(inputs, outputs, backend), slots


def jit(f: Callable[..., Result]) -> Compiled[Result]:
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
    if type(leaf) is float:
        return float  # a weak scalar
    if _is_traced(leaf):
        array = leaf if type(leaf) is np.ndarray else real(leaf)
        return array.shape, array.dtype
    if not isinstance(leaf, Hashable):
        raise TypeError(f"jit cannot take a {type(leaf).__name__}; pass arrays, or close over it")
    return type(leaf), leaf
