"""Mini-batches of a table's rows, which depend only on the seed and the step."""

from functools import lru_cache

import numpy as np

SHUFFLED_ROWS = 8000  # of the batches of successive steps, drawn together


def batch_rows(size: int, count: int, seed: int, steps: range) -> np.ndarray:
    """`count` of a table's `size` rows for each of these steps, of shape (steps, count).

    >>> batch_rows(size=10, count=4, seed=0, steps=range(5, 8)).shape
    (3, 4)
    """
    length = max(1, SHUFFLED_ROWS // count)
    first, start = divmod(steps.start, length)
    numbers = range(first, steps[-1] // length + 1)
    blocks = [_shuffled(size, count, length, seed, block) for block in numbers]
    return (np.concatenate(blocks) if blocks[1:] else blocks[0])[start : start + len(steps)]


@lru_cache(maxsize=256)
def _shuffled(size: int, count: int, length: int, seed: int, block: int) -> np.ndarray:
    """Draw `length` mini-batches at once, which is much cheaper than one at a time."""
    rng, in_a_pass = np.random.default_rng([seed, 3, block]), min(size // count, length)
    passes = [
        rng.choice(size, (in_a_pass, count), replace=False) for _ in range(0, length, in_a_pass)
    ]
    return np.concatenate(passes)[:length]
