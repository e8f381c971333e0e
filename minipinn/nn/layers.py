"""The simplest layers. Each maps an (N, inputs) array to an (N, outputs) one, row by row."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from minipinn.arguments import require_positive, require_whole
from minipinn.backend import Array

Params: TypeAlias = dict[str, Any]
Seed: TypeAlias = int | np.random.Generator

TRUNCATED_DEVIATION = 0.87962566  # of a standard normal that is cut off at ±2


def glorot(inputs: int, outputs: int, rng: np.random.Generator) -> np.ndarray:
    """Weights of variance 2 / (inputs + outputs), from a normal cut off at two deviations."""
    weights = rng.normal(size=(inputs, outputs))
    while (outside := np.abs(weights) > 2).any():
        weights[outside] = rng.normal(size=outside.sum())
    return weights * np.sqrt(2 / (inputs + outputs)) / TRUNCATED_DEVIATION


@dataclass(frozen=True)
class Dense:
    """y = x W + b, with Glorot weights and zero biases to start.

    >>> params = Dense().init(inputs=3, outputs=2, seed=0)
    >>> Dense()(params, np.zeros((5, 3))).shape
    (5, 2)
    """

    bias: bool = True

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        require_whole("inputs", inputs)
        require_whole("outputs", outputs)
        weights = glorot(inputs, outputs, np.random.default_rng(seed))
        return {"w": weights, "b": np.zeros(outputs)} if self.bias else {"w": weights}

    def __call__(self, params: Params, x: Array) -> Array:
        y = _project(x, params["w"])
        return y + params["b"] if self.bias else y


@dataclass(frozen=True)
class LayerNorm:
    """y = (x − mean) / √(variance + ε), over the features of each row. It has no parameters.

    A constant row gives zeros, and there the slope is 1/√ε.

    >>> LayerNorm()({}, np.array([[1.0, 3.0]])).round(3)
    array([[-1.,  1.]])
    """

    epsilon: float = 1e-6

    def __post_init__(self) -> None:
        require_positive("epsilon", self.epsilon)

    def init(self, inputs: int, outputs: int | None = None, seed: Seed = 0) -> Params:
        require_same_width("LayerNorm", inputs, outputs)
        return {}

    def __call__(self, params: Params, x: Array) -> Array:
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = (centred**2).mean(axis=-1, keepdims=True)
        return centred * (1 / np.sqrt(variance + float(self.epsilon)))  # one division a row


@dataclass(frozen=True)
class Fourier:
    """y = [cos xB, sin xB], with B trained from a start of N(0, scale²).

    As a network's `embedding`, it lets frequencies up to a few times `scale` be learnt early.

    >>> params = Fourier(scale=4.0).init(inputs=1, outputs=4, seed=0)
    >>> Fourier()(params, np.zeros((1, 1)))
    array([[1., 1., 0., 0.]])
    """

    scale: float = 1.0

    def __post_init__(self) -> None:
        require_positive("scale", self.scale)

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        require_whole("inputs", inputs)
        require_whole("outputs", outputs)
        if outputs % 2:
            raise ValueError(f"Fourier features come in pairs, so the width cannot be {outputs}")
        rng = np.random.default_rng(seed)
        return {"frequencies": rng.normal(0, self.scale, size=(inputs, outputs // 2))}

    def __call__(self, params: Params, x: Array) -> Array:
        phases = _project(x, params["frequencies"])
        return np.concatenate([np.cos(phases), np.sin(phases)], axis=-1)


def require_same_width(layer: str, inputs: int, outputs: int | None) -> None:
    require_whole("inputs", inputs)
    if outputs not in (None, inputs):
        raise ValueError(f"{layer} keeps its width, so it cannot map {inputs} to {outputs}")


def require_layer(name: str, layer: Any) -> None:
    if isinstance(layer, type) or not (callable(layer) and hasattr(layer, "init")):
        raise TypeError(
            f"{name} must have an `init` and a call, as MLP() and Fourier() do, not {layer!r:.40}"
        )


def require_depth(depth: int, layers: list[Params]) -> None:
    if len(layers) != depth:
        raise ValueError(f"these parameters are for depth {len(layers)}, not depth {depth}")


def _project(x: Array, matrix: Array) -> Array:
    if np.shape(x)[-1:] != matrix.shape[:1]:
        raise ValueError(
            f"this layer takes points of shape (N, {len(matrix)}), but got {np.shape(x)}; "
            "np.stack([x, t], axis=1) makes them from columns"
        )
    return x @ matrix
