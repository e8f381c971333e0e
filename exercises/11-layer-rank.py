"""The rank of a layer.

Each column of `features`, of shape (N, width), is one neuron's output at N points. Count the
singular values that are above `tolerance` times the largest. Use `np.linalg.svd`, and not
`minipinn.diagnostics`.
"""

import numpy as np


def rank(features, tolerance):
    """A whole number. Here the second neuron mirrors the first.

    >>> x = np.linspace(-1, 1, 20)
    >>> print(rank(np.tanh(np.column_stack([x, -x, 5 * x - 2])), tolerance=0.01))
    2
    """
    values = np.linalg.svd(features, compute_uv=False)
    return np.sum(values > tolerance * values[0])


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise
from minipinn.diagnostics import basis

exercise = Exercise(
    rank,
    "implement",
    1,
    [
        "np.linalg.svd(features, compute_uv=False) gives the singular values, largest first.",
        "Compare them with tolerance * values[0], and count.",
    ],
)


@exercise.case
def _(rng, n):
    width, kept, tolerance = n + 2, 1 + n // 2, (0.01, 0.1)[n % 2]
    above, below = np.full(kept - 1, 3 * tolerance), np.full(width - kept, 0.3 * tolerance)
    values = 500 * np.r_[1, above, below]
    left, right = (np.linalg.qr(rng.normal(size=(rows, width)))[0] for rows in (width + 1, width))
    return ((left * values @ right).round(2), tolerance), kept


@exercise.mistake("The threshold is relative: `tolerance` times the largest singular value.")
def _(features, tolerance):
    return np.sum(np.linalg.svd(features, compute_uv=False) > tolerance)


@exercise.mistake("The eigenvalues of FᵀF are the squares of the singular values.")
def _(features, tolerance):
    return rank(features.T @ features, tolerance)


@exercise.shortcut(basis)
def _(features, tolerance):
    return basis(features, tolerance).rank
