"""From a table's headers to a problem's names."""

from collections.abc import Iterable
from keyword import iskeyword
from unicodedata import normalize

from minipinn.tables.reading import Columns


def as_name(header: str) -> str:
    """The name by which a function can ask for a column.

    >>> as_name("flow rate"), as_name("2nd"), as_name("yield"), as_name("θ")
    ('flow_rate', '_2nd', 'yield_', 'θ')
    """
    letters = normalize("NFKC", header)  # as Python reads a name, so that µ is μ and ² is 2
    name = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in letters)
    name = name if name.isidentifier() else f"_{name}"
    return f"{name}_" if iskeyword(name) or name == "normal" else name


def _alike(header: str, name: str) -> bool:
    return name.casefold() in (header.casefold(), as_name(header).casefold())


def match_columns(columns: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """Map each of `names` that can be found to its column. Names with no match are left out.

    Exact names win, and other letter case counts only where it is unambiguous. Pass the result
    of `read_csv` itself, so that a wanted column of text raises instead of going unnoticed.

    >>> match_columns(["T", "X", "note"], ["t", "T", "x"])
    {'T': 'T', 'x': 'X'}
    """
    text = columns.text if isinstance(columns, Columns) else {}
    where = f"{columns.file}: " if isinstance(columns, Columns) else ""
    headers, wanted = dict.fromkeys([*columns, *text]), dict.fromkeys(names)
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
    return {name: header for header, name in owners.items()}
