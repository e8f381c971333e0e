"""Automatic scaling: solve the problem crudely, then read off how large everything is.

Training stalls unless each field is multiplied by its typical size and each residual is divided
by the typical size of its terms. Weights alone cure neither.
"""

from typing import Any, NamedTuple

import numpy as np

from minipinn.pinn.crude import GOOD_FIT, solve_crudely
from minipinn.pinn.marching import march
from minipinn.pinn.model import Scales
from minipinn.pinn.observations import Measured
from minipinn.pinn.sketch import Sketch, spread


class Estimate(NamedTuple):
    """What the crude solution says."""

    scales: Scales
    unknowns: dict[str, np.ndarray]  # where to start them
    table: dict[str, np.ndarray] | None = None  # of coordinates and fields, if it is a good one
    marched: bool = False


def estimate(sketch: Sketch) -> Estimate:
    problem = sketch.model.problem
    with np.errstate(all="ignore"):
        misfit, c = solve_crudely(sketch)
        marched = march(sketch) if misfit > 0.1 * GOOD_FIT else None
        if marched:
            c = sketch.resembling(marched)
        table = marched or sketch.inside | sketch.fields(c)
        values = {name: _trusted_values(sketch, name, table[name]) for name in problem.fields}
        offsets = {name: float(np.nan_to_num(column.mean())) for name, column in values.items()}
        sizes: dict[str, Any] = {name: spread(column) for name, column in values.items()}

        starts = {}
        for name, guess in problem.unknowns.items():
            found = c[sketch.blocks[name]].reshape(guess.shape)
            # The user's guess stands, unless a believable fit puts it out by an order of magnitude.
            far = ~(abs(np.log10(found / guess)) < 1) & (misfit < 10 * GOOD_FIT)
            starts[name] = np.where(far, found, guess)
            c[sketch.blocks[name]] = starts[name]
        S = sketch.sensitivities(sketch.linearise(c)[1])
        sizes |= _sizes_of_unknowns(S, sizes, starts)
        residuals = residual_sizes(sketch, S, sizes)
    good = marched or misfit < GOOD_FIT
    return Estimate(
        Scales(offsets, sizes, residuals), starts, table if good else None, bool(marched)
    )


def observed_ranges(sketch: Sketch) -> Estimate:
    """The classical scaling of labels: each field's observations, and misfits, span [−1, 1]."""
    problem, scales = sketch.model.problem, Scales({}, {}, {})
    for name in problem.fields:
        if len(values := _measurements(sketch, name)):
            scales.offsets[name] = float(values.max() + values.min()) / 2
            scales.sizes[name] = float(np.ptp(values)) / 2 or 1.0
    if not scales.sizes:
        raise ValueError(
            'scale="range" needs Observations of a field, from which to take its range'
        )
    for name, term in sketch.terms.items():
        if isinstance(term, Measured):
            scales.residuals[name] = [scales.sizes.get(each, 1.0) for each in term.observed]
    return Estimate(scales, problem.unknowns)


def rescaled(sketch: Sketch, theta: np.ndarray, table: dict[str, np.ndarray] | None) -> Scales:
    """For a warm start, whose residuals get their sizes afresh.

    A field keeps its scale, unless a good crude solution differs from it a hundredfold. Then the
    start is stretched to match, so that it still lends its shape.
    """
    offsets, sizes = dict(sketch.model.scales.offsets), dict(sketch.model.scales.sizes)
    with np.errstate(all="ignore"):
        now = Sketch(sketch.model)  # its programs freeze the present scales, so they are not kept
        unchanged = np.zeros(now.size)
        for name, values in now.fields(unchanged, theta).items():
            stretch = spread(table[name]) / spread(values) if table else 1.0
            if table and not 0.01 < stretch < 100:
                shift = offsets.get(name, 0.0) - values.mean()
                offsets[name] = float(table[name].mean() + stretch * shift)
                sizes[name] = stretch * sizes.get(name, 1.0)
        sketch.model.scales = Scales(offsets, sizes, {})
        S = sketch.sensitivities(sketch.linearise(unchanged, theta)[1])
        residuals = residual_sizes(
            sketch, S, {name: sizes.get(name, 1.0) for name in sketch.blocks}
        )
    return Scales(offsets, sizes, residuals)


def residual_sizes(sketch: Sketch, S: np.ndarray, sizes: dict[str, Any]) -> dict[str, list[float]]:
    """mᵢ = √(Σⱼ sⱼ² Sᵢⱼ²), which is how much residual i changes when the fields change wholly."""
    m = np.sqrt(S**2 @ np.square([np.max(sizes[name]) for name in sketch.blocks]))
    return sketch.by_condition(np.where((m > 0) & np.isfinite(m), m, 1.0))


def _measurements(sketch: Sketch, name: str) -> np.ndarray:
    terms = [
        term for term in sketch.terms.values() if isinstance(term, Measured) and term.weight != 0
    ]
    columns = [term.measurements(name)[name] for term in terms if name in term.observed]
    return np.concatenate(columns) if columns else np.empty(0)


def _trusted_values(sketch: Sketch, name: str, crude: np.ndarray) -> np.ndarray:
    """Between sparse noisy measurements a crude fit swings wildly, so there they know better."""
    measured = _measurements(sketch, name)
    if len(measured) >= 5 and measured.std() > 0 and not 0.3 < crude.std() / measured.std() < 3:
        return measured
    return crude


def _sizes_of_unknowns(
    S: np.ndarray, fields: dict[str, float], starts: dict[str, np.ndarray]
) -> dict[str, Any]:
    """Each is its starting value; for zero, the size at which its term would begin to matter."""
    from_fields = np.sqrt(S[:, : len(fields)] ** 2 @ np.square(list(fields.values())))
    sizes = {}
    for column, (name, start) in zip(S.T[len(fields) :], starts.items(), strict=True):
        matters = min(
            (m / s for m, s in zip(from_fields, column, strict=True) if m * s > 0), default=1.0
        )
        sizes[name] = np.where(abs(start) > 1e-3 * matters, abs(start), matters)[()]
    return sizes
