"""Moving arrays between the CPU and the GPU."""

from typing import Any

from minipinn.backend import backend_named, backend_of, is_array, memory_errors_explained
from minipinn.engine.graph import real
from minipinn.engine.tree import Tree, tree_map


@memory_errors_explained()
def to_device(tree: Tree, device: str) -> Any:
    """The tree with its arrays on "gpu", as CuPy's, or on "cpu", as NumPy's.

    Transforms and optimisers compute wherever their arguments are, and leave the results there.
    Precision does not change, and Python's own numbers stay as they are.

    >>> import numpy as np
    >>> to_device({"w": np.ones(2), "step": 3}, "cpu")
    {'w': array([1., 1.]), 'step': 3}
    """
    backend = backend_named(device)

    def move(leaf: Any) -> Any:
        if not is_array(leaf) or not hasattr(leaf, "dtype") or backend_of(leaf) is backend:
            return leaf
        return backend.put(backend_of(leaf).fetch(real(leaf)))

    return tree_map(move, tree)
