"""One condition, traced with a smooth stand-in for each field, and tried on a sample of its region.

Autodiff is exact at each point, so it cannot see a jump between two points, nor know how a column
of a table varies. And a network has values even where nothing trains it.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from minipinn.engine import primitives as p
from minipinn.engine.compiler import Program
from minipinn.engine.derivative import d
from minipinn.engine.graph import Node, placeholder, revisiting, toposort
from minipinn.engine.sweeps import substitute
from minipinn.regions import Region
from minipinn.regions.columns import Columns, keywords
from minipinn.screening.discontinuities import (
    find_jump,
    find_jumping_primitive,
    find_narrow_range,
    find_unmet_equality,
)

LEVEL = "level of "  # the name of a column that holds a stand-in's mean value begins so


@dataclass
class TrialTrace:
    """Each check describes its fault, or gives None."""

    region: Region
    domain: Region
    points: Columns
    inputs: dict[str, Node]  # the placeholder for each column of the points
    variables: Mapping[str, Any]  # each column, as the condition was given it
    independent: Collection[str]  # the coordinates on which some field depends
    residuals: list[Node]
    derivatives: list[tuple[Node, Node, int]]  # the arguments of each `d`
    moved: list[tuple[Node, Node]]  # each result of `at`, and the coordinate that it moved
    defined: Collection[Node]  # all that the definitions compute
    gains: tuple[Node, Node]  # on a field, and on an earlier solution, outside its domain
    is_on_an_interface: Callable[[Columns], bool]  # where the problem takes a jump into account

    def __post_init__(self) -> None:
        self.fixed = dict.fromkeys(self.gains, 1.0)
        self.levels = [node for name, node in self.inputs.items() if name.startswith(LEVEL)]
        self.columns = {self.inputs[name]: column for name, column in self.points.items()}
        self.names = {self.variables[n]: n for n in self.domain.coordinates if n in self.points}
        self.derivatives = [each for each in self.derivatives if each[1] in self.names]
        # The gains bring switches of their own, which the search for the user's must not meet.
        nodes = toposort([*self.residuals, *(u for u, _, _ in self.derivatives)])
        gates = [x for x in nodes if x.op is p.where and x.args[1] in set(self.gains)]
        ones = {gate: p.filled(gate, 1) for gate in gates}
        self.ungained = lambda outputs: substitute(outputs, ones)

    def fault(self) -> str | None:
        checks = self.tabulated, self.constant, self.equality, self.jump, self.extrapolation
        return next(filter(None, (check() for check in checks)), None)

    def tabulated(self) -> str | None:
        has_own = self.domain._has_table  # its columns are coordinates only if a field uses them
        coordinates = [*(self.independent if has_own else self.domain.coordinates)]
        for name in [name for name in self.region.coordinates if name not in coordinates]:
            for u, x, _ in self.derivatives:
                others = [n for n in coordinates if n != self.names[x] and n in self.points]
                is_inside = name != self.names[x] and self.variables[name] in set(toposort([u]))
                if is_inside and not _is_decided_by(others, name, self.points):
                    return (
                        f"d cannot see how the column {name!r} varies, and would take it as "
                        f"constant; make it a function, as in mp.interpolate(table, {name!r}, x=x)"
                    )
        return None

    def constant(self) -> str | None:
        """On a face, d(at(u, x=1) − u, x) is meant to compare two derivatives, but loses one."""
        for u, x, _ in self.derivatives:
            parts, name = set(toposort([u])), self.names[x]
            is_on_a_face = len(np.unique(self.points[name], axis=0)) <= 2
            for new in [new for new, old in self.moved if old is x and new in parts]:
                if is_on_a_face and new not in self.defined and x not in set(toposort([new])):
                    marker = placeholder(new.shape, new.dtype)
                    with revisiting():
                        derivative = d(substitute([u], {new: marker})[0], x)
                    if marker not in set(toposort([derivative])):
                        return (
                            f"d drops the term at(u, {name}=...), since at has fixed {name}; for "
                            f"the derivative at that place, write at(d(u, {name}), {name}=...), or "
                            "if a constant is meant, put the expression in a definition"
                        )
        return None

    def equality(self) -> str | None:
        is_complete = (self.region.size or 0) <= len(next(iter(self.points.values())))
        if is_complete and find_unmet_equality(
            self.residuals, *self._at_usual_levels(), self.fills
        ):
            return (
                "a test with == is true at no collocation point, so what it selects would be left "
                "out; write a concentrated load with mp.delta"
            )
        return None

    def jump(self) -> str | None:
        # A switch may also depend on a field, so half of the points take levels of any size.
        rng, columns = np.random.default_rng(0), dict(self.columns)
        for node in self.levels:
            wild = rng.choice([-1, 1], len(node)) * 10 ** rng.uniform(-6, 6, len(node))
            columns[node] = np.where(rng.random(len(node)) < 0.5, wild, columns[node])
        derivatives = [(self.ungained([u])[0], x, order) for u, x, order in self.derivatives]
        for point in self._inside(find_jump(derivatives, columns, self.fixed, self.levels)):
            return (
                f"d is taken across a jump, as at {place_of(point)}, and would ignore it; give the "
                "interface by comparing the coordinates alone, in an equation on a region, or "
                "smooth the jump with np.tanh, over a width that the points can resolve"
            )
        for u, x, _ in derivatives:
            if name := find_jumping_primitive(u, x, *self._at_usual_levels()):
                return (
                    f"d is taken across a jump in {name}, and would ignore it; pose the equation "
                    "on each side, or smooth the jump"
                )
        return None

    def extrapolation(self) -> str | None:
        if self.moved and (place := self.changes_with(self.gains[0])):
            return (
                f"at reads a field outside the domain, as it does from {place}; supply the values "
                "there with np.where, as in np.where(t < 1, history, at(u, t=t - 1))"
            )
        return None

    def narrow_ranges(self) -> Iterator[Columns]:
        """Points of the region at which the residual switches, unseen by any sample point."""
        if self.fills and not self.region._has_table:
            residuals = self.ungained(self.residuals)
            yield from self._inside(find_narrow_range(residuals, *self._at_usual_levels()))

    def changes_with(self, gain: Node) -> str | None:
        """A point at which the residual changes with this gain, if there is one."""
        if gain not in set(toposort(self.residuals)):
            return None
        program = Program([*self.inputs.values(), *self.gains], self.residuals)
        before, after = (
            np.array(program(*self.points.values(), *(self.fixed | {gain: value}).values()))
            for value in (1.0, 1.5)
        )
        differs = (before != after) & ~(np.isnan(before) & np.isnan(after))
        for row in np.flatnonzero(differs.reshape(len(before), -1).any(axis=0))[:1]:
            return place_of({name: self.points[name][[row]] for name in self.names.values()})
        return None

    @property
    def fills(self) -> bool:
        return self.region.dimension >= max(self.domain.dimension, 1)

    def _at_usual_levels(self) -> tuple[dict[Node, np.ndarray], dict[Node, float]]:
        columns = {node: c for node, c in self.columns.items() if node not in set(self.levels)}
        return columns, dict.fromkeys(self.levels, 2.0) | self.fixed

    def _inside(self, found: Iterator[dict[Node, np.ndarray]]) -> Iterator[Columns]:
        """Those that lie in the region. Each has three rows: the point, and one on either side."""
        region = self.domain if self.region._has_table else self.region  # rows stand for the space
        for rows in found:
            points = {n: rows[self.inputs[n]] for n in region.coordinates if n in self.inputs}
            is_inside = (region._has_table and not region.dimension) or region.contains(
                points
            ).all()
            if is_inside and not self.is_on_an_interface(points):
                yield points


def place_of(points: Columns) -> str:
    return keywords({name: column[0].round(9) for name, column in points.items()})


def _is_decided_by(others: list[str], name: str, points: Columns) -> bool:
    """Whether rows that agree in the other columns agree in this one, and some rows do agree."""
    rows = np.column_stack([np.zeros(len(points[name])), *(points[each] for each in others)])
    without, beside = (len(np.unique(t, axis=0)) for t in (rows, np.c_[rows, points[name]]))
    return without == beside < 0.9 * len(rows)
