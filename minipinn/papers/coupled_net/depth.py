"""Section 4: what depth does to an untrained network's derivative, and to a trained one's error."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

import minipinn as mp
from minipinn.diagnostics import derivative_norms, layer_singular_values
from minipinn.papers.coupled_net.sizes import sized
from minipinn.papers.coupled_net.training import Training
from minipinn.papers.experiment import Criterion, Experiment, Results, rising, within
from minipinn.papers.runs import Result, Run, Workplace
from minipinn.plot import Curves, Series

# Figure 2

PLAIN, CONSTRAINED = "CoupledNet", "CoupledNet, output / (L max s)"
UNPERMUTED = ", no permutation"
UNTRAINED: dict[str, Any] = {
    "MLP": mp.MLP,
    "ResNet": mp.ResNet,
    PLAIN: mp.CoupledNet,
    CONSTRAINED: partial(mp.CoupledNet, output_scale="max"),
    "CoupledNet, output / L": partial(mp.CoupledNet, output_scale="depth"),
    "CoupledNet, γ = 1": partial(mp.CoupledNet, gamma=1),
    PLAIN + UNPERMUTED: partial(mp.CoupledNet, permute=False),
    CONSTRAINED + UNPERMUTED: partial(mp.CoupledNet, output_scale="max", permute=False),
}


@dataclass(frozen=True)
class Slopes(Run):
    depths: tuple[int, ...] = (2, 4, 8, 16, 32, 64)
    width: int = 64
    points: int = 256
    seeds: int = 32

    @property
    def label(self) -> str:
        return "slopes"

    def shortened(self, steps: int) -> "Slopes":
        return replace(self, seeds=min(steps, self.seeds))

    def execute(self, place: Workplace) -> Result:
        x = np.linspace(-1, 1, self.points)
        result: Result = {
            name: derivative_norms(partial(net, self.width), self.depths, x, range(self.seeds))
            for name, net in UNTRAINED.items()
        }
        deepest = {
            name: UNTRAINED[name](self.width, self.depths[-1]) for name in ("MLP", "ResNet", PLAIN)
        }
        middle_layer = lambda net: layer_singular_values(net, net.init(1, 1), [0.5])[
            net.depth // 2
        ][0]
        return result | {
            "singular values": {name: middle_layer(net) for name, net in deepest.items()}
        }


def _derivative_norms(results: Results) -> dict[str, Any]:
    (result,) = results.values()
    means = {name: np.exp(np.log(result[name]).mean(axis=1)) for name in UNTRAINED}
    return {"depths": result["settings"]["depths"]} | means


def _growth(ours: dict[str, Any], name: str) -> float:
    return ours[name][-1] / ours[name][ours["depths"].index(4)]


def _draw_derivative_norms(results: Results) -> list[Curves]:
    (result,), ours = results.values(), _derivative_norms(results)

    def panel(title: str, *names: str) -> Curves:
        series = []
        for name in names:
            y, spread = ours[name], np.exp(np.log(result[name]).std(axis=1))
            colour = list(UNTRAINED).index(name)
            series.append(
                Series(ours["depths"], y, name, "marked", colour, (y / spread, y * spread))
            )
        return Curves(series, "depth", "mean |u′|, untrained", title, log=True, log_x=True)

    spectra = [
        Series(1 + np.arange(len(values)), values, name, "line", colour)
        for colour, (name, values) in enumerate(result["singular values"].items())
    ]
    return [
        panel("Three architectures", "MLP", "ResNet", PLAIN, CONSTRAINED),
        panel("The output constraint", PLAIN, CONSTRAINED, "CoupledNet, output / L"),
        panel("The permutation", PLAIN, PLAIN + UNPERMUTED, CONSTRAINED, CONSTRAINED + UNPERMUTED),
        panel("LayerNorm's fixed scale", PLAIN, "CoupledNet, γ = 1"),
        Curves(spectra, "place", "singular value", "A middle layer's Jacobian, at x = ½", log=True),
    ]


FIG2 = Experiment(
    "coupled-net/fig2",
    "With depth, an untrained MLP's derivative vanishes and a ResNet's explodes, while "
    "CoupledNet's stays level, with or without its output constraint and its permutations.",
    lambda preset: {"slopes": Slopes((2, 4, 8, 16), seeds=4) if preset == "quick" else Slopes()},
    _derivative_norms,
    [
        Criterion(
            "from depth 4 to the deepest, the MLP's derivative falls tenfold",
            lambda ours: _growth(ours, "MLP") < 0.1,
        ),
        Criterion("the ResNet's grows tenfold", lambda ours: _growth(ours, "ResNet") > 10),
        Criterion(
            "CoupledNet's changes less than tenfold with the output constraint",
            lambda ours: within(10, _growth(ours, CONSTRAINED), 1),
        ),
        Criterion(
            "it changes less than tenfold without the constraint too",
            lambda ours: within(10, _growth(ours, PLAIN), 1),
        ),
        Criterion(
            "the permutation changes no derivative by a factor of two",
            lambda ours: all(
                within(2, *pair)
                for name in (PLAIN, CONSTRAINED)
                for pair in zip(ours[name], ours[name + UNPERMUTED], strict=True)
            ),
        ),
    ],
    _draw_derivative_norms,
    choices="The paper states no sizes. We take its ODE's width, one input on [−1, 1], and "
    "geometric means over seeds, with bars of one deviation in the logarithm.",
)

# Figure 3

MLPS = {"MLP": None, "MLP, Fourier 10": 10.0}
TRAINED: dict[str, dict[str, Any]] = {n: {"net": "MLP", "fourier": m} for n, m in MLPS.items()}
TRAINED |= {"ResNet": {"net": "ResNet"}, "CoupledNet": {"net": "CoupledNet"}}
DEPTHS = {"quick": (5, 20), "medium": (5, 20, 50), "paper": (5, 10, 20, 30, 40, 50)}
SEEDS = {"quick": 1, "medium": 3, "paper": 5}


def _ode_runs(preset: str) -> dict[Any, Training]:
    ode = Training("fast-ode", width=64, steps=10_000, grid=4001)
    return {
        (name, depth, seed): replace(
            sized(replace(ode, **net, depth=depth, seed=seed), preset), grid=4001
        )
        for name, net in TRAINED.items()
        for depth in DEPTHS[preset]
        for seed in range(SEEDS[preset])
    }


def _table(results: Results, value: Any) -> dict[str, np.ndarray]:
    """For each network, an array of shape (depths, seeds)."""
    depths = len({depth for _, depth, _ in results})
    values = np.array([value(result) for result in results.values()])
    return dict(zip(TRAINED, values.reshape(len(TRAINED), depths, -1), strict=True))


def _error(result: Result) -> float:
    return result["error"]


def _residual(result: Result) -> float:
    return result["losses"]["ode"][-1]


def _ode_errors(results: Results) -> dict[str, Any]:
    depths = {
        result["settings"]["depth"]
        for result in results.values()
        if result["settings"]["net"] == "MLP"
    }
    return {
        "depths": sorted(depths),
        "error": {name: each.mean(axis=1) for name, each in _table(results, _error).items()},
        "residual loss": {
            name: each.mean(axis=1) for name, each in _table(results, _residual).items()
        },
    }


def _resnet_turns(ours: dict[str, Any]) -> bool:
    errors = dict(zip(ours["depths"], ours["error"]["ResNet"], strict=True))
    return 20 in errors and errors[min(errors)] > errors[20] < errors[max(errors)]


def _draw_errors(results: Results) -> list[Curves]:
    depths = _ode_errors(results)["depths"]

    def panel(value: Any, label: str) -> Curves:
        series = [
            Series(depths, each.mean(axis=1), name, "marked", colour, (each.min(1), each.max(1)))
            for colour, (name, each) in enumerate(_table(results, value).items())
        ]
        title = "Mean and range over seeds"
        return Curves(series, "depth", label, title, log=True, legend_outside=True)

    return [panel(_error, "relative L2 error"), panel(_residual, "residual loss")]


FIG3 = Experiment(
    "coupled-net/fig3",
    "On an ODE with a fast sine, depth makes every MLP worse, helps a ResNet up to 20 layers, and "
    "helps CoupledNet all the way to 50.",
    _ode_runs,
    _ode_errors,
    [
        Criterion(
            "CoupledNet's mean error falls at every step in depth",
            lambda ours: rising(ours["error"]["CoupledNet"][::-1]),
        ),
        Criterion(
            "every MLP is worse at its deepest than at its shallowest",
            lambda ours: all(ours["error"][name][-1] > ours["error"][name][0] for name in MLPS),
        ),
        Criterion("the ResNet is better at depth 20 than at either end", _resnet_turns),
        Criterion(
            "the deepest CoupledNet beats the plain MLP and the ResNet at every depth",
            lambda ours: (
                ours["error"]["CoupledNet"][-1]
                < min(*ours["error"]["MLP"], *ours["error"]["ResNet"])
            ),
        ),
    ],
    _draw_errors,
    choices="The depths, the Fourier scale, a decay of 0.9 in each fifth of the run, and no "
    "output constraint. To miss the fast sine altogether scores about 0.24.",
)

EXPERIMENTS = [FIG2, FIG3]
