"""What a tiny network is asked to learn: a table of values, and perhaps an equation for them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from minipinn.regions.columns import Columns

COORDINATES = ("x", "y", "t")


@dataclass(frozen=True, eq=False)
class Task:
    """`conditions(task)` gives the equation's form: by name, points and a residual on them."""

    data: Columns
    conditions: Callable[["Task"], dict[str, tuple[Columns, Callable[..., Any]]]] | None = None

    @cached_property
    def inputs(self) -> list[str]:
        return [name for name in COORDINATES if name in self.data]

    @cached_property
    def fields(self) -> list[str]:
        return [name for name in self.data if name not in COORDINATES]

    @cached_property
    def middle(self) -> dict[str, float]:
        return {name: float(c.max() + c.min()) / 2 for name, c in self.data.items()}

    @cached_property
    def half(self) -> dict[str, float]:
        """Half of each column's range."""
        return {name: float(np.ptp(column)) / 2 for name, column in self.data.items()}

    def scaled(self, columns: Columns, names: list[str]) -> np.ndarray:
        """These columns side by side, each mapped as its data's range is to [−1, 1]."""
        return np.column_stack([(columns[n] - self.middle[n]) / self.half[n] for n in names])

    def where(self, rows: Any = slice(None)) -> Columns:
        """The coordinates of these rows of the data."""
        return {name: self.data[name][rows] for name in self.inputs}


def grid(**lines: np.ndarray) -> Columns:
    return dict(zip(lines, map(np.ravel, np.meshgrid(*lines.values())), strict=True))


def _through(*knots: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: np.interp(x, np.linspace(-1, 1, len(knots)), knots)


# The paper shows its curves only as pictures. These have the numbers of pieces that it describes.
CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "sym": _through(-0.9, -0.7, 0.1, 0.4, 0.9, 0.4, 0.1, -0.7, -0.9),
    "ridges": _through(-0.9, 0.1, -0.3, 0.9, 0.2, 0.9, -0.3, 0.1, -0.9),
    "asym": _through(-0.9, -0.3, -0.1, 0.6, 0.9, 0.5, 0.4, -0.2, -0.4, 0),
    "zigzag": _through(-0.9, 0.3, -0.3, 0.9, 0, 0.9, -0.3, 0.3, -0.9),
    "three-pieces": _through(-0.9, 0.9, -0.3, 0.5),
    "six-pieces": _through(-0.9, 0.3, -0.3, 0.9, 0, 0.5, -0.6),
    "parabola": lambda x: 1.8 * x**2 - 0.9,
    "line": lambda x: x,
    "square": lambda x: x**2,
    "line-times-2": lambda x: 2 * x,
    "line-times-5": lambda x: 5 * x,
    "square-times-5": lambda x: 5 * x**2,
}


def curve(name: str) -> Task:
    x = np.linspace(-1, 1, 500)
    return Task({"x": x, "u": CURVES[name](x)})
