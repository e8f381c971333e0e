"""A function of the step has no text to compare, so a checkpoint holds the values that it gave."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np


class Schedules:
    """The functions of the step among a run's settings, by the name of their setting."""

    def __init__(self) -> None:
        self._functions: dict[str, tuple[Callable[[int], float], float]] = {}  # with their ends
        self._values: dict[str, list[float]] = {}  # so far, so that a save adds only new steps

    def text(self, key: str, setting: Any, end: float = np.inf) -> str:
        """The text of a number. A function is noted, to be compared over the steps up to `end`."""
        if not callable(setting):
            return repr(float(setting))
        self._functions[key] = setting, end
        return "a function of the step"

    def to_data(self, step: int) -> dict[str, Any]:
        data = {}
        for key, (f, end) in self._functions.items():
            values, count = self._values.setdefault(key, []), int(min(step, end))
            values += [f(n) for n in range(len(values), count)]
            data[key] = {"steps": None, "values": np.array(values[:count], float)}
        return data

    def differences(self, saved: dict[str, Any], ignored: Collection[str]) -> list[str]:
        differing = []
        for key in [key for key in saved if key not in ignored]:
            f, values = self._functions[key][0], saved[key]["values"]
            steps = saved[key]["steps"] or range(len(values))
            try:  # another machine may round otherwise
                np.testing.assert_allclose([f(n) for n in steps], values, 1e-10)
            except (AssertionError, LookupError):
                differing.append(key)
        return differing
