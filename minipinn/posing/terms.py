"""What a problem asks for: an expression that vanishes at each point, or a penalty."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from minipinn.arguments import asked_names, require_positive
from minipinn.backend import Array
from minipinn.engine.families import ShapeError, cast
from minipinn.engine.graph import Node, as_node, toposort
from minipinn.engine.pointwise import mixing
from minipinn.posing.scope import Scope
from minipinn.regions import Box, Region, as_region
from minipinn.regions.columns import Columns

Weight: TypeAlias = float | Callable[[int], float]

NO_PLACE = Box(**{"no place": 0})  # the one point of a global condition, which has no coordinates
CLOSED_OVER = (
    "points are drawn anew, in batches of any size, so an array with a value for each point "
    "belongs in Observations, or in a column of Points"
)


@dataclass(frozen=True, eq=False)
class Term:
    """One named part of the loss: `function(**names)`, on collocation points in a region."""

    is_squared: ClassVar[bool] = True  # whether its loss is the mean square of a residual
    is_exact: ClassVar[bool] = False  # whether its residual should vanish, as an equation's does
    is_measured: ClassVar[bool] = False  # whether it may hold noise

    label = ""  # under which it is reported, if it is part of what the user wrote
    share = 1.0  # of that one's collocation points

    region: Region
    function: Callable[..., Any] = None  # type: ignore[assignment]
    weight: Weight = 1.0

    def __post_init__(self) -> None:
        if self.function is None and callable(self.region):
            object.__setattr__(self, "function", self.region)
            object.__setattr__(self, "region", NO_PLACE)
        object.__setattr__(self, "region", as_region(self.region))
        if not callable(self.function):
            raise TypeError(
                f"{type(self).__name__} takes a region and then a function, such as "
                f"lambda u, x: u - x, not {self.function!r:.40}"
            )
        require_weight(self.weight)

    def asks(self) -> list[str]:
        return asked_names(self.function)

    def weight_at(self, step: int) -> float:
        weight = float(self.weight(step) if callable(self.weight) else self.weight)
        require_positive("a weight", weight, or_zero=True)
        return weight

    @property
    def validation_region(self) -> Region:
        return self.region

    @property
    def whole_region(self) -> Region:
        """With any rows that `solve` has chosen to hold out."""
        return self.region

    def measurements(self) -> dict[str, Columns]:
        """For each measured name, its values and their coordinates."""
        return {}

    def noise(self, points: Columns) -> list[np.ndarray | None]:
        """The standard deviation of each component at these points, where the user gave it."""
        return []

    def loss(self, residual: Array) -> Array:
        """What one component of the residual costs at each point."""
        return residual**2

    def residuals(self, name: str, scope: Scope) -> list[Array]:
        """The residual's components, traced. An error on the way gets the term's name in front."""
        try:
            residuals = self._evaluate(scope)
            if lacking := scope.lacking(residuals):
                way_out = "give it a region first, or make it one number with integral or at"
                fault = (
                    f"; {way_out}" if self.region == NO_PLACE else f", which {self.region} lacks"
                )
                raise ValueError(f"it needs {', '.join(lacking)}{fault}")
        except (ValueError, TypeError) as error:
            hint = f"; {CLOSED_OVER}" if isinstance(error, ShapeError) else ""
            error.args = (f"condition {name!r}: {error}{hint}",)
            raise
        return residuals

    def _evaluate(self, scope: Scope) -> list[Array]:
        raise NotImplementedError


class Condition(Term):
    """An expression that must be zero on a region. Its loss is weight · mean(residual²).

    On the domain it is an equation, and on a face a boundary condition or an initial condition.

    The function asks for coordinates, fields, definitions, unknowns and `normal` by name, and
    returns shape (N,); for a system, a tuple of such, or a dict that names the equations. With no
    region it is a global condition, on one number. `weight` may be a function of the step.

    >>> import minipinn as mp
    >>> rod = mp.Box(x=(0, 1), t=(0, 1))
    >>> heat = mp.Condition(rod, lambda u, x, t: mp.d(u, t) - 0.1 * mp.d(u, x, 2))
    """

    is_exact = True

    def _evaluate(self, scope: Scope) -> list[Array]:
        result = scope.call(self.function)
        result = list(result.values()) if isinstance(result, dict) else result
        parts = result if isinstance(result, tuple | list) else [result]
        if not parts or any(part is None for part in parts):
            raise TypeError("its function returned nothing; is a `return` missing?")
        if any(as_node(part).dtype == bool for part in parts):
            raise TypeError("it must return what is to be zero: write a - b, not a == b")
        residuals: list[Any] = [scope.per_point(part) for part in parts]
        columns = [x for x in scope.values.values() if isinstance(x, Node) and x.op.is_copy]
        sources = [x.args[0] for x in columns if x.op.name == "variable"]
        for residual in residuals:
            if residual.shape != (scope.count,):
                hint = "look for (N,) combined with (N, 1), or sum over a vector's components"
                raise ValueError(
                    f"its residual has shape {residual.shape}, but must have shape "
                    f"{(scope.count,)}, one value for each point of a trial batch; "
                    + (CLOSED_OVER if residual.ndim == 1 else hint)
                )
        if culprit := mixing(toposort(residuals), sources, residuals):
            raise ValueError(
                f"each point's residual must depend on that point alone, but {culprit} mixes "
                "points; use Penalty for one number a batch, or integral for an integral"
            )
        return residuals


class Penalty(Term):
    """One number for a whole batch of points, added to the loss as it is: weight · penalty.

    >>> import minipinn as mp
    >>> mean_is_zero = mp.Penalty(mp.Box(x=(0, 1)), lambda u: np.mean(u) ** 2)
    """

    is_squared = False

    def loss(self, residual: Array) -> Array:
        return residual

    def _evaluate(self, scope: Scope) -> list[Array]:
        penalty = as_node(scope.call(self.function))
        if penalty.ndim:
            raise ValueError(
                f"a Penalty is one number, but this has shape {penalty.shape}; take its mean, "
                "or use a Condition"
            )
        return [cast(penalty, scope.dtype)]  # type: ignore[list-item]


def require_weight(weight: Weight) -> None:
    if not callable(weight):
        require_positive("weight", weight, or_zero=True)
