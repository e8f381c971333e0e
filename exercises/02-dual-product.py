"""Multiply two dual numbers.

A dual number is a pair (value, tangent), which stands for value + tangent · ε, where ε² = 0. Write
the product of two of them, using arithmetic alone.
"""


def multiply(a, b):
    """The pair for a · b.

    >>> multiply((3.0, 1.0), (2.0, 5.0))
    (6.0, 17.0)
    """
    (x, dx), (y, dy) = a, b
    return x * y, dx * y + x * dy


# Nothing below is handed out.
import numpy as np

import minipinn as mp
from minipinn.classroom.exercise import Exercise
from minipinn.engine import sweeps

exercise = Exercise(
    multiply,
    "implement",
    1,
    [
        "Multiply out (x + dx ε)(y + dy ε).",
        "Of the four terms, the one in ε² vanishes, and two make up the tangent.",
    ],
)


@exercise.case
def _(rng, n):
    x, dx, y, dy = rng.permutation(np.arange(2.0, 10))[:4].tolist()
    return ((x, dx), (y, dy)), tuple(np.convolve([x, dx], [y, dy])[:2])


@exercise.mistake("The derivative of a product is not the product of the derivatives.")
def _(a, b):
    return a[0] * b[0], a[1] * b[1]


@exercise.mistake("The term dx · dy comes with ε², which is zero.")
def _(a, b):
    return a[0] * b[0], a[1] * b[0] + a[0] * b[1] + a[1] * b[1]


@exercise.shortcut(sweeps)
def _(a, b):
    return mp.jvp(lambda pair: pair[0] * pair[1], (a[0], b[0]), (a[1], b[1]))
