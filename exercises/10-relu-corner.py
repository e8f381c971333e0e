"""A corner from two neurons.

Find weights by hand for which u(x) = Σᵢ cᵢ relu(wᵢ x + bᵢ), with two neurons, equals
height · |x − centre| for every x. `height` may be negative. Any weights that do so pass.
"""


def corner(height, centre):
    """(w, b, c), each a list of two numbers.

    >>> w, b, c = corner(height=2.0, centre=1.0)
    >>> [sum(c[i] * max(w[i] * x + b[i], 0) for i in range(2)) for x in (-1.0, 4.0)]
    [4.0, 6.0]
    """
    return [1.0, -1.0], [-centre, centre], [height, height]


# Nothing below is handed out.
import numpy as np

from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    corner,
    "derive",
    1,
    [
        "Write |z| as a sum of two relus, one for each sign of z.",
        "|z| = relu(z) + relu(−z). Now put z = x − centre, and multiply by the height.",
    ],
)
X = np.array([-9.0, -3.0, 0.0, 3.0, 9.0])


@exercise.case
def _(rng, n):
    height, centre = (-1) ** n * float(rng.integers(2, 6)), float(rng.integers(1, 6))
    return (height, centre), height * abs(X - centre)


@exercise.trial
def _(answer, height, centre):
    """The check evaluates your network at x = −9, −3, 0, 3 and 9."""
    w, b, c = (np.reshape(part, 2) for part in answer(height, centre))
    return np.maximum(X[:, None] * w + b, 0) @ c


@exercise.mistake("Both neurons must bend at x = centre, so their biases have opposite signs.")
def _(height, centre):
    return [1, -1], [-centre, -centre], [height, height]


@exercise.mistake("A negative height cannot go inside the relu. Put it in c.")
def _(height, centre):
    return [height, -height], [-height * centre, height * centre], [1, 1]
