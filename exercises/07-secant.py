"""The simplest update that meets the secant condition.

H is a symmetric estimate of the inverse Hessian. A move s has changed the gradient by y, so the
new estimate must turn y into s. Look for one of the form H + c · v vᵀ, with a number c and a vector
v. There is just one such matrix. Derive it, and hand in the formula.
"""

import numpy as np


def updated(H, s, y):
    """A matrix with the shape of H, for which `updated(H, s, y) @ y` equals s.

    >>> updated(np.eye(2), s=np.array([3.0, 0.0]), y=np.array([1.0, 0.0])).tolist()
    [[3.0, 0.0], [0.0, 1.0]]
    """
    v = s - H @ y
    return H + np.outer(v, v) / (v @ y)


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    updated,
    "derive",
    2,
    [
        "Write out (H + c v vᵀ) y = s. Note that vᵀy is a number.",
        "So v points along s − H y. Its length does not matter, since c can absorb it.",
        "With v = s − H y, the condition says c (vᵀy) = 1.",
    ],
)


@exercise.case
def _(rng, n):
    H = np.diag(rng.integers(1, 4, n + 2) * 1.0) + 1
    v, y = rng.integers(1, 4, (2, n + 2)) * 1.0
    new = H + 2 * np.outer(v, v)
    return (H, new @ y, y), new


@exercise.mistake("That matrix turns s into y, as a Hessian does. H is its inverse.")
def _(H, s, y):
    return updated(H, y, s)


@exercise.mistake("The direction v is right, but c is not. What must c (vᵀy) equal?")
def _(H, s, y):
    v = s - H @ y
    return H + np.outer(v, v) / (v @ v)
