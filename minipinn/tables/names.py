"""From a table's headers to a problem's names."""

import re
from collections.abc import Iterable
from keyword import iskeyword
from typing import Any
from unicodedata import normalize

import numpy as np

from minipinn.tables.reading import Columns

# Letter case tells symbols apart, such as t and T, or Omega and omega. It does not change a word.
_WORD = re.compile(r"(?<![a-z])(?!gamma|delta|theta|lambda|sigma|omega)[a-z]{4}", re.IGNORECASE)


def as_name(header: str) -> str:
    """Return the name by which a function can ask for a column.

    >>> as_name("flow rate"), as_name("2nd"), as_name("yield"), as_name("θ")
    ('flow_rate', '_2nd', 'yield_', 'θ')
    """
    letters = normalize("NFKC", header)  # as Python reads a name, so that µ is μ and ² is 2
    name = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in letters)
    name = name if name.isidentifier() else f"_{name}"
    return f"{name}_" if iskeyword(name) or name == "normal" else name


def _alike(header: str, name: str) -> bool:
    return name.casefold() in (header.casefold(), as_name(header).casefold())


def match_columns(
    columns: Iterable[str], names: Iterable[str], others: Iterable[str] = ()
) -> dict[str, str]:
    """Map each of `names` that can be found to its column. Names with no match are left out.

    Exact names win. A symbol matches in another letter case only if no column of numbers is left
    over, since that one might be meant. `others` names the columns that the caller can account
    for in some other way. Pass the table itself and not its keys, so that its columns of numbers
    are known, and a wanted column of text raises instead of going unnoticed.

    >>> match_columns({"T": [300], "X": [0], "note": ["left"]}, ["t", "T", "x"])
    {'T': 'T', 'x': 'X'}
    """
    text = columns.text if isinstance(columns, Columns) else {}
    where = f"{columns.file}: " if isinstance(columns, Columns) else ""
    headers, wanted = dict.fromkeys([*columns, *text]), dict.fromkeys(names)
    others = list(others)
    spare = [header for header in headers if header not in wanted]
    owners: dict[str, str] = {}
    for name in wanted:
        fits = [name] if name in headers else [h for h in spare if _alike(str(h), name)]
        if len(fits) > 1:
            raise ValueError(f"{where}columns {fits} all fit {name!r}; give one that exact name")
        if fits and owners.setdefault(fits[0], name) != name:
            raise ValueError(
                f"{where}column {fits[0]!r} fits both {owners[fits[0]]!r} and {name!r}; "
                "give it the exact name of one"
            )
    if isinstance(columns, Columns):
        for header in owners:
            columns[header]  # Raises for a column of text.
    left_over = [h for h in headers if h not in owners and h not in text]
    for header, name in owners.items():
        if name in (header, as_name(header)) or _WORD.search(name):
            continue
        for rival in left_over:
            if _could_be_meant(str(rival), name, others) and _holds_numbers(columns, rival):
                raise ValueError(
                    f"{where}column {header!r} fits {name!r} only in another letter case, and "
                    f"column {rival!r} might be meant; give the right one the exact name {name!r}"
                )
    return {name: header for header, name in owners.items()}


def _could_be_meant(header: str, name: str, others: list[str]) -> bool:
    """Another use is no excuse where the header spells the symbol out, or time might become T."""
    spells_it_out = header.casefold().startswith(name.casefold())
    return spells_it_out or name == "T" or not any(_alike(header, other) for other in others)


def _holds_numbers(columns: Any, header: str) -> bool:
    try:
        return not np.isnan(np.asarray(columns[header], dtype=float)).all()
    except (TypeError, ValueError):  # It is text or a function, or we were given only names.
        return False
