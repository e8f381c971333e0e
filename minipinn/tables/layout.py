"""Find the table in a text file. Its header is the first line that names the data's columns.

Every row below the header must fit it, so a wrong choice ends in an error and not in lost data.
"""

import csv
import re
from collections.abc import Iterator

from minipinn.tables.cells import (
    are_symbols,
    are_units,
    are_words,
    is_number,
    is_unit,
    parse_heading,
    shape,
)

Row = tuple[int, list[str]]  # The line on which a row starts, counted from 1, and its cells.
TOP = 500  # The header is looked for in so many lines, which bounds the cost.
TITLE_HINT = "if line {} is a title and not the header, start it with '# '"
# Spreadsheet errors (#N/A, #DIV/0!, ####) and numbered labels (#1a, #2 repeat) are data.
_HASH_IN_DATA = r"[A-Z]/[A-Z]|NV\b|[^\sa-z!?]+[!?]|(#+|\d+\w?( \w+)?) *[,;\t]"
_COMMENT = re.compile(rf'\s*(#(?!{_HASH_IN_DATA})|%(?![,;\t]))|"[#%] |"?sep=[^"]"?[,;\s]*$')
_KEY = re.compile(r"[^@(\[]*\w ?[:=](\s|$)")  # as in "Rate: 10"
# Between spaces, a unit in brackets and COMSOL's "@ t=0, a=1" belong to the word before them.
_UNIT = r"[(\[][^)\]]{0,30}[)\]]+"
_WORD = re.compile(rf'"[^"]*"|{_UNIT}(?!\S)|\S+(?: +{_UNIT})?(?: @(?: \S+[,;:])* \S+)?')


def possible_separators(lines: list[str]) -> list[str]:
    """Return them in the order to try: first those that part a number from a row's other cells."""
    if declared := re.fullmatch(r'"?sep=([^"])"?[,;\s]*', lines[0]):
        return [declared[1]]
    top = [text for text in lines[:TOP] if text.strip(",;\t ") and not _COMMENT.match(text)]
    parts = lambda mark: any(mark in text and "n" in shape(text.split(mark)) for text in top[-2:])
    # Spaces come last for one column of decimal commas, and for columns lined up by runs of tabs.
    last = ", " if re.search(r"\t\t|^-?\d+,\d[^\t;\n]*$", "\n".join(top), re.MULTILINE) else ","
    return list(dict.fromkeys([*filter(parts, ";\t, "), *last]))


def find_table(lines: list[str], separator: str) -> list[Row]:
    """Return the header, and then the rows of data. Each has one more cell, for any notes."""
    comments = {line: text.strip() for line, text in enumerate(lines, 1) if _COMMENT.match(text)}
    lines = ["" if line in comments else text for line, text in enumerate(lines, 1)]
    start, header = _find_header(list(_split(lines[:TOP], separator)), comments, separator)
    width = max(place for place, cell in enumerate(header, 1) if cell)
    # Loggers repeat the header when they restart.
    rows = [(line, c) for line, c in _split(lines, separator) if line > start and c != header]
    rows = rows[1:] if rows and are_units(rows[0][1]) else rows
    for line, cells in rows:
        if len(cells) < width or any(cells[len(header) :]) or any(map(is_number, cells[width:])):
            fault = f"line {line}: {len(cells)} cell(s), but the header has {width}"
            way_out = "give each row one cell a column, with decimal points between commas"
            raise ValueError(f"{fault}; {way_out}; {TITLE_HINT.format(start)}")
        cells[width:] = [" ".join(cells[width:]).strip()]
    first = shape(rows[-1][1])[0] if rows else "w"
    for line, text in comments.items():
        row = shape(_split_comment(text, separator)) if line > start else ""
        fits = width <= len(row) and len(row.rstrip("-")) <= len(header) and "n" in row[1:]
        # In a column of numbers or dates, "#" hides a row. Among labels it may be part of one.
        if fits and not (first in "nd" and (row[0] == first or text[1:2].isspace())):
            fault = f"{text[:40]!r} starts like a comment but is shaped like data"
            raise ValueError(f"line {line}: {fault}; delete it, or take the {text[0]!r} off")
    if not rows:
        raise ValueError(f"no rows of numbers below the header on line {start}; add some")
    return [(start, [*header[:width], ""]), *rows]


def _find_header(rows: list[Row], comments: dict[int, str], separator: str) -> Row:
    shapes = {line: shape(cells) for line, cells in rows if any(map(is_number, cells))}
    model = max([*shapes.values()][:-4:-1], key=lambda row: row.count("n"), default="")
    noted = [(n, _names_in(text, model, separator)) for n, text in comments.items() if n <= TOP]
    keys = {line for line, cells in rows + noted if _KEY.match(" ".join(cells[:2]))}
    named = sorted((n, c) for n, c in rows + noted if are_words(c) and n not in keys & {*comments})
    # "Rate,10" may be shaped like data, but is a title if an empty line parts it from the names.
    filled = {*comments, *dict(rows)}
    gap = max({*range(named[0][0] if named else 1)} - filled)
    is_data = lambda line: shapes[line] == model and line > gap and line not in keys
    end = next((line for line in shapes if "w" not in shapes[line] or is_data(line)), TOP + 1)
    if not (named := [row for row in named if row[0] < end]):
        raise ValueError(f"no header above line {end}; add names, or start titles with '# '")
    has_symbols = any(are_symbols(c) and not any(map(is_unit, c)) for _, c in named)

    def rank(row: Row) -> tuple[int, ...]:
        line, cells = row
        # Titles fill the first column and pandas leaves it unnamed, so it is not counted.
        own = cells[1 : len(model.rstrip("-")) if line in comments else None]
        names = -1 if model and any(cells[len(model) :]) else sum(map(bool, own))
        if line in comments:  # "# t u" comes before any row, and other comments after them
            return names, 3 if are_symbols(cells) else 1 - are_units(cells), line
        is_phrase = any(" " in parse_heading(cell)[0] for cell in cells)  # as in "Rod test"
        is_apart = len(cells) == 1 and line + 1 not in filled and re.search(r"\W", cells[0])
        is_title = line in keys or is_apart or (is_phrase and has_symbols)
        return names, 0 if is_title or re.match(r"-?\d(?![a-z]{3})", cells[0]) else 2, -line

    line, header = max(named, key=rank)
    below = _split_comment(comments.get(line + 1, ""), separator) if separator != " " else []
    is_rival = 1 < len(below) == len(header) and are_words(below) and not are_units(below)
    if is_rival and " " in header[0] and line not in comments:
        raise ValueError(f"line {line} or {line + 1} could be the header; delete the other")
    return line, header


def _split(lines: list[str], separator: str) -> Iterator[Row]:
    """Yield every row that is not empty."""
    reader = csv.reader((text + "\n" for text in lines), delimiter=separator, skipinitialspace=True)
    found = (_WORD.findall(text) if re.search(r'["(\[@]', text) else text.split() for text in lines)
    words = ([word.strip('"') for word in row] for row in found)
    line = 1
    try:
        for cells in words if separator == " " else reader:
            later_lines = "".join(cells).partition("\n")[2]  # A quoted note may span lines.
            if later_lines and any(map(is_number, re.split(r"[,;\t\n]", later_lines))):
                raise ValueError(f"line {line}: a quotation mark is left open; close it")
            if any(cells := list(map(str.strip, cells))):
                yield line, cells
            line = max(line, reader.line_num) + 1
    except csv.Error:
        fault = f"a cell has over {csv.field_size_limit():,} characters"
        raise ValueError(f"line {line}: {fault}; look for an open quotation mark") from None


def _split_comment(text: str, separator: str) -> list[str]:
    return next(_split([text.lstrip("#% \t")[: csv.field_size_limit() - 1]], separator), (0, []))[1]


def _names_in(comment: str, model: str, separator: str) -> list[str]:
    """np.savetxt lets the header's separator differ from that of its rows of numbers."""
    for mark in separator if model.strip("n-") or " @ " in comment else "\t;, ":
        if len(model.rstrip("-")) <= len(cells := _split_comment(comment, mark)) <= len(model):
            return cells
    return []
