"""Many independent runs.

batched              `solve_many`, which trains many seeds at once
sweeps, cache        `sweep`, and the runs that it has finished
workers, processes   running jobs on other cores and machines
"""

from minipinn.parallel.batched import solve_many
from minipinn.parallel.sweeps import sweep

__all__ = ["solve_many", "sweep"]
