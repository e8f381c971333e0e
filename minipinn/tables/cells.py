"""Tell what one cell holds: a number, a gap, a unit or a column's name."""

import math
import re

# Not "Na", which is sodium. Those with "#" are Excel's, and float() knows "NaN".
GAPS = {"", "NA", "na", "N/A", "n/a", "#N/A", "#NV", "#N/D", "#N/B", "#I/T"}
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([\s,.'’\ufffd]\d{3})+([.,]\d+)?")
_AS_NUMBER = re.compile(r"[-+−]?[.,]?\d(?!/\D)|\([\d.,]+\)")  # So begins "(5)", but not "1/s".
# A name, then perhaps a component's index, then perhaps a unit: "x[0] (m)".
_HEADING = re.compile(r"([^(\[]++)(?:(?<! )\[(\d{1,9})\])?\s*(?:[(\[].*[)\]])?", re.DOTALL)
# Tonne and tesla are left out: a row "t,T" is far more likely to be the header.
_UNIT_WORD = re.compile(
    r"[pnuµμmcdhkMG]?(m|s|g|K|A|V|W|J|N|Pa|Hz|mol|L|l|S|F|C|Ω|[Oo]hm|bar|rad|eV|Wh|M|Nm)|[mµμn]T"
    r"|(?i:h|hr|min|m?sec|deg[CFK]?|rpm|psi|atm|pp[mb]|dB|ft|in|lbf?|RH|au|celsius|kelvin|UTC|TS|RN"
    r"|(second|minute|hour|day|year|met(er|re)|degree|volt|amp|watt|count)s?|yy|yyyy|mm|dd|hh|ss|text)"
)


def to_float(cell: str) -> float | None:
    """Return the value of a cell, which is NaN for a gap and None for text."""
    if cell in GAPS:
        return math.nan
    try:  # Python would read the label "1_2" as twelve.
        return None if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    """Say whether a cell is meant as a number, even one that will be refused, such as 1,234.5."""
    value = to_float(cell)
    return bool(THOUSANDS.fullmatch(cell)) if value is None else not math.isnan(value)


def shape(cells: list[str]) -> str:
    """Give each cell a letter: n for a number, d for a date or the like, w for a word, else -."""
    text = ("-" if to_float(c) is not None else "d" if _AS_NUMBER.match(c) else "w" for c in cells)
    return "".join("n" if is_number(c) else kind for c, kind in zip(cells, text, strict=True))


def is_unit(cell: str) -> bool:
    """Say whether a cell is a unit, and so cannot be a measurement gone wrong."""
    if cell in ("", "-", "–", "%", "‰", "°", "℃", "\ufffd"):
        return True
    words = re.findall(r"[^\W\d²³¹]+", cell)
    is_known = bool(words) and cell not in GAPS and all(map(_UNIT_WORD.fullmatch, words))
    return (is_known or cell[0] in "([") and not _AS_NUMBER.match(cell)


def are_words(cells: list[str]) -> bool:
    return None in map(to_float, cells) and not any(map(is_number, cells))


def are_units(cells: list[str]) -> bool:
    return all(map(is_unit, cells))


def are_symbols(cells: list[str]) -> bool:
    short = (re.fullmatch(r"|[^\W\d](\d|_\w+)?", parse_heading(cell)[0]) for cell in cells)
    return all(short) and not are_units(cells)  # t, x1 and u_0 are, but not "s m"


def parse_heading(cell: str) -> tuple[str, int | None]:
    """Return the name in a header's cell, without its unit, and the index if it is a component."""
    # The apostrophe of write_csv, pandas' name for no name, and the unit in COMSOL's "u (K) @ t=0".
    cell = re.sub(r"^'(?=[\W\d])|^Unnamed: \d+$| \(\S{1,30}\)(?= @ )", "", cell)
    quantity, slash, unit = cell.partition(" / ")
    cell = quantity if slash and is_unit(unit) else cell
    if match := _HEADING.fullmatch(cell):
        return match[1].strip(), int(match[2]) if match[2] else None
    return cell, None
