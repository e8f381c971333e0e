"""Section 10.4: tiny networks against Raissi's large ones, and what a better optimiser adds."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

import minipinn as mp
from minipinn.papers.basis_collapse.drawing import maps, seed_dots
from minipinn.papers.basis_collapse.equations import task
from minipinn.papers.basis_collapse.rule import can_fit, median, shares
from minipinn.papers.basis_collapse.training import Fits, at_each_preset
from minipinn.papers.experiment import Criterion, Experiment, Results, Share
from minipinn.papers.runs import Result, Run, Workplace, uninterrupted
from minipinn.plot import Curves, Series


class Row(NamedTuple):
    short: str
    width: int
    parameters: int
    mse: float
    raissi: float  # a relative L2 error, which the paper calls an MSE
    raissi_parameters: int  # as the paper counts them


ROWS = {
    "allen-cahn": Row("Allen–\nCahn", 6, 108, 3.64e-4, 6.99e-3, 121_401),
    "burgers": Row("Burgers", 4, 56, 1.28e-4, 4.78e-3, 3441),
    "burgers-sine": Row("Burgers,\nsine", 4, 56, 1.28e-4, 4.78e-3, 3441),
    "kdv": Row("KdV", 10, 260, 4.96e-4, 3.44e-2, 10_401),
    "kuramoto-sivashinsky": Row("KS", 20, 920, 1.64e-3, 7.63e-2, 10_401),
    "navier-stokes-substitute": Row("NS, sub-\nstitute", 16, 608, 5.82e-4, 5.79e-3, 161_601),
    "schrodinger": Row("Schrö-\ndinger", 6, 108, 1.55e-4, 1.97e-3, 40_801),
}
# Of the two Burgers data sets, the paper's error matches the first and Raissi's is for the second.
SAME_DATA = [name for name in ROWS if name not in ("burgers-sine", "navier-stokes-substitute")]
AS_RAISSI = [name for name in ROWS if name not in ("burgers", "navier-stokes-substitute")]
PRINTED = {
    "mse": {name: row.mse for name, row in ROWS.items()},
    "parameters": {name: row.parameters for name, row in ROWS.items()},
    "Raissi's relative L2, which it calls an MSE": {name: row.raissi for name, row in ROWS.items()},
}
CHOICES = (
    "MSE is on labels scaled to [−1, 1], and relative L2 in their own units. The paper's Burgers "
    "data is ambiguous, so both candidates are run. The cylinder wake is not available: "
    "Kovasznay's "
    "exact wake at Re = 100 is a substitute, and no criterion uses it. Schrödinger's data is the "
    "modulus, and its equation needs two outputs. Raissi's errors are for harder tasks than "
    "regression: a learnt equation, or a known one with no interior data."
)
NEAR = "share of seeds within three times the paper's MSE"
RESOLVED = "share of seeds with a relative L2 error under 0.1"
MATCHING = "share of seeds that match Raissi at the paper's width"
MATCHING_SMALL = "share of seeds known to match him at a width with a tenth of his parameters"


def _fits(name: str, source: str) -> Fits:
    run = Fits(name, ROWS[name].width, 3, loss="equation", steps=80_000, seeds=4)
    if source == "equation":
        return run
    return replace(run, task="schrodinger-modulus" if name == "schrodinger" else name, loss="mse")


def _table(results: Results) -> dict[str, Any]:
    summaries = {
        "mse": lambda result: median(result),
        "unscaled mse": lambda result: median(result, "unscaled mse"),
        "relative L2": lambda result: median(result, "relative L2"),
        "parameters": lambda result: result["parameters"],
    }
    near = {
        f"{name}, {source}": Share.of(result["mse"] < 3 * ROWS[name].mse)
        for (name, source), result in results.items()
    }
    return {
        f"{score} from {source}": {name: summary(results[name, source]) for name in ROWS}
        for source in ("data", "equation")
        for score, summary in summaries.items()
    } | {NEAR: near}


def _solitons(results: Results) -> dict[str, Any]:
    return {score: median(results["kdv"], score) for score in ("mse", "relative L2")} | {
        NEAR: shares(results, 3 * ROWS["kdv"].mse),
        RESOLVED: shares(results, 0.1, "relative L2"),
    }


def _marks(label: str, values: list[float]) -> Series:
    """A short level line across each column."""
    x = np.arange(len(values))[:, None] + [-0.45, 0.45, np.nan]
    return Series(x.ravel(), np.repeat(values, 3), label, "dashed", None)


def _draw_table(results: Results) -> list[Curves]:
    groups = {
        s: {row.short: results[name, s] for name, row in ROWS.items()} for s in ("data", "equation")
    }
    mse, relative = (
        seed_dots("Each seed", groups),
        seed_dots("Like with like", groups, "relative L2"),
    )
    mse.series.append(_marks("the paper's", [row.mse for row in ROWS.values()]))
    relative.series.append(_marks("Raissi's", [row.raissi for row in ROWS.values()]))
    return [mse, relative]


@dataclass(frozen=True)
class Smallest(Run):
    """The paper's network under self-scaled Broyden, and the narrowest that reaches `target`."""

    task: str
    width: int
    target: float
    steps: int = 3000
    rows: int = 4096
    seeds: int = 4
    widest: int = 24

    @property
    def label(self) -> str:
        return f"{self.task}-smallest"

    def shortened(self, steps: int) -> "Smallest":
        return replace(self, steps=steps // 4, rows=128, seeds=1, widest=self.width)

    def execute(self, place: Workplace) -> Result:
        own = [self._fit(self.width, seed, place) for seed in range(self.seeds)]
        errors = {self.width: min(own)}
        # Bisect, between a width that fails and one that is taken to succeed.
        low, high = (0, self.width) if min(own) <= self.target else (self.width, self.widest + 1)
        while high - low > 1:
            width = (
                min((low + high) // 2, max(low + 2, 3 * low // 2))
                if high > self.widest
                else (low + high) // 2
            )
            for seed in range(self.seeds):
                errors[width] = min(errors.get(width, np.inf), self._fit(width, seed, place))
                if errors[width] <= self.target:
                    break
            low, high = (low, width) if errors[width] <= self.target else (width, high)
        smallest = high if high <= self.widest else np.inf
        return {
            "relative L2": np.array(own),
            "by width": dict(sorted(errors.items())),
            "smallest": smallest,
        }

    def _fit(self, width: int, seed: int, place: Workplace) -> float:
        data = task(self.task).data
        model = mp.fit(
            data,
            "u",
            net=Fits(self.task, width, 3).network(),
            optimizer=[mp.Adam(self.steps // 10, 0.01), mp.SSBroyden(self.steps)],
            points=self.rows,
            scale="range",
            holdout=0,
            seed=seed,
            device=place.device,
            progress=False,
        )
        return uninterrupted(model).error(data)["u"]


def _parameters(width: float) -> float:
    return 2 * width**2 + 6 * width


def _matching(row: Row, result: Result) -> Share:
    return Share.of(result["relative L2"] <= row.raissi)


def _matching_small(row: Row, result: Result) -> Share:
    """A lower bound: the search leaves a width as soon as one seed matches."""
    own = _matching(row, result)
    known = [(row.width, own.passed), (result["smallest"], 1)]
    small = [passed for width, passed in known if _parameters(width) < row.raissi_parameters / 10]
    return Share(max(small, default=0), own.seeds)


def _beyond(results: Results) -> dict[str, Any]:
    widths = {name: results[name, "Broyden"]["smallest"] for name in ROWS}
    medians = lambda how: {name: median(results[name, how], "relative L2") for name in ROWS}
    return {
        "median relative L2, AdaGrad": medians("AdaGrad"),
        "median relative L2, Broyden": medians("Broyden"),
        "smallest width that matches Raissi": widths,
        "its parameters": {name: _parameters(w) for name, w in widths.items()},
        "its relative L2": {
            name: results[name, "Broyden"]["by width"].get(w, np.inf) for name, w in widths.items()
        },
        MATCHING: {n: _matching(row, results[n, "Broyden"]) for n, row in ROWS.items()},
        MATCHING_SMALL: {n: _matching_small(row, results[n, "Broyden"]) for n, row in ROWS.items()},
    }


def _draw_beyond(results: Results) -> list[Curves]:
    groups = {
        how: {row.short: results[name, how] for name, row in ROWS.items()}
        for how in ("AdaGrad", "Broyden")
    }
    dots = seed_dots("The paper's networks, each seed", groups, "relative L2")
    dots.series.append(_marks("Raissi's", [row.raissi for row in ROWS.values()]))
    ladders = []
    for colour, (name, row) in enumerate(ROWS.items()):
        widths, errors = np.transpose([*results[name, "Broyden"]["by width"].items()])
        label = row.short.replace("-\n", "").replace("–\n", "–").replace("\n", " ")
        ladders.append(Series(widths, errors / row.raissi, label, "marked", colour))
    ladders.append(
        Series(np.array([1, max(s.x.max() for s in ladders)]), np.ones(2), "", "dashed", None)
    )
    return [
        dots,
        Curves(
            ladders,
            "width, at depth 3",
            "error over Raissi's",
            "Broyden, the best seed tried",
            log=True,
            legend_outside=True,
        ),
    ]


EXPERIMENTS = [
    Experiment(
        "basis-collapse/table4",
        "On six PDEs, from data or from the equation, networks with a hundredth of Raissi's "
        "parameters have a tenth of his error.",
        at_each_preset(
            {
                (name, source): _fits(name, source)
                for name in ROWS
                for source in ("data", "equation")
            }
        ),
        _table,
        [
            *(
                can_fit(
                    f"from the {source}, each row's MSE is within three times the paper's",
                    [f"{name}, {source}" for name in SAME_DATA],
                    NEAR,
                )
                for source in ("data", "equation")
            ),
            Criterion(
                "in relative L2, which is what Raissi gives, each median is a tenth of his error",
                lambda ours: all(
                    ours["relative L2 from data"][name] < ROWS[name].raissi / 10
                    for name in AS_RAISSI
                ),
            ),
        ],
        _draw_table,
        PRINTED,
        CHOICES,
    ),
    Experiment(
        "basis-collapse/fig17",
        "A network of 260 parameters reproduces the solitons of KdV, with only mild differences.",
        at_each_preset({"kdv": _fits("kdv", "data")}),
        _solitons,
        [
            can_fit("the MSE is within three times the paper's", ["kdv"], NEAR),
            can_fit("the relative L2 error is under 0.1", ["kdv"], RESOLVED),
        ],
        lambda results: maps("", results["kdv"], slice(None), ("t", "x")),
        {"mse": ROWS["kdv"].mse},
        "Regression on the whole grid. MSE is on labels scaled to [−1, 1].",
    ),
    Experiment(
        "basis-collapse/beyond",
        "Our claim, not the paper's: under self-scaled Broyden its tiny networks are far more "
        "accurate, and networks nearly as small match Raissi's errors.",
        at_each_preset(
            {(name, "AdaGrad"): _fits(name, "data") for name in ROWS}
            | {
                (name, "Broyden"): Smallest(_fits(name, "data").task, row.width, row.raissi)
                for name, row in ROWS.items()
            }
        ),
        _beyond,
        [
            Criterion(
                "Broyden at least halves every row's median error",
                lambda ours: all(
                    ours["median relative L2, Broyden"][n]
                    < ours["median relative L2, AdaGrad"][n] / 2
                    for n in ROWS
                ),
            ),
            can_fit(
                "every row matches Raissi's error with a tenth of the parameters quoted for him",
                AS_RAISSI,
                MATCHING_SMALL,
            ),
        ],
        _draw_beyond,
        PRINTED,
        "Regression at depth 3, in float64, on random batches that change every 250 steps. Widths "
        "are bisected, and the search leaves one as soon as a seed matches. So only at the paper's "
        "width are all four seeds known, and elsewhere the share is a lower bound. " + CHOICES,
        proviso="in two rows only one seed is known to match",
    ),
]
