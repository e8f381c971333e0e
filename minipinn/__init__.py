"""Physics-informed neural networks from scratch, in pure NumPy."""

from minipinn.engine import *  # noqa: F403
from minipinn.nn import *  # noqa: F403
from minipinn.optim import *  # noqa: F403
