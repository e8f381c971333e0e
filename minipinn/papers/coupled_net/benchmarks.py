"""Section 5.3: six standard PDEs, with every trick of the trade on every side."""

from dataclasses import replace
from functools import partial
from math import pi
from typing import Any

import numpy as np

from minipinn.papers.coupled_net.drawing import beside_the_paper, picture
from minipinn.papers.coupled_net.sizes import sized
from minipinn.papers.coupled_net.training import Training
from minipinn.papers.experiment import Criterion, Experiment, Results
from minipinn.plot import Curves, Map, Series

_row = partial(
    Training,
    output_scale="depth",
    fourier=1.0,
    warmup=5000,
    balancing="GradNorm",
    causal=(1.0, 32),
    batch=4096,
    pixels=512,
)
COUPLED = {
    run.problem: run
    for run in [
        _row("advection", depth=9, periodic=(3 * pi, 1.0), steps=200_000, batch=2048,
             balancing="NTK"),
        _row("allen-cahn", depth=9, periodic=(None, pi), fourier=2.0, steps=300_000,
             decay_every=5000, balancing="NTK"),
        _row("burgers", depth=3, steps=100_000, batch=8192, decay_every=1000),
        _row("gray-scott", depth=8, activation="swish", periodic=(None, pi, pi), factorise=0.5,
             fitted_start=True, steps=100_000, windows=10, grid=200),
        _row("kdv", depth=32, periodic=(None, pi), steps=200_000, causal=(0.1, 16), pixels=0),
        _row("hjb", depth=9, fourier=None, factorise=1.0, batch=512, causal=None, pixels=0),
    ]
}  # fmt: skip
PRINTED = {
    net: dict(zip(COUPLED, errors, strict=True))
    for net, errors in {
        "CoupledNet": [3.64e-4, 9.09e-5, 1.22e-4, 1.93e-2, 1.30e-3, 6.08e-2],
        "PirateNet": [4.88e-4, 2.24e-5, 4.03e-5, 3.61e-3, 4.27e-4, 9.32e-2],
        "ModifiedMLP": [6.88e-4, 5.37e-5, 1.43e-4, 6.13, 1.96e-3, 7.42e-2],
    }.items()
}
CONTROL, AS_CODED = "MLP", "CoupledNet, as coded"
SLOWER = (
    "A `frequency` multiplies advection's speed, KdV's 1/√dispersion and all Gray–Scott's rates; "
    "at ⅛, two windows span only the first 0.05 of the paper's two units of time."
)
CHOICES = (
    "The paper gives settings only for CoupledNet, whose output we divide by its depth. The rivals "
    "follow jaxpi where it has settings. Elsewhere they take CoupledNet's, with jaxpi's usual "
    "depths and weight factorisation. Gray–Scott's error is the larger of u's and v's. The HJB "
    f"instance and its 10,000 test points are ours. {SLOWER} There an MLP with the same embedding "
    "and no weighting is a control. At the medium size CoupledNet also runs as the authors' code "
    "has it, with their embedding, the gain and no output constraint; the criteria are for the "
    "text's form."
)


def _rival(net: str, problem: str) -> Training:
    if net == "CoupledNet":
        return COUPLED[problem]
    run = replace(COUPLED[problem], net=net, output_scale=None, pixels=0)
    run = replace(run, factorise=run.factorise or 1.0)
    if net == "PirateNet":
        batch = 8192 if problem == "allen-cahn" else run.batch
        return replace(run, depth=9, batch=batch, fitted_start=problem not in ("advection", "hjb"))
    if problem == "burgers":  # jaxpi uses Allen–Cahn's settings again
        return replace(_rival(net, "allen-cahn"), problem=problem, periodic=None)
    if problem in ("advection", "allen-cahn"):
        run = replace(run, batch=8192, warmup=0)
    return replace(run, depth=4, fitted_start=False)


def _runs(preset: str) -> dict[Any, Training]:
    runs = {(net, name): sized(_rival(net, name), preset) for name in COUPLED for net in PRINTED}
    for name in COUPLED:
        if (run := runs["ModifiedMLP", name]).frequency < 1:  # is it still a hard problem?
            periodic = run.periodic and (None, *run.periodic[1:])
            plain: Any = dict.fromkeys(["factorise", "balancing", "causal"])
            runs[CONTROL, name] = replace(run, net="MLP", periodic=periodic, **plain)
        if preset == "medium":
            text = replace(runs["CoupledNet", name], output_scale=None, pixels=0)
            runs[AS_CODED, name] = replace(
                text, gain=True, residual_fourier=bool(text.fourier) or None
            )
    return runs


def _errors(results: Results) -> dict[str, Any]:
    errors: dict[str, Any] = {}
    for (net, name), result in results.items():
        errors.setdefault(net, {})[name] = result["error"]
    return errors | {"a constant": {"hjb": results["CoupledNet", "hjb"]["error of a constant"]}}


def _wins(problem: str, rivals: tuple[str, ...], ours: dict[str, Any]) -> bool:
    return all(ours["CoupledNet"][problem] < ours[net][problem] for net in rivals)


def _draw_table(results: Results) -> list[Curves]:
    ours = _errors(results)
    rows = lambda numbers: {net: list(numbers[net].values()) for net in PRINTED}
    columns = [name.replace("-", "-\n") for name in COUPLED]
    panel = beside_the_paper(rows(ours), rows(PRINTED), columns, "relative L2 error")
    for colour, (net, shift) in enumerate({CONTROL: 0.3, AS_CODED: -0.3}.items(), len(PRINTED)):
        if errors := ours.get(net):
            places = np.array([list(COUPLED).index(name) + shift for name in errors])
            panel.series.append(Series(places, np.array([*errors.values()]), net, "dots", colour))
    across_hjb = list(COUPLED).index("hjb") + np.array([-0.4, 0.4])
    constant = np.full(2, ours["a constant"]["hjb"])
    panel.series.append(Series(across_hjb, constant, "a constant", "dashed", None))
    return [replace(panel, legend_outside=True)]


def _draw_fields(results: Results) -> list[Map]:
    (result,) = results.values()
    kinds = {"predicted": "CoupledNet", "exact": "Reference", "error": "Relative error {:.2g}"}
    return [
        picture(result, kind, title.format(error), field)
        for field, error in result["error by field"].items()
        for kind, title in kinds.items()
    ]


def _figure(number: int, problem: str, name: str, remark: str = "") -> Experiment:
    printed = PRINTED["CoupledNet"][problem]
    return Experiment(
        f"coupled-net/fig{number}",
        f"CoupledNet captures the structure of the solution of {name}.",
        lambda preset: {problem: sized(COUPLED[problem], preset)},
        lambda results: {"error": results[problem]["error"]},
        [
            Criterion("the error is below 0.1", lambda ours: ours["error"] < 0.1),
            Criterion(
                "it is within three times the paper's",
                lambda ours: ours["error"] < 3 * printed,
                needs_full_size=True,
            ),
        ],
        _draw_fields,
        {"error": printed},
        f"The output is divided by the depth. {SLOWER} {remark}".rstrip(),
    )


FEW_STEPS = (
    "The medium run has 5,000 of the paper's million steps. At that size its rivals miss 0.1 too: "
    "in Table 2, PirateNet's error is 0.106 and the modified MLP's is 0.914."
)
BOTH = ("PirateNet", "ModifiedMLP")
EXPERIMENTS = [
    Experiment(
        "coupled-net/table2",
        "On six benchmarks CoupledNet beats the modified MLP five times, and is best of all on "
        "advection and on HJB in 100 dimensions.",
        _runs,
        _errors,
        [
            Criterion(
                "CoupledNet beats the modified MLP on at least five",
                lambda ours: sum(_wins(name, BOTH[1:], ours) for name in COUPLED) >= 5,
            ),
            Criterion("it is best on advection", partial(_wins, "advection", BOTH)),
            Criterion("it is best on HJB", partial(_wins, "hjb", BOTH)),
            Criterion("there it also beats a constant", partial(_wins, "hjb", ("a constant",))),
            Criterion(
                "its errors are all within three times the paper's",
                lambda ours: all(
                    ours["CoupledNet"][n] < 3 * PRINTED["CoupledNet"][n] for n in COUPLED
                ),
                needs_full_size=True,
            ),
        ],
        _draw_table,
        PRINTED,
        CHOICES,
    ),
    _figure(9, "advection", "fast advection"),
    _figure(10, "allen-cahn", "the Allen–Cahn equation"),
    _figure(11, "burgers", "Burgers' equation"),
    _figure(12, "gray-scott", "the Gray–Scott equations", FEW_STEPS),
]
