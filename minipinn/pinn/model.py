"""The trial solution: networks and unknown constants, held in one vector θ.

field    = offset + size · network(inputs)
unknown  = size · parameter

With offsets and sizes chosen well, everything that the optimiser sees is of order one.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from inspect import ismethod
from typing import Any, NamedTuple

import numpy as np

from minipinn.arguments import require_known
from minipinn.backend import Array
from minipinn.engine.tree import Tree, ravel_pytree, tree_leaves, tree_map, unravel_pytree
from minipinn.errors import warn
from minipinn.nn import MLP
from minipinn.nn.layers import require_layer
from minipinn.optim.base import as_floats
from minipinn.pinn.problem import Problem
from minipinn.pinn.scope import Scope, opened, stand_ins

# Small, because a quasi-Newton optimiser gets more from steps than from parameters.
DEFAULT_NET = MLP(width=20, depth=3)


class Scales(NamedTuple):
    """The typical sizes, by name. What is left out has offset 0 and size 1."""

    offsets: dict[str, float]  # of fields
    sizes: dict[str, Any]  # of fields and unknowns
    residuals: dict[str, list[float]]  # of each result of each condition


@dataclass(frozen=True)
class SharedNet:
    """One network, with an output for each of its fields."""

    net: Any
    fields: list[str]
    inputs: list[str]


class Model:
    """Fields that have the same inputs share one network, unless `net` is a dict by field."""

    def __init__(self, problem: Problem, net: Any, dtype: Any) -> None:
        self.problem, self.net = problem, net
        self.dtype = np.dtype(dtype)
        self.scales = Scales({}, {}, {})
        self.networks = {",".join(each.fields): each for each in _networks(problem, net)}
        self.widths = self._input_widths()
        self.like = self._initial_params(seed=0)  # how θ is laid out
        self.size = sum(leaf.size for leaf in tree_leaves(self.like))
        for name, (centre, half) in problem.domain.scales.items():
            if np.any(np.finfo(self.dtype).eps * abs(centre) > 1e-4 * half):
                warn(
                    f"{name} varies too little, beside its size, for {self.dtype} to resolve; "
                    "measure it from the start of its range, or use float64"
                )

    def _initial_params(self, seed: Any) -> Tree:
        rng = np.random.default_rng(seed)
        networks = {
            label: network.net.init(
                inputs=self.widths[network.fields[0]],
                outputs=len(network.fields),
                seed=int(rng.integers(2**32)),
            )
            for label, network in self.networks.items()
        }
        params = {"networks": networks, "unknowns": self.problem.unknowns}
        return tree_map(lambda leaf: np.asarray(as_floats(leaf), self.dtype), params)

    def initial_vector(self, seed: Any, networks: Tree = None, unknowns: Tree = None) -> np.ndarray:
        """θ for these networks and unknowns; by default, for new ones and the first guesses."""
        networks = networks or self._initial_params(seed)["networks"]
        unknowns, sizes = unknowns or self.problem.unknowns, self.scales.sizes
        scaled = [np.divide(value, sizes.get(name, 1)) for name, value in unknowns.items()]
        return ravel_pytree([networks, scaled]).astype(self.dtype)

    def describe_networks(self) -> dict[str, str]:
        """As text that is the same from run to run, so without any function's address."""
        return {
            label: re.sub(r" at 0x\w+", "", repr(n.net))[:1000]
            for label, n in self.networks.items()
        }

    def params(self, theta: Array) -> Tree:
        return unravel_pytree(theta, self.like)

    def unknowns(self, params: Tree) -> dict[str, Array]:
        """Their values, in the user's units."""
        return {
            name: value * np.asarray(self.scales.sizes.get(name, 1), self.dtype)
            for name, value in params["unknowns"].items()
        }

    def recipes(self, params: Tree) -> dict[str, Callable[[Scope], Any]]:
        """How to compute each field, unknown and definition from these parameters."""
        recipes = self.problem._recipes()
        for name, value in self.unknowns(params).items():
            recipes[name] = partial(_same_everywhere, value)
        for label, network in self.networks.items():
            for name in network.fields:
                recipes[name] = partial(self._field, name, network, params["networks"][label])
        return recipes

    def _field(self, name: str, network: SharedNet, params: Tree, scope: Scope) -> Any:
        # Each field calls the network again, but equal nodes merge, so it is computed once.
        points = self.inputs(name, scope)
        outputs = network.net(params, points)
        if np.shape(outputs) != (scope.count, len(network.fields)):
            raise ValueError(
                f"the network for {name} returned shape {np.shape(outputs)}, but must return "
                f"{(scope.count, len(network.fields))}"
            )
        offset, size = self.scales.offsets.get(name, 0.0), self.scales.sizes.get(name, 1.0)
        field = offset + size * outputs[:, network.fields.index(name)]
        if ismethod(getattr(network.net, "hidden", None)):
            scope.hidden[field] = lambda: list(network.net.hidden(params, points))
        return field

    def inputs(self, field: str, scope: Scope) -> Any:
        """What a field's network sees, shape (N, inputs): coordinates brought to about [−1, 1].

        A periodic one becomes a point on a circle, so the field is exactly periodic. A
        definition passes as it is.
        """
        scales, periods = self.problem.domain.scales, self.problem.domain.periods
        columns = []
        for name in self.problem.fields[field]:
            value = scope.per_point(scope[name])
            if name in scales:
                centre, half = (number.astype(scope.dtype) for number in scales[name])
                value = (value - centre) * (1 / half)
            columns += (
                [np.cos(np.pi * value), np.sin(np.pi * value)] if name in periods else [value]
            )
        return np.column_stack(columns)

    def _input_widths(self) -> dict[str, int]:
        """Found by a trial trace, since a definition may be of any width."""
        problem = self.problem
        recipes = problem._recipes()
        recipes |= {name: partial(Scope.per_point, value=0.0) for name in problem.fields}
        recipes |= {name: partial(_same_everywhere, v) for name, v in problem.unknowns.items()}
        columns = stand_ins(problem.domain.sample(1), 2, self.dtype)
        with opened(problem.domain.coordinates, columns, recipes) as scope:
            return {name: self.inputs(name, scope).shape[1] for name in problem.fields}


def _same_everywhere(value: Any, scope: Scope) -> Any:
    return value


def _networks(problem: Problem, net: Any) -> list[SharedNet]:
    if isinstance(net, Mapping):
        require_known("net: no field", net, problem.fields)
        networks = [
            SharedNet(net.get(name, DEFAULT_NET), [name], inputs)
            for name, inputs in problem.fields.items()
        ]
    else:
        sharing: dict[tuple[str, ...], list[str]] = {}
        for name, inputs in problem.fields.items():
            sharing.setdefault(tuple(inputs), []).append(name)
        networks = [
            SharedNet(DEFAULT_NET if net is None else net, fields, list(inputs))
            for inputs, fields in sharing.items()
        ]
    for network in networks:
        require_layer("net", network.net)
    return networks
