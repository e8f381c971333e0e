"""From a problem as it was stated to the one that is solved, in which every field is smooth."""

from typing import Any

from minipinn.engine import primitives as p
from minipinn.engine import sweeps
from minipinn.engine.graph import toposort
from minipinn.posing.checks import refuse_silent_faults
from minipinn.posing.materials import in_pieces, partition_of
from minipinn.posing.point_sources import singular_parts
from minipinn.posing.statement import Probe, Statement


def rewritten(stated: Statement) -> Statement:
    """Most problems come back as they are. One that would be solved as another is refused."""
    found = {name: _places_of_deltas(stated, name) for name in stated.terms}
    places = {name: each for name, each in found.items() if each is not None}
    partition, sources = partition_of(stated, list(places))
    refuse_silent_faults(stated, partition)
    points = [place for each in places.values() for place in each if len(place) > 1]
    added = singular_parts(stated, list(places), points) if points else {}
    return in_pieces(stated, partition, sources, added) if partition.levels or added else stated


def _places_of_deltas(stated: Statement, name: str) -> list[dict[str, Any]] | None:
    """None, if the term cannot be traced. `solve` will then meet the same error, and explain it."""
    with Probe(stated, stated.terms[name].region).scope() as scope:
        try:
            residuals: Any = stated.terms[name].residuals(name, scope)
        except Exception:
            if scope.deltas:
                raise
            return None
    if zeros := [zero for zero, _ in scope.deltas]:
        coefficients = sweeps.reverse(residuals, [p.filled(r, 1) for r in residuals], zeros)
        inner = toposort(coefficients + [u for u, _, _ in scope.derivatives])
        terms = {*sweeps.active_nodes(residuals, zeros)} - {*inner}
        if not (terms.issuperset(zeros) and stated.is_equation(name)):
            raise ValueError(
                f"condition {name!r}: delta must be a term of an equation that fills a region, and "
                "not under d, at or integral, nor times another; a point source is delta(x=1, y=2)"
            )
    return [place for _, place in scope.deltas]
