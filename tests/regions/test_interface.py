"""Equality, text, membership and the errors that bad input earns."""

from types import SimpleNamespace

import numpy as np
import pytest

from minipinn.regions import Ball, Box, Gaussian, Points, Polygon, as_region

ROD = Box(x=(0, 2), t=(0, 1))
DISC = Ball(0.25, x=1, t=0.5)

EXPRESSIONS = [
    "Box(x=(0, 2), t=0.5)",
    "Box(x=([0, 0], [1, 2]))",
    "Box(x=(0, 2))",
    "Box(x=(0, 2)).periodic('x')",
    "Box(x=(0, 2)).face(x=0)",
    "Box(x=(0, 2)).face(x=2)",
    "Box(x=(0, 2)).boundary('x')",
    "Box(x=(0, 2)) | Ball(1, x=2)",
    "Box(x=(0, 2)) - Ball(1, x=2)",
    "(Box(x=(0, 2)) - Ball(1, x=2)).boundary(Ball(1, x=2))",
    "(Box(x=(0, 2)) - Ball(1, x=2)) * Gaussian(y=(0, 1))",
    "Polygon(x=[0, 3, 0], y=[0, 0, 1])",
    "Points(x=[0, 1], f=2)",
    "Points(x=[0, 1], f=3)",
]


def test_regions_read_as_written_and_are_equal_when_built_alike():
    first, second = ([eval(text) for text in EXPRESSIONS] for _ in range(2))
    assert [repr(region) for region in first] == EXPRESSIONS
    assert np.array_equal([[a == b for a in first] for b in second], np.eye(len(first)))
    assert len({*first, *second}) == len(first)
    assert Box(x=(-0.0, 1)) == Box(x=[0, 1.0])
    assert repr(Points(x=np.zeros((500, 3)))) == "Points(x=<500×3 values>)"


def test_where_compares_its_function_by_identity():
    right = lambda x: x > 1
    assert ROD.where(right) == ROD.where(right) != ROD.where(lambda x: x > 1)


def test_nothing_outside_can_change_a_region():
    values = np.array([1.0, 2.0])
    regions = [Points(x=values), Box(x=(0, values)), Gaussian(x=(0, values)), Ball(1, x=values)]
    before = [region.sample(2)["x"].copy() for region in regions]
    values += 1
    for region, expected in zip(regions, before, strict=True):
        region.sample(2)["x"][...] = 9
        region.scales["x"][1][...] = 9
        assert np.array_equal(region.sample(2)["x"], expected)
        with pytest.raises(AttributeError):
            region.bounds = {}


def test_periods_survive():
    ring = ROD.periodic("x")
    for region in (ring - DISC, ring * Box(y=(0, 1)), ring.where(lambda t: t > 0), ring.face(t=0)):
        assert region.periods == {"x": (0, 2)}
    assert ROD.periods == ring.face(x=0).periods == {}


def test_a_fixed_coordinate_has_a_usable_scale():
    assert Box(x=(1, 5), t=3).scales == {"x": (3, 2), "t": (3, 1)}


@pytest.mark.parametrize(("low", "width"), [(0, 1e-9), (0, 1), (0, 1e9), (1e9, 1)])
def test_tolerance_follows_the_size(low, width):
    high = low + width
    x = [low, np.nextafter(high, np.inf), high + 1e-5 * width, np.nan, -np.inf]
    for region in (
        Box(x=(low, high), y=(0, 1)),
        Ball(width / 2, x=low + width / 2, y=0),
        Polygon(x=[low, high, low], y=[0, 0, 1]),
        Points(x=[low, high], y=0),
    ):
        assert region.contains({"x": x, "y": 0}).tolist() == [True, True, False, False, False]


def test_a_table_contains_its_rows_only():
    rng = np.random.default_rng(0)
    rows, asked = rng.integers(0, 20, (2, 300, 2))
    table = Points(x=rows[:, 0], y=rows[:, 1], source=rng.random(300))
    expected = (asked[:, None] == rows).all(axis=2).any(axis=1)
    assert np.array_equal(table.contains({"x": asked[:, 0], "y": asked[:, 1]}), expected)


def test_many_holes():
    line = Box(x=(0, 60))
    for centre in range(1, 60):
        line = line - Ball(0.25, x=centre)
    assert line.boundary("x").size == 120
    assert len(repr(line)) < 100


def sampler(result):
    return SimpleNamespace(sample=lambda count, rng: result)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Box(), "at least one coordinate"),
        (lambda: Box(x=(1, 0)), r"x=\(1, 0\) are reversed"),
        (lambda: Box(x=(1, 1)), "write x=1"),
        (lambda: Box(x=(0, np.nan)), "of x must be finite"),
        (lambda: Box(x=(0, 1, 2)), "x must be a pair"),
        (lambda: Box(x=([0, 0], [1, 1, 1])), "lengths 2 and 3"),
        (lambda: Box(normal=(0, 1)), "reserved"),
        (lambda: Ball(0, x=0), "radius must be positive"),
        (lambda: Ball(1), "at least one coordinate"),
        (lambda: Gaussian(x=(0, 0)), "deviation of x"),
        (lambda: Gaussian(x=1), "mean, deviation"),
        (lambda: Points(x=[]), "x is empty"),
        (lambda: Points(x=[0, np.nan]), "x must be finite"),
        (lambda: Points(x=[0, 1], f=[1, 2, 3]), "different lengths"),
        (lambda: Polygon(x=[0, 1, 2], y=[0, 1, 2]), "zero area"),
        (lambda: Polygon(x=[0, 1], y=[0, 1]), "zero area"),
        (lambda: Polygon(x=[0, 1, 0, 1], y=[0, 0, 1, 1]), "intersects itself"),
        (lambda: Polygon(x=[0, 2, 2, 1, 0], y=[0, 0, 1, 0, 1]), "intersects itself"),
        (lambda: Polygon(x=[0, 1, 0], y=[0, 1]), "same length"),
        (lambda: ROD.face(x=1.999), r"face\(x=1.999\).*Box\(x=1.999"),
        (lambda: ROD.face(T=0), "Did you mean 't'"),
        (lambda: ROD.face(), "face needs"),
        (lambda: DISC.face(x=1.25), "no flat side"),
        (lambda: Box(x=([0, 0], 1)).face(x=0), "x is a vector"),
        (lambda: ROD.boundary(), "needs the names"),
        (lambda: ROD.boundary(DISC), "not one of the regions"),
        (lambda: ROD.boundary("x").face(x=0), "already a boundary"),
        (lambda: (ROD - DISC).boundary("x"), "name all of its coordinates"),
        (lambda: ROD.where(lambda x: x > 1).boundary("x"), "unknown"),
        (lambda: Gaussian(x=(0, 1)).boundary("x"), "no known boundary"),
        (lambda: ROD.periodic("xx"), "Did you mean 'x'"),
        (lambda: Box(x=0).periodic("x"), "cannot be periodic"),
        (lambda: ROD.periodic("x") | Ball(1, x=2, t=0), "beyond the period of x"),
        (lambda: ROD.where(lambda X: X > 0), "Did you mean 'x'"),
        (lambda: ROD.where(lambda x: x), "True or False"),
        (lambda: ROD.where(lambda x: x > 2), r"where\(lambda x: ...\) is empty"),
        (lambda: Points(x=[1, 2]).where(lambda x: x > 2), "is empty"),
        (lambda: DISC - ROD, r"Ball.* - Box.* is empty"),
        (lambda: (ROD | DISC).boundary(DISC), r"boundary\(Ball.* is empty"),
        (lambda: ROD | Box(x=(0, 1)), "same coordinates"),
        (lambda: ROD - Ball(1, x=0, y=0), "same coordinates"),
        (lambda: ROD | ROD.face(t=0), "one dimension"),
        (lambda: ROD - ROD.face(t=0), "removes nothing"),
        (lambda: Gaussian(x=(0, 1)) | Box(x=(0, 1)), "same Gaussian"),
        (lambda: ROD * Box(t=(0, 1)), "both have t"),
        (lambda: ROD.sample(1e3), "whole number"),
        (lambda: ROD.contains({"x": 0, "T": 0}), "Did you mean 't'"),
        (lambda: ROD.contains({"x": np.zeros((3, 1)), "t": 0}), r"x must have shape \(N,\)"),
        (lambda: DISC.contains({"x": 0}), "lack the coordinate 't'"),
        (lambda: as_region(sampler({"x": [1, 2]})), r"x shape \(2,\)"),
    ],
)
def test_bad_values(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Box(x=(0, 1j)), "complex"),
        (lambda: Box(x=("0", "1")), "real numbers"),
        (lambda: Box(x=np.ma.array([0, 1])), "masked"),
        (lambda: Points(x=np.ma.array([0, 1], mask=[0, 1])), "x is a masked array"),
        (lambda: ROD.where(True), "needs a function"),
        (lambda: ROD.boundary(["x", "t"]), "separate arguments"),
        (lambda: ROD * 2, "unsupported operand"),
        (lambda: as_region((0, 1)), r"sample\(count, rng\)"),
        (lambda: as_region(sampler([1, 2])), "dict of arrays"),
    ],
)
def test_bad_types(build, message):
    with pytest.raises(TypeError, match=message):
        build()
