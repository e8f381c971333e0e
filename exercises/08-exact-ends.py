"""Boundary conditions that need no loss.

A network gives the values `v` at the points `x` of an interval [a, b]. Build from them a u that
equals `left` at x = a and `right` at x = b, whatever v is. Between the ends, v must still be able
to give u any value. Any such formula passes.
"""


def constrained(v, x, a, b, left, right):
    """u, with the shape of x.

    >>> constrained(v=99.0, x=2.0, a=2.0, b=5.0, left=1.0, right=7.0)
    1.0
    """
    line = left + (right - left) * (x - a) / (b - a)
    return line + (x - a) * (b - x) * v


# Nothing below is handed out.
import numpy as np

from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    constrained,
    "implement",
    2,
    [
        "Start from any function that has the right values at both ends.",
        "Add v, times a function that is zero at both ends and nowhere between.",
    ],
)


@exercise.case
def _(rng, n):
    a, b, left, right = np.cumsum(rng.integers(2, 5, 4)) * 1.0
    return (a, b, left, right), (left, right, True)


@exercise.trial
def _(answer, a, b, left, right):
    """The check gives u(a), u(b), and whether v matters at every point between."""
    x = np.linspace(a, b, 9)
    u, other = (answer(np.full(9, v), x, a, b, left, right) for v in (1.0, 2.0))
    return u[0], u[-1], bool(np.all(abs(u - other)[1:-1] > 1e-9))


@exercise.mistake("x (1 − x) vanishes at 0 and 1, but this interval runs from a to b.")
def _(v, x, a, b, left, right):
    return left + (right - left) * (x - a) / (b - a) + x * (1 - x) * v


@exercise.mistake("The boundary conditions hold, but the network has no say in u.")
def _(v, x, a, b, left, right):
    return left + (right - left) * (x - a) / (b - a)
