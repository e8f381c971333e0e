"""`fit`: regression, as a problem whose only condition is a table of observations."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from minipinn.pinn.api import solve
from minipinn.pinn.solution.solution import Solution
from minipinn.posing import Observations, Penalty, Problem, Weight
from minipinn.regions import Points
from minipinn.tables.selection import box_around, for_a_fit


def fit(
    columns: Mapping[str, Any],
    fields: str | Sequence[str],
    penalty: Callable[..., Any] | Penalty | None = None,
    *,
    inputs: str | Sequence[str] | None = None,
    penalty_weight: Weight = 1.0,
    holdout: float = 0.1,
    **options: Any,
) -> Solution:
    """Fit the columns named in `fields` as functions of the others, or of `inputs`.

    The columns are in their own units, with NaN for a gap. The other keywords are `solve`'s.

    penalty          a function of the fields and inputs, by name, that gives one number for a
                     batch of rows; or a `Penalty`
    penalty_weight   its weight: a number, or a function of the step
    holdout          the share of the rows that is kept from training. The parameters that do
                     best on them are returned, which keeps the network from fitting noise

    >>> import minipinn as mp
    >>> kelvin = np.linspace(280, 360, 50)
    >>> table = {"T": kelvin, "p": 1e5 + 400 * kelvin}
    >>> model = fit(table, fields=["p"], optimizer=mp.SSBroyden(steps=60), progress=False)
    >>> print(round(model.predict(T=300)["p"].item(), -2))
    220000.0
    """
    if not hasattr(columns, "keys"):
        raise TypeError(f"fit takes a dict of columns, as read_csv returns, not {columns!r:.40}")
    outputs, table, where = for_a_fit(columns, fields, inputs)
    data = Observations(table, holdout=holdout)
    conditions: dict[str, Any] = {"data": data}
    if callable(penalty):
        conditions["penalty"] = Penalty(Points(**where), penalty, penalty_weight)
    elif penalty_weight != 1:
        raise ValueError("penalty_weight is for a function; a Penalty has its own weight")
    elif isinstance(penalty, Penalty):
        conditions["penalty"] = penalty
    elif penalty is not None:
        raise TypeError(f"penalty must be a function of the fields, or a Penalty, not {penalty!r}")
    if isinstance(options.get("points"), int | np.integer):  # rows in a mini-batch
        options["points"] = dict.fromkeys(conditions, options["points"])
    return solve(Problem(box_around(where), outputs, conditions), **options)
