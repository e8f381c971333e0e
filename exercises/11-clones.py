"""Many clones and one stranger.

A layer has `clones` identical neurons, and one more at a mean squared distance D from each of
them. With Dᵢⱼ the distance between neurons i and j, and (i, j) running over the ordered pairs with
i ≠ j, so that each pair counts twice, two penalties are

    printed = exp(−Σ Dᵢⱼ / (2σ))            pair = the mean of exp(−Dᵢⱼ / (2σ)).

Predict both, by counting pairs. Then see what each does as the clones multiply.
"""

import numpy as np


def penalties(clones, D, sigma):
    """(printed, pair).

    >>> print(*np.round(penalties(clones=7, D=1.0, sigma=0.01), 6))
    0.0 0.75
    """
    alike, unlike = clones * (clones - 1), 2 * clones
    term = np.exp(-D / (2 * sigma))
    return term**unlike, (alike + unlike * term) / (alike + unlike)


# Nothing below is handed out.
import minipinn as mp
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    penalties,
    "predict",
    2,
    [
        "There are two kinds of pair: clone with clone, at distance 0, and clone with stranger.",
        "There are clones · (clones − 1) of the first kind, and 2 · clones of the second.",
    ],
)


def by_library(clones, D, sigma):
    features = np.array([[0.0] * clones + [D**0.5]])
    return tuple(mp.similarity_loss(features, sigma, form) for form in ("paper", "pair"))


@exercise.case
def _(rng, n):
    arguments = n + 2, round(rng.uniform(0.1, 0.5), 2), (n + 6) / 10
    return arguments, by_library(*arguments)


@exercise.mistake("The pairs are ordered, so the printed sum holds each distance twice.")
def _(clones, D, sigma):
    return np.exp(-clones * D / (2 * sigma)), penalties(clones, D, sigma)[1]


@exercise.mistake("In the second penalty, two clones give exp(0), which is 1 and not 0.")
def _(clones, D, sigma):
    return penalties(clones, D, sigma)[0], 2 * np.exp(-D / (2 * sigma)) / (clones + 1)


@exercise.mistake("That multiplies by σ. In Python, D / 2 * sigma is not D / (2 * sigma).")
def _(clones, D, sigma):
    return penalties(clones, D, 1 / sigma)


exercise.shortcut(mp.similarity_loss)(by_library)
