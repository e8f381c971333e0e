"""Manufacture a solution.

To test a solver for u_t + u u_x − ν u_xx = f, choose the answer first: u = exp(−t) sin πx. Work out
by hand the source f that makes it exact, and hand in the formula in NumPy.
"""

import numpy as np


def source(x, t, nu):
    """f, with the shape of x.

    >>> print(round(source(x=0.5, t=0.0, nu=0.0), 6))
    -1.0
    """
    u, u_x = np.exp(-t) * np.sin(np.pi * x), np.pi * np.exp(-t) * np.cos(np.pi * x)
    return -u + u * u_x + nu * np.pi**2 * u


# Nothing below is handed out.
import minipinn as mp
from minipinn import d
from minipinn.classroom.exercise import Exercise
from minipinn.engine import sweeps

exercise = Exercise(
    source,
    "derive",
    1,
    [
        "f is whatever the left-hand side comes to. Find u_t, u_x and u_xx in turn.",
        "u_t = −u, and u_xx = −π² u. Mind the minus sign in front of ν.",
    ],
)


def by_library(x, t, nu):
    def left_side(x, t):
        u = np.exp(-t) * np.sin(np.pi * x)
        return d(u, t) + u * d(u, x) - nu * d(u, x, 2)

    return mp.jit(left_side)(x, t)


@exercise.case
def _(rng, n):
    arguments = *rng.uniform(0.1, 0.4, (2, n + 2)).round(2), (n + 2) / 10
    return arguments, by_library(*arguments)


@exercise.mistake("The viscous term has the wrong sign: u_xx is negative, and so is its factor.")
def _(x, t, nu):
    return source(x, t, -nu)


@exercise.mistake("Each derivative in x brings out a π, so the viscous term has π².")
def _(x, t, nu):
    return source(x, t, nu / np.pi)


exercise.shortcut(sweeps)(by_library)
