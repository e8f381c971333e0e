"""The problems as the CoupledNet paper poses them.

It differs from the named problems in three ways. Networks see raw coordinates, with time first.
Conditions have weight one. Initial and boundary losses are taken on the reference's grid.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import minipinn as mp
from minipinn import problems
from minipinn.problems import Example, benchmarks, multiscale, pattern, spectral
from minipinn.regions.columns import Columns

AT_FREQUENCY: dict[str, Callable[[float], Example]] = {
    "fast-ode": multiscale.fast_ode,
    "high-frequency": multiscale.high_frequency,
    "high-range": multiscale.high_range,
    "advection": lambda share: benchmarks.advection(speed=80 * share),
    "kdv": lambda share: benchmarks.kdv(dispersion=(0.022 / share) ** 2),  # wider solitons
}
RAW = {"raw_t": lambda t: t, "raw_x": lambda x: x, "raw_y": lambda y: y}
FRAME, FRAMES_IN_A_WINDOW = 0.02, 10  # of Gray–Scott


class Posed(NamedTuple):
    problem: mp.Problem
    exact: Columns  # the test set: coordinates and fields
    start: tuple[np.ndarray, np.ndarray] | None = None  # the points and values for `FittedStart`


@cache
def posed(name: str, frequency: float, grid: int, pde_weight: float | None = None) -> Posed:
    """`frequency` is a share of the paper's. Where it gives no test grid, `grid` is its side."""
    example = problems.get(name) if frequency == 1 else AT_FREQUENCY[name](frequency)
    domain, exact, start = example.problem.domain, example.exact, None
    given: Any = example.problem.conditions
    conditions = {key: mp.Condition(each.region, each.function) for key, each in given.items()}
    if pde_weight:
        conditions["pde"] = mp.Condition(given["pde"].region, given["pde"].function, pde_weight)
    if callable(exact["u"]):
        lines = [np.linspace(*domain.bounds[key], grid) for key in domain.coordinates]
        points = dict(zip(domain.coordinates, map(np.ravel, np.meshgrid(*lines)), strict=True))
        exact = points | {"u": exact["u"](**points)}
    if "initial" in conditions:
        x, t = np.unique(exact["x"]), np.unique(exact["t"])
        conditions["initial"] = mp.Condition(mp.Points(x=x, t=0 * x), given["initial"].function)
        repeated = spectral.on_grid(x, t[::10], u=np.tile(exact["u"][: len(x)], len(t[::10])))
        start = np.column_stack([repeated["t"], repeated["x"]]), repeated["u"]
        if "boundary" in conditions:  # the sum of both ends' mean squares
            ends = mp.Points(**spectral.on_grid(x[[0, -1]], t))
            conditions["boundary"] = mp.Condition(ends, lambda u: np.sqrt(2) * u)
    inputs = {key: f for key, f in RAW.items() if key.removeprefix("raw_") in domain.coordinates}
    return Posed(
        mp.Problem(domain, {"u": list(inputs)}, conditions, definitions=inputs), exact, start
    )


@cache
def gray_scott_reference(windows: int, frequency: float, grid: int) -> list[Columns]:
    """The reference in each window of time, with t counted from the window's start."""
    frames = windows * FRAMES_IN_A_WINDOW
    whole = spectral.gray_scott(grid, end=frequency * FRAME * (frames - 1), frames=frames)
    whole["t"] /= frequency  # the same pattern, forming more slowly
    parts = {name: np.split(column, windows) for name, column in whole.items()}
    return [{n: parts[n][0 if n == "t" else k] for n in parts} for k in range(windows)]


def gray_scott_window(exact: Columns, frequency: float, earlier: mp.Solution | None) -> Posed:
    """One window. It starts from the initial condition, or from where the `earlier` one ended."""
    first = exact["t"] == 0
    x, y = exact["x"][first], exact["y"][first]
    begin = {name: exact[name][first] for name in "uv"}
    if earlier:
        begin = earlier.predict(x=x, y=y, t=FRAME * FRAMES_IN_A_WINDOW)
    # It reaches a tenth past its end, so that the hand-over is not at the edge of the points.
    torus = mp.Box(x=(-1, 1), y=(-1, 1), t=(0, 0.22)).periodic("x", "y")
    inputs = RAW | {"raw_t": lambda t: t / 0.18}
    problem = mp.Problem(
        torus,
        {"u": list(inputs), "v": list(inputs)},
        {
            "pde": mp.Condition(torus, partial(pattern.equations, pace=frequency)),
            "initial": mp.Observations({"x": x, "y": y, "t": 0 * x, **{n: begin[n] for n in "uv"}}),
        },
        definitions=inputs,
    )
    values = np.tile(np.column_stack([begin["u"], begin["v"]]), (FRAMES_IN_A_WINDOW, 1))
    return Posed(
        problem, exact, (np.column_stack([exact["t"] / 0.18, exact["x"], exact["y"]]), values)
    )
