"""The remedy for collapse after the fact: train wide, find the redundancy by SVD, and prune."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from minipinn.backend import backend_of
from minipinn.diagnostics.collapse import basis
from minipinn.diagnostics.points import as_points
from minipinn.engine.compiler.devices import to_device
from minipinn.engine.tree import tree_leaves, tree_map
from minipinn.nn import MLP, Dense
from minipinn.nn.layers import Params


class Pruned(NamedTuple):
    net: MLP
    params: Params
    kept: list[list[int]]  # the neurons of each layer
    change: float  # ‖new output − old‖₂ / ‖old‖₂, on the points


def prune(net: MLP, params: Params, points: Any, tolerance: float = 1e-3) -> Pruned:
    """A narrower MLP that computes nearly the same function at `points`, shape (N, inputs).

    Each layer keeps as many neurons as it has singular values above `tolerance` times the
    largest. The next layer is then fitted again, by least squares, to do with the kept neurons
    what it did with them all. The new parameters are on the same device as the old.

    >>> net, x = MLP(width=30, depth=1), np.linspace(-1, 1, 100)
    >>> smaller = prune(net, net.init(inputs=1, outputs=1), x)
    >>> smaller.net.width < 5, smaller.change < 0.01
    (True, True)
    """
    if type(net) is not MLP or net.embedding or {type(net.dense), type(net._last)} != {Dense}:
        raise TypeError(f"prune takes an MLP of dense layers with no embedding, not {net!r:.60}")
    device = backend_of(*tree_leaves(params)).name
    x, params = as_points(points).astype(float), to_device(params, "cpu")
    if len(x) < 2 * max(net._widths()):
        raise ValueError(f"{len(x)} points are too few to tell {max(net._widths())} neurons apart")
    old = net.hidden(params, x)
    layers, kept, h = [], [], x
    for layer, before, features in zip(params["hidden"], [x, *old], old, strict=False):
        kept.append(_most_distinct(features, max(basis(features, tolerance).rank, 1)))
        layers.append(_refitted(net.dense, h, net.dense(layer, before)[:, kept[-1]]))
        h = _plain(net)._activated(layers[-1], h)
    output = net(params, x)
    new = {"hidden": layers, "output": _refitted(net._last, h, output)}
    new = tree_map(lambda leaf: leaf.astype(tree_leaves(params)[0].dtype), new)

    widths = [len(neurons) for neurons in kept]
    smaller = replace(_plain(net), width=widths[0] if len(set(widths)) == 1 else widths)
    change = np.linalg.norm(smaller(new, x) - output) / (np.linalg.norm(output) or 1)
    return Pruned(smaller, to_device(new, device), kept, float(change))


def _plain(net: MLP) -> MLP:
    """Without weight factorisation, which only shapes training."""
    output = net.output and replace(net.output, factorise=None)
    return replace(net, dense=replace(net.dense, factorise=None), output=output)


def _most_distinct(features: np.ndarray, count: int) -> list[int]:
    """Again and again, take the column that the chosen ones explain least (pivoted QR)."""
    rest, chosen = np.array(features, float), []
    for _ in range(count):
        lengths = np.linalg.norm(rest, axis=0)
        chosen.append(int(lengths.argmax()))
        direction = rest[:, chosen[-1]] / (lengths.max() or 1)
        rest -= np.outer(direction, direction @ rest)
    return sorted(chosen)


def _refitted(kind: Dense, inputs: np.ndarray, targets: np.ndarray) -> Params:
    if not kind.bias:
        return {"w": np.linalg.lstsq(inputs, targets)[0]}
    both = np.linalg.lstsq(np.column_stack([inputs, np.ones(len(inputs))]), targets)[0]
    return {"w": both[:-1], "b": both[-1]}
