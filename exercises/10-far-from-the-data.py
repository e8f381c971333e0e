"""Far from the data.

A network with one hidden layer computes u(x) = Σᵢ cᵢ σ(wᵢ x + bᵢ), where no wᵢ is zero. As x goes
to +∞, a tanh network tends to a constant, and a relu network to a straight line. Predict that
constant, and that line's slope, without evaluating the network.
"""

import numpy as np


def far_away(w, b, c):
    """The limit of u for σ = tanh, and the limit of u′ for σ = relu.

    >>> print(*far_away(w=np.array([2.0, -3.0]), b=np.zeros(2), c=np.array([5.0, 1.0])))
    4.0 10.0
    """
    return c @ np.sign(w), c @ np.maximum(w, 0)


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    far_away,
    "predict",
    1,
    [
        "Take one neuron at a time. Where does w x + b go, if w is negative?",
        "Far out, tanh is ±1, and relu either passes its input or gives 0.",
    ],
)


@exercise.case
def _(rng, n):
    w, b, c = rng.integers(1, 6, (3, n + 2)) * 1.0
    w[::2] *= -1
    relu = lambda x: c @ np.maximum(w * x + b, 0)
    return (w, b, c), (c @ np.tanh(w * 1e3 + b), relu(1001) - relu(1000))


@exercise.mistake("A tanh neuron with a negative weight ends at −1, not at +1.")
def _(w, b, c):
    return c.sum(), c @ np.maximum(w, 0)


@exercise.mistake("A relu neuron with a negative weight switches off, and adds no slope.")
def _(w, b, c):
    return c @ np.sign(w), c @ w
