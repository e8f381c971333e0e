"""A network can meet conditions that disagree by jumping just inside the boundary.

Between the last interior point and the edge, no residual sees it. So the equations are also tried
at the edge itself, on the points of the conditions that hold there.
"""

import numpy as np

from minipinn.backend import Array
from minipinn.pinn.conditions import Condition
from minipinn.pinn.groups import Group
from minipinn.pinn.loss import Loss
from minipinn.regions.columns import Columns

POINTS = 64  # of each edge


def jumping(loss: Loss, theta: Array, fresh: list[Columns], fresh_losses: np.ndarray) -> set[str]:
    """The equations whose residual at an edge is far above both its value inside, and that of an
    untrained network. The second test excuses a coefficient like 1/r, which is large there anyway.
    """
    domain = loss.model.problem.domain
    groups = [(g, columns) for g, columns in zip(loss.groups, fresh, strict=True) if _is_exact(g)]
    edges = [
        {name: columns[name][:POINTS] for name in domain.coordinates}
        for group, columns in groups
        if group.region.dimension < domain.dimension and columns.keys() >= {*domain.coordinates}
    ]
    found = set()

    def size(group: Group, theta: Array, edge: Columns) -> np.ndarray:
        # A quantile, since a few points may lie in a corner, where no smooth function can obey.
        return np.quantile(abs(loss.residuals(group, theta, edge)), 0.9, axis=1, method="higher")

    for group, columns in groups:
        if group.region == domain and columns.keys() == {*domain.coordinates}:
            inside = np.sqrt(fresh_losses[group.span])
            for edge in edges:
                at_edge = size(group, theta, edge)
                if (suspect := at_edge > 100 * inside).any():
                    untrained = size(group, loss.backend.put(loss.model.initial_vector(0)), edge)
                    found.update(
                        np.array(group.names)[suspect & (at_edge > 10 * untrained)].tolist()
                    )
    return found


def _is_exact(group: Group) -> bool:
    return any(isinstance(term, Condition) for term in group.terms.values())
