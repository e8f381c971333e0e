"""A problem's one namespace: what kind of thing each name is, and which others it needs."""

import keyword
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from typing import Any

from minipinn.arguments import asked_names
from minipinn.posing.terms import Term
from minipinn.regions import NORMAL
from minipinn.spelling import suggest


class Names:
    """Each keyword is a kind of name, such as `field`, and lists the names of that kind."""

    def __init__(self, **groups: Iterable[str]) -> None:
        self.kinds: dict[str, str] = {}
        self.needs: dict[str, list[str]] = {}  # of each field and definition
        for kind, names in groups.items():
            for name in names:
                self._add(name, kind)

    def _add(self, name: str, kind: str) -> None:
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError(f"the {kind} {name!r} must have a name that an argument can have")
        if name == "normal":
            raise ValueError("the name 'normal' is reserved for the normal of a boundary")
        if name in self.kinds:
            raise ValueError(f"{name!r} is used twice: as {self.kinds[name]} and as {kind}")
        self.kinds[name] = kind

    def connect(
        self, fields: dict[str, list[str]], definitions: dict[str, Any], terms: dict[str, Term]
    ) -> None:
        """Every name that is asked for must exist, none may need itself, and none go unused."""
        extras = {name: _columns_of(term) for name, term in terms.items()}
        for name, function in definitions.items():
            if not callable(function):
                raise TypeError(f"definition {name!r} must be a function, not {function!r:.40}")
            self.needs[name] = asked_names(function)
            self._require(f"definition {name!r}", self.needs[name], set().union(*extras.values()))
        for name, inputs in fields.items():
            if not inputs:
                raise ValueError(f"field {name!r} depends on nothing; make it one of the unknowns")
            self.needs[name] = inputs
            self._require(f"field {name!r}", inputs, set())
        try:
            TopologicalSorter(self.needs).prepare()
        except CycleError as error:
            raise ValueError(f"a name depends on itself: {' -> '.join(error.args[1])}") from None

        used: set[str] = set()
        for name, term in terms.items():
            reached = self.reached(term.asks())
            self._require(f"condition {name!r}", sorted(reached), extras[name])
            used |= reached
        for name, kind in self.kinds.items():
            if kind in ("field", "unknown") and name not in used:
                raise ValueError(f"no condition uses the {kind} {name!r}")

    def reached(self, names: Iterable[str]) -> set[str]:
        """These names, and all that they depend on."""
        reached, waiting = set(), list(names)
        while waiting:
            reached.add(name := waiting.pop())
            waiting += [each for each in self.needs.get(name, []) if each not in reached]
        return reached

    def is_everywhere(self, name: str) -> bool:
        """Whether it has a value at every point: it needs no normal, and no column of a table."""
        return self.reached([name]) <= self.kinds.keys()

    def _require(self, asker: str, names: Iterable[str], extras: set[str]) -> None:
        known = [*self.kinds, *sorted(n for n in extras - set(self.kinds) if n.isidentifier())]
        for name in names:
            if name == "normal" and name not in known:
                raise ValueError(f"{asker} asks for `normal`, which only a boundary or a face has")
            if name not in known:
                raise ValueError(
                    f"{asker} asks for {name!r}, which is not defined in the domain, fields, "
                    f"unknowns or definitions. {suggest(name, known)}"
                )


def _columns_of(term: Term) -> set[str]:
    """The names that the term's points supply: the coordinates, and perhaps other columns."""
    columns = set(term.region.sample(1))
    return columns | {"normal" for column in columns if column.startswith(NORMAL)}
