"""Two ways in which arrays differ from nodes: they change in place, and they need not be floats."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minipinn.engine.families import ShapeError, cast
from minipinn.engine.graph import Node
from minipinn.engine.numpy.protocol import RULES
from minipinn.engine.tree import tree_leaves, tree_map


def in_place(old: Node, new: Node) -> Node:
    """The value of `a` after `a += b`, given `a` and `a + b`.

    NumPy would change the array under every name and view that it has. A node cannot change, so
    only `a` gets the new value. The old one is marked, and `as_node` refuses any later use of it.

    >>> from minipinn import jit
    >>> def doubled(x):
    ...     y = alias = x + 1
    ...     y *= 2
    ...     return alias
    >>> jit(doubled)(np.ones(2))  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    TypeError: this traced array, or one that it overlaps or equals, was changed in place ...
    """
    if not old.ndim or new is old:  # NumPy's scalars do not change in place either
        return new
    if not old.owner.args:
        raise TypeError(
            "an argument or a coordinate cannot be changed in place while it is traced; write "
            "`a = a + b` in place of `a += b`, and return the result"
        )
    if new.shape != old.shape:
        raise ShapeError(f"a result of shape {new.shape} does not fit in place of {old.shape}")
    if not np.can_cast(new.dtype, old.dtype, "same_kind"):
        raise TypeError(f"a result of {new.dtype} does not fit in place of {old.dtype}")
    old.owner.is_overwritten = True
    return new if old.weak and old.dtype.kind == "f" else cast(new, old.dtype)


def with_numpy_dtype(result: Any, original: Callable[..., Any], args: Any, options: Any) -> Any:
    """The result of NumPy's function `original`, in the dtype that NumPy would give it.

    The primitives compute in floats. If no operand is a float, NumPy is shown arrays of zeros of
    the same kinds, and either names the dtype or refuses. So `mask + mask` is a logical or.

    >>> from minipinn import jit
    >>> jit(lambda x: (x > 0) + (x > 1))(np.array([-1.0, 2.0]))
    array([False,  True])
    """
    if not _is_float(result) or any(map(_is_float, tree_leaves((args, options)))):
        return result

    def blank(x: Any) -> Any:
        return np.broadcast_to(x.dtype.type(0), x.shape) if isinstance(x, Node) else x

    with np.errstate(all="ignore"):
        dtype = original(*tree_map(blank, args), **tree_map(blank, options)).dtype
    if dtype.kind in "iu":  # by way of int64, so that a narrower type wraps around as NumPy's does
        return cast(cast(result, np.int64), dtype)
    return cast(result, bool) if dtype.kind == "b" else result


def _is_float(x: Any) -> bool:
    return isinstance(x, float) or (isinstance(x, Node | np.ndarray) and x.dtype.kind == "f")


RULES.update(in_place=in_place, dtype=with_numpy_dtype)
