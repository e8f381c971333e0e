"""From a switch in a trace, such as a comparison, to the level function of its place."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from minipinn.engine import primitives as p
from minipinn.engine.families import Elementwise
from minipinn.engine.graph import INPUT, Node, as_node, toposort
from minipinn.regions import Region
from minipinn.regions.partition import Level
from minipinn.regions.predicates import Predicate
from minipinn.regions.roots import places_of_change
from minipinn.screening.discontinuities import switches

MAX_PLANES = 64  # of one switch; with more, it is looking up a table
SAME_PLACE = 1e-12  # of a coordinate's size


def switches_of(outputs: Iterable[Node], inputs: Mapping[str, Node]) -> list[Node]:
    found = (switch for y in outputs for x in inputs.values() for switch in switches(y, x))
    return list(dict.fromkeys(found))


def levels_of(found: Iterable[Node], inputs: Mapping[str, Node], region: Region) -> Iterator[Level]:
    """A level for each switch that depends on these coordinates of one point, and no more."""
    for switch in found:
        leaves = {node for node in toposort([switch]) if node.op is INPUT}
        own = {name: x for name, x in inputs.items() if x in leaves}
        is_test = switch.dtype == bool
        level = p.subtract.node(*switch.args) if is_test else switch.args[0]
        if len(own) < len(leaves):  # it is learnt, or moves with some other point
            continue
        if [x.ndim for x in own.values()] == [1]:
            both = as_node(np.stack([1.0 * switch, level + 0 * switch], axis=1)[:1])
            yield from _planes(Predicate(own, both), region)
        elif switch.ndim == 1 and (is_test or switch.op is p.sign):
            yield Level(own, level[:1])


def breaks_in(integrand: Node, inputs: Mapping[str, Node], region: Region) -> tuple[Level, ...]:
    """Where a quadrature rule must be split. A table's rows are too many, and are left out."""
    is_lookup = lambda switch: any(node.op is p.take for node in toposort([switch]))
    found = [s for s in switches_of([integrand], inputs) if s.ndim == 1 and not is_lookup(s)]
    return tuple(dict.fromkeys(levels_of(_unrepeated(found), inputs, region)))


def _unrepeated(outputs: list[Node]) -> list[Node]:
    """An integrand repeats each abscissa for all the points. One of them is enough here."""
    new: dict[Node, Node] = {}
    for node in toposort(outputs):
        new[node] = node
        if node.op is p.broadcast and node.ndim == 1:
            new[node] = new[node.args[0]]
        elif isinstance(node.op, Elementwise):
            new[node] = node.op.node(*[new[arg] for arg in node.args], **node.settings)
    return [new[node] for node in outputs]


@lru_cache(maxsize=256)  # a condition is traced many times
def _planes(state_and_level: Predicate, region: Region) -> list[Level]:
    """One at each place where a switch of one coordinate changes."""
    (name,) = state_and_level.inputs
    grid = region._extents[name].from_unit(np.linspace(-1, 1, 1025))
    places = places_of_change(lambda x: state_and_level(**{name: x}).swapaxes(0, 1), grid)
    inner = [c for c in places if not any(is_close(c, end, region, name) for end in grid[[0, -1]])]
    return [Level.at(name, float(c)) for c in inner] if len(inner) <= MAX_PLANES else []


def is_close(a: Any, b: Any, region: Region, name: str) -> bool:
    return bool(abs(a - b) < SAME_PLACE * (abs(a) + region.scales[name][1]))
