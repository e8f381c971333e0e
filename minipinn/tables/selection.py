"""Which columns and rows of a user's table are used, for a fit and for observations."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from minipinn.errors import warn
from minipinn.regions import Box
from minipinn.regions.columns import Columns, Shapes, align, real
from minipinn.spelling import suggest
from minipinn.tables.names import as_name, match_columns


def for_observations(
    columns: Mapping[str, Any], coordinates: Shapes, outputs: list[str]
) -> tuple[tuple[str, ...], Columns, np.ndarray]:
    """The outputs that are observed; they and the coordinates, by name; and the usable rows."""
    headers = match_columns(columns, [*coordinates, *outputs])
    observed = tuple(name for name in outputs if name in headers)
    spare = [str(header) for header in columns if header not in headers.values()]
    if not observed:
        hint = suggest(spare[0] if spare else "", outputs)
        raise ValueError(f"none of the columns {list(columns)} is a field. {hint}")
    if not any(name in headers for name in coordinates):
        hint = suggest(spare[0] if spare else "", coordinates)
        raise ValueError(f"none of the columns {list(columns)} is a coordinate. {hint}")
    for header in spare:
        if near := get_close_matches(header, [n for n in outputs if n not in headers], 1, 0.66):
            warn(f"column {header!r} is ignored; is it {near[0]!r}?")

    table = {
        name: real(columns[header], f"column {header!r}", ndim=2, finite=False)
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
    return observed, table, usable


def held_out_rows(table: dict[str, np.ndarray], usable: np.ndarray, share: float) -> np.ndarray:
    """Choose random rows for validation, but none that holds an extreme, which needs training."""
    spare, rows = usable.copy(), np.flatnonzero(usable)
    for column in table.values() if share else []:
        spare[rows[np.nanargmin(column[rows], axis=0)]] = False
        spare[rows[np.nanargmax(column[rows], axis=0)]] = False
    held = np.zeros_like(usable)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(spare))
    held[shuffled[: int(share * len(rows))]] = True
    return held


def for_a_fit(
    columns: Mapping[str, Any], fields: str | Sequence[str], inputs: str | Sequence[str] | None
) -> tuple[list[str], Columns, Columns]:
    """The fields' names; the columns by name; and the inputs, in the rows that have them all."""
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
    return list(dict(outputs)), table, where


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


def box_around(columns: Columns) -> Box:
    """The least box that holds every row. It fixes a coordinate whose column is constant."""
    ranges = {name: (c.min(axis=0), c.max(axis=0)) for name, c in columns.items()}
    return Box(**{n: a if np.ndim(a) == 0 and a == b else (a, b) for n, (a, b) in ranges.items()})
