"""Where the optimisers' tests keep their arrays. A second back end changes only this file."""

from minipinn import tree_map
from minipinn.backend import backend_of


def placed(tree):
    """Starting parameters or a batch, on the back end under test."""
    return tree


def fetched(tree):
    """The same tree, of NumPy arrays."""
    return tree_map(lambda leaf: backend_of(leaf).fetch(leaf), tree)
