"""The hand-written loop and the losses that the optimisers' tests share."""

import numpy as np

from tests.optim.placing import fetched, placed


def descend(optimizer, loss, start, steps, *batch):
    """The parameters, as NumPy arrays, and the state, after `steps` steps or a stop."""
    params, batch = placed(start), placed(batch)
    state = optimizer.init(params)
    for _ in range(steps):
        params, state = optimizer.step(loss, params, state, *batch)
        if state.stop_reason:
            break
    return fetched(params), state


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def bowl(x, centre):
    return np.sum((x - centre) ** 2)


def kind(optimizer):
    """A test's id."""
    return type(optimizer).__name__
