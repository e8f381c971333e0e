"""Can I trust it? What a printed solution says."""

from typing import Any, NamedTuple

import numpy as np

from minipinn.pinn.conditions import Measured
from minipinn.pinn.model import Scales
from minipinn.pinn.sketch import Sketch

UNMET = 1e-3  # a residual this large, relative to its terms, has not been brought to zero
NOISY = 0.2  # measurements are allowed their noise
OVERFIT = 5  # times the training residual
FLAT = 1e-4  # of a field's expected size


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
    sketch: Sketch, names: list[str], theta: np.ndarray, training: np.ndarray, fresh: np.ndarray
) -> Report:
    """Judge θ from each result's scaled loss on the training points and on fresh ones."""
    model, nudge = sketch.model, np.zeros(sketch.size)
    values = sketch.fields(nudge, theta)
    expected = {name: model.scales.sizes.get(name, 1.0) for name in values}
    with np.errstate(all="ignore"):
        # A yardstick for each residual: how much it would change if the fields changed wholly.
        sizes = [max(values[name].std(), 0.01 * expected[name]) for name in values]
        sizes += [np.abs(value).max() for value in model.unknowns(model.params(theta)).values()]
        sensitivities = sketch.sensitivities(sketch.linearise(nudge, theta)[1])
        yardsticks = sketch.by_condition(np.sqrt(sensitivities**2 @ np.square(sizes)))

        networks = {label: f"{each.net!r:.200}" for label, each in model.networks.items()}
        report = Report({}, {}, {}, [], [], networks)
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

    _warn_of_residuals(report, sketch)
    flat = all(values[name].std() < FLAT * expected[name] for name in values)
    small = all(np.abs(values[name]).max() < 0.1 * expected[name] for name in values)
    if small and sketch.zero_is_a_solution(theta):
        report.warnings.append(
            "this is the trivial solution: zero satisfies every condition. Add one that rules "
            "it out, such as a nonzero value at a point."
        )
    elif flat:
        levels = ", ".join(f"{name} ≈ {field.mean():.3g}" for name, field in values.items())
        report.warnings.append(
            f"the solution is constant ({levels}), and may be trivial. Is a source, or an "
            "initial or boundary value, missing?"
        )
    return report


def _warn_of_residuals(report: Report, sketch: Sketch) -> None:
    measured = [name for name in report.relative if isinstance(sketch.terms[name], Measured)]
    # Noise in the measurements pulls the other conditions off zero too.
    noise = min(max([report.relative[name] for name in measured], default=0.0), NOISY)
    for name, relative in report.relative.items():
        if relative > 1e-5 and report.fresh[name] > OVERFIT * report.training[name]:
            report.warnings.append(
                f"{name!r} is overfitted to its points: its residual is {report.fresh[name]:.1e} "
                f"on fresh ones, against {report.training[name]:.1e}. Use more points."
            )
        if not relative <= (NOISY if name in measured else max(UNMET, noise)):
            report.unmet.append(name)
            cure = "Train for longer or with a larger network, or check that the conditions agree."
            cure += " If the measurements are noisy, give them less weight." if measured else ""
            report.warnings.append(
                f"{name!r} is not met: its residual is {relative:.1e} of the size of its terms. "
                + cure
            )
