"""Physics-informed neural networks from scratch, in pure NumPy."""

from minipinn.engine import *  # noqa: F403
