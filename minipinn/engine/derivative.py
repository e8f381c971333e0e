"""`d`: derivatives with respect to a network's inputs, at every point of a batch at once.

Because points are independent, the gradient of Σₙ u(xₙ) holds every ∂u/∂xₙ. So one reverse
sweep gives all the first derivatives of a field, and forward sweeps over it give the higher
ones: forward over reverse. Forward sweeps alone give the same numbers, at another cost.
"""

from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

import numpy as np

from minipinn.arguments import require_within
from minipinn.backend import Array
from minipinn.context import setting
from minipinn.engine import primitives as p
from minipinn.engine import sweeps
from minipinn.engine.families import ShapeError
from minipinn.engine.graph import Node, as_node, toposort
from minipinn.engine.pointwise import mixing
from minipinn.engine.transforms import unit_vectors
from minipinn.engine.values import Variable
from minipinn.errors import warn
from minipinn.spelling import suggest

MODES = ("forward-over-reverse", "forward")
MAX_ORDER = 8  # twice what a beam needs; a larger one is most likely a slip
_mode = ContextVar("derivative_mode", default=MODES[0])
# While this holds a list, `d` adds its (expression, coordinate, order), for a problem to check.
derivatives_taken = ContextVar[list[tuple[Node, Node, int]] | None]("derivatives", default=None)


def derivative_mode(mode: str) -> AbstractContextManager[None]:
    """Make `d` use one of `MODES` within the block."""
    return setting(_mode, mode)


class Direction:
    """A vector at each point, such as a boundary's normal. `normal["x"]` is one component."""

    def __init__(self, components: dict[str, Node], coordinates: dict[str, Node]) -> None:
        self.components = components
        self.coordinates = coordinates

    def __getitem__(self, name: str) -> Node:
        if name not in self.components:
            raise ValueError(f"normal has no component {name!r}. {suggest(name, self.components)}")
        return self.components[name]

    @property
    def vector(self) -> Any:
        """The components side by side, (N, D)."""
        return np.column_stack(list(self.components.values()))

    def derivative_of(self, u: Array | Node) -> Node:
        """The directional derivative, Σᵢ nᵢ ∂u/∂xᵢ."""
        terms = [n * d(u, self.coordinates[name]) for name, n in self.components.items()]
        return sum(term.sum(axis=1) if term.ndim > 1 else term for term in terms)  # type: ignore


def d(expression: Array | Node, x: Array | Node | Direction, order: int = 1) -> Any:
    """∂ᵏu/∂xᵏ at each point, where u is any expression of the coordinate x, and k is `order`.

    u (N,),   x (N,)     ->  (N,)      and likewise with (N, 1) for both
    u (N, K), x (N,)     ->  (N, K)    each column of u
    u (N,),   x (N, D)   ->  (N, D)    ∂ᵏu/∂xⱼᵏ for each j, so order 2 sums to the Laplacian
    u (N, D), x (N, D)   ->  (N, D)    ∂ᵏuⱼ/∂xⱼᵏ for each j, so order 1 sums to the divergence

    x is a coordinate or the `normal` of a condition, or an array argument of a function under
    `jit`, `grad` or an optimiser's `step`, or a column of one.

    >>> from minipinn import jit
    >>> jit(lambda x: d(x**3, x, 2))(np.array([1.0, 2.0]))
    array([ 6., 12.])
    """
    if not isinstance(order, int | np.integer) or order < 0:
        raise ValueError(
            f"the order of d must be a whole number of at least 0, not {order!r}; "
            "a mixed derivative is written d(d(u, x), t)"
        )
    require_within("the order of d", order, MAX_ORDER, "give a lower derivative a field of its own")
    if order == 0:
        return expression
    if isinstance(x, Direction):
        return d(x.derivative_of(expression), x, order - 1)
    u = as_node(expression)
    if not isinstance(x, Variable):
        return _along_a_column(u, x, order)
    if x.released_to:
        raise TypeError(f"d cannot follow this coordinate through {x.released_to}")
    if (taken := derivatives_taken.get()) is not None:
        taken.append((u, x, order))
    path = sweeps.active_nodes([u], [x])
    if culprit := mixing(path, [x], [u]):
        raise ValueError(
            f"d needs each point's value to depend on that point alone, but {culprit} mixes "
            "points; reduce over points after differentiating, not before"
        )
    if u.ndim < min(x.ndim, 1):
        u = p.broadcast_to(u, x.shape[:1])
    if x.ndim > 2 or (x.ndim and len(u) != len(x)):
        raise ShapeError(f"d cannot match an expression of shape {u.shape} with points {x.shape}")

    # Reverse mode serves only the first derivative of a field with one number at each point. If
    # u already holds a result of `d`, as in d(d(u, x), x), go forward over that.
    derived = any(node.op is p.derivative for node in path)
    forward_sweeps = order
    if _mode.get() == MODES[0] and not derived and u.size == (len(x) if x.ndim else 1):
        (gradient,) = sweeps.reverse([u], [p.filled(u, 1)], [x])
        # A mask that meets a matrix is reduced over the points, so forward mode serves instead.
        has_masks = any(node.op in (p.where, p.maximum, p.minimum) for node in path)
        if not (has_masks and mixing(toposort([gradient]), [x], [gradient])):
            u = gradient if u.ndim <= x.ndim else gradient.reshape(u.shape)
            forward_sweeps -= 1
    if forward_sweeps:
        is_vector = x.ndim == 2 and x.shape[1] > 1
        u = (_componentwise if is_vector else _repeated)(u, x, forward_sweeps)
    if order > 1 or derived:
        _warn_if_piecewise_linear(as_node(expression), u, x)
    return p.derivative.node(u)


def _repeated(u: Node, x: Node, count: int, direction: Node | None = None) -> Node:
    """`count` forward sweeps. Their equal parts merge, so k sweeps cost k + 1 products a layer."""
    seed = p.filled(x, 1) if direction is None else p.broadcast_to(direction, x.shape)
    for _ in range(count):
        (u,) = sweeps.forward([u], {x: seed})
    return u[:, None] if u.ndim < x.ndim else u


def _componentwise(u: Node, x: Node, count: int) -> Node:
    """Sweep along one unit vector, then let the batch sweep run through all D of them."""
    if u.shape[1:] not in [(), (1,), x.shape[1:]]:
        raise ShapeError(f"d cannot pair the columns of {u.shape} with those of {x.shape}")
    unit, stacks = unit_vectors(x.shape[1:], x.dtype)
    results = _repeated(u, x, count, unit)
    own = results[:, 0] if results.shape[1] == 1 else results @ unit
    return sweeps.batch([own], stacks, x.shape[1])[0].T


def _along_a_column(u: Node, column: Any, order: int) -> Node:
    """d(u, X[:, j]) is column j of d(u, X), even if u was computed from the whole of X."""
    if isinstance(column, str):
        raise TypeError(f"d takes the coordinate itself, not its name; write d(u, {column})")
    if not isinstance(column, Node):
        raise TypeError(
            "d needs a traced coordinate, but got plain numbers; for a solution's derivative, "
            "write solution.evaluate(lambda u, x: d(u, x), x=...); in a function of your own, take "
            "the points as an array of floats, and call it through jit, grad or an optimiser's step"
        )
    views = [column]
    while views[0].op in (p.reshape, p.slice_along, p.swap):
        views.insert(0, views[0].args[0])
    source = views[0]
    if not isinstance(source, Variable) or not column.ndim or mixing(views, [source], [column]):
        raise TypeError(
            "the second argument of d must be a coordinate, or a column of an array argument, "
            "not something computed from one"
        )
    if source.size == column.size == len(source):  # the same coordinate, as (N,) or (N, 1)
        result = d(u, source, order)
        return result[:, 0] if max(u.ndim, column.ndim) == 1 and result.ndim == 2 else result
    if u.size > len(source):  # each column of u, against the one coordinate or against its own
        partners = column.T if column.size > len(source) else [column] * u.shape[1]
        pairs = zip(u.T, partners, strict=True)
        return np.stack([d(each, x, order).ravel() for each, x in pairs], axis=1)  # type: ignore
    (result,) = sweeps.substitute([column], {source: d(u, source, order)})
    return result[:, None] if result.ndim < u.ndim else result


def _warn_if_piecewise_linear(u: Node, derivative: Node, x: Node) -> None:
    if x in set(toposort([derivative])):  # a set, since `in` on a list would trace `==`
        return
    if any(node.op in (p.maximum, p.less) and x in set(toposort([node])) for node in toposort([u])):
        warn(
            "a term of this derivative is identically zero: relu, like any piecewise linear "
            "function, has no curvature; use a smooth activation such as tanh"
        )
