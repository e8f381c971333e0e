"""The signed penalty.

Column i of `h`, of shape (N, width), is neuron i's output. Let D⁻ᵢⱼ be the mean over the N points
of (hᵢ − hⱼ)², and D⁺ᵢⱼ that of (hᵢ + hⱼ)². Return the mean, over all the pairs with i ≠ j, of

    exp(−D⁻ᵢⱼ / (2σ)) + exp(−D⁺ᵢⱼ / (2σ)).

Use NumPy, and not `mp.similarity_loss`. Loops are fine.
"""

import numpy as np


def signed_penalty(h, sigma):
    """One number. A mirrored pair scores 1.

    >>> print(round(signed_penalty(np.array([[1.0, -1.0]]), sigma=0.01), 6))
    1.0
    """
    a, b = h[:, :, None], h[:, None, :]
    terms = sum(np.exp(-np.mean((a + sign * b) ** 2, axis=0) / (2 * sigma)) for sign in (-1, 1))
    return terms[~np.eye(len(terms), dtype=bool)].mean()


# Nothing below is handed out.
import minipinn as mp
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    signed_penalty,
    "implement",
    2,
    [
        "Write it first with two loops, over i and j, that skip i == j.",
        "Without loops: h[:, :, None] − h[:, None, :] has shape (N, width, width).",
    ],
)


@exercise.case
def _(rng, n):
    h = rng.uniform(-1, 1, (n + 2, 2 + n // 2)).round(1)
    sigma = (n + 4) / 10
    return (h, sigma), mp.similarity_loss(h, sigma, "signed")


@exercise.mistake("The pairs with i = j are counted. Every neuron is a clone of itself.")
def _(h, sigma):
    a, b = h[:, :, None], h[:, None, :]
    return sum(np.exp(-np.mean((a + s * b) ** 2, axis=0) / (2 * sigma)) for s in (-1, 1)).mean()


@exercise.mistake("The squares are summed over the points. D is their mean.")
def _(h, sigma):
    return signed_penalty(h, sigma / len(h))


@exercise.shortcut(mp.similarity_loss)
def _(h, sigma):
    return mp.similarity_loss(h, sigma, "signed")
