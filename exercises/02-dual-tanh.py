"""tanh of a dual number.

A dual number is a pair (value, tangent). Write tanh of one, in NumPy. One call of `np.tanh` is
enough, and nothing may overflow, even for a value of 1000.
"""

import numpy as np


def tanh(a):
    """The pair for tanh(a).

    >>> print(*tanh((0.0, 3.0)))
    0.0 3.0
    """
    x, dx = a
    y = np.tanh(x)
    return y, (1 - y**2) * dx


# Nothing below is handed out.
import minipinn as mp
from minipinn.classroom.exercise import Exercise
from minipinn.engine import sweeps

exercise = Exercise(
    tanh,
    "implement",
    1,
    [
        "f(x + dx ε) = f(x) + f′(x) dx ε.",
        "The derivative of tanh can be written in terms of tanh itself: 1 − tanh².",
    ],
)


@exercise.case
def _(rng, n):
    x, dx = 1000.0 if n == 7 else round(rng.uniform(0.5, 2), 1), float(rng.integers(2, 9))
    return ((x, dx),), (np.tanh(x), dx / np.cosh(x) ** 2 if n < 7 else 0.0)


@exercise.mistake("That is tanh′ alone. The chain rule multiplies it by the incoming tangent.")
def _(a):
    return np.tanh(a[0]), 1 - np.tanh(a[0]) ** 2


@exercise.mistake("In 1 − y², y is the output tanh(x), not the input x.")
def _(a):
    return np.tanh(a[0]), (1 - a[0] ** 2) * a[1]


@exercise.shortcut(sweeps)
def _(a):
    return mp.jvp(np.tanh, *a)
