"""A problem with interfaces, rewritten as one whose fields are smooth (domain decomposition).

Each field gets a piece for each part of the domain. Each condition is imposed on each part, with
collocation points of its own, and jump conditions (jumps.py) join the pieces.
"""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from minipinn.arguments import require_within
from minipinn.backend import Array
from minipinn.engine import sweeps
from minipinn.posing.interfaces import NARROW, distinct, interfaces_of
from minipinn.posing.jumps import InOnePart, JumpConditions
from minipinn.posing.scope import Formulas, Scope
from minipinn.posing.statement import Probe, ScalarField, Statement
from minipinn.posing.terms import Term
from minipinn.regions import Region
from minipinn.regions.extents import hull
from minipinn.regions.partition import Level, Partition, Sides

MAX_PARTS = 25
MIN_SHARE = 0.25  # of a condition's collocation points, for each of its parts
Formula = Callable[[Scope], Array]


def partition_of(stated: Statement, names: list[str]) -> tuple[Partition, list[Level]]:
    """The interfaces in these terms; and which only bound a narrow source, unless too many do."""
    found = [interfaces_of(stated, name) for name in names if _can_be_divided(stated, name)]
    needed, narrow = ([level for each in found for level in each[k]] for k in (0, 1))
    for levels in (needed + narrow, needed):
        partition = Partition(stated.domain, distinct(levels, stated.domain))
        count = len(partition.levels) + 1
        count = len(partition.parts(stated.domain)) if 1 < count <= MAX_PARTS else count
        if count <= MAX_PARTS:
            break
    way_out = "average thin layers into one, or solve a long time in windows"
    require_within("the parts between interfaces", count, MAX_PARTS, way_out)
    return partition, narrow


def in_pieces(
    stated: Statement, partition: Partition, sources: list[Level], added: dict[str, Formula]
) -> Statement:
    """`added` holds a known part of some fields, which the pieces then need not learn."""
    fields, pieces = dict[str, ScalarField](), dict[str, dict[Sides, list[str]]]()
    for name, whole in stated.fields.items():
        parts = partition.parts(whole.region, stated.coordinates_of(name))
        if len(parts) > 1 or name in added:
            own = {sides: f"{name} ({k})" for k, sides in enumerate(parts, 1)}
            summed = {sides: _summed(sides, parts, partition, sources) for sides in parts}
            pieces[name] = {sides: [own[each] for each in summed[sides]] for sides in parts}
            for sides, part in parts.items():
                served = [parts[s]._extents for s in own if own[sides] in pieces[name][s]]
                extents = {n: hull(n, [each[n] for each in served]) for n in whole.extents}
                fields[own[sides]] = whole._replace(region=part, extents=extents)
        else:
            fields[name] = whole

    def value(name: str, own: dict[Sides, list[str]], scope: Scope) -> Array:
        *values, total = (reduce(add, map(scope.__getitem__, each)) for each in own.values())
        tests = [partition.holds(sides, scope.coordinates) for sides in list(own)[:-1]]
        if values:  # a piece is not periodic by itself
            own_x, wrapped = scope.coordinates, partition.wrapped(scope.coordinates)
            moves = {own_x[x]: wrapped[x] for x in stated.domain.periods}
            (total,) = sweeps.substitute([np.select(tests, values, total)], moves)
        return total + added[name](scope) if name in added else total

    def formulas_on(sides: Sides | None) -> Formulas:
        """On known sides, each field is one of its pieces. Elsewhere it chooses at each point."""
        chosen = {n: {s: own[s] for s in own if sides and s <= sides} for n, own in pieces.items()}
        return {name: partial(value, name, chosen[name] or pieces[name]) for name in pieces}

    terms: dict[str, Term] = {}
    for name, term in stated.terms.items():
        is_divided = partition.levels and _can_be_divided(stated, name)
        terms |= _divided(stated, name, partition, formulas_on) if is_divided else [(name, term)]
    formulas = {**stated.formulas, **formulas_on(None)}
    return stated._replace(fields=fields, formulas=formulas, terms=terms)


def _can_be_divided(stated: Statement, name: str) -> bool:
    term = stated.terms[name]
    is_sampled = term.region._is_supplied or stated.domain._is_supplied
    return term.is_exact and term.region.size is None and not is_sampled


def _summed(
    sides: Sides, parts: dict[Sides, Region], partition: Partition, sources: list[Level]
) -> list[Sides]:
    """The parts whose pieces add up to the field in this one.

    Across a narrow source, the field is the piece before it plus a small one. A single piece would
    have to be nearly a polynomial, to more digits than training can give.
    """
    for number, is_above in sorted(sides):
        level, before = partition.levels[number], sides ^ {(number, True), (number, False)}
        if is_above and level.plane and level in sources and before in parts:
            name = level.plane[0]
            if np.ptp(parts[sides].bounds[name]) < NARROW * 2 * partition.domain.scales[name][1]:
                return [sides, *_summed(before, parts, partition, sources)]
    return [sides]


def _divided(
    stated: Statement, name: str, partition: Partition, formulas_on: Any
) -> Iterator[tuple[str, Term]]:
    term = stated.terms[name]
    parts, stating = partition.parts(term.region), (term.function, term.weight)
    numbers = {sides: number for number, sides in enumerate(parts, 1)}
    share = max(1 / len(parts), MIN_SHARE)
    for sides, part in parts.items():
        label = f"{name} ({numbers[sides]})" if len(parts) > 1 else name
        yield label, InOnePart(part, *stating, [formulas_on(sides)], name, share)
    for interface in partition.interfaces(parts, term.region) if stated.is_equation(name) else []:
        formulas, (below, above) = [*map(formulas_on, interface.sides)], interface.sides
        joint = JumpConditions(interface, *stating, formulas, f"{name}, interface")
        with Probe(stated, interface).scope() as scope:
            has_any = joint.residuals(name, scope)  # not so, with no derivative across it
        if has_any:
            yield f"{name} ({numbers[below]}|{numbers[above]})", joint
