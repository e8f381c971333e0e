"""Can I trust it? What a printed solution says."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minipinn.engine.tree import tree_leaves
from minipinn.pinn.model import Scales
from minipinn.pinn.observations import Measured
from minipinn.pinn.sketch import TERMS, Sketch

UNMET = 1e-3  # a residual this large, relative to its terms, has not been brought to zero
NOISY = 0.2  # measurements are allowed their noise
OVERFIT = 5  # times the training residual
FLAT = 1e-4  # of a field's expected size

Losses = Sequence[np.ndarray]  # of each result, scaled: on the training points, and on fresh ones


class Report(NamedTuple):
    """Root-mean-square residuals by condition, in the user's units, and what looks wrong."""

    training: dict[str, float]
    fresh: dict[str, float]
    relative: dict[str, float]  # fresh, over the typical size of its terms; penalties have none
    unmet: list[str]
    warnings: list[str]
    networks: dict[str, str]

    def text(
        self, fields: list[str], steps: int, reason: str, unknowns: Any, scales: Scales
    ) -> str:
        width = max(map(len, ["condition", *self.fresh]))
        lines = [
            f"Solution for {', '.join(fields)} after {steps:,} steps ({reason})",
            f"  {'condition':{width}}   training      fresh   relative",
        ]
        for name, fresh in self.fresh.items():
            relative = f"{self.relative[name]:11.1e}" if name in self.relative else "    penalty"
            lines.append(f"  {name:{width}}{self.training[name]:11.1e}{fresh:11.1e}{relative}")
        lines += [f"  {name} = {_number(value, 6)}" for name, value in unknowns.items()]
        lines += [f"  network for {label}: {net}" for label, net in self.networks.items()]
        if scales.sizes:
            sizes = [
                f"{name} ~ {_number(size, 3)}"
                + (f" about {scales.offsets[name]:.6g}" if scales.offsets.get(name) else "")
                for name, size in scales.sizes.items()
            ]
            divisors = [f"{name} / {_number(m, 3)}" for name, m in scales.residuals.items()]
            lines.append(f"  scaling: {', '.join(sizes + divisors)}")
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])


def _number(value: Any, digits: int) -> str:
    numbers = [f"{x:.{digits}g}" for x in np.ravel(value)]
    return numbers[0] if len(numbers) == 1 else f"({', '.join(numbers)})"


def assess(
    sketch: Sketch,
    names: list[str],
    theta: np.ndarray,
    losses: Losses,
    latest: Losses,
    jumps: set[str],
) -> Report:
    """Judge θ from its losses. Those of the latest parameters may say why it is no better."""
    training, fresh = losses
    model, nudge = sketch.model, np.zeros(sketch.size)
    values = sketch.fields(nudge, theta)
    expected = {name: model.scales.sizes.get(name, 1.0) for name in values}
    with np.errstate(all="ignore"):
        # A yardstick for each residual: how much it would change if the fields changed wholly.
        sizes = [max(values[name].std(), 0.01 * expected[name]) for name in values]
        sizes += [np.abs(value).max() for value in model.unknowns(model.params(theta)).values()]
        sensitivities = sketch.sensitivities(sketch.linearise(nudge, theta)[1])
        yardsticks = sketch.by_condition(np.sqrt(sensitivities**2 @ np.square(sizes)))

        report = Report({}, {}, {}, [], [], model.describe_networks())
        for name in model.problem.conditions:
            own = np.array(names) == name
            if name not in yardsticks:
                report.training[name], report.fresh[name] = training[own].item(), fresh[own].item()
                continue
            divisors = np.array(model.scales.residuals.get(name, 1.0))
            on_training, on_fresh = (
                np.sqrt(losses[own]) * divisors for losses in (training, fresh)
            )
            report.training[name] = float(np.linalg.norm(on_training))
            report.fresh[name] = float(np.linalg.norm(on_fresh))
            report.relative[name] = float(np.max(on_fresh / [m or 1.0 for m in yardsticks[name]]))

    drifted = {n for n, a, b in zip(names, *latest, strict=True) if b > OVERFIT**2 * a}
    _warn_of_residuals(report, sketch, drifted, jumps)
    _warn_of_triviality(report, sketch, theta, expected)
    if len(sketch.terms) == len(model.problem.conditions):  # a penalty could use any unknown
        for name, column in zip(sketch.blocks, sensitivities.T, strict=True):
            if name in model.problem.unknowns and not column.any():
                report.warnings.append(f"no residual depends on {name}, so it was not learnt.")
    return report


def _warn_of_triviality(
    report: Report, sketch: Sketch, theta: np.ndarray, expected: dict[str, float]
) -> None:
    """Judge what the conditions speak of, which under a hard constraint is not the raw field."""
    known = sketch.model.problem._names
    asked = dict.fromkeys(name for term in sketch.terms.values() for name in term.asks())
    names = [n for n in asked if known.reached([n]) & expected.keys() and known.is_everywhere(n)]
    # Beside each value, how far it would move if the fields changed by their expected sizes.
    nudge = np.zeros(sketch.size)
    for name, size in expected.items():
        nudge[sketch.blocks[name]] = np.random.default_rng(0).normal(0, 1e-3 * size, TERMS)
    now, moved = (tree_leaves(sketch.fields(c, theta, names)) for c in (0 * nudge, nudge))
    with np.errstate(all="ignore"):
        pairs = [(a, 1e3 * np.sqrt(np.mean((b - a) ** 2))) for a, b in zip(now, moved, strict=True)]
        small = all(np.abs(values).max() < 0.1 * reach for values, reach in pairs)
        flat = all(values.std() < FLAT * reach for values, reach in pairs)
    if small and sketch.zero_is_a_solution(theta):
        report.warnings.append(
            "this is the trivial solution: zero satisfies every condition. Add one that rules "
            "it out, such as a nonzero value at a point."
        )
    elif flat:
        is_regression = all(isinstance(term, Measured) for term in sketch.terms.values())
        report.warnings.append(
            f"the solution is constant, at {_number([values.mean() for values in now], 3)}, and "
            "may be trivial. "
            + (
                "Is the right column fitted?"
                if is_regression
                else "Is a source, or an initial or boundary value, missing?"
            )
        )


def _warn_of_residuals(report: Report, sketch: Sketch, drifted: set[str], jumps: set[str]) -> None:
    used = {n: size for n, size in report.relative.items() if sketch.terms[n].weight != 0}
    measured = [name for name in used if isinstance(sketch.terms[name], Measured)]
    # Noise in the measurements pulls the other conditions off zero too.
    noise = min(max([report.relative[name] for name in measured], default=0.0), NOISY)
    for name, relative in used.items():
        is_met = relative <= (NOISY if name in measured else max(UNMET, noise))
        if relative > 1e-5 and report.fresh[name] > OVERFIT * report.training[name]:
            report.warnings.append(
                f"{name!r} is overfitted to its points: its residual is {report.fresh[name]:.1e} "
                f"on fresh ones, against {report.training[name]:.1e}. Use more points."
            )
        elif name in drifted and not is_met:
            report.warnings.append(
                f"{name!r} is overfitted by the last parameters, so earlier ones were kept. Use "
                "more points."
            )
        if not is_met:
            report.unmet.append(name)
            cure = "Train for longer or with a larger network, or check that the conditions agree."
            cure += " If the loss is level, this may be a false minimum: give no optimizer and"
            cure += " more time, so that solve tries other starts."
            cure += " If the measurements are noisy, give them less weight." if measured else ""
            if len(measured) == len(used):  # a regression, with no equation to disagree with
                cure = "Unless that is noise, add an input, or train longer or a larger network."
            report.warnings.append(
                f"{name!r} is not met: its residual is {relative:.1e} of the size of its terms. "
                + cure
            )
        elif name in jumps:
            report.unmet.append(name)
            report.warnings.append(
                f"{name!r} is not met at the boundary, where the solution jumps. Check that the "
                "conditions agree, or use more points if there is a thin layer there."
            )
