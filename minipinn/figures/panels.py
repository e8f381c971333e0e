"""The figures of a solution: what each kind shows. `cuts` says where, and `plot` draws it."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from minipinn import plot as drawing
from minipinn.arguments import asked_names, call_by_name
from minipinn.engine import sweeps
from minipinn.engine.graph import Node, placeholder, toposort
from minipinn.engine.primitives import derivative
from minipinn.figures.cuts import TIMES, Cut, NothingToDraw, Space, cuts, short
from minipinn.plot import Curves, Map, Panel, Series
from minipinn.regions.columns import Columns, by_axis, length, take
from minipinn.spelling import suggest
from minipinn.tables import match_columns

Solution: TypeAlias = Any  # `pinn.Solution`, which imports this module to draw itself
KINDS = ("solution", "slices", "error", "residual", "points", "losses", "unknowns")
MAPS, SLICES, FRAMES = 3, 5, 41  # how many cuts each kind makes
VALUE = "the value"  # a table's column of data; no coordinate can have this name


def plot(solution: Solution, kind: str, name: str | None, exact: Any, at: Any, ax: Any) -> Any:
    if name is None and kind not in KINDS and kind in solution._graph.values:
        kind, name = "solution", kind  # as in plot("u")
    single = ax is not None and np.size(ax) == 1
    panels = Figures(solution, exact, at, 1 if single else MAPS).panels(kind, name)
    return drawing.draw(panels[:1] if single else panels, ax)


def animate(solution: Solution, name: str | None, over: str, at: Any, ax: Any) -> Any:
    return drawing.animate(Figures(solution, None, at).frames(name, over), ax)


class Figures:
    """Makes a solution's panels. Where one map cannot show everything, it makes `maps` of them."""

    def __init__(self, solution: Solution, exact: Any, at: Any = None, maps: int = MAPS) -> None:
        self.solution, self.graph, self.at, self.maps = solution, solution._graph, at, maps
        self.exact = {} if exact is None else _references(solution, exact)

    def panels(self, kind: str, name: str | None = None) -> list[Panel]:
        """The panels of one kind of figure, the main one first."""
        if kind not in KINDS:
            raise ValueError(f"no kind of plot is called {kind!r}. {suggest(kind, KINDS)}")
        if self.at and kind in ("points", "losses", "unknowns"):
            raise ValueError(f"at does not apply to a plot of the {kind}")
        return [_literal(panel) for panel in getattr(self, f"_{kind}")(name)]

    def frames(self, name: str | None, over: str) -> list[Panel]:
        name = self._names(name)[0]
        axes = Space(self.solution._domain).ranges
        if over not in axes or over in Space(self.solution._domain).held_by(self.at):
            raise ValueError(f"over: {over!r} is not a free coordinate. {suggest(over, axes)}")
        space = self._space(name, over.partition("[")[0])
        return self._drawn(name, cuts(space, self.at, count=FRAMES, over=over))

    def _solution(self, name: str | None) -> list[Panel]:
        return [p for n in self._names(name) for p in self._drawn(n, self._cuts(n, self.maps))]

    def _slices(self, name: str | None) -> list[Panel]:
        return [self._curves(n, self._cuts(n, SLICES, free=1)) for n in self._names(name)]

    def _error(self, name: str | None) -> list[Panel]:
        known = self.exact or self.graph.errors
        names = [each for each in self._names(name, known) if each in known]
        if not names:
            example = f"{{{name or self._names(None)[0]!r}: function}}"
            raise NothingToDraw(f"a plot of the error needs exact values, as in exact={example}")
        panels = []
        for each in names:
            found = cuts(self._space(each), self.at, count=self.maps, table=self._table(each))
            if self.exact:
                errors = [self._values(each, cut) - self._true(each, cut) for cut in found]
            else:
                errors = [self._along([self.graph.errors[each]], cut)[0] for cut in found]
            title = f"{'Error' if self.exact else 'Estimated error'} in {each}"
            panels += _panels(found, errors, f"{each} − exact", title, misfit=True)
        return panels

    def _residual(self, name: str | None) -> list[Panel]:
        domain, conditions = self.solution._domain, self.graph.conditions
        needs = {each: set(self.graph.needs(nodes)) for each, nodes in conditions.items()}
        tables = {each: self._training_points(each) for each in _chosen(name, conditions)}
        usable = [
            n
            for n, table in tables.items()
            if table and needs[n] <= by_axis(table).keys() | domain.coordinates.keys()
        ]
        if not usable:
            raise NothingToDraw("no residual can be drawn; use solution.evaluate on some points")
        inner = [n for n in usable if n in self.solution._interior and Space(domain).is_solid()]
        panels = []
        for each in inner or usable:
            table = None if inner else by_axis(tables[each])
            found = cuts(Space(domain, tables[each]), self.at, count=self.maps, table=table)
            parts = list(zip(*[self._along(conditions[each], cut) for cut in found], strict=True))
            for number, values in enumerate(parts):
                title = f"Residual of {each}" + (f"[{number}]" if len(parts) > 1 else "")
                panels += _panels(found, values, "residual", title, misfit=True)
        return panels

    def _points(self, name: str | None) -> list[Panel]:
        groups = self.solution._points
        if name is not None:
            groups = {n: self._training_points(n) for n in _chosen(name, self._losses_by_name)}
        tables = {label: by_axis(columns) for label, columns in groups.items() if columns}
        if not tables:
            raise NothingToDraw(
                "there are no points, since training took no step or the file left them out"
            )
        space = Space(self.solution._domain)
        axes = sorted(space.ranges, key=lambda a: (not np.ptp(space.ranges[a]), a in TIMES))
        free = sorted(axes[:2], key=lambda axis: axis not in TIMES)
        series = []
        for row, (label, table) in enumerate(tables.items()):
            # Points that lack a coordinate go along the edge. In one dimension, each set has a row.
            x, *y = (table.get(a, np.full(length(table), space.ranges[a][0])) for a in free)
            height = y[0] if y else np.full(len(x), row)
            series.append(Series(x, height, f"{label} ({len(x):,})", "dots", row))
        title = "Collocation points" + (", projected" if axes[2:] else "")
        panel = Curves(series, free[0], "".join(free[1:]), title, legend_outside=True)
        panel.to_scale, panel.rows = space.to_scale(free), () if free[1:] else tuple(tables)
        return [panel]

    def _losses(self, name: str | None) -> list[Panel]:
        losses = {each: self._losses_by_name[each] for each in _chosen(name, self._losses_by_name)}
        return [drawing.loss_curves(self.solution.history["step"], losses)]

    def _unknowns(self, name: str | None) -> list[Panel]:
        history, panels = self.solution.history, list[Panel]()
        if not history["unknowns"]:
            raise NothingToDraw("this problem has no unknowns")
        for each in _chosen(name, history["unknowns"]):
            steps, learnt = history["step"], self.solution.unknowns[each]
            series = [
                Series(*drawing.thinned(steps, column), label, "line", colour)
                for colour, (label, column) in enumerate(
                    by_axis({each: history["unknowns"][each]}).items()
                )
            ]
            ends = np.array([0, max(len(steps) - 1, 1)])
            for true in np.ravel(self.exact.get(each, [])):
                series.append(Series(ends, np.full(2, true), "exact", "dashed", None))
            title = each if np.ndim(learnt) else f"{each} = {learnt:.6g}"
            panels.append(Curves(series, "step", each, title))
        return panels

    @property
    def _losses_by_name(self) -> dict[str, np.ndarray]:
        return self.solution.history["loss"]

    def _training_points(self, condition: str) -> Columns:
        groups = self.solution._points.items()  # conditions on one region share their points
        return next((table for names, table in groups if f", {condition}, " in f", {names}, "), {})

    def _names(self, name: str | None, wanted: Iterable[str] = ()) -> list[str]:
        """That name; or the fields and the definitions that were learnt, the likeliest first."""
        values, fields = self.graph.values, self.solution._fields
        if components := [field for field in fields if field.startswith(f"{name}[")]:
            return components
        if name in values and values[name].ndim > 1:
            raise ValueError(f"{name} is a vector; define a component of it, and plot that")
        if name is not None:
            return _chosen(name, values)

        def is_learnt(node: Node) -> bool:
            # Patches that stand alone have no θ, so a field or a derivative is a sign too.
            signs = {self.graph.theta, *(values[field] for field in fields)}
            has_sign = any(x in signs or x.op is derivative for x in toposort([node]))
            return has_sign and bool(self.graph.needs([node]))

        def rank(name: str) -> tuple[bool, bool, float]:
            # A definition made of one field's value goes before it, if it stands in for the field
            # in every condition: a hard constraint does, and a material's law does not.
            place = float(fields.index(name) if name in fields else len(fields))
            for number, field in enumerate([] if name in fields else fields):
                blank = {values[field]: placeholder(values[field].shape, values[field].dtype)}
                rest = sweeps.substitute([values[name]], blank)[0]
                if not is_learnt(rest) and field not in self.solution._asked:
                    place = number - 0.5
            return name not in self.exact, name != "u", place

        scalars = [n for n, node in values.items() if node.ndim == 1]
        return sorted((n for n in scalars if is_learnt(values[n]) or n in wanted), key=rank)

    def _space(self, name: str, *also: str) -> Space:
        """The coordinates on which a name depends; or all, if `at` would leave none of them."""
        true, domain = self.exact.get(name), self.solution._domain
        asked = asked_names(true) if callable(true) else []
        space = Space(domain, [*self.graph.needs([self.graph.values[name]]), *asked, *also])
        stuck = space.ranges.keys() <= space.held_by(self.at).keys()
        return Space(domain) if stuck else space

    def _table(self, name: str) -> Columns | None:
        return true if isinstance(true := self.exact.get(name), dict) else None

    def _cuts(self, name: str, count: int, free: int = 2) -> list[Cut]:
        return cuts(self._space(name), self.at, free=free, count=count, guide=self._table(name))

    def _values(self, name: str, cut: Cut) -> np.ndarray:
        return self._along([self.graph.values[name]], cut)[0]

    def _along(self, nodes: list[Node], cut: Cut) -> list[np.ndarray]:
        with np.errstate(all="ignore"):  # a grid includes the edges, where formulas may blow up
            # A condition's own points bring their normals and other columns with them.
            extras = {k: c[cut.inside] for k, c in cut.table.items() if k in self.graph.inputs}
            results = self.solution._computed(nodes, extras | cut.inner_points())
        return [cut.spread(part) for part in results]

    def _true(self, name: str, cut: Cut) -> np.ndarray:
        if VALUE in cut.table:
            return cut.table[VALUE]
        with np.errstate(all="ignore"):
            return cut.spread(call_by_name(self.exact[name], cut.inner_points()))

    def _measured(self, name: str, cut: Cut) -> list[np.ndarray]:
        """The free axes and then the values, of the measurements on a cut."""
        tables = [by_axis(columns) for columns in self.solution._measurements.get(name, [])]
        near = [cut.rows_of(table) for table in tables if cut.space.ranges.keys() <= table.keys()]
        return [np.concatenate([[], *(table[key] for table in near)]) for key in [*cut.free, name]]

    def _drawn(self, name: str, found: list[Cut]) -> list[Panel]:
        if len(found[0].free) == 1:
            return [self._curves(name, [cut]) for cut in found]
        panels = _panels(found, [self._values(name, cut) for cut in found], name, name)
        for panel, cut in zip(panels, found, strict=True):
            assert isinstance(panel, Map)
            x, y, values = self._measured(name, cut)
            panel.measured = x, y, values
        return panels

    def _curves(self, name: str, found: list[Cut]) -> Curves:
        """One curve for each cut, with the exact values and the measurements on it."""
        first, series, marks = found[0], [], []
        over = [axis for axis in first.held if first.held[axis] != found[-1].held.get(axis)]
        for colour, cut in enumerate(found):
            x, label = (
                cut.table[cut.free[0]],
                ", ".join(f"{a} = {short(cut.held[a])}" for a in over),
            )
            series.append(Series(x, self._values(name, cut), label, _style(cut), colour))
            if table := self._table(name):
                rows = cut.rows_of(table)
                in_line = length(rows) >= 50 and not any(np.ptp(rows[a]) for a in cut.held)
                style = "dashed" if in_line and cut.is_continuous else "crosses"
                marks.append(Series(rows[cut.free[0]], rows[VALUE], "exact", style, None))
            elif name in self.exact:
                style = "dashed" if cut.is_continuous else "crosses"
                marks.append(Series(x, self._true(name, cut), "exact", style, None))
            x, values = self._measured(name, cut)
            marks.append(Series(x, values, "measured", "rings", colour if over else None))
        if marks := [each for each in marks if len(each.x)]:
            series = [each._replace(label=each.label or "predicted") for each in series]
        title = name + first.describe(without=over)
        return Curves(series + marks, first.free[0], name, title, legend_outside=bool(over))


def _chosen(name: str | None, known: Iterable[str]) -> list[str]:
    if name is not None and name not in known:
        raise ValueError(f"this plot has nothing called {name!r}. {suggest(name, known)}")
    return list(known) if name is None else [name]


def _literal(panel: Panel) -> Panel:
    """The panel, with the names of the user's conditions shown as they were typed."""
    panel = replace(panel, title=drawing.literally(panel.title))
    if isinstance(panel, Curves):
        panel.series = [s._replace(label=drawing.literally(s.label)) for s in panel.series]
        panel.rows = tuple(map(drawing.literally, panel.rows))
    return panel


def _style(cut: Cut) -> str:
    return "line" if cut.is_continuous else "dots"


def _panels(
    found: list[Cut], values: Iterable[np.ndarray], label: str, title: str, *, misfit: bool = False
) -> list[Panel]:
    """A map or a curve for each cut. A misfit is white where it is zero, whatever its sign."""
    panels: list[Panel] = []
    for cut, value in zip(found, values, strict=True):
        (x, *y), heading = cut.free, title + cut.describe()
        if y:
            points, to_scale = (cut.table[x], cut.table[y[0]]), cut.space.to_scale(cut.free)
            panels.append(Map(*points, value, x, y[0], label, heading, to_scale))
        else:
            panels.append(Curves([Series(cut.table[x], value, "", _style(cut))], x, label, heading))
    drawing.share_colours(panels, about_zero=misfit)
    return panels


def _references(solution: Solution, exact: Mapping[str, Any]) -> dict[str, Any]:
    """For each name in `exact`: a function, a table by axis, or an unknown's true value."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # rows outside the domain are not drawn, so do no harm
        points, pairs = solution._beside(exact)
    shapes, references = solution._domain.coordinates, dict[str, Any]()
    headers = match_columns(exact, [*shapes, *solution._graph.values, *solution.unknowns])
    for name, (_, true) in pairs.items():
        given = exact[headers[name]]
        if name in solution.unknowns:
            references[name] = true
        elif callable(given) or not np.ndim(given):
            references[name] = given if callable(given) else lambda constant=given: constant
        elif solution._graph.values[name].ndim == 1:
            whole = {n: np.broadcast_to(c, true.shape + shapes[n]) for n, c in points.items()}
            columns = {n: column.reshape(true.size, *shapes[n]) for n, column in whole.items()}
            table = by_axis(columns | {VALUE: true.ravel()})
            references[name] = take(table, np.flatnonzero(np.isfinite(sum(table.values()))))
    return references
