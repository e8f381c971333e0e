"""A PirateNet block.

With the gates U and V, let mix(a) = a ⊙ U + (1 − a) ⊙ V. Leaving out the biases, a block computes

    p = mix(tanh(h W₁)),      q = mix(tanh(p W₂)),      α tanh(q W₃) + (1 − α) h.

Write it in NumPy. `h`, `U` and `V` have shape (N, width), and `W` is a list of three matrices.
"""

import numpy as np


def pirate_block(h, U, V, W, alpha):
    """An array with the shape of h. With α = 0, as at the start of training, it is h.

    >>> one = np.ones((1, 1))
    >>> pirate_block(3 * one, U=one, V=-one, W=[one, one, one], alpha=0.0)
    array([[3.]])
    """
    mix = lambda a: a * U + (1 - a) * V
    q = mix(np.tanh(mix(np.tanh(h @ W[0])) @ W[1]))
    return alpha * np.tanh(q @ W[2]) + (1 - alpha) * h


# Nothing below is handed out.
import minipinn as mp
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    pirate_block,
    "implement",
    1,
    [
        "Write mix as a small function first.",
        "⊙ is NumPy's *, and h W is h @ W[0]. The third layer is not mixed.",
    ],
)


@exercise.case
def _(rng, n):
    width, alpha = 2 + n // 2, round(rng.uniform(0.2, 0.4), 1)
    h = rng.uniform(0.2, 1, (1 + n, width)).round(1)
    up, down, *W = rng.uniform(0.2, 1, (5, width, width)).round(1)
    layers = lambda *matrices: [{"w": w, "b": 0.0} for w in matrices]
    params = {"gates": layers(up, -down), "blocks": [{"layers": layers(*W), "alpha": alpha}]}
    (expected,) = mp.PirateNet(width, 3, lift=False).hidden(params, h)
    return (h, np.tanh(h @ up), np.tanh(-h @ down), W, alpha), expected


@exercise.mistake("That is a ResNet's skip. Here h is multiplied by 1 − α.")
def _(h, U, V, W, alpha):
    return pirate_block(h, U, V, W, alpha) + alpha * h


@exercise.mistake("The gates are swapped: a multiplies U, and 1 − a multiplies V.")
def _(h, U, V, W, alpha):
    return pirate_block(h, V, U, W, alpha)
