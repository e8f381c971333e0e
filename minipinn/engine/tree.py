"""Pytrees: dicts, lists and tuples, nested to any depth, with arrays at their leaves."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from minipinn.backend import Array
from minipinn.engine.graph import Node

# What may be given as a tree. A result whose structure rests on the caller's function is `Any`.
Tree: TypeAlias = "Array | Node | float | Mapping[Any, Any] | Sequence[Tree] | None"
Same = TypeVar("Same", bound=Tree)  # a tree whose type is known, such as a TypedDict, and is kept
SEQUENCES = (list, tuple)


def tree_map(f: Callable[..., Any], tree: Tree, *others: Any) -> Any:
    """Apply `f` to each leaf, or to the matching leaves of several trees.

    >>> tree_map(lambda p, g: p - 0.5 * g, {"w": [1, 2], "b": 3}, {"w": [2, 2], "b": 4})
    {'w': [0.0, 1.0], 'b': 1.0}
    """
    if tree is None:
        return None
    for other in others:
        if _branches(other) != _branches(tree):
            raise ValueError(f"the trees differ: {_describe(tree)} against {_describe(other)}")
    if isinstance(tree, dict):
        return {key: tree_map(f, tree[key], *[other[key] for other in others]) for key in tree}
    if isinstance(tree, SEQUENCES):
        return like(tree, [tree_map(f, *row) for row in zip(tree, *others, strict=True)])
    return f(tree, *others)


def like(sequence: Any, children: list[Any]) -> Any:
    """The children, in a list, tuple or named tuple like `sequence`."""
    return type(sequence)(*children) if hasattr(sequence, "_fields") else type(sequence)(children)


def tree_leaves(tree: Tree) -> list[Any]:
    """The leaves, in the order in which `tree_map` visits them."""
    if isinstance(tree, dict):
        tree = list(tree.values())
    if isinstance(tree, SEQUENCES):
        return [leaf for branch in tree for leaf in tree_leaves(branch)]
    return [] if tree is None else [tree]


def tree_unflatten(tree: Same, new_leaves: Iterable[Any]) -> Same:
    """A tree shaped like `tree` that holds `new_leaves`."""
    supply = iter(new_leaves)
    return tree_map(lambda _: next(supply), tree)


def ravel_pytree(tree: Tree) -> Array:
    """All the leaves, end to end in one vector."""
    return np.concatenate([leaf.ravel() for leaf in tree_leaves(tree)])


def unravel_pytree(vector: Array, like: Same) -> Same:
    """The inverse of `ravel_pytree`: a tree with the shapes and dtypes of `like`."""
    parts, start = [], 0
    for leaf in tree_leaves(like):
        parts.append(vector[start : start + leaf.size].reshape(leaf.shape).astype(leaf.dtype))
        start += leaf.size
    return tree_unflatten(like, parts)


def structure(tree: Tree) -> Hashable:
    """The tree without its leaves, in a form that can key a dict."""
    if isinstance(tree, dict):
        return dict, tuple(tree), tuple(map(structure, tree.values()))
    if isinstance(tree, SEQUENCES):
        return type(tree), tuple(map(structure, tree))
    return tree is None


def _branches(tree: Tree) -> set[Any] | int | None:
    if isinstance(tree, dict):
        return set(tree)
    return len(tree) if isinstance(tree, SEQUENCES) else None


def _describe(tree: Tree) -> str:
    if isinstance(tree, dict):
        return f"a dict of {list(tree)}"
    return f"a sequence of {len(tree)}" if isinstance(tree, SEQUENCES) else "a leaf"
