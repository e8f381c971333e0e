"""What the optimisers share that try out a step, and compare losses, before they take it.

They work on one vector, and what they know of the loss holds only while its batch stays the same.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from minipinn.backend import is_array
from minipinn.engine.tree import (
    Tree,
    ravel_pytree,
    structure,
    tree_leaves,
    tree_map,
    unravel_pytree,
)
from minipinn.optim.base import Advance, Optimizer, State


@dataclass(frozen=True)
class Searching(Optimizer):
    _searches: ClassVar[bool] = True

    def _on_vector(self, loss: Callable[..., Any], like: Tree) -> Any:
        """What `_stepper` takes, made from a function of trees that are shaped like `like`."""
        raise NotImplementedError

    def _loop_stepper(self, loss: Callable[..., Any], like: Tree) -> Advance:
        advance = self._stepper(self._on_vector(loss, like))
        owner = object()  # tells this loss from any other that the state may have met

        def on_tree(params: Tree, state: State, *batch: Any) -> tuple[Tree, State]:
            x = ravel_pytree(params)
            if not _same((owner, x, batch), state.memory.get("arguments")):
                state = self._new_batch(state)
            x, state = advance(x, state, *batch)
            # A copy, since the caller may change the batch in place.
            copied = tree_map(lambda leaf: leaf.copy() if hasattr(leaf, "shape") else leaf, batch)
            memory = state.memory | {"arguments": (owner, x, copied)}
            return unravel_pytree(x, params), state._replace(memory=memory)

        return on_tree


def _same(now: Tree, before: Tree) -> bool:
    def equal(a: Any, b: Any) -> bool:
        if is_array(a) and hasattr(a, "shape"):
            return type(a) is type(b) and a.shape == b.shape and bool((a == b).all())
        return type(a) is type(b) and a == b

    return structure(now) == structure(before) and all(
        map(equal, tree_leaves(now), tree_leaves(before))
    )
