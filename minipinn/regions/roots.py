"""Finding every place along a line at which something switches, however close two of them are."""

from collections.abc import Callable

import numpy as np

BISECTIONS = 60
MAX_PLACES = 2**20


@np.errstate(all="ignore")  # a level may have a pole
def places_of_change(
    f: Callable[[np.ndarray], tuple[np.ndarray, ...]], x: np.ndarray
) -> np.ndarray:
    """The places just after each change of state, by bisection from the grid x.

    f(x) gives the state, and a level function that is zero where the state changes. Two changes
    between neighbours leave no sign but a dip in the level, so each deep dip is bisected too.

    >>> pulse = lambda x: (abs(x - 0.4) < 1e-6, abs(x - 0.4) - 1e-6)
    >>> places_of_change(pulse, np.linspace(0, 1, 4)).round(9)
    array([0.399999, 0.400001])
    """
    state, level = (np.nan_to_num(each).reshape(len(x), -1) for each in f(x))
    for _ in range(BISECTIONS):
        size = np.pad(abs(level), [(1, 1), (0, 0)], "reflect")
        before, here, after = size[:-2], size[1:-1], size[2:]
        dips = (here < before) & (here <= after) & (4 * here < 3 * np.maximum(before, after))
        rows = np.flatnonzero(((state[1:] != state[:-1]) | dips[1:] | dips[:-1]).any(axis=1))
        middles = (x[rows] + x[rows + 1]) / 2
        is_new = (x[rows] < middles) & (middles < x[rows + 1])
        if not is_new.any() or len(x) > MAX_PLACES:
            break
        rows, middles = rows[is_new] + 1, middles[is_new]
        new = [middles, *(np.nan_to_num(each).reshape(len(rows), -1) for each in f(middles))]
        x, state, level = map(np.insert, (x, state, level), [rows] * 3, new, [0] * 3)
    return x[1:][(state[1:] != state[:-1]).any(axis=1)]
