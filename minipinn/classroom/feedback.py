"""Comparing a result with the expected one, and putting the difference into words."""

import inspect
from collections.abc import Sequence
from itertools import permutations
from textwrap import indent
from typing import Any

import numpy as np

from minipinn.classroom.exercise import Case, Exercise

LONGEST = 600  # characters of one value


def same(result: Any, expected: Any, tolerance: float) -> bool:
    """Equal shapes, and equal numbers to a share of the largest. A list may stand for an array.

    >>> same(np.array([1, 2.0000001]), (1, 2), 1e-6), same([[1], [2]], np.array([1, 2]), 1e-6)
    (True, False)
    """
    if isinstance(expected, list | tuple):
        is_sequence = isinstance(result, list | tuple) or getattr(result, "ndim", 0) > 0
        return (
            is_sequence
            and len(result) == len(expected)
            and all(same(a, b, tolerance) for a, b in zip(result, expected, strict=True))
        )
    ours, theirs = _numbers(expected), _numbers(result)
    if ours is None or theirs is None or ours.shape != theirs.shape:
        return False
    allowed = tolerance * max(abs(ours[np.isfinite(ours)]).max(initial=0), 1e-6)
    return bool(np.allclose(theirs, ours, rtol=0, atol=allowed, equal_nan=True))


def guess(result: Any, case: Case, every_result: Sequence[Any]) -> str:
    """The likely cause of a wrong result that is like none of the exercise's known mistakes."""
    expected = case.expected
    if result is None:
        return "It returns None. Is a `return` missing?"
    if all(same(each, result, 0) for each in every_result):
        return "It returns the same thing for every input."
    if isinstance(expected, tuple):
        if not isinstance(result, tuple | list) or len(result) != len(expected):
            return f"It should return {len(expected)} things."
        if any(same(order, expected, 1e-6) for order in permutations(result)):
            return "The results are right, but in the wrong order."
        place = next(n for n, b in enumerate(expected) if not same(result[n], b, 1e-6))
        return (
            f"Result {place + 1} of {len(expected)} {_difference(result[place], expected[place])}"
        )
    return f"The result {_difference(result, expected)}"


def _difference(result: Any, expected: Any) -> str:
    ours, theirs = _numbers(expected), _numbers(result)
    if ours is None or theirs is None:
        return "should be made of real numbers."
    if ours.shape != theirs.shape:
        return f"has shape {theirs.shape}, but should have shape {ours.shape}."
    if not np.isfinite(theirs).all():
        return "is not finite. Look for a division by zero, or an overflow."
    if same(-theirs, ours, 1e-4):
        return "has the wrong sign."
    with np.errstate(all="ignore"):
        factor = np.sum(theirs * ours) / np.sum(ours * ours)
    is_telling = factor != 0 and (ours.size > 1 or np.isclose(2 * factor, np.round(2 * factor)))
    if is_telling and same(theirs, factor * ours, 1e-6):
        return f"is {factor:.4g} times what it should be."
    return "differs. Work this input through by hand, a line at a time."


def inputs(exercise: Exercise, case: Case) -> str:
    is_plain = exercise.tried.__name__ == "<lambda>"
    names = list(inspect.signature(exercise.solution if is_plain else exercise.tried).parameters)
    pairs = zip(names[0 if is_plain else 1 :], case.arguments, strict=True)
    lines = [_line(f"{name} = ", value) for name, value in pairs]
    return "\n".join([*filter(None, [exercise.tried.__doc__]), *lines])


def comparison(exercise: Exercise, case: Case, result: Any) -> str:
    both = _line("expected: ", case.expected), _line("yours:    ", result)
    return "\n".join([inputs(exercise, case), *both])


def _line(label: str, value: Any) -> str:
    return label + indent(_text(value)[:LONGEST], " " * len(label)).lstrip()


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        parts = [_text(part) for part in value[:30]]
        text = (",\n " if any("\n" in part for part in parts) else ", ").join(parts)
        return f"[{text}]" if isinstance(value, list) else f"({text}{',' * (len(value) == 1)})"
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    if isinstance(value, np.ndarray | np.generic):
        return np.array2string(np.asarray(value), precision=5, threshold=60, separator=", ")
    return repr(value)


def _numbers(value: Any) -> np.ndarray | None:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        return None
    return array.astype(float) if array.dtype.kind in "biuf" else None
