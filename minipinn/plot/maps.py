"""A panel that shows values over a plane by colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

BACKGROUND = "0.85"  # what shows through a hole; white would pass for zero
UNDERSHOOT = 0.02  # a dip below zero by this share of the peak is not yet a change of sign


@dataclass
class Map:
    """Values at points (x, y): cells if the points form a grid, and dots if they do not."""

    x: np.ndarray
    y: np.ndarray
    values: np.ndarray  # NaN is left blank
    x_label: str
    y_label: str
    label: str
    title: str = ""
    to_scale: bool = False  # a unit is as long on one axis as on the other
    measured: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None  # x, y and the values
    colours: dict[str, Any] | None = None

    def paint(self, ax: Any) -> list[Any]:
        colours = self.colours or colour_scale(self.values)
        if grid := as_grid(self.x, self.y, self.values):
            # Rasterised, or a PDF would hold every cell as a polygon.
            artists = [ax.pcolormesh(*grid, shading="nearest", rasterized=True, **colours)]
        else:
            size = np.clip(30_000 / len(self.x), 4, 40)
            artists = [ax.scatter(self.x, self.y, size, self.values, linewidths=0, **colours)]
        if self.measured and len(self.measured[0]):
            x, y, values = self.measured
            size = np.clip(3000 / len(x), 3, 24)
            edge = "white" if colours["cmap"] == "viridis" else "black"
            rim = {"edgecolors": edge, "linewidths": size / 40, "label": "measured"}
            artists.append(ax.scatter(x, y, size, values, **rim, **colours))
        return artists

    def decorate(self, ax: Any, artists: list[Any]) -> None:
        ax.set_facecolor(BACKGROUND)
        ax.locator_params(nbins=5)
        if self.to_scale:
            ax.set_aspect("equal")
        # An inset keeps the bar as tall as the map, whatever the map's shape.
        inset = ax.inset_axes((1.03, 0, 0.04, 1))
        bar = ax.figure.colorbar(artists[0], cax=inset, label=self.label)
        bar.formatter.set_powerlimits((-2, 5))
        bar.formatter.set_useMathText(True)
        inset.yaxis.set_offset_position("left")
        if len(artists) > 1:
            ax.legend(handles=artists[1:], loc="upper right", fontsize="small")


def colour_scale(values: np.ndarray, about_zero: bool = False) -> dict[str, Any]:
    """Blue and red about a white zero if the sign changes, and otherwise dark to light.

    >>> colour_scale(np.array([-1.0, np.nan, 3.0]))
    {'cmap': 'RdBu_r', 'vmin': -3.0, 'vmax': 3.0}
    """
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    peak = max(-low, high)
    if about_zero or min(-low, high) >= UNDERSHOOT * peak:
        return {"cmap": "RdBu_r", "vmin": -(peak or 1.0), "vmax": peak or 1.0}
    margin = 0.05 * peak if low == high else 0.0
    return {"cmap": "viridis", "vmin": low - margin, "vmax": high + margin}


def share_colours(panels: Sequence[Any], about_zero: bool = False) -> None:
    """Give the maps among these panels one colour scale, so that they can be compared."""
    maps = [panel for panel in panels if isinstance(panel, Map)]
    if maps:
        colours = colour_scale(np.concatenate([each.values for each in maps]), about_zero)
        for each in maps:
            each.colours = colours


def as_grid(x: np.ndarray, y: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...] | None:
    """The grid's lines and its table of values, if the points fill most of one, each cell once."""
    (xs, column), (ys, row) = np.unique(x, return_inverse=True), np.unique(y, return_inverse=True)
    repeats = len(np.unique(row * len(xs) + column)) < len(values)
    if repeats or min(len(xs), len(ys)) < 5 or len(xs) * len(ys) > 2 * len(values):
        return None
    table = np.full((len(ys), len(xs)), np.nan)
    table[row, column] = values
    return xs, ys, np.ma.masked_invalid(table)
