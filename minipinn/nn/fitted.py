"""Physics-informed initialisation: a network whose last layer starts as a least-squares fit."""

from dataclasses import dataclass, replace
from typing import Any
from zlib import crc32

import numpy as np

from minipinn.arguments import require_positive
from minipinn.backend import Array
from minipinn.engine.graph import real
from minipinn.nn.layers import Dense, Params, Seed
from minipinn.nn.network import Network

ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class FittedStart:
    """`net`, with output weights W that start by minimising ‖H W − Y‖.

    H is the new network's features at `points`, shape (N, inputs), and Y is `values`, shape (N,)
    or (N, outputs): an initial condition repeated over time, say. Singular values of H below
    `cutoff` times the largest are dropped, which keeps W small. The last layer has no bias.

    >>> from minipinn import MLP, Fourier
    >>> x = np.linspace(-1, 1, 50)[:, None]
    >>> net = FittedStart(MLP(32, 2, embedding=Fourier(2.0)), x, np.sin(3 * x), cutoff=1e-6)
    >>> print(abs(net(net.init(inputs=1, outputs=1), x) - np.sin(3 * x)).max() < 1e-3)
    True
    """

    net: Any
    points: Array
    values: Array
    cutoff: float = 1e-3

    def __post_init__(self) -> None:
        if not isinstance(self.net, Network):
            raise TypeError(f"FittedStart takes a network such as MLP(), not {self.net!r:.40}")
        require_positive("cutoff", self.cutoff, or_zero=True)
        points, values = (np.array(real(each), float) for each in (self.points, self.values))
        if points.ndim != 2 or values.ndim not in (1, 2) or not 0 < len(points) == len(values):
            raise ValueError(
                "FittedStart needs points of shape (N, inputs) and values of shape (N, outputs), "
                f"not {points.shape} and {values.shape}"
            )
        if not (np.isfinite(points).all() and np.isfinite(values).all()):
            raise ValueError("the points and values of FittedStart must be finite")
        vars(self).update(
            net=replace(self.net, output=Dense(bias=False)),
            points=points,
            values=values.reshape(len(values), -1),
        )

    def __repr__(self) -> str:
        data = crc32(self.points.tobytes() + self.values.tobytes())
        return f"FittedStart({self.net}, {len(self.points)} rows {data:08x}, cutoff={self.cutoff})"

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        if (inputs, outputs) != (given := (self.points.shape[1], self.values.shape[1])):
            raise ValueError(
                f"the network has {inputs} inputs and {outputs} outputs, but FittedStart was "
                f"given points and values with {given[0]} and {given[1]}"
            )
        params = self.net.init(inputs, outputs, seed)
        # The R of [H, Y] = QR poses the same least squares, and can be built a piece at a time.
        r: Any = np.empty((0, len(params["output"]["w"]) + outputs))
        for start in range(0, len(self.points), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            piece = np.hstack([self.net.features(params, self.points[rows]), self.values[rows]])
            r = np.linalg.qr(np.vstack([r, piece]), mode="r")
        weights, *_ = np.linalg.lstsq(r[:, :-outputs], r[:, -outputs:], rcond=self.cutoff)
        return params | {"output": {"w": weights}}

    def hidden(self, params: Params, x: Array) -> list[Array]:
        return self.net.hidden(params, x)

    def features(self, params: Params, x: Array) -> Array:
        return self.net.features(params, x)

    def __call__(self, params: Params, x: Array) -> Array:
        return self.net(params, x)
