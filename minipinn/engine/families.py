"""The four families of primitives. A primitive states one fact; its rules follow from its family.

elementwise   states its partial derivatives; both modes multiply by them
flat          is an Elementwise that is given no partial derivatives, like floor or a comparison
linear        states its transpose; forward mode applies the operation itself
bilinear      states a transpose for each argument; forward mode is the product rule
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from inspect import signature
from operator import add
from typing import Any

import numpy as np

from minipinn.backend import Shape
from minipinn.engine.graph import CONSTANT, Masked, Node, Primitive, as_node


class ShapeError(ValueError):
    """Shapes that do not fit together."""


class Elementwise(Primitive):
    """y = f(x, ...) at each element. `partials[i](x, ..., y)` is ∂y/∂(argument i), or None."""

    def __init__(
        self,
        name: str,
        *partials: Callable[..., Any] | None,
        commutes: bool = False,
        takes: str = "",
    ) -> None:
        super().__init__(name)
        self.partials = partials
        self.takes = takes or "f" * (len(partials) or getattr(getattr(np, name, None), "nin", 1))
        self.commutes = commutes

    def __call__(self, *args: Any) -> Node:
        return self.node(*promote(*args))

    def shape(self, *args: Node, **settings: Any) -> Shape:
        return common_shape(self.name, *[arg.shape for arg in args])

    def dtype(self, *args: Node, **settings: Any) -> Any:
        # A cast names its dtype. Otherwise ask the last argument, as `where` starts with a mask.
        return settings.get("dtype", args[-1].dtype)

    def accepts(self, *args: Node, **settings: Any) -> bool:
        return _have_kinds(args, self.takes) and set(settings) == (
            {"dtype"} if self is CAST else set()
        )

    def is_differentiable(self, index: int) -> bool:
        return bool(self.partials) and self.partials[index] is not None

    def jvp(self, node: Node, tangents: dict[int, Masked]) -> Masked:
        # The Jacobian is diagonal, so it is its own transpose: one rule serves both modes.
        return reduce(add_masked, [self.vjp(node, i, *t) for i, t in tangents.items()])

    def vjp(self, node: Node, index: int, cotangent: Node, mask: Node | None) -> Masked:
        """The chain rule, with short cuts for a partial derivative that selects or is ±1."""
        rule: Any = self.partials[index]
        partial = rule(*node.args, node)
        if isinstance(partial, Node) and partial.dtype == bool:
            # Select rather than multiply, because 0 * NaN is NaN.
            return cotangent, partial if mask is None else mask & partial
        if isinstance(partial, int) and abs(partial) == 1:
            return cotangent if partial == 1 else -cotangent, mask
        return cotangent * partial, mask


class Copy(Elementwise):
    """y = x, as a node of its own. The sweeps see it; the compiler erases it."""

    is_copy = True

    def __init__(self, name: str, *partials: Callable[..., Any], shares_memory: bool = False):
        super().__init__(name, *partials, takes=".")
        self.shares_memory = shares_memory


class Test(Elementwise):
    """A flat primitive whose result is true or false."""

    def dtype(self, *args: Node, **settings: Any) -> Any:
        return bool


class Linear(Primitive):
    """y = A x for a fixed A. `transpose(g, x, ..., **settings)` is Aᵀ g.

    Settings count axes from the end, so a new first axis disturbs none of them. Any argument
    after x is an index, and has no derivative. `fits` tests what the shape rule takes for granted.
    """

    def __init__(
        self,
        name: str,
        shape: Callable[..., Shape],
        transpose: Callable[..., Node],
        fits: Callable[..., Any] = lambda *args, **settings: True,
        takes: str = "f",
        is_view: bool = False,
    ) -> None:
        super().__init__(name)
        self.shape_rule, self.transpose, self.fits = shape, transpose, fits
        self.takes, self.shares_memory = "." if is_view else takes, is_view

    def accepts(self, *args: Node, **settings: Any) -> bool:
        try:
            signature(self.shape_rule).bind(*args, **settings)
        except TypeError:
            return False
        return _have_kinds(args, self.takes) and bool(self.fits(*args, **settings))

    def shape(self, *args: Node, **settings: Any) -> Shape:
        return self.shape_rule(*args, **settings)

    def is_differentiable(self, index: int) -> bool:
        return index == 0

    def jvp(self, node: Node, tangents: dict[int, Masked]) -> Masked:
        return self.node(unmask(*tangents[0]), *node.args[1:], **node.settings), None

    def vjp(self, node: Node, index: int, cotangent: Node, mask: Node | None) -> Masked:
        share = self.transposed(node, index, unmask(cotangent, mask))
        if mask is None:
            return share, None
        # An element of x counts if it feeds some kept element of y. No A here has a negative
        # entry, so nothing cancels, and those are the elements at which Aᵀ kept is positive.
        kept = np.broadcast_to(cast(mask, node.dtype), node.shape)
        return share, self.transposed(node, index, kept) > 0

    def transposed(self, node: Node, index: int, cotangent: Any) -> Node:
        return self.transpose(cotangent, *node.args, **node.settings)

    def batch(self, node: Node, args: Sequence[Node], size: int) -> Node:
        if "shape" in node.settings:  # reshape and broadcast name every axis, so add the new one
            return self.node(*args, shape=(size, *node.shape))
        return super().batch(node, args, size)


class Bilinear(Primitive):
    """y = a · b for stacks of matrices. `transposes[i](g, a, b)` is the share of argument i."""

    def __init__(self, name: str, *transposes: Callable[[Any, Any, Any], Node]):
        super().__init__(name)
        self.transposes = transposes

    def shape(self, *args: Node, **settings: Any) -> Shape:
        a, b = args[0].shape, args[1].shape
        if a[-1] != b[-2]:
            raise ShapeError(f"{self.name} cannot combine shapes {a} and {b}")
        return (*common_shape(self.name, a[:-2], b[:-2]), a[-2], b[-1])

    def accepts(self, *args: Node, **settings: Any) -> bool:
        return _have_kinds(args, "ff") and min(x.ndim for x in args) >= 2 and not settings

    def is_differentiable(self, index: int) -> bool:
        return True

    def jvp(self, node: Node, tangents: dict[int, Masked]) -> Masked:
        a, b = node.args
        pairs = [(a, unmask(*t)) if index else (unmask(*t), b) for index, t in tangents.items()]
        return reduce(add, [self.node(*pair) for pair in pairs]), None

    def vjp(self, node: Node, index: int, cotangent: Node, mask: Node | None) -> Masked:
        a, b = node.args
        if mask is None:
            return self.transposes[index](cotangent, a, b), None
        # A row of a, or a column of b, counts only if some element of y that it feeds does.
        kept = np.broadcast_to(mask, node.shape)
        rows, columns = kept.any(axis=-1, keepdims=True), kept.any(axis=-2, keepdims=True)
        share = self.transposes[index](unmask(cotangent, mask), unmask(a, rows), unmask(b, columns))
        return share, (rows, columns)[index]  # type: ignore[return-value]


def _have_kinds(args: Sequence[Node], pattern: str) -> bool:
    """Whether the dtypes match a pattern in NumPy's letters: f float, i integer and b boolean."""
    return bool(re.fullmatch(pattern, "".join(arg.dtype.kind for arg in args)))


def unmask(value: Node, mask: Any) -> Any:
    """`value` inside the mask, and zero outside it."""
    return value if mask is None else np.where(mask, value, 0.0)


def add_masked(first: Masked, second: Masked) -> Masked:
    (a, a_mask), (b, b_mask) = first, second
    if a_mask is b_mask:
        return a + b, a_mask
    mask = None if a_mask is None or b_mask is None else a_mask | b_mask
    return unmask(a, a_mask) + unmask(b, b_mask), mask


@lru_cache(maxsize=1024)
def common_shape(name: str, *shapes: Shape) -> Shape:
    """The shape to which these broadcast."""
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise ShapeError(f"{name} cannot combine shapes {listed}") from None


CAST = Elementwise("cast", lambda x, y: 1, takes=".")


def cast(x: Node, dtype: Any) -> Node:
    """`x` in another dtype."""
    if x.dtype == dtype:
        return x
    if x.op is CONSTANT and x.ndim == 0:
        with np.errstate(over="ignore"):
            return as_node(x.value.astype(dtype))
    return CAST.node(x, dtype=np.dtype(dtype).name)


def promote(*values: Any) -> list[Node]:
    """The values as nodes of one floating dtype. Weak ones never widen the rest."""
    nodes = [as_node(value) for value in values]
    if nodes[0].dtype.kind == "f" and len({node.dtype for node in nodes}) == 1:
        return nodes
    strong = [node.dtype for node in nodes if not node.weak]
    floats = [node.dtype for node in nodes if node.dtype.kind == "f"]
    dtype = max(strong) if strong else min(floats, default=np.dtype(float))
    return [cast(node, dtype) for node in nodes]
