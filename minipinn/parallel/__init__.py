"""Many independent runs: `sweep`, the `cache` of finished ones, and the `workers` that run them."""

from minipinn.parallel.sweeps import sweep

__all__ = ["sweep"]
