"""The multilayer perceptron, plain and with skip connections."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from minipinn.backend import Array
from minipinn.nn.layers import Params, Seed, require_depth
from minipinn.nn.network import Network


@dataclass(frozen=True, repr=False)
class MLP(Network):
    """`depth` hidden layers h ← activation(h W + b), each `width` wide, then a linear output.

    `activation` is "tanh", "relu", "swish", "sin" or a function. An `embedding`, such as
    `Fourier()`, first lifts the points to `width` features. `width` may also be a list, with a
    number for each layer.

    >>> net = MLP(width=20, depth=3)
    >>> params = net.init(inputs=2, outputs=1, seed=0)
    >>> net(params, np.zeros((100, 2))).shape, len(net.hidden(params, np.zeros((100, 2))))
    ((100, 1), 3)
    """

    width: Any = 20
    depth: int = 3
    embedding: Any = None

    def _widths(self) -> tuple[int, ...]:
        if np.ndim(self.width) == 0:
            return (self.width,) * self.depth
        if type(self) is not MLP or len(self.width) != self.depth:
            raise ValueError(
                "only an MLP takes a list of widths, with one for each of `depth` layers"
            )
        object.__setattr__(self, "width", tuple(self.width))  # so that the network can be hashed
        return self.width

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        rng, widths = np.random.default_rng(seed), self._widths()
        params: Params = {}
        if self.embedding is not None:
            params["embedding"], inputs = self.embedding.init(inputs, widths[0], rng), widths[0]
        params["hidden"] = [self.dense.init(*shape, rng) for shape in pairwise([inputs, *widths])]
        params["output"] = self._last.init(widths[-1], outputs, rng)
        return params

    def hidden(self, params: Params, x: Array) -> list[Array]:
        require_depth(self.depth, len(params["hidden"]))
        h = x if self.embedding is None else self.embedding(params["embedding"], x)
        layers = []
        for layer in params["hidden"]:
            h = self._layer(layer, h)
            layers.append(h)
        return layers

    def _layer(self, params: Params, h: Array) -> Array:
        return self._activated(params, h)


@dataclass(frozen=True, repr=False)
class ResNet(MLP):
    """An MLP whose layers add to their input: h ← h + activation(h W + b).

    A first layer that changes the width has nothing to add to, and is a plain one.

    >>> net = ResNet(width=16, depth=20)
    >>> net(net.init(inputs=2, outputs=1, seed=0), np.zeros((100, 2))).shape
    (100, 1)
    """

    def _layer(self, params: Params, h: Array) -> Array:
        change = self._activated(params, h)
        return h + change if h.shape == change.shape else change
