"""Fifty layers deep.

Take a network of width 1 with no activation. Each of its `depth` layers has its own weight w, drawn
independently, with mean 0 and standard deviation `gain`. A plain layer is h ← w h, and a residual
one is h ← h + w h. For each kind of network, predict the root mean square, over the draws, of the
derivative of its output with respect to its input. Then try a gain of 0.9 at depth 50.
"""


def typical_slopes(gain, depth):
    """(plain, residual).

    >>> print(*typical_slopes(gain=0.75, depth=2))
    0.5625 1.5625
    """
    return gain**depth, (1 + gain**2) ** (depth / 2)


# Nothing below is handed out.
from itertools import product

import numpy as np

from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    typical_slopes,
    "predict",
    2,
    [
        "The derivative is a product of one factor for each layer: w, or 1 + w.",
        "The mean square of a product of independent factors is the product of their mean squares.",
        "In the mean of (1 + w)², the cross term vanishes.",
    ],
)


@exercise.case
def _(rng, n):
    gain, depth = round(rng.uniform(0.5, 0.9), 2), n + 2
    w = np.array(list(product([-gain, gain], repeat=depth)))  # every draw, if w is ±gain
    return (gain, depth), tuple(np.sqrt(np.mean(np.prod(f, axis=1) ** 2)) for f in (w, 1 + w))


@exercise.mistake("w is as often negative as positive, so 1 and w add in squares.")
def _(gain, depth):
    return gain**depth, (1 + gain) ** depth


@exercise.mistake("Those are the mean squares. Take their roots.")
def _(gain, depth):
    return gain ** (2 * depth), (1 + gain**2) ** depth
