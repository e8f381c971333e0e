"""A problem: a domain, what to find on it, and the conditions that decide it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any
from warnings import catch_warnings

import numpy as np

from minipinn.arguments import as_dict, require_known, require_whole
from minipinn.engine import jit
from minipinn.posing.names import Names
from minipinn.posing.observations import Measured, Observations
from minipinn.posing.rewriting import rewritten
from minipinn.posing.scope import Scope, opened
from minipinn.posing.statement import ScalarField, Statement, by_equation
from minipinn.posing.terms import Condition, Penalty, Term
from minipinn.regions import Region, as_region
from minipinn.regions.columns import real
from minipinn.regions.placement import warn_if_misplaced

HOLDOUT = 0.2


class Problem:
    """Find the fields and unknowns for which every condition holds.

    fields        names of functions of all the coordinates, or a dict that says what each
                  depends on, {"u": ["x", "t"], "k": ["x"]}, or the region on which it lives
    conditions    a dict of `Condition`, `Observations` and `Penalty`, by name
    unknowns      constants to learn, with first guesses
    definitions   named expressions, for hard constraints, positivity or derived quantities
    vectors       the fields that are vectors, each with its number of components: {"u": 2}

    All these names and the coordinates share one namespace, from which functions ask by name.

    >>> import minipinn as mp
    >>> time = mp.Box(t=(0, 2))
    >>> decay = mp.Problem(time, fields=["u"], conditions={
    ...     "ode": mp.Condition(time, lambda u, t: mp.d(u, t) + u),
    ...     "initial": mp.Condition(time.face(t=0), lambda u: u - 1),
    ... })
    >>> decay.check(u=lambda t: np.exp(-t))
    {'ode': 0.0, 'initial': 0.0}
    """

    def __init__(
        self,
        domain: Region,
        fields: Sequence[str] | Mapping[str, Sequence[str] | Region] = ("u",),
        conditions: Mapping[str, Condition | Observations | Penalty] | None = None,
        *,
        unknowns: Mapping[str, Any] | None = None,
        definitions: Mapping[str, Callable[..., Any]] | None = None,
        vectors: Mapping[str, int] | None = None,
    ) -> None:
        self.domain = as_region(domain)
        self.conditions = as_dict("conditions", conditions)
        self.definitions = as_dict("definitions", definitions)
        self.unknowns = {
            name: real(guess, f"the first guess of {name}", ndim=1)
            for name, guess in as_dict("unknowns", unknowns).items()
        }
        self.vectors = as_dict("vectors", vectors)
        coordinates, listed = self.domain.coordinates, _listed(fields)
        given = fields if isinstance(fields, Mapping) else dict.fromkeys(listed, tuple(coordinates))
        self._regions = {name: own for name, own in given.items() if isinstance(own, Region)}
        self.fields = {
            name: _listed(own.coordinates if isinstance(own, Region) else own)
            for name, own in given.items()
        }
        if not self.fields or not self.conditions:
            raise ValueError("a problem needs at least one field and one condition")
        require_known("vectors: no field", self.vectors, self.fields)
        for name, count in self.vectors.items():
            require_whole(f"vectors[{name!r}]", count)
        self._names = Names(
            coordinate=coordinates, field=listed, unknown=self.unknowns, definition=self.definitions
        )
        self._given = {name: self._term(name, given) for name, given in self.conditions.items()}
        self._names.connect(self.fields, self.definitions, self._given)
        self._prepare()

    def _prepare(self) -> None:
        """`solve` calls this again, since what the functions close over may have changed."""
        vars(self).pop("_stated", None)
        self._solved = rewritten(self._stated)

    def __getstate__(self) -> dict[str, Any]:
        """Without what is derived by tracing, which a worker derives again."""
        return {
            name: value for name, value in vars(self).items() if name not in ("_stated", "_solved")
        }

    @cached_property
    def _stated(self) -> Statement:
        fields = {
            component: ScalarField.on(
                self._regions.get(name, self.domain), name, inputs, self.domain
            )
            for name, inputs in self.fields.items()
            for component in self._components(name)
        }
        formulas = {name: partial(Scope.call, function=f) for name, f in self.definitions.items()}
        formulas |= {name: partial(_stacked, self._components(name)) for name in self.vectors}
        stated = Statement(
            self.domain, fields, formulas, self._given, self.unknowns, self._names, {}
        )
        return by_equation(stated, bool(self.vectors))

    @cached_property
    def _solved(self) -> Statement:
        return rewritten(self._stated)

    @property
    def _terms(self) -> dict[str, Term]:
        return self._solved.terms

    @property
    def _outputs(self) -> list[str]:
        return [*(c for name in self.fields for c in self._components(name)), *self.definitions]

    def _with_rows_held_out(self) -> "Problem":
        """With fewer equations than fields, only validation keeps them from fitting the noise."""
        stated, other = self._stated, copy(self)
        data = {n: c for n, c in self.conditions.items() if isinstance(c, Observations)}
        if not data or not 0 < stated.count_equations() < len(stated.fields):
            return self
        coordinates, outputs = self.domain.coordinates, self._outputs
        other._given = self._given | {
            n: Measured.of(c, coordinates, outputs, HOLDOUT) for n, c in data.items()
        }
        return other

    def _components(self, field: str) -> list[str]:
        return [f"{field}[{k}]" for k in range(self.vectors.get(field, 0))] or [field]

    def _label(self, term: str) -> str:
        """The name under which a term is reported, together with the other parts of a condition."""
        return self._terms[term].label or term

    def _identity(self) -> Any:
        stated = self.domain, self.fields, self.conditions, self.unknowns, self.definitions
        return (*stated, self._regions, self.vectors) if self._regions or self.vectors else stated

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}({', '.join(inputs)})" for name, inputs in self.fields.items())
        found = ", ".join([fields, *self.unknowns])
        return f"<Problem: find {found} on {self.domain}, given {', '.join(self.conditions)}>"

    def check(self, /, **known: Any) -> dict[str, float]:
        """Each condition's root-mean-square residual for a known solution, to check the typing.

        Give each field (or a definition built on it) as a function of the coordinates, and each
        unknown as a number. Where the conditions are typed right, only rounding is left.
        """
        names = [name for name, kind in self._names.kinds.items() if kind != "coordinate"]
        require_known("check: unknown name", known, names)

        def formula(name: str) -> Callable[[Scope], Any]:
            def value(scope: Scope) -> Any:
                if name not in known:
                    raise ValueError(f"check needs the known {name}: write check({name}=...)")
                given = scope.call(known[name]) if callable(known[name]) else known[name]
                return given if name in self.unknowns else scope.per_point(given)

            return value

        given = [name for name in names if name in known or name not in self.definitions]
        formulas = {**self._stated.formulas, **{name: formula(name) for name in given}}
        for name in self.vectors:
            formulas |= {c: partial(_column, name, k) for k, c in enumerate(self._components(name))}

        def size(name: str, term: Term) -> float:
            @jit
            def mean_square(columns: dict[str, Any]) -> Any:
                with opened(self.domain, columns, formulas) as scope:
                    return sum(np.mean(r**2) for r in term.residuals(name, scope))

            with catch_warnings(action="ignore"):  # a known solution may well have no curvature
                return float(np.sqrt(mean_square(term.region.sample(term.region.size or 1009))))

        sizes: dict[str, float] = {}
        for name, term in self._terms.items():
            if term.is_squared:
                sizes[self._label(name)] = max(size(name, term), sizes.get(self._label(name), 0.0))
        return sizes

    def _term(self, name: str, given: Any) -> Term:
        if isinstance(given, Observations):
            try:
                given = Measured.of(given, self.domain.coordinates, self._outputs)
            except (ValueError, TypeError) as error:
                raise type(error)(f"condition {name!r}: {error}") from None
        if not isinstance(given, Term):
            raise TypeError(
                f"condition {name!r} must be a Condition(region, function), Observations or a "
                f"Penalty, not {given!r:.40}"
            )
        own = self.domain.coordinates
        for column, shape in given.region.coordinates.items():
            if self._names.kinds.get(column, "coordinate") != "coordinate":
                raise ValueError(
                    f"condition {name!r}: {column!r} is both a column of its region and a "
                    f"{self._names.kinds[column]}; rename the column, or use Observations"
                )
            if own.get(column, shape) != shape:
                raise ValueError(
                    f"condition {name!r}: one value of {column} has shape {shape} in its region, "
                    f"but {own[column]} in the domain"
                )
            if given.region.size is None and not own.keys() & given.region.coordinates:
                require_known(f"condition {name!r}: no coordinate", [column], own)
        warn_if_misplaced(name, given.region, self.domain, given.is_measured)
        return given


def _stacked(components: list[str], scope: Scope) -> Any:
    return np.stack([scope[name] for name in components], axis=1)


def _column(vector: str, k: int, scope: Scope) -> Any:
    return scope[vector][:, k]


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
