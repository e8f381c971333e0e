"""Activation functions, by name."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from minipinn.arguments import require_choice
from minipinn.backend import Array

Activation: TypeAlias = str | Callable[[Array], Array]


def relu(x: Array) -> Array:
    """max(x, 0), as a product, whose derivative is cheaper than a choice's."""
    return x * (x > 0)


def swish(x: Array) -> Array:
    """x · sigmoid(x), written through tanh so that no exponential can overflow."""
    half = 0.5 * x
    return half * (1 + np.tanh(half))


BY_NAME: dict[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "relu": relu,
    "swish": swish,
    "sin": np.sin,
}


def activation_function(activation: Activation) -> Callable[[Array], Array]:
    """The function that a name stands for; a function stands for itself."""
    if callable(activation):
        return activation
    require_choice("activation", activation, BY_NAME)
    return BY_NAME[activation]
