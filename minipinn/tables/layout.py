"""Find the table in a text file: its separator, its header and its rows of cells.

The guiding rule is that a wrong guess must end in an error, never in lost data. So of two rows
that could be the header the earlier is taken: the other then shows up as a bad cell.
"""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

SEPARATORS = ("\t", ";", ",", " ")
SAMPLE_LINES = 500  # The layout is judged from the top of the file, so its cost is bounded.
GAPS = {"", "NA", "na", "N/A", "n/a"}  # Not "Na", which is sodium; float() knows "NaN".
GAPS |= {"#N/A", "#NV", "#N/D", "#N/B", "#I/T"}  # Excel's, which it translates.
TITLE_HINT = "if line {} is a title and not the header, start it with '# '"

THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([\s,.'’]\d{3})+([.,]\d+)?")
_STARTS_AS_NUMBER = re.compile(r"[-+−]?[.,]?\d(?!/[^\d])")  # "1/s" does not.
# Spreadsheet errors (#N/A, #DIV/0!, ####) and labels (#1) start with "#" too, and are data.
_COMMENT = re.compile(r'\s*#(?![A-Z]/[A-Z]|NV\b|[^\sa-z!?]+[!?]|[A-Z#\d]+ *[,;\t])|"# ')
_WORD = re.compile(r'"[^"]*"|[(\[][^)\]]{0,30}[)\]](?!\S)|\S+(?: +[(\[][^)\]]{0,30}[)\]]+)?')
# A name, then perhaps a component's index, then perhaps a unit: "x[0] (m)".
_HEADING = re.compile(r"([^(\[]++)(?:(?<! )\[(\d{1,9})\])?\s*(?:[(\[].*[)\]])?", re.DOTALL)
_SYMBOL = re.compile(r"[^\W\d](\d|_\w+)?")
# Tonne and tesla are left out: a row "t,T" is far more likely to be the header.
_UNIT_WORD = re.compile(
    r"[pnuµμmcdhkMG]?(m|s|g|K|A|V|W|J|N|Pa|Hz|mol|L|l|S|F|C|Ω|[Oo]hm|bar|rad|eV|Wh|M|Nm)|[mµμn]T"
    r"|(?i:h|hr|min|m?sec|deg[CFK]?|rpm|psi|atm|pp[mb]|dB|ft|in|lbf?|RH|au|celsius|kelvin"
    r"|(second|minute|hour|day|year|met(er|re)|degree|volt|amp|watt|count)s?"
    r"|yy|yyyy|mm|dd|hh|ss|UTC|TS|RN|text)"
)


class Row(NamedTuple):
    """The cells of one row, and the line of the file on which it starts, counted from 1."""

    line: int
    cells: list[str]


def to_float(cell: str) -> float | None:
    """The value of a cell: NaN for a gap and None for text.

    >>> [to_float(cell) for cell in ["−1,5", "#N/A", "probe 2"]]
    [-1.5, nan, None]
    """
    if cell in GAPS:
        return math.nan
    try:
        # Python would read the label "1_2" as twelve.
        return None if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    """Whether a cell is meant as a number, even one that will be refused."""
    value = to_float(cell)
    return bool(THOUSANDS.fullmatch(cell)) if value is None else not math.isnan(value)


def is_unit(cell: str) -> bool:
    """Whether a cell is a unit, and so cannot be a measurement gone wrong.

    >>> [is_unit(cell) for cell in ["W/m²", "[anything]", "-", "ERR", "3 m"]]
    [True, True, True, False, False]
    """
    if _STARTS_AS_NUMBER.match(cell) or re.match(r"\([\d.,]+\)", cell):  # (1.5) may be −1.5.
        return False
    if cell.startswith(("(", "[")) or cell in ("", "-", "–", "%", "‰", "°", "℃", "\ufffd"):
        return True
    words = re.findall(r"[^\W\d²³¹]+", cell)
    # "N/A" is a gap, and not newtons per ampere.
    return bool(words) and cell not in GAPS and all(map(_UNIT_WORD.fullmatch, words))


def parse_heading(cell: str) -> tuple[str, int | None]:
    """The name in a header's cell, without its unit, and the index if it is a component.

    >>> parse_heading("T [°C]"), parse_heading("x[1] (m)"), parse_heading("t / s")
    (('T', None), ('x', 1), ('t', None))
    """
    cell = re.sub(r"^'(?=[\W\d])|^Unnamed: \d+$", "", cell)  # Left by write_csv and by pandas.
    quantity, slash, unit = cell.partition(" / ")
    cell = quantity if slash and is_unit(unit) else cell
    match = _HEADING.fullmatch(cell)
    if match is None:
        return cell, None
    return match[1].strip(), int(match[2]) if match[2] else None


def find_table(lines: list[str]) -> tuple[str, Row, Iterator[Row]]:
    """The separator, the header, and the rows below it, each as long as the header.

    >>> separator, header, rows = find_table(["Rod test", "t;u", "", "0;1,5"])
    >>> separator, header, list(rows)
    (';', Row(line=2, cells=['t', 'u']), [Row(line=4, cells=['0', '1,5'])])
    """
    top = lines[:SAMPLE_LINES]
    if declared := re.fullmatch(r'"?sep=([^"])"?[,;\s]*', top[0]):
        separator, top[0] = declared[1], ""
    else:
        separator = max(SEPARATORS, key=lambda candidate: _merit(top, candidate))
    sample = list(_check_quotes(_split(top, separator)))
    header = _find_header(top, sample)
    if header is None:
        where = f" above line {sample[0].line}" if sample else ""
        raise ValueError(
            f"no header{where}; put a row of names, such as 't,u', above the numbers, "
            "and start any title that holds a number with '# '"
        )
    rows = _fit_to_header(_check_quotes(_split(lines, separator)), header)
    return separator, Row(header.line, header.cells[: _reach(header.cells) + 1]), rows


def _split(lines: list[str], separator: str) -> Iterator[Row]:
    """Every row that is neither empty nor a comment."""
    kept = ("" if "#" in line and _COMMENT.match(line) else line for line in lines)
    if separator == " ":
        for number, line in enumerate(kept, start=1):
            if words := _WORD.findall(line):
                yield Row(number, [word.strip('"') for word in words])
        return
    reader = csv.reader((line + "\n" for line in kept), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for padded in reader:
            if any(cells := [cell.strip() for cell in padded]):
                yield Row(number, cells)
            number = reader.line_num + 1  # A quoted cell may span lines.
    except csv.Error:
        raise ValueError(
            f"line {number}: a cell has over {csv.field_size_limit():,} characters; look for a "
            "quotation mark that is left open"
        ) from None


def _check_quotes(rows: Iterable[Row]) -> Iterator[Row]:
    """Pass rows on, unless a stray quotation mark has swallowed later numbers into one cell."""
    for row in rows:
        later_lines = "".join(row.cells).partition("\n")[2]
        if later_lines and any(map(is_number, re.split(r"[,;\t\n]", later_lines))):
            raise ValueError(f"line {row.line}: a quotation mark is left open; close or remove it")
        yield row


def _fit_to_header(rows: Iterable[Row], header: Row) -> Iterator[Row]:
    """The rows below the header. Unnamed columns at the end hold only notes, and may come and go.

    They are joined into one, since padding each row to a very wide header would fill the memory.
    """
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


def _reach(cells: list[str]) -> int:
    """The length of a row without the empty cells at its end."""
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def _typical(rows: list[Row]) -> list[list[str]]:
    """A few rows of data. They are taken from the end, since metadata holds numbers too."""
    numeric = [cells for _, cells in rows if any(map(is_number, cells))]
    return numeric[-3:] or [cells for _, cells in rows[-1:]]


def _merit(lines: list[str], separator: str) -> tuple[int, ...]:
    """How well a separator explains the lines, as a key to sort by."""
    try:
        rows = list(_split(lines, separator))
    except ValueError:
        return (-1,)
    data, header = _typical(rows), _find_header(lines, rows)
    width = max(map(len, data), default=0)
    if width < 2 and separator in "\t;":  # Or the two numbers "1,5" would pass as one.
        return (-1,)
    named = _reach(header.cells) if header else 0
    fits = header is not None and all(
        _reach(cells) <= len(header.cells) and named <= len(cells)
        for line, cells in rows
        if line > header.line
    )
    if header and separator == " ":
        fits &= not any(re.search(r"[,;\s]", parse_heading(cell)[0]) for cell in header.cells)
    numbers = "".join(cell for cells in data for cell in cells if is_number(cell))
    digits = sum(map(str.isdigit, numbers))
    return digits > 0, fits, digits, width


def _is_plain_data(cells: list[str]) -> bool:
    """Whether a row holds numbers, and beside them only gaps, dates and the like."""
    no_words = all(_STARTS_AS_NUMBER.match(cell) or to_float(cell) is not None for cell in cells)
    return no_words and any(map(is_number, cells))


def _are_symbols(cells: list[str]) -> bool:
    """Whether the cells are names such as t, x1 or u_0, which no title is made of."""
    names = [parse_heading(cell)[0] for cell in cells if cell]
    return all(map(_SYMBOL.fullmatch, names)) and not all(map(is_unit, cells))


def _commented_headers(lines: list[str], widths: set[int]) -> Iterator[Row]:
    """The comments with one name a column. np.savetxt lets their separator differ."""
    for number, line in enumerate(lines, start=1):
        if _COMMENT.match(line):
            text = line.lstrip("# \t")[: csv.field_size_limit() - 1]
            splits = (row.cells for mark in SEPARATORS for row in _split([text], mark))
            if cells := next((cells for cells in splits if len(cells) in widths), None):
                yield Row(number, cells)


def _is_metadata(cells: list[str]) -> bool:
    """Whether a row has the form "key: value"."""
    names = (parse_heading(cell)[0] for cell in cells if ":" in cell or "=" in cell)
    return any(re.search(r"\w ?[:=](\s|$)", name) for name in names)


def _could_be_names(row: Row) -> bool:
    """Whether a row has some text and no numbers."""
    return not any(map(is_number, row.cells)) and None in map(to_float, row.cells)


def _find_header(lines: list[str], rows: list[Row]) -> Row | None:
    """The row or comment above the data that is most like a header."""
    data = _typical(rows)
    width = max(map(len, data), default=0)
    above = list(takewhile(lambda row: not _is_plain_data(row.cells), rows))
    end = rows[len(above)].line - 1 if len(above) < len(rows) else len(lines)
    plain = list(filter(_could_be_names, above))
    comments = list(filter(_could_be_names, _commented_headers(lines[:end], set(map(len, data)))))
    # Titles fill the first column and pandas leaves it unnamed, so it tells nothing.
    used = {place for cells in data for place, cell in enumerate(cells) if cell} - {0}

    def coverage(row: Row) -> tuple[int, ...]:
        named = sum(1 for place, cell in enumerate(row.cells) if cell and place in used)
        reach = _reach(row.cells)
        return reach <= width, named, reach > 1, not _is_metadata(row.cells)

    # Of equals, `max` keeps the first. So the order of preference is: a comment like "# t u",
    # plain rows from the top, other comments from the bottom, and last what may be units or data.
    candidates = [row for row in comments if _are_symbols(row.cells)] + plain + comments[::-1]
    candidates.sort(key=lambda row: row not in plain and all(map(is_unit, row.cells)))
    if comments:
        candidates.sort(key=lambda row: bool(_STARTS_AS_NUMBER.match(row.cells[0])))
    header = max(candidates, key=coverage, default=None)
    if header is None:
        return None

    # "Cooling test, run A" covers two columns as well as "t,T" does, but reads as a title.
    if any(" " in parse_heading(cell)[0] for cell in header.cells):
        best = coverage(header)
        rivals = (row for row in plain if coverage(row) == best)
        header = next((row for row in rivals if _are_symbols(row.cells)), header)

    # Straight under a full row of data, a row without numbers is bad data and no header.
    previous = next((cells for line, cells in above if line == header.line - 1), [])
    is_full = _reach(previous) == _reach(header.cells) and not _is_metadata(previous)
    is_title = any(
        to_float(cell) is None and is_number(below)  # A word, in a column of numbers.
        for cells in data[-1:]
        for cell, below in zip(previous, cells, strict=False)
    )
    return None if is_full and any(map(is_number, previous)) and not is_title else header
