"""CoupledNet: a deep network of blocks whose Jacobians all have determinant ±1.

A block leaves half of its features alone, and uses them to scale and shift the other half. Its
Jacobian is therefore triangular, up to a permutation, and the determinant is the product of the
scales. LayerNorm makes their logarithms sum to zero, so that product is one.

It is from "Deep Coupling Learning for Solving PDEs", by Lingshi Meng, Haosen Shi and Sinno Jialin
Pan (ICML 2026). The defaults follow the text of their submission. `CoupledNet.published` follows
their code, where LayerNorm has a trained gain and the determinant is ±1 only at the start.
"""

from dataclasses import KW_ONLY, dataclass
from math import log, sqrt
from typing import Any

import numpy as np

from minipinn.arguments import Settings, require_choice, require_positive, require_whole
from minipinn.backend import Array
from minipinn.nn.activations import Activation, activation_function
from minipinn.nn.embeddings import ResidualFourier
from minipinn.nn.layers import (
    Dense,
    LayerNorm,
    Params,
    Seed,
    require_depth,
    require_layer,
    require_same_width,
)
from minipinn.nn.network import Network

NORMAL_99TH_PERCENTILE = 2.326


@dataclass(frozen=True, repr=False)
class CoupledBlock(Settings):
    """Permute x, split it into halves x₁ and x₂, and return [x₁, s ⊙ x₂ + t], where

        s = exp(γ · LayerNorm(act(W₂ act(W₁ x₁ + b₁) + b₂)))      t = W₄ act(W₃ x₁ + b₃) + b₄

    Unless `gamma` is given, γ = ln 2 / (2.326 √L) for a network of L = `depth` blocks: a
    feature's scales then multiply to less than 2, with probability 0.99. The permutation is
    fixed by `permutation_seed`, and left out if `permute` is false. With `gain`, LayerNorm has a
    trained gain for each feature: the block stays invertible, but |det J| can leave 1.

    >>> block, x = CoupledBlock(), np.arange(8.0)
    >>> params = block.init(inputs=8, seed=0)
    >>> np.allclose(block.inverse(params, block(params, x)), x)
    True
    """

    depth: int = 1
    activation: Activation = "tanh"
    permutation_seed: int = 0
    _: KW_ONLY
    gamma: float | None = None
    permute: bool = True
    dense: Any = Dense()
    gain: bool = False

    def __post_init__(self) -> None:
        require_whole("depth", self.depth)
        require_whole("permutation_seed", self.permutation_seed, least=0)
        activation_function(self.activation)
        require_layer("dense", self.dense)
        if self.gamma is not None:
            require_positive("gamma", self.gamma)

    def init(self, inputs: int, outputs: int | None = None, seed: Seed = 0) -> Params:
        require_same_width("CoupledBlock", inputs, outputs)
        _require_two_halves(inputs)
        rng = np.random.default_rng(seed)
        half = inputs // 2
        params = {part: [self.dense.init(half, half, rng) for _ in range(2)] for part in ("s", "t")}
        return params | LayerNorm(gain=self.gain).init(half)

    def __call__(self, params: Params, x: Array) -> Array:
        return self._output_and_log_scales(params, x)[0]

    def inverse(self, params: Params, y: Array) -> Array:
        """The x that gives y. Its half x₁ passed unchanged, so s and t can be computed again."""
        x1, y2 = np.split(y, 2, axis=-1)
        log_s, t = self._coupling(params, x1)
        permuted = np.concatenate([x1, (y2 - t) * np.exp(-log_s)], axis=-1)
        return permuted[..., np.argsort(self._order(y))] if self.permute else permuted

    def _output_and_log_scales(self, params: Params, x: Array) -> tuple[Array, Array]:
        x1, x2 = np.split(x[..., self._order(x)] if self.permute else x, 2, axis=-1)
        log_s, t = self._coupling(params, x1)
        return np.concatenate([x1, np.exp(log_s) * x2 + t], axis=-1), log_s

    def _coupling(self, params: Params, x1: Array) -> tuple[Array, Array]:
        """log s, and t."""
        _require_same_gain(self.gain, params)
        act, dense = activation_function(self.activation), self.dense
        (layer1, layer2), (layer3, layer4) = params["s"], params["t"]
        gamma = float(self.gamma or log(2) / (NORMAL_99TH_PERCENTILE * sqrt(self.depth)))
        log_s = gamma * LayerNorm(gain=self.gain)(
            params, act(dense(layer2, act(dense(layer1, x1))))
        )
        return log_s, dense(layer4, act(dense(layer3, x1)))

    def _order(self, x: Array) -> np.ndarray:
        return np.random.default_rng(self.permutation_seed).permutation(x.shape[-1])


@dataclass(frozen=True, repr=False)
class CoupledNet(Network):
    """A linear layer (or `embedding`) to `width` features, `depth` blocks, and a linear output.

    `output_scale` divides the last block's output by nothing ("none"), by L = `depth`
    ("depth"), or by L times the largest scale s that any block applied at that point ("max").
    "max" puts kinks in the solution, which a second-order residual cannot see.

    The paper's three ablations are `gamma=1`, `output_scale="none"` and `permute=False`.
    `gain` gives each block's LayerNorm a trained gain, as the authors' code does.

    >>> net = CoupledNet(width=16, depth=4)
    >>> net(net.init(inputs=2, outputs=1, seed=0), np.zeros((100, 2))).shape
    (100, 1)
    """

    width: int = 64
    depth: int = 8
    output_scale: str = "none"
    embedding: Any = None
    permutation_seed: int = 0
    _: KW_ONLY
    gamma: float | None = None
    permute: bool = True
    gain: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_two_halves(self.width)
        require_choice("output_scale", self.output_scale, ("none", "depth", "max"))
        self._block(self.permutation_seed)  # checks the rest

    @classmethod
    def published(cls, width: int = 128, depth: int = 8, scale: float = 4.0) -> "CoupledNet":
        """The network of the authors' code, with the settings of their section 5.1.

        It has `ResidualFourier(scale)`, the gain, factorised weights and no output scale.

        >>> CoupledNet.published(depth=4).gain
        True
        """
        dense = Dense(factorise=(0.5, 0.1))
        return cls(width, depth, embedding=ResidualFourier(scale, dense), dense=dense, gain=True)

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        rng = np.random.default_rng(seed)
        return {
            "input": (self.embedding or self.dense).init(inputs, self.width, rng),
            "blocks": [block.init(self.width, seed=rng) for block in self._blocks()],
            "output": self._last.init(self.width, outputs, rng),
        }

    def hidden(self, params: Params, x: Array) -> list[Array]:
        return self._outputs_and_log_scales(params, x)[0]

    def log_scales(self, params: Params, x: Array) -> list[Array]:
        """Each block's log s, of shape (N, width / 2). A row sums to log |det J|: 0 if no gain."""
        return self._outputs_and_log_scales(params, x)[1]

    def features(self, params: Params, x: Array) -> Array:
        outputs, log_scales = self._outputs_and_log_scales(params, x)
        h = outputs[-1] if self.output_scale == "none" else outputs[-1] / int(self.depth)
        if self.output_scale == "max":
            # At each point, not over the batch: a prediction must not depend on other points.
            h = h * np.exp(-np.concatenate(log_scales, axis=-1).max(axis=-1, keepdims=True))
        return h

    def _block(self, seed: int) -> CoupledBlock:
        options = {"gamma": self.gamma, "permute": self.permute, "dense": self.dense}
        return CoupledBlock(self.depth, self.activation, seed, gain=self.gain, **options)

    def _blocks(self) -> list[CoupledBlock]:
        return [self._block(self.permutation_seed * self.depth + i) for i in range(self.depth)]

    def _outputs_and_log_scales(self, params: Params, x: Array) -> tuple[list[Array], list[Array]]:
        require_depth(self.depth, len(params["blocks"]))
        h = (self.embedding or self.dense)(params["input"], x)
        outputs, log_scales = [], []
        for block, block_params in zip(self._blocks(), params["blocks"], strict=True):
            h, log_s = block._output_and_log_scales(block_params, h)
            outputs.append(h)
            log_scales.append(log_s)
        return outputs, log_scales


def _require_same_gain(gain: bool, params: Params) -> None:
    if ("gain" in params) != bool(gain):
        raise ValueError(
            f"these parameters are for gain={not gain}; use that setting, or make new ones by init"
        )


def _require_two_halves(width: int) -> None:
    require_whole("width", width)
    if width % 2 or width < 4:
        raise ValueError(
            f"a coupled block needs an even width of at least 4, not {width}: it splits its "
            "features in half, and the LayerNorm of a single value is zero"
        )
