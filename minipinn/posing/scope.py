"""The names that a user's function may ask for, and their traced values on a batch of points."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeAlias

from numpy.typing import DTypeLike

from minipinn.arguments import call_by_name
from minipinn.backend import Array
from minipinn.context import setting
from minipinn.engine import primitives as p
from minipinn.engine.derivative import Direction, d, derivatives_taken
from minipinn.engine.families import cast
from minipinn.engine.graph import Node, as_node, placeholder, toposort
from minipinn.engine.numpy.from_scipy import admit_splines
from minipinn.engine.values import variables
from minipinn.regions import NORMAL, Region
from minipinn.regions.columns import Columns
from minipinn.spelling import suggest

Formulas: TypeAlias = Mapping[str, Callable[["Scope"], Any]]  # how to compute each name

PROBE_POINTS = 137  # for trial traces; an odd count, which no array of the user's will match
WITH_NORMAL = "a boundary's points bring theirs, as in evaluate(f, **edge.sample(100))"

current: ContextVar[Scope | None] = ContextVar("scope", default=None)


class Scope:
    """Each name is computed when first asked for, and once."""

    def __init__(self, domain: Region, columns: dict[str, Node], formulas: Formulas) -> None:
        self.domain, self.columns, self.formulas = domain, columns, formulas
        self.coordinates = {name: columns[name] for name in domain.coordinates}
        self.values: dict[str, Any] = dict(columns)
        self.hidden: dict[Array, Callable[[], list[Array]]] = {}  # each field's hidden layers
        self.absent: dict[Node, str] = {}  # stand-ins for coordinates that the points lack
        self.moved: list[tuple[Node, Node]] = []  # each result of `at`, and the coordinate it moved
        self.derivatives: list[tuple[Node, Node, int]] = []  # the arguments of each `d`
        self.deltas: list[tuple[Node, dict[str, Any]]] = []  # each result of `delta`, and its place
        self.has_integral = False
        self.gain: Node | None = None  # in a trial trace, for `amplified_outside`
        first = next(iter(columns.values()))
        self.count, self.dtype = len(first), first.dtype
        normal = {n.removeprefix(NORMAL): c for n, c in columns.items() if n.startswith(NORMAL)}
        if normal:
            self.values["normal"] = Direction(normal, self.coordinates)

    def __getitem__(self, name: str) -> Any:
        value = self.values.get(name)
        # Each function gets its own array, in effect, even if an earlier one changed it in place.
        if name not in self.values or (isinstance(value, Node) and value.is_overwritten):
            if name == "normal":
                raise ValueError(f"`normal` exists only on the boundary of a region; {WITH_NORMAL}")
            if name not in self.formulas:
                known = [n for n in {**self.values, **self.formulas} if n.isidentifier()]
                raise ValueError(f"unknown name {name!r}. {suggest(name, known)}")
            self.values[name] = self.formulas[name](self)
        return self.values[name]

    def call(self, function: Callable[..., Any]) -> Any:
        try:
            result = call_by_name(function, self)
        except NameError as error:
            if error.name not in {**self.values, **self.formulas}:
                raise
            slip = ValueError(f"{error.name} is used, but not asked for; add it to the arguments")
            raise slip.with_traceback(error.__traceback__) from None
        for u, x, _ in self.derivatives if self.moved else []:
            parts = set(toposort([u]))
            if x not in parts and any(old is x and new in parts for new, old in self.moved):
                raise ValueError(
                    "d(at(u, x=...), x) is zero, since at has fixed x; for the derivative at that "
                    "place, write at(d(u, x), x=...)"
                )
        return result

    @contextmanager
    def changed(self, columns: Mapping[str, Any], formulas: Formulas) -> Iterator[Scope]:
        """A scope like this one, with other values for some columns and other formulas."""
        keeps_normal = not any(name.startswith(NORMAL) for name in columns)
        kept = {n: c for n, c in self.columns.items() if keeps_normal or not n.startswith(NORMAL)}
        with opened(self.domain, kept | dict(columns), {**self.formulas, **formulas}) as scope:
            scope.gain = self.gain
            yield scope
        self.moved += scope.moved
        self.has_integral |= scope.has_integral

    def live_derivatives(self, outputs: Sequence[Any]) -> list[tuple[Node, Node, int]]:
        """The arguments of each `d` on which the outputs rest, directly or through another `d`."""
        live, reached = dict[Any, None](), set(toposort(outputs))
        for u, x, order in self.derivatives[::-1]:
            if d(u, x, order) in reached:
                live[u, x, order] = None
                reached |= set(toposort([u]))
        return list(live)[::-1]

    def per_point(self, value: Any) -> Array:
        """`value` in this scope's precision. One number is repeated for each point."""
        node: Any = cast(as_node(value), self.dtype)
        return node if node.ndim else p.broadcast_to(node, (self.count,))  # type: ignore[return-value]

    def lacking(self, outputs: Sequence[Any]) -> list[str]:
        """The coordinates that the outputs need and the points do not have."""
        return [
            self.absent[x] for x in toposort(outputs if self.absent else []) if x in self.absent
        ]


@contextmanager
def opened(domain: Region, columns: Mapping[str, Any], formulas: Formulas) -> Iterator[Scope]:
    """A scope on traced columns. Each is a variable, even on a face that fixes it, for `d`."""
    first = next(iter(columns.values()))
    absent = {
        name: placeholder((len(first), *shape), first.dtype)
        for name, shape in domain.coordinates.items()
        if name not in columns
    }
    admit_splines()
    with variables({**columns, **absent}) as wrapped:
        scope = Scope(domain, wrapped, formulas)
        scope.absent = {node: name for name, node in absent.items()}
        with setting(current, scope), setting(derivatives_taken, scope.derivatives):
            yield scope


def stand_ins(columns: Columns, count: int, dtype: DTypeLike) -> dict[str, Any]:
    """Placeholders for `count` rows of columns like these."""
    return {name: placeholder((count, *c.shape[1:]), dtype) for name, c in columns.items()}


def constants(values: Mapping[str, Any]) -> dict[str, Callable[[Scope], Any]]:
    """A formula for each of these values, which are the same at every point."""
    return {name: partial(lambda value, scope: value, value) for name, value in values.items()}
