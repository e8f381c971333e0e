"""Section 5.1: a surface with fast ripples, found from its gradient."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from minipinn.papers.coupled_net.drawing import beside_the_paper, picture, with_error
from minipinn.papers.coupled_net.sizes import sized
from minipinn.papers.coupled_net.training import Training
from minipinn.papers.experiment import Criterion, Experiment, Results, within
from minipinn.plot import Curves, Map, Series

OURS = "CoupledNet"
SHARED = Training("high-frequency", fourier=4.0, factorise=0.5, looks=20)
COUPLED = replace(SHARED, output_scale="max", warmup=2000)
PIRATE, JAXPI = (
    replace(SHARED, net="PirateNet", depth=18),
    replace(SHARED, net="ModifiedMLP", depth=4),
)
RUNS = {
    OURS: replace(COUPLED, pixels=512),
    "PirateNet": replace(PIRATE, balancing="NTK", pixels=512),
    "ModifiedMLP": replace(JAXPI, balancing="NTK", pixels=512),
    "PirateNet, no NTK": PIRATE,
    "ModifiedMLP, no NTK": JAXPI,
    "MLP": replace(SHARED, net="MLP", fourier=None, warmup=2000),
    "ResNet": replace(SHARED, net="ResNet", fourier=None, warmup=2000),
    "MLP, Fourier": replace(SHARED, net="MLP", warmup=2000),
    "ResNet, Fourier": replace(SHARED, net="ResNet", warmup=2000),
    "γ = 1": replace(COUPLED, gamma=1.0),
    "no output constraint": replace(COUPLED, output_scale="none"),
    "no permutation": replace(COUPLED, permute=False),
}
RIVALS, UNBALANCED = ["PirateNet", "ModifiedMLP"], ["PirateNet, no NTK", "ModifiedMLP, no NTK"]
PLAIN = ["MLP", "ResNet"]
BASELINES = [*RIVALS, *PLAIN, "MLP, Fourier", "ResNet, Fourier"]
ABLATIONS = ["γ = 1", "no output constraint", "no permutation"]
IN_TABLE, IN_CURVES = [OURS, *RIVALS, *UNBALANCED], [OURS, *BASELINES, *ABLATIONS]
PRINTED = {
    "boundary loss": dict(zip(IN_TABLE, [7.2e-4, 1.8e-4, 1.0e-3, 1.4e-2, 2.4e-2], strict=True)),
    "residual loss": dict(zip(IN_TABLE, [1.4871, 4.98, 4.31, 1689.5, 40.38], strict=True)),
    "error": dict(zip(IN_TABLE, [0.0216, 0.0334, 0.0324, 0.0785, 0.1022], strict=True)),
}
CHOICES = (
    "A boundary batch as large as the interior one, and the size of the test grid. Losses are "
    "means over the last hundredth of the run. The paper does not say whether its MLP and ResNet "
    "have Fourier features, so both kinds are run, at CoupledNet's depth."
)


def _runs(names: list[str], preset: str) -> dict[str, Training]:
    return {name: sized(RUNS[name], preset) for name in names}


def _curve(result: Any, quantity: str) -> tuple[np.ndarray, np.ndarray]:
    if quantity == "error":
        return result["look steps"], result["errors"]
    return result["steps"], result["losses"]["pde" if quantity == "residual loss" else "boundary"]


def _final(results: Results) -> dict[str, Any]:
    last = lambda result, q: result["error"] if q == "error" else _curve(result, q)[1][-1]
    return {q: {name: last(result, q) for name, result in results.items()} for q in PRINTED}


def _convergence(results: Results) -> dict[str, Any]:
    """A run that converges sooner has a lower error on average over its evaluations."""
    means = {name: np.exp(np.log(result["errors"][1:]).mean()) for name, result in results.items()}
    return _final(results) | {"geometric mean error during training": means}


def _lowest(quantity: str, others: list[str], ours: dict[str, Any]) -> bool:
    return all(ours[quantity][OURS] < ours[quantity][name] for name in others)


def _draw_table(results: Results) -> list[Curves]:
    columns = [name.replace(", ", ",\n").replace("dMLP", "d\nMLP") for name in IN_TABLE]
    row = lambda numbers: {"ours": [numbers[name] for name in IN_TABLE]}
    ours = _final(results)
    return [beside_the_paper(row(ours[q]), row(PRINTED[q]), columns, q) for q in PRINTED]


def _draw_curves(quantity: str, results: Results) -> list[Curves]:
    def panel(title: str, names: list[str]) -> Curves:
        series = [
            Series(*_curve(results[n], quantity), n, "history", c) for c, n in enumerate(names)
        ]
        series.append(Series(*_curve(results[OURS], quantity), OURS, "line", None))
        return Curves(series, "step", quantity, title, log=True, legend_outside=True)

    return [panel("Rivals", BASELINES), panel("Ablations", ABLATIONS)]


def _draw_surfaces(results: Results) -> list[Map]:
    predictions = [picture(r, "predicted", with_error(name, r)) for name, r in results.items()]
    return [picture(results[OURS], "exact", "Exact"), *predictions]


LEAST_ERROR = Criterion("CoupledNet has the lowest error", partial(_lowest, "error", RIVALS))
NEAR_THE_PAPER = Criterion(
    "its error is within twice the paper's",
    lambda ours: ours["error"][OURS] < 2 * PRINTED["error"][OURS],
    needs_full_size=True,
)

EXPERIMENTS = [
    Experiment(
        "coupled-net/table1",
        "On the high-frequency problem CoupledNet, with no reweighting, has a lower error and "
        "residual than PirateNet and the modified MLP, which need NTK weights.",
        partial(_runs, IN_TABLE),
        _final,
        [
            LEAST_ERROR._replace(holds=partial(_lowest, "error", IN_TABLE[1:])),
            Criterion(
                "it has the lowest residual", partial(_lowest, "residual loss", IN_TABLE[1:])
            ),
            Criterion(
                "its boundary loss is below that of the rivals without NTK weights",
                partial(_lowest, "boundary loss", UNBALANCED),
            ),
            Criterion(
                "NTK weights lower both rivals' errors",
                lambda ours: all(ours["error"][n] < ours["error"][f"{n}, no NTK"] for n in RIVALS),
            ),
            NEAR_THE_PAPER,
        ],
        _draw_table,
        PRINTED,
        CHOICES,
    ),
    Experiment(
        "coupled-net/fig4",
        "CoupledNet's error falls fastest, a plain MLP and a ResNet fail, and both controllers and "
        "the permutation help.",
        partial(_runs, IN_CURVES),
        _convergence,
        [
            Criterion(
                "CoupledNet's error is lower than every rival's on average during training",
                partial(_lowest, "geometric mean error during training", BASELINES),
            ),
            Criterion(
                "the plain MLP and ResNet end with errors above 0.5",
                lambda ours: all(ours["error"][name] > 0.5 for name in PLAIN),
            ),
            *(
                Criterion(f"with {name}, CoupledNet ends worse", partial(_lowest, "error", [name]))
                for name in ABLATIONS
            ),
        ],
        partial(_draw_curves, "error"),
        {"error": PRINTED["error"] | {"no permutation": 0.063}},
        CHOICES,
    ),
    Experiment(
        "coupled-net/fig6",
        "All three networks resolve the high-frequency surface, and CoupledNet does so best.",
        partial(_runs, [OURS, *RIVALS]),
        lambda results: {"error": _final(results)["error"]},
        [
            Criterion(
                "all three errors are below 0.1", lambda ours: max(ours["error"].values()) < 0.1
            ),
            LEAST_ERROR,
            NEAR_THE_PAPER,
        ],
        _draw_surfaces,
        {"error": {name: PRINTED["error"][name] for name in [OURS, *RIVALS]}},
        CHOICES,
    ),
    Experiment(
        "coupled-net/fig7",
        "With no reweighting, CoupledNet's boundary loss keeps up with the reweighted rivals'.",
        partial(_runs, IN_CURVES),
        lambda results: {"boundary loss": _final(results)["boundary loss"]},
        [
            Criterion(
                "CoupledNet's boundary loss ends within ten times the better reweighted rival's",
                lambda ours: within(
                    10,
                    ours["boundary loss"][OURS],
                    min(ours["boundary loss"][name] for name in [OURS, *RIVALS]),
                ),
            ),
            Criterion(
                "it ends below the plain MLP's and ResNet's",
                partial(_lowest, "boundary loss", PLAIN),
            ),
        ],
        partial(_draw_curves, "boundary loss"),
        {"boundary loss": PRINTED["boundary loss"]},
        CHOICES,
    ),
    Experiment(
        "coupled-net/fig8",
        "CoupledNet's residual loss ends lowest, and each ablation raises it.",
        partial(_runs, IN_CURVES),
        lambda results: {"residual loss": _final(results)["residual loss"]},
        [
            Criterion(
                "CoupledNet's residual ends below every rival's",
                partial(_lowest, "residual loss", BASELINES),
            ),
            *(
                Criterion(f"with {name}, it ends higher", partial(_lowest, "residual loss", [name]))
                for name in ABLATIONS
            ),
        ],
        partial(_draw_curves, "residual loss"),
        {"residual loss": PRINTED["residual loss"]},
        CHOICES,
    ),
]
