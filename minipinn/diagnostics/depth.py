"""What depth does to a network's derivatives with respect to its inputs."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from minipinn.diagnostics.points import as_points
from minipinn.engine import grad, jit, sweeps, vmap
from minipinn.engine.compiler.devices import to_device
from minipinn.engine.graph import as_node
from minipinn.nn.layers import Params, require_layer


def derivative_norms(
    net_of_depth: Callable[[int], Any],
    depths: Iterable[int],
    points: Any,
    seeds: Iterable[int] = range(8),
) -> np.ndarray:
    """The mean over `points` of ‖∇u‖, for untrained networks; shape (depths, seeds).

    ∇u is a product of one Jacobian for each layer, so it tends to vanish or explode with depth.

    >>> from minipinn import ResNet
    >>> norms = derivative_norms(lambda depth: ResNet(32, depth), [2, 32], np.linspace(-1, 1, 50))
    >>> print(norms.shape, norms[1].mean() > 10 * norms[0].mean())
    (2, 8) True
    """
    x, seeds = as_points(points), list(seeds)

    def norms(net: Any) -> list[float]:
        require_layer("the network for each depth", net)
        gradients = jit(grad(lambda x, params: np.sum(net(params, x))))
        initialisations = (net.init(inputs=x.shape[1], outputs=1, seed=seed) for seed in seeds)
        return [np.linalg.norm(gradients(x, params), axis=1).mean() for params in initialisations]

    return np.array([norms(net_of_depth(depth)) for depth in depths])


def layer_singular_values(net: Any, params: Params, points: Any) -> list[np.ndarray]:
    """The singular values of each layer's Jacobian ∂hₗ/∂hₗ₋₁, largest first; shape (N, width).

    The layers are those of `net.hidden`. Before the first stand the points themselves, so it
    has only as many values as there are inputs.

    >>> from minipinn import CoupledNet
    >>> net = CoupledNet(width=8, depth=3)
    >>> *_, last = layer_singular_values(net, net.init(inputs=1, outputs=1), [0.3, 0.7])
    >>> last.prod(axis=1).round(6)  # |det J|
    array([1., 1.])
    """
    if not hasattr(net, "hidden"):
        raise TypeError(f"{net!r:.40} has no `hidden` method to show its layers")

    @jit
    def jacobians(params: Params, point: Any) -> list[Any]:
        layers = [point, *net.hidden(params, point)]
        found = []
        for before, after in pairwise(layers):
            # A sweep can start from any node of the graph, not only from an input.
            push = lambda v, h=before, out=after: sweeps.forward([out], {h: v[None]})[0][0]
            found.append(vmap(push)(as_node(np.eye(before.shape[1], dtype=before.dtype))))
        return found

    params = to_device(params, "cpu")
    by_point = [jacobians(params, row[None]) for row in as_points(points)]
    return [
        np.linalg.svd(np.array(layer), compute_uv=False) for layer in zip(*by_point, strict=True)
    ]
