"""Read columns of numbers from CSV files, as spreadsheets, loggers and NumPy save them."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NoReturn

import numpy as np

from minipinn.spelling import suggest
from minipinn.tables.cells import GAPS, THOUSANDS, is_number, is_unit, parse_heading, to_float
from minipinn.tables.layout import TITLE_HINT, Row, find_table, possible_separators
from minipinn.tables.summaries import refuse_summaries

MAX_BYTES = 500_000_000
MAX_LINE = 1_000_000  # characters: 40,000 columns at full precision
BLOCK = 2**16  # characters
_NAN = re.compile(r"(?i)[-+−]?nan")
# 1,234 and 1.234 have two readings. Any other number with a mark, such as 0,25, has only one.
_TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}$")
_ONE_READING = rf"(?m)^(?!{_TWO_READINGS.pattern})[-+−]?\d*+[%s]\d+([eE].\d*)?$"
# A number with something before or behind it, as in $3, <0.5, 45%, 12 mm or 5 ± 1, but no date.
_AMOUNT = r"(?:[^\w#]{0,3}+|(?:R\$|US\$|USD|EUR|GBP|CHF|kr) ?)\d++(?:[.,' ]\d{3})*(?:[.,]\d+)?"
_SUFFIX = r"(?!.*\d{4})[^\d\s.,:/_-]\S{0,15}(?: \D{1,3})?"
_QUANTITY = re.compile(rf"({_AMOUNT})(?:[eE][-+]?\d+)?+ ?(?:±.*|({_SUFFIX}))?")


class Columns(dict[str, np.ndarray]):
    """This dict of the numeric columns can say why a column of text is not among them."""

    file = ""
    text: Mapping[str, str] = {}  # By name, where the column's text starts.

    def __missing__(self, name: str) -> NoReturn:
        if name in self.text:
            raise ValueError(f"{self.file}: column {name!r} holds no numbers: {self.text[name]}")
        raise KeyError(f"{self.file}: no column {name!r}. {suggest(name, self)}")


def read_csv(path: str | os.PathLike[str]) -> dict[str, np.ndarray]:
    """Read a table of numbers as float64 columns, by name and in the file's order.

    Units are taken off the names and never converted. Gaps become NaN, and `x[0]`, `x[1]`, ...
    become one column `x` of shape (N, D). A column of text is left out, and asking for it raises.
    Whatever is unreadable or ambiguous raises a ValueError that names the line.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (file := pathlib.Path(folder, "rod.csv")).write_text("t (s);T\\n0;20,5\\n1;#N/A")
    ...     read_csv(file)
    {'t': array([0., 1.]), 'T': array([20.5,  nan])}
    """
    try:
        columns = _first_reading(_read_lines(path))
    except (ValueError, MemoryError) as error:
        fault = error if isinstance(error, ValueError) else "too large for memory; thin or split it"
        raise ValueError(f"{os.fspath(path)}: {fault}") from None
    columns.file = os.fspath(path)
    return columns


def _read_lines(path: str | os.PathLike[str]) -> list[str]:
    # Digits are ASCII in every common encoding, so a replaced byte matters only in a name.
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        # A pipe has no size to ask for, and one large `read` would set aside all its memory.
        blocks = islice(iter(lambda: file.read(BLOCK), ""), MAX_BYTES // BLOCK + 1)
        if os.path.getsize(path) > MAX_BYTES or len(text := "".join(blocks)) > MAX_BYTES:
            limit = f"{MAX_BYTES // 10**6} MB"
            raise ValueError(f"its size is over the limit of {limit}; keep fewer rows")
    if "\0" in text:
        raise ValueError("not UTF-8 text (UTF-16 or a workbook, perhaps); save it as CSV UTF-8")
    if not text.strip():
        raise ValueError("the file is empty; it needs a header and rows of numbers")
    lines = text.split("\n")
    if len(longest := max(lines, key=len)) > MAX_LINE:
        fault = f"{len(longest):,} characters is over the limit of {MAX_LINE:,}"
        way_out = "give each variable a column, and each measurement a row"
        raise ValueError(f"line {lines.index(longest) + 1}: {fault}; {way_out}")
    return lines


def _first_reading(lines: list[str]) -> Columns:
    """Take the first separator under which the whole file is a table, or else the first's fault."""
    faults, tried = [], set[str]()
    for separator in possible_separators(lines):
        try:
            header, *rows = find_table(lines, separator)
            if tried.isdisjoint("".join(header[1])):
                return _parse(separator, header, rows)
        except ValueError as error:
            faults.append(str(error))
        tried |= {separator} - {" "}
    raise ValueError(faults[0])


def _parse(separator: str, header: Row, rows: list[Row]) -> Columns:
    lines, table = list(dict(rows)), [*map(list, zip(*dict(rows).values(), strict=True))]
    joined = map("\n".join, table)
    marks = [{m for m in ".," if m in run and re.search(_ONE_READING % m, run)} for run in joined]
    # Semicolons hint at a language that writes 1.234,5.
    usual = set().union(*marks) or (set() if separator == ";" else {"."})
    text: dict[str, str] = {}
    labels: list[list[str]] = []
    parts: dict[str, dict[int | None, np.ndarray]] = {}
    for place, ((name, index), cells) in enumerate(zip(_headings(*header), table, strict=True)):
        number = next(filter(is_number, filter(None, cells)), None)
        words = [] if number else [c for c in cells if c not in GAPS and not _NAN.fullmatch(c)]
        if words and index is None and not (name and _are_quantities(words)):
            labels.append(cells)
            text[name] = f"line {lines[cells.index(words[0])]} has {words[0][:40]!r}"
        elif name:
            values = _to_numbers(name, cells, lines, "".join(marks[place] or usual), header[0])
            parts.setdefault(name, {})[index] = values
        # Unnamed whole numbers in front are the index that pandas and R write.
        elif number and (parts or text or not all(map(str.isdigit, cells))):
            fault = f"{number[:40]!r} is in column {place + 1}, which the header does not name"
            raise ValueError(f"line {lines[cells.index(number)]}: {fault}; name or delete it")
    if not parts:
        detail = next(iter(text.values()), f"the header is on line {header[0]}")
        raise ValueError(f"no column of numbers: {detail}; use commas, semicolons, tabs or spaces")
    refuse_summaries([part for name in parts for part in parts[name].values()], labels, lines)
    columns = Columns({name: _gather(name, components) for name, components in parts.items()})
    columns.text = {name: start for name, start in text.items() if name}
    return columns


def _headings(line: int, cells: list[str]) -> Iterator[tuple[str, int | None]]:
    seen: dict[tuple[str, int | None], int] = {}
    for place, (name, index) in enumerate(map(parse_heading, cells), start=1):
        if "\ufffd" in name:
            fault = f"the name {name[:40]!r} is damaged, because the file is not UTF-8"
            raise ValueError(f"line {line}: {fault}; save it as CSV UTF-8")
        if name and seen.setdefault((name, index), place) != place:
            fault = f"columns {seen[name, index]} and {place} are both named {name[:40]!r}"
            raise ValueError(f"line {line}: {fault}; rename one (a unit is no part of the name)")
        yield name, index


def _are_quantities(words: list[str]) -> bool:
    """Say whether most are numbers with a unit or a sign, unlike the labels 1a and 1b."""
    found = list(filter(None, map(_QUANTITY.fullmatch, words)))
    units = {match[2] or "" for match in found}
    are_labels = len(units) > 1 and all(match[1].isdigit() for match in found)
    return 2 * len(found) >= len(words) and (all(map(is_unit, units)) or not are_labels)


def _to_numbers(name: str, cells: list[str], lines: list[int], mark: str, top: int) -> np.ndarray:
    """A number like 1,234 is accepted only if its mark is the one decimal mark seen around it."""
    values = list(map(to_float, cells))
    for line, cell, value in zip(lines, cells, values, strict=True):
        if value is not None and not math.isinf(value):
            if cell[-4:-3] == mark or cell[-4:-3] not in ".," or not _TWO_READINGS.match(cell):
                continue
            fault = "may have a thousands separator or a decimal mark; "
            fault += f"write {cell[:-4]}{cell[-3:]} or {cell}0, whichever is meant"
        elif THOUSANDS.fullmatch(cell):
            fault = "has a thousands separator; save the numbers without one"
        elif value is None and _QUANTITY.fullmatch(cell):
            fault = "is a number with a unit or a sign; save plain numbers, with units in the names"
        else:
            fault = f"is {'infinite' if value else 'not a number'}; correct or empty the cell"
            if line == lines[0] and value is None:
                fault += f"; put units in brackets; {TITLE_HINT.format(top)}"
        raise ValueError(f"line {line}, column {name[:40]!r}: {cell[:40]!r} {fault}")
    return np.array(values, dtype=np.float64)


def _gather(name: str, parts: dict[int | None, np.ndarray]) -> np.ndarray:
    """Return the column `name`, or the columns `name[0]`, `name[1]`, ... side by side."""
    if set(parts) == {None}:
        return parts[None]
    if missing := set(range(len(parts))) - set(parts):
        fault = f"the columns {name[:40]!r} must be numbered from 0, but none is [{min(missing)}]"
        raise ValueError(f"{fault}; renumber them")
    return np.stack([parts[index] for index in range(len(parts))], axis=1)
