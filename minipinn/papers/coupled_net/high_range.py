"""Section 5.2: rings whose height spans four orders of magnitude, with no tuning."""

from dataclasses import replace
from typing import Any

from minipinn.papers.coupled_net.drawing import picture, with_error
from minipinn.papers.coupled_net.sizes import sized
from minipinn.papers.coupled_net.training import Training
from minipinn.papers.experiment import Criterion, Experiment, Results
from minipinn.plot import Map

COUPLED = Training("high-range", batch=512, pixels=512)
PIRATE = replace(COUPLED, net="PirateNet", depth=9)
RUNS = {
    "CoupledNet 8": COUPLED,
    "CoupledNet 16": replace(COUPLED, depth=16, rate=1e-4),
    "PirateNet 9": PIRATE,
    "PirateNet 18": replace(PIRATE, depth=18),
    "PirateNet 18, rate 1e-4": replace(PIRATE, depth=18, rate=1e-4, pixels=0),
    "PirateNet 9, not lifted": replace(PIRATE, lift=False),
    "PirateNet 18, not lifted": replace(PIRATE, depth=18, lift=False),
    "MLP 8": replace(COUPLED, net="MLP", pixels=0),
}
PRINTED = {
    "CoupledNet 8": 0.5775,
    "CoupledNet 16": 0.0718,
    "PirateNet 9": 2.673,
    "PirateNet 18": 4.067,
}


def _pirates(ours: dict[str, Any]) -> list[float]:
    return [error for name, error in ours["error"].items() if name.startswith("PirateNet")]


def _beats_pirates(ours: dict[str, Any], name: str) -> bool:
    return ours["error"][name] < min(_pirates(ours))


def _draw(results: Results) -> list[Map]:
    drawn = {name: result for name, result in results.items() if "picture" in result}
    panels = [
        picture(result, "predicted", with_error(name, result)) for name, result in drawn.items()
    ]
    errors = [picture(results[name], "error", name) for name in ("CoupledNet 16", "PirateNet 18")]
    return [*panels, picture(results["CoupledNet 8"], "exact", "Exact"), *errors]


EXPERIMENTS = [
    Experiment(
        "coupled-net/fig5",
        "On a surface of high dynamic range, 16 blocks of CoupledNet do better than 8, and both do "
        "better than PirateNet, which fails.",
        lambda preset: {name: sized(run, preset) for name, run in RUNS.items()},
        lambda results: {"error": {name: result["error"] for name, result in results.items()}},
        [
            Criterion(
                "CoupledNet 16 beats CoupledNet 8",
                lambda ours: ours["error"]["CoupledNet 16"] < ours["error"]["CoupledNet 8"],
            ),
            Criterion(
                "CoupledNet 16 beats every PirateNet",
                lambda ours: _beats_pirates(ours, "CoupledNet 16"),
            ),
            Criterion(
                "CoupledNet 8 beats every PirateNet",
                lambda ours: _beats_pirates(ours, "CoupledNet 8"),
            ),
            Criterion(
                "every PirateNet's error is above 0.5", lambda ours: min(_pirates(ours)) > 0.5
            ),
            Criterion(
                "CoupledNet 16 is within twice the paper's error",
                lambda ours: ours["error"]["CoupledNet 16"] < 2 * PRINTED["CoupledNet 16"],
                needs_full_size=True,
            ),
        ],
        _draw,
        {"error": PRINTED},
        "Without Fourier features PirateNet is only as wide as its input, and the paper does not "
        "say whether it lifted it, so both are run. The MLP is a control.",
    )
]
