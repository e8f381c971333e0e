"""CoupledNet: a deep network of blocks whose Jacobians all have determinant ±1.

A block leaves half of its features alone, and uses them to scale and shift the other half. Its
Jacobian is therefore triangular, up to a permutation, and the determinant is the product of the
scales. LayerNorm makes their logarithms sum to zero, so that product is one.
"""

from dataclasses import dataclass
from math import log, sqrt
from typing import Any

import numpy as np

from minipinn.arguments import require_choice, require_whole
from minipinn.backend import Array
from minipinn.nn.activations import Activation, activation_function
from minipinn.nn.layers import (
    Dense,
    LayerNorm,
    Params,
    Seed,
    require_depth,
    require_layer,
    require_same_width,
)

NORMAL_99TH_PERCENTILE = 2.326


@dataclass(frozen=True)
class CoupledBlock:
    """Permute x, split it into halves x₁ and x₂, and return [x₁, s ⊙ x₂ + t], where

        s = exp(γ · LayerNorm(act(W₂ act(W₁ x₁ + b₁) + b₂)))      t = W₄ act(W₃ x₁ + b₃) + b₄

    γ = ln 2 / (2.326 √L) for a network of L = `depth` blocks: a feature's scales then multiply
    to less than 2, with probability 0.99. The permutation is fixed by `permutation_seed`.

    >>> block = CoupledBlock()
    >>> block(block.init(inputs=8, seed=0), np.ones((5, 8))).shape
    (5, 8)
    """

    depth: int = 1
    activation: Activation = "tanh"
    permutation_seed: int = 0

    def __post_init__(self) -> None:
        require_whole("depth", self.depth)
        require_whole("permutation_seed", self.permutation_seed, least=0)
        activation_function(self.activation)

    def init(self, inputs: int, outputs: int | None = None, seed: Seed = 0) -> Params:
        require_same_width("CoupledBlock", inputs, outputs)
        _require_two_halves(inputs)
        rng = np.random.default_rng(seed)
        half = inputs // 2
        return {part: [Dense().init(half, half, rng) for _ in range(2)] for part in ("s", "t")}

    def __call__(self, params: Params, x: Array) -> Array:
        return self._output_and_scales(params, x)[0]

    def _output_and_scales(self, params: Params, x: Array) -> tuple[Array, Array]:
        act, dense = activation_function(self.activation), Dense()
        (layer1, layer2), (layer3, layer4) = params["s"], params["t"]
        gamma = log(2) / (NORMAL_99TH_PERCENTILE * sqrt(self.depth))
        permutation = np.random.default_rng(self.permutation_seed).permutation(x.shape[-1])

        x1, x2 = np.split(x[..., permutation], 2, axis=-1)
        s = np.exp(gamma * LayerNorm()({}, act(dense(layer2, act(dense(layer1, x1))))))
        t = dense(layer4, act(dense(layer3, x1)))
        return np.concatenate([x1, s * x2 + t], axis=-1), s


@dataclass(frozen=True)
class CoupledNet:
    """A linear layer (or `embedding`) to `width` features, `depth` blocks, and a linear output.

    `output_scale` divides the last block's output by nothing ("none"), by L = `depth`
    ("depth"), or by L times the largest scale s that any block applied at that point ("max").
    "max" puts kinks in the solution, which a second-order residual cannot see.

    >>> net = CoupledNet(width=16, depth=4)
    >>> net(net.init(inputs=2, outputs=1, seed=0), np.zeros((100, 2))).shape
    (100, 1)
    """

    width: int = 64
    depth: int = 8
    activation: Activation = "tanh"
    output_scale: str = "none"
    embedding: Any = None
    permutation_seed: int = 0

    def __post_init__(self) -> None:
        _require_two_halves(self.width)
        require_choice("output_scale", self.output_scale, ("none", "depth", "max"))
        CoupledBlock(self.depth, self.activation, self.permutation_seed)  # checks these three
        require_layer("embedding", self.embedding or Dense())

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        rng = np.random.default_rng(seed)
        return {
            "input": (self.embedding or Dense()).init(inputs, self.width, rng),
            "blocks": [block.init(self.width, seed=rng) for block in self._blocks()],
            "output": Dense().init(self.width, outputs, rng),
        }

    def hidden(self, params: Params, x: Array) -> list[Array]:
        """The output of each block, of shape (N, width)."""
        return self._outputs_and_scales(params, x)[0]

    def __call__(self, params: Params, x: Array) -> Array:
        outputs, scales = self._outputs_and_scales(params, x)
        h = outputs[-1] if self.output_scale == "none" else outputs[-1] / int(self.depth)
        if self.output_scale == "max":
            # At each point, not over the batch: a prediction must not depend on other points.
            h = h / np.concatenate(scales, axis=-1).max(axis=-1, keepdims=True)
        return Dense()(params["output"], h)

    def _blocks(self) -> list[CoupledBlock]:
        first = self.permutation_seed * self.depth
        return [CoupledBlock(self.depth, self.activation, first + i) for i in range(self.depth)]

    def _outputs_and_scales(self, params: Params, x: Array) -> tuple[list[Array], list[Array]]:
        require_depth(self.depth, params["blocks"])
        h = (self.embedding or Dense())(params["input"], x)
        outputs, scales = [], []
        for block, block_params in zip(self._blocks(), params["blocks"], strict=True):
            h, s = block._output_and_scales(block_params, h)
            outputs.append(h)
            scales.append(s)
        return outputs, scales


def _require_two_halves(width: int) -> None:
    require_whole("width", width)
    if width % 2 or width < 4:
        raise ValueError(
            f"a coupled block needs an even width of at least 4, not {width}: it splits its "
            "features in half, and the LayerNorm of a single value is zero"
        )
