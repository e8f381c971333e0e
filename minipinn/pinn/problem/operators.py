"""Ways for a condition to look beyond a field's value at its own point."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minipinn.arguments import require_whole, require_within
from minipinn.backend import Array
from minipinn.engine import sweeps, vmap
from minipinn.engine.families import cast
from minipinn.engine.graph import Node, as_node
from minipinn.pinn.problem.scope import Scope, current
from minipinn.spelling import suggest

MAX_NODES = 1000  # finding them takes time cubic in their number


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


def integral(f: Callable[[Array], Array], low: Any, high: Any, nodes: int = 32) -> Array:
    """∫ f(s) ds from `low` to `high`, at each point, by Gauss–Legendre quadrature.

    s has shape (N,), and the limits may be expressions. The rule is exact for polynomials of
    degree below 2 · `nodes`, and costs `nodes` evaluations of f.

    >>> import minipinn as mp
    >>> rod = mp.Box(x=(0, 1))
    >>> area = mp.Condition(rod.face(x=1), lambda u, x: mp.integral(lambda s: mp.at(u, x=s), 0, x))
    >>> round(mp.Problem(rod, conditions={"area": area}).check(u=lambda x: 3 * x**2)["area"], 12)
    1.0
    """
    require_whole("nodes", nodes)
    require_within("the nodes of integral", nodes, MAX_NODES, "split the range, and add the parts")
    scope = _scope("integral")
    for limit in (low, high):
        if isinstance(limit, float) and not np.isfinite(limit):
            raise ValueError("integral needs finite limits; cut the range, or change variables")
    abscissas, weights = (a.astype(scope.dtype) for a in np.polynomial.legendre.leggauss(nodes))
    low, half = scope.per_point(low), scope.per_point((high - low) / 2)
    values = vmap(lambda s: scope.per_point(f(s)))(low + half * (1 + abscissas[:, None]))
    sums = np.moveaxis(values, 0, -1) @ weights
    return (sums.T * half).T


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
