"""Section 5.1 with the settings of the authors' code, beside the errors that they recorded.

A run takes hours, so each is an experiment of its own, and goes on record without the others.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from minipinn.papers.coupled_net.drawing import picture, with_error
from minipinn.papers.coupled_net.sizes import sized
from minipinn.papers.coupled_net.training import Training
from minipinn.papers.experiment import Criterion, Experiment, Results
from minipinn.plot import Curves, Panel, Series

OURS = "CoupledNet"
SHARED = Training(
    "high-frequency",
    depth=4,
    width=128,
    fourier=4.0,
    factorise=0.5,
    batch=2048,  # their settings ask for 1,024 on each of two devices
    pde_weight=0.5,
    cosine_floor=0.01,
    warmup=2000,
    grid=200,
    looks=100,
    pixels=200,
)
AS_CODED = replace(SHARED, residual_fourier=True, gain=True)
CHOICES = (
    "The error given as the paper's is the last of a run that is recorded with the authors' code, "
    "at the warm-up with the lowest test error of three. We draw 2,048 interior points a step, "
    "since their settings expect two devices of 1,024, and 2,048 boundary points, where they "
    "project each interior point on all four sides. The seed and the permutations are ours. The "
    "criteria were set before these runs ended, but after two trials of their network of 4 blocks. "
    "The trial with these points met them, and one with 1,024 interior points did not. In the "
    "full-size records that ship, the seconds are CPU seconds, since the runs shared their cores."
)


def _measure(results: Results) -> dict[str, Any]:
    result = results[OURS]
    ours = {"error": result["error"]}
    if "largest |log det|" in result:
        ours["largest |log det J| of a block, at the end"] = result["largest |log det|"][-1]
    return ours


def _draw(their_error: float, results: Results) -> list[Panel]:
    result = results[OURS]
    steps = result["look steps"]
    series = [
        Series(steps, result["errors"], "ours", "line", 0),
        Series(steps, np.full(len(steps), their_error), "the authors' last", "dashed", None),
    ]
    return [
        Curves(series, "step", "relative L2 error", log=True),
        picture(result, "error", with_error(OURS, result)),
    ]


def _experiment(name: str, run: Training, their_error: float, claim: str) -> Experiment:
    return Experiment(
        f"coupled-net/{name}",
        claim,
        lambda preset: {OURS: sized(run, preset)},
        _measure,
        [
            Criterion("the error is below 0.1", lambda ours: ours["error"] < 0.1),
            Criterion(
                "it is below twice the authors'",
                lambda ours: ours["error"] < 2 * their_error,
                needs_full_size=True,
            ),
        ],
        partial(_draw, their_error),
        {"error": their_error},
        CHOICES,
    )


def _gain_runs(preset: str) -> dict[Any, Training]:
    forms = {"with the gain": AS_CODED, "without": replace(AS_CODED, gain=None)}
    return {
        (name, seed): replace(sized(run, preset), seed=seed, looks=1, pixels=0)
        for name, run in forms.items()
        for seed in range(1 if preset == "quick" else 3)
    }


def _gain_errors(results: Results) -> dict[str, Any]:
    errors: dict[str, list[float]] = {}
    for (name, _), result in results.items():
        errors.setdefault(name, []).append(result["error"])
    return {"error by seed": errors, "median": {n: float(np.median(e)) for n, e in errors.items()}}


def _draw_gain(results: Results) -> list[Panel]:
    errors = _gain_errors(results)["error by seed"].items()
    series = [
        Series(np.arange(len(e)), np.array(e), n, "dots", k) for k, (n, e) in enumerate(errors)
    ]
    return [Curves(series, "seed", "relative L2 error", log=True)]


_GAIN = Experiment(
    "coupled-net/gain",
    "Our claim, not the paper's: the gain, with which det J is no longer ±1, changes the error on "
    "the high-frequency surface by less than a factor of two.",
    _gain_runs,
    _gain_errors,
    [
        Criterion(
            "both median errors are below 0.1", lambda ours: max(ours["median"].values()) < 0.1
        ),
        Criterion(
            "they are within a factor of two",
            lambda ours: max(ours["median"].values()) < 2 * min(ours["median"].values()),
        ),
    ],
    _draw_gain,
    {},
    "The network is the authors' of 4 blocks, and only the gain differs. The criteria were set "
    "before the runs.",
)
EXPERIMENTS = [
    _experiment(
        "code-4-blocks",
        AS_CODED,
        0.023,
        "As the authors' code has it, CoupledNet of 4 blocks resolves the high-frequency surface "
        "with an error of 0.023.",
    ),
    _experiment(
        "code-8-blocks",
        replace(AS_CODED, depth=8, warmup=0),
        0.012,
        "As the authors' code has it, CoupledNet of 8 blocks resolves the high-frequency surface "
        "with an error of 0.012.",
    ),
    _experiment(
        "text-4-blocks",
        replace(SHARED, output_scale="max"),
        0.023,
        "Our claim, not the paper's: in the text's form, with plain Fourier features, no gain and "
        "the output constraint, 4 blocks do about as well as the code's 0.023.",
    ),
    _GAIN,
]
