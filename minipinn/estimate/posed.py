"""What the estimate needs to know of a problem and its trained solution."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from minipinn.backend import Array
from minipinn.regions import Region
from minipinn.regions.columns import Columns
from minipinn.regions.extents import Extent

Addition = Callable[[list[Array]], Array]  # to a field, as a function of the columns of its inputs
Expression = Callable[[Any], list[Array]]  # of a scope, in which scope[name] is a traced value


class Equation(NamedTuple):
    region: Region
    residuals: Expression
    fields: set[str]  # those that it uses
    has_weight: bool  # if not, it is only being watched
    is_measured: bool
    noise: Callable[[Columns], list[Any]]  # each component's standard deviation, or None
    with_more_nodes: Expression | None  # the same residuals, if they hold an integral


class Posed(NamedTuple):
    domain: Region
    equations: dict[str, Equation]
    inputs: dict[str, list[str]]  # of each field: coordinates or definitions
    extents: dict[str, dict[str, Extent]]  # of each field, the range of each coordinate
    parts: dict[str, Region]  # of each field, where its own equations hold
    sizes: dict[str, float]  # of each field, typically
    unknowns: np.ndarray  # as trained, end to end
    names: dict[str, set[str]]  # whose errors are wanted, each with the fields that it uses
    homes: dict[str, Region]  # of those that live on a region of their own
    # (expression, columns, unknowns, additions) ↦ the traced values, for the trained networks
    trace: Callable[[Expression, Columns, Any, Mapping[str, Addition]], list[Any]]

    def traced_values(self, names: Sequence[str], columns: Columns) -> list[Any]:
        """Of these names, for the trained solution."""
        return self.trace(partial(values_of, names), columns, self.unknowns, {})


def values_of(names: Sequence[str], scope: Any) -> list[Any]:
    return [scope.per_point(scope[name]) for name in names]


class NoEstimate(Exception):
    """Its text completes the sentence "There is no estimate, because …"."""


class Kinked(NoEstimate):
    """The answer may well be wrong, so this one is a warning too."""
