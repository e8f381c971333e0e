"""Measurements to match: a table as the user gives it, and the condition that it becomes."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from minipinn.arguments import require_known, require_positive
from minipinn.backend import Array
from minipinn.posing.scope import Scope
from minipinn.posing.terms import Term, Weight, require_weight
from minipinn.regions import Points, Region
from minipinn.regions.columns import Columns, Shapes, by_axis, real
from minipinn.tables.selection import for_observations, held_out_rows

MIN_HELD_OUT = 4  # rows; fewer would tell too little of overfitting


@dataclass(frozen=True, eq=False)
class Observations:
    """Measurements to match: columns named after coordinates, and after fields or definitions.

    NaN marks a gap. Each observed column adds weight · mean((predicted − measured)²), over the
    cells that it has. Other columns are ignored, and so are rows with a gap in a coordinate.
    A share `holdout` of the rows is kept from training, to validate it. By default that is none,
    or a fifth if there are more fields than equations. `sigma` is the standard deviation of the
    noise: a number, an array or the name of a column with a value for each row, or a dict of those
    by name. A row counts as 1 / sigma². Without it, the noise is taken from the misfit.

    >>> import minipinn as mp
    >>> sensors = mp.Observations({"t": [0, 1, 2], "u": [1.0, np.nan, 0.1]}, weight=10)
    """

    columns: Mapping[str, Any]
    weight: Weight = 1.0
    _: KW_ONLY
    holdout: float | None = None
    sigma: Any = None

    def __post_init__(self) -> None:
        if not hasattr(self.columns, "keys"):
            raise TypeError(
                f"Observations takes a dict of columns, such as read_csv(path) returns, not "
                f"{self.columns!r:.40}"
            )
        require_weight(self.weight)
        require_positive("holdout", self.holdout or 0, or_zero=True)
        for sigma in self.sigma.values() if isinstance(self.sigma, Mapping) else [self.sigma]:
            if sigma is not None and not isinstance(sigma, str) and not np.ndim(sigma):
                require_positive("sigma", sigma)
        if (self.holdout or 0) >= 1:
            raise ValueError(f"holdout is a share of the rows, below 1, not {self.holdout!r}")


@dataclass(frozen=True, eq=False)
class Measured(Term):
    """A term made from Observations, once the problem has said which column is what.

    It is a condition on a table of points. Beside each measured column stands a factor: zero at
    a gap, in proportion to 1 / sigma elsewhere, and of mean square one.
    """

    observed: tuple[str, ...] = ()
    held_out: Region | None = None
    whole: Region | None = None  # all the rows, if it was not the user who held some out

    is_measured = True

    @classmethod
    def of(
        cls, data: Observations, coordinates: Shapes, outputs: list[str], holdout: float = 0.0
    ) -> "Measured":
        """`holdout` applies if the user gave none. An output may be a component, such as "u[0]"."""
        columns, vectors = data.columns, {name.partition("[")[0] for name in outputs if "[" in name}
        if wide := {name: np.asarray(columns[name]) for name in vectors if name in columns}:
            columns = {name: columns[name] for name in columns if name not in wide} | by_axis(wide)
        observed, table, usable = for_observations(columns, coordinates, outputs)
        given = (
            data.sigma if isinstance(data.sigma, Mapping) else dict.fromkeys(observed, data.sigma)
        )
        require_known("sigma: nothing observed is called", given, [*observed, *vectors])
        chosen = {name: given.get(name, given.get(name.partition("[")[0])) for name in observed}
        sigmas = {
            n: _by_row(s, data, usable & ~np.isnan(table[n]))
            for n, s in chosen.items()
            if s is not None
        }

        def points(rows: np.ndarray) -> Points:
            columns = {name: table[name][rows] for name in table if name in coordinates}
            for name in observed:
                present = ~np.isnan(table[name][rows])
                trust = present / sigmas[name][rows] if name in sigmas else present
                size = np.sqrt(np.mean(trust**2) or 1)
                columns[f"{name} measured"] = np.where(present, table[name][rows], 0.0)
                columns[f"{name} factor"] = trust / size
                columns |= {f"{name} noise": present / size} if name in sigmas else {}
            return Points(**columns)

        is_automatic = data.holdout is None and holdout * usable.sum() >= MIN_HELD_OUT
        held = held_out_rows(table, usable, holdout if is_automatic else data.holdout or 0.0)
        held_out, whole = (
            points(held) if held.any() else None,
            points(usable) if is_automatic else None,
        )
        return cls(points(usable & ~held), np.subtract, data.weight, observed, held_out, whole)

    def noise(self, points: Columns) -> list[np.ndarray | None]:
        return [points.get(f"{name} noise") for name in self.observed]

    @property
    def whole_region(self) -> Region:
        return self.whole or self.region

    def asks(self) -> list[str]:
        return [name.partition("[")[0] for name in self.observed]

    @property
    def validation_region(self) -> Region:
        return self.held_out or self.region

    def measurements(self) -> dict[str, Columns]:
        table, found = self.whole_region.sample(self.whole_region.size or 0), {}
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


def _by_row(sigma: Any, data: Observations, is_read: np.ndarray) -> np.ndarray:
    if isinstance(sigma, str):
        require_known("sigma: no column", [sigma], [*map(str, data.columns)])
    values = real(
        data.columns[sigma] if isinstance(sigma, str) else sigma, "sigma", ndim=1, finite=False
    )
    if values.shape not in ((), is_read.shape):
        raise ValueError(f"sigma has {len(values)} values, for {len(is_read)} rows")
    if len(bad := np.flatnonzero(is_read & ~((values > 0) & (values < np.inf)))):
        raise ValueError(f"sigma must be positive for every reading, but is not in row {bad[0]}")
    return np.where(is_read, values, 1.0)
