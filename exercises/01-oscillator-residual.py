"""The residual of an oscillator.

A mass on a damped spring obeys m u″ + c u′ + k u = 0. Write the residual, which is the left-hand
side at each point. `u` and `t` have shape (N,). `d(u, t)` is u′, and `d(u, t, 2)` is u″.
"""

from minipinn import d


def residual(u, t, m, c, k):
    """An array of shape (N,). `jit` is what lets `d` follow t.

    >>> import minipinn as mp, numpy as np
    >>> mp.jit(lambda t: residual(t**2, t, m=1, c=1, k=1))(np.array([0.0, 1.0]))
    array([2., 5.])
    """
    return m * d(u, t, 2) + c * d(u, t) + k * u


# Nothing below is handed out.
import numpy as np

import minipinn as mp
from minipinn.classroom.exercise import Exercise, Function

exercise = Exercise(
    residual,
    "implement",
    1,
    [
        "Write the equation's left-hand side term by term. There is nothing to solve.",
        "The first term is m * d(u, t, 2).",
    ],
)


@exercise.case
def _(rng, n):
    (rate, m, c, k), t = rng.uniform(1.5, 3, 4).round(1), rng.uniform(0, 1, n + 2).round(1)
    expected = (m * rate**2 + c * rate + k) * np.exp(rate * t)
    return (Function(f"lambda t: np.exp({rate} * t)"), t, m, c, k), expected


@exercise.trial
def _(answer, u, t, m, c, k):
    return mp.jit(lambda t: answer(u(t), t, m, c, k))(t)


@exercise.mistake("d(u, t) ** 2 is the square of u′. The second derivative is d(u, t, 2).")
def _(u, t, m, c, k):
    return m * d(u, t) ** 2 + c * d(u, t) + k * u


@exercise.mistake("The residual is not squared here. The loss does that later.")
def _(u, t, m, c, k):
    return residual(u, t, m, c, k) ** 2
