"""Conditions that share their points, and the cheapest way to compute them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from minipinn.backend import Backend
from minipinn.engine import primitives as p
from minipinn.engine.compiler.simplify import simplify
from minipinn.engine.derivative import MODES
from minipinn.engine.graph import Node, placeholder, toposort
from minipinn.engine.interpreter import is_view
from minipinn.engine.tree import Tree, tree_leaves
from minipinn.pinn.conditions import Penalty, Term
from minipinn.pinn.model import Model
from minipinn.pinn.problem import PROBE_POINTS, Problem
from minipinn.pinn.scope import stand_ins
from minipinn.regions import Region


@dataclass(eq=False)
class Group:
    """Conditions that share their points."""

    region: Region
    count: int
    terms: dict[str, Term]
    names: list[str] = field(default_factory=list)  # the condition behind each result
    span: slice = field(default_factory=lambda: slice(0))  # its results, among all the groups'
    mode: str = MODES[0]  # of `d`
    allowance: int = 0  # the bytes that a tile may take
    rows: int = 0  # in a tile
    room: int = 0  # how many rows would suit the cache; a penalty takes all of its own at once

    @property
    def is_penalty(self) -> bool:
        return isinstance(next(iter(self.terms.values())), Penalty)


def grouped(problem: Problem, counts: Mapping[str, int]) -> list[Group]:
    """Conditions go together if they have the same region and number of points."""
    groups: dict[Any, Group] = {}
    for name, term in problem._terms.items():
        key = (term.region, counts[name], isinstance(term, Penalty))
        groups.setdefault(key, Group(term.region, counts[name], {})).terms[name] = term
    return list(groups.values())


def plan(
    group: Group, trace: Callable[..., Tree], modes: Sequence[str], model: Model, backend: Backend
) -> None:
    """Trace the group once in each mode of `d`; keep the cheaper, and size its tiles."""
    graphs: dict[str, list[Node]] = {}
    for mode in modes:
        group.mode = mode
        theta = placeholder((model.size,), model.dtype)
        columns = stand_ins(group.region.sample(1), PROBE_POINTS, model.dtype)
        results = trace(group, model.params(theta), columns)
        inputs = {x: x for x in [theta, *columns.values()]}
        graphs[mode] = [x for x in toposort(simplify(tree_leaves(results), inputs)) if x.args]
        if not any(x.op is p.derivative for x in toposort(tree_leaves(results))):
            break
    group.mode = min(graphs, key=lambda mode: sum(map(_cost, graphs[mode])))
    group.names = [name for name, parts in results.items() for _ in parts]
    arrays = [x for x in graphs[group.mode] if PROBE_POINTS in x.shape and not is_view(x)]
    per_point = [x.size // PROBE_POINTS * x.dtype.itemsize for x in arrays] or [1]
    group.room = backend.tile_rows(max(per_point), sum(per_point), group.allowance)
    group.rows = group.count if group.is_penalty else group.room


def _cost(node: Node) -> float:
    """Roughly, in passes over one element. BLAS does about eight multiply-adds in one."""
    if is_view(node):
        return 0
    return node.size * (1 + node.args[0].shape[-1] / 8 if node.op is p.matmul else 1)
