"""Integrals in a condition, by Gauss–Legendre quadrature."""

from contextvars import ContextVar
from itertools import pairwise
from typing import Any

import numpy as np

from minipinn.arguments import require_known, require_whole, require_within
from minipinn.backend import Array
from minipinn.engine import vmap
from minipinn.engine.graph import Node, as_node, placeholder
from minipinn.engine.values import variables
from minipinn.posing.levels import breaks_in
from minipinn.posing.operators import at, scope_for
from minipinn.posing.scope import Scope, stand_ins
from minipinn.regions import Box, Region
from minipinn.regions.columns import Columns, pick
from minipinn.regions.extents import stretched
from minipinn.regions.quadrature import quadrature

MAX_NODES = 1000  # finding them takes time cubic in their number
# The error estimate raises this factor, so that it sees the error of the quadrature too.
more_nodes = ContextVar("more_nodes", default=1.0)


def integral(f: Any, low: Any, high: Any = None, nodes: int | None = None) -> Array:
    """∫ f(s) ds from `low` to `high`, or as `integral(f, region)`, the integral over a region.

    Between limits, s has shape (N,), and a limit may be an expression or `np.inf`. Over a region or
    a boundary, f is an expression, or a function that asks for names as a condition does, `normal`
    among them. Coordinates that the region lacks keep their values.

    It is Gauss–Legendre quadrature with `nodes` points along each axis: 32, or 12 in a volume. That
    is exact for polynomials of degree below 2 · `nodes`, and costs an evaluation of f at each.
    Where f jumps at a fixed place, as at an interface, the range is split, with so many a part.

    >>> import minipinn as mp
    >>> rod = mp.Box(x=(0, 1))
    >>> so_far = mp.Condition(rod, lambda u, x: mp.integral(lambda s: mp.at(u, x=s), 0, x) - x**3)
    >>> total = mp.Condition(lambda u: mp.integral(u, rod))
    >>> sizes = mp.Problem(rod, conditions={"a": so_far, "b": total}).check(u=lambda x: 3 * x**2)
    >>> round(sizes["a"], 12), round(sizes["b"], 12)
    (0.0, 1.0)
    """
    scope, is_region = scope_for("integral"), isinstance(low, Region)
    nodes = (12 if is_region and low.dimension > 2 else 32) if nodes is None else nodes
    require_whole("nodes", nodes)
    require_within("the nodes of integral", nodes, MAX_NODES, "split the range, and add the parts")
    nodes, scope.has_integral = round(nodes * more_nodes.get()), True
    if is_region != (high is None):
        raise TypeError("integral takes two limits or one region; give its nodes as nodes=")
    if is_region:
        return _over_a_region(f, low, nodes, scope)
    integrand = lambda s: scope.per_point(f(s))
    rules = [_rule(a, b, nodes, scope) for a, b in pairwise(_edges(integrand, low, high, scope))]
    places, weights = (np.concatenate(each) for each in zip(*rules, strict=True))
    return np.sum(vmap(integrand)(places).T * weights.T, axis=-1).T


def _edges(integrand: Any, low: Any, high: Any, scope: Scope) -> list[Any]:
    """The limits, and between them each place at which the integrand jumps."""
    s, limits = placeholder((1,), float), [end for end in (low, high) if not isinstance(end, Node)]
    reach = np.hstack([0.0, 1.0, *limits, *map(np.ravel, scope.domain.bounds.values())])
    line = Box(s=(reach[reach > -np.inf].min(), reach[reach < np.inf].max()))
    with variables(scope.per_point(s[0])) as repeated:  # so that `d` can follow it
        levels = breaks_in(integrand(repeated), {"s": s}, line)
    places = sorted(level.plane[1] for level in levels)
    if len(limits) == 2 and not np.ndim(low + high):
        places = [c for c in places if min(limits) < c < max(limits)]
        return [low, *(places if low < high else places[::-1]), high]
    # Limits that differ from point to point may come in either order.
    first, last = np.minimum(low, high), np.maximum(low, high)
    turns = [np.where(low < high, a, b) for a, b in zip(places, places[::-1], strict=True)]
    return [low, *(np.clip(scope.per_point(c), first, last) for c in turns), high]


def _rule(low: Any, high: Any, nodes: int, scope: Scope) -> tuple[Array, Array]:
    """The abscissas and the weights for each point, both of shape (nodes, N)."""
    z, weights = np.polynomial.legendre.leggauss(nodes)
    ends = [np.sign(end) if isinstance(end, float) and np.isinf(end) else 0 for end in (low, high)]
    if any(ends):  # change variables as the domain does along its own infinite coordinate
        scales = [each.infinite[1] for each in scope.domain._extents.values() if each.infinite]
        half, origin = (ends[1] - ends[0]) / 2, low if not ends[0] else high if not ends[1] else 0.0
        steps, jacobian = stretched(ends[0] + half * (1 + z))
        low, half, weights = origin, next(iter(scales), 1.0), half * weights * jacobian
    else:
        half, steps = (high - low) / 2, 1 + z
    low, half = scope.per_point(low), scope.per_point(half)
    steps, weights = (each.astype(scope.dtype)[:, None] for each in (steps, weights))
    return low + half * steps, half * weights


def _over_a_region(f: Any, region: Region, nodes: int, scope: Scope) -> Array:
    require_known("integral: no coordinate", region.coordinates, scope.coordinates)

    def at_a_node(point: Columns) -> Any:
        point = {name: x.astype(scope.dtype) for name, x in point.items()}
        if isinstance(f, Node) or not callable(f):
            return at(scope.per_point(f), **pick(point, region.coordinates))
        columns = {name: np.broadcast_to(x, (scope.count, *x.shape)) for name, x in point.items()}
        with scope.changed(columns, {}) as there:
            return there.per_point(there.call(f))

    one: Any = stand_ins(region.sample(1), 1, float)
    trial = at_a_node({name: x[0] for name, x in one.items()})
    points, weights = quadrature(
        region, nodes, breaks_in(trial, {name: one[name] for name in region.bounds}, region)
    )
    values = vmap(at_a_node)({name: as_node(x.astype(scope.dtype)) for name, x in points.items()})
    total: Any = as_node(np.moveaxis(values, 0, -1) @ weights.astype(scope.dtype))
    scope.moved += [(total, scope.coordinates[name]) for name in region.coordinates]
    return total
