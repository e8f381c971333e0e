"""Which mode goes first?

A step of gradient descent changes the vector of errors e to e − rate · K e, where K is the tangent
kernel. The error starts with equal parts along all of K's eigenvectors. Given their eigenvalues,
in no particular order, predict which part is the smallest after many steps. The rate is stable,
but it may be large.
"""

import numpy as np


def first_to_go(eigenvalues, rate):
    """The position of that eigenvalue in the array, from 0.

    >>> print(first_to_go(np.array([1.0, 5.0, 2.0]), rate=0.1))
    1
    """
    return np.argmin(abs(1 - rate * eigenvalues))


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    first_to_go,
    "predict",
    2,
    [
        "By what factor does one step multiply the part along an eigenvector?",
        "The factor is 1 − rate · λ. What happens when it is negative?",
    ],
)


@exercise.case
def _(rng, n):
    eigenvalues = np.roll([1.0, 4.0, 9.0, 18.0], n // 2) + rng.uniform(0, 0.9, 4).round(1)
    rate, error = (0.1, 0.02)[n % 2], np.ones(4)
    for _ in range(20):
        error = error - rate * np.diag(eigenvalues) @ error
    return (eigenvalues, rate), np.argmin(abs(error))


@exercise.mistake(
    "True for a small rate. With a large one, the largest eigenvalue's part overshoots."
)
def _(eigenvalues, rate):
    return np.argmax(eigenvalues)


@exercise.mistake("A small eigenvalue means slow learning, so that part is the last to go.")
def _(eigenvalues, rate):
    return np.argmin(eigenvalues)
