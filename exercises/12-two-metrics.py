"""From one measure of error to the other.

One paper reports the relative L2 error ‖û − u‖ / ‖u‖. Another maps the exact values u, from least
to greatest, onto [−1, 1], maps û the same way, and reports the mean squared error there. Given the
first figure and the exact values, return the second.
"""

import numpy as np


def scaled_mse(relative, u):
    """One number.

    >>> print(round(scaled_mse(relative=0.1, u=np.array([0.0, 4.0])), 6))
    0.02
    """
    return relative**2 * np.mean(u**2) / (np.ptp(u) / 2) ** 2


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    scaled_mse,
    "implement",
    2,
    [
        "First find the mean squared error in the units of u. ‖u‖² is N times the mean of u².",
        "The map shifts both û and u alike, and divides their difference by half the range of u.",
    ],
)


@exercise.case
def _(rng, n):
    u, relative = 2.0 * rng.permutation(20)[: n + 3], round(rng.uniform(0.01, 0.3), 2)
    error = rng.normal(size=len(u))
    error *= relative * np.linalg.norm(u) / np.linalg.norm(error)
    mapped = lambda values: 2 * (values - u.min()) / (u.max() - u.min()) - 1
    return (relative, u), np.mean((mapped(u + error) - mapped(u)) ** 2)


@exercise.mistake("That is the mean squared error in the units of u. Now map it to [−1, 1].")
def _(relative, u):
    return relative**2 * np.mean(u**2)


@exercise.mistake("[−1, 1] is two units long, so the map divides by half the range.")
def _(relative, u):
    return relative**2 * np.mean(u**2) / np.ptp(u) ** 2
