"""A gain that breaks the determinant.

A coupled block's determinant is the product of its scales, so it is 1 only if each row of ln s sums
to zero. This version gives each feature a gain of its own, and its determinant is no longer 1. Mend
it. The result must still be `gain * a` up to one added constant in each row.
"""


def log_scales(a, gain):
    """ln s, with the shape (N, features) of a. `gain` has shape (features,).

    >>> import numpy as np
    >>> log_scales(np.array([[1.0, 3.0]]), gain=np.array([2.0, 4.0]))
    array([[-5.,  5.]])
    """
    scaled = gain * a
    return scaled - scaled.mean(axis=1, keepdims=True)


# Nothing below is handed out.
import numpy as np

from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    log_scales,
    "debug",
    1,
    [
        "Does a row still sum to zero, once its entries are multiplied by different numbers?",
        "Swap the order of the two operations.",
    ],
)


@exercise.case
def _(rng, n):
    a, gain = rng.permutation(40)[: 3 * n + 6].reshape(-1, 3) * 1.0, rng.permutation(3) + 1.0
    return (a, gain), a @ np.diag(gain) @ (np.eye(3) - 1 / 3)


@exercise.mistake("The rows sum to zero before the gain is applied, and not after.")
def _(a, gain):
    centred = a - a.mean(axis=1, keepdims=True)
    return gain * centred


@exercise.mistake("The rows sum to zero, but differ from gain * a by more than a constant.")
def _(a, gain):
    return log_scales(a - a.mean(axis=1, keepdims=True), gain)
