"""An exact solution, given as functions or as columns, as a table to compare with."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minipinn.arguments import asked_names, call_by_name, require_known
from minipinn.regions import Region
from minipinn.regions.columns import Columns
from minipinn.spelling import suggest
from minipinn.tables.names import match_columns

ERROR_POINTS = 10_000


def exact_values(
    exact: Mapping[str, Any],
    domain: Region,
    outputs: list[str],
    unknowns: list[str],
    is_domain_known: bool = True,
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
        if not is_domain_known and not values.keys().isdisjoint(outputs):
            raise ValueError(
                "the domain was a table, which the file left out; give exact as columns with "
                "their coordinates, or save with data=True"
            )
        sample = domain.sample(domain.size or ERROR_POINTS)
        points = {name: sample[name] for name in coordinates}
    for name, function in values.items():
        if callable(function):
            require_known(f"exact {name} asks for", asked_names(function), points)
            values[name] = call_by_name(function, {key: np.asarray(c) for key, c in points.items()})
            if np.isnan(values[name]).any():  # in a column that marks a gap, but here it is a slip
                raise ValueError(f"the exact function for {name} gives NaN in the domain")
    return points, values
