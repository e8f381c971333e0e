"""The kernels that do the arithmetic, and the arrays that they work on.

kernels       NumPy's, which define the interface
gpu           CuPy's, at three levels; nothing outside this folder imports CuPy
cuda_source   the text of a fused kernel
cublas        matrix products that a CUDA graph can hold
"""

import sys

import numpy as np

from minipinn.arguments import require_choice
from minipinn.backend.gpu import gpu_backend, memory_errors_explained
from minipinn.backend.kernels import CPU, Array, Backend, Shape

__all__ = [
    "CPU",
    "Array",
    "Backend",
    "Shape",
    "backend_named",
    "backend_of",
    "is_array",
    "memory_errors_explained",
]

_HOST_TYPES = (np.ndarray, np.number, np.bool_, int, float, complex)


def is_array(value: object) -> bool:
    """Whether `value` is a number or an array that a back end can compute with."""
    return isinstance(value, _HOST_TYPES) or _on_gpu(value)


def backend_of(*arrays: Array) -> Backend:
    """The GPU's back end if any of these arrays lives there, and otherwise the CPU's."""
    return gpu_backend() if any(map(_on_gpu, arrays)) else CPU


def backend_named(device: str) -> Backend:
    require_choice("device", device, ("cpu", "gpu"))
    return gpu_backend() if device == "gpu" else CPU


def _on_gpu(value: object) -> bool:
    # If CuPy has not been imported, then nothing can be one of its arrays.
    return isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))
