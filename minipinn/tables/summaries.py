"""Refuse rows of totals and averages, which would pass for measurements."""

import math
import re
from collections import Counter

import numpy as np

MAX_CLOSING_ROWS = 6  # So many rows at the end are compared with the rows above them.
MIN_ROWS_ABOVE = 3  # With fewer, a row is too often their sum or mean by chance.

_TOTAL = (
    r"(sub)?tota(l[es]?|al|ux|les)|sum(m[ae]|a|me)?|som(m?[ae])?|mean|average|avg|median[ae]?"
    r"|gesamt\w*|insgesamt|zwischensumme|ergebnis|mittel(wert)?|durchschnitt|moyenne|médiane"
    r"|m[eé]dia|promedio|gemiddelde?|medel(värde)?|razem|średnia|celkem|průměr|toplam|ortalama"
    r"|итого?|всего|сумма|среднее|[合总總小][计計]|平均[值値]?|합계|평균|[σ∑ø]"
    r"|st\W*d(\W*d)?ev\w*|standard deviation|standardabweichung|stabw|écart.type|variance"
)
_TOTAL_LABEL = re.compile(rf"(grand |overall )?({_TOTAL})( values?| général| general)?\W*(\(.*\))?")
# These are also names of people, samples or units, so they count only in the last row.
_LAST_LABEL = re.compile(r"(std|sd|sem|min(imum)?|max(imum)?|count|anzahl)\W*")


def refuse_summary_label(labels: list[str], lines: list[int]) -> None:
    """Raise if a label such as "Total" is in a minority, and so is not just a category.

    >>> refuse_summary_label(["left", "right", "Mean"], [2, 3, 4])
    Traceback (most recent call last):
    ValueError: line 4: 'Mean' marks a summary, not a measurement; delete or relabel the row
    """
    for label, count in Counter(labels).items():
        is_last = label == labels[-1] and count == 1 and _LAST_LABEL.fullmatch(label.lower())
        is_rare = count == 1 or 2 * count < len(labels)
        if is_last or (is_rare and _TOTAL_LABEL.fullmatch(label.lower())):
            raise ValueError(
                f"line {lines[labels.index(label)]}: {label[:40]!r} marks a summary, not a "
                "measurement; delete or relabel the row"
            )


@np.errstate(all="ignore")  # Huge numbers overflow, and then simply do not agree.
def refuse_summary_values(
    numbers: list[np.ndarray], labels: list[list[str]], lines: list[int]
) -> None:
    """Raise if every number in a closing row sums up its column, and not by chance.

    >>> refuse_summary_values([np.array([1.0, 2, 4, 7])], [["a", "b", "c", ""]], [2, 3, 4, 5])
    Traceback (most recent call last):
    ValueError: line 5: its numbers are the sums, means or deviations of the rows above; ...
    """
    for row in range(max(MIN_ROWS_ABOVE, len(lines) - MAX_CLOSING_ROWS), len(lines)):
        filled = [column[: row + 1] for column in numbers if not np.isnan(column[row])]
        if not all(map(_sums_up, filled)):
            continue
        stands_out = (
            lines[row] > lines[row - 1] + 1
            or any(np.isnan(cells[row]) and not np.isnan(cells[:row]).any() for cells in numbers)
            or any(_is_odd_label(cells[row], cells[:row]) for cells in labels)
        )
        # Zeros, constants and the points of a grid agree with a sum or a mean by themselves.
        clues = [column for column in filled if column[-1] != 0 and not _steps_evenly(column)]
        strong_clues = [column for column in clues if not _is_on_grid(column)]
        if (stands_out and clues) or (row == len(lines) - 1 and len(strong_clues) > 1):
            raise ValueError(
                f"line {lines[row]}: its numbers are the sums, means or deviations of the rows "
                "above; delete the row, or move it to the top if it is a measurement"
            )


def _is_odd_label(label: str, above: list[str]) -> bool:
    return len(label) > max(map(len, above)) if label else all(above)


def _sums_up(column: np.ndarray) -> bool:
    """Say whether the last number is the sum, mean or deviation of the others, perhaps rounded."""
    above = column[:-1][~np.isnan(column[:-1])]
    if len(above) < 2:
        return False
    statistics = np.array([above.sum(), above.mean(), above.std(), above.std(ddof=1)])
    decimals = len(np.format_float_positional(column[-1]).partition(".")[2])
    rounding = min(0.501 * 10.0**-decimals, np.ptp(above) / 50)
    return bool(np.any(abs(statistics - column[-1]) <= rounding + 1e-12 * abs(column[-1])))


def _steps_evenly(column: np.ndarray) -> bool:
    return math.isclose(column[-1] - column[-2], column[-2] - column[-3])


def _is_on_grid(column: np.ndarray) -> bool:
    """Say whether the last number repeats an earlier one, or lies midway between the extremes."""
    middle = (np.nanmin(column) + np.nanmax(column)) / 2
    return column[-1] in column[:-1] or math.isclose(column[-1], middle)
