"""The oscillator in its own units.

In m u″ + c u′ + k u = 0, measure time as τ = ω t. For the right ω, the equation becomes

    d²u/dτ² + 2ζ du/dτ + u = 0,

whose terms are all of one size. Derive ω and ζ, and hand in the formulas.
"""


def natural_units(m, c, k):
    """(ω, ζ).

    >>> natural_units(m=1.0, c=2.0, k=4.0)
    (2.0, 0.5)
    """
    omega = (k / m) ** 0.5
    return omega, c * omega / (2 * k)


# Nothing below is handed out.
import numpy as np

from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    natural_units,
    "derive",
    1,
    [
        "Each derivative in t becomes ω times one in τ.",
        "Divide m ω² d²u/dτ² + c ω du/dτ + k u = 0 by k, and compare.",
    ],
)


@exercise.case
def _(rng, n):
    m, c, k = float(rng.integers(2, 6)), float(rng.integers(1, 6)), float(rng.integers(20, 99))
    root = np.roots([m, c, k])[0]
    return (m, c, k), (abs(root), -root.real / abs(root))


@exercise.mistake("The middle term is 2ζ, so ζ is half of that.")
def _(m, c, k):
    return (k / m) ** 0.5, c / (m * k) ** 0.5


@exercise.mistake("That ζ is a rate, with units of 1/time. Divide it by ω.")
def _(m, c, k):
    return (k / m) ** 0.5, c / (2 * m)
