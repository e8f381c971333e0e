"""Two derivatives through a layer, for three products.

A layer computes y = tanh(h @ w + b). Its input h depends on a coordinate x, and you are given h
with its first and second derivatives in x, each of shape (N, inputs). Derive y′ and y″, and hand
in the formulas in NumPy. Three matrix products are enough.
"""

import numpy as np


def layer(h, h_x, h_xx, w, b):
    """(y, y′, y″), each of shape (N, outputs).

    >>> zero, one = np.zeros((1, 1)), np.ones((1, 1))
    >>> print(*layer(zero, one, 3 * one, w=2 * one, b=np.zeros(1)))
    [[0.]] [[2.]] [[6.]]
    """
    y, z_x, z_xx = np.tanh(h @ w + b), h_x @ w, h_xx @ w
    dy_dz = 1 - y**2
    return y, dy_dz * z_x, dy_dz * z_xx - 2 * y * dy_dz * z_x**2


# Nothing below is handed out.
import minipinn as mp
from minipinn.classroom.exercise import Exercise
from minipinn.engine import sweeps

exercise = Exercise(
    layer,
    "derive",
    3,
    [
        "Let z = h @ w + b. It is linear in h, so z′ and z″ are one product each.",
        "y′ = (1 − y²) z′. Differentiate that with the product rule.",
        "The derivative of 1 − y² is −2 y y′, and y′ holds another factor of z′.",
    ],
    tolerance=1e-5,
)


@exercise.case
def _(rng, n):
    h, h_x, h_xx = rng.uniform(0.2, 1, (3, 1 + n // 2, 1 + n)).round(1)
    w, b = rng.uniform(0.2, 1, (1 + n, 2)).round(1) / (1 + n), rng.uniform(0.1, 0.5, 2).round(1)
    y, e = lambda x: np.tanh((h + h_x * x + h_xx * x**2 / 2) @ w + b), 2e-4
    return (h, h_x, h_xx, w, b), (y(0), (y(e) - y(-e)) / (2 * e), (y(e) - 2 * y(0) + y(-e)) / e**2)


@exercise.mistake("y″ lacks the curvature of tanh itself: the factor 1 − y² also depends on x.")
def _(h, h_x, h_xx, w, b):
    y = np.tanh(h @ w + b)
    return y, (1 - y**2) * (h_x @ w), (1 - y**2) * (h_xx @ w)


@exercise.mistake("In y″, the curvature of tanh multiplies the square of z′.")
def _(h, h_x, h_xx, w, b):
    y = np.tanh(h @ w + b)
    return y, (1 - y**2) * (h_x @ w), (1 - y**2) * (h_xx @ w - 2 * y * (h_x @ w))


@exercise.shortcut(sweeps)
def _(h, h_x, h_xx, w, b):
    y = lambda x: np.tanh((h + h_x * x + h_xx * x**2 / 2) @ w + b)
    return y(0.0), mp.jacobian(y)(0.0), mp.hessian(y)(0.0)
