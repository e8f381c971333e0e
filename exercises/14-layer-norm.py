"""LayerNorm.

Each row of `a`, of shape (N, features), belongs to one point. From each row subtract its mean, and
then divide by √(variance + 10⁻⁶), where the variance is the mean square of what is left. Use
NumPy, and not `mp.LayerNorm`.
"""

import numpy as np


def layer_norm(a):
    """An array with the shape of a.

    >>> layer_norm(np.array([[1.0, 3.0], [5.0, 5.0]])).round(3).tolist()
    [[-1.0, 1.0], [0.0, 0.0]]
    """
    centred = a - a.mean(axis=1, keepdims=True)
    return centred / np.sqrt(np.mean(centred**2, axis=1, keepdims=True) + 1e-6)


# Nothing below is handed out.
import minipinn as mp
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    layer_norm,
    "implement",
    1,
    [
        "The features of one point lie along axis 1.",
        "With keepdims=True, a mean has shape (N, 1), and broadcasts along its own row.",
    ],
)


@exercise.case
def _(rng, n):
    a = rng.permutation(60)[: 3 * (n + 2)].reshape(-1, 3) * (1e-4 if n == 7 else 1.0)
    return (a,), np.array([(row - row.mean()) / np.hypot(row.std(), 1e-3) for row in a])


@exercise.mistake("That normalises each feature over the points, so one point affects another.")
def _(a):
    return layer_norm(a.T).T


@exercise.mistake("10⁻⁶ goes inside the square root. It matters when a row is nearly constant.")
def _(a):
    return (a - a.mean(axis=1, keepdims=True)) / (a.std(axis=1, keepdims=True) + 1e-6)


@exercise.shortcut(mp.LayerNorm)
def _(a):
    return mp.LayerNorm()({}, a)
