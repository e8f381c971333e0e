"""A traced test of whether points lie outside some regions, such as in the hole of a plate."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minipinn.backend import Array, Backend
from minipinn.engine.families import Test
from minipinn.engine.graph import Node
from minipinn.regions import Region

MARGIN = 1e-3  # of each coordinate's half-width, for a place on a curved edge typed to few digits


class Outside(Test):
    """True at points that are clear of the domain and of the `others`. It takes each coordinate."""

    def __init__(self, domain: Region, others: Sequence[Region]) -> None:
        super().__init__("outside")
        self.scales = domain.scales
        self.regions = {domain, *(r for r in others if r.coordinates == domain.coordinates)}

    def bind(self, backend: Backend, node: Node, arrays: Sequence[Array], out: Array) -> Any:
        halves = np.diag([half for _, half in self.scales.values()])
        shifts = MARGIN * np.vstack([0 * halves[0], halves, -halves])

        def kernel() -> None:
            rows = np.column_stack([np.broadcast_to(x, out.shape).ravel() for x in arrays])
            is_outside = np.ones(len(rows), bool)
            for shift in shifts:
                points = dict(zip(self.scales, (rows + shift).T, strict=True))
                for region in self.regions if is_outside.any() else []:
                    is_outside &= ~region.contains(points)
            out[...] = is_outside.reshape(out.shape)

        return kernel
