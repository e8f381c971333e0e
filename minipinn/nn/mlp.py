"""The multilayer perceptron."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minipinn.arguments import require_whole
from minipinn.backend import Array
from minipinn.nn.activations import Activation, activation_function
from minipinn.nn.layers import Dense, Params, Seed, require_depth, require_layer


@dataclass(frozen=True)
class MLP:
    """`depth` hidden layers h ← activation(h W + b), each `width` wide, then a linear output.

    `activation` is "tanh", "relu", "swish", "sin" or a function. An `embedding`, such as
    `Fourier()`, first lifts the points to `width` features.

    >>> net = MLP(width=20, depth=3)
    >>> params = net.init(inputs=2, outputs=1, seed=0)
    >>> net(params, np.zeros((100, 2))).shape, len(net.hidden(params, np.zeros((100, 2))))
    ((100, 1), 3)
    """

    width: int = 20
    depth: int = 3
    activation: Activation = "tanh"
    embedding: Any = None

    def __post_init__(self) -> None:
        require_whole("width", self.width)
        require_whole("depth", self.depth)
        activation_function(self.activation)
        require_layer("embedding", self.embedding or Dense())

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        rng = np.random.default_rng(seed)
        params: Params = {}
        if self.embedding is not None:
            params["embedding"], inputs = self.embedding.init(inputs, self.width, rng), self.width
        widths = [inputs] + [self.width] * (self.depth - 1)
        params["hidden"] = [Dense().init(width, self.width, rng) for width in widths]
        params["output"] = Dense().init(self.width, outputs, rng)
        return params

    def hidden(self, params: Params, x: Array) -> list[Array]:
        """The activations of each hidden layer, of shape (N, width)."""
        require_depth(self.depth, params["hidden"])
        activate = activation_function(self.activation)
        h = x if self.embedding is None else self.embedding(params["embedding"], x)
        layers = []
        for layer in params["hidden"]:
            h = activate(Dense()(layer, h))
            layers.append(h)
        return layers

    def __call__(self, params: Params, x: Array) -> Array:
        return Dense()(params["output"], self.hidden(params, x)[-1])
