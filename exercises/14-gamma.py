"""Where γ comes from.

A feature passes through `depth` blocks, and each multiplies it by a scale s. Suppose that the
values of ln s are independent and normal, with mean 0 and standard deviation γ. Derive the γ for
which the product of the scales stays under `bound` with a given probability. You are given `z`, the
number that a standard normal stays under with that probability: 2.326 for 99%.
"""

import numpy as np


def gamma(depth, bound, z):
    """One number. This is the paper's choice for 16 blocks:

    >>> print(round(gamma(depth=16, bound=2.0, z=2.326), 4))
    0.0745
    """
    return np.log(bound) / (z * np.sqrt(depth))


# Nothing below is handed out.
from statistics import NormalDist

from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    gamma,
    "derive",
    2,
    [
        "Take the logarithm, so that the product becomes a sum.",
        "Variances of independent terms add. What is the standard deviation of the sum?",
        "z of those standard deviations must come to ln(bound).",
    ],
)


@exercise.case
def _(rng, n):
    depth, deviation, z = 3 * n + 2, round(rng.uniform(0.05, 0.4), 2), round(rng.uniform(1, 3), 1)
    total = sum([NormalDist(0, deviation)] * depth, NormalDist(0, 0))
    return (depth, np.exp(total.inv_cdf(NormalDist().cdf(z))), z), deviation


@exercise.mistake("The variances add, not the standard deviations.")
def _(depth, bound, z):
    return np.log(bound) / (z * depth)


@exercise.mistake("It is the logarithm of the product that is normal, so take that of the bound.")
def _(depth, bound, z):
    return bound / (z * np.sqrt(depth))
