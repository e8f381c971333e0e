"""Sections 3, 9 and 10: the same tiny network, trained on data and on an equation."""

from functools import partial
from typing import Any

import numpy as np

from minipinn.papers.basis_collapse.drawing import (
    fits,
    maps,
    median_seed,
    prediction,
    seed_dots,
)
from minipinn.papers.basis_collapse.equations import parabola, task
from minipinn.papers.basis_collapse.rule import FITTING, can_fit, median, shares
from minipinn.papers.basis_collapse.tasks import grid
from minipinn.papers.basis_collapse.training import Fits, at_each_preset
from minipinn.papers.experiment import Criterion, Experiment, Results, within
from minipinn.plot import Curves, Map, Series

SOURCES = {"data": "mse", "equation": "equation"}
SHOCKS = (
    "The paper gives no initial or boundary values, so the problem is ours. Our first is an exact "
    "travelling shock. It is exactly one tanh neuron, and so too easy to test the claim. Errors "
    "are on a grid, in scaled units."
)
# For each single shock, an exact solution of the same equation that is no single neuron.
HARDER = {
    "front": ("merging-fronts", "two shocks that merge"),
    "vector-front": ("meeting-fronts", "three shocks that meet"),
}
SPOTS = (
    "The paper gives no initial or boundary values, nor a diffusivity. Ours are those of two exact "
    "Gaussian spots, with diffusivity 0.05. Errors are on a grid, in scaled units."
)


def _medians(results: Results) -> dict[str, Any]:
    return {
        "median mse": {name: median(result) for name, result in results.items()},
        "median relative L2": {
            name: median(result, "relative L2") for name, result in results.items()
        },
        "parameters": {name: result["parameters"] for name, result in results.items()},
        FITTING: shares(results),
    }


def _tiny(name: str, width: int, source: str) -> Fits:
    return Fits(name, width, 4, loss=SOURCES[source], seeds=8)


def _draw_slices(results: Results) -> list[Map]:
    panels = []
    for source, result in results.items():
        given = task(result["settings"]["task"])
        for time, field in zip((0.0, 0.5), [*given.fields, "u"], strict=False):
            title = f", t = {time:g}, from {source}".replace(", harder", "\n(harder)")
            panels += maps(title, result, np.isclose(given.data["t"], time), ("x", "y"), field)
    return panels


def _stand_ins(name: str, harder: bool) -> list[tuple[str, str, str]]:
    """Each problem's task, the ending of its runs' names, and the start of its criteria."""
    if not harder:
        return [(name, "", "")]
    return [(name, "", "on one shock, "), (HARDER[name][0], ", harder", f"on {HARDER[name][1]}, ")]


def _harder_choice(name: str) -> str:
    return (
        f' The "harder" one, {HARDER[name][1]}, is exact too. It was added later, and chosen '
        "once, before its runs."
    )


def _cube(
    number: int, name: str, width: int, what: str, printed: float, proviso: str = ""
) -> Experiment:
    cases = [(source, *each) for each in _stand_ins(name, name in HARDER) for source in SOURCES]
    return Experiment(
        f"basis-collapse/fig{number}",
        f"A ({width}, 4) network resolves {what}, with an MSE of order 1e-4.",
        at_each_preset({source + end: _tiny(on, width, source) for source, on, end, _ in cases}),
        _medians,
        [
            can_fit(f"{start}from the {source}, the MSE is under 1e-3", [source + end])
            for source, _, end, start in cases
        ],
        _draw_slices,
        {"mse": printed},
        SHOCKS + _harder_choice(name) if name in HARDER else SPOTS,
        proviso=proviso,
    )


def _a_tenth(end: str, ours: dict[str, Any]) -> bool:
    return ours["median mse"]["tiny" + end] < ours["median mse"]["large" + end] / 10


def _against_large(number: int, name: str, what: str, harder: bool, proviso: str) -> Experiment:
    runs, criteria = {}, []
    for on, end, start in _stand_ins(name, harder):
        runs["tiny" + end] = _tiny(on, 4, "equation")
        runs["large" + end] = Fits(on, 20, 8, None, loss="equation", optimizer="Adam", seeds=4)
        criteria += [
            can_fit(f"{start}the tiny network reaches an MSE under 1e-3", ["tiny" + end]),
            Criterion(
                f"{start}its median MSE is a tenth of the large one's", partial(_a_tenth, end)
            ),
        ]
    return Experiment(
        f"basis-collapse/table{number}",
        f"On {what}, the tiny network has a far lower error than a conventional large one.",
        at_each_preset(runs),
        _medians,
        criteria,
        lambda results: [seed_dots("From the equation, each seed", {"": results})],
        choices="Our text of the paper lacks this table's numbers, so the claim is our reading of "
        "its prose. The large network is Raissi's for Burgers, 8 layers of 20, trained by Adam on "
        f"the same batches. {SHOCKS}{_harder_choice(name) if harder else ''}",
        proviso=proviso,
    )


# Table 3, and Figures 15 and 16

_small = partial(Fits, width=4, depth=2, seeds=16)
PARABOLAS = {"regress": _small("exact")} | {
    form: _small(form, loss="equation")
    for form in ("exact", "ode1", "ode2", "pde1", "pde2", "pde1-as-printed")
}
SOUND = list(PARABOLAS)[:-1]
AS_PRINTED = "share of seeds under the paper's largest MSE"
PARABOLA_CHOICES = (
    "Inputs, labels and residuals are scaled. ode2 gives y(0) and y′(0). pde2, which the paper "
    "leaves out, is Poisson's equation. Its initial condition for pde1 has +17 where +1 is right."
)


def _beyond(name: str) -> dict[str, np.ndarray]:
    """Twice as far as the data, each way."""
    if name.startswith("pde"):
        return grid(x=np.linspace(-8, 8, 81), t=np.linspace(-8, 8, 81))
    return {"x": np.linspace(-10, 10, 201)}


def _extrapolation(results: Results) -> dict[str, Any]:
    def outside(name: str, result: Any) -> float:
        points, seeds = _beyond(name), range(len(result["mse"]))
        errors = np.array([prediction(result, seed, **points) for seed in seeds]) - parabola(
            **points
        )
        return float(np.median(np.mean(errors**2, axis=1)))

    return {
        "median mse": {name: median(result) for name, result in results.items()},
        "how many times larger, out to twice as far": {
            name: outside(name, result) / median(result, "unscaled mse")
            for name, result in results.items()
        },
        FITTING: shares(results),
    }


def _draw_lines(results: Results) -> list[Curves]:
    x = _beyond("ode1")["x"]
    shown = lambda *names: {name: (results[name], median_seed(results[name])) for name in names}
    return [
        fits("From values, median seed", x, parabola(x), shown("regress", "exact")),
        fits("From an ODE, median seed", x, parabola(x), shown("ode1", "ode2")),
    ]


def _draw_squares(results: Results) -> list[Any]:
    points, panels, lines = _beyond("pde1"), list[Any](), []
    diagonal = np.linspace(-8, 8, 101)
    for colour, (name, result) in enumerate(results.items()):
        error = abs(prediction(result, median_seed(result), **points) - parabola(**points))
        colours = {"cmap": "viridis", "vmin": -2, "vmax": 2}
        title = f"{name}, trained on [−4, 4]²"
        panels.append(
            Map(
                points["x"],
                points["t"],
                np.log10(error),
                "x",
                "t",
                "log₁₀ |error|",
                title,
                colours=colours,
            )
        )
        along = prediction(result, median_seed(result), x=diagonal, t=diagonal)
        lines.append(Series(diagonal, along, name, "line", colour))
    lines.append(Series(diagonal, parabola(diagonal, diagonal), "exact", "dashed", None))
    return [*panels, Curves(lines, "x = t", "y", "Along the diagonal")]


def _extrapolating(number: int, what: str, names: list[str], draw: Any) -> Experiment:
    return Experiment(
        f"basis-collapse/fig{number}",
        f"A parabola posed as {what} is fitted well inside its domain, and not at all beyond it.",
        at_each_preset({name: PARABOLAS[name] for name in names}),
        _extrapolation,
        [
            can_fit("inside, every form's MSE is under 1e-3", names),
            Criterion(
                "out to twice as far, each median is a hundred times larger",
                lambda ours: min(ours["how many times larger, out to twice as far"].values()) > 100,
            ),
        ],
        draw,
        choices=PARABOLA_CHOICES,
    )


EXPERIMENTS = [
    _cube(
        1,
        "front",
        4,
        "a shock of the scalar Burgers equation in two dimensions",
        2.18e-4,
        "from the equation, only on a shock that is one tanh neuron",
    ),
    _cube(2, "vector-front", 4, "the vector Burgers equation in two dimensions", 5.27e-4),
    _cube(13, "equal-spots", 4, "heat spreading from two equal spots", 3.24e-4),
    _cube(14, "unequal-spots", 8, "heat spreading from two unequal spots", 5.81e-4),
    _against_large(
        1,
        "front",
        "the scalar Burgers equation",
        harder=True,
        proviso="only on a shock that is one tanh neuron; our text lacks the table's numbers",
    ),
    _against_large(
        2,
        "vector-front",
        "the vector Burgers equation",
        harder=False,
        proviso="our test is too easy, and our text lacks the table's numbers",
    ),
    Experiment(
        "basis-collapse/table3",
        "One (4, 2) network learns a parabola about equally well from data, a formula, an ODE or "
        "a PDE.",
        at_each_preset(PARABOLAS),
        lambda results: _medians(results) | {AS_PRINTED: shares(results, 1.201e-3)},
        [
            can_fit("every form's MSE is under the paper's largest", SOUND, AS_PRINTED),
            Criterion(
                "each median is within ten times that from data",
                lambda ours: all(
                    within(10, ours["median mse"][name], ours["median mse"]["regress"])
                    for name in SOUND
                ),
            ),
        ],
        lambda results: [
            seed_dots(
                "Each seed", {"": {n.replace("-as-", ",\nas "): r for n, r in results.items()}}
            )
        ],
        {"mse, for five of six forms in our copy": [1.85e-4, 1.201e-3, 2.03e-4, 4.76e-4, 4.94e-4]},
        PARABOLA_CHOICES,
    ),
    _extrapolating(15, "data, a formula or an ODE", SOUND[:4], _draw_lines),
    _extrapolating(16, "a PDE", SOUND[4:], _draw_squares),
]
