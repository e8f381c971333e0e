"""The names that a user's function may ask for, and their traced values on a batch of points."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np

from minipinn.engine import primitives as p
from minipinn.engine.derivative import Direction
from minipinn.engine.families import cast
from minipinn.engine.graph import Node, as_node, placeholder, toposort
from minipinn.engine.values import variables
from minipinn.regions import NORMAL
from minipinn.spelling import suggest

Recipes: TypeAlias = Mapping[str, Callable[["Scope"], Any]]  # how to compute each name
Shapes: TypeAlias = Mapping[str, tuple[int, ...]]

WITH_NORMAL = "a boundary's points bring theirs, as in evaluate(f, **edge.sample(100))"

current: ContextVar[Scope | None] = ContextVar("scope", default=None)


def asked_names(function: Callable[..., Any]) -> list[str]:
    """The names that a function asks for: its arguments that have no default."""
    return [
        name
        for name, argument in inspect.signature(function).parameters.items()
        if argument.default is argument.empty
        and argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    ]


def call_by_name(function: Callable[..., Any], values: Any) -> Any:
    """Call `function` with `values[name]` for each name that it asks for."""
    arguments = inspect.signature(function).parameters
    given = {name: values[name] for name in asked_names(function)}
    only = [given.pop(n) for n in list(given) if arguments[n].kind == arguments[n].POSITIONAL_ONLY]
    return function(*only, **given)


class Scope:
    """Each name is computed when first asked for, and once."""

    def __init__(self, coordinates: Shapes, columns: dict[str, Node], recipes: Recipes) -> None:
        self.coordinates = {name: columns[name] for name in coordinates}
        self.recipes = recipes
        self.values: dict[str, Any] = dict(columns)
        self.hidden: dict[Node, Callable[[], list[Node]]] = {}  # each field's hidden layers
        self.absent: dict[Node, str] = {}  # stand-ins for coordinates that the points lack
        self.looks_elsewhere = False  # whether `at` has been used
        first = next(iter(columns.values()))
        self.count, self.dtype = len(first), first.dtype
        normal = {n.removeprefix(NORMAL): c for n, c in columns.items() if n.startswith(NORMAL)}
        if normal:
            self.values["normal"] = Direction(normal, self.coordinates)

    def __getitem__(self, name: str) -> Any:
        if name not in self.values:
            if name == "normal":
                raise ValueError(f"`normal` exists only on the boundary of a region; {WITH_NORMAL}")
            if name not in self.recipes:
                known = [n for n in {**self.values, **self.recipes} if n.isidentifier()]
                raise ValueError(f"unknown name {name!r}. {suggest(name, known)}")
            self.values[name] = self.recipes[name](self)
        return self.values[name]

    def call(self, function: Callable[..., Any]) -> Any:
        try:
            return call_by_name(function, self)
        except NameError as error:
            if error.name not in {**self.values, **self.recipes}:
                raise
            slip = ValueError(f"{error.name} is used, but not asked for; add it to the arguments")
            raise slip.with_traceback(error.__traceback__) from None

    def per_point(self, value: Any) -> Any:
        """`value` in this scope's precision. One number is repeated for each point."""
        node = cast(as_node(value), self.dtype)
        return node if node.ndim else p.broadcast_to(node, (self.count,))

    def lacking(self, outputs: Sequence[Node]) -> list[str]:
        """The coordinates that the outputs need and the points do not have."""
        return (
            [self.absent[x] for x in toposort(outputs) if x in self.absent] if self.absent else []
        )


@contextmanager
def opened(coordinates: Shapes, columns: Mapping[str, Any], recipes: Recipes) -> Iterator[Scope]:
    """A scope on traced columns. Each is a variable, even on a face that fixes it, for `d`."""
    first = next(iter(columns.values()))
    absent = {
        name: placeholder((len(first), *shape), first.dtype)
        for name, shape in coordinates.items()
        if name not in columns
    }
    with variables({**columns, **absent}) as wrapped:
        scope = Scope(coordinates, wrapped, recipes)
        scope.absent = {node: name for name, node in absent.items()}
        token = current.set(scope)
        try:
            yield scope
        finally:
            current.reset(token)


def stand_ins(columns: Mapping[str, np.ndarray], count: int, dtype: Any) -> dict[str, Node]:
    """Placeholders for `count` rows of columns like these."""
    return {name: placeholder((count, *c.shape[1:]), dtype) for name, c in columns.items()}
