"""Measurements to match: a table as the user gives it, and the condition that it becomes."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from minipinn.arguments import require_known, require_positive
from minipinn.backend import Array
from minipinn.engine.tree import tree_leaves
from minipinn.pinn.problem.scope import Scope
from minipinn.pinn.problem.terms import Term, Weight, require_weight
from minipinn.regions import Points, Region
from minipinn.regions.columns import Columns, Shapes
from minipinn.tables.selection import for_observations, held_out_rows


@dataclass(frozen=True, eq=False)
class Observations:
    """Measurements to match: columns named after coordinates, and after fields or definitions.

    NaN marks a gap. Each observed column adds weight · mean((predicted − measured)²), over the
    cells that it has. Other columns are ignored, and so are rows with a gap in a coordinate.
    A share `holdout` of the rows is kept from training, to validate it. `sigma` is the standard
    deviation of the noise, for all columns or in a dict by name. It serves the error bars, which
    otherwise take the noise from the misfit.

    >>> import minipinn as mp
    >>> sensors = mp.Observations({"t": [0, 1, 2], "u": [1.0, np.nan, 0.1]}, weight=10)
    """

    columns: Mapping[str, Any]
    weight: Weight = 1.0
    _: KW_ONLY
    holdout: float = 0.0
    sigma: float | Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        if not hasattr(self.columns, "keys"):
            raise TypeError(
                f"Observations takes a dict of columns, such as read_csv(path) returns, not "
                f"{self.columns!r:.40}"
            )
        require_weight(self.weight)
        require_positive("holdout", self.holdout, or_zero=True)
        for sigma in tree_leaves(self.sigma):
            require_positive("sigma", sigma)
        if self.holdout >= 1:
            raise ValueError(f"holdout is a share of the rows, below 1, not {self.holdout!r}")


@dataclass(frozen=True, eq=False)
class Measured(Term):
    """A term made from Observations, once the problem has said which column is what.

    It is a condition on a table of points. Beside each measured column stands a factor: zero
    at a gap, and elsewhere just so large that the mean counts only the cells that are there.
    """

    observed: tuple[str, ...] = ()
    held_out: Region | None = None
    sigmas: tuple[float | None, ...] = ()  # of what is observed

    is_measured = True

    @classmethod
    def of(cls, data: Observations, coordinates: Shapes, outputs: Iterable[str]) -> "Measured":
        observed, table, usable = for_observations(data.columns, coordinates, list(outputs))

        def points(rows: np.ndarray) -> Points:
            columns = {name: table[name][rows] for name in table if name in coordinates}
            for name in observed:
                present = ~np.isnan(table[name][rows])
                columns[f"{name} measured"] = np.where(present, table[name][rows], 0.0)
                columns[f"{name} factor"] = present / np.sqrt(present.mean() or 1)
            return Points(**columns)

        held = held_out_rows(table, usable, data.holdout)
        held_out = points(held) if held.any() else None
        given = (
            data.sigma if isinstance(data.sigma, Mapping) else dict.fromkeys(observed, data.sigma)
        )
        require_known("sigma: nothing observed is called", given, observed)
        sigmas = tuple(map(given.get, observed))
        return cls(points(usable & ~held), np.subtract, data.weight, observed, held_out, sigmas)

    def noise(self, points: Columns) -> list[np.ndarray | None]:
        pairs = zip(self.observed, self.sigmas, strict=True)
        return [sigma * points[f"{name} factor"] if sigma else None for name, sigma in pairs]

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
