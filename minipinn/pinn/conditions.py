"""What a problem asks for: an expression that vanishes, measurements to match, or a penalty."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from typing import Any, TypeAlias

import numpy as np

from minipinn.arguments import require_positive
from minipinn.caution import warn
from minipinn.engine.families import ShapeError, cast
from minipinn.engine.graph import Node, as_node, in_order
from minipinn.engine.pointwise import mixing
from minipinn.pinn.scope import Scope, Shapes, asked_names
from minipinn.pinn.tables import match_columns
from minipinn.regions import Points, Region, as_region
from minipinn.regions.columns import align, real
from minipinn.spelling import suggest

Weight: TypeAlias = float | Callable[[int], float]

CLOSED_OVER = (
    "Points are drawn anew, in batches of any size, so an array with a value for each point "
    "belongs in Observations, or in a column of Points."
)


@dataclass(frozen=True, eq=False)
class Term:
    """One named part of the loss, as `function(**names)` on the points of a region."""

    region: Region
    function: Callable[..., Any]
    weight: Weight = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "region", as_region(self.region))
        if not callable(self.function):
            raise TypeError(
                f"{type(self).__name__} takes a region and then a function, such as "
                f"lambda u, x: u - x, not {self.function!r:.40}"
            )
        _check_weight(self.weight)

    def asks(self) -> list[str]:
        return asked_names(self.function)

    def weight_at(self, step: int) -> float:
        weight = float(self.weight(step) if callable(self.weight) else self.weight)
        require_positive("a weight", weight, or_zero=True)
        return weight

    def results(self, name: str, scope: Scope) -> list[Any]:
        """The traced results. What goes wrong on the way is reported under the term's name."""
        try:
            results = self._evaluate(scope)
            if lacking := scope.lacking(results):
                raise ValueError(f"it needs {', '.join(lacking)}, which {self.region} lacks")
        except (ValueError, TypeError) as error:
            hint = f". {CLOSED_OVER}" if isinstance(error, ShapeError) else ""
            error.args = (f"condition {name!r}: {error}{hint}",)
            raise
        return results

    def _evaluate(self, scope: Scope) -> list[Any]:
        raise NotImplementedError


class Condition(Term):
    """On this region, this expression is zero. Its loss is weight · mean(residual²).

    The function asks for coordinates, fields, definitions, unknowns and `normal` by name, and
    returns shape (N,), or a tuple of such for a system. `weight` may be a function of the step.

    >>> import minipinn as mp
    >>> rod = mp.Box(x=(0, 1), t=(0, 1))
    >>> heat = mp.Condition(rod, lambda u, x, t: mp.d(u, t) - 0.1 * mp.d(u, x, 2))
    """

    def _evaluate(self, scope: Scope) -> list[Any]:
        result = scope.call(self.function)
        parts = result if isinstance(result, tuple | list) else [result]
        if not parts or any(part is None for part in parts):
            raise TypeError("its function returned nothing; is a `return` missing?")
        if any(as_node(part).dtype == bool for part in parts):
            raise TypeError("it must return what is to be zero: write a - b, not a == b")
        residuals = [scope.per_point(part) for part in parts]
        columns = [x for x in scope.values.values() if isinstance(x, Node) and x.op.is_copy]
        sources = [x.args[0] for x in columns if x.op.name == "variable"]
        for residual in residuals:
            if residual.shape != (scope.count,):
                hint = "Look for (N,) combined with (N, 1), or sum over a vector's components."
                raise ValueError(
                    f"its residual has shape {residual.shape}, but must have shape "
                    f"{(scope.count,)}, one value for each point of a trial batch. "
                    + (CLOSED_OVER if residual.ndim == 1 else hint)
                )
        if culprit := mixing(in_order(residuals), sources, residuals):
            raise ValueError(
                f"each point's residual must depend on that point alone, but {culprit} mixes "
                "points. Use Penalty for one number a batch, or integral for an integral."
            )
        return residuals


class Penalty(Term):
    """One number for a whole batch of points, added to the loss as it is: weight · penalty.

    >>> import minipinn as mp
    >>> mean_is_zero = mp.Penalty(mp.Box(x=(0, 1)), lambda u: np.mean(u) ** 2)
    """

    def _evaluate(self, scope: Scope) -> list[Any]:
        penalty = as_node(scope.call(self.function))
        if penalty.ndim:
            raise ValueError(
                f"a Penalty is one number, but this has shape {penalty.shape}; take its mean, "
                "or use a Condition"
            )
        return [cast(penalty, scope.dtype)]


@dataclass(frozen=True, eq=False)
class Observations:
    """Measurements to match: columns named after coordinates, and after fields or definitions.

    NaN marks a gap. Each observed column adds weight · mean((predicted − measured)²), over the
    cells that it has. Other columns are ignored, and so are rows with a gap in a coordinate.
    A share `holdout` of the rows is kept from training, and judges it instead.

    >>> import minipinn as mp
    >>> sensors = mp.Observations({"t": [0, 1, 2], "u": [1.0, np.nan, 0.1]}, weight=10)
    """

    columns: Mapping[str, Any]
    weight: Weight = 1.0
    _: KW_ONLY
    holdout: float = 0.0

    def __post_init__(self) -> None:
        if not hasattr(self.columns, "keys"):
            raise TypeError(
                f"Observations takes a dict of columns, such as read_csv(path) returns, not "
                f"{self.columns!r:.40}"
            )
        _check_weight(self.weight)
        require_positive("holdout", self.holdout, or_zero=True)
        if self.holdout >= 1:
            raise ValueError(f"holdout is a share of the rows, below 1, not {self.holdout!r}")


@dataclass(frozen=True, eq=False)
class Measured(Term):
    """Observations, once the problem has said which column is what.

    They are a condition on a table of points. Beside each measured column stands a factor: zero
    at a gap, and elsewhere just so large that the mean counts only the cells that are there.
    """

    observed: tuple[str, ...] = ()
    held_out: Region | None = None

    @classmethod
    def of(cls, data: Observations, coordinates: Shapes, outputs: Iterable[str]) -> "Measured":
        outputs = list(outputs)
        headers = match_columns(data.columns, [*coordinates, *outputs])
        observed = tuple(name for name in outputs if name in headers)
        spare = [str(header) for header in data.columns if header not in headers.values()]
        if not observed:
            hint = suggest(spare[0] if spare else "", outputs)
            raise ValueError(f"none of the columns {list(data.columns)} is a field. {hint}")
        if not any(name in headers for name in coordinates):
            hint = suggest(spare[0] if spare else "", coordinates)
            raise ValueError(f"none of the columns {list(data.columns)} is a coordinate. {hint}")
        for header in spare:
            if near := get_close_matches(header, [n for n in outputs if n not in headers], 1, 0.66):
                warn(f"column {header!r} is ignored; is it {near[0]!r}?")

        table = {
            name: real(data.columns[header], f"column {header!r}", ndim=2, finite=False)
            for name, header in headers.items()
        }
        table = align(table, {name: coordinates.get(name, ()) for name in table})
        if infinite := [headers[name] for name in table if np.isinf(table[name]).any()]:
            raise ValueError(f"column {infinite[0]!r} holds infinity; mark a gap with NaN")
        gaps = {n: np.isnan(c).any(axis=tuple(range(1, c.ndim))) for n, c in table.items()}
        usable = ~np.any([gaps[name] for name in table if name in coordinates], axis=0)
        usable &= ~np.all([gaps[name] for name in observed], axis=0)

        if empty := [headers[name] for name in observed if gaps[name][usable].all()]:
            raise ValueError(f"column {empty[0]!r} has no value in any complete row")

        def points(rows: np.ndarray) -> Points:
            columns = {name: table[name][rows] for name in table if name in coordinates}
            for name in observed:
                present = ~gaps[name][rows]
                columns[f"{name} measured"] = np.where(present, table[name][rows], 0.0)
                columns[f"{name} factor"] = present / np.sqrt(present.mean() or 1)
            return Points(**columns)

        held = _held_out(table, usable, data.holdout)
        held_out = points(held) if held.any() else None
        return cls(points(usable & ~held), np.subtract, data.weight, observed, held_out)

    def asks(self) -> list[str]:
        return list(self.observed)

    def measurements(self, name: str) -> dict[str, np.ndarray]:
        """The rows in which `name` was measured: their coordinates, and its values."""
        table = self.region.sample(self.region.size or 0)
        rows = table[f"{name} factor"] > 0
        places = {key: column[rows] for key, column in table.items() if key.isidentifier()}
        return places | {name: table[f"{name} measured"][rows]}

    def _evaluate(self, scope: Scope) -> list[Any]:
        misfits = []
        for name in self.observed:
            predicted = scope.per_point(scope[name])
            if predicted.ndim > 1:
                raise ValueError(f"{name} has shape {predicted.shape}; observe its components")
            if lacking := scope.lacking([predicted]):
                raise ValueError(f"{name} depends on {', '.join(lacking)}, which has no column")
            misfit = self.function(predicted, scope[f"{name} measured"])
            misfits.append(misfit * scope[f"{name} factor"])
        return misfits


def _held_out(table: dict[str, np.ndarray], usable: np.ndarray, share: float) -> np.ndarray:
    """Random rows, but none that holds an extreme: those cannot be inferred from the others."""
    spare, rows = usable.copy(), np.flatnonzero(usable)
    for column in table.values() if share else []:
        spare[rows[np.nanargmin(column[rows], axis=0)]] = False
        spare[rows[np.nanargmax(column[rows], axis=0)]] = False
    held = np.zeros_like(usable)
    held[np.random.default_rng(0).permutation(np.flatnonzero(spare))[: int(share * len(rows))]] = (
        True
    )
    return held


def _check_weight(weight: Weight) -> None:
    if not callable(weight):
        require_positive("weight", weight, or_zero=True)
