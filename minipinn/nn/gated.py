"""Two networks in which every layer looks back at the input, through a pair of gates.

With Φ the embedded points, the gates are U = σ(Φ W_U + b_U) and V = σ(Φ W_V + b_V). A layer's
activations a then only choose between them: mix(a) = a ⊙ U + (1 − a) ⊙ V.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from minipinn.backend import Array
from minipinn.nn.layers import Params, Seed, require_depth
from minipinn.nn.mlp import MLP
from minipinn.nn.network import Network


def _mixer(net: Network, gates: list[Params], embedded: Array) -> Callable[[Array], Array]:
    u, v = (net._activated(gate, embedded) for gate in gates)
    return lambda a: v + a * (u - v)


@dataclass(frozen=True, repr=False)
class ModifiedMLP(MLP):
    """`depth` layers h ← mix(σ(h W + b)), from h = Φ (Wang, Teng and Perdikaris, 2021).

    >>> net = ModifiedMLP(width=16, depth=4)
    >>> net(net.init(inputs=2, outputs=1, seed=0), np.zeros((100, 2))).shape
    (100, 1)
    """

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        rng = np.random.default_rng(seed)
        params = super().init(inputs, outputs, rng)
        embedded = inputs if self.embedding is None else self.width
        return params | {"gates": [self.dense.init(embedded, self.width, rng) for _ in range(2)]}

    def hidden(self, params: Params, x: Array) -> list[Array]:
        require_depth(self.depth, len(params["hidden"]))
        h = x if self.embedding is None else self.embedding(params["embedding"], x)
        mix, layers = _mixer(self, params["gates"], h), []
        for layer in params["hidden"]:
            h = mix(self._activated(layer, h))
            layers.append(h)
        return layers


@dataclass(frozen=True, repr=False)
class PirateNet(Network):
    """Blocks of three layers that start as the identity (Wang, Li, Chen and Perdikaris, 2024).

        p = mix(σ(h W₁ + b₁))      q = mix(σ(p W₂ + b₂))      h ← α σ(q W₃ + b₃) + (1 − α) h

    Each block's α is trained from 0, so the network grows deep only as it needs to. `depth`
    counts layers, three to a block. h is as wide as Φ: with no `embedding`, a linear layer
    lifts the points to `width`, unless `lift` is false.

    >>> net = PirateNet(width=16, depth=9)
    >>> len(net.hidden(net.init(inputs=2, outputs=1, seed=0), np.zeros((100, 2))))
    3
    """

    width: int = 64
    depth: int = 9
    embedding: Any = None
    _: KW_ONLY
    lift: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.depth % 3:
            raise ValueError(f"PirateNet has three layers a block, so depth cannot be {self.depth}")

    @property
    def _first(self) -> Any:
        return self.embedding or (self.dense if self.lift else None)

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        rng = np.random.default_rng(seed)
        params: Params = {}
        if self._first:
            params["input"], inputs = self._first.init(inputs, self.width, rng), self.width
        shapes = [(inputs, self.width), (self.width, self.width), (self.width, inputs)]
        params["gates"] = [self.dense.init(inputs, self.width, rng) for _ in range(2)]
        params["blocks"] = [
            {"layers": [self.dense.init(*shape, rng) for shape in shapes], "alpha": np.zeros(())}
            for _ in range(self.depth // 3)
        ]
        return params | {"output": self._last.init(inputs, outputs, rng)}

    def hidden(self, params: Params, x: Array) -> list[Array]:
        require_depth(self.depth, 3 * len(params["blocks"]))
        h = self._first(params["input"], x) if self._first else x
        mix, blocks = _mixer(self, params["gates"], h), []
        for block in params["blocks"]:
            first, second, third = block["layers"]
            q = mix(self._activated(second, mix(self._activated(first, h))))
            h = h + block["alpha"] * (self._activated(third, q) - h)
            blocks.append(h)
        return blocks
