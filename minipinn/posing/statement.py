"""A problem as the solver sees it: scalar fields, formulas for the other names, and terms."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial, wraps
from math import prod
from typing import Any, NamedTuple

import numpy as np

from minipinn.arguments import as_list, require_known
from minipinn.backend import Array
from minipinn.engine import jit, sweeps
from minipinn.engine.compiler.passes import as_written
from minipinn.engine.derivative import derivative_mode
from minipinn.engine.graph import Node, as_node, placeholder
from minipinn.posing.names import Names
from minipinn.posing.scope import Formulas, Scope, constants, opened, stand_ins
from minipinn.posing.terms import Term
from minipinn.regions import Region
from minipinn.regions.columns import Columns, length
from minipinn.regions.extents import Extent

MAX_COMPONENTS = 64  # of a residual; more can only be a column of points set against a row


class ScalarField(NamedTuple):
    """A field that the user named, one component of it, or its piece in one material."""

    owner: str  # the user's name for it
    inputs: list[str]
    region: Region
    extents: dict[str, Extent]  # the range of each coordinate over which it is needed

    @staticmethod
    def on(region: Region, owner: str, inputs: list[str], domain: Region) -> "ScalarField":
        """It is periodic in any coordinate of which it spans the domain's whole period."""
        own, whole = region._extents, domain._extents
        require_known(f"field {owner!r}: no coordinate", own, whole)
        extents = {n: whole[n].within(*own[n][:2]) if whole[n].periodic else own[n] for n in own}
        return ScalarField(owner, inputs, region, extents)


class Statement(NamedTuple):
    domain: Region
    fields: dict[str, ScalarField]
    formulas: Formulas  # of the definitions, and of each name that is made of scalar fields
    terms: dict[str, Term]
    guesses: Columns  # of the unknowns
    names: Names
    origins: dict[str, str]  # the condition behind each term, such as "flow" for "flow.mass"

    def coordinates_of(self, field: str) -> list[str]:
        reached = self.names.reached(self.fields[field].inputs)
        return [name for name in self.domain.coordinates if name in reached]

    def is_equation(self, name: str) -> bool:
        """Whether a term fills the space of its coordinates, as a boundary condition does not."""
        term = self.terms[name]
        axes = sum(prod(shape) for shape in term.region.coordinates.values())
        is_sampled = term.region._is_supplied or self.domain._is_supplied
        return term.is_exact and term.region.dimension == axes and not is_sampled

    def count_equations(self) -> int:
        """Each component of a system is one. An equation on a table of points counts too."""
        count = 0
        for name, term in self.terms.items():
            if self.is_equation(name) or (term.is_exact and term.region == self.domain):
                with suppress(Exception), Probe(self, term.region).scope() as scope:
                    count += len(term.residuals(name, scope))
        return count

    def has_integral(self, name: str) -> bool:
        with Probe(self, self.terms[name].region).scope() as scope:
            self.terms[name].residuals(name, scope)
        return scope.has_integral

    def uses(self, names: Any) -> set[str]:
        """The scalar fields on which these names depend."""
        reached = self.names.reached(names)
        return {name for name, field in self.fields.items() if field.owner in reached}

    def smooth(self, field: str, scope: Scope) -> Array:
        """A stand-in for the field, of which no derivative is zero."""
        extents = self.domain._extents
        z = {n: scope.per_point(scope[n]) for n in self.fields[field].inputs}
        z = {n: extents[n].to_unit(x) if n in extents else x for n, x in z.items()}
        periodic = {n: np.sin(np.pi * x) for n, x in z.items() if n in self.domain.periods}
        seen = np.column_stack([*(z | periodic).values()])
        rng = np.random.default_rng(list(self.fields).index(field))
        return np.sin(seen @ rng.uniform(1, 3, seen.shape[1]))


class Probe:
    """A scope at one point, with stand-ins for all that is to be learnt, to see a term's form."""

    def __init__(self, stated: Statement, region: Region) -> None:
        self.stated, self.inputs = stated, stand_ins(region.sample(1), 1, float)
        self.learnt: Any = placeholder((), float)  # it stands for one, and marks what is not fixed
        # First guesses that are equal or zero could hide a jump.
        rng = np.random.default_rng(0)
        near = lambda c: c + rng.uniform(0.01, 0.03, c.shape) * np.where(c, c, 1)
        unknowns = constants({name: self.learnt * near(c) for name, c in stated.guesses.items()})
        fields = {name: partial(self._stand_in, name) for name in stated.fields}
        self.formulas: Formulas = {**stated.formulas, **unknowns, **fields}

    def _stand_in(self, field: str, scope: Scope) -> Array:
        return self.learnt * (2 + self.stated.smooth(field, scope))

    @contextmanager
    def scope(self) -> Iterator[Scope]:
        domain = self.stated.domain
        with derivative_mode("forward"), opened(domain, self.inputs, self.formulas) as scope:
            yield scope

    def compiled(self, outputs: list[Any]) -> Any:
        """The function from columns of points to these outputs, each with a row for each point."""
        fixed = sweeps.substitute(outputs, {self.learnt: as_node(1.0)})

        def values(points: Any) -> Any:
            stacks = {x: points[name][:, None] for name, x in self.inputs.items() if name in points}
            return [y.reshape(len(y), -1) for y in sweeps.batch(fixed, stacks, length(points))]

        return as_written()(jit(values))


def by_equation(stated: Statement, has_vectors: bool) -> Statement:
    """A term for each equation that a system names, and a residual for each vector's components."""
    terms, origins = {}, {}
    for name, term in stated.terms.items():
        result = None
        # `solve` will meet the same error, and explain it.
        with suppress(Exception), Probe(stated, term.region).scope() as scope:
            result = term.is_exact and scope.call(term.function)
        for key in result if isinstance(result, dict) and result else [None]:
            label = name if key is None else f"{name}.{key}"
            terms[label], origins[label] = term, name
            if key is not None or (has_vectors and term.is_exact):
                terms[label] = replace(term, function=_chosen(term.function, key, has_vectors))
    return stated._replace(terms=terms, origins=origins)


def _chosen(function: Any, key: Any, has_vectors: bool) -> Any:
    def components(r: Any) -> Any:
        is_vector = isinstance(r, Node) and r.ndim > 1 and r.size <= MAX_COMPONENTS * len(r)
        return r.reshape(len(r), -1).T if has_vectors and is_vector else [r]

    @wraps(function)
    def equation(*args: Any, **names: Any) -> Any:
        result = function(*args, **names) if key is None else function(*args, **names)[key]
        return [c for r in as_list(result) for c in components(r)]

    return equation
