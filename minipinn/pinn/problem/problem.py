"""A problem: a domain, what to find on it, and the conditions that decide it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from minipinn.arguments import as_dict, require_known
from minipinn.engine import jit
from minipinn.pinn.problem.checks import refuse_silent_faults
from minipinn.pinn.problem.names import Names
from minipinn.pinn.problem.observations import Measured, Observations
from minipinn.pinn.problem.scope import Scope, opened
from minipinn.pinn.problem.terms import Condition, Penalty, Term
from minipinn.regions import Region, as_region
from minipinn.regions.columns import real
from minipinn.regions.placement import warn_if_misplaced


class Problem:
    """Find the fields and unknowns for which every condition holds.

    fields        names of functions of all the coordinates, or a dict that says what each
                  depends on: {"u": ["x", "t"], "k": ["x"]}
    conditions    a dict of `Condition`, `Observations` and `Penalty`, by name
    unknowns      constants to learn, with first guesses
    definitions   named expressions, for hard constraints, positivity or derived quantities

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
        fields: Sequence[str] | Mapping[str, Sequence[str]] = ("u",),
        conditions: Mapping[str, Condition | Observations | Penalty] | None = None,
        *,
        unknowns: Mapping[str, Any] | None = None,
        definitions: Mapping[str, Callable[..., Any]] | None = None,
    ) -> None:
        self.domain = as_region(domain)
        self.conditions = as_dict("conditions", conditions)
        self.definitions = as_dict("definitions", definitions)
        self.unknowns = {
            name: real(guess, f"the first guess of {name}", ndim=1)
            for name, guess in as_dict("unknowns", unknowns).items()
        }
        coordinates = self.domain.coordinates
        listed = _listed(fields)
        self.fields = {
            name: _listed(fields[name] if isinstance(fields, Mapping) else coordinates)
            for name in listed
        }
        if not self.fields or not self.conditions:
            raise ValueError("a problem needs at least one field and one condition")
        self._names = Names(
            coordinate=coordinates, field=listed, unknown=self.unknowns, definition=self.definitions
        )
        self._terms = {name: self._term(name, given) for name, given in self.conditions.items()}
        self._names.connect(self.fields, self.definitions, self._terms)
        self._refuse_silent_faults()

    def _refuse_silent_faults(self) -> None:
        """`solve` calls this again, since what the functions close over may have changed."""
        definitions = self._definitions()
        refuse_silent_faults(self.domain, self._terms, self._names, definitions, self.unknowns)

    def _identity(self) -> Any:
        return self.domain, self.fields, self.conditions, self.unknowns, self.definitions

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
        formulas = self._definitions() | {name: formula(name) for name in given}

        def size(name: str, term: Term) -> float:
            @jit
            def mean_square(columns: dict[str, Any]) -> Any:
                with opened(self.domain.coordinates, columns, formulas) as scope:
                    return sum(np.mean(r**2) for r in term.residuals(name, scope))

            return float(np.sqrt(mean_square(term.region.sample(term.region.size or 1009))))

        return {name: size(name, term) for name, term in self._terms.items() if term.is_squared}

    def _definitions(self) -> dict[str, Callable[[Scope], Any]]:
        """The formula of each definition."""
        return {name: partial(Scope.call, function=f) for name, f in self.definitions.items()}

    def _term(self, name: str, given: Any) -> Term:
        if isinstance(given, Observations):
            try:
                outputs = [*self.fields, *self.definitions]
                given = Measured.of(given, self.domain.coordinates, outputs)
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


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
