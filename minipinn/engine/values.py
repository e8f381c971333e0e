"""Variables, and the rules for when a node may be turned back into numbers.

Equal operations are one node. Without care, `grad(lambda y: x * y)(x)` would therefore see
x * x and answer 2x. So each transform wraps its argument in a variable: a copy that is equal
to no other node.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from minipinn.backend import Array, backend_of, is_array
from minipinn.engine import primitives as p
from minipinn.engine.families import cast
from minipinn.engine.graph import INPUT, Node, as_input, as_node, counting_nodes, toposort
from minipinn.engine.interpreter import interpret
from minipinn.engine.numpy.protocol import EXITS
from minipinn.engine.sweeps import active_nodes
from minipinn.engine.tree import Tree, tree_leaves, tree_map, tree_unflatten

# These only decide, so they have no derivative to lose.
DECISIONS = {"argmax", "argmin", "argsort", "allclose", "isclose", "array_equal"}


class Variable(Node):
    """A fresh copy of `source`, with respect to which derivatives can be taken."""

    def __init__(self, source: Node, differentiated: bool = False) -> None:
        super().__init__(p.variable, [source], {}, source.shape, source.dtype)
        self.differentiated = differentiated
        self.active = True  # until the transform that made it returns
        self.released_to: str | None = None  # what took its numbers out of the graph, if anything


@contextmanager
def variables(tree: Tree, differentiated: bool = False) -> Iterator[Any]:
    """The tree with its numbers wrapped in variables, active for the length of the block.

    Where nothing is being differentiated, only arrays of floats and nodes are wrapped, for the
    sake of `d`. Counts, flags and names then stay as Python sees them.
    """
    made = []

    def wrap(leaf: Any) -> Any:
        if not differentiated and not _may_be_a_coordinate(leaf):
            return leaf
        source = as_input(leaf)
        source = source if source.dtype.kind == "f" else cast(source, float)
        made.append(Variable(source, differentiated))
        return made[-1]

    try:
        with counting_nodes():
            yield tree_map(wrap, tree)
    finally:
        for variable in made:
            variable.active = False


def _may_be_a_coordinate(leaf: Any) -> bool:
    if isinstance(leaf, Node):
        # One that is a variable already stays as it is, since other arguments may depend on it.
        return leaf.dtype != bool and not is_active(leaf)
    return is_array(leaf) and hasattr(leaf, "dtype") and leaf.dtype.kind == "f"


def is_unknown(node: Node) -> bool:
    """Whether the node is a placeholder whose value comes only when a program runs."""
    return node.op is INPUT and node.value is None


def is_active(node: Node) -> bool:
    """Whether the node is the variable of a transform that is still running."""
    return isinstance(node, Variable) and node.active


def finish(tree: Tree) -> Any:
    """A transform's result: arrays, or nodes if an enclosing transform is still tracing them."""
    outputs = [as_node(leaf) for leaf in tree_leaves(tree) if isinstance(leaf, Node)]
    if any(is_unknown(node) or is_active(node) for node in toposort(outputs)):
        return tree
    values = iter(interpret(outputs))
    return tree_unflatten(
        tree, [next(values) if isinstance(x, Node) else x for x in tree_leaves(tree)]
    )


def peek(node: Node, purpose: str) -> Array:
    """The node's numbers, for a decision. A decision has no derivative to lose."""
    if as_node(node).value is None:
        if any(map(is_unknown, toposort([node]))):
            raise TypeError(
                f"{purpose} needs the value of a traced array, but under jit, vmap and solve it "
                "has only a shape; use np.where to choose, and NumPy's functions to compute"
            )
        (node.value,) = interpret([node])
    return backend_of(node.value).fetch(node.value)


def release(node: Node, purpose: str) -> Array:
    """The node's numbers, for arithmetic outside the graph, if no derivative is lost."""
    running: list[Any] = [x for x in toposort([node]) if is_active(x)]
    path = set(active_nodes([node], running))
    sources = [x for x in running if x in path]
    if any(source.differentiated for source in sources):
        raise TypeError(
            f"{purpose} would lose the derivative of a value that is being differentiated; use "
            "NumPy's functions (np.sin, np.stack), or stop_gradient if none is wanted"
        )
    value = peek(node, purpose)
    for source in sources:
        source.released_to = purpose  # harmless, unless `d` later asks for this derivative
    return value


def show(node: Node, spec: str) -> str:
    """What `print` shows: the numbers if there are any, and the shape if not."""
    if any(map(is_unknown, toposort([node]))):
        return f"<traced {node.dtype} array of shape {node.shape}>"
    return format(peek(node, "print"), spec)


def unsupported(name: str, function: Callable[..., Any], args: Sequence[Any], options: Any) -> Any:
    """Run a function that has no rule on plain numbers if that is safe, and refuse it if not."""
    numbers = peek if name in DECISIONS else release
    try:
        args, options = tree_map(
            lambda x: numbers(x, f"np.{name}") if isinstance(x, Node) else x, (args, options)
        )
    except TypeError:
        raise TypeError(
            f"minipinn cannot trace np.{name}; compose it from supported functions or, if it "
            "acts on each element alone, give its derivative to minipinn.elementwise"
        ) from None
    return function(*args, **options)


EXITS.update(peek=peek, release=release, show=show, unsupported=unsupported)
