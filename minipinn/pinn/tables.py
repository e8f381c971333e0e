"""Columns of numbers in and out of CSV files, as spreadsheets, loggers and NumPy save them."""

import csv
import math
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from itertools import islice
from keyword import iskeyword
from typing import NoReturn, TextIO
from unicodedata import normalize

import numpy as np

from minipinn.pinn.table_layout import (
    THOUSANDS,
    TITLE_HINT,
    Row,
    find_table,
    is_number,
    is_unit,
    parse_heading,
    to_float,
)
from minipinn.spelling import suggest

MAX_BYTES = 500_000_000
BLOCK = 2**16  # characters

# 1,234 and 1.234 have two readings. Any other number with a mark, such as 0,25, has only one.
_TWO_READINGS = r"[-+−]?[1-9]\d{0,2}[.,]\d{3}$"
_DECIMAL = r"(?m)^(?!" + _TWO_READINGS + r")[-+−]?\d*+[MARK]\d+([eE].\d*)?$"
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)


class _Columns(dict[str, np.ndarray]):
    """A dict of the numeric columns, which can say why a column of text is not among them."""

    file = ""
    text: Mapping[str, str] = {}  # By name, where the column's text starts.

    def __missing__(self, name: str) -> NoReturn:
        if name in self.text:
            raise ValueError(f"{self.file}: column {name!r} holds no numbers: {self.text[name]}.")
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
        raise ValueError(f"{os.fspath(path)}: too large for memory. Thin or split it.") from None
    columns.file = os.fspath(path)
    return columns


def _read_lines(path: str | os.PathLike[str]) -> list[str]:
    too_large = ValueError(f"larger than the limit of {MAX_BYTES // 10**6} MB. Thin or split it.")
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
        raise ValueError("not UTF-8 text (UTF-16 or a workbook, perhaps). Save it as CSV UTF-8.")
    if not text.strip():
        raise ValueError("the file is empty. It needs a header and rows of numbers.")
    return text.split("\n")


def _parse(text_lines: list[str]) -> _Columns:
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
        raise ValueError(f"no rows of numbers below the header on line {header.line}.")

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
                f"{header.line} does not name. Name the column or delete it."
            )
    columns = _Columns({name: _gather(name, components) for name, components in parts.items()})
    columns.text = text
    if not columns:
        detail = next(iter(text.values()), f"the header is on line {header.line}")
        raise ValueError(f"no column of numbers: {detail}. Use commas, semicolons, tabs or spaces.")
    return columns


def _headings(header: Row) -> list[tuple[str, int | None]]:
    """Each column's name and component index, which must not repeat."""
    headings = [parse_heading(cell) for cell in header.cells]
    seen: dict[tuple[str, int | None], int] = {}
    for place, heading in enumerate(headings, start=1):
        if heading[0] and seen.setdefault(heading, place) != place:
            raise ValueError(
                f"line {header.line}: columns {seen[heading]} and {place} are both named "
                f"{heading[0][:40]!r}. Rename one; a unit in brackets is no part of the name."
            )
    return headings


def _refuse_bad_cells(
    name: str, cells: list[str], values: list[float | None], lines: list[int], header_line: int
) -> None:
    for line, cell, value in zip(lines, cells, values, strict=True):
        if value is not None and not math.isinf(value):
            continue
        if value is not None:
            fault = "is infinite. Correct it, or leave the cell empty for a gap."
        elif THOUSANDS.fullmatch(cell):
            fault = "has a thousands separator. Save the numbers without one."
        else:
            fault = "is not a number. Correct it, or leave the cell empty for a gap."
            if line == lines[0]:
                fault += f" Put units in brackets. {TITLE_HINT.format(header_line)}"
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
                    f"decimal mark. Write {cell.replace(mark, '')} or {cell}0, whichever is meant."
                )


def _refuse_summary_row(labels: list[str], lines: list[int]) -> None:
    """A row of totals would pass for a measurement when its label falls in a column of text."""
    if _SUMMARY.fullmatch(labels[-1]) and labels.count(labels[-1]) == 1:
        raise ValueError(
            f"line {lines[-1]}: {labels[-1]!r} marks a summary, not a measurement. Delete the row."
        )


def _gather(name: str, components: dict[int | None, np.ndarray]) -> np.ndarray:
    """The column `name`, or the columns `name[0]`, `name[1]`, ... side by side."""
    if set(components) == {None}:
        return components[None]
    if missing := set(range(len(components))) - set(components):
        raise ValueError(
            f"the columns {name[:40]!r} must be numbered from 0, but none is [{min(missing)}]."
        )
    return np.stack([components[index] for index in range(len(components))], axis=1)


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
    text = columns.text if isinstance(columns, _Columns) else {}
    where = f"{columns.file}: " if isinstance(columns, _Columns) else ""
    headers, wanted = dict.fromkeys([*columns, *text]), dict.fromkeys(names)
    spare = [header for header in headers if header not in wanted]
    owners: dict[str, str] = {}
    for name in wanted:
        fits = [name] if name in headers else [h for h in spare if _alike(str(h), name)]
        if len(fits) > 1:
            raise ValueError(f"{where}columns {fits} all fit {name!r}. Give one that exact name.")
        if fits and owners.setdefault(fits[0], name) != name:
            raise ValueError(
                f"{where}column {fits[0]!r} fits both {owners[fits[0]]!r} and {name!r}. "
                "Give it the exact name of one."
            )
    if isinstance(columns, _Columns):
        for header in owners:
            columns[header]  # Raises for a column of text.
    return {name: header for header, name in owners.items()}


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula, or dropping its leading zeros.

    >>> as_text("=1+1"), as_text("007"), as_text("02-dual-product")
    ("'=1+1", "'007", '02-dual-product')
    """
    return f"'{cell}" if re.match(r"\s*[=+\-@]|0\d+$", cell) else cell


def write_csv(file: str | os.PathLike[str] | TextIO, columns: Mapping[str, np.ndarray]) -> None:
    """Write columns of shape (N,) or (N, D) so that `read_csv` returns the same values.

    >>> import sys
    >>> write_csv(sys.stdout, {"step": np.array([1, 2]), "x": np.array([[0.1, np.nan], [2, 3]])})
    step,x[0],x[1]
    1,0.1,
    2,2.0,3.0
    """
    flat: dict[str, np.ndarray] = {}
    for name, values in columns.items():
        array = np.asarray(values)
        if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
            raise ValueError(
                f"column {name!r} must be real numbers of shape (N,) or (N, D), "
                f"not {array.dtype} of shape {array.shape}."
            )
        array = array.astype(int) if array.dtype == bool else array
        label = "'" + name if re.match(r"\s*[#.\d]", name) else as_text(name)
        if array.ndim == 1:
            flat[label] = array
        else:
            flat.update((f"{label}[{index}]", part) for index, part in enumerate(array.T))
    if len({len(array) for array in flat.values()}) != 1:
        lengths = {name: len(values) for name, values in columns.items()}
        raise ValueError(f"there must be columns, all of one length, but got {lengths}.")

    with ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(open(file, "w", encoding="utf-8", newline=""))
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(flat)
        for row in zip(*(array.tolist() for array in flat.values()), strict=True):
            cells = ["" if math.isnan(value) else str(value) for value in row]
            # An empty row would be skipped on reading, so a row of only gaps spells them out.
            writer.writerow(cells if any(cells) else ["NaN"] * len(cells))
