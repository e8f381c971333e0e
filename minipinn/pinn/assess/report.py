"""What a printed solution says: each residual, beside the size of its terms, and any warnings."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minipinn.engine.tree import tree_leaves
from minipinn.estimate.result import ErrorEstimate, listed
from minipinn.pinn.model import Model, Scales
from minipinn.pinn.random_features import FEATURES, RandomFeatures, coupled_sizes, rms, spread
from minipinn.regions.columns import Columns

UNMET = 1e-3  # a residual this large, relative to its terms, has not been brought to zero
NOISY = 0.2  # measurements are allowed their noise
AT_THE_NOISE = 1.3  # a misfit within this factor of the noise is as small as it should be
OVERFIT = 5  # times the training residual
FLAT = 1e-4  # of a field's expected size
NOT_MET = "is not met"
TRAIN = (
    "Train for longer or with a larger network, or check that the conditions agree. If the loss is "
    "on a plateau, this may be a false minimum: give it more time, and end with SSBroyden, so that "
    "solve starts again."
)

Losses = Sequence[np.ndarray]  # of each component, scaled: the training and validation losses


class Report(NamedTuple):
    """Root-mean-square residuals by condition, in the user's units, and what looks wrong."""

    training: dict[str, float]
    validation: dict[str, float]
    relative: dict[str, float]  # validation, over the size of its terms; penalties have none
    unmet: list[str]
    warnings: list[str]
    networks: dict[str, str]

    def excused(self, equations: list[str], only: str = "") -> "Report":
        """With no warning of these residuals, because the estimated error gives the verdict."""
        own = tuple(f"{name!r} {only}" for name in equations)  # how each such warning begins
        return self._replace(warnings=[each for each in self.warnings if not each.startswith(own)])

    def text(
        self, heading: str, unknowns: dict[str, Any], scales: Scales, error: ErrorEstimate
    ) -> str:
        width = max(map(len, ["condition", *self.validation]))
        lines = [heading, *(f"  {line}" for line in error.lines())]
        lines.append(f"  {'condition':{width}}   training validation   relative")
        for name, validation in self.validation.items():
            relative = f"{self.relative[name]:11.1e}" if name in self.relative else "    penalty"
            lines.append(f"  {name:{width}}{self.training[name]:11.1e}{validation:11.1e}{relative}")
        for name, value in unknowns.items():
            bar = "" if np.isnan(e := error.uncertainty[name]).all() else f" ± {_number(e, 2)}"
            lines.append(f"  {name} = {_number(value, 6)}{bar}")
        lines += [f"  network for {label}: {net}" for label, net in self.networks.items()]
        if scales.sizes:
            sizes = [
                f"{name} ~ {_number(size, 3)}"
                + (f" about {scales.offsets[name]:.6g}" if scales.offsets.get(name) else "")
                for name, size in scales.sizes.items()
            ]
            divisors = [f"{name} / {_number(m, 3)}" for name, m in scales.residuals.items()]
            lines.append(f"  scaling: {', '.join(sizes + divisors)}")
        return "\n".join(
            lines + [f"Warning: {warning}" for warning in self.warnings + error.warnings]
        )


def _number(value: Any, digits: int) -> str:
    numbers = [f"{x:.{digits}g}" for x in np.ravel(value)]
    return numbers[0] if len(numbers) == 1 else f"({', '.join(numbers)})"


def assess(
    features: RandomFeatures, names: list[str], theta: np.ndarray, losses: Losses, latest: Losses,
    jumps: set[str],
) -> Report:  # fmt: skip
    """Judge θ from its losses. Those of the latest parameters may say why it is no better."""
    training, validation = losses
    model, nudge = features.model, np.zeros(features.size)
    values = features.fields(nudge, theta)
    expected = _chosen_sizes(model, values)
    with np.errstate(all="ignore"):
        residuals, jacobians = features.linearize(nudge, theta)
        sensitivities = features.sensitivities(jacobians)
        # A residual's terms are as large as its change would be, if the fields changed wholly.
        sizes = _trained_sizes(features, theta, values, sensitivities, rms(residuals))
        terms = features.by_condition(np.sqrt(sensitivities**2 @ np.square(sizes)))

        report = Report({}, {}, {}, [], [], model.describe_networks())
        for name in model.problem._terms:
            own = np.array(names) == name
            if name not in terms:
                report.training[name] = training[own].item()
                report.validation[name] = validation[own].item()
                continue
            divisors = np.array(model.scales.residuals.get(name, 1.0))
            on_validation = np.sqrt(validation[own]) * divisors
            report.training[name] = float(np.linalg.norm(np.sqrt(training[own]) * divisors))
            report.validation[name] = float(np.linalg.norm(on_validation))
            report.relative[name] = float(np.max(on_validation / [m or 1 for m in terms[name]]))

    overfitted_later = {n for n, a, b in zip(names, *latest, strict=True) if b > OVERFIT**2 * a}
    _warn_of_residuals(
        report, features, overfitted_later, jumps, _noise_levels(features, residuals)
    )
    _warn_of_triviality(report, features, theta, expected)
    if len(features.terms) == len(model.problem._terms):  # a penalty could use any unknown
        for name, column in zip(features.blocks, sensitivities.T, strict=True):
            if name in model.problem.unknowns and not column.any():
                report.warnings.append(f"no residual depends on {name}, so it was not learnt.")
    for shown in report[:3]:  # a condition in several parts is shown by its worst
        for name in list(shown):
            size, label = shown.pop(name), model.problem._label(name)
            shown[label] = float(np.max([size, shown.get(label, size)]))
    return report


def _chosen_sizes(model: Model, values: Columns) -> dict[str, float]:
    """Those that scaling chose. With a correction, a field's own may stand in for a wrong one."""
    sizes = {name: model.scales.sizes.get(name, 1.0) for name in values}
    return {n: spread(values[n]) for n in values} if model.additions else sizes


def _trained_sizes(
    features: RandomFeatures, theta: np.ndarray, values: Columns, S: np.ndarray, now: np.ndarray
) -> np.ndarray:
    """The size of each field and unknown, as the trained solution has them.

    A field's is its standard deviation. One that is rightly constant has none, so there is a floor:
    a hundredth of its mean, or of the size at which it would matter beside the other terms. The
    size chosen by scaling may be wrong, so it can only lower that floor, unless zero is right.
    """
    model, count = features.model, len(values)
    unknowns = [np.abs(value).max() for value in model.unknowns(model.params(theta)).values()]
    sizes = np.array([*(column.std() for column in values.values()), *unknowns], float)
    chosen = np.array([*_chosen_sizes(model, values).values()])
    means = [abs(column.mean()) for column in values.values()]
    level = np.maximum(means, coupled_sizes(S, sizes)[:count])
    if np.any(sizes[:count] < 0.01 * chosen):
        zero_is_worse = _residuals_at_zero(features, theta) > 0.1 * now  # the residuals
        level = np.where(zero_is_worse @ S[:, :count] > 0, level, chosen)
    sizes[:count] = np.maximum(sizes[:count], 0.01 * np.minimum(level, chosen))
    return sizes


def _residuals_at_zero(features: RandomFeatures, theta: np.ndarray) -> np.ndarray:
    """The size of each residual for fields of zero, with the unknowns that θ holds."""
    unknowns = features.model.unknowns(features.model.params(theta))
    residuals = features.linearize(features.constants(unknowns))[0]
    return np.nan_to_num([np.sqrt(np.mean(r**2)) for r in residuals], nan=np.inf)


def _warn_of_triviality(
    report: Report, features: RandomFeatures, theta: np.ndarray, expected: dict[str, float]
) -> None:
    """Judge what the conditions speak of, which under a hard constraint is not the raw field."""
    solved = features.model.problem._solved
    asked = dict.fromkeys(name for term in features.terms.values() for name in term.asks())
    names = [n for n in asked if solved.uses([n]) and solved.names.is_everywhere(n)]
    # Beside each value, how far it would move if the fields changed by their expected sizes.
    nudge = np.zeros(features.size)
    for name, size in expected.items():
        nudge[features.blocks[name]] = np.random.default_rng(0).normal(0, 1e-3 * size, FEATURES)
    now, moved = (tree_leaves(features.fields(c, theta, names)) for c in (0 * nudge, nudge))
    with np.errstate(all="ignore"):
        pairs = [(a, 1e3 * np.sqrt(np.mean((b - a) ** 2))) for a, b in zip(now, moved, strict=True)]
        small = all(np.abs(values).max() < 0.1 * reach for values, reach in pairs)
        # The expected size may be far too large, so a field must also be flat beside its own level.
        limits = [min(FLAT * reach, max(0.01 * abs(a).max(), 1e-6 * reach)) for a, reach in pairs]
        flat = all(values.std() < limit for values, limit in zip(now, limits, strict=True))
    if small and not _residuals_at_zero(features, theta).any():
        report.warnings.append(
            "this is the trivial solution: zero satisfies every condition. Add one that rules "
            "it out, such as a nonzero value at a point."
        )
    elif flat:
        question = "Is a source, or an initial or boundary value, missing?"
        if all(term.is_measured for term in features.terms.values()):
            question = "Is the right column fitted?"
        at = _number([values.mean() for values in now], 3)
        report.warnings.append(f"the solution is constant, at {at}, and may be trivial. {question}")


def _noise_levels(features: RandomFeatures, residuals: list[np.ndarray]) -> dict[str, float]:
    """Of each table of measurements: as given, or from the misfit's differences between nearest
    neighbours (Rice, 1984). With no equation to say what is smooth, a signal could pass for noise.
    """
    levels, scales = {}, features.model.problem.domain.scales
    has_equation = any(term.is_exact for term in features.terms.values())
    for name, term in features.terms.items():
        points = features.points[name]
        misfits = np.array([r for n, r in zip(features.names, residuals, strict=True) if n == name])
        given = [each for each in term.noise(points) if each is not None]
        if len(given) == len(misfits):
            levels[name] = float(np.linalg.norm(rms(given)))
        elif term.is_measured and has_equation and misfits.shape[1] >= 20:
            z = np.column_stack(
                [points[n] / half for n, (_, half) in scales.items() if n in points]
            )
            distances = np.sum((z[:, None] - z) ** 2, axis=2) + np.diag(np.full(len(z), np.inf))
            differences = misfits - misfits[:, distances.argmin(axis=1)]
            levels[name] = float(np.linalg.norm(rms(list(differences))) / np.sqrt(2))
    return levels


def _warn_of_residuals(
    report: Report, features: RandomFeatures, overfitted_later: set[str], jumps: set[str],
    noises: dict[str, float],
) -> None:  # fmt: skip
    used = {n: size for n, size in report.relative.items() if features.terms[n].weight != 0}
    measured = [name for name in used if features.terms[name].is_measured]
    # Noise in the measurements pulls the other conditions off zero too.
    noise = min(max([report.relative[name] for name in measured], default=0.0), NOISY)
    # Conditions with the same cure share a warning, but equations and measurements are kept apart.
    faults: dict[tuple[str, bool], list[tuple[str, str]]] = {}
    for name in sorted(used, key=lambda name: -np.nan_to_num(used[name], nan=np.inf)):
        relative, on_validation = used[name], report.validation[name]
        is_met = relative <= (NOISY if name in measured else max(UNMET, noise))
        is_met |= on_validation < AT_THE_NOISE * noises.get(name, 0.0)
        found = {}
        if relative > 1e-5 and on_validation > OVERFIT * report.training[name]:
            found["Use more points."] = (
                f"is overfitted to its points: its residual is {on_validation:.1e} on validation "
                f"points, against {report.training[name]:.1e}"
            )
        elif name in overfitted_later and not is_met:
            found["Use more points."] = (
                "is overfitted by the last parameters, so earlier ones were kept"
            )
        if not is_met:
            cure = TRAIN + " If the measurements are noisy, give them less weight." * bool(measured)
            if len(measured) == len(used):  # a regression, with no equation to disagree with
                cure = "Unless that is noise, add an input, or train longer or a larger network."
            found[cure] = f"{NOT_MET}: its residual is {relative:.1e} of the size of its terms"
        elif name in jumps:
            cure = "Check that the conditions agree, or use more points if there is a thin layer."
            found[cure] = f"{NOT_MET} at the boundary, where the solution jumps"
        report.unmet.extend([name] * (not is_met or name in jumps))
        for cure, fault in found.items():
            faults.setdefault((cure, name in measured), []).append((name, fault))
    for (cure, _), ((worst, fault), *others) in faults.items():
        label = features.model.problem._label
        rest = dict.fromkeys(repr(label(name)) for name, _ in others if label(name) != label(worst))
        likewise = f" The same holds for {listed(rest)}." if rest else ""
        report.warnings.append(f"{worst!r} {fault}.{likewise} {cure}")
