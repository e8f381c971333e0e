"""Measurements to match: a table as the user gives it, and the condition that it becomes."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from minipinn.arguments import require_positive
from minipinn.backend import Array
from minipinn.errors import warn
from minipinn.pinn.problem.scope import Scope
from minipinn.pinn.problem.terms import Term, Weight, require_weight
from minipinn.regions import Points, Region
from minipinn.regions.columns import Columns, Shapes, align, real
from minipinn.spelling import suggest
from minipinn.tables import match_columns


@dataclass(frozen=True, eq=False)
class Observations:
    """Measurements to match: columns named after coordinates, and after fields or definitions.

    NaN marks a gap. Each observed column adds weight · mean((predicted − measured)²), over the
    cells that it has. Other columns are ignored, and so are rows with a gap in a coordinate.
    A share `holdout` of the rows is kept from training, to validate it.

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
        require_weight(self.weight)
        require_positive("holdout", self.holdout, or_zero=True)
        if self.holdout >= 1:
            raise ValueError(f"holdout is a share of the rows, below 1, not {self.holdout!r}")


@dataclass(frozen=True, eq=False)
class Measured(Term):
    """A term made from Observations, once the problem has said which column is what.

    They are a condition on a table of points. Beside each measured column stands a factor: zero
    at a gap, and elsewhere just so large that the mean counts only the cells that are there.
    """

    observed: tuple[str, ...] = ()
    held_out: Region | None = None

    is_measured = True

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

    @property
    def validation_region(self) -> Region:
        return self.held_out or self.region

    def measurements(self) -> dict[str, Columns]:
        table, found = self.region.sample(self.region.size or 0), {}
        for name in self.observed:
            rows = table[f"{name} factor"] > 0
            places = {key: column[rows] for key, column in table.items() if key.isidentifier()}
            found[name] = places | {name: table[f"{name} measured"][rows]}
        return found

    def _evaluate(self, scope: Scope) -> list[Array]:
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
    """Choose random rows for validation, but none that holds an extreme, which needs training."""
    spare, rows = usable.copy(), np.flatnonzero(usable)
    for column in table.values() if share else []:
        spare[rows[np.nanargmin(column[rows], axis=0)]] = False
        spare[rows[np.nanargmax(column[rows], axis=0)]] = False
    held = np.zeros_like(usable)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(spare))
    held[shuffled[: int(share * len(rows))]] = True
    return held
