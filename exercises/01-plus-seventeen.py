"""An initial condition that is out by sixteen.

The solution of a PDE is y(x, t) = x²/2 + 2x + t²/2 + 2t + 1. This function should give its values
at the time t = `start`. For `start = -4` it gives x²/2 + 2x + 17, as the basis-collapse paper
prints, and a network trained on that never fits. Mend it, for any `start`.
"""


def initial_values(x, start):
    """y(x, start), with the shape of x.

    >>> initial_values(0.0, start=-4.0)
    1.0
    """
    return x**2 / 2 + 2 * x + start**2 / 2 + 2 * start + 1


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    initial_values,
    "debug",
    1,
    [
        "Put t = −4 into the solution by hand. Then put in t = +4.",
        "The code finds the value at a distance from t = 0, and forgets on which side.",
    ],
)


@exercise.case
def _(rng, n):
    x, start = rng.integers(-4, 5, n + 2) * 1.0, (-1) ** (n + 1) * rng.uniform(1, 5)
    start = round(start, 1)
    return (x, start), ((x + 2) ** 2 + (start + 2) ** 2) / 2 - 3


@exercise.mistake("For a negative start, these are the values at the opposite end of time.")
def _(x, start):
    distance = abs(start)
    return x**2 / 2 + 2 * x + distance * (distance / 2 + 2) + 1


@exercise.mistake("A constant of 1 is right for start = −4 only. It must depend on `start`.")
def _(x, start):
    return x**2 / 2 + 2 * x + 1
