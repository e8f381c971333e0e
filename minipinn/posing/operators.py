"""Ways for a condition to look beyond a field's value at its own point."""

from contextvars import ContextVar
from typing import Any

import numpy as np

from minipinn.arguments import require_known, require_whole, require_within
from minipinn.backend import Array
from minipinn.engine import sweeps, vmap
from minipinn.engine.families import cast
from minipinn.engine.graph import Node, as_node
from minipinn.engine.primitives import copy_of
from minipinn.posing.scope import Scope, current
from minipinn.regions import Region
from minipinn.regions.columns import Columns, pick
from minipinn.regions.extents import stretched
from minipinn.regions.quadrature import quadrature
from minipinn.spelling import suggest

MAX_NODES = 1000  # finding them takes time cubic in their number
# The error estimate raises this factor, so that it sees the error of the quadrature too.
more_nodes = ContextVar("more_nodes", default=1.0)


def at(expression: Array, /, **coordinates: Array | float) -> Array:
    """The expression somewhere else: at(u, x=1) is u(1, t).

    Each new coordinate is a number, or an expression of shape (N,). Others keep their values.
    The place must lie in the domain, so a delay needs its history before the initial time:
    np.where(t < τ, history, at(u, t=t − τ)).

    >>> import minipinn as mp
    >>> rod = mp.Box(x=(0, 1))
    >>> periodic = mp.Condition(rod.face(x=0), lambda u: mp.at(u, x=1) - u)
    >>> mp.Problem(rod, conditions={"periodic": periodic}).check(u=lambda x: 3 * x)
    {'periodic': 3.0}
    """
    scope = _scope("at")
    moves: dict[Node, Any] = {}
    for name, value in coordinates.items():
        if name not in scope.coordinates:
            raise ValueError(f"at: no coordinate {name!r}. {suggest(name, scope.coordinates)}")
        old = scope.coordinates[name]
        new: Any = cast(as_node(value), old.dtype)
        if new.shape not in (old.shape, old.shape[1:], ()):
            raise ValueError(
                f"at: {name} must be a number or of shape {old.shape}, not {new.shape}"
            )
        moves[old] = np.broadcast_to(new, old.shape)
    result: Any = sweeps.substitute([as_node(expression)], moves)[0]
    scope.moved += [(result, old) for old in moves if result is not expression]
    return result


def integral(f: Any, low: Any, high: Any = None, nodes: int | None = None) -> Array:
    """∫ f(s) ds from `low` to `high`, or as `integral(f, region)`, the integral over a region.

    Between limits, s has shape (N,), and a limit may be an expression or `np.inf`. Over a region or
    a boundary, f is an expression, or a function that asks for names as a condition does, `normal`
    among them. Coordinates that the region lacks keep their values.

    It is Gauss–Legendre quadrature with `nodes` points along each axis: 32, or 12 in a volume. That
    is exact for polynomials of degree below 2 · `nodes`, and costs an evaluation of f at each.

    >>> import minipinn as mp
    >>> rod = mp.Box(x=(0, 1))
    >>> so_far = mp.Condition(rod, lambda u, x: mp.integral(lambda s: mp.at(u, x=s), 0, x) - x**3)
    >>> total = mp.Condition(lambda u: mp.integral(u, rod))
    >>> sizes = mp.Problem(rod, conditions={"a": so_far, "b": total}).check(u=lambda x: 3 * x**2)
    >>> round(sizes["a"], 12), round(sizes["b"], 12)
    (0.0, 1.0)
    """
    scope, is_region = _scope("integral"), isinstance(low, Region)
    nodes = (12 if is_region and low.dimension > 2 else 32) if nodes is None else nodes
    require_whole("nodes", nodes)
    require_within("the nodes of integral", nodes, MAX_NODES, "split the range, and add the parts")
    nodes = round(nodes * more_nodes.get())
    if is_region != (high is None):
        raise TypeError("integral takes two limits or one region; give its nodes as nodes=")
    if is_region:
        return _over_a_region(f, low, nodes, scope)
    z, weights = np.polynomial.legendre.leggauss(nodes)
    ends = [np.sign(end) if isinstance(end, float) and np.isinf(end) else 0 for end in (low, high)]
    if any(ends):  # change variables as the domain does along its own infinite coordinate
        scales = [
            extent.infinite[1] for extent in scope.domain._extents.values() if extent.infinite
        ]
        half, origin = (ends[1] - ends[0]) / 2, low if not ends[0] else high if not ends[1] else 0.0
        steps, jacobian = stretched(ends[0] + half * (1 + z))
        low, half, weights = origin, next(iter(scales), 1.0), half * weights * jacobian
    else:
        half, steps = (high - low) / 2, 1 + z.astype(scope.dtype)
    low, half = scope.per_point(low), scope.per_point(half)
    values = vmap(lambda s: scope.per_point(f(s)))(low + half * steps.astype(scope.dtype)[:, None])
    sums = np.moveaxis(values, 0, -1) @ weights.astype(scope.dtype)
    return (sums.T * half).T


def _over_a_region(f: Any, region: Region, nodes: int, scope: Scope) -> Array:
    require_known("integral: no coordinate", region.coordinates, scope.coordinates)
    points, weights = quadrature(region, nodes)

    def at_a_node(point: Columns) -> Array:
        if isinstance(f, Node) or not callable(f):
            return at(scope.per_point(f), **pick(point, region.coordinates))
        columns = {name: np.broadcast_to(x, (scope.count, *x.shape)) for name, x in point.items()}
        with scope.changed(columns, {}) as there:
            return there.per_point(there.call(f))

    values = vmap(at_a_node)({name: as_node(x.astype(scope.dtype)) for name, x in points.items()})
    total: Any = as_node(np.moveaxis(values, 0, -1) @ weights.astype(scope.dtype))
    scope.moved += [(total, scope.coordinates[name]) for name in region.coordinates]
    return total


def delta(**place: Any) -> Array:
    """Dirac's delta: a unit source concentrated at a place, to be a term of an equation.

    With one coordinate it is a point load on a beam, a dose at an instant, or a source spread over
    a plane. With two or three it is a point source, such as a well. Its value at any point is zero,
    and the problem puts in its effect (posing/jumps.py and point_sources.py).

    >>> import minipinn as mp
    >>> day = mp.Box(t=(0, 24))
    >>> drug = mp.Condition(day, lambda u, t: mp.d(u, t) + 0.1 * u - 5 * mp.delta(t=8))
    """
    scope = _scope("delta")
    scalars = [name for name, x in scope.coordinates.items() if x.ndim == 1]
    require_known("delta: no coordinate", place or ["(none is given)"], scalars)
    zero: Any = copy_of(as_node(sum(0 * scope.coordinates[name] for name in place)))
    scope.deltas.append(
        (zero, {n: x if isinstance(x, Node) else float(x) for n, x in place.items()})
    )
    return zero


def hidden(field: Array) -> list[Array]:
    """The hidden layers of the network behind a field, each of shape (N, width).

    It serves a Penalty, and `solution.evaluate(lambda u: hidden(u), x=xs)`.

    >>> import minipinn as mp
    >>> distinct = mp.Penalty(mp.Box(x=(0, 1)), lambda u: mp.similarity_loss(mp.hidden(u)[0]))
    """
    layers = _scope("hidden").hidden.get(field) if field.__hash__ else None
    if layers is None:
        raise ValueError("hidden takes a field whose network has a `hidden` method")
    return layers()


def _scope(caller: str) -> Scope:
    scope = current.get()
    if scope is None:
        raise TypeError(f"{caller} works only inside a condition, a definition or `evaluate`")
    return scope
