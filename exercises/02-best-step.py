"""The best step for a central difference.

The estimate (f(x + h) − f(x − h)) / (2h) is wrong by up to

    E(h) = third · h² / 6 + noise / h,

where `third` is the size of f‴, and `noise` is the rounding error in one value of f. With pencil
and paper, find the h that makes E least, and hand in the formula.
"""


def best_step(third, noise):
    """The h > 0 at which E is least.

    >>> round(best_step(third=3.0, noise=1e-15), 12)
    1e-05
    """
    return (3 * noise / third) ** (1 / 3)


# Nothing below is handed out.
import numpy as np

from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    best_step,
    "derive",
    2,
    [
        "At the least error, dE/dh = 0.",
        "dE/dh = third · h / 3 − noise / h².",
    ],
    tolerance=1e-3,
)


@exercise.case
def _(rng, n):
    third, noise = float(rng.integers(4, 50)), 10.0 ** (-6 - n)
    h = np.geomspace(1e-6, 1e-1, 40_001)
    return (third, noise), h[np.argmin(third * h**2 / 6 + noise / h)]


@exercise.mistake("That h makes the two terms equal, which is near the least E but not at it.")
def _(third, noise):
    return (6 * noise / third) ** (1 / 3)


@exercise.mistake("A square root belongs to the one-sided difference. Here h appears cubed.")
def _(third, noise):
    return (3 * noise / third) ** 0.5
