"""Conditions that share their collocation points, and the cheapest way to compute them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from minipinn.backend import Array, Backend
from minipinn.engine import jit, vmap
from minipinn.engine import primitives as p
from minipinn.engine.compiler.passes import rewrite_residuals
from minipinn.engine.compiler.simplify import simplify
from minipinn.engine.derivative import MODES, derivative_mode
from minipinn.engine.graph import Node, placeholder, toposort
from minipinn.engine.interpreter import is_view
from minipinn.engine.transforms import per_point_gradients
from minipinn.engine.tree import ravel_pytree, tree_leaves
from minipinn.pinn.model import Model, Params
from minipinn.posing import PROBE_POINTS, Term
from minipinn.regions.columns import Columns, chunks, length, take

MANY_ARRAYS = 100  # of parameters, in a deep network
MAX_NTK_BYTES = 2**26  # of per-point gradients at a time
Points = dict[str, Columns]  # for each group, under the name of its first condition
Compiled = Callable[[Array, Columns], Array]


@dataclass(eq=False)
class Group:
    """Terms of one kind that have the same region, and the same number of points."""

    model: Model
    backend: Backend
    terms: dict[str, Term]
    count: int  # of points
    names: list[str] = field(default_factory=list)  # the condition behind each component
    span: slice = field(default_factory=lambda: slice(0))  # its components, among all the groups'
    mode: str = MODES[0]  # of `d`
    allowance: int = 0  # the bytes that a tile may take
    room: int = 0  # the rows that would suit the cache
    rows: int = 0  # in a tile; a penalty takes all of its own at once

    def __post_init__(self) -> None:
        self.label, first = next(iter(self.terms.items()))
        self.region, self.is_squared = first.region, first.is_squared
        fills = self.region.dimension >= self.model.problem.domain.dimension
        self.is_interior = self.is_squared and fills
        self.is_batched = self.count < (self.region.size or 0)  # it takes a table in mini-batches
        stacked = lambda theta, points: np.stack(self.residuals(self.model.params(theta), points))
        self._stacked = jit(stacked)
        self._squared_gradients = jit(self._trace_squared_gradients)
        self._uploaded: tuple[Columns, Columns] = {}, {}

    def residuals(self, params: Params, points: Columns) -> list[Array]:
        """Each component of each residual, traced, and divided by its typical size."""
        with derivative_mode(self.mode), self.model.scope(params, points) as scope:
            found = {name: term.residuals(name, scope) for name, term in self.terms.items()}
        self.names = [name for name, parts in found.items() for _ in parts]
        parts: list[Any] = rewrite_residuals(tree_leaves(found), self.backend)
        pairs = zip(parts, self.divisors(self.model.scales.residuals), strict=True)
        return [r if size == 1 else r * (1 / size) for r, size in pairs]

    def divisors(self, sizes: Mapping[str, list[float]]) -> list[float]:
        """The typical size of each component."""
        return [m for name in self.terms for m in sizes.get(name, [1.0] * self.names.count(name))]

    def squared(self, residuals: list[Array]) -> list[Array]:
        return [self.terms[name].loss(r) for name, r in zip(self.names, residuals, strict=True)]

    def length(self, points: Columns) -> int:
        """The number of values in each component. A penalty is one number."""
        return length(points) if self.is_squared else 1

    def evaluate(self, theta: Array, points: Columns) -> np.ndarray:
        """The scaled residuals, shape (components, N), on the CPU. For a penalty, N is 1."""
        if not self.is_squared:
            return self.backend.fetch(self._stacked(theta, self.upload(points)))[:, None]
        return self._in_chunks(self._stacked, theta, points, min(self.rows, 4 * self.count))

    def squared_gradients(self, theta: Array, points: Columns) -> np.ndarray:
        """‖∇θ r‖² for each component at each point: the diagonal of the neural tangent kernel."""
        room = min(MAX_NTK_BYTES, self.allowance // 4)  # a sum of gradients takes several buffers
        rows = min(self.rows, self.count, room // (self.model.size * self.model.dtype.itemsize))
        return self._in_chunks(self._squared_gradients, theta, points, max(1, rows))

    def _trace_squared_gradients(self, theta: Array, points: Columns) -> Array:
        stacks = per_point_gradients(self.residuals, self.model.params(theta), points)
        squared_length = vmap(lambda gradient: np.sum(ravel_pytree(gradient) ** 2))
        return np.stack([squared_length(stack) for stack in stacks])

    def _in_chunks(self, f: Compiled, theta: Array, points: Columns, rows: int) -> Array:
        tiles = (self.upload(take(points, padded)) for _, padded in chunks(length(points), rows))
        pieces = [self.backend.fetch(f(theta, tile)) for tile in tiles]
        return np.concatenate(pieces, axis=1)[:, : length(points)].astype(float)

    def upload(self, points: Columns) -> Columns:
        return {name: self.backend.put(c.astype(self.model.dtype)) for name, c in points.items()}

    def upload_once(self, points: Columns) -> Columns:
        """The same, but points that have not changed since the last step are not sent again."""
        if self._uploaded[0] is not points:
            self._uploaded = points, self.upload(points)
        return self._uploaded[1]


def make_groups(
    model: Model, counts: Mapping[str, int], derivatives: str, backend: Backend, programs: int = 1
) -> list[Group]:
    """`programs` is how many will be compiled, each with buffers for a tile of every group."""
    sharing: dict[tuple[object, int, bool], dict[str, Term]] = {}
    for name, term in model.problem._terms.items():
        sharing.setdefault((term.region, counts[name], term.is_squared), {})[name] = term
    groups = [Group(model, backend, terms, count) for (_, count, _), terms in sharing.items()]
    start = 0
    for group in groups:
        group.allowance = backend.allowance(programs * len(groups))
        _plan(group, MODES if derivatives == "auto" else (derivatives,))
        group.span = slice(start, start := start + len(group.names))
    return groups


def _plan(group: Group, modes: tuple[str, ...]) -> None:
    """Choose the cheaper mode of `d` for the group, and size its tiles."""
    model = group.model
    if len(tree_leaves(model.layout)) > MANY_ARRAYS and len(modes) > 1:
        # A deep network is slow to trace, and the choice rests on the derivatives that are taken.
        shallow = replace(group, model=Model.of(model.problem, None, model.dtype))
        with suppress(Exception):  # a condition may need the real network's hidden layers
            modes = (_cheapest(shallow, modes)[0],)
    group.mode, nodes = _cheapest(group, modes)
    arrays = [x for x in nodes if PROBE_POINTS in x.shape and not is_view(x)]
    per_point = [x.size // PROBE_POINTS * x.dtype.itemsize for x in arrays] or [1]
    group.room = group.backend.tile_rows(max(per_point), sum(per_point), group.allowance)
    group.rows = group.room if group.is_squared else group.count


def _cheapest(group: Group, modes: tuple[str, ...]) -> tuple[str, list[Node]]:
    """Trace the group once in each mode. Returns the cheapest, and its operations."""
    model, graphs = group.model, dict[str, list[Node]]()
    for mode in modes:
        group.mode = mode
        theta: Any = placeholder((model.size,), model.dtype)
        points = model.stand_ins(group.region, PROBE_POINTS)
        residuals: Any = group.residuals(model.params(theta), points)
        inputs = {x: x for x in [theta, *points.values()]}
        graphs[mode] = [x for x in toposort(simplify(residuals, inputs)) if x.args]
        if not any(x.op is p.derivative for x in toposort(residuals)):
            break
    return min(graphs.items(), key=lambda item: sum(map(_cost, item[1])))


def _cost(node: Node) -> float:
    """A rough count of passes over one element. BLAS does about eight multiply-adds in one."""
    if is_view(node):
        return 0
    return node.size * (1 + node.args[0].shape[-1] / 8 if node.op is p.matmul else 1)
