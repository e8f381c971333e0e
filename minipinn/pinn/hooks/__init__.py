"""What happens between two steps. `Solver.hooks`, in api.py, lists them in their order.

A hook may have a method `next_due(state)`: the first later step before which it must run.
`solve_many` takes the steps up to the earliest of these as one stretch, with no hooks between.
"""

import sys

from minipinn.pinn.train import TrainState


def next_multiple(every: int, state: TrainState) -> int:
    return (state.step // every + 1) * every


class Occasional:
    """A hook that is content to run whenever the others do."""

    def next_due(self, state: TrainState) -> int:
        return sys.maxsize
