"""The gradient of a derivative.

For one neuron, u(x) = c · tanh(w x + b). A PINN's loss holds u′ = ∂u/∂x, so training needs the
derivative of u′ with respect to the weight w. Derive it by hand, and hand in the formula in NumPy.
"""

import numpy as np


def slope_gradient(x, w, b, c):
    """∂²u/∂w∂x, with the shape of x.

    >>> print(slope_gradient(x=0.0, w=2.0, b=0.0, c=3.0))
    3.0
    """
    y = np.tanh(w * x + b)
    return c * (1 - y**2) * (1 - 2 * w * x * y)


# Nothing below is handed out.
import minipinn as mp
from minipinn.classroom.exercise import Exercise
from minipinn.engine import sweeps

exercise = Exercise(
    slope_gradient,
    "derive",
    2,
    [
        "With y = tanh(w x + b), u′ = c w (1 − y²).",
        "w appears twice there: as a factor, and inside y. And ∂y/∂w = x (1 − y²).",
    ],
)


@exercise.case
def _(rng, n):
    x, (w, b, c) = rng.uniform(0.2, 0.6, n + 2).round(1), rng.uniform(0.3, 0.9, 3).round(1)
    u_x = lambda w: c * w / np.cosh(w * x + b) ** 2
    return (x, w, b, c), u_x(w + 1e-20j).imag / 1e-20


@exercise.mistake("That treats tanh(w x + b) as fixed, but it depends on w too.")
def _(x, w, b, c):
    return c * (1 - np.tanh(w * x + b) ** 2)


@exercise.mistake("That is ∂u/∂w. Differentiate u′, not u.")
def _(x, w, b, c):
    return c * x * (1 - np.tanh(w * x + b) ** 2)


@exercise.mistake("The chain rule is missing a factor: the derivative of w x + b in w is x.")
def _(x, w, b, c):
    y = np.tanh(w * x + b)
    return c * (1 - y**2) * (1 - 2 * w * y)


@exercise.shortcut(sweeps)
def _(x, w, b, c):
    u_x = mp.grad(lambda x, w: np.sum(c * np.tanh(w * x + b)))
    return mp.jacobian(u_x, argnums=1)(x, w)
