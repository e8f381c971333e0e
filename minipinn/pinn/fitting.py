"""`fit`: regression, as a problem whose only condition is a table of observations."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from minipinn.errors import warn
from minipinn.pinn.api import solve
from minipinn.pinn.problem import Observations, Penalty, Problem, Weight
from minipinn.pinn.solution.solution import Solution
from minipinn.regions import Box, Points
from minipinn.regions.columns import align, real
from minipinn.spelling import suggest
from minipinn.tables import as_name, match_columns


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
    others = [(as_name(str(h)), h) for h in columns if h not in dict(outputs).values()]
    chosen = others if inputs is None else _headers(columns, inputs)
    if not outputs or not chosen:
        raise ValueError("fit needs at least one column to fit, and another to fit it to")
    if both := [header for _, header in outputs if header in dict(chosen).values()]:
        raise ValueError(f"column {both[0]!r} is both a field and an input")

    table = _table(columns, chosen + outputs)
    for name, header in outputs:
        if table[name].shape[1:] not in ((), (1,)):
            raise ValueError(f"column {header!r} has several components; give each its own column")
        table[name] = table[name].ravel()
    if inputs is None:  # an empty column, such as one for remarks, is not meant as an input
        chosen = [pair for pair in chosen if not np.isnan(table[pair[0]]).all()] or chosen
    rows = _complete_rows({header: table[name] for name, header in chosen})
    where = {name: table[name][rows] for name, _ in chosen}

    data = Observations(table, holdout=holdout)
    conditions: dict[str, Any] = {"data": data}
    if callable(penalty):
        conditions["penalty"] = Penalty(Points(**where), penalty, penalty_weight)
    elif penalty_weight != 1:
        raise ValueError(
            "penalty_weight is for a penalty that is a function; a Penalty has its own"
        )
    elif isinstance(penalty, Penalty):
        conditions["penalty"] = penalty
    elif penalty is not None:
        raise TypeError(f"penalty must be a function of the fields, or a Penalty, not {penalty!r}")
    if isinstance(options.get("points"), int | np.integer):  # rows in a mini-batch
        options["points"] = dict.fromkeys(conditions, options["points"])
    domain = Box(**{name: _extent(column) for name, column in where.items()})
    return solve(Problem(domain, list(dict(outputs)), conditions), **options)


def _headers(columns: Mapping[str, Any], wanted: str | Sequence[str]) -> list[tuple[str, str]]:
    """For each wanted column, the name by which a function can ask for it, and its header."""
    names = [wanted] if isinstance(wanted, str) else list(wanted)
    found = match_columns(columns, names, others=map(str, columns))  # the rest may be inputs
    for name in names:
        if name not in found:
            raise ValueError(f"no column {name!r}. {suggest(name, list(map(str, columns)))}")
    return [(as_name(name), found[name]) for name in names]


def _table(columns: Mapping[str, Any], headers: list[tuple[str, str]]) -> dict[str, np.ndarray]:
    """These columns as numbers, by name and all of one length."""
    table, owners = {}, dict[str, str]()
    for name, header in headers:
        if owners.setdefault(name, header) != header:
            raise ValueError(
                f"columns {owners[name]!r} and {header!r} would both be called {name!r}; rename one"
            )
        try:
            table[name] = real(columns[header], f"column {header!r}", ndim=2, finite=False)
        except TypeError as error:
            raise TypeError(f"{error}; convert it, or choose others with `inputs`") from None
        if not table[name].size:
            raise ValueError(f"column {header!r} has no rows")
    return align(table, {name: column.shape[1:] for name, column in table.items()})


def _complete_rows(inputs: dict[str, np.ndarray]) -> np.ndarray:
    complete = True
    for header, column in inputs.items():
        if np.isinf(column).any():
            raise ValueError(f"column {header!r} holds infinity; mark a gap with NaN")
        complete &= ~np.isnan(column).any(axis=tuple(range(1, column.ndim)))
        if not np.any(complete):
            raise ValueError(
                f"no row has a value in every input: the gaps in {header!r} leave none; choose "
                "the columns with `inputs`"
            )
    if np.mean(complete) < 0.5:
        warn(
            f"only {np.sum(complete)} of {np.size(complete)} rows have a value in every input, and "
            "the others are left out; choose the columns with `inputs`"
        )
    return np.asarray(complete)


def _extent(column: np.ndarray) -> Any:
    low, high = column.min(axis=0), column.max(axis=0)
    return low if column.ndim == 1 and low == high else (low, high)
