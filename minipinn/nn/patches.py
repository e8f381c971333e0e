"""A network of local polynomials on patches, joined smoothly: a tensor-product B-spline.

    u(x, y) = Σᵢⱼ cᵢⱼ Bᵢ(x) Bⱼ(y)

The hidden layer is fixed, and only c is trained. Its units Bᵢ sum to one, and each is zero outside
a few neighbouring patches (de Boor, 1978; as a network, Brown and Harris, 1994).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from minipinn.arguments import Settings, require_whole, require_within
from minipinn.backend import CPU, Array, backend_of
from minipinn.engine.graph import Node, as_node
from minipinn.nn.layers import Params, Seed

MAX_INPUTS = 3
MANY_EDGES = 64  # beyond which a binary search is quicker than comparing with them all
MARGIN = 0.05  # of the last patch; beyond that, a spline keeps its value and does not run away


@dataclass(frozen=True, eq=False)
class Axis:
    """The B-splines of one input, on the patches between these edges."""

    edges: np.ndarray
    degree: int
    is_periodic: bool = False

    @property
    def size(self) -> int:
        return len(self.edges) - 1 + (0 if self.is_periodic else self.degree)

    @cached_property
    def knots(self) -> np.ndarray:
        """The edges, with `degree` more at each end: repeats, or those of the next period."""
        widths = np.pad(np.diff(self.edges), self.degree, "wrap")
        before = self.edges[0] - np.cumsum(widths[self.degree - 1 :: -1])[::-1]
        after = self.edges[-1] + np.cumsum(widths[-self.degree :])
        if self.is_periodic:
            return np.concatenate([before, self.edges, after])
        return np.pad(self.edges, self.degree, "edge")

    def locate(self, x: Array) -> tuple[Array, Array, Array]:
        """x, brought into range; the knots around it; and the B-splines that are not zero there."""
        edges, p = self.edges.astype(x.dtype), self.degree
        if self.is_periodic:
            x = edges[0] + (x - edges[0]) % (edges[-1] - edges[0])
        else:
            widths = MARGIN * np.diff(edges)
            x = np.clip(x, edges[0] - widths[0], edges[-1] + widths[-1])
        if len(edges) > MANY_EDGES and (isinstance(x, Node) or backend_of(x) is CPU):
            patch = np.searchsorted(edges[1:-1], x, "right")
        else:
            patch = np.sum(x[:, None] >= _like(x, edges[:-1]), axis=1) - (x >= edges[0])
        following = lambda count: patch[:, None] + _like(x, np.arange(count))
        knots = _looked_up(self.knots[1:].astype(x.dtype), following(2 * p))
        return x, knots, following(p + 1) % self.size


def b_splines(x: Array, knots: Array) -> Array:
    """The p + 1 B-splines that are not zero at each x, from the 2p knots around it.

    By the Cox–de Boor recurrence, each one of degree k − 1 is shared between two of degree k.

    >>> b_splines(np.array([0.0, 0.5]), np.array([[-1.0, 0, 1, 2]] * 2))
    array([[0.5  , 0.5  , 0.   ],
           [0.125, 0.75 , 0.125]])
    """
    p = knots.shape[1] // 2
    values, zero = np.ones_like(knots[:, :1]), np.zeros_like(knots[:, :1])
    for k in range(1, p + 1):
        low, high = knots[:, p - k : p], knots[:, p : p + k]
        share = values * ((x[:, None] - low) / (high - low))
        values = np.hstack([values - share, zero]) + np.hstack([zero, share])
    return values


def positions(axes: Sequence[Axis], numbers: Sequence[Array]) -> Array:
    """Where each product of B-splines has its coefficient, if those are laid out flat: (N, W)."""
    flat = numbers[0]
    for axis, more in zip(axes[1:], numbers[1:], strict=True):
        flat = (axis.size * flat[:, :, None] + more[:, None, :]).reshape(len(flat), -1)
    return flat


def products(factors: Sequence[Array]) -> Array:
    """Every product of one column from each factor, in the order of `positions`: (N, W)."""
    flat = factors[0]
    for more in factors[1:]:
        flat = (flat[:, :, None] * more[:, None, :]).reshape(len(flat), -1)
    return flat


def spline(axes: Sequence[Axis], coefficients: Array, inputs: Sequence[Array]) -> Array:
    """The spline at some points, (N,). It may be traced, and so differentiated."""
    xs, knots, numbers = zip(*map(Axis.locate, axes, inputs), strict=True)
    values = _looked_up(coefficients, positions(axes, numbers))
    for x, near in zip(xs[::-1], knots[::-1], strict=True):  # sum over one axis at a time
        basis = b_splines(x, near)
        values = np.sum(values.reshape(len(x), -1, basis.shape[1]) * basis[:, None, :], axis=2)
    return values[:, 0]


def _looked_up(table: Array, index: Array) -> Array:
    """table[index], for an index of shape (N, W)."""
    return np.take_along_axis(_like(index, table)[None], index, axis=1)


def _like(x: Any, table: Array) -> Any:
    """The table, traced if x is, and otherwise on x's device."""
    is_traced = isinstance(x, Node) or isinstance(table, Node)
    return as_node(table) if is_traced else backend_of(x).put(table)


@dataclass(frozen=True, repr=False)
class Patches(Settings):
    """Polynomials of one `degree` on `count` patches along each input, for inputs in [−1, 1].

    They join with `degree` − 1 continuous derivatives. A parameter acts only nearby, so fine detail
    is as easy to learn as coarse. But their number grows as a power of the number of inputs, which
    is therefore at most three. A periodic coordinate counts as two.

    >>> net = Patches(count=4, degree=3)
    >>> params = net.init(inputs=2, outputs=1, seed=0)
    >>> params["c"].shape, net(params, np.zeros((5, 2))).shape
    ((1, 49), (5, 1))
    """

    count: int = 8
    degree: int = 5

    def __post_init__(self) -> None:
        require_whole("count", self.count)
        require_whole("degree", self.degree)

    def init(self, inputs: int, outputs: int, seed: Seed = 0) -> Params:
        require_within("the inputs of Patches", inputs, MAX_INPUTS, "use an MLP")
        size = prod(axis.size for axis in self._axes(inputs))
        return {"c": np.random.default_rng(seed).normal(0, 0.01, (outputs, size))}

    def __call__(self, params: Params, x: Array) -> Array:
        axes = self._axes(x.shape[1])
        if params["c"].shape[1] != prod(axis.size for axis in axes):
            raise ValueError(f"these parameters are not for {self} on {x.shape[1]} inputs")
        return np.stack([spline(axes, c, list(x.T)) for c in params["c"]], axis=1)

    def _axes(self, inputs: int) -> list[Axis]:
        return [Axis(np.linspace(-1, 1, self.count + 1), self.degree)] * inputs
