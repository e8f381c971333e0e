"""First layers that turn coordinates into waves. Pass one to a network as its `embedding`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minipinn.arguments import require_positive, require_whole
from minipinn.backend import Array
from minipinn.nn.layers import Dense, Params, Seed, project, require_inputs, require_layer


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
        phases = project(x, params["frequencies"])
        return np.concatenate([np.cos(phases), np.sin(phases)], axis=-1)


@dataclass(frozen=True)
class ResidualFourier:
    """y = h + [cos hB, sin hB], where h = xW + b is the layer `dense`, already at full width.

    B has shape (width, width / 2), and is trained from a start of N(0, scale²). The authors of
    CoupledNet use this embedding in their code.

    >>> params = ResidualFourier(scale=4.0).init(inputs=1, outputs=4, seed=0)
    >>> params["fourier"]["frequencies"].shape
    (4, 2)
    >>> ResidualFourier()(params, np.zeros((1, 1)))
    array([[1., 1., 0., 0.]])
    """

    scale: float = 1.0
    dense: Any = Dense()

    def __post_init__(self) -> None:
        require_positive("scale", self.scale)
        require_layer("dense", self.dense)

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        rng = np.random.default_rng(seed)
        return {
            "dense": self.dense.init(inputs, outputs, rng),
            "fourier": Fourier(self.scale).init(outputs, outputs, rng),
        }

    def __call__(self, params: Params, x: Array) -> Array:
        h = self.dense(params["dense"], x)
        return h + Fourier(self.scale)(params["fourier"], h)


@dataclass(frozen=True)
class Periodic:
    """Each input z becomes (cos ωz, sin ωz), and the layer `then` lifts the result to full width.

    `frequencies` has an ω for each input, or None for one that passes unchanged. The network
    then has period 2π/ω. `trainable` lists the inputs, counted from 0, whose ω is learnt.

    >>> ring = Periodic([None, np.pi], then=Fourier())
    >>> first, second = ring(ring.init(2, 8), np.array([[0.3, -1.0], [0.3, 1.0]]))
    >>> np.allclose(first, second)
    True
    """

    frequencies: Sequence[float | None]
    trainable: Sequence[int] = ()
    then: Any = Dense()

    def __post_init__(self) -> None:
        for name in ("frequencies", "trainable"):
            if np.ndim(given := getattr(self, name)) != 1:
                raise TypeError(f"{name} must be a list, not {given!r:.40}")
            object.__setattr__(self, name, tuple(given))  # so that the layer can be hashed
        for index in self._periodic:
            require_positive("a frequency", self.frequencies[index])
        for index in self.trainable:
            require_whole("each input in trainable", index, least=0)
            if index not in self._periodic:
                raise ValueError(f"input {index} has no frequency, so it cannot be trainable")
        require_layer("then", self.then)

    @property
    def _periodic(self) -> list[int]:
        return [index for index, omega in enumerate(self.frequencies) if omega is not None]

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        if inputs != len(self.frequencies):
            raise ValueError(
                f"Periodic needs a frequency, or None, for each of {inputs} inputs, but has "
                f"{len(self.frequencies)}"
            )
        learnt = [np.array(self.frequencies[index], float) for index in self.trainable]
        return {
            "learnt": learnt,
            "then": self.then.init(inputs + len(self._periodic), outputs, seed),
        }

    def __call__(self, params: Params, x: Array) -> Array:
        require_inputs(len(self.frequencies), x)
        learnt = dict(zip(self.trainable, params["learnt"], strict=True))
        columns = []
        for index, omega in enumerate(self.frequencies):
            if omega is None:
                columns.append(x[..., index])
            else:
                phase = learnt.get(index, float(omega)) * x[..., index]
                columns += [np.cos(phase), np.sin(phase)]
        return self.then(params["then"], np.stack(columns, axis=-1))
