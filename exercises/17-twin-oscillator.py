"""What a free oscillation cannot tell you.

You film a mass on a spring, which obeys m u″ + c u′ + k u = 0, and ask a PINN for m, c and k. Each
seed returns different values, and all fit perfectly. Show why: for any other mass, derive the
damping and the stiffness that give exactly the same motion.
"""


def twin(m, c, k, other_mass):
    """(damping, stiffness), for the other mass.

    >>> twin(m=2.0, c=1.0, k=8.0, other_mass=2.0)
    (1.0, 8.0)
    """
    return c * other_mass / m, k * other_mass / m


# Nothing below is handed out.
import numpy as np

from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    twin,
    "derive",
    1,
    [
        "The right-hand side is zero. What can you do to the left without changing the solutions?",
        "Multiply it by other_mass / m.",
    ],
)


@exercise.case
def _(rng, n):
    m, c, k, other_mass = rng.permutation(np.arange(2.0, 10))[:4].tolist()
    return (m, c, k, other_mass), tuple(other_mass * np.poly(np.roots([m, c, k]))[1:].real)


@exercise.mistake("The frequency is nearly right, but the motion dies away at another rate.")
def _(m, c, k, other_mass):
    return c, k * other_mass / m


@exercise.mistake("A heavier mass needs a stiffer spring and more damping, not less.")
def _(m, c, k, other_mass):
    return c * m / other_mass, k * m / other_mass
