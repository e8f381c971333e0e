"""A hidden transfer.

`losses` is a list of numbers that live on a GPU. NumPy's elementwise functions, such as `np.add`
and `np.minimum`, work on them there. But whenever Python itself needs a value, the number is
fetched, and the GPU stalls. This function returns the right value, and stalls at every loss. Make
it fetch only once. Turning the list into a NumPy array, as `np.min(losses)` does, fetches them all.
You need no GPU: the check counts the fetches.
"""

import numpy as np


def lowest(losses):
    """The least of the losses, as a Python float.

    >>> lowest([np.float64(3), np.float64(1), np.float64(2)])
    1.0
    """
    best = losses[0]
    for loss in losses[1:]:
        best = np.minimum(best, loss)
    return float(best)


# Nothing below is handed out.
from minipinn.classroom.exercise import Exercise

exercise = Exercise(
    lowest,
    "debug",
    2,
    [
        "Which lines need Python to know a value? `float` is one of them.",
        "An `if` must know whether its condition holds, and so must Python's own `min`.",
        "np.minimum(a, b) chooses on the device.",
    ],
)


class OnDevice(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, value, fetches):
        self._value, self._fetches = value, fetches

    def __array_ufunc__(self, ufunc, method, *inputs):
        values = [getattr(each, "_value", each) for each in inputs]
        return OnDevice(getattr(ufunc, method)(*values), self._fetches)

    def __array_function__(self, function, types, inputs, options):
        values = [getattr(each, "_value", each) for each in inputs]
        return OnDevice(function(*values, **options), self._fetches)

    def __float__(self):
        self._fetches.append(self._value)
        return float(self._value)

    def __bool__(self):
        return bool(float(self))


@exercise.case
def _(rng, n):
    losses = (rng.permutation(40)[: n + 3] + 1.0).tolist()
    return (losses,), (min(losses), 1)


@exercise.trial
def _(answer, losses):
    """The check gives the result, and the number of fetches."""
    fetches = []
    result = answer([OnDevice(loss, fetches) for loss in losses])
    return result if isinstance(result, float) else np.nan, len(fetches)


@exercise.mistake("Every loss is fetched, by a comparison that Python acts on or into an array.")
def _(losses):
    best = losses[0]
    for loss in losses[1:]:
        if np.less(loss, best):
            best = loss
    return float(best)


@exercise.mistake("Nothing is fetched at all. The result must be a Python float.")
def _(losses):
    return np.minimum(losses[0], losses[1])
