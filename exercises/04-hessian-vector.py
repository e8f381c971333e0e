"""A Hessian times a vector.

For a function f from a vector to a number, compute H v, where H is the matrix of f's second
derivatives at x. Use `mp.grad` and `mp.jvp`, and never form H: `mp.hessian` and `mp.jacobian` are
not allowed. `mp.jvp(g, x, v)` returns the pair (g(x), the derivative of g along v).
"""

import minipinn as mp


def hessian_times(f, x, v):
    """An array with the shape of x.

    >>> import numpy as np
    >>> hessian_times(lambda x: np.sum(x**3), np.array([1.0, 2.0]), np.array([1.0, 10.0]))
    array([  6., 120.])
    """
    return mp.jvp(mp.grad(f), x, v)[1]


# Nothing below is handed out.

from minipinn.classroom.exercise import Exercise, Function

exercise = Exercise(
    hessian_times,
    "implement",
    1,
    [
        "H v is how fast the gradient changes as x moves along v.",
        "mp.grad(f) is itself a function, which mp.jvp can take.",
    ],
)


@exercise.case
def _(rng, n):
    x, v, a = rng.uniform(0.5, 2, n + 2).round(1), rng.uniform(1, 2, n + 2).round(1), n + 2
    f = Function(f"lambda x: np.sum(x**3) + {a} * np.sum(x)**2")
    return (f, x, v), 6 * x * v + 2 * a * v.sum()


@exercise.mistake("That is the gradient. mp.jvp returns a pair, and H v is its second part.")
def _(f, x, v):
    return mp.jvp(mp.grad(f), x, v)[0]


@exercise.mistake("That is the first derivative of f along v. Differentiate the gradient.")
def _(f, x, v):
    return mp.jvp(f, x, v)[1]


@exercise.shortcut(mp.hessian, mp.jacobian)
def _(f, x, v):
    return mp.hessian(f)(x) @ v
