"""Putting panels on axes: side by side, into a file, or one after another as an animation."""

import os
from collections.abc import Sequence
from math import ceil
from typing import Any, TypeAlias

import numpy as np

from minipinn.files import replacing
from minipinn.plot.curves import Curves
from minipinn.plot.maps import Map

Panel: TypeAlias = Curves | Map

SOFTWARE = "minipinn"
PANEL_INCHES = (5.0, 3.5)
PICTURE_PIXELS = 1400  # the width of a saved figure of several columns


class SeveralAxes(np.ndarray):
    """An array of axes. Like one alone it has a `figure`, so the same line saves either."""

    @property
    def figure(self) -> Any:
        return self.flat[0].figure


def draw(panels: Sequence[Panel], ax: Any = None) -> Any:
    """Draw on `ax`, one for each panel, or on a new figure. Several axes come back as an array."""
    axes = _axes(len(panels), ax)
    for panel, each in zip(panels, axes, strict=True):
        _show(panel, each)
    return axes[0] if len(axes) == 1 else axes.view(SeveralAxes)


def save(
    panels: Sequence[Panel],
    path: str | os.PathLike[str],
    columns: int | None = None,
    title: str = "",
) -> None:
    """Write a PNG file. This goes round pyplot, so it needs no display and opens no window."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure()
    canvas = FigureCanvasAgg(figure)
    draw(panels, _fill(figure, len(panels), columns))
    if title:
        figure.suptitle(title, fontsize="medium", wrap=True)
    figure.set_dpi(PICTURE_PIXELS / max(figure.get_figwidth(), 2 * PANEL_INCHES[0]))
    with replacing(path) as file:
        canvas.print_png(file, metadata={"Software": SOFTWARE})


def was_saved_here(path: str | os.PathLike[str]) -> bool:
    """Whether `save` wrote this picture, as the note at the start of the file says."""
    with open(path, "rb") as file:
        return f"Software\0{SOFTWARE}".encode() in file.read(200)


def literally(text: str) -> str:
    """Text that Matplotlib will show as it is. It would read what lies between two $ as TeX."""
    return text.replace("$", r"\$")


def animate(frames: Sequence[Panel], ax: Any = None) -> Any:
    """Show the frames in turn, on axes wide enough for all of them."""
    from matplotlib.animation import FuncAnimation

    own_figure, (ax,) = ax is None, _axes(1, ax)
    artists = _show(frames[0], ax)
    for frame in frames[1:]:
        for artist in frame.paint(ax):  # the axes remember how far it reached
            artist.remove()
    if own_figure:  # lay it out once: doing so for every frame is slow, and makes the axes jump
        ax.figure.draw_without_rendering()
        ax.figure.set_layout_engine(None)

    def turn_to(frame: Panel) -> list[Any]:
        for artist in artists:
            artist.remove()
        artists[:] = frame.paint(ax)
        ax.title.set_text(frame.title)
        return artists

    animation: Any = FuncAnimation(ax.figure, turn_to, frames, interval=100)
    animation._repr_html_ = animation.to_jshtml  # so that a notebook plays it
    return animation


def _show(panel: Panel, ax: Any) -> list[Any]:
    artists = panel.paint(ax)
    panel.decorate(ax, artists)
    ax.set(xlabel=panel.x_label, ylabel=panel.y_label)
    ax.set_title(panel.title, fontsize="medium")
    return artists


def _axes(count: int, given: Any) -> np.ndarray:
    from matplotlib.axes import Axes

    if given is None:
        from matplotlib import pyplot

        return _fill(pyplot.figure(), count)
    axes = np.ravel(np.array(given, dtype=object))
    if not all(isinstance(each, Axes) for each in axes):
        raise TypeError(f"ax must be Matplotlib axes, or a list of them, not {given!r:.40}")
    if len(axes) != count:
        raise ValueError(f"ax holds {len(axes)} axes, but this figure needs {count}")
    return axes


def _fill(figure: Any, count: int, columns: int | None = None) -> np.ndarray:
    """Size an empty figure for so many panels, and give it their axes."""
    columns = columns or (2 if count == 4 else min(count, 3))
    rows = ceil(count / columns)
    figure.set_size_inches(PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows)
    figure.set_layout_engine("constrained", wspace=0.04, hspace=0.04)
    return np.array([figure.add_subplot(rows, columns, place + 1) for place in range(count)])
