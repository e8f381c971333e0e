"""A panel of lines and dots."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"]
DASHES = ["-", "-.", ":"]  # for when the colours run out
MARKERS = "os^Dv"
STYLES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.8},
    "marked": {"linewidth": 1.5, "markersize": 4.5},
    "history": {"linewidth": 1.2},
    "dashed": {"linewidth": 1.2, "linestyle": "--"},
    "dots": {"linestyle": "none", "markeredgewidth": 0},
    "crosses": {"linestyle": "none", "marker": "x", "markersize": 3, "markeredgewidth": 0.7},
    "rings": {"linestyle": "none", "marker": "o", "markersize": 4.5, "markerfacecolor": "none"},
}
LONGEST_LEGEND = 12
MAX_STEPS = 4000  # more than a panel has pixels


class Series(NamedTuple):
    x: np.ndarray
    y: np.ndarray  # NaN leaves a gap
    label: str = ""
    style: str = "line"
    colour: int | None = 0  # None is black, for what the others are compared with
    spread: tuple[np.ndarray, np.ndarray] | None = None  # the ends of an error bar on each y


@dataclass
class Curves:
    series: list[Series]
    x_label: str
    y_label: str
    title: str = ""
    log: bool = False
    to_scale: bool = False  # a unit is as long on one axis as on the other
    legend_outside: bool = False
    rows: tuple[str, ...] = ()  # names in place of the numbers 0, 1, … on the vertical axis
    columns: tuple[str, ...] = ()  # and on the horizontal one
    log_x: bool = False

    def paint(self, ax: Any) -> list[Any]:
        for s in self.series:
            if s.spread:
                ax.vlines(s.x, *s.spread, color=_style(s)["color"], linewidth=1, alpha=0.5)
        return [ax.plot(s.x, s.y, label=s.label, **_style(s))[0] for s in self.series]

    def decorate(self, ax: Any, lines: list[Any]) -> None:
        ax.grid(color="0.92")
        ax.set_axisbelow(True)
        if self.log:
            ax.set_yscale("log")
        elif self.rows:
            ax.set_yticks(range(len(self.rows)), self.rows)
            ax.set_ylim(len(self.rows) - 0.5, -0.5)
        elif ax.get_yscale() == "linear":
            ax.ticklabel_format(axis="y", scilimits=(-3, 5), useMathText=True)
        if self.log_x:
            ax.set_xscale("log")
            x = np.concatenate([s.x for s in self.series])
            if x.min() >= 1 and x.max() <= 1024:  # depths, widths and other counts
                ax.set_xscale("log", base=2)
                ax.xaxis.set_major_formatter("{x:g}")
        elif ax.get_xscale() == "linear":
            ax.locator_params(axis="x", nbins=6)  # more would touch in a narrow panel
        if self.columns:
            ax.set_xticks(range(len(self.columns)), self.columns, fontsize="small")
            ax.set_xlim(-0.5, len(self.columns) - 0.5)
        if self.to_scale:
            ax.set_aspect("equal")
        named = {s.label: line for s, line in zip(self.series, lines, strict=True) if s.label}
        if 0 < len(named) <= LONGEST_LEGEND:
            beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
            place = beside if self.legend_outside else {"loc": "best"}
            ax.legend(named.values(), named.keys(), fontsize="small", **place)


def _style(series: Series) -> dict[str, Any]:
    lap, place = divmod(series.colour or 0, len(COLOURS))
    colour = "black" if series.colour is None else COLOURS[place]
    style: dict[str, Any] = {"color": colour, "linestyle": DASHES[lap % len(DASHES)]}
    if (
        series.style in ("dots", "marked") or len(series.x) == 1
    ):  # a line of one point would be invisible
        size = np.clip(100 / np.sqrt(len(series.x) + 1), 2.5, 5)
        style |= {"marker": MARKERS[(series.colour or 0) % len(MARKERS)], "markersize": size}
    return style | STYLES[series.style]


def thinned(x: np.ndarray, y: np.ndarray, most: int = MAX_STEPS) -> tuple[np.ndarray, np.ndarray]:
    """A long history, cut down to the ends and the extremes of each stretch, so spikes survive.

    >>> thinned(np.arange(8), np.array([3, 9, 4, 2, 5, 1, 6, 4]), most=4)
    (array([0, 1, 3, 5, 6, 7]), array([3, 9, 2, 1, 6, 4]))
    """
    if len(x) <= most:
        return x, y
    keep = {0, len(x) - 1}
    for rows in np.array_split(np.arange(len(x)), most // 2):
        keep |= {rows[np.argmin(y[rows])], rows[np.argmax(y[rows])]}
    chosen = sorted(keep)
    return x[chosen], y[chosen]


def loss_curves(steps: np.ndarray, losses: Mapping[str, np.ndarray]) -> Curves:
    """Losses on a log scale. A zero leaves a gap, and what is negative is drawn dashed, negated."""
    series = []
    for colour, (name, history) in enumerate(losses.items()):
        x, y = thinned(steps, history)
        if (y > 0).any() or not (y < 0).any():
            label = f"{name} (zero)" if len(y) and not y.any() else name
            series.append(Series(x, np.where(y > 0, y, np.nan), label, "history", colour))
        if (y < 0).any():
            series.append(Series(x, np.where(y < 0, -y, np.nan), f"−{name}", "dashed", colour))
    anything = any(np.isfinite(each.y).any() for each in series)
    return Curves(series, "step", "loss (scaled, unweighted)", "Losses", log=anything)
