"""A Burgers equation with no shock.

This residual follows the equation as the CoupledNet paper prints it. A network trained on it
reaches a small loss, but its sine wave only drifts sideways, and never steepens. In Burgers'
equation, each part of the wave travels at a speed equal to its own value of u. Mend the residual.
"""

from minipinn import d


def residual(u, x, t, nu):
    """An array of shape (N,). u = x / t is an exact solution.

    >>> import minipinn as mp, numpy as np
    >>> mp.jit(lambda x, t: residual(x / t, x, t, nu=0.1))(np.array([6.0]), np.array([2.0]))
    array([0.])
    """
    return d(u, t) + u * d(u, x) - nu * d(u, x, 2)


# Nothing below is handed out.

import minipinn as mp
from minipinn.classroom.exercise import Exercise, Function

exercise = Exercise(
    residual,
    "debug",
    1,
    [
        "u_t + c u_x = 0 carries a shape along at the speed c. What is c here?",
        "The speed should be u.",
    ],
)


@exercise.case
def _(rng, n):
    (x, t), nu = rng.uniform(1.1, 2, (2, n + 2)).round(1), (n + 1) / 10
    expected = x**2 + (x**2 * t + n + 1) * 2 * x * t - 2 * nu * t
    return (Function(f"lambda x, t: x**2 * t + {n + 1}"), x, t, nu), expected


@exercise.trial
def _(answer, u, x, t, nu):
    return mp.jit(lambda x, t: answer(u(x, t), x, t, nu))(x, t)


@exercise.mistake("Every part of the wave travels at the same speed, 1.")
def _(u, x, t, nu):
    return d(u, t) + d(u, x) - nu * d(u, x, 2)


@exercise.mistake("The derivative of u² is 2 u u_x, which is twice the right speed.")
def _(u, x, t, nu):
    return d(u, t) + d(u**2, x) - nu * d(u, x, 2)
