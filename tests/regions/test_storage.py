"""Descriptions: the format is permanent, and what is read is not trusted."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from minipinn.regions import (
    Ball,
    Box,
    Gaussian,
    Points,
    Polygon,
    as_region,
    describe,
    from_description,
)

SQUARE = Box(y=(0, 2), x=(0, 2))
HOLE = Ball(0.5, y=1, x=1)
CLOUD = Gaussian(z=(np.zeros(3), [1, 2, 3]))
TABLE = Points(y=np.linspace(0, 1, 5000), x=np.linspace(0, 3, 5000))
OWN = as_region(SimpleNamespace(sample=lambda count, rng: {"s": rng.random((count, 2))}))


def reloaded(region):
    return from_description(json.loads(json.dumps(describe(region), sort_keys=True)))


def test_the_format():
    triangle = Polygon(x=[0, 1, 0], y=[0, 0, 1])
    plane = (Box(x=(0, 2), y=(0, 1)).periodic("x") | triangle) - Ball(0.25, x=1, y=0)
    region = plane * (Box(t=0.5) * (Gaussian(z=([0, 1], 2)) * Points(k=[1, 2])))
    data = json.loads("""{"kind": "product", "parts": [
        {"kind": "difference", "parts": [
            {"kind": "union", "parts": [
                {"kind": "box", "coordinates": [["x", [0, 2]], ["y", [0, 1]]], "periodic": ["x"]},
                {"kind": "polygon", "coordinates": [["x", [0, 1, 0]], ["y", [0, 0, 1]]]}]},
            {"kind": "ball", "coordinates": [["x", 1], ["y", 0]], "radius": 0.25}]},
        {"kind": "product", "parts": [
            {"kind": "box", "coordinates": [["t", 0.5]], "periodic": []},
            {"kind": "product", "parts": [
                {"kind": "gaussian", "coordinates": [["z", [[0, 1], [2, 2]]]]},
                {"kind": "points", "coordinates": [["k", [1, 2]]]}]}]}]}""")
    assert describe(region) == data
    assert from_description(data) == region


def test_a_cut_by_a_function_of_numpys_is_stored_exactly():
    region = SQUARE - HOLE.where(lambda x, y: (x > 1) & (np.sin(y) < 0.9))
    points, stored = SQUARE.sample(2000), from_description(describe(region))
    np.testing.assert_array_equal(stored.contains(points), region.contains(points))


def untraceable(x):
    return np.array([each > 1 for each in np.asarray(x).tolist()])


@pytest.mark.parametrize(
    ("region", "expected"),
    [
        ((SQUARE - HOLE).where(untraceable), SQUARE - HOLE),
        (SQUARE - HOLE.where(untraceable), SQUARE),
        (SQUARE - (HOLE - SQUARE.where(untraceable)), SQUARE),
        (SQUARE | HOLE.where(untraceable), SQUARE | HOLE),
        (((SQUARE - HOLE) * Box(t=(0, 1))).face(t=1), (SQUARE - HOLE) * Box(t=1)),
        (SQUARE.periodic("x").face(y=0), Box(y=0, x=(0, 2)).periodic("x")),
        ((SQUARE - HOLE).boundary(HOLE), Box(y=(0.5, 1.5), x=(0.5, 1.5))),
        ((CLOUD * SQUARE).boundary("x", "y"), CLOUD * SQUARE),
        (TABLE, Box(y=(0, 1), x=(0, 3))),
        (TABLE | Points(y=5, x=0), Box(y=(0, 5), x=(0, 3))),
        (TABLE - Points(y=0, x=0), Box(y=(0, 1), x=(0, 3))),
        (OWN * CLOUD, Box(**OWN.bounds) * CLOUD),
    ],
)
def test_what_cannot_be_stored_is_enclosed(region, expected):
    stored = reloaded(region)
    assert stored == expected
    assert stored.contains(region.sample(200)).all()
    assert list(stored.coordinates.items()) == list(region.coordinates.items())
    assert stored.periods == region.periods
    np.testing.assert_equal(stored.scales, region.scales)


def box(*pairs, periodic=()):
    return {"kind": "box", "coordinates": list(pairs), "periodic": list(periodic)}


def nested(depth):
    data = box(["x", [0, 1]])
    for _ in range(depth):
        data = {"kind": "union", "parts": [data, data]}
    return data


@pytest.mark.parametrize(
    "data",
    [
        None,
        "Box(x=(0, 1))",
        {"kind": "torus"},
        {"kind": "ball", "coordinates": [["x", 0]]},
        {"kind": "ball", "coordinates": [["x", 0]], "radius": "1"},
        {"kind": "union", "parts": []},
        {"kind": "product", "parts": [box(["x", 0]), box(["x", 1])]},
        {"kind": "points", "coordinates": [["x", [[0, 1], [2]]]]},
        {"kind": "polygon", "coordinates": [["x", [0] * 10**4], ["y", [0] * 10**4]]},
        box(),
        box(["x", [1, 0]]),
        box(["x", [0, None]]),
        box(["x", [0, 10**400]]),
        box(["x", 0], ["x", 1]),
    ],
    ids=lambda _: "",
)
def test_nonsense_is_refused(data):
    with pytest.raises(ValueError, match="not a valid description"):
        from_description(data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"kind": np.ones(2)}, "no kind"),
        (box(["x"]), "a name and a value"),
        (box([1, [0, 1]]), "a name and a value"),
        (box(["x", [0, 1]], periodic=[["x"]]), "not given by name"),
        (box(["x", [-1e308, 1e308]]), "too large"),
        ({"kind": "points", "coordinates": [["x", [0, 1]], ["y", 0]]}, "must be a list"),
        (nested(5000), "nested too deeply"),
    ],
    ids=lambda _: "",
)
def test_the_cause_is_named(data, cause):
    with pytest.raises(ValueError, match=cause):
        from_description(data)
