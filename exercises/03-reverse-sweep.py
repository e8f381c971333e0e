"""A reverse sweep.

A tape lists a computation's nodes in the order in which they were made. Node i is a list of pairs
(j, partial): it used node j, where j < i, with the partial derivative ∂(node i)/∂(node j). An input
is an empty list. A node may be used many times, even twice by one other. Return the derivative of
the last node with respect to every node, using plain Python.
"""


def cotangents(tape):
    """A list with one number for each node. Here x = 3, y = x · x, and z = y + x.

    >>> cotangents([[], [(0, 3.0), (0, 3.0)], [(1, 1.0), (0, 1.0)]])
    [7.0, 1.0, 1.0]
    """
    found = [0.0] * (len(tape) - 1) + [1.0]
    for i in reversed(range(len(tape))):
        for j, partial in tape[i]:
            found[j] += found[i] * partial
    return found


# Nothing below is handed out.
import numpy as np

from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    cotangents,
    "implement",
    2,
    [
        "Start with 1 for the last node, and 0 for the others.",
        "Visit the nodes last first, so that each is complete before it passes anything on.",
        "For each pair (j, partial) of node i, add found[i] * partial to found[j].",
    ],
)


@exercise.case
def _(rng, n):
    size = n + 3
    tape, partials = [[]], np.zeros((size, size))
    for i in range(1, size):
        tape.append([(j, float(rng.integers(2, 5))) for j in (i - 1, int(rng.integers(i)))])
        for j, partial in tape[i]:
            partials[i, j] += partial
    return (tape,), np.linalg.inv(np.eye(size) - partials)[-1]  # the sum over all paths


@exercise.mistake("A node that is used twice must add up its shares. One overwrites the other.")
def _(tape):
    found = [0.0] * (len(tape) - 1) + [1.0]
    for i in reversed(range(len(tape))):
        for j, partial in tape[i]:
            found[j] = found[i] * partial
    return found


@exercise.mistake("The nodes are visited first to last, before they have anything to pass on.")
def _(tape):
    found = [0.0] * (len(tape) - 1) + [1.0]
    for i, pairs in enumerate(tape):
        for j, partial in pairs:
            found[j] += found[i] * partial
    return found
