"""Ways for a condition to look beyond a field's value at its own point."""

from typing import Any

import numpy as np

from minipinn.arguments import require_known
from minipinn.backend import Array
from minipinn.engine import sweeps
from minipinn.engine.families import cast
from minipinn.engine.graph import Node, as_node
from minipinn.engine.primitives import copy_of
from minipinn.posing.scope import Scope, current
from minipinn.spelling import suggest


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
    scope = scope_for("at")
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


def delta(**place: Any) -> Array:
    """Dirac's delta: a unit source concentrated at a place, to be a term of an equation.

    With one coordinate it is a point load on a beam, a dose at an instant, or a source spread over
    a plane. With two or three it is a point source, such as a well. Its value at any point is zero,
    and the problem puts in its effect (posing/jumps.py and point_sources.py).

    >>> import minipinn as mp
    >>> day = mp.Box(t=(0, 24))
    >>> drug = mp.Condition(day, lambda u, t: mp.d(u, t) + 0.1 * u - 5 * mp.delta(t=8))
    """
    scope = scope_for("delta")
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
    layers = scope_for("hidden").hidden.get(field) if field.__hash__ else None
    if layers is None:
        raise ValueError("hidden takes a field whose network has a `hidden` method")
    return layers()


def scope_for(caller: str) -> Scope:
    scope = current.get()
    if scope is None:
        raise TypeError(f"{caller} works only inside a condition, a definition or `evaluate`")
    return scope
