"""Panels that several figures share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minipinn.papers.runs import Result
from minipinn.plot import Curves, Map, Series
from minipinn.plot.maps import colour_scale


def picture(result: Result, kind: str, title: str, field: str = "u") -> Map:
    """The "exact" or "predicted" field, in the exact one's colours, or the absolute "error"."""
    kept = result["picture"]
    predicted, error = (kept[name][field].astype(float).ravel() for name in ("predicted", "error"))
    (first, along), (second, across) = kept["lines"].items()
    points = dict(zip((first, second), map(np.ravel, np.meshgrid(along, across)), strict=True))
    x, y = ("t", "x") if second == "t" else ("x", "y")
    if kind == "error":
        return Map(points[x], points[y], abs(error), x, y, f"|error in {field}|", title)
    values = predicted if kind == "predicted" else predicted - error
    colours = colour_scale(predicted - error)
    return Map(points[x], points[y], values, x, y, field, title, colours=colours)


def with_error(name: str, result: Result) -> str:
    return f"{name}: relative error {result['error']:.2g}"


def beside_the_paper(
    ours: Mapping[str, Sequence[float]],
    paper: Mapping[str, Sequence[float]],
    columns: Sequence[str],
    y_label: str,
) -> Curves:
    """A table as dots, with the paper's numbers as rings of the same colour."""
    series: list[Any] = []
    for colour, name in enumerate(ours):
        x = np.arange(len(columns)) + 0.15 * (colour - (len(ours) - 1) / 2)
        series.append(Series(x, np.array(ours[name]), name, "dots", colour))
        series.append(Series(x, np.array(paper[name]), "", "rings", colour))
    series.append(Series(np.zeros(2), np.full(2, np.nan), "the paper's", "rings", None))
    return Curves(series, "", y_label, log=True, columns=tuple(columns))
