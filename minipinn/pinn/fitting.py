"""`fit`: regression, as a problem whose only condition is a table of observations."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from minipinn.pinn.conditions import Observations, Penalty, Weight
from minipinn.pinn.problem import Problem
from minipinn.pinn.solution import Solution
from minipinn.pinn.solving import solve
from minipinn.pinn.tables import as_name, match_columns
from minipinn.regions import Box, Points
from minipinn.regions.columns import align, real
from minipinn.spelling import suggest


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
    outputs = _headers(columns, fields)
    others = {as_name(str(h)): h for h in columns if h not in outputs.values()}
    chosen = others if inputs is None else _headers(columns, inputs)
    if not outputs or not chosen:
        raise ValueError("fit needs at least one column to fit, and another to fit it to")
    if both := set(outputs.values()) & set(chosen.values()):
        raise ValueError(f"column {both.pop()!r} is both a field and an input")
    if inputs is None and len(outputs | others) < len(columns.keys()):
        raise ValueError(f"two of the columns {list(columns)} would get the same name; rename one")

    table = {
        name: real(columns[header], f"column {header!r}", ndim=2, finite=False)
        for name, header in (chosen | outputs).items()
    }
    table = align(table, {name: column.shape[1:] for name, column in table.items()})
    if wide := [outputs[name] for name in outputs if table[name].ndim > 1]:
        raise ValueError(
            f"column {wide[0]!r} has several components; give each a column of its own"
        )
    rows = _complete_rows({header: table[name] for name, header in chosen.items()})
    where = {name: table[name][rows] for name in chosen}

    data = Observations(table, holdout=holdout)
    conditions: dict[str, Any] = {"data": data}
    if isinstance(penalty, Penalty):
        conditions["penalty"] = penalty
    elif penalty is not None:
        conditions["penalty"] = Penalty(Points(**where), penalty, penalty_weight)
    if isinstance(options.get("points"), int | np.integer):  # rows in a mini-batch
        options["points"] = dict.fromkeys(conditions, options["points"])
    domain = Box(**{name: _extent(column) for name, column in where.items()})
    return solve(Problem(domain, list(outputs), conditions), **options)


def _headers(columns: Mapping[str, Any], wanted: str | Sequence[str]) -> dict[str, str]:
    """The column of each wanted name, under the name by which a function can ask for it."""
    names = [wanted] if isinstance(wanted, str) else list(wanted)
    found = match_columns(columns, names)
    for name in names:
        if name not in found:
            raise ValueError(f"no column {name!r}. {suggest(name, list(columns))}")
    return {as_name(name): found[name] for name in names}


def _complete_rows(inputs: dict[str, np.ndarray]) -> np.ndarray:
    complete = True
    for header, column in inputs.items():
        if np.isinf(column).any():
            raise ValueError(f"column {header!r} holds infinity; mark a gap with NaN")
        complete &= ~np.isnan(column).any(axis=tuple(range(1, column.ndim)))
        if not np.any(complete):
            raise ValueError(
                f"no row has a value in every input: the gaps in {header!r} leave none. Choose "
                "the columns with `inputs`"
            )
    return np.asarray(complete)


def _extent(column: np.ndarray) -> Any:
    low, high = column.min(axis=0), column.max(axis=0)
    return low if column.ndim == 1 and low == high else (low, high)
