"""The score of doing nothing.

Before you admire an error of 6%, ask what a constant would score. Given the exact values u, return
the least relative L2 error, ‖c − u‖ / ‖u‖, that any one number c achieves.
"""

import numpy as np


def constant_error(u):
    """One number between 0 and 1.

    >>> print(round(constant_error(np.array([1.0, 7.0])), 6))
    0.6
    """
    return np.std(u) / np.sqrt(np.mean(u**2))


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    constant_error,
    "implement",
    1,
    [
        "Which c makes Σ(c − uᵢ)² least? Set its derivative to zero.",
        "The best constant is the mean.",
    ],
)


@exercise.case
def _(rng, n):
    u = 1.0 + rng.permutation(12)[: n + 3] ** 2
    _, (squares,), *_ = np.linalg.lstsq(np.ones((len(u), 1)), u)
    return (u,), np.sqrt(squares / (u @ u))


@exercise.mistake("The error is relative to the root mean square of u, not to its mean.")
def _(u):
    return np.std(u) / np.mean(u)


@exercise.mistake("The median is best for absolute errors. For squared ones, another constant is.")
def _(u):
    return np.linalg.norm(u - np.median(u)) / np.linalg.norm(u)
