"""Where the optimisers' tests keep their arrays: on the device that `--device` chose."""

from minipinn import tree_map
from minipinn.backend import backend_named, backend_of
from tests import devices


def placed(tree):
    """Starting parameters or a batch, on the back end under test."""
    # The optimisers refuse complex numbers, and are tested for it; `to_device` would do so first.
    backend = backend_named(devices.device())
    return tree_map(lambda leaf: backend.put(leaf) if hasattr(leaf, "dtype") else leaf, tree)


def fetched(tree):
    """The same tree, of NumPy arrays."""
    return tree_map(lambda leaf: backend_of(leaf).fetch(leaf), tree)
