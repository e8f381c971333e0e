"""Refusing conditions that would be solved as something else, which `screening` finds."""

from functools import partial
from typing import Any

import numpy as np

from minipinn.backend import Array
from minipinn.engine.graph import Node, placeholder, toposort
from minipinn.engine.tree import tree_leaves
from minipinn.errors import warn
from minipinn.posing.scope import Scope, constants, opened, stand_ins
from minipinn.posing.statement import Statement
from minipinn.regions.evaluation import amplified_outside, hard_bounds
from minipinn.regions.partition import Partition
from minipinn.screening.outside import Outside
from minipinn.screening.trial import LEVEL, TrialTrace, place_of

ROWS, MAX_ROWS = 1021, 20_000  # of a trial; a table up to that size is tried whole
NUDGES = (0.02, -0.02)  # of each unknown, whose first guess may hide a fault


def refuse_silent_faults(stated: Statement, partition: Partition) -> None:
    """Raise a ValueError that names the condition, the fault and the place."""
    domain, fields, definitions, terms, guesses, names, _ = stated
    bounds = dict(hard_bounds(domain))
    for term in terms.values():  # a network is trained wherever it has a condition
        for name, (low, high) in term.region.bounds.items():
            if name in bounds:
                bounds[name] = np.minimum(bounds[name][0], low), np.maximum(bounds[name][1], high)
    gains = gain, earlier_gain = placeholder((), float), placeholder((), float)

    outside = Outside(domain, [term.region for term in terms.values()])
    is_solid = domain.dimension == len(domain.coordinates) == len(hard_bounds(domain))
    is_solid &= not any(domain.coordinates.values())

    independent = {name for field in fields for name in stated.coordinates_of(field)}

    def stand_in(name: str, scope: Scope) -> Array:
        own = {n: scope.coordinates[n] for n in stated.coordinates_of(name)}
        value = scope[LEVEL + name] + stated.smooth(name, scope)
        if (region := fields[name].region) != domain:
            return value * np.where(region.contains(own), 1.0, gain)
        if is_solid and own.keys() == domain.coordinates.keys():
            value = value * np.where(outside.node(*own.values()), gain, 1.0)
        return amplified_outside(value, own, bounds, gain)

    def trial_of(name: str, nudge: float) -> TrialTrace | None:
        rng, region = np.random.default_rng(0), terms[name].region
        step = lambda c: nudge * rng.uniform(0.5, 1.5, c.shape) * np.where(c, c, 1)
        formulas = {**definitions, **constants({n: c + step(c) for n, c in guesses.items()})}
        formulas |= {field: partial(stand_in, field) for field in fields}
        count = region.size if region.size and ROWS < region.size <= MAX_ROWS else ROWS
        points = region.sample(count) | {LEVEL + field: np.full(count, 2.0) for field in fields}
        inputs = stand_ins(points, count, float)
        try:
            with opened(domain, inputs, formulas) as scope:
                scope.gain = earlier_gain
                residuals: list[Any] = terms[name].residuals(name, scope)
        except Exception:  # `solve` will meet the same error with the real networks, and explain it
            return None
        values = tree_leaves(
            [scope.values.get(each) for each in definitions if names.kinds[each] != "field"]
        )
        defined = set(toposort([value for value in values if isinstance(value, Node)]))
        return TrialTrace(
            region, domain, points, inputs, scope.values, independent, residuals,
            scope.derivatives, scope.moved, defined, gains, partition.is_on_an_interface,
        )  # fmt: skip

    for name, term in terms.items():
        if (trial := trial_of(name, 0.0)) is None:
            continue
        fault = trial.fault()
        # A guess may lie at the edge of what is sound, so a nudge must fail in both directions.
        if not fault and not names.reached(term.asks()).isdisjoint(guesses):
            faults = [each and each.fault() for each in map(partial(trial_of, name), NUDGES)]
            fault = str(faults[0]) if all(faults) else None
        if not fault and any(field.region != domain for field in fields.values()):
            place = trial.changes_with(gain)
            fault = place and f"at {place}, it reads a field outside the region on which that lives"
        if fault:
            raise ValueError(f"condition {name!r}: {fault}")
        if place := trial.changes_with(earlier_gain):
            warn(f"condition {name!r}: at {place}, it uses a solution outside that one's domain")
        parts = [t.region for t in terms.values() if t.region != term.region]
        parts = [part for part in parts if part.coordinates == term.region.coordinates]
        for point in trial.narrow_ranges():
            if not any(part.contains(point).any() for part in parts):
                warn(
                    f"condition {name!r}: it switches in a range near {place_of(point)} so narrow "
                    "that training may never see it; give that range a condition of its own too"
                )
                break
