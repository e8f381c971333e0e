"""Setting a solution beside the exact one, which is given as functions or as columns."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from minipinn.arguments import require_known
from minipinn.engine.graph import real
from minipinn.pinn.scope import asked_names, call_by_name
from minipinn.regions import Region
from minipinn.regions.columns import Columns
from minipinn.spelling import suggest
from minipinn.tables import match_columns

if TYPE_CHECKING:
    from minipinn.pinn.solution import Solution

ERROR_POINTS = 10_000


def exact_values(
    exact: Mapping[str, Any], domain: Region, outputs: list[str], unknowns: list[str]
) -> tuple[Columns, dict[str, Any]]:
    """The points of comparison, and there each of these outputs and unknowns that `exact` has."""
    if not hasattr(exact, "keys"):
        raise TypeError(f"exact must be a dict, such as {{{outputs[0]!r}: function}}")
    coordinates, known = domain.coordinates, outputs + unknowns
    headers = match_columns(exact, [*coordinates, *known])
    values = {name: exact[headers[name]] for name in known if name in headers}
    strange = [key for key in exact if key not in headers.values()]
    if not values or any(np.ndim(exact[key]) == 0 for key in strange):
        wrong = strange[0] if strange else ""
        raise ValueError(f"exact: nothing is called {wrong!r}. {suggest(wrong, known)}")
    points = {name: exact[headers[name]] for name in coordinates if name in headers}
    if not points:
        if any(np.ndim(value) for name, value in values.items() if name in outputs):
            raise ValueError(f"exact columns need their coordinates: {', '.join(coordinates)}")
        sample = domain.sample(domain.size or ERROR_POINTS)
        points = {name: sample[name] for name in coordinates}
    for name, function in values.items():
        if callable(function):
            require_known(f"exact {name} asks for", asked_names(function), points)
            values[name] = call_by_name(function, {key: np.asarray(c) for key, c in points.items()})
            if np.isnan(values[name]).any():  # in a column that marks a gap, but here it is a slip
                raise ValueError(f"the exact function for {name} gives NaN in the domain")
    return points, values


def beside(solution: "Solution", exact: Mapping[str, Any]) -> tuple[Columns, dict[str, Any]]:
    """The points of comparison, and (predicted, exact) there for each name."""
    outputs, unknowns = list(solution._formulas.values), solution.unknowns
    points, values = exact_values(exact, solution._domain, outputs, list(unknowns))
    pairs = {}
    for name, true in values.items():
        predicted = unknowns[name] if name in unknowns else solution.evaluate(name, **points)
        if np.shape(true) not in ((), np.shape(predicted)):
            raise ValueError(
                f"exact {name} has shape {np.shape(true)}, but its points have shape "
                f"{np.shape(predicted)}"
            )
        pairs[name] = np.asarray(predicted), np.broadcast_to(real(true), np.shape(predicted))
    return points, pairs
