"""A loss that rewards early errors.

`losses` holds the residual loss ℓᵢ of each slice of time, earliest first. Causal training gives
slice i the weight wᵢ = exp(−ε Σ_{j<i} ℓⱼ), and minimises the mean of wᵢ ℓᵢ. This function has the
right value. But under it, training makes the early slices worse on purpose. Mend its gradient.
"""

import numpy as np

import minipinn as mp


def causal_loss(losses, epsilon):
    """One number. No entry of its gradient may be negative.

    >>> mp.grad(causal_loss)(np.array([1.0, 8.0]), np.log(2))
    array([0.5 , 0.25])
    """
    weights = np.exp(-epsilon * (np.cumsum(losses) - losses))
    return np.mean(mp.stop_gradient(weights) * losses)


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    causal_loss,
    "debug",
    2,
    [
        "What happens to the later weights when ℓ₀ grows? And so to the loss?",
        "The weights are meant to steer training, not to be trained.",
        "mp.stop_gradient(a) has the value of a, and no gradient.",
    ],
)


@exercise.case
def _(rng, n):
    losses, epsilon = rng.uniform(0.5, 3, n + 2).round(1), (n + 2) / 10
    weights = np.array([np.exp(-epsilon * losses[:i].sum()) for i in range(n + 2)]) / (n + 2)
    return (losses, epsilon), (weights @ losses, weights)


@exercise.trial
def _(answer, losses, epsilon):
    """The check gives the loss, and its gradient."""
    return mp.value_and_grad(answer)(losses, epsilon)


@exercise.mistake(
    "The gradient passes through the weights, so a larger early loss hides later ones."
)
def _(losses, epsilon):
    weights = np.exp(-epsilon * (np.cumsum(losses) - losses))
    return np.mean(weights * losses)


@exercise.mistake("Now nothing has a gradient. Stop it in the weights alone.")
def _(losses, epsilon):
    return mp.stop_gradient(causal_loss(losses, epsilon))
