"""Section 7: collapse, the penalty as printed, and two things that do help."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from minipinn.diagnostics import prune
from minipinn.diagnostics.collapse import basis_panels
from minipinn.papers.basis_collapse.drawing import (
    best_seed,
    fits,
    median_seed,
    prediction,
    seed_dots,
)
from minipinn.papers.basis_collapse.equations import task
from minipinn.papers.basis_collapse.rule import FIT, FITTING, can_fit, median, shares
from minipinn.papers.basis_collapse.tasks import CURVES
from minipinn.papers.basis_collapse.training import Fits, at_each_preset, trained
from minipinn.papers.experiment import Criterion, Experiment, Results
from minipinn.papers.runs import Result
from minipinn.plot import Curves, Series

X = np.linspace(-1, 1, 201)
SYM = {
    form or "none": Fits("sym", 8, 1, form, seeds=64) for form in (None, "paper", "pair", "signed")
}
CHOICES = (
    'The curve is ours. "paper" is Eq. 1 as printed, with σ = 0.01. "pair" (σ = 0.01) and "signed" '
    "(σ = 0.1) are our repairs, and fade out by the middle of the run. The rank counts singular "
    "values above 1% of the largest."
)


def _rates(results: Results) -> dict[str, Any]:
    return {
        "median mse": {form: median(r) for form, r in results.items()},
        "seeds": len(results["none"]["mse"]),
        "seeds under 1e-3": {form: np.sum(r["mse"] < FIT) for form, r in results.items()},
        FITTING: shares(results),
        "mean rank": {form: r["rank"].mean() for form, r in results.items()},
        "median rank": {form: median(r, "rank") for form, r in results.items()},
    }


def _first_layer(result: Result, seed: int) -> np.ndarray:
    run, params = trained(result, seed)
    return run.first_layer(params, {"x": X})


def _draw_collapse(results: Results) -> list[Curves]:
    shown = {form: (results[form], median_seed(results[form])) for form in ("paper", "signed")}
    layers = []
    for form, (result, seed) in shown.items():
        panel = basis_panels(X, [_first_layer(result, seed)])[0]
        layers.append(replace(panel, title=f"{form}, median seed. {panel.title}"))
    dots = seed_dots("Each seed", {"": results}, x_label="penalty")
    return [fits("The median seed", X, CURVES["sym"](X), shown), dots, *layers]


def _likeness(results: Results) -> dict[str, Any]:
    def feature_distance(result: Result) -> float:
        """From a neuron to the nearest one of another run, up to sign; the median pair."""
        layers = [_first_layer(result, seed) for seed in range(len(result["mse"]))]
        nearest = []
        for a, b in combinations(layers, 2):
            squares = (
                np.mean(a**2, axis=0)[:, None] + np.mean(b**2, axis=0) - 2 * abs(a.T @ b) / len(X)
            )
            distances = np.sqrt(squares.clip(0))
            nearest += [distances.min(axis=0).mean(), distances.min(axis=1).mean()]
        return float(np.median(nearest))

    def spread(result: Result) -> float:
        """The root-mean-square distance of a fit from the median fit; the median seed's."""
        curves = np.array([prediction(result, s, x=X) for s in range(len(result["mse"]))])
        distances = np.sqrt(np.mean((curves - np.median(curves, axis=0)) ** 2, axis=1))
        return float(np.median(distances))

    return {
        "distance between runs' neurons": {
            form: feature_distance(r) for form, r in results.items()
        },
        "spread of the fits": {form: spread(r) for form, r in results.items()},
        FITTING: shares(results),
    }


def _draw_neurons(results: Results) -> list[Curves]:
    def panel(colour: int, form: str, layer: Any) -> Curves:
        w, b = layer["w"].ravel(), layer["b"].ravel()
        inside = abs(b) < 1.5 * abs(w)
        dots = Series(-b[inside] / w[inside], abs(w[inside]), "", "dots", colour)
        return Curves([dots], "centre of a neuron", "its steepness |w|", f"{form}: all the seeds")

    return [panel(n, form, r["params"]["hidden"][0]) for n, (form, r) in enumerate(results.items())]


ELSEWHERE = {
    "sym\n(8, 1)": SYM["none"],
    "zigzag\n(8, 1)": Fits("zigzag", 8, 1),
    "parabola\n(3, 1)": Fits("parabola", 3, 1),
    "asym, relu\n(9, 2)": Fits("asym", 9, 2, activation="relu"),
    "Burgers\n(4, 3)": Fits("burgers", 4, 3, steps=80_000),
}
FORMS = {"none": None, "signed": "signed"}
CASES = {label.replace("\n", " "): label for label in ELSEWHERE}


def _repair(results: Results) -> dict[str, Any]:
    ratios = {
        case: median(results[case, "signed"]) / median(results[case, "none"]) for case in CASES
    }
    on_sym = _rates({form: results["sym (8, 1)", form] for form in FORMS})
    return {"on sym": on_sym, "median mse, signed over none": ratios, FITTING: shares(results)}


def _draw_repair(results: Results) -> list[Curves]:
    groups = {form: {label: results[case, form] for case, label in CASES.items()} for form in FORMS}
    return [seed_dots("Each seed", groups)]


def _pruned(result: Result) -> dict[str, np.ndarray]:
    given, rows = task("sym"), []
    for seed in range(len(result["mse"])):
        run, params = trained(result, seed)
        smaller = prune(run.network(), params, given.data["x"])
        mse = replace(run, width=smaller.net.width).scores([smaller.params])["mse"][0]
        rows.append([smaller.net.width, mse, smaller.change])
    return dict(zip(["width", "mse", "change"], np.transpose(rows), strict=True))


def _pruning(results: Results) -> dict[str, Any]:
    pruned = _pruned(results["width 32"])
    return {
        "median mse": {name: median(r) for name, r in (dict(results) | {"pruned": pruned}).items()},
        "median width after pruning": median(pruned, "width"),
        "median change in the output": median(pruned, "change"),
        FITTING: shares(dict(results) | {"pruned": pruned}),
    }


def _draw_pruning(results: Results) -> list[Curves]:
    wide = results["width 32"]
    _, spectrum = basis_panels(X, [_first_layer(wide, best_seed(wide))])
    dots = seed_dots("Each seed", {"": dict(results) | {"32, pruned": _pruned(wide)}})
    return [replace(spectrum, title="Width 32, the best seed"), dots]


def _halved(quantity: str, ours: dict[str, Any]) -> bool:
    return ours[quantity]["paper"] < ours[quantity]["none"] / 2


EXPERIMENTS = [
    Experiment(
        "basis-collapse/fig11",
        "An (8, 1) network collapses to fewer distinct neurons and fits poorly, and the "
        "similarity loss of Eq. 1 prevents that.",
        at_each_preset(SYM),
        _rates,
        [
            Criterion(
                "with no penalty, the median rank is under 6 and most seeds miss 1e-3",
                lambda ours: ours["median rank"]["none"] < 6 and not ours[FITTING]["none"],
            ),
            Criterion(
                "Eq. 1 raises the median rank by at least one",
                lambda ours: ours["median rank"]["paper"] >= ours["median rank"]["none"] + 1,
            ),
            can_fit("with it, the network reaches 1e-3", ["paper"]),
        ],
        _draw_collapse,
        choices=CHOICES,
    ),
    Experiment(
        "basis-collapse/same-features",
        "With Eq. 1, separate runs find the same features and the same fit.",
        at_each_preset(SYM),
        _likeness,
        [
            Criterion(
                "it halves the median distance between the neurons of separate runs",
                lambda ours: _halved("distance between runs' neurons", ours),
            ),
            Criterion(
                "it halves the median distance of their fits from the median fit",
                lambda ours: _halved("spread of the fits", ours),
            ),
        ],
        _draw_neurons,
        choices=CHOICES,
    ),
    Experiment(
        "basis-collapse/pruning",
        "To widen a network and prune it by SVD gives a small one with the wide one's fit.",
        at_each_preset({"width 8": SYM["none"], "width 32": Fits("sym", 32, 1, None)}),
        _pruning,
        [
            Criterion(
                "pruning at least halves the width",
                lambda ours: ours["median width after pruning"] <= 16,
            ),
            Criterion(
                "the error grows by under a half",
                lambda ours: ours["median mse"]["pruned"] < 1.5 * ours["median mse"]["width 32"],
            ),
            Criterion(
                "the result is twice as good as a network trained at width 8",
                lambda ours: ours["median mse"]["pruned"] < ours["median mse"]["width 8"] / 2,
            ),
        ],
        _draw_pruning,
        choices="The curve and the widths are ours. Singular values under 0.1% of the largest are "
        "dropped.",
    ),
    Experiment(
        "basis-collapse/signed",
        "Our claim, not the paper's: the signed form of the penalty rescues the (8, 1) network, "
        "but is no cure for all.",
        at_each_preset(
            {
                (case, name): replace(ELSEWHERE[label], penalty=form)
                for case, label in CASES.items()
                for name, form in FORMS.items()
            }
        ),
        _repair,
        [
            can_fit("on sym, the network reaches 1e-3 with it", ["sym (8, 1), signed"]),
            Criterion(
                "at most 3 of 64 seeds do without it",
                lambda ours: ours["on sym"]["seeds under 1e-3"]["none"] <= 3,
            ),
            Criterion(
                "somewhere else it raises the median error by a quarter",
                lambda ours: max(ours["median mse, signed over none"].values()) > 1.25,
            ),
        ],
        _draw_repair,
        choices=CHOICES,
    ),
]
