"""Find the table in a text file: its separator, its header and its rows of cells.

A wrong guess must end in an error, never in lost data. So of two rows that could be the header
the earlier is taken, and the other then shows up as a bad cell.
"""

import csv
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from minipinn.tables.cells import is_number, is_unit, parse_heading, to_float

SEPARATORS = ("\t", ";", ",", " ")
MAX_TOP_LINES = 500  # The layout is judged from the top of the file, so its cost is bounded.
TITLE_HINT = "if line {} is a title and not the header, start it with '# '"

_COMMENT = re.compile(r'\s*(#|%(?![,;\t]))|"[#%] ')
# Spreadsheet errors (#N/A, #DIV/0!, ####) and numbered labels (#1a, #2 repeat) are data.
_HASH_IN_DATA = re.compile(r"\s*#([A-Z]/[A-Z]|NV\b|[^\sa-z!?]+[!?]|(#+|\d+\w?( \w+)?) *[,;\t])")
# Between spaces, a unit in brackets and COMSOL's "@ t=0" belong to the word before them.
_UNIT = r"[(\[][^)\]]{0,30}[)\]]+"
_WORD = re.compile(rf'"[^"]*"|{_UNIT}(?!\S)|\S+(?: +{_UNIT})?(?: @(?: \S+[,;:])* \S+)?')


class Row(NamedTuple):
    """A row has its cells, and the line of the file on which it starts, counted from 1."""

    line: int
    cells: list[str]


def find_table(lines: list[str]) -> tuple[str, Row, Iterator[Row]]:
    """Return the separator, the header, and the rows below it, each as long as the header.

    >>> separator, header, rows = find_table(["Rod test", "t;u", "", "0;1,5"])
    >>> separator, header, list(rows)
    (';', Row(line=2, cells=['t', 'u']), [Row(line=4, cells=['0', '1,5'])])
    """
    lines, comments = _lift_comments(lines)
    top = lines[:MAX_TOP_LINES]
    if declared := re.fullmatch(r'"?sep=([^"])"?[,;\s]*', top[0]):
        separator, top[0] = declared[1], ""
    else:
        separator = max(SEPARATORS, key=lambda candidate: _merit(top, comments, candidate))
    sample = list(_split(top, separator))
    header = _find_header(sample, comments)
    if header is None:
        where = f" above line {sample[0].line}" if sample else ""
        raise ValueError(
            f"no header{where}; put a row of names, such as 't,u', above the numbers, "
            "and start any title that holds a number with '# '"
        )
    _refuse_data_in_comments(comments, separator, header, _model(sample))
    rows = _fit_to_header(_split(lines, separator), header)
    return separator, Row(header.line, header.cells[: _reach(header.cells) + 1]), rows


def _lift_comments(lines: list[str]) -> tuple[list[str], dict[int, str]]:
    """Return the lines with each comment emptied, and the comments by the number of their line."""
    kept, comments = list(lines), {}
    for number, line in enumerate(lines, start=1):
        if _COMMENT.match(line) and not _HASH_IN_DATA.match(line):
            kept[number - 1], comments[number] = "", line.strip()[: csv.field_size_limit() - 1]
    return kept, comments


def _split(lines: list[str], separator: str) -> Iterator[Row]:
    """Yield every row that is not empty."""
    if separator == " ":
        for number, line in enumerate(lines, start=1):
            if words := _WORD.findall(line):
                yield Row(number, [word.strip('"') for word in words])
        return
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            later_lines = "".join(cells).partition("\n")[2]  # A quoted note may span lines.
            if later_lines and any(map(is_number, re.split(r"[,;\t\n]", later_lines))):
                raise ValueError(f"line {number}: a quotation mark is left open; close it")
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(number, cells)
            number = reader.line_num + 1
    except csv.Error:
        raise ValueError(
            f"line {number}: a cell has over {csv.field_size_limit():,} characters; look for a "
            "quotation mark that is left open"
        ) from None


def _split_comment(comment: str, separator: str) -> list[str]:
    return next(_split([comment.lstrip("#% \t")], separator), Row(0, [])).cells


def _reach(cells: list[str]) -> int:
    """Return the length of a row without the empty cells at its end."""
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def _model(rows: list[Row]) -> list[str]:
    """Pick a full row of data. It is taken from the end, since titles hold numbers too."""
    numeric = [cells for _, cells in rows if any(map(is_number, cells))]
    last = numeric[-3:] or [cells for _, cells in rows[-1:]]
    return max(reversed(last), key=lambda cells: sum(map(is_number, cells)), default=[""])


def _merit(top: list[str], comments: dict[int, str], separator: str) -> tuple[int, ...]:
    """Score a separator: it should uncover numbers, in rows that are as wide as their header."""
    try:
        rows = list(_split(top, separator))
    except ValueError:
        return (False, True)  # If no other separator finds a number, report the quotation mark.
    model, header = _model(rows), _find_header(rows, comments) or Row(0, [])
    if len(model) < 2 and separator in "\t;":  # Or the two numbers "1,5" would pass as one.
        return ()
    fits = all(_fits(cells, header) for line, cells in rows if line > header.line)
    # A name that holds another separator is probably several names.
    foreign = "[,;\t]" if separator == " " or len(model) < 2 else "[;\t]"
    fits = fits and not re.search(foreign, "".join(_names(header.cells)))
    digits = sum(map(str.isdigit, "".join(filter(is_number, model))))
    return digits > 0, fits, digits, len(model)


def _fits(cells: list[str], header: Row) -> bool:
    """Say whether a row has a cell under each name, and nothing beyond the header's end."""
    return _reach(cells) <= len(header.cells) and not any(header.cells[len(cells) :])


def _names(cells: list[str]) -> list[str]:
    return [parse_heading(cell)[0] for cell in cells if cell]


def _is_figure(cell: str) -> bool:
    """Say whether a cell is a number, or digits and signs as in a date."""
    return is_number(cell) or bool(re.fullmatch(r"[-+−]?\d[\d\W]*", cell))


def _is_plain_data(cells: list[str]) -> bool:
    return any(map(is_number, cells)) and all(map(_is_figure, filter(None, cells)))


def _could_be_names(cells: list[str]) -> bool:
    has_text = None in map(to_float, cells)
    return has_text and not _is_figure(cells[0]) and not any(map(is_number, cells))


def _are_units(row: Row) -> bool:
    return all(map(is_unit, row.cells))


def _are_symbols(row: Row) -> bool:
    """Say whether a row holds names such as t, x1 or u_0, which no title is made of."""
    short = all(re.fullmatch(r"[^\W\d](\d|_\w+)?", name) for name in _names(row.cells))
    return short and not _are_units(row)


def _is_key_and_value(cells: list[str]) -> bool:
    return any(re.search(r"^[^@]*\w ?[:=](\s|$)", name) for name in _names(cells[:2]))


def _commented_names(comments: dict[int, str], end: int, model: list[str]) -> Iterator[Row]:
    """Yield the comments above line `end` that have one name a column, the lowest first."""
    widths = range(_reach(model), len(model) + 1)
    for line in reversed(list(takewhile(lambda line: line < end, comments))):
        # np.savetxt lets the header's separator differ from the numbers'.
        # COMSOL aligns names with spaces, and "u @ t=0, a=1" is one of them.
        separators = [" "] if "  " in comments[line] and " @ " in comments[line] else SEPARATORS
        splits = (_split_comment(comments[line], separator) for separator in separators)
        cells = next((cells for cells in splits if len(cells) in widths), [])
        if _could_be_names(cells) and not _is_key_and_value(cells):
            yield Row(line, cells)


def _find_header(rows: list[Row], comments: dict[int, str]) -> Row | None:
    """Return the row or comment above the data that names most of its columns."""
    model = _model(rows)
    above = list(takewhile(lambda row: not _is_plain_data(row.cells), rows))
    end = rows[len(above)].line if len(above) < len(rows) else MAX_TOP_LINES
    plain = [row for row in above if _could_be_names(row.cells)]
    commented = sorted(_commented_names(comments, end, model), key=_are_units)

    def coverage(row: Row) -> tuple[int, ...]:
        # Titles fill the first column and pandas leaves it unnamed, so it tells nothing.
        named = sum(map(bool, row.cells[1 : len(model)]))
        return _reach(row.cells) <= len(model), named, not _is_key_and_value(row.cells)

    # Of equals, `max` keeps the first: a comment like "# t u", a plain row, or any other comment.
    candidates = [*filter(_are_symbols, commented), *plain, *commented]
    if not candidates:
        return None
    header = max(candidates, key=coverage)
    if " " in "".join(_names(header.cells)):  # "Rod test, run A" gives way to "t,T".
        best = coverage(header)
        rivals = (row for row in plain if coverage(row) == best and _are_symbols(row))
        header = next((row for row in rivals if not any(map(is_unit, row.cells))), header)
    # Straight under a row of data, a row without numbers is bad data and no header.
    previous = next((cells for line, cells in above if line == header.line - 1), [])
    numbers = list(map(is_number, previous))
    is_data = any(numbers) and numbers == list(map(is_number, model))
    return None if is_data and not _is_key_and_value(previous) else header


def _refuse_data_in_comments(
    comments: dict[int, str], separator: str, header: Row, model: list[str]
) -> None:
    """In a column of numbers or dates, "#" hides a row. Among labels it may be part of one."""
    for line, comment in comments.items():
        cells = _split_comment(comment, separator) if line > header.line else []
        if not any(map(is_number, cells[1:])) or not _fits(cells, header):
            continue
        if not (_is_figure(model[0]) and (_is_figure(cells[0]) or comment[1].isspace())):
            raise ValueError(
                f"line {line}: {comment[:40]!r} starts like a comment but is shaped like data; "
                f"delete the line, or take the {comment[0]!r} off its label"
            )


def _fit_to_header(rows: Iterator[Row], header: Row) -> Iterator[Row]:
    """Yield the rows below the header, with any unnamed notes at their end joined in one cell."""
    width, named = len(header.cells), _reach(header.cells)
    for line, cells in rows:
        if line <= header.line or cells == header.cells:  # Loggers repeat it when they restart.
            continue
        notes = cells[named:]
        if len(cells) < named or any(cells[width:]) or any(map(is_number, notes)):
            raise ValueError(
                f"line {line}: {len(cells)} cell(s), starting with {cells[0][:40]!r}, but the "
                f"header on line {header.line} has {named}; give each row one cell a column, "
                f"with decimal points if commas separate them; {TITLE_HINT.format(header.line)}"
            )
        cells[named:] = [" ".join(notes).strip()] if width > named else []
        yield Row(line, cells)
