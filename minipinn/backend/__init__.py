"""The kernels that do the arithmetic, and the arrays that they work on."""

from minipinn.backend.kernels import CPU, Array, Backend

__all__ = ["CPU", "Array", "Backend", "backend_of", "is_array"]

import numpy as np


def is_array(value: object) -> bool:
    """Whether `value` is a number or an array that a back end can compute with."""
    return isinstance(value, np.ndarray | np.number | np.bool_ | int | float | complex)


def backend_of(*arrays: Array) -> Backend:
    """The back end on which these arrays live."""
    return CPU
