"""Find the table in a text file. Its header is the first line that names the data's columns.

Every row below the header must fit it, so a wrong choice ends in an error and not in lost data.
"""

import csv
import re
from collections.abc import Iterator

from minipinn.tables.cells import is_number, is_unit, parse_heading, shape, to_float

Row = tuple[int, list[str]]  # The line on which a row starts, counted from 1, and its cells.
MAX_TOP_LINES = 500  # The layout is judged from the top of the file, so its cost is bounded.
TITLE_HINT = "if line {} is a title and not the header, start it with '# '"
# Spreadsheet errors (#N/A, #DIV/0!, ####) and numbered labels (#1a, #2 repeat) are data.
_HASH_IN_DATA = r"[A-Z]/[A-Z]|NV\b|[^\sa-z!?]+[!?]|(#+|\d+\w?( \w+)?) *[,;\t]"
_COMMENT = re.compile(rf'\s*(#(?!{_HASH_IN_DATA})|%(?![,;\t]))|"[#%] ')
# Between spaces, a unit in brackets and COMSOL's "@ t=0, a=1" belong to the word before them.
_UNIT = r"[(\[][^)\]]{0,30}[)\]]+"
_WORD = re.compile(rf'"[^"]*"|{_UNIT}(?!\S)|\S+(?: +{_UNIT})?(?: @(?: \S+[,;:])* \S+)?')


def find_table(lines: list[str]) -> tuple[str, Row, list[int], list[list[str]]]:
    """Return the separator, the header, the lines of the data, and its cells by column."""
    comments = {line: text.strip() for line, text in enumerate(lines, 1) if _COMMENT.match(text)}
    lines = ["" if line in comments else text for line, text in enumerate(lines, 1)]
    top, separators = lines[:MAX_TOP_LINES], ",;\t "
    if declared := re.fullmatch(r'"?sep=([^"])"?[,;\s]*', top[0]):
        separators, top[0] = declared[1], ""
    separator = max(separators, key=lambda candidate: _merit(top, comments, candidate))
    model, (start, header) = _find_header(list(_split(top, separator)), comments)
    if not header:
        raise ValueError(f"no header above line {start}; add names, or start titles with '# '")
    width = max(place for place, cell in enumerate(header, 1) if cell)
    first = shape(model)[0]
    for line, text in comments.items():
        cells = _split_comment(text, separator) if line > start else []
        is_next = line == start + 1 and start not in comments and separator != " "
        if is_next and 1 < len(cells) == len(header) and _are_names(cells) and " " in header[0]:
            raise ValueError(f"line {start} or {line} could be the header; delete the other")
        row = shape(cells)
        fits = width <= len(row) and len(row.rstrip("-")) <= len(header)
        # In a column of numbers or dates, "#" hides a row. Among labels it may be part of one.
        is_hidden = first in "nd" and (row[:1] == first or text[1:2].isspace())
        if fits and "n" in row[1:] and not is_hidden:
            fault = f"{text[:40]!r} starts like a comment but is shaped like data"
            raise ValueError(f"line {line}: {fault}; delete it, or take the {text[0]!r} off")
    kept, table = [], []
    for line, cells in _split(lines, separator):
        if line > start and cells != header:  # Loggers repeat it when they restart.
            notes = cells[width:]  # They are joined, so that every row is of one length.
            is_long = notes and (any(cells[len(header) :]) or any(map(is_number, notes)))
            if len(cells) < width or is_long:
                fault = f"line {line}: {len(cells)} cell(s), but the header has {width}"
                way_out = "give each row one cell a column, with decimal points between commas"
                raise ValueError(f"{fault}; {way_out}; {TITLE_HINT.format(start)}")
            kept.append(line)
            table += [*cells[:width], " ".join(notes).strip()]
    if all(map(is_unit, table[: width + 1])):
        del kept[:1], table[: width + 1]
    if not kept:
        raise ValueError(f"no rows of numbers below the header on line {start}; add some")
    columns = [table[place :: width + 1] for place in range(width + 1)]
    return separator, (start, [*header[:width], ""]), kept, columns


def _merit(top: list[str], comments: dict[int, str], separator: str) -> tuple[int, ...]:
    """The right separator uncovers numbers, in rows that fit a header with no other separator."""
    try:
        model, (line, header) = _find_header(rows := list(_split(top, separator)), comments)
    except ValueError:
        return False, True  # If no other separator finds a number, this fault is reported.
    if len(model) < 2 and separator in ";\t":  # Or the two numbers "1,5" would pass as one.
        return ()
    below = [cells for n, cells in rows if n > line] or [model]
    fits = not any(header[min(map(len, below)) :]) and not any(any(c[len(header) :]) for c in below)
    left = comments.get(line, top[line - 1]) if header and separator == " " else "".join(header)
    is_split = not re.search("[,;\t]" if separator == " " else "[;\t]", left)
    digits = sum(map(str.isdigit, "".join(c for c in model if to_float(c) is not None)))
    return "n" in shape(model), fits and is_split, digits, shape(model).count("n"), fits


def _find_header(rows: list[Row], comments: dict[int, str]) -> tuple[list[str], Row]:
    """Return a model row of data, and the header, which has no cells if there is none."""
    model, titles, end = _start_of_data(rows, comments)
    noted = [(n, _names_in(comments[n], model)) for n in range(end - 1, 0, -1) if n in comments]
    noted = sorted((row for row in noted if row[1]), key=lambda row: all(map(is_unit, row[1])))
    plain = [(line, cells) for line, cells in rows if line < end and _are_words(cells)]
    # Under a comment of names, "1.2.3" or "1s" starts a bad row, though "2theta" is a name.
    plain = [row for row in plain if not (noted and re.match(r"-?\d(?![a-z]{3})", row[1][0]))]

    def count_names(row: Row) -> tuple[int, ...]:
        # Titles fill the first column and pandas leaves it unnamed, so it is not counted.
        names = row[1][1 : len(shape(model).rstrip("-")) if row[0] in comments else None]
        is_title = _is_key(row[1]) or (row[0] < titles and len(row[1]) == 1 and " " in row[1][0])
        return not any(row[1][len(model) :]), sum(map(bool, names)), not is_title

    found = [row for row in noted if _are_symbols(row[1])] + plain + noted
    header = max(found, key=count_names, default=(end, []))
    if any(" " in parse_heading(cell)[0] for cell in header[1]):  # "Rod test" gives way to "u".
        rivals = (row for row in plain if _are_symbols(row[1]) and not any(map(is_unit, row[1])))
        header = max([*rivals, header], key=count_names)
    return model, header


def _start_of_data(rows: list[Row], comments: dict[int, str]) -> tuple[list[str], int, int]:
    """Return a model row of data, the last line of the titles, and the first of the data."""
    numeric = [row for row in rows if any(map(is_number, row[1]))]
    last = [cells for _, cells in numeric[:-4:-1] or rows[-1:]]  # since titles hold numbers too
    model = max(last, key=lambda cells: shape(cells).count("n"), default=[""])
    # "Rate,10" may look like data, but is a title if an empty line and words follow its block.
    gap, (line, after) = next((x for x in enumerate(rows, 1) if x[1][0] > x[0]), (0, (0, [])))
    is_noted = gap > 1 and gap not in comments and line - 1 in comments
    titles = gap if is_noted or _are_words(after) else 0
    usual = shape(model)
    alike = {n for n, c in numeric if n > titles and shape(c) == usual and not _is_key(c)}
    lines = (n for n, cells in numeric if n in alike or "w" not in shape(cells))
    return model, titles, next(lines, MAX_TOP_LINES + 1)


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


def _names_in(comment: str, model: list[str]) -> list[str]:
    """np.savetxt lets the header's separator differ from the data's, and COMSOL's is spaces."""
    for separator in " " if "  " in comment and " @ " in comment else "\t;, ":
        cells = _split_comment(comment, separator)
        if len(cells) <= len(model) and not any(model[len(cells) :]):
            return cells if _are_words(cells) and not _is_key(cells) else []
    return []


def _are_words(cells: list[str]) -> bool:
    return None in map(to_float, cells) and not any(map(is_number, cells))


def _are_names(cells: list[str]) -> bool:
    return _are_words(cells) and not all(map(is_unit, cells))


def _is_key(cells: list[str]) -> bool:
    return bool(re.match(r"[^@(\[]*\w ?[:=](\s|$)", " ".join(cells[:2])))  # as in "Rate: 10"


def _are_symbols(cells: list[str]) -> bool:
    short = (re.fullmatch(r"|[^\W\d](\d|_\w+)?", parse_heading(cell)[0]) for cell in cells)
    return all(short) and not all(map(is_unit, cells))  # t, x1 and u_0 are, but not "s m"
