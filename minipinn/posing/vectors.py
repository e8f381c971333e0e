"""The operators of vector calculus, in Cartesian coordinates. Each is a few calls of `d`."""

from typing import Any

import numpy as np

from minipinn.backend import Array
from minipinn.engine import d


def gradient(u: Array, *coordinates: Array) -> Any:
    """∂u/∂xⱼ along a new last axis: (N, D) for a scalar, and (N, K, D) for a vector of K.

    >>> from minipinn import jit
    >>> jit(lambda x, y: gradient(x * y**2, x, y))(np.array([1.0]), np.array([3.0]))
    array([[9., 6.]])
    """
    return np.stack([d(u, x) for x in _axes("gradient", coordinates)], axis=-1)


def divergence(u: Array, *coordinates: Array) -> Any:
    """Σⱼ ∂u[..., j]/∂xⱼ: (N,) for a vector, and (N, K) for a tensor of shape (N, K, D).

    >>> from minipinn import jit
    >>> jit(lambda x, y: divergence(np.stack([x**2, x * y], 1), x, y))(np.ones(1), np.ones(1))
    array([3.])
    """
    axes = _axes("divergence", coordinates)
    if np.ndim(u) < 2 or u.shape[-1] != len(axes):
        fault = f"its last axis must have one entry for each of the {len(axes)} coordinates"
        raise ValueError(f"divergence of shape {np.shape(u)}: {fault}")
    return sum(d(u[..., j], x) for j, x in enumerate(axes))


def laplacian(u: Array, *coordinates: Array) -> Any:
    """Σⱼ ∂²u/∂xⱼ², of a scalar or of each component of a vector.

    >>> from minipinn import jit
    >>> jit(lambda x, y: laplacian(x**2 + y**3, x, y))(np.ones(1), np.ones(1))
    array([8.])
    """
    return sum(d(u, x, 2) for x in _axes("laplacian", coordinates))


def _axes(caller: str, coordinates: Any) -> list[Array]:
    if not coordinates:
        raise TypeError(f"{caller} takes the coordinates too, as in {caller}(u, x, y)")
    return [axis for x in coordinates for axis in (x.T if np.ndim(x) == 2 else [x])]
