"""The tangent kernel, from a Jacobian.

`f(theta, x)` takes P parameters and N points, and returns N values. Its tangent kernel is
Kᵢⱼ = ∇θ f(xᵢ) · ∇θ f(xⱼ). Compute it with `mp.jacobian`, which differentiates a function with
respect to its first argument, and without `minipinn.diagnostics`.
"""

import minipinn as mp


def kernel(f, theta, x):
    """An array of shape (N, N).

    >>> import numpy as np
    >>> line = lambda theta, x: theta[0] * x + theta[1]
    >>> kernel(line, np.ones(2), np.array([0.0, 1.0, 2.0])).tolist()
    [[1.0, 1.0, 1.0], [1.0, 2.0, 3.0], [1.0, 3.0, 5.0]]
    """
    J = mp.jacobian(f)(theta, x)
    return J @ J.T


# Nothing below is handed out.
import numpy as np

from minipinn.classroom.exercise import Exercise, Function
from minipinn.diagnostics import tangent_kernel

exercise = Exercise(
    kernel,
    "implement",
    1,
    [
        "mp.jacobian(f)(theta, x) has shape (N, P). Each row is one point's gradient.",
        "One matrix product gives the dot product of every row with every other.",
    ],
)


@exercise.case
def _(rng, n):
    (a, b), x = rng.uniform(0.5, 2, 2).round(1), rng.uniform(0.1, 2, n + 3).round(1)
    f = Function(f"lambda theta, x: theta[0] * np.exp(theta[1] * x) / {n + 2}")
    expected = np.exp(b * (x[:, None] + x)) * (1 + a**2 * x[:, None] * x) / (n + 2) ** 2
    return (f, np.array([a, b]), x), expected


@exercise.mistake("JᵀJ pairs up the parameters. The kernel pairs up the points.")
def _(f, theta, x):
    J = mp.jacobian(f)(theta, x)
    return J.T @ J


@exercise.mistake("The kernel is made of the gradients, not of the values of f.")
def _(f, theta, x):
    return np.outer(f(theta, x), f(theta, x))


@exercise.shortcut(tangent_kernel)
def _(f, theta, x):
    return tangent_kernel(f, theta, x)
