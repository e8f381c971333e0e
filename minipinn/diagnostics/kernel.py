"""The neural tangent kernel, which says what gradient descent will learn first.

On a squared loss, the error along an eigenvector of the kernel decays at a rate proportional to
its eigenvalue. If the leading eigenvectors are all smooth, fast detail is learnt last.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from minipinn.arguments import require_whole, require_within
from minipinn.diagnostics.points import as_points
from minipinn.engine import jit, vmap
from minipinn.engine.compiler.devices import to_device
from minipinn.engine.transforms import per_point_gradients
from minipinn.engine.tree import ravel_pytree, tree_leaves
from minipinn.nn.layers import Params
from minipinn.regions.columns import chunks

CHUNK_BYTES = 2**25
MAX_BYTES = 2**31  # of all the gradients together, and of the kernel


def tangent_kernel(f: Callable[[Params, Any], Any], params: Params, points: Any) -> np.ndarray:
    """Kᵢⱼ = ∇θ f(xᵢ) · ∇θ f(xⱼ), of shape (N, N).

    `f(params, points)` gives one number for each point: a network, or a residual built with `d`.

    >>> line = lambda params, x: params["a"] * x + params["b"]
    >>> tangent_kernel(line, {"a": 1.0, "b": 0.0}, [2.0, 3.0])
    array([[ 5.,  7.],
           [ 7., 10.]])
    """
    params = to_device(params, "cpu")
    x, size = as_points(points), sum(np.size(leaf) for leaf in tree_leaves(params))
    what = f"the bytes for a kernel of {size:,} parameters at {len(x):,} points"
    way_out = "use fewer points, such as a random subset"
    require_within(what, 8 * len(x) * max(size, len(x)), MAX_BYTES, way_out)

    def value(params: Params, point: Any) -> list[Any]:
        result = f(params, point)
        if np.size(result) != 1:
            raise ValueError(f"f must give one number for each point, not {np.size(result)}")
        return [result]

    gradients = jit(lambda params, x: vmap(ravel_pytree)(per_point_gradients(value, params, x)))
    jacobian, rows = np.empty((len(x), size)), max(1, CHUNK_BYTES // (8 * size))
    for chunk, _ in chunks(len(x), rows):
        jacobian[chunk] = gradients(params, x[chunk])
    return jacobian @ jacobian.T


class Spectra(NamedTuple):
    eigenvalues: np.ndarray  # (count,), largest first
    cycles: np.ndarray  # (N,): 0, ½, 1, … across the interval
    power: np.ndarray  # (count, N): each eigenvector's share at each frequency; a row sums to 1


def kernel_spectra(kernel: np.ndarray, count: int = 3) -> Spectra:
    """The frequencies in the `count` leading eigenvectors of a kernel on evenly spaced points.

    The transform uses cosines, since a Fourier transform would take the jump between the two
    ends for fast detail.

    >>> wave = np.cos(2 * np.pi * 5 * (np.arange(64) + 0.5) / 64)
    >>> _, cycles, power = kernel_spectra(np.outer(wave, wave), count=1)
    >>> print(cycles[power[0].argmax()], power[0].max().round(6))
    5.0 1.0
    """
    require_whole("count", count)
    kernel = to_device(kernel, "cpu")
    shape = np.shape(kernel)
    if len(shape) != 2 or not count <= shape[0] == shape[1]:
        raise ValueError(f"the kernel must be square, with at least {count} rows, not {shape}")
    values, vectors = np.linalg.eigh(kernel)
    cycles = np.arange(len(kernel)) / 2
    cosines = np.cos(2 * np.pi * np.outer(cycles, (np.arange(len(kernel)) + 0.5) / len(kernel)))
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    return Spectra(values[::-1][:count], cycles, (vectors.T[::-1][:count] @ cosines.T) ** 2)
