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


def placed(tree):
    """The tree with its arrays on the chosen device."""
    return mp.to_device(tree, device())


def fetched(tree):
    """The tree with NumPy's arrays. Like NumPy, it gives a scalar for an array with no axes."""
    return mp.tree_map(lambda x: x[()] if hasattr(x, "dtype") else x, mp.to_device(tree, "cpu"))


def on_device(f):
    """f, from NumPy's arrays to NumPy's arrays by way of the chosen device."""
    return lambda *args, **options: fetched(f(*placed(args), **options))
