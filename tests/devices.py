"""The device that the tests run on, as `pytest --device` chose it."""

import minipinn as mp

CHOICES = ("cpu", "stand-in", "gpu")
CHOSEN = "cpu"  # set by conftest.py, before any test is collected


def device():
    """What to pass as `device=`. The stand-in takes CuPy's place, so it too is "gpu"."""
    return "cpu" if CHOSEN == "cpu" else "gpu"


def solve(problem, **options):
    """`mp.solve` on the chosen device, without a progress bar."""
    return mp.solve(problem, **{"device": device(), "progress": False} | options)
