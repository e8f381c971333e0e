"""The jump conditions on an interface, which follow from the equation as it was typed.

If f jumps by [f] across an interface with the normal n, its derivative holds Dirac's delta there:

    ∂f/∂x = (its value on either side) + [f] nₓ δ

The deltas in each residual must add up to zero. One under a further derivative cannot be balanced,
so there [f] is zero by itself. For d(k · d(T, x), x), that gives [T] = 0 and [k ∂T/∂x] = 0.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from minipinn.backend import Array
from minipinn.engine import d, sweeps
from minipinn.engine import primitives as p
from minipinn.engine.graph import Node, placeholder, toposort
from minipinn.engine.tree import tree_leaves, tree_unflatten
from minipinn.posing.levels import is_close
from minipinn.posing.scope import Formulas, Scope
from minipinn.posing.terms import Condition
from minipinn.regions.partition import Interface
from minipinn.screening.discontinuities import is_switch


@dataclass(frozen=True, eq=False)
class InOnePart(Condition):
    """A condition on one part, where only that part's piece of each field need be computed."""

    formulas: list[Formulas] = field(default_factory=list)  # of the fields, on each side
    label: str = ""
    share: float = 1.0

    def _evaluate(self, scope: Scope) -> list[Array]:
        return self._on_side(scope, {}, self.formulas[0])[0]

    def _on_side(self, scope: Scope, columns: Any, formulas: Formulas) -> tuple[Any, Scope]:
        """Under `at` or `integral`, a field is read in other parts too, and so must choose.

        The scope of `Problem.check` has whole fields, and no pieces.
        """
        in_pieces = {name: f for name, f in formulas.items() if f"{name} (1)" in scope.formulas}
        with scope.changed(columns, in_pieces) as side:
            residuals = Condition._evaluate(self, side)
        return self._on_side(scope, columns, {}) if side.moved and in_pieces else (residuals, side)


class Limits(NamedTuple):
    """Of an equation's terms, from one side of an interface."""

    continuous: list[Any]  # each f whose derivative is differentiated again
    outermost: list[Any]  # each other f, with the normal's component along its derivative
    strengths: list[Node]  # a placeholder for the delta in each of those derivatives
    sums: list[Any]  # what the deltas add up to, in each residual that has any


class JumpConditions(InOnePart):
    """The residuals are the jumps that must vanish, and then the sums of the deltas."""

    region: Interface

    def _evaluate(self, scope: Scope) -> list[Array]:
        below, above = self._limits(scope, -1), self._limits(scope, 1)
        jumps = {a: b - a for a, b in zip(below.continuous, above.continuous, strict=True)}
        pairs = zip(below.outermost, above.outermost, strict=True)
        strengths = [((b - a).T * normal.T).T for (a, normal), (b, _) in pairs]
        known = dict(zip(below.strengths + above.strengths, 2 * strengths, strict=True))
        # The coefficient of a delta may jump too, so it is averaged over the two sides.
        sums = [(a + b) / 2 for a, b in zip(below.sums, above.sums, strict=True)]
        columns = [c for jump in jumps.values() for c in jump.reshape(scope.count, -1).T]
        return [*columns, *sweeps.substitute(sums, known)]  # type: ignore[list-item]

    def _limits(self, scope: Scope, way: int) -> Limits:
        """From below if `way` is −1, and from above if it is 1."""
        domain, (name, place) = scope.domain, self.region.level.plane or ("", np.nan)
        start, end = domain.periods.get(name, (0, 0))
        wrapped = {name: scope[name] - (end - start)} if way > 0 and start < place == end else {}
        residuals, side = self._on_side(scope, wrapped, self.formulas[way > 0])
        across = {side.coordinates[x]: n for x, n in scope["normal"].components.items()}
        taken = side.live_derivatives(residuals)
        inside, continuous, outermost = set(toposort([u for u, _, _ in taken])), [], []
        seeds: dict[Node, Any] = {}
        for u, x, order in [each for each in taken if each[1] in across]:
            continuous += [d(u, x, k) for k in range(order)]
            if (result := d(u, x, order)) not in inside and result not in seeds:
                outermost.append((continuous.pop(), across[x]))
                seeds[result] = placeholder(result.shape, result.dtype)
        strengths = list(seeds.values())
        for zero, at in side.deltas:
            if list(at) == [name] and is_close(at[name], place, domain, name):
                seeds[zero] = p.filled(zero, 1)
        sums = sweeps.forward([r for r in residuals if sweeps.active_nodes([r], seeds)], seeds)
        continuous, outermost, sums = self._sided([continuous, outermost, sums], side, way)
        return Limits(continuous, outermost, strengths, sums)

    def _sided(self, tree: Any, side: Scope, way: int) -> Any:
        """The points lie on the interface itself, so each switch is told which side it is on."""
        nudged, nodes = self.region.partition.nudged(side.columns, way), tree_leaves(tree)
        moves = {side.coordinates[name]: nudged[name] for name in self.region.level.inputs}
        switches = [x for x in toposort(nodes) if is_switch(x) or x.op is p.remainder]
        sided = dict(zip(switches, sweeps.substitute(switches, moves), strict=True))
        return tree_unflatten(tree, sweeps.substitute(nodes, sided))
