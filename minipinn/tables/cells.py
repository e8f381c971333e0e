"""Tell what one cell holds: a number, a gap, a unit or a column's name."""

import math
import re

GAPS = {"", "NA", "na", "N/A", "n/a"}  # Not "Na", which is sodium; float() knows "NaN".
GAPS |= {"#N/A", "#NV", "#N/D", "#N/B", "#I/T"}  # Excel's, which it translates.
DAMAGED = "\ufffd"  # It stands for each byte that is not UTF-8.
THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([\s,.'’\ufffd]\d{3})+([.,]\d+)?")

# A name, then perhaps a component's index, then perhaps a unit: "x[0] (m)".
_HEADING = re.compile(r"([^(\[]++)(?:(?<! )\[(\d{1,9})\])?\s*(?:[(\[].*[)\]])?", re.DOTALL)
# The apostrophe of write_csv, pandas' name for no name, and the unit in COMSOL's "u (K) @ t=0".
_NO_PART_OF_NAME = re.compile(r"^'(?=[\W\d])|^Unnamed: \d+$| \(\S{1,30}\)(?= @ )")
# Tonne and tesla are left out: a row "t,T" is far more likely to be the header.
_UNIT_WORD = re.compile(
    r"[pnuµμmcdhkMG]?(m|s|g|K|A|V|W|J|N|Pa|Hz|mol|L|l|S|F|C|Ω|[Oo]hm|bar|rad|eV|Wh|M|Nm)|[mµμn]T"
    r"|(?i:h|hr|min|m?sec|deg[CFK]?|rpm|psi|atm|pp[mb]|dB|ft|in|lbf?|RH|au|celsius|kelvin"
    r"|(second|minute|hour|day|year|met(er|re)|degree|volt|amp|watt|count)s?"
    r"|yy|yyyy|mm|dd|hh|ss|UTC|TS|RN|text)"
)


def to_float(cell: str) -> float | None:
    """Return the value of a cell, which is NaN for a gap and None for text.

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
    """Say whether a cell is meant as a number, even one that will be refused.

    >>> is_number("1,234.5"), is_number("NaN")
    (True, False)
    """
    value = to_float(cell)
    return bool(THOUSANDS.fullmatch(cell)) if value is None else not math.isnan(value)


def is_unit(cell: str) -> bool:
    """Say whether a cell is a unit, and so cannot be a measurement gone wrong.

    >>> [is_unit(cell) for cell in ["W/m²", "[anything]", "-", "ERR", "3 m", "(1.5)", "N/A"]]
    [True, True, True, False, False, False, False]
    """
    if re.match(r"[-+−]?[.,]?\d(?!/\D)|\([\d.,]+\)", cell):  # "1/s" is no number; "(5)" may be −5.
        return False
    if cell.startswith(("(", "[")) or cell in ("", "-", "–", "%", "‰", "°", "℃", DAMAGED):
        return True
    words = re.findall(r"[^\W\d²³¹]+", cell)
    return bool(words) and cell not in GAPS and all(map(_UNIT_WORD.fullmatch, words))


def parse_heading(cell: str) -> tuple[str, int | None]:
    """Return the name in a header's cell, without its unit, and the index if it is a component.

    >>> parse_heading("T [°C]"), parse_heading("x[1] (m)"), parse_heading("t / s")
    (('T', None), ('x', 1), ('t', None))
    """
    cell = _NO_PART_OF_NAME.sub("", cell)
    quantity, slash, unit = cell.partition(" / ")
    cell = quantity if slash and is_unit(unit) else cell
    if match := _HEADING.fullmatch(cell):
        return match[1].strip(), int(match[2]) if match[2] else None
    return cell, None
