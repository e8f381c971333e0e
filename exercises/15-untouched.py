"""What the blocks never touch.

Each coupled block first reorders the features, as `x = x[order]`. Then it leaves the first half
alone, and changes the second. Given each block's order, predict how many of the input's features
reach the output unchanged. Then try it with no permutations, and with eight random ones.
"""

import numpy as np


def untouched(orders):
    """A whole number. `orders` has shape (blocks, width).

    >>> print(untouched(np.array([[0, 1, 2, 3], [0, 2, 1, 3]])))
    1
    """
    is_original = np.ones(orders.shape[1], dtype=bool)
    for order in orders:
        is_original = is_original[order]
        is_original[len(order) // 2 :] = False
    return is_original.sum()


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    untouched,
    "predict",
    2,
    [
        "Keep a flag for each position: does it still hold an original feature?",
        "Reorder the flags just as the block reorders the features. Then clear the second half.",
    ],
)


@exercise.case
def _(rng, n):
    width = 4 + 4 * n
    orders = np.array([rng.permutation(width) for _ in range(2 + n % 2)])
    if n == 7:
        orders[:] = np.arange(width)
    x = np.arange(width)
    for order in orders:
        x = x[order] + np.repeat([0, width], width // 2)
    return (orders,), np.sum(x < width)


@exercise.mistake("One block leaves half alone, but the next may move them to its second half.")
def _(orders):
    return orders.shape[1] // 2


@exercise.mistake("A later order refers to positions after the earlier blocks, not in the input.")
def _(orders):
    return len(set.intersection(*(set(order[: len(order) // 2]) for order in orders)))
