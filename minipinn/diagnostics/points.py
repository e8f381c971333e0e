"""The points at which a diagnostic looks."""

from typing import Any

import numpy as np

from minipinn.engine.compiler.devices import to_device
from minipinn.engine.graph import real


def as_points(points: Any) -> np.ndarray:
    """Shape (N, inputs), as the network sees them. Shape (N,) stands for a single input."""
    array = np.asarray(real(to_device(points, "cpu")))
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"points must have shape (N, inputs) and not be empty, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError("points must be finite")
    return array.reshape(len(array), -1).astype(np.result_type(array.dtype, np.float32))
