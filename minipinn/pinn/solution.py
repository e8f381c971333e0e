"""What `solve` returns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from minipinn.arguments import require_known
from minipinn.backend.threads import threads_for
from minipinn.engine import jit
from minipinn.engine.graph import toposort
from minipinn.engine.pointwise import mixing
from minipinn.engine.primitives import Custom
from minipinn.engine.tree import Tree, tree_leaves, tree_map
from minipinn.pinn import archive, figures
from minipinn.pinn.comparison import beside
from minipinn.pinn.evaluation import over_points
from minipinn.pinn.formulas import Formulas
from minipinn.pinn.model import Scales
from minipinn.pinn.report import Report
from minipinn.pinn.scope import WITH_NORMAL, Scope, opened
from minipinn.regions import NORMAL, Region, describe, from_description
from minipinn.spelling import suggest


@dataclass(eq=False, repr=False)
class Solution:
    """A trained answer. Print it to see how far it can be trusted.

    params        each network's parameters, under the names of its fields
    unknowns      the learnt constants
    history       "step"; "loss", by condition, scaled but unweighted; "unknowns", by name
    stop_reason   why training stopped
    warnings      what looks wrong, if anything

    It holds the parameters that did best on fresh points, or with keep="last", the last.
    """

    params: dict[str, Tree]
    unknowns: dict[str, Any]
    history: dict[str, Any]
    stop_reason: str
    _domain: Region
    _fields: list[str]
    _formulas: Formulas
    _theta: np.ndarray
    _scales: Scales
    _report: Report
    _points: dict[str, dict[str, np.ndarray]]  # the last training points, by condition
    _interior: list[str]  # the conditions that hold on the whole domain
    _measurements: dict[str, list[dict[str, np.ndarray]]]  # by the name of what was measured
    _rows: int  # how many points to predict at once
    _asked: list[str]  # the names that the conditions speak of
    _net: Any = None  # as given to `solve`; it is code, so a file does not hold it

    def __post_init__(self) -> None:
        self._predict = jit(partial(_values, self._formulas, self._theta))

    @property
    def warnings(self) -> list[str]:
        return list(self._report.warnings)

    def __repr__(self) -> str:
        steps = len(self.history["step"])
        return self._report.text(self._fields, steps, self.stop_reason, self.unknowns, self._scales)

    def predict(self, /, **coordinates: Any) -> dict[str, np.ndarray]:
        """The fields and definitions at these points, by name. The arguments broadcast.

        A field of fewer coordinates can be asked for with just those. Inside a condition, the
        arguments may be traced, and the result can then be differentiated.

        >>> import minipinn as mp
        >>> line = mp.Box(x=(0, 1))
        >>> problem = mp.Problem(line, conditions={"fit": mp.Condition(line, lambda u, x: u - x)})
        >>> solution = mp.solve(problem, optimizer=mp.SSBroyden(steps=50), progress=False)
        >>> solution.predict(x=[0.25, 0.5])["u"].round(2)
        array([0.25, 0.5 ])
        """
        formulas = self._formulas
        needs = {name: formulas.needs([node]) for name, node in formulas.values.items()}
        names = tuple(name for name in needs if set(needs[name]) <= coordinates.keys())
        fallback = needs[self._fields[0]] if set(names).isdisjoint(self._fields) else []
        return self._run_formulas(partial(self._predict, names), coordinates, fallback)

    def evaluate(self, expression: str | Callable[..., Any], /, **coordinates: Any) -> Any:
        """A function of the problem's names, such as `lambda u, x: d(u, x)`, at these points.

        The name of a condition gives its residual, in the user's units; a system gives a tuple.
        A boundary's normal travels with its sample: `evaluate("flux", **edge.sample(100))`.
        """
        formulas = self._formulas
        if callable(expression):
            return self._run(jit(partial(self._expression, expression)), coordinates, [])
        outputs = {name: [node] for name, node in formulas.values.items()} | formulas.conditions
        if expression not in outputs:
            raise ValueError(f"no formula for {expression!r}. {suggest(expression, outputs)}")
        chosen = outputs[expression]
        f = jit(lambda columns: formulas.on(chosen, self._theta, columns))
        results = self._run_formulas(f, coordinates, formulas.needs(chosen))
        return results[0] if len(results) == 1 else tuple(results)

    def error(self, exact: Mapping[str, Any]) -> dict[str, float]:
        """‖predicted − exact‖₂ / ‖exact‖₂, for each name in `exact`.

        `exact` holds functions of the coordinates, which are compared on 10,000 points of the
        domain; or columns, the coordinates among them, with NaN for a gap. It may also hold the
        true unknowns. Where the exact values are all zero, the error is the root mean square.
        """
        errors = {}
        for name, (predicted, true) in beside(self, exact)[1].items():
            known = ~np.isnan(true)
            if not known.any():
                raise ValueError(f"the exact {name} has no values")
            size = np.linalg.norm(true[known]) or np.sqrt(known.sum())
            errors[name] = float(np.linalg.norm((predicted - true)[known]) / size)
        return errors

    def plot(
        self,
        kind: str = "solution",
        name: str | None = None,
        *,
        exact: Mapping[str, Any] | None = None,
        at: Mapping[str, Any] | None = None,
        ax: Any = None,
    ) -> Any:
        """Draw a figure suited to the problem, and return its Matplotlib axes.

        kind    "solution", "slices", "error", "residual", "points", "losses" or "unknowns"
        name    which field, definition, condition or unknown; by default all the usual ones
        exact   as for `error`; needed for "error", and drawn beside curves
        at      coordinates to hold fixed, such as {"t": 0.5}
        ax      axes to draw on, or one for each panel
        """
        return figures.plot(self, kind, name, exact, at, ax)

    def animate(
        self,
        name: str | None = None,
        *,
        over: str = "t",
        at: Mapping[str, Any] | None = None,
        ax: Any = None,
    ) -> Any:
        """A Matplotlib animation of a field, as the coordinate `over` runs through its range."""
        return figures.animate(self, name, over, at, ax)

    def save(self, path: archive.PathLike) -> None:
        """Write one `.npz` file, which `load` reads without any of the problem's code."""
        archive.write(path, {"solution": self._to_data()})

    def _expression(self, function: Callable[..., Any], columns: dict[str, Any]) -> Any:
        def value(name: str, scope: Scope) -> Any:
            formulas, where = self._formulas, scope.coordinates
            node = _values(formulas, self._theta, [name], where)[name]
            if layers := formulas.hidden.get(name):
                scope.hidden[node] = lambda: formulas.on(layers, self._theta, where)
            return node

        recipes: dict[str, Any] = {name: partial(value, name) for name in self._formulas.values}
        recipes |= {name: lambda scope, c=c: c for name, c in self.unknowns.items()}
        with opened(self._domain.coordinates, columns, recipes) as scope:
            results = tree_map(scope.per_point, scope.call(function))
        if lacking := scope.lacking(tree_leaves(results)):
            raise ValueError(f"the expression needs a value for {', '.join(lacking)}")
        if culprit := mixing(
            toposort(tree_leaves(results)), columns.values(), tree_leaves(results)
        ):
            raise ValueError(f"evaluate works point by point, but {culprit} mixes points")
        return results

    def _run(self, f: Any, given: dict[str, Any], needed: Iterable[str]) -> Tree:
        shapes = {name: node.shape[1:] for name, node in self._formulas.inputs.items()}
        shapes |= {NORMAL + name: shape for name, shape in self._domain.coordinates.items()}
        strange = [name for name in given if name not in shapes]
        require_known("no coordinate", strange, self._domain.coordinates)
        missing = [name for name in needed if name not in given]
        if any(name.startswith(NORMAL) for name in missing):
            raise ValueError(f"a value is needed for the normal; {WITH_NORMAL}")
        if missing or not given:
            names = ", ".join(missing or self._domain.coordinates)
            raise ValueError(f"a value is needed for {names}")
        with threads_for(self._theta.size):
            return over_points(f, given, shapes, self._domain, self._theta.dtype, self._rows)

    def _run_formulas(self, f: Any, given: dict[str, Any], needed: Iterable[str]) -> Tree:
        try:
            return self._run(f, given, needed)
        except IndexError as error:  # it depends on the points, so `load` cannot foresee it
            raise ValueError("a formula computes an index that is out of range here") from error

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can travel to a worker and back. Nodes and compiled programs cannot."""
        used = (node.op for node in toposort(self._formulas._outputs()))
        own = {op.name: op for op in used if isinstance(op, Custom)}
        return from_data, (self._to_data(), own, self._net)

    def _to_data(self) -> dict[str, Any]:
        return {
            "params": self.params,
            "unknowns": self.unknowns,
            "history": self.history,
            "stop_reason": self.stop_reason,
            "domain": describe(self._domain),
            "fields": self._fields,
            "formulas": self._formulas.to_data(),
            "theta": self._theta,
            "scales": self._scales._asdict(),
            "report": self._report._asdict(),
            "points": self._points,
            "interior": self._interior,
            "measurements": self._measurements,
            "rows": self._rows,
            "asked": self._asked,
        }


def _values(formulas: Formulas, theta: Any, names: Iterable[str], columns: Any) -> dict[str, Any]:
    outputs = formulas.on([formulas.values[name] for name in names], theta, columns)
    return dict(zip(names, outputs, strict=True))


def from_data(data: dict[str, Any], primitives: Mapping[str, Any], net: Any = None) -> Solution:
    return Solution(
        data["params"],
        data["unknowns"],
        data["history"],
        data["stop_reason"],
        from_description(data["domain"]),
        data["fields"],
        Formulas.from_data(data["formulas"], primitives),
        data["theta"],
        Scales(*[data["scales"][name] for name in Scales._fields]),
        Report(*[data["report"][name] for name in Report._fields]),
        data["points"],
        data["interior"],
        data["measurements"],
        min(max(data["rows"], 1), 4096),
        data["asked"],
        net,
    )
