"""Figures from plain arrays. A panel says what to show, and `draw` puts panels on axes.

Matplotlib is slow to import, so it is imported only when something is drawn.
"""

from minipinn.plot.curves import Curves, Series, loss_curves, thinned
from minipinn.plot.layout import Panel, animate, draw, literally, save, was_saved_here
from minipinn.plot.maps import Map, share_colours

__all__ = [
    "Curves",
    "Map",
    "Panel",
    "Series",
    "animate",
    "draw",
    "literally",
    "loss_curves",
    "save",
    "share_colours",
    "thinned",
    "was_saved_here",
]
