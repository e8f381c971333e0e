"""Undo a coupled block.

`block` is a coupled block without its permutation. `log_s` and `t` are functions that take one half
of the features and return an array of the same shape. They may be anything, and need have no
inverses of their own. Write the inverse of the block.
"""

import numpy as np


def block(x, log_s, t):
    x1, x2 = np.split(x, 2)
    return np.concatenate([x1, np.exp(log_s(x1)) * x2 + t(x1)])


def inverse(y, log_s, t):
    """The x, of shape (features,), for which block(x, log_s, t) is y.

    >>> y = block(np.array([1.0, 2.0]), np.sin, np.square)
    >>> inverse(y, np.sin, np.square).round(6)
    array([1., 2.])
    """
    x1, y2 = np.split(y, 2)
    return np.concatenate([x1, (y2 - t(x1)) * np.exp(-log_s(x1))])


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise, Function

exercise = Exercise(
    inverse,
    "implement",
    1,
    [
        "Which part of x can you read straight from y?",
        "With x₁ known, so are s and t. Solve y₂ = s x₂ + t.",
    ],
)


@exercise.case
def _(rng, n):
    x = rng.uniform(0.5, 2, 2 * n + 2).round(1)
    log_s = Function(f"lambda x1: np.{('sin', 'tanh')[n % 2]}(x1)")
    t = Function(f"lambda x1: {n + 2} * x1**2")
    return (block(x, log_s, t), log_s, t), x


@exercise.mistake("The block scales and then shifts, so its inverse must undo the shift first.")
def _(y, log_s, t):
    x1, y2 = np.split(y, 2)
    return np.concatenate([x1, y2 * np.exp(-log_s(x1)) - t(x1)])


@exercise.mistake("`log_s` gives the logarithm of the scale, not the scale.")
def _(y, log_s, t):
    x1, y2 = np.split(y, 2)
    return np.concatenate([x1, (y2 - t(x1)) / log_s(x1)])
