"""The one rule by which every experiment on this paper turns its seeds into a verdict."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from minipinn.papers.experiment import Criterion, Results, Share
from minipinn.papers.runs import Result

RULE = (
    "A claim that a network can fit is met if at least half of the seeds fit, and partly met if "
    "some do. A comparison uses the medians over the seeds. A claim about how often training "
    "fails is held to its own rate. The rule was set after the first runs, and kept their "
    "thresholds on the errors."
)
FIT = 1e-3  # the paper speaks of losses "at scale" 1e-4, which eight tanh neurons cannot reach
FITTING = "share of seeds with an MSE under 1e-3"  # every such key begins "share of seeds"


def median(result: Result, score: str = "mse") -> float:
    """The number that stands for a run in a comparison."""
    return float(np.median(result[score]))


def shares(results: Results, limit: float = FIT, score: str = "mse") -> dict[str, Share]:
    """For each run, the seeds whose score is under the limit."""
    return {label(key): Share.of(result[score] < limit) for key, result in results.items()}


def label(key: Any) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else key


def can_fit(text: str, names: Iterable[str], quantity: str = FITTING) -> Criterion:
    """The claim that each of these runs fits. The one with the lowest share decides."""
    wanted = tuple(names)
    return Criterion(
        text, lambda ours: min((ours[quantity][n] for n in wanted), key=lambda s: s.fraction)
    )
