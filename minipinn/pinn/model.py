"""The trial solution: networks and unknown constants, all read from one vector θ.

    field    = offset + size · network(inputs)
    unknown  = size · parameter

A size here is a typical magnitude. Chosen well, it leaves all that the optimiser sees of order one.

A condition is a function that asks for names, as `lambda u, x: ...` does. A name is a coordinate, a
field, an unknown, or a *definition*, which is the user's expression of other names. A `Scope`
computes each name on a batch of points, when it is first asked for. All of this is *traced*: run
once on placeholders, to record a graph that the engine then differentiates and compiles.
"""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from inspect import ismethod
from typing import Any, NamedTuple, TypedDict

import numpy as np

from minipinn.arguments import require_known
from minipinn.backend import Array
from minipinn.engine.tree import ravel_pytree, tree_map, unravel_pytree
from minipinn.estimate.posed import Addition
from minipinn.nn import MLP
from minipinn.nn.layers import Params as LayerParams
from minipinn.nn.layers import require_layer
from minipinn.optim.base import as_floats
from minipinn.posing import Formulas, Problem, Scope, constants, opened, stand_ins
from minipinn.regions import Region
from minipinn.regions.columns import Columns, by_axis
from minipinn.regions.extents import Extent

# Small, because a quasi-Newton optimiser gets more from steps than from parameters.
DEFAULT_NET = MLP(width=20, depth=3)


class Params(TypedDict):
    """θ as a pytree: nested dicts and lists of arrays."""

    networks: dict[str, LayerParams]  # under the names of their fields, such as "u,v"
    unknowns: dict[str, Array]


class Scales(NamedTuple):
    """The typical sizes, by name. What is left out has offset 0 and size 1."""

    offsets: dict[str, float]  # of fields
    sizes: dict[str, Any]  # of fields and unknowns; a vector of unknowns has a vector
    residuals: dict[str, list[float]]  # the mₖ of loss.py, by condition


@dataclass(frozen=True)
class Field:
    """One output of a network, which others may share. A vector has a field for each component,
    and where materials meet, each has a field of its own.
    """

    inputs: list[str]
    extents: dict[str, Extent]  # the range of each coordinate, where the field lives
    net: Any  # anything with `init` and `__call__`
    outputs: list[str]  # the fields of that network, in order
    label: str  # of that network, such as "u,v"


@dataclass(frozen=True)
class Model:
    """A model never changes, since compiled programs hold its scales. `rescaled` makes another."""

    problem: Problem
    fields: dict[str, Field]
    dtype: np.dtype
    scales: Scales
    additions: Mapping[str, Addition] | None = None  # to the fields: the correction, after training

    @staticmethod
    def of(problem: Problem, net: Any, dtype: Any) -> "Model":
        """Fields that have the same inputs share one network, unless `net` is a dict by field."""
        if is_by_field := isinstance(net, Mapping):
            require_known("net: no field", net, problem.fields)
        solved, fields = problem._solved, {}
        for name, (owner, inputs, _, extents) in solved.fields.items():
            home = lambda field: (problem.fields[field], problem._regions.get(field))
            owners = (
                [owner] if is_by_field else [f for f in problem.fields if home(f) == home(owner)]
            )
            outputs = [other for other, field in solved.fields.items() if field.owner in owners]
            own = (
                net.get(owner, DEFAULT_NET) if is_by_field else DEFAULT_NET if net is None else net
            )
            require_layer("net", own)
            fields[name] = Field(inputs, extents, own, outputs, ",".join(owners))
        return Model(problem, fields, np.dtype(dtype), Scales({}, {}, {}))

    def rescaled(self, scales: Scales) -> "Model":
        other = replace(self, scales=scales)
        vars(other)["layout"] = self.layout  # fill its cache, to spare a second `net.init`
        return other

    # From θ to the fields

    def params(self, theta: Array) -> Params:
        return unravel_pytree(theta, self.layout)

    def formulas(self, params: Params) -> Formulas:
        """How to compute each field, unknown and definition, for the conditions that ask for it."""
        formulas = {**self.problem._solved.formulas, **constants(self.unknowns(params))}
        return formulas | {name: partial(self._field, name, params) for name in self.fields}

    def scope(self, params: Params, points: Columns) -> AbstractContextManager[Scope]:
        """For a `with` block, in which `scope[name]` is that name's value at these points."""
        return opened(self.problem.domain, points, self.formulas(params))

    def unknowns(self, params: Params) -> dict[str, Array]:
        """The value of each unknown, in the user's units."""
        sizes = {n: np.asarray(self.scales.sizes.get(n, 1), self.dtype) for n in params["unknowns"]}
        return {name: value * sizes[name] for name, value in params["unknowns"].items()}

    def learnt(self, theta: np.ndarray) -> dict[str, Any]:
        """The same for the user, with a float for each single number."""
        return tree_map(lambda c: c if c.ndim else float(c), self.unknowns(self.params(theta)))

    def _field(self, name: str, params: Params, scope: Scope) -> Array:
        # Fields that share a network each call it, but the graph holds equal operations only once.
        field, inputs = self.fields[name], self.inputs(name, scope)
        net_params = params["networks"][field.label]
        outputs = field.net(net_params, inputs)
        if np.shape(outputs) != (expected := (scope.count, len(field.outputs))):
            raise ValueError(
                f"the network for {name} returned shape {np.shape(outputs)}, but must return "
                f"{expected}"
            )
        offset, size = self.scales.offsets.get(name, 0.0), self.scales.sizes.get(name, 1.0)
        value = offset + size * outputs[:, field.outputs.index(name)]
        value = value if size else scope.per_point(offset)  # the correction may stand alone
        if self.additions:
            columns = by_axis({each: scope.per_point(scope[each]) for each in field.inputs})
            value = value + self.additions[name](list(columns.values()))
        if ismethod(getattr(field.net, "hidden", None)):  # so that `mp.hidden(u)` finds u's layers
            scope.hidden[value] = lambda: list(field.net.hidden(net_params, inputs))
        return value

    def inputs(self, field: str, scope: Scope) -> Array:
        """What a field's network sees, shape (N, inputs): coordinates brought to about [−1, 1].

        A periodic one becomes a point on a circle, so the field is exactly periodic. A
        definition passes as it is.
        """
        extents, columns = self.fields[field].extents, []
        for name in self.fields[field].inputs:
            x = scope.per_point(scope[name])
            x = extents[name].to_unit(x) if name in extents else x
            is_periodic = name in extents and extents[name].periodic
            columns += [np.cos(np.pi * x), np.sin(np.pi * x)] if is_periodic else [x]
        return np.column_stack(columns)

    # The first θ

    def initial_theta(self, seed: Any, networks: Any = None, unknowns: Any = None) -> Array:
        """θ for these networks and unknowns; by default, for new ones and the first guesses."""
        networks = networks or self._initial_params(seed)["networks"]
        unknowns, sizes = unknowns or self.problem.unknowns, self.scales.sizes
        scaled = [np.divide(value, sizes.get(name, 1)) for name, value in unknowns.items()]
        return ravel_pytree([networks, scaled]).astype(self.dtype)

    def _initial_params(self, seed: Any) -> Params:
        rng, networks = np.random.default_rng(seed), {}
        for name, field in self.fields.items():
            if field.label not in networks:
                shape = {"inputs": self.widths[name], "outputs": len(field.outputs)}
                networks[field.label] = field.net.init(**shape, seed=int(rng.integers(2**32)))
        params = Params(networks=networks, unknowns=self.problem.unknowns)
        return tree_map(lambda leaf: np.asarray(as_floats(leaf), self.dtype), params)

    @cached_property
    def layout(self) -> Params:
        """Any parameters, to show how θ is laid out."""
        return self._initial_params(seed=0)

    @cached_property
    def size(self) -> int:
        """The length of θ."""
        return ravel_pytree(self.layout).size

    @cached_property
    def widths(self) -> dict[str, int]:
        """The number of columns that each network sees, which for a definition takes a trace."""
        domain = self.problem.domain
        formulas = {**self.problem._solved.formulas, **constants(self.problem.unknowns)}
        formulas |= {name: partial(Scope.per_point, value=0.0) for name in self.fields}
        with opened(domain, self.stand_ins(domain, 2), formulas) as scope:
            return {name: self.inputs(name, scope).shape[1] for name in self.fields}

    def stand_ins(self, region: Region, count: int) -> dict[str, Any]:
        """Placeholders for `count` points of a region, to trace with."""
        return stand_ins(region.sample(1), count, self.dtype)

    def describe_networks(self) -> dict[str, str]:
        """Each network as text that is the same from run to run, so with no memory address."""
        return {f.label: re.sub(r" at 0x\w+", "", repr(f.net))[:1000] for f in self.fields.values()}
