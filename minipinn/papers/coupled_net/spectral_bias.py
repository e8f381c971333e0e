"""Appendices J and K: the tangent kernel, and the blocks' determinants, while solving Poisson."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from minipinn.papers.coupled_net.sizes import sized
from minipinn.papers.coupled_net.training import Training
from minipinn.papers.experiment import Criterion, Experiment, Results
from minipinn.papers.runs import Result
from minipinn.plot import Curves, Map, Series

OURS = "CoupledNet"
POISSON = Training("two-scale-poisson", depth=2, width=64, steps=40_000, batch=128, looks=40)
FAST = 13  # cycles across the interval: halfway between the solution's two waves
SHARE = 0.1  # of an eigenvector's power
EARLY = "mean fast share over the first tenth, once training has begun"
CHOICES = (
    "The paper states neither the equation nor the training; we take the two-scale example of "
    "the work that it cites. The kernel is that of the output, on 256 points. An eigenvector "
    f"counts as fast once {SHARE:.0%} of its power lies above {FAST} cycles. PirateNet has one "
    "block. Onsets are medians over seeds, and null means never; the maps show seed 0. "
    "With zero biases, CoupledNet's LayerNorm sees a constant at x = 0, which puts a spike in an "
    "eigenvector of the untrained kernel. We found that only after the runs, and added each "
    "figure's second criterion, which looks at the trained network, as a control."
)


def _runs(nets: list[str], preset: str) -> dict[Any, Training]:
    """Small enough to run whole in minutes, so `medium` is `paper`."""
    runs = {net: replace(POISSON, net=net, depth=3 if net == "PirateNet" else 2) for net in nets}
    if preset == "quick":
        return {(net, 0): sized(run, preset) for net, run in runs.items()}
    return {(net, s): replace(run, seed=s) for net, run in runs.items() for s in range(3)}


def _fast_share(result: Result) -> np.ndarray:
    """At each evaluation, the largest share of fast power among the three leading eigenvectors."""
    return (1 - result["power"][..., : 2 * FAST + 1].astype(float).sum(axis=-1)).max(axis=-1)


def _onsets(results: Results) -> dict[str, Any]:
    onsets: dict[str, list[float]] = {}
    early: dict[str, list[float]] = {}
    for (net, _), result in results.items():
        steps, shares = result["look steps"], _fast_share(result)
        onsets.setdefault(net, []).append(min(steps[shares >= SHARE].astype(float), default=np.inf))
        early.setdefault(net, []).append(shares[1 : 1 + max(len(steps) // 10, 1)].mean())
    return {
        "steps": result["settings"]["steps"],
        "onset": {net: np.median(steps) for net, steps in onsets.items()},
        "onset by seed": onsets,
        EARLY: {net: np.median(shares) for net, shares in early.items()},
        "error by seed": {
            n: [r["error"] for (net, _), r in results.items() if net == n] for n in onsets
        },
    }


def _draw_spectra(net: str, results: Results) -> list[Any]:
    shown, panels = results[net, 0], list[Any]()
    steps, cycles = np.meshgrid(shown["look steps"], np.arange(shown["power"].shape[-1]) / 2)
    colours = {"cmap": "viridis", "vmin": -4, "vmax": 0}
    for number in range(3):
        power = np.log10(shown["power"][:, number].T.astype(float).clip(1e-4)).ravel()
        labels = "step", "cycles across [0, 1]", "log₁₀ of the share of power"
        title = f"{net}, eigenvector {number + 1}"
        panels.append(Map(steps.ravel(), cycles.ravel(), power, *labels, title, colours=colours))
    nets = [OURS, "MLP", "PirateNet"]
    series = [
        Series(result["look steps"], _fast_share(result), name, "history", nets.index(name))
        for (name, _), result in results.items()
    ]
    series.append(
        Series(shown["look steps"][[0, -1]], np.full(2, SHARE), "counts as fast", "dashed", None)
    )
    return [*panels, Curves(series, "step", f"share above {FAST} cycles", "Each seed")]


def _rival_figure(number: int, net: str) -> Experiment:
    return Experiment(
        f"coupled-net/fig{number}",
        f"The leading eigenvectors of {net}'s tangent kernel gain fast waves much later than "
        "CoupledNet's.",
        partial(_runs, [OURS, net]),
        _onsets,
        [
            Criterion(
                f"{net}'s onset is more than twice as late as CoupledNet's",
                lambda ours: ours["onset"][net] > 2 * ours["onset"][OURS],
            ),
            Criterion(
                f"early in training, {net}'s fast share is under half of CoupledNet's",
                lambda ours: ours[EARLY][net] < ours[EARLY][OURS] / 2,
            ),
        ],
        partial(_draw_spectra, net),
        choices=CHOICES,
    )


SUMS = ["sum in float32", "sum in float64"]
PRINTED_SUM = 1.75e-6


def _draw_sums(results: Results) -> list[Curves]:
    series = [
        Series(result["look steps"], result[name], name.removeprefix("sum "), "history", colour)
        for colour, name in enumerate(SUMS)
        for result in results.values()
    ]
    series.append(
        Series(series[0].x[[0, -1]], np.full(2, PRINTED_SUM), "the paper's bound", "dashed", None)
    )
    return [Curves(series, "step", "largest |Σ log s|", "Each seed", log=True)]


EXPERIMENTS = [
    Experiment(
        "coupled-net/fig13",
        "Early in training, the three leading eigenvectors of CoupledNet's tangent kernel already "
        "hold fast waves.",
        partial(_runs, [OURS]),
        _onsets,
        [
            Criterion(
                "one of them is fast within the first tenth of the run",
                lambda ours: ours["onset"][OURS] <= ours["steps"] / 10,
            ),
            Criterion(
                "that holds on average once training has begun, and not only at the start",
                lambda ours: ours[EARLY][OURS] >= SHARE,
            ),
        ],
        partial(_draw_spectra, OURS),
        choices=CHOICES,
    ),
    _rival_figure(14, "MLP"),
    _rival_figure(15, "PirateNet"),
    Experiment(
        "coupled-net/fig16",
        "Throughout training LayerNorm's outputs sum to zero, up to rounding, so every block keeps "
        "a determinant of ±1.",
        partial(_runs, [OURS]),
        lambda results: {name: max(r[name].max() for r in results.values()) for name in SUMS},
        [
            Criterion(
                "in float32 the sum stays within ten times the paper's bound",
                lambda ours: ours[SUMS[0]] < 10 * PRINTED_SUM,
            ),
            Criterion(
                "in float64 the same parameters give under 1e-12, so it is only rounding",
                lambda ours: ours[SUMS[1]] < 1e-12,
            ),
        ],
        _draw_sums,
        {SUMS[0]: PRINTED_SUM},
        "The paper does not say which run it watched. We take those of Fig. 13, and the largest "
        "sum over both blocks and 256 points. They have the text's fixed γ and no gain. The "
        "authors' code also trains a gain for each feature, and once those differ the logarithms "
        "of the scales need not sum to zero, nor the determinant stay ±1.",
        proviso="only without the gain of the authors' code",
    ),
]
