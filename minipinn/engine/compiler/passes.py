"""The three rewrites that make a residual cheaper, and when `jit` applies them.

They act on a function's own graph, before a reverse sweep doubles it. So `jit` applies them to
what each `grad` is about to differentiate, and then to its own results. They keep every value, up
to rounding.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from minipinn.backend import CPU, Backend
from minipinn.context import setting
from minipinn.engine import primitives as p
from minipinn.engine.compiler.factoring import factor, multiplications
from minipinn.engine.compiler.quick_tanh import with_quick_tanh
from minipinn.engine.compiler.sums import sum_early
from minipinn.engine.graph import Node, as_node, toposort
from minipinn.engine.sweeps import substitute
from minipinn.engine.transforms import before_reverse
from minipinn.engine.tree import tree_leaves, tree_map

_is_wanted = ContextVar("rewrites_are_wanted", default=True)


def rewrite_residuals(residuals: Sequence[Node], backend: Backend) -> list[Node]:
    """The passes, for a caller that knows which nodes are residuals. `jit` then adds none."""
    if before_reverse.get(None) is not None:
        _is_wanted.set(False)
    residuals = factor(sum_early(residuals))
    return with_quick_tanh(residuals) if backend is CPU else residuals


@contextmanager
def rewriting(backend: Backend) -> Iterator[Callable[[Any], Any]]:
    """The block is the trace of one `jit`. It gets the function that rewrites a tree of results."""
    rewrite: Callable[..., Any] = partial(_rewrite, backend)
    # `rewrite_residuals` may clear the second, which must not outlast this trace.
    with setting(before_reverse, rewrite), setting(_is_wanted, _is_wanted.get()):
        yield rewrite


@contextmanager
def as_written() -> Iterator[None]:
    """Within the block, `jit` leaves the rewrites out."""
    with setting(_is_wanted, False):
        yield


def _rewrite(backend: Backend, tree: Any) -> Any:
    if not _is_wanted.get():
        return tree
    old = [as_node(leaf) for leaf in tree_leaves(tree) if isinstance(leaf, Node)]
    new = _factor_residuals(sum_early(old))
    new = with_quick_tanh(new) if backend is CPU else new
    # A rewrite rebuilds what follows, and a rebuilt variable is lost to its transform.
    variables = lambda outputs: {node for node in toposort(outputs) if node.op is p.variable}
    supply = iter(new if variables(new) <= variables(old) else old)
    return tree_map(lambda leaf: next(supply) if isinstance(leaf, Node) else leaf, tree)


def _factor_residuals(outputs: list[Node]) -> list[Node]:
    """A residual is taken to be what holds a result of `d`, and is squared or else returned."""
    derived: set[Node] = set()
    squared: list[Node] = []
    for node in toposort(outputs):
        if node.op is p.derivative or not derived.isdisjoint(node.args):
            derived.add(node)
            squared += node.args if node.op is p.square else []
    residuals = squared or [node for node in outputs if node in derived]
    residuals = list(dict.fromkeys(residuals))
    pairs = zip(residuals, factor(residuals), strict=True)
    factored = substitute(outputs, {old: new for old, new in pairs if new is not old})
    return factored if multiplications(factored) < multiplications(outputs) else outputs
