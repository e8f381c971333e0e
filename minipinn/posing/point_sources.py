"""A point source in two or three coordinates, by subtracting its singularity.

Near the source, the equation is Σ aᵢⱼ ∂ᵢ∂ⱼu + q δ = 0. So u is −q G plus a smooth part, which alone
is learnt. G is the fundamental solution, and with ρ² = zᵀ a⁻¹ z at the offset z from the source,

    G = log ρ / (2π √det a)  in a plane,      G = −1 / (4π ρ √det a)  in space

With a term b ∂u/∂t, G has had only the time τ = t / |b| to spread. Then −log ρ² gives way to the
incomplete gamma function Γ(0, ρ²/4τ) (Theis, 1935), and 1 / ρ is multiplied by Γ(½, ρ²/4τ) / √π.
"""

from functools import partial
from itertools import combinations_with_replacement
from math import log, prod
from typing import Any, NamedTuple

import numpy as np

from minipinn.backend import Array
from minipinn.engine import primitives as p
from minipinn.engine import sweeps
from minipinn.engine.graph import Node, placeholder, toposort
from minipinn.engine.tree import tree_leaves
from minipinn.posing.scope import Scope
from minipinn.posing.statement import Probe, Statement
from minipinn.regions.quadrature import gauss_rule

NODES = 64  # of the quadrature for Γ
UNSUITED = (
    "a point source needs an equation of second order in one field, with coefficients that do not "
    "depend on that field; spread the source over a small disc, with np.where"
)


class LocalForm(NamedTuple):
    """One component of an equation, at the place of one source."""

    place: dict[str, Any]
    q: Any  # None, if the source is not in this component
    a: Any  # (N, D, D)
    higher: Any  # the coefficients of some third and fourth derivatives
    b: Any  # those of the first and second derivatives in the one other coordinate, if any


Key = tuple[int, int]  # the number of a source, and of a component


def singular_parts(stated: Statement, terms: list[str], places: list[Any]) -> dict[str, Any]:
    """For each field that has some of the sources at these places, the formula of their −q G."""
    axes = [name for name in stated.domain.coordinates if name in places[0]]
    is_alike = all(place.keys() == {*axes} for place in places)
    if not is_alike or len(axes) > 3 or stated.domain.periods.keys() & axes:
        raise ValueError("point sources must share two or three coordinates that are not periodic")
    spans = lambda name: stated.terms[name].region.coordinates.keys() >= {*axes}
    equations = [name for name in terms if stated.is_equation(name) and spans(name)]
    probe, sample = Probe(stated, stated.domain), stated.domain.sample(16)
    numbers = lambda *nodes: probe.compiled(list(nodes))(sample)
    parts, sourced, claimed = {}, set[Key](), list[Key]()
    for field in [f for f in stated.fields if {*axes} <= {*stated.coordinates_of(f)}]:
        forms_at = partial(_local_forms, stated, equations, axes, field)
        with probe.scope() as scope:
            forms, at_another_level = forms_at(1.0, scope), forms_at(2.0, scope)
        sourced |= {key for key, form in forms.items() if form.q is not None}
        curved, spreads = [key for key, form in forms.items() if numbers(form.a)[0].any()], {}
        for key in [key for key in curved if key in sourced]:
            (_, *own), other = forms[key], at_another_level[key]
            q, a, higher, b, other_q, other_a = numbers(*own, other.q, other.a)
            signs = np.sign(np.linalg.eigvalsh(a.reshape(len(a), len(axes), -1)))
            is_linear = np.allclose(np.c_[q, a], np.c_[other_q, other_a], atol=0)
            is_elsewhere = any(source == key[0] and k != key[1] for source, k in curved)
            if is_elsewhere or higher.any() or np.ptp(signs) or not is_linear:
                raise ValueError(UNSUITED)
            spreads[key] = bool(np.all(b[:, 0] * a[:, 0] < 0) and not b[:, 1].any())
            parts[field] = partial(_singular_part, partial(forms_at, 1.0), spreads)
        claimed += spreads
    if sorted(claimed) != sorted(sourced) or not claimed:
        raise ValueError(UNSUITED)
    return parts


def _singular_part(forms_in: Any, spreads: dict[Key, bool], scope: Scope) -> Array:
    """`spreads` says of each source whether the equation is one of diffusion in time."""
    forms, total = forms_in(scope), scope.per_point(0.0)
    for key, (place, q, a, _, b) in zip(spreads, map(forms.get, spreads), strict=True):
        z, sign = np.stack([scope[name] - x for name, x in place.items()], 1), np.sign(a[:, 0, 0])
        a, is_plane = a * sign[:, None, None], len(place) == 2
        squared = np.einsum("ni,nij,nj->n", z, np.linalg.inv(a), z)
        G = np.log(squared) if is_plane else -1 / np.sqrt(squared)
        if spreads[key]:
            (time,) = scope.coordinates.keys() - place.keys()
            start, end = map(float, scope.domain.bounds[time])
            u = squared * abs(b[:, 0]) / (4 * (scope[time] - start) + 1e-12 * (end - start))
            G = -_incomplete_gamma(0, u) if is_plane else G * _incomplete_gamma(0.5, u) / np.pi**0.5
        # A smooth term keeps the smooth part from being zero, and so from having no size.
        width = float(min(scope.domain.scales[name][1] for name in place))
        G = G + np.tanh(z[:, 0] / width) * (1 if is_plane else np.sqrt(a[:, 0, 0]) / width)
        total = total - sign * q * G / (4 * np.pi * np.sqrt(np.linalg.det(a)))
    return total


def _incomplete_gamma(power: float, u: Array) -> Array:
    """∫ exp(power · s − eˢ) ds from s = log u. Beyond u = 40, nothing is left."""
    shares, weights = (each.astype(u.dtype) for each in gauss_rule(np.array([0, 1]), NODES))
    width = np.log(np.maximum(40 / u, 1))
    s = log(40) - width[:, None] * shares
    return width * (np.exp(power * s - np.exp(s)) @ weights)


def _local_forms(
    stated: Statement, equations: list[str], axes: list[str], field: str, level: float, scope: Scope
) -> dict[Key, LocalForm]:
    """The equations are traced with a polynomial about the source for the field. Their derivatives
    by its coefficients are then their own coefficients.
    """
    new = lambda: placeholder((scope.count,), scope.dtype)
    rest = [name for name in stated.coordinates_of(field) if name not in axes]
    time = rest if len(rest) == 1 and len(scope.coordinates) == len(axes) + 1 else []
    higher = [(x,) * n for x in axes for n in (3, 4)]
    in_time = [(t,) * n for t in time for n in (1, 2)]
    centre = {name: new() for name in axes + time}
    c = {power: new() for power in [*combinations_with_replacement(axes, 2), *higher, *in_time]}
    monomial = lambda power, at: prod(at[name] - centre[name] for name in power)
    polynomial = lambda at: level + sum(c[power] * monomial(power, at) for power in c)
    with scope.changed({}, {field: polynomial}) as trial:
        residuals = tree_leaves([stated.terms[name].residuals(name, trial) for name in equations])
    forms = {}
    for number, (zero, given) in enumerate(each for each in trial.deltas if len(each[1]) > 1):
        place: Any = {name: scope.per_point(given[name]) for name in axes}
        there: dict[Any, Node] = {x: p.filled(x, 0) for x in c.values()}
        there |= {x: place[n] for n in axes for x in (centre[n], scope.coordinates[n])}
        there |= {centre[t]: scope.coordinates[t] for t in time}
        for k, r in enumerate(residuals):
            gradients = sweeps.reverse([r], [p.filled(r, 1)], [zero, *c.values()])
            q, *others = sweeps.substitute(gradients, there)
            of: Any = dict(zip(c, others, strict=True))
            a = [np.stack([of.get((x, y), of.get((y, x))) / 2 for y in axes], 1) for x in axes]
            b = [of[power] for power in in_time] or [0 * q] * 2
            stacks = (np.stack(each, 1) for each in (a, [of[power] for power in higher], b))
            forms[number, k] = LocalForm(place, q if zero in set(toposort([r])) else None, *stacks)
    return forms
