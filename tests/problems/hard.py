"""The problems that take hours to train, and whose references take seconds to build."""

from functools import cache, partial
from unittest.mock import patch

from minipinn import problems
from minipinn.problems import spectral

HARD = [
    "advection",
    "allen-cahn",
    "kdv",
    "gray-scott",
    "hjb",
    "fast-ode",
    "two-scale-poisson",
    "high-frequency",
    "high-range",
]
ENGINEERING = [
    *("layered-wall", "inclusion", "finned-rod", "point-load", "doses", "well", "logged-heater"),
    *("furnace-lining", "noisy-rod", "pipe", "hydrogen"),
]  # which tests/posing trains
BRIEF = {"end": 0.02, "frames": 2}


@cache
def built(name):
    """The example, shared by all the tests. Gray–Scott's reference covers only a brief time."""
    with patch.object(spectral, "gray_scott", partial(spectral.gray_scott, **BRIEF)):
        return problems.get(name)
