"""Many independent runs: `sweep`, the `cache` of finished ones, and `workers` and `processes`."""

from minipinn.parallel.sweeps import sweep

__all__ = ["sweep"]
