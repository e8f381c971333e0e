"""The simplest layers. Each maps an (N, inputs) array to an (N, outputs) one, row by row."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np

from minipinn.arguments import Settings, require_choice, require_positive, require_whole
from minipinn.backend import Array

Params: TypeAlias = dict[str, Any]
Seed: TypeAlias = int | np.random.Generator

TRUNCATED_DEVIATION = 0.87962566  # of a standard normal that is cut off at ±2


def glorot(inputs: int, outputs: int, rng: np.random.Generator, start: str) -> np.ndarray:
    """Weights of variance 2 / (inputs + outputs): uniform, or normal within two deviations."""
    deviation = np.sqrt(2 / (inputs + outputs))
    if start == "uniform":
        return rng.uniform(-1, 1, size=(inputs, outputs)) * np.sqrt(3) * deviation
    weights = rng.normal(size=(inputs, outputs))
    while (outside := np.abs(weights) > 2).any():
        weights[outside] = rng.normal(size=outside.sum())
    return weights * deviation / TRUNCATED_DEVIATION


@dataclass(frozen=True, repr=False)
class Dense(Settings):
    """y = x W + b, with zero biases and Glorot weights to `start`, "normal" or "uniform".

    `factorise=(μ, σ)` is random weight factorisation: W = V diag(g), with V and g both trained,
    from g = exp(N(μ, σ²)). W starts as it would have, but each neuron learns at its own rate.

    >>> params = Dense().init(inputs=3, outputs=2, seed=0)
    >>> Dense()(params, np.zeros((5, 3))).shape
    (5, 2)
    """

    bias: bool = True
    _: KW_ONLY
    start: str = "normal"
    factorise: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        require_choice("start", self.start, ("normal", "uniform"))
        if self.factorise is not None:
            if np.shape(self.factorise) != (2,) or not np.isfinite(self.factorise[0]):
                raise ValueError(f"factorise must be (mean, deviation), not {self.factorise!r}")
            require_positive("the deviation of factorise", self.factorise[1], or_zero=True)
            object.__setattr__(self, "factorise", tuple(self.factorise))

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        require_whole("inputs", inputs)
        require_whole("outputs", outputs)
        rng = np.random.default_rng(seed)
        params = {"w": glorot(inputs, outputs, rng, self.start)}
        if self.factorise:
            g = np.exp(rng.normal(*self.factorise, size=outputs))
            params = {"v": params["w"] / g, "g": g}
        return params | ({"b": np.zeros(outputs)} if self.bias else {})

    def __call__(self, params: Params, x: Array) -> Array:
        y = project(x, params["v"] * params["g"] if self.factorise else params["w"])
        return y + params["b"] if self.bias else y


@dataclass(frozen=True, repr=False)
class LayerNorm(Settings):
    """y = (x − mean) / √(variance + ε), over the features of each row.

    A constant row gives zeros, and there the derivative is 1/√ε. With `gain`, each feature is then
    multiplied by a trained number that starts at 1, so a row need no longer sum to zero.

    >>> LayerNorm()({}, np.array([[1.0, 3.0]])).round(3)
    array([[-1.,  1.]])
    """

    epsilon: float = 1e-6
    _: KW_ONLY
    gain: bool = False

    def __post_init__(self) -> None:
        require_positive("epsilon", self.epsilon)

    def init(self, inputs: int, outputs: int | None = None, seed: Seed = 0) -> Params:
        require_same_width("LayerNorm", inputs, outputs)
        return {"gain": np.ones(inputs)} if self.gain else {}

    def __call__(self, params: Params, x: Array) -> Array:
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = (centred**2).mean(axis=-1, keepdims=True)
        epsilon = max(float(self.epsilon), float(np.finfo(variance.dtype).tiny))  # lest it be zero
        y = centred * (1 / np.sqrt(variance + epsilon))  # one division a row
        return y * params["gain"] if self.gain else y


def require_same_width(layer: str, inputs: int, outputs: int | None) -> None:
    require_whole("inputs", inputs)
    if outputs not in (None, inputs):
        raise ValueError(f"{layer} keeps its width, so it cannot map {inputs} to {outputs}")


def require_layer(name: str, layer: Any) -> None:
    if isinstance(layer, type) or not (callable(layer) and hasattr(layer, "init")):
        raise TypeError(
            f"{name} must have an `init` and a call, as MLP() and Fourier() do, not {layer!r:.40}"
        )


def require_depth(depth: int, found: int) -> None:
    if found != depth:
        raise ValueError(f"these parameters are for depth {found}, not depth {depth}")


def require_inputs(inputs: int, x: Array) -> None:
    if np.shape(x)[-1:] != (inputs,):
        raise ValueError(
            f"this layer takes points of shape (N, {inputs}), but got {np.shape(x)}; "
            "np.stack([x, t], axis=1) makes them from columns"
        )


def project(x: Array, matrix: Array) -> Array:
    require_inputs(len(matrix), x)
    return x @ matrix
