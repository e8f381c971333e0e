"""Refuse rows of totals and averages, which would pass for measurements."""

import re
from collections import Counter

import numpy as np

MAX_CLOSING_ROWS = 6  # So many rows at the end are compared with the rows above them.
_TOTAL = re.compile(
    r"(?i)(grand |overall )?((sub)?tota(l|le|les|ux|al)|sum(m[ae]|a)?|som(m?[ae])?|mean|average|avg"
    r"|m[eé]dia(n[ae]?)?|(ins)?gesamt\w*|zwischensumme|ergebnis|mittel(wert)?|durchschnitt|moyenne"
    r"|promedio|gemiddelde?|итого?|всего|сумма|среднее|[合总總小][计計]|平均[值値]?|합계|평균|[σ∑ø]"
    r"|st\W*d\W*d?ev\w*|standard ?(deviation|abweichung)|variance)( values?| général)?\W*(\(.*\))?"
)
_LAST = re.compile(r"(?i)(std|sd|sem|min(imum)?|max(imum)?|count)\W*")  # Elsewhere, Max is a name.


def refuse_summaries(numbers: list[np.ndarray], labels: list[list[str]], lines: list[int]) -> None:
    """Raise for a rare label such as "Total", or a closing row that sums up those above it."""
    way_out = "delete the row, or if it is a measurement, relabel it or move it to the top"
    for cells in labels:
        counts = Counter(filter(_TOTAL.fullmatch, cells))
        rare = [label for label, count in counts.items() if count < max(2, len(cells) / 2)]
        if rare or (_LAST.fullmatch(cells[-1]) and cells.count(cells[-1]) == 1):
            label = rare[0] if rare else cells[-1]
            fault = f"{label[:40]!r} marks a summary, not a measurement"
            raise ValueError(f"line {lines[cells.index(label)]}: {fault}; {way_out}")
    for row in range(max(3, len(lines) - MAX_CLOSING_ROWS), len(lines)):
        signs = sum(_evidence(c[:row], c[row]) for c in numbers if not np.isnan(c[row]))
        stands_out = signs > 0 and (
            lines[row] > lines[row - 1] + 1
            or any(np.isnan(column).argmax() == row for column in numbers)
            or any(_is_odd(cells[row], cells[:row]) for cells in labels)
        )
        if stands_out or (signs > 1 and row == len(lines) - 1):
            fault = "its numbers are the sums, means or deviations of the rows above"
            raise ValueError(f"line {lines[row]}: {fault}; {way_out}")


def _is_odd(label: str, above: list[str]) -> bool:
    return all(above) and not 0 < len(label) <= 2 * max(map(len, above))


@np.errstate(all="ignore")  # Huge numbers overflow, and then simply do not agree.
def _evidence(above: np.ndarray, value: float) -> float:
    """Return 1 if a value sums up those above, 0 if it may do so by chance, and -inf if not."""
    if len(above := above[~np.isnan(above)]) < 2:
        return -np.inf
    decimals = len(np.format_float_positional(value).partition(".")[2])
    rounding = min(0.501 * 10.0**-decimals, np.ptp(above) / 50)
    statistics = [above.sum(), above.mean(), above.std(), above.std(ddof=1)]
    if not np.isclose(value, statistics, rtol=1e-12, atol=rounding).any():
        return -np.inf
    on_a_grid = [0, 2 * above[-1] - above[-2], (above.min() + above.max()) / 2, *above]
    return float(not np.isclose(value, on_a_grid, atol=0).any())
