"""The gradient of indexing.

For y = x[index], this should turn the cotangent `g` of y into that of x, which has the given
`length`. It is right for some indices, and wrong for others. Find out which, and mend it.
"""

import numpy as np


def pull_back(g, index, length):
    """An array of shape (length,).

    >>> pull_back(np.array([1.0, 2.0, 4.0]), index=np.array([2, 0, 2]), length=3)
    array([2., 0., 5.])
    """
    total = np.zeros(length)
    np.add.at(total, index, g)
    return total


# Nothing below is handed out.
import minipinn as mp
from minipinn.classroom.exercise import Exercise
from minipinn.engine import sweeps

exercise = Exercise(
    pull_back,
    "debug",
    2,
    [
        "Try the example by hand. What is special about its index?",
        "a[index] += g writes back only once, so of two equal indices only the last counts.",
        "Use a loop, or np.add.at.",
    ],
)


@exercise.case
def _(rng, n):
    index = rng.integers(n + 2, size=n + 3)
    g = rng.integers(1, 9, len(index)) * 1.0
    return (g, index, n + 3), g @ np.eye(n + 3)[index]


@exercise.mistake("Where an index appears twice, only one of its shares arrives.")
def _(g, index, length):
    total = np.zeros(length)
    total[index] += g
    return total


@exercise.mistake("The result is too short when the last elements of x are never picked.")
def _(g, index, length):
    return np.bincount(index, g)


@exercise.shortcut(sweeps)
def _(g, index, length):
    return mp.vjp(lambda x: x[index], np.zeros(length), g)[1]
