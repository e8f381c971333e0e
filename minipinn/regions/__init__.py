"""Shapes, their boundaries and their samplers, in plain NumPy. Start reading at region.py."""

from minipinn.regions import indicator, quadrature  # noqa: F401  (they fill a table)
from minipinn.regions.columns import NORMAL
from minipinn.regions.polygon import Polygon
from minipinn.regions.region import Region
from minipinn.regions.shapes import Ball, Box, Gaussian
from minipinn.regions.storage import describe, from_description
from minipinn.regions.supplied import Points, as_region

__all__ = [
    "NORMAL",
    "Ball",
    "Box",
    "Gaussian",
    "Points",
    "Polygon",
    "Region",
    "as_region",
    "describe",
    "from_description",
]
