"""A loss that learns only the mean.

A network returns `predicted`, of shape (N, 1), and `measured` has shape (N,). Under this loss the
network always settles on a constant, and the loss never reaches zero. NumPy raises no error. Mend
it.
"""

import numpy as np


def mean_squared_error(predicted, measured):
    """One number.

    >>> print(mean_squared_error(np.array([[1.0], [3.0]]), np.array([1.0, 3.0])))
    0.0
    """
    return np.mean((predicted[:, 0] - measured) ** 2)


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    mean_squared_error,
    "debug",
    1,
    [
        "Print the shape of the difference.",
        "Broadcasting turns (N, 1) and (N,) into (N, N). Make the two shapes equal first.",
    ],
)


@exercise.case
def _(rng, n):
    measured, errors = 10.0 * rng.permutation(12)[: n + 2], rng.integers(1, 5, n + 2)
    return ((measured + errors)[:, None], measured), errors @ errors / len(errors)


@exercise.mistake("Every prediction is compared with every measurement.")
def _(predicted, measured):
    difference = predicted - measured
    return np.mean(difference**2)


@exercise.mistake("predicted[0] is the first row. The column is predicted[:, 0].")
def _(predicted, measured):
    return np.mean((predicted[0] - measured) ** 2)
