"""A gradient for every point.

`f(theta, x)` takes parameters of shape (P,) and one number x, and returns one number. Return its
gradient with respect to theta at each of the N numbers in `xs`. Use `mp.grad` and `mp.vmap`, but
not `mp.jacobian`. `mp.vmap(g, in_axes=(0, None))` maps g over its first argument alone.
"""

import minipinn as mp


def per_point_gradients(f, theta, xs):
    """An array of shape (N, P).

    >>> import numpy as np
    >>> line = lambda theta, x: theta[0] * x + theta[1]
    >>> per_point_gradients(line, np.ones(2), np.array([3.0, 4.0, 5.0])).tolist()
    [[3.0, 1.0], [4.0, 1.0], [5.0, 1.0]]
    """
    return mp.vmap(mp.grad(f), in_axes=(None, 0))(theta, xs)


# Nothing below is handed out.
import numpy as np

from minipinn.classroom.exercise import Exercise, Function

exercise = Exercise(
    per_point_gradients,
    "implement",
    1,
    [
        "mp.grad(f) is a function of (theta, x) that gives the gradient at one point.",
        "Map that function over x, and not over theta.",
    ],
)


@exercise.case
def _(rng, n):
    (a, b), xs = rng.uniform(0.5, 2, 2).round(1), rng.uniform(0.5, 2, n + 3).round(1)
    f = Function(f"lambda theta, x: theta[0] * np.sin(theta[1] * x + {n + 1})")
    angle = b * xs + n + 1
    return (f, np.array([a, b]), xs), np.column_stack([np.sin(angle), a * xs * np.cos(angle)])


@exercise.mistake("That is the gradient of the sum over the points. Put vmap outside grad.")
def _(f, theta, xs):
    return mp.grad(lambda theta: np.sum(f(theta, xs)))(theta)


@exercise.mistake("Those are derivatives with respect to x. Differentiate with respect to theta.")
def _(f, theta, xs):
    return mp.vmap(mp.grad(f, argnums=1), in_axes=(None, 0))(theta, xs)


@exercise.shortcut(mp.jacobian)
def _(f, theta, xs):
    return mp.jacobian(f)(theta, xs)
