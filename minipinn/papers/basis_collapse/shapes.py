"""Sections 6 and 8: how wide and how deep a network must be, for a curve of so many pieces."""

from functools import partial
from typing import Any

import numpy as np

from minipinn.papers.basis_collapse.drawing import best_seed, fits, median_seed, seed_dots
from minipinn.papers.basis_collapse.rule import FITTING, label, median, shares
from minipinn.papers.basis_collapse.tasks import CURVES
from minipinn.papers.basis_collapse.training import Fits, at_each_preset
from minipinn.papers.experiment import Criterion, Experiment, Results, Share, within
from minipinn.plot import Curves

FOLDED = [(8, 1), (4, 2), (3, 2)]
DEEPER = [(4, 1), (4, 2), (4, 4), (4, 10)]
X = np.linspace(-1, 1, 201)
CHOICES = (
    "The curves are ours, with the paper's numbers of pieces. The criteria compare median "
    'errors, with its penalty as printed; "signed" is our repair. The paper shows the best of many '
    "runs, so the best seed's error is given too."
)


def _sweep(
    shapes: dict[str, list[tuple[int, int]]], penalties: tuple[str, ...] = ("paper", "signed")
) -> Any:
    return at_each_preset({
        (curve, penalty, f"({width}, {depth})"): Fits(curve, width, depth, penalty)
        for curve, sizes in shapes.items()
        for penalty in penalties
        for width, depth in sizes
    })  # fmt: skip


def _nested(results: Results) -> dict[str, Any]:
    """By curve, then penalty, then shape."""
    tree: dict[str, Any] = {}
    for (curve, penalty, shape), result in results.items():
        tree.setdefault(curve, {}).setdefault(penalty, {})[shape] = result
    return tree


def _errors(results: Results) -> dict[str, Any]:
    summaries = {"best": lambda result: result["mse"].min(), "median": median}
    return {
        f"{curve}, {penalty}, {name} mse": {shape: summary(r) for shape, r in by_shape.items()}
        for curve, by_penalty in _nested(results).items()
        for penalty, by_shape in by_penalty.items()
        for name, summary in summaries.items()
    } | {FITTING: shares(results)}


def _medians(ours: dict[str, Any], curve: str) -> list[float]:
    return list(ours[f"{curve}, paper, median mse"].values())


def _folding(curve: str) -> list[Criterion]:
    return [
        Criterion(
            f"on {curve}, (8, 1) and (4, 2) are within a factor of two",
            lambda ours: within(2, *_medians(ours, curve)[:2]),
        ),
        Criterion(
            f"on {curve}, (3, 2) is over twice as bad as (4, 2)",
            lambda ours: _medians(ours, curve)[2] > 2 * _medians(ours, curve)[1],
        ),
    ]


def _folded_runs(preset: str) -> dict[Any, Fits]:
    return _sweep({"sym": FOLDED})(preset) | _sweep({"ridges": FOLDED}, ("paper",))(preset)


def _deep_is_worse(curve: str, ours: dict[str, Any]) -> bool:
    wide, deep = _medians(ours, curve)
    return deep > wide


def _draw(results: Results) -> list[Curves]:
    panels = []
    for curve, by_penalty in _nested(results).items():
        shown = {
            shape: (result, median_seed(result)) for shape, result in by_penalty["paper"].items()
        }
        panels.append(fits(f"{curve}: the median seed of each shape", X, CURVES[curve](X), shown))
        panels.append(seed_dots(f"{curve}: each seed", by_penalty, x_label="(width, depth)"))
    return panels


# Figure 12

PIECES, SUCCESS = ("three-pieces", "six-pieces"), 0.02
SUCCEEDING = "share of seeds that succeed"
NARROW = {
    (curve, f"width {width}", str(depth)): Fits(
        curve, width, depth, activation="relu", loss="mae", steps=20_000, seeds=113
    )
    for curve in PIECES
    for width in (2, 5)
    for depth in (2, 4, 8)
}


def _successes(results: Results) -> dict[str, Any]:
    return {
        SUCCEEDING: {
            label((curve, width, f"depth {depth}")): Share.of(result["mae"] <= SUCCESS)
            for (curve, width, depth), result in results.items()
        }
    }


def _rate_at_most(limit: float, curves: tuple[str, ...], width: int, ours: dict[str, Any]) -> bool:
    starts = tuple(f"{curve}, width {width}," for curve in curves)
    return all(s.fraction <= limit for run, s in ours[SUCCEEDING].items() if run.startswith(starts))


def _draw_narrow(results: Results) -> list[Curves]:
    panels = []
    for curve, by_width in _nested(results).items():
        best = {w: min(each.values(), key=lambda r: r["mae"].min()) for w, each in by_width.items()}
        shown = {width: (result, best_seed(result, "mae")) for width, result in best.items()}
        panels.append(fits(f"{curve}: the best seed", X, CURVES[curve](X), shown))
        panels.append(seed_dots(f"{curve}: each seed", by_width, "mae", "depth"))
    return panels


EXPERIMENTS = [
    Experiment(
        "basis-collapse/fig8",
        "On a symmetric curve of eight pieces, (4, 2) is as accurate as (8, 1), and anything "
        "narrower loses features.",
        _folded_runs,
        _errors,
        [*_folding("sym"), *_folding("ridges")],
        _draw,
        choices=CHOICES + " Both curves have eight distinct slopes, but sym is one hill, and "
        "ridges turns at every knot. It was added after the runs on sym, and chosen once, before "
        "its own. Each curve meets the criterion that the other fails. On ridges no seed of any "
        "shape fits, so (8, 1) and (4, 2) are alike there only in that both fail.",
        proviso="which part holds depends on our curve",
    ),
    Experiment(
        "basis-collapse/fig9",
        "At depth 2, the symmetric curve needs width 4, and the asymmetric one of nine pieces "
        "needs width 9.",
        _sweep({"sym": [(2, 2), (3, 2), (4, 2), (6, 2)], "asym": [(4, 2), (6, 2), (9, 2)]}),
        _errors,
        [
            Criterion(
                "on sym, width 4 is within twice the error of width 6",
                lambda ours: _medians(ours, "sym")[2] < 2 * _medians(ours, "sym")[3],
            ),
            Criterion(
                "on sym, widths 2 and 3 are over twice as bad as width 4",
                lambda ours: min(_medians(ours, "sym")[:2]) > 2 * _medians(ours, "sym")[2],
            ),
            Criterion(
                "on asym, widths 4 and 6 are over twice as bad as width 9",
                lambda ours: min(_medians(ours, "asym")[:2]) > 2 * _medians(ours, "asym")[2],
            ),
        ],
        _draw,
        choices=CHOICES,
    ),
    Experiment(
        "basis-collapse/fig10",
        "At width 4, a second layer is enough for the symmetric curve, but no depth fits the "
        "asymmetric one.",
        _sweep({"sym": DEEPER, "asym": [*DEEPER, (9, 2)]}, ("paper",)),
        _errors,
        [
            Criterion(
                "on sym, depth 2 is over twice as good as depth 1",
                lambda ours: _medians(ours, "sym")[0] > 2 * _medians(ours, "sym")[1],
            ),
            Criterion(
                "on sym, depth 2 is within twice the error of any deeper network",
                lambda ours: _medians(ours, "sym")[1] < 2 * min(_medians(ours, "sym")[2:]),
            ),
            Criterion(
                "on asym, every depth is over twice as bad as (9, 2)",
                lambda ours: min(_medians(ours, "asym")[:-1]) > 2 * _medians(ours, "asym")[-1],
            ),
        ],
        _draw,
        choices=CHOICES,
    ),
    Experiment(
        "basis-collapse/deep-against-wide",
        "Even (4, 10) ends with a higher loss than (8, 1).",
        _sweep({curve: [(8, 1), (4, 10)] for curve in ("sym", "asym")}, ("paper",)),
        _errors,
        [
            Criterion(f"(4, 10) is the worse on {curve}", partial(_deep_is_worse, curve))
            for curve in ("sym", "asym")
        ],
        _draw,
        choices=CHOICES + " The paper does not say on which curve, so both are run.",
    ),
    Experiment(
        "basis-collapse/fig12",
        "Relu networks as wide as the approximation theorems ask do not train: width 2 never does, "
        "and width 5 fits three pieces once in 113 runs and six pieces never.",
        at_each_preset(NARROW),
        _successes,
        [
            Criterion("width 2 never succeeds", partial(_rate_at_most, 0, PIECES, 2)),
            Criterion(
                "width 5 fits three pieces in at most 5% of runs",
                partial(_rate_at_most, 0.05, PIECES[:1], 5),
            ),
            Criterion("it never fits six pieces", partial(_rate_at_most, 0, PIECES[1:], 5)),
        ],
        _draw_narrow,
        {"three-pieces, width 5": round(1 / 113, 4), "six-pieces, width 5": 0, "width 2": 0},
        "The curves, depths and steps are ours, and success is a mean absolute error of "
        f"{SUCCESS}. "
        "A failure to train would not refute a theorem that a network exists.",
    ),
]
