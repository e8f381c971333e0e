"""Read columns of numbers from CSV files, as spreadsheets, loggers and NumPy save them."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import NoReturn

import numpy as np

from minipinn.spelling import suggest
from minipinn.tables.cells import DAMAGED, THOUSANDS, is_number, is_unit, parse_heading, to_float
from minipinn.tables.layout import TITLE_HINT, Row, find_table
from minipinn.tables.summaries import refuse_summary_label, refuse_summary_values

MAX_BYTES = 500_000_000
MAX_LINE = 1_000_000  # characters: 40,000 columns at full precision
BLOCK = 2**16  # characters

# 1,234 and 1.234 have two readings. Any other number with a mark, such as 0,25, has only one.
_TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}$")
_ONE_READING = rf"(?m)^(?!{_TWO_READINGS.pattern})[-+−]?\d*+[MARK]\d+([eE].\d*)?$"
# A number with something before or behind it, as in $3, <0.5, 45%, 12 mm or 5 ± 1, but no date.
_QUANTITY = re.compile(
    r"(?P<number>(?:[^\w#]{0,3}|(?:R\$|US\$|USD|EUR|GBP|CHF|kr) ?)\d+(?:[.,' ]\d{3})*(?:[.,]\d+)?)"
    r"(?:[eE][-+]?\d+)?+ ?(?:±.*|(?!.*\d{4})(?P<unit>[^\d\s.,:/_-]\S{0,15}(?: \D{1,3})?))?"
)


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

    The separator, the decimal mark and the header are found from the file. Units are taken off
    the names and never converted. Gaps become NaN, and `x[0]`, `x[1]`, ... become one column `x`
    of shape (N, D). A column that is wholly text is left out, and asking for it raises.
    Whatever is unreadable or ambiguous raises a ValueError that names the line.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "rod.csv")
    ...     _ = path.write_text("Rod test\\nt (s);T [K]\\n0;293,5\\n0,5;#N/A\\n")
    ...     read_csv(path)
    {'t': array([0. , 0.5]), 'T': array([293.5,   nan])}
    """
    try:
        columns = _parse(_read_lines(path))
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
    except MemoryError:
        raise ValueError(f"{os.fspath(path)}: too large for memory; thin or split it") from None
    columns.file = os.fspath(path)
    return columns


def _read_lines(path: str | os.PathLike[str]) -> list[str]:
    too_large = ValueError(
        f"its size is over the limit of {MAX_BYTES // 10**6} MB; keep fewer rows, or read it "
        "yourself and pass the arrays"
    )
    if os.path.getsize(path) > MAX_BYTES:
        raise too_large
    # Digits are ASCII in every common encoding, so a replaced byte matters only in a name.
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        # In blocks, because `read` sets aside as much memory as it is asked for.
        blocks = iter(lambda: file.read(BLOCK), "")
        text = "".join(islice(blocks, MAX_BYTES // BLOCK + 1))
    if len(text) > MAX_BYTES:  # A pipe has no size to ask for.
        raise too_large
    if "\0" in text:
        raise ValueError("not UTF-8 text (UTF-16 or a workbook, perhaps); save it as CSV UTF-8")
    if not text.strip():
        raise ValueError("the file is empty; it needs a header and rows of numbers")
    lines = text.split("\n")
    if len(longest := max(lines, key=len)) > MAX_LINE:
        raise ValueError(
            f"line {lines.index(longest) + 1}: {len(longest):,} characters is over the limit of "
            f"{MAX_LINE:,}; give each variable a column, and each measurement a row"
        )
    return lines


def _parse(text_lines: list[str]) -> Columns:
    separator, header, rows = find_table(text_lines)
    lines: list[int] = []
    all_cells: list[str] = []
    for row in rows:
        lines.append(row.line)
        all_cells += row.cells
    width = len(header.cells)
    if all(map(is_unit, all_cells[:width])):
        del lines[:1], all_cells[:width]
    if not lines:
        raise ValueError(f"no rows of numbers below the header on line {header.line}")
    # Semicolons hint at a language that writes 1.234,5.
    file_marks = _decimal_marks(all_cells) or (set() if separator == ";" else {"."})

    text: dict[str, str] = {}
    labels: list[list[str]] = []
    parts: dict[str, dict[int | None, np.ndarray]] = {}
    for place, (name, index) in enumerate(_headings(header)):
        cells = all_cells[place::width]
        values = [to_float(cell) for cell in cells]
        number = next((row for row, cell in enumerate(cells) if is_number(cell)), None)
        if number is None and None in values and index is None:
            refuse_summary_label(cells, lines)
            _refuse_quantities(name, cells, lines)
            labels.append(cells)
            first = values.index(None)
            text[name] = f"line {lines[first]} has {cells[first][:40]!r}"
        elif name:
            marks = _decimal_marks(cells) or file_marks
            _refuse_bad_cells(name, zip(lines, cells, values, strict=True), marks, header.line)
            parts.setdefault(name, {})[index] = np.array(values, dtype=np.float64)
        # Unnamed whole numbers in front are the index that pandas and R write.
        elif number is not None and (parts or text or not all(map(str.isdigit, cells))):
            raise ValueError(
                f"line {lines[number]}: {cells[number][:40]!r} is in column {place + 1}, which the "
                f"header on line {header.line} does not name; name the column or delete it"
            )
    if not parts:
        detail = next(iter(text.values()), f"the header is on line {header.line}")
        raise ValueError(f"no column of numbers: {detail}; use commas, semicolons, tabs or spaces")
    refuse_summary_values([part for name in parts for part in parts[name].values()], labels, lines)
    columns = Columns({name: _gather(name, components) for name, components in parts.items()})
    columns.text = {name: start for name, start in text.items() if name}
    return columns


def _headings(header: Row) -> list[tuple[str, int | None]]:
    """Return each column's name and component index, which must be whole and not repeat."""
    headings = [parse_heading(cell) for cell in header.cells]
    seen: dict[tuple[str, int | None], int] = {}
    for place, (name, index) in enumerate(headings, start=1):
        if DAMAGED in name:
            raise ValueError(
                f"line {header.line}: the name {name[:40]!r} is damaged, because the file is not "
                "UTF-8; save it as CSV UTF-8"
            )
        if name and seen.setdefault((name, index), place) != place:
            raise ValueError(
                f"line {header.line}: columns {seen[name, index]} and {place} are both named "
                f"{name[:40]!r}; rename one (a unit is no part of the name)"
            )
    return headings


def _refuse_quantities(name: str, cells: list[str], lines: list[int]) -> None:
    """Numbers with a unit or a sign must not be left out as text, though labels like 1a may."""
    found = [match for match in map(_QUANTITY.fullmatch, cells) if match]
    units = {match["unit"] or "" for match in found}
    are_most = 2 * len(found) >= sum(to_float(cell) is None for cell in cells)
    are_labels = len(units) > 1 and all(match["number"].isdigit() for match in found)
    if name and are_most and (all(map(is_unit, units)) or not are_labels):
        cell = found[0][0]
        raise ValueError(
            f"line {lines[cells.index(cell)]}, column {name[:40]!r}: {cell[:40]!r} is a number "
            "with a unit or a sign; save plain numbers, with any unit in the header"
        )


def _decimal_marks(cells: list[str]) -> set[str]:
    """Return the marks that some cell uses as a decimal mark beyond doubt."""
    text = "\n".join(cells)
    marks = [mark for mark in ".," if mark in text]
    return {mark for mark in marks if re.search(_ONE_READING.replace("MARK", mark), text)}


def _refuse_bad_cells(
    name: str, column: Iterable[tuple[int, str, float | None]], marks: set[str], header_line: int
) -> None:
    """A number like 1,234 is accepted only if its mark is the one decimal mark seen around it."""
    for row, (line, cell, value) in enumerate(column):
        if value is None and THOUSANDS.fullmatch(cell):
            fault = "has a thousands separator; save the numbers without one"
        elif value is None or math.isinf(value):
            fault = "is not a number" if value is None else "is infinite"
            fault += "; correct it, or leave the cell empty for a gap"
            if value is None and row == 0:
                fault += f"; put units in brackets; {TITLE_HINT.format(header_line)}"
        elif (match := _TWO_READINGS.match(cell)) and marks != {match[1]}:
            fault = "may have a thousands separator or a decimal mark; "
            fault += f"write {cell.replace(match[1], '')} or {cell}0, whichever is meant"
        else:
            continue
        raise ValueError(f"line {line}, column {name[:40]!r}: {cell[:40]!r} {fault}")


def _gather(name: str, components: dict[int | None, np.ndarray]) -> np.ndarray:
    """Return the column `name`, or the columns `name[0]`, `name[1]`, ... side by side."""
    if set(components) == {None}:
        return components[None]
    if missing := set(range(len(components))) - set(components):
        raise ValueError(
            f"the columns {name[:40]!r} must be numbered from 0, but none is [{min(missing)}]"
        )
    return np.stack([components[index] for index in range(len(components))], axis=1)
