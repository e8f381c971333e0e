"""Boundaries against exact areas and perimeters, through the divergence theorem."""

from functools import cache

import numpy as np
import pytest

from minipinn.regions import Ball, Box, Polygon

PI = np.pi
LENS = 2 * PI / 3 - np.sqrt(3) / 2  # the overlap of two unit discs whose centres are 1 apart


@cache
def shapes(scale=1.0, shift=0.0):
    """Plane figures by name, each with its area and perimeter before scaling."""

    def at(*values):
        return shift + scale * np.array(values)

    def box(x0, x1, y0, y1):
        return Box(x=at(x0, x1), y=at(y0, y1))

    def disc(radius, x, y):
        return Ball(scale * radius, x=at(x)[0], y=at(y)[0])

    def polygon(x, y):
        return Polygon(x=at(*x), y=at(*y))

    square = box(0, 2, 0, 2)
    lower, upper = polygon([0, 2, 2], [0, 0, 2]), polygon([0, 0, 2], [0, 2, 2])
    return {
        "rectangle": (box(0, 3, 0, 1), 3, 8),
        "disc": (disc(2, 1, 1), 4 * PI, 4 * PI),
        "clockwise L": (polygon([0, 0, 1, 1, 2, 2], [0, 2, 2, 1, 1, 0]), 3, 8),
        "L by difference": (square - box(1, 2, 1, 2), 3, 8),
        "L by touching": (box(0, 1, 0, 2) | box(1, 2, 0, 1), 3, 8),
        "L by overlap": (box(0, 1, 0, 2) | box(0, 2, 0, 1), 3, 8),
        "seam with rounding": (box(0, 0.3, 0, 1) | box(0.1 + 0.2, 1, 0, 1), 1, 4),
        "twice the same": (square | square, 4, 8),
        "notch": (square - box(0.5, 1.5, 1, 2), 3, 10),
        "hole": (square - disc(0.5, 1, 1), 4 - PI / 4, 8 + PI),
        "bite": (square - disc(0.5, 2, 1), 4 - PI / 8, 7 + PI / 2),
        "holes that touch": (square - (box(0.5, 1, 0.5, 1) | box(1, 1.5, 0.5, 1)), 3.5, 11),
        "cut touching outside": (square - box(2, 3, 0, 2), 4, 8),
        "hole filled again": ((square - disc(0.5, 1, 1)) | disc(0.5, 1, 1), 4, 8),
        "island": (square - (disc(0.8, 1, 1) - disc(0.2, 1, 1)), 4 - 0.6 * PI, 8 + 2 * PI),
        "two discs": (disc(1, 0, 0) | disc(1, 1, 0), 2 * PI - LENS, 8 * PI / 3),
        "crescent": (disc(1, 0, 0) - disc(1, 1, 0), PI - LENS, 2 * PI),
        "slanted seam": (lower | upper, 4, 8),
        "slanted cut": (square - upper, 2, 4 + np.sqrt(8)),
    }


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e9)])
@pytest.mark.parametrize("name", shapes())
def test_divergence_theorem(name, scale, shift):
    region, area, perimeter = shapes(scale, shift)[name]
    edge = region.boundary("x", "y")
    points = edge.sample(3000)
    x = (np.array([points["x"], points["y"]]) - shift) / scale
    normal = np.array([points["normal.x"], points["normal.y"]])
    # ∮ n ds = 0 and ∮ xᵢ nⱼ ds = area δᵢⱼ.
    np.testing.assert_allclose(normal.mean(axis=1), 0, atol=0.004)
    np.testing.assert_allclose(perimeter * x @ normal.T / 3000, area * np.eye(2), atol=0.04)
    assert region.contains(points).all()
    assert edge.contains(points).all()
    assert edge.contains(region.sample(200)).mean() < 0.02


@pytest.mark.parametrize("name", ["clockwise L", "L by difference", "L by touching"])
def test_which_grid_points_belong_to_an_l_shape(name):
    region = shapes()[name][0]
    x, y = (axis.ravel() for axis in np.mgrid[-0.5:2.6:0.5, -0.5:2.6:0.5])
    closed = (np.minimum(x, y) >= 0) & (np.maximum(x, y) <= 2) & (np.minimum(x, y) <= 1)
    interior = (np.minimum(x, y) > 0) & (np.maximum(x, y) < 2) & (np.minimum(x, y) < 1)
    points = {"x": x, "y": y}
    assert np.array_equal(region.contains(points), closed)
    assert np.array_equal(region.boundary("x", "y").contains(points), closed & ~interior)
    assert np.array_equal(region.face(x=1).contains(points), closed & (x == 1) & (y >= 1))
    inner_wall = region.face(x=1).sample(100)
    assert np.all(inner_wall["normal.x"] == 1)
    assert inner_wall["y"].mean() == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize("d", [3, 5, 30])
def test_a_cube_with_a_spherical_hole(d):
    hole = Ball(1, x=np.zeros(d))
    solid = Box(x=(np.full(d, -2), 2)) - hole
    points = solid.boundary(hole).sample(500)
    np.testing.assert_allclose(points["normal.x"], -points["x"])
    assert solid.contains(points).all()


def test_a_cylinder_has_its_share_of_wall_and_caps():
    points = (Ball(1, x=0, y=0) * Box(z=(0, 3))).boundary("x", "y", "z").sample(4000)
    flux = sum(points[name] * points[f"normal.{name}"] for name in "xyz")
    assert 8 * PI * flux.mean() == pytest.approx(3 * 3 * PI, rel=0.003)


def test_the_slanted_edge_of_a_triangle():
    points = Polygon(x=[0, 3, 0], y=[0, 0, 1]).boundary("x", "y").sample(1000)
    slanted = points["x"] * points["y"] > 0
    assert slanted.mean() == pytest.approx(10**0.5 / (4 + 10**0.5), abs=0.003)
    np.testing.assert_allclose(points["normal.x"][slanted], 0.3162, atol=5e-5)
    np.testing.assert_allclose(points["normal.y"][slanted], 0.9487, atol=5e-5)


def test_the_boundary_that_one_component_makes():
    outer, bite, hole = Box(x=(0, 2), y=(0, 2)), Ball(0.5, x=2, y=1), Ball(1e-5, x=1, y=1)
    time = Box(t=(0, 1))
    plate = outer - bite - hole
    for region in (plate, plate * time, outer * time - (bite | hole) * time):
        arc = region.boundary(bite).sample(1000)
        assert arc["x"].mean() == pytest.approx(2 - 1 / PI, abs=0.003)
        np.testing.assert_allclose(arc["normal.x"], 2 * (2 - arc["x"]), atol=1e-12)
        walls = region.boundary(outer).sample(1000)
        assert np.mean(walls["x"] == 2) == pytest.approx(1 / 7, abs=0.003)
        rim = region.boundary(hole).sample(100)
        np.testing.assert_allclose(rim["normal.y"], 1e5 * (1 - rim["y"]), atol=1e-9)
    assert plate.boundary(bite | hole).contains({"x": [1.5, 1.00001], "y": 1}).all()


def test_a_hole_may_cross_a_periodic_edge():
    strip = Box(x=(0, 2), y=(0, 2)).periodic("x") - Ball(0.5, x=2, y=1)
    assert strip.boundary("x", "y").sample(200)["x"].max() == 2


def test_a_face_is_found_up_to_rounding_and_keeps_its_regions_tolerance():
    assert np.all(Box(x=(0, 0.3), t=(0, 1)).face(x=0.1 + 0.2).sample(3)["x"] == 0.3)
    start = Box(x=(0, 1e9), t=(0, 1e-9)).face(t=0)
    assert start.contains({"x": 1, "t": [1e-25, 1e-12]}).tolist() == [True, False]
