"""Checking derivatives against finite differences, which know nothing of the engine's rules."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from minipinn.engine.graph import as_node
from minipinn.engine.transforms import jvp, vjp
from minipinn.engine.tree import Tree, tree_leaves, tree_map
from minipinn.engine.values import finish, variables

TOLERANCE = 1e-6
# Long steps suffer from curvature and short ones from rounding, so each gets a try.
STEPS = (1e-5, 1e-4, 1e-6, 1e-7, 1e-9)


def check_derivatives(f: Callable[[Tree], Tree], x: Tree, order: int = 2) -> None:
    """Compare every mix of forward and reverse mode, up to `order`, with finite differences.

    Along a random direction v, J v must equal (f(x + hv) − f(x − hv)) / 2h to one part in a
    million. The check runs in float64, and raises AssertionError with both values.

    >>> check_derivatives(lambda x: np.tanh(x) @ x, np.array([0.5, -1.0]), order=3)
    """
    if not isinstance(order, int) or order < 1:
        raise ValueError(f"order must be a whole number of at least 1, not {order!r}")
    x = tree_map(lambda leaf: as_node(leaf).value.astype(float), x)
    _check(f, x, order, [], 0.0, np.random.default_rng(0))


def _check(f: Any, x: Tree, order: int, inner: list[str], size: float, rng: Any) -> None:
    y = _evaluate(f, x)
    size = max(size, _largest(y))  # rounding errors are relative to this
    w = tree_map(lambda leaf: rng.normal(size=np.shape(leaf)), y)
    # Each element moves in proportion to itself, unless x is so near zero that f cannot feel it.
    v = tree_map(lambda leaf: rng.normal(size=leaf.shape) * np.where(leaf, abs(leaf), 1), x)
    if _largest(x) < 1e-3 and _largest(jvp(f, x, v)[1]) < 1e-3 * size:
        v = tree_map(lambda leaf: rng.normal(size=leaf.shape), x)
    along_v = lambda x: jvp(f, x, v)[1]
    along_w = lambda x: vjp(f, x, w)[1]

    @cache
    def difference(h: float) -> np.ndarray:
        ahead, behind = (tree_map(lambda a, b, s=s: a + s * b, x, v) for s in (h, -h))
        return (_flat(_evaluate(f, ahead)) - _flat(_evaluate(f, behind))) / (2 * h)

    _compare(["forward", *inner], _flat(along_v(x)), difference, size)
    # Reverse mode gives wᵀJ, so it is checked through the number wᵀJv.
    product = _flat(tree_map(np.multiply, along_w(x), v)).sum()
    _compare(["reverse", *inner], product, lambda h: _flat(w) @ difference(h), size)
    if order > 1:
        _check(along_v, x, order - 1, ["forward", *inner], size, rng)
        _check(along_w, x, order - 1, ["reverse", *inner], size, rng)


def _compare(modes: list[str], ours: Any, estimate: Callable[[float], Any], size: float) -> None:
    with np.errstate(all="ignore"):
        for h in STEPS:
            allowed = TOLERANCE * _largest(estimate(h)) + 1e-14 * size / max(h, 1e-5)
            if _largest(ours - estimate(h)) <= allowed < np.inf:
                return
    raise AssertionError(
        f"{' over '.join(modes)} mode disagrees with finite differences:\n"
        f"  the engine gives        {ours}\n"
        f"  finite differences give {estimate(STEPS[0])}"
    )


def _evaluate(f: Any, x: Tree) -> Any:
    """f(x), traced so that f may call `d`."""
    with variables(tree_map(np.asarray, x)) as inputs:
        y = f(inputs)
    return finish(y)


def _flat(tree: Tree) -> np.ndarray:
    return np.concatenate([np.ravel(leaf) for leaf in tree_leaves(tree)], dtype=float)


def _largest(tree: Tree) -> float:
    return float(np.max(np.abs(_flat(tree)), initial=0.0))
