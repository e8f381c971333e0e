"""The two ways to run a function through the engine, and how their results are compared."""

import numpy as np

from minipinn import jit, jvp, tree_map, vjp
from minipinn.backend import backend_named, backend_of
from minipinn.engine.graph import as_input
from minipinn.engine.values import finish, variables
from tests.devices import device, placed


def compiled(f, *arrays):
    """f(*arrays) by the compiler, as NumPy results."""
    # The unused array takes the program to the device, even if the rest are Python's numbers.
    return _as_numpy(jit(lambda _, *arrays: f(*arrays))(*placed((np.zeros(1), *arrays))))


def interpreted(f, *arrays):
    """f(*arrays) traced, then computed one node at a time, as NumPy results."""
    with variables(tree_map(_placed_input, arrays)) as traced:
        result = f(*traced)
    return _as_numpy(finish(result))


def _placed_input(leaf):
    node = as_input(leaf)
    node.value = backend_named(device()).put(node.value)
    return node


def _as_numpy(tree):
    return tree_map(lambda leaf: backend_of(leaf).fetch(leaf), tree)


def assert_same(actual, expected, tolerance=1e-11):
    """Two trees have equal shapes and dtypes, and equal values up to rounding."""

    def compare(ours, theirs):
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        allowed = max(tolerance, 2e-5) if theirs.dtype == np.float32 else tolerance
        np.testing.assert_allclose(ours, theirs, rtol=allowed, atol=allowed)

    tree_map(compare, actual, expected)


def forward_slope(f):
    """The derivative of a function of one number, by forward mode."""
    return lambda x: jvp(f, x, 1.0)[1]


def reverse_slope(f):
    """The same, by reverse mode."""
    return lambda x: vjp(f, x, 1.0)[1]


SLOPES = (forward_slope, reverse_slope)
