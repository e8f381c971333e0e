"""Read columns of numbers from CSV files, as spreadsheets, loggers and NumPy save them."""

import math
import os
import re
from collections.abc import Mapping
from itertools import islice
from typing import NoReturn

import numpy as np

from minipinn.spelling import suggest
from minipinn.tables.layout import (
    THOUSANDS,
    TITLE_HINT,
    Row,
    find_table,
    is_number,
    is_unit,
    parse_heading,
    to_float,
)

MAX_BYTES = 500_000_000
MAX_LINE = 1_000_000  # characters: 40,000 columns at full precision
BLOCK = 2**16  # characters

# 1,234 and 1.234 have two readings. Any other number with a mark, such as 0,25, has only one.
_TWO_READINGS = r"[-+−]?[1-9]\d{0,2}[.,]\d{3}$"
_DECIMAL = r"(?m)^(?!" + _TWO_READINGS + r")[-+−]?\d*+[MARK]\d+([eE].\d*)?$"
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)


class Columns(dict[str, np.ndarray]):
    """A dict of the numeric columns, which can say why a column of text is not among them."""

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
    # Digits are ASCII in every common encoding, so a replaced byte costs at most a "°" or a "µ".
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
    table = [all_cells[place::width] for place in range(width)]
    if lines and all(is_unit(cells[0]) for cells in table):
        del lines[0]
        for cells in table:
            del cells[0]
    if not lines:
        raise ValueError(f"no rows of numbers below the header on line {header.line}")

    file_marks = {mark for cells in table for mark in _decimal_marks(cells)}
    if not file_marks and separator != ";":  # Semicolons hint at a language that writes 1.234,5.
        file_marks = {"."}

    text: dict[str, str] = {}
    parts: dict[str, dict[int | None, np.ndarray]] = {}
    for place, ((name, index), cells) in enumerate(zip(_headings(header), table, strict=True)):
        values = [to_float(cell) for cell in cells]
        if None in values and not any(map(is_number, cells)) and index is None:
            _refuse_summary_row(cells, lines)
            if name:
                first = values.index(None)
                text[name] = f"line {lines[first]} has {cells[first][:40]!r}"
        elif name:
            _refuse_bad_cells(name[:40], cells, values, lines, header.line)
            _refuse_two_readings(name[:40], cells, lines, _decimal_marks(cells) or file_marks)
            parts.setdefault(name, {})[index] = np.array(values, dtype=np.float64)
        elif not (parts or text) and all(map(str.isdigit, cells)):
            continue  # Unnamed row numbers in front are the index that pandas and R write.
        elif any(map(is_number, cells)):
            line, cell = next(pair for pair in zip(lines, cells, strict=True) if is_number(pair[1]))
            raise ValueError(
                f"line {line}: {cell[:40]!r} is in column {place + 1}, which the header on line "
                f"{header.line} does not name; name the column or delete it"
            )
    columns = Columns({name: _gather(name, components) for name, components in parts.items()})
    columns.text = text
    if not columns:
        detail = next(iter(text.values()), f"the header is on line {header.line}")
        raise ValueError(f"no column of numbers: {detail}; use commas, semicolons, tabs or spaces")
    return columns


def _headings(header: Row) -> list[tuple[str, int | None]]:
    """Each column's name and component index, which must not repeat."""
    headings = [parse_heading(cell) for cell in header.cells]
    seen: dict[tuple[str, int | None], int] = {}
    for place, heading in enumerate(headings, start=1):
        if heading[0] and seen.setdefault(heading, place) != place:
            raise ValueError(
                f"line {header.line}: columns {seen[heading]} and {place} are both named "
                f"{heading[0][:40]!r}; rename one (a unit is no part of the name)"
            )
    return headings


def _refuse_bad_cells(
    name: str, cells: list[str], values: list[float | None], lines: list[int], header_line: int
) -> None:
    for line, cell, value in zip(lines, cells, values, strict=True):
        if value is not None and not math.isinf(value):
            continue
        if value is not None:
            fault = "is infinite; correct it, or leave the cell empty for a gap"
        elif THOUSANDS.fullmatch(cell):
            fault = "has a thousands separator; save the numbers without one"
        else:
            fault = "is not a number; correct it, or leave the cell empty for a gap"
            if line == lines[0]:
                fault += f"; put units in brackets; {TITLE_HINT.format(header_line)}"
        raise ValueError(f"line {line}, column {name!r}: {cell[:40]!r} {fault}")


def _decimal_marks(cells: list[str]) -> set[str]:
    """The marks that some cell uses as a decimal mark beyond doubt."""
    text = "\n".join(cells)
    return {m for m in ".," if m in text and re.search(_DECIMAL.replace("MARK", m), text)}


def _refuse_two_readings(name: str, cells: list[str], lines: list[int], marks: set[str]) -> None:
    """Accept a number like 1,234 only if its mark is the one decimal mark seen around it."""
    for mark in ".,":
        if marks == {mark}:
            continue
        for line, cell in zip(lines, cells, strict=True):
            if mark in cell and re.match(_TWO_READINGS, cell):
                raise ValueError(
                    f"line {line}, column {name!r}: {cell!r} may have a thousands separator or a "
                    f"decimal mark; write {cell.replace(mark, '')} or {cell}0, whichever is meant"
                )


def _refuse_summary_row(labels: list[str], lines: list[int]) -> None:
    """A row of totals would pass for a measurement when its label falls in a column of text."""
    if _SUMMARY.fullmatch(labels[-1]) and labels.count(labels[-1]) == 1:
        raise ValueError(
            f"line {lines[-1]}: {labels[-1]!r} marks a summary, not a measurement; delete the row"
        )


def _gather(name: str, components: dict[int | None, np.ndarray]) -> np.ndarray:
    """The column `name`, or the columns `name[0]`, `name[1]`, ... side by side."""
    if set(components) == {None}:
        return components[None]
    if missing := set(range(len(components))) - set(components):
        raise ValueError(
            f"the columns {name[:40]!r} must be numbered from 0, but none is [{min(missing)}]"
        )
    return np.stack([components[index] for index in range(len(components))], axis=1)
