"""Undo broadcasting.

In `h + b`, NumPy repeats b to the shape of h: it puts axes in front, and stretches those of
length one. Each element of b is then used many times, so its cotangent is the sum of theirs. Given
the cotangent `g` of the repeated array and b's own `shape`, return b's cotangent, in NumPy.
"""

import numpy as np


def unbroadcast(g, shape):
    """An array of the given shape.

    >>> unbroadcast(np.ones((4, 2, 3)), shape=(2, 1))
    array([[12.],
           [12.]])
    """
    g = g.sum(axis=tuple(range(g.ndim - len(shape))))
    return g.sum(axis=tuple(np.flatnonzero(np.equal(shape, 1))), keepdims=True)


# Nothing below is handed out.
import minipinn as mp
from minipinn.classroom.exercise import Exercise
from minipinn.engine import sweeps

exercise = Exercise(
    unbroadcast,
    "implement",
    2,
    [
        "There are two kinds of repeated axis. Deal with the extra ones in front first.",
        "Then sum along each axis where `shape` has a 1, with keepdims=True.",
    ],
)
SHAPES = [(3,), (2, 1), (1, 3), (1,), (2, 3), (3,), (2, 1), (1, 1)]


@exercise.case
def _(rng, n):
    shape, g = SHAPES[n], rng.integers(1, 9, (2, 3) if n < 4 else (4, 2, 3)) * 1.0
    origin = np.broadcast_to(np.arange(np.prod(shape)).reshape(shape), g.shape)
    return (g, shape), np.bincount(origin.ravel(), g.ravel()).reshape(shape)


@exercise.mistake(
    "The axes in front are summed, but not those that were stretched from length one."
)
def _(g, shape):
    return g.sum(axis=tuple(range(g.ndim - len(shape))))


@exercise.mistake("The shares are averaged. Each use adds its share, so they must be summed.")
def _(g, shape):
    return unbroadcast(g, shape) * np.prod(shape) / g.size


@exercise.mistake("The axes that NumPy put in front are still there. Sum over those first.")
def _(g, shape):
    return g.sum(axis=tuple(np.flatnonzero(np.equal(shape, 1))), keepdims=True)


@exercise.shortcut(sweeps)
def _(g, shape):
    return mp.vjp(lambda b: np.broadcast_to(b, g.shape), np.zeros(shape), g)[1]
