"""Section 5: what the activation and the scale of the labels do to a tiny network."""

from functools import partial
from typing import Any

import numpy as np

from minipinn.papers.basis_collapse.drawing import (
    best_seed,
    fits,
    median_seed,
    prediction,
    seed_dots,
)
from minipinn.papers.basis_collapse.equations import task
from minipinn.papers.basis_collapse.rule import FITTING, can_fit, label, median, shares
from minipinn.papers.basis_collapse.tasks import CURVES, grid
from minipinn.papers.basis_collapse.training import Fits, at_each_preset, trained
from minipinn.papers.experiment import Criterion, Experiment, Results, Share, within
from minipinn.papers.runs import Result
from minipinn.plot import Curves, Map, Series

Plain = partial(Fits, penalty=None)  # the penalty comes later in the paper
ACTIVATIONS, LABELS = ("tanh", "relu"), {"raw": False, "scaled": True}
BEYOND = np.linspace(-2, 2, 201)
INSIDE = "share of seeds that fit x² inside, to an MSE of 0.01"
UNSTALLED = "share of seeds that explain half of the variance"

# Figures 3 and 4


def _at_the_ends(results: Results) -> dict[str, Any]:
    squares = {name: results["square", name] for name in ACTIVATIONS}
    ends = lambda result: [
        prediction(result, seed, x=[-2, 2]).mean() for seed in range(len(result["mse"]))
    ]
    return {
        "x² at ±2": {name: np.median(ends(result)) for name, result in squares.items()},
        "mse inside": {name: median(result, "unscaled mse") for name, result in squares.items()},
        INSIDE: shares(squares, 0.01, "unscaled mse"),
    }


def _draw_beyond(results: Results) -> list[Curves]:
    def panel(target: str, title: str) -> Curves:
        shown = {a: (results[target, a], median_seed(results[target, a])) for a in ACTIVATIONS}
        return fits(title, BEYOND, CURVES[target](BEYOND), shown)

    return [panel("line", "y = x, median seed"), panel("square", "y = x², median seed")]


def _extrapolation(number: int, output: str, printed: dict[str, float]) -> Experiment:
    run = partial(Plain, width=3, depth=1, scaled=False, activated_output=output == "an activated")
    return Experiment(
        f"basis-collapse/fig{number}",
        f"With {output} output, a (3, 1) network fits x² on [−1, 1] but falls far short of 4 at "
        "±2.",
        at_each_preset(
            {(t, a): run(t, activation=a) for t in ("line", "square") for a in ACTIVATIONS}
        ),
        _at_the_ends,
        [
            can_fit("both activations fit inside, to an MSE of 0.01", ACTIVATIONS, INSIDE),
            Criterion(
                "both median predictions are under 3.5 at ±2",
                lambda ours: max(ours["x² at ±2"].values()) < 3.5,
            ),
            Criterion(
                "both are within a factor of 1.25 of the paper's",
                lambda ours: all(within(1.25, ours["x² at ±2"][a], printed[a]) for a in printed),
            ),
        ],
        _draw_beyond,
        {"x² at ±2": printed},
        "The paper shows one run; our predictions are medians over all the seeds.",
    )


# Figures 5 and 6

POOR = "share of seeds that end at over 3 times the best"


def _surface(title: str, result: Result, places: Any, reach: float) -> Map:
    """The loss over two weights, each given as (layer, column), around the best seed's network."""
    run, params = trained(result, best_seed(result))
    data = {name: column[::10] for name, column in task(run.task).data.items()}
    line = np.linspace(-reach, reach, 61)
    first, second = grid(first=line, second=line).values()
    params["hidden"] = [{k: np.array(v) for k, v in layer.items()} for layer in params["hidden"]]
    losses = []
    for weights in zip(first, second, strict=True):
        for (layer, column), weight in zip(places, weights, strict=True):
            params["hidden"][layer]["w"][0, column] = weight
        losses.append(np.mean((run.outputs(params, data)["u"] - data["u"]) ** 2))
    return Map(first, second, np.log10(losses), "w₁", "w₂", "log₁₀ of the MSE", title)


def _draw_surfaces(places: Any, reach: float, results: Results) -> list[Any]:
    surfaces = [_surface(name, result, places, reach) for name, result in results.items()]
    values = np.concatenate([surface.values for surface in surfaces])
    for surface in surfaces:
        surface.colours = {"cmap": "viridis", "vmin": values.min(), "vmax": values.max()}
    return [*surfaces, seed_dots("After training, each seed", {"": results}, "unscaled mse")]


def _minima(results: Results) -> dict[str, Any]:
    return {
        "best mse": {name: result["mse"].min() for name, result in results.items()},
        "median mse": {name: median(result) for name, result in results.items()},
        POOR: {name: Share.of(r["mse"] > 3 * r["mse"].min()) for name, r in results.items()},
        FITTING: shares(results),
    }


def _lower(quantity: str, first: str, second: str, ours: dict[str, Any]) -> bool:
    return ours[quantity][first] < ours[quantity][second]


# Figure 7, and additive redundancy

STEEP = {"line-times-5": ("y = 5x", 1), "square-times-5": ("y = 5x²", 2)}


def _unstalled(result: Result) -> Share:
    return Share.of(result["unscaled mse"] <= task(result["settings"]["task"]).data["u"].var() / 2)


def _scaling(results: Results) -> dict[str, Any]:
    return {
        **{
            title: {name: median(results[target, name]) for name in LABELS}
            for target, (title, _) in STEEP.items()
        },
        UNSTALLED: {label((STEEP[t][0], name)): _unstalled(r) for (t, name), r in results.items()},
    }


def _draw_scaling(results: Results) -> list[Curves]:
    shown = lambda target: {
        n: (results[target, n], median_seed(results[target, n])) for n in LABELS
    }
    x = 0.75 * BEYOND
    return [
        fits(f"{title}, median seed", x, CURVES[t](x), shown(t)) for t, (title, _) in STEEP.items()
    ]


def _aligned(result: Result) -> tuple[np.ndarray, np.ndarray]:
    """The first layer's |w| and b, (seeds, width): tanh is odd, so a neuron's sign is free."""
    layer = result["params"]["hidden"][0]
    return abs(layer["w"][:, 0]), layer["b"] * np.sign(layer["w"][:, 0])


def _redundancy(results: Results) -> dict[str, Any]:
    def pairs(result: Result) -> float:
        w, b = _aligned(result)
        alike = abs(w[:, :, None] - w[:, None]) < 0.1 * np.maximum(w[:, :, None], w[:, None])
        unlike = abs(b[:, :, None] - b[:, None]) > 0.2
        return float(np.median((alike & unlike).sum(axis=(1, 2)) / 2))

    return {
        "pairs with like weights and unlike biases": {
            name: pairs(results[name, 8]) for name in LABELS
        },
        "median mse": {f"{name}, width {width}": median(r) for (name, width), r in results.items()},
        UNSTALLED: {f"{name}, width {w}": _unstalled(r) for (name, w), r in results.items()},
    }


def _draw_redundancy(results: Results) -> list[Curves]:
    dots = [
        Series(w.ravel(), b.ravel(), name, "dots", colour)
        for colour, name in enumerate(LABELS)
        for w, b in [_aligned(results[name, 8])]
    ]
    groups = {name: {str(width): results[name, width] for width in (2, 8)} for name in LABELS}
    return [
        Curves(dots, "weight", "bias", "The neurons of every seed, width 8"),
        seed_dots("y = 5x²", groups, x_label="width"),
    ]


EXPERIMENTS = [
    _extrapolation(3, "an activated", {"tanh": 1.0, "relu": 2.3}),
    _extrapolation(4, "a linear", {"tanh": 2.5, "relu": 2.25}),
    Experiment(
        "basis-collapse/fig5",
        "A tanh network's loss surface goes lower than a relu network's, whose poor minima "
        "attract more runs.",
        at_each_preset({name: Plain("parabola", 2, 1, activation=name) for name in ACTIVATIONS}),
        _minima,
        [
            Criterion(
                "tanh has the lower median loss", partial(_lower, "median mse", "tanh", "relu")
            ),
            Criterion(
                "more of relu's seeds end in a poor minimum",
                lambda ours: ours[POOR]["tanh"].fraction < ours[POOR]["relu"].fraction,
            ),
        ],
        partial(_draw_surfaces, [(0, 0), (0, 1)], 4.0),
        choices="A (2, 1) network on a parabola. A surface keeps the other parameters of the best "
        "seed.",
    ),
    Experiment(
        "basis-collapse/fig6",
        "A (1, 2) network fits a straight line better once the labels are scaled to [−1, 1].",
        at_each_preset(
            {name: Plain("line-times-2", 1, 2, scaled=scaled) for name, scaled in LABELS.items()}
        ),
        _minima,
        [
            Criterion(
                "scaled labels give the lower median error",
                partial(_lower, "median mse", "scaled", "raw"),
            ),
        ],
        partial(_draw_surfaces, [(0, 0), (1, 0)], 2.0),
        choices="The paper's y = x on [−2, 2], with the input mapped to [−1, 1]. A surface keeps "
        "the "
        "other parameters of the best seed. The output weight could absorb the scale, so any "
        "difference is one of training, not of what the network can represent. A second "
        "criterion, on the best seeds, was met too, but the rule has no place for it.",
    ),
    Experiment(
        "basis-collapse/fig7",
        "Scaled labels let the smallest networks fit 5x and 5x²; with raw ones, 5x² stalls at its "
        "mean.",
        at_each_preset(
            {
                (target, name): Plain(target, width, 1, scaled=scaled)
                for target, (_, width) in STEEP.items()
                for name, scaled in LABELS.items()
            }
        ),
        _scaling,
        [
            *(
                Criterion(
                    f"scaling lowers the median error on {title}",
                    partial(_lower, title, "scaled", "raw"),
                )
                for title, _ in STEEP.values()
            ),
            Criterion(
                "with raw labels most seeds stall on 5x²",
                lambda ours: not ours[UNSTALLED]["y = 5x², raw"],
            ),
        ],
        _draw_scaling,
        choices="A seed has stalled if it explains under half of the variance.",
    ),
    Experiment(
        "basis-collapse/additive-redundancy",
        "Raw labels make a network seem too narrow, and the added neurons share their weights and "
        "differ only in their biases.",
        at_each_preset(
            {
                (name, width): Plain("square-times-5", width, 1, scaled=scaled)
                for name, scaled in LABELS.items()
                for width in (2, 8)
            }
        ),
        _redundancy,
        [
            Criterion(
                "with raw labels, width 8 has a tenth of the median error of width 2",
                lambda ours: (
                    ours["median mse"]["raw, width 8"] < ours["median mse"]["raw, width 2"] / 10
                ),
            ),
            Criterion(
                "in the median, raw labels give more pairs with like weights and unlike biases",
                partial(_lower, "pairs with like weights and unlike biases", "scaled", "raw"),
            ),
        ],
        _draw_redundancy,
        choices="y = 5x². Up to a neuron's sign, weights are alike within 10%, and biases unlike "
        "beyond 0.2.",
    ),
]
