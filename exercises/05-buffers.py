"""How many buffers does a program need?

Step i of a program reads the results of the earlier steps listed in `steps[i]`, and writes its own
into a buffer, which must differ from those that it reads. Once the last step that reads a result
has finished, its buffer is free again. Every result but the last is read at least once. Return the
least number of buffers, in plain Python.
"""


def buffers_needed(steps):
    """A whole number. In a chain, two buffers take turns; a late reader pins a third.

    >>> buffers_needed([[], [0], [1], [2]]), buffers_needed([[], [0], [1], [2, 0]])
    (2, 3)
    """
    last_use = {j: i for i, reads in enumerate(steps) for j in reads}
    return 1 + max(sum(last_use[j] >= i for j in range(i)) for i in range(len(steps)))


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    buffers_needed,
    "implement",
    2,
    [
        "First find, for each result, the last step that reads it.",
        "During step i, the earlier results whose last reader is i or later are all still needed.",
        "Add one for step i's own result, and take the largest count.",
    ],
)


@exercise.case
def _(rng, n):
    steps = [[], *([i] for i in range(n + 3))]
    for i in range(3, n + 4):  # read some early results late, and more of them as n grows
        steps[i] = sorted({i - 1, *rng.integers(i - 1, size=min(n, 2)).tolist()})
    steps[-1] = sorted({*steps[-1], *range(n // 2)})
    alive, most = set(), 0
    for i in range(len(steps)):
        most = max(most, len(alive := alive | {i}))
        alive &= {j for later in steps[i + 1 :] for j in later}
    return (steps,), most


@exercise.mistake("One too few: a step needs its own buffer while those that it reads are in use.")
def _(steps):
    return buffers_needed(steps) - 1


@exercise.mistake("No buffer is ever reused. One is free again after its last reader.")
def _(steps):
    return len(steps)
