"""Small problems, and settings with which they train in a moment."""

import numpy as np

import minipinn as mp
from minipinn import d

LINE = mp.Box(x=(0, 1))
ROD = mp.Box(x=(0, 1), t=(0, 1))
TINY = mp.MLP(width=8, depth=2)


def quick(steps=150, **options):
    return {"net": TINY, "points": 64, "optimizer": mp.SSBroyden(steps)} | options


def brief(steps=5, **options):
    """For tests of what happens, and not of how well."""
    return quick(optimizer=mp.Adam(steps), scale=False) | options


def decay(rate=2.0, weight=1.0):
    """u = exp(−rate · x)."""
    return mp.Problem(
        LINE,
        conditions={
            "ode": mp.Condition(LINE, lambda u, x: d(u, x) + rate * u),
            "start": mp.Condition(LINE.face(x=0), lambda u: u - 1, weight),
        },
    )


def heat():
    return mp.Problem(
        ROD,
        conditions={
            "pde": mp.Condition(ROD, lambda u, x, t: d(u, t) - 0.1 * d(u, x, 2)),
            "initial": mp.Condition(ROD.face(t=0), lambda u, x: u - np.sin(np.pi * x)),
            "walls": mp.Condition(ROD.boundary("x"), lambda u: u),
        },
        definitions={"flux": lambda u, x: -0.1 * d(u, x)},
    )


def heat_solution(x, t):
    return np.sin(np.pi * x) * np.exp(-0.1 * np.pi**2 * t)


def unknown_rate(guess=1.0):
    """The rate of `decay` from five readings, one of them missing."""
    x = np.linspace(0, 1, 6)
    readings = np.where(x == 0.4, np.nan, np.exp(-2 * x))
    return mp.Problem(
        LINE,
        unknowns={"k": guess},
        conditions={
            "ode": mp.Condition(LINE, lambda u, x, k: d(u, x) + k * u),
            "sensors": mp.Observations({"x": x, "u": readings}),
        },
    )


def only(function, region=LINE, domain=LINE, **options):
    """A problem of one condition, named "c"."""
    return mp.Problem(domain, conditions={"c": mp.Condition(region, function)}, **options)


def assert_identical(first, second):
    for part in ("params", "unknowns", "history"):
        mp.tree_map(np.testing.assert_array_equal, getattr(first, part), getattr(second, part))
