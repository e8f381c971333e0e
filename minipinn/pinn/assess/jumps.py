"""A network can meet conditions that disagree by jumping just inside the boundary.

Between the last interior point and the edge, no residual sees it. So the equations are also tried
at the edge itself, on the points of the conditions that hold there.
"""

from itertools import compress

import numpy as np

from minipinn.backend import Array
from minipinn.pinn.groups import Group
from minipinn.pinn.loss import Loss, Points
from minipinn.regions.columns import Columns

POINTS = 64  # of each edge


def jumps_at_the_boundary(loss: Loss, theta: Array, points: Points, losses: np.ndarray) -> set[str]:
    """The equations whose residual at an edge is far above both its value inside, and that of an
    untrained network. The second test excuses a coefficient like 1/r, which is large there anyway.
    """
    domain, found = loss.model.problem.domain, set[str]()
    groups = [g for g in loss.groups if any(term.is_exact for term in g.terms.values())]
    edges = [
        {name: points[group.label][name][:POINTS] for name in domain.coordinates}
        for group in groups
        if not group.is_interior and points[group.label].keys() >= {*domain.coordinates}
    ]

    def size(group: Group, theta: Array, edge: Columns) -> np.ndarray:
        # A quantile, since a few points may lie in a corner, where no smooth function can obey.
        return np.quantile(abs(group.evaluate(theta, edge)), 0.9, axis=1, method="higher")

    for group in groups:
        if group.region == domain and points[group.label].keys() == {*domain.coordinates}:
            for edge in edges:
                at_edge = size(group, theta, edge)
                if (suspect := at_edge > 100 * np.sqrt(losses[group.span])).any():
                    untrained = size(group, loss.backend.put(loss.model.initial_theta(0)), edge)
                    found.update(compress(group.names, suspect & (at_edge > 10 * untrained)))
    return found
