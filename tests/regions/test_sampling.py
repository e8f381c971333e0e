"""Samples against exact moments and areas, and the promises that every region makes."""

from itertools import combinations

import numpy as np
import pytest
from scipy import spatial, stats

import minipinn as mp
from minipinn.regions import Ball, Box, Gaussian, Points, Polygon, as_region

SQUARE = Box(x=(-1, 1), y=(-1, 1))
HOLE = Ball(0.25, x=0, y=0)
PLATE = SQUARE - HOLE
TIME = Box(t=(0, 2))
DART = Polygon(x=[0, 4, 1, 0], y=[0, 0, 1, 4])

# Each region, with its dimension and the coordinates in which it has a normal.
REGIONS = [
    (SQUARE, 2, ""),
    (Box(x=(np.zeros(10), 1), t=0.5), 10, ""),
    (Box(x=(np.zeros(3), [1, 2, 3])).boundary("x"), 2, "x"),
    (Ball(2, x=np.ones(9), t=3), 10, ""),
    (Ball(2, x=np.ones(4)).boundary("x"), 3, "x"),
    (DART, 2, ""),
    (DART.boundary("x", "y"), 1, "xy"),
    (DART.face(y=0), 1, "y"),
    (PLATE * TIME, 3, ""),
    (PLATE.face(x=-1), 1, "x"),
    (PLATE.boundary(HOLE) * TIME, 2, "xy"),
    (PLATE.boundary("x", "y") - PLATE.face(x=-1), 1, "xy"),
    (PLATE.boundary("x", "y").where(lambda x: x > 0), 1, "xy"),
    ((PLATE * TIME).face(t=0), 2, "t"),
    ((PLATE * TIME).face(t=0, x=1), 1, ""),
    ((PLATE * TIME).boundary("x", "y", "t"), 2, "xyt"),
    ((PLATE * TIME).face(t=0).boundary("x", "y"), 1, "xy"),
    ((PLATE * TIME).boundary("x", "y").face(t=0), 1, ""),
    (SQUARE.face(x=-1) | SQUARE.face(y=1), 1, "xy"),
    (SQUARE.face(x=-1) | Box(x=0, y=(0, 1)), 1, ""),
    ((Gaussian(x=(np.zeros(100), 1)) * TIME).face(t=2), 100, "t"),
    (Points(x=[1, 2, 4]) * TIME, 1, ""),
]


@pytest.mark.parametrize(("region", "dimension", "normals"), REGIONS)
@pytest.mark.parametrize("count", [0, 1, 257])
def test_samples_have_the_promised_form(region, dimension, normals, count):
    points = region.sample(count)
    assert region.dimension == dimension
    assert region.size is None
    assert list(points) == [*region.coordinates, *(f"normal.{name}" for name in normals)]
    for name, column in points.items():
        assert column.dtype == np.float64
        assert column.shape == (count, *region.coordinates[name.removeprefix("normal.")])
    for name, (low, high) in region.bounds.items():
        assert np.all((low - 1e-12 <= points[name]) & (points[name] <= high + 1e-12))
    assert region.contains(points).tolist() == [True] * count
    if normals:
        normal = np.column_stack([points[f"normal.{name}"] for name in normals])
        np.testing.assert_allclose(np.linalg.norm(normal, axis=1), 1)


@pytest.mark.parametrize("region", [region for region, _, _ in REGIONS])
def test_the_seed_decides_the_points(region):
    def draw(seed):
        return np.column_stack(list(region.sample(20, seed).values()))

    rng = np.random.default_rng(7)
    assert np.array_equal(draw(7), draw(rng))
    assert not np.array_equal(draw(7), draw(rng))
    assert not np.array_equal(draw(7), draw(8))


@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, 6])
def test_a_product_is_more_even_than_random_points_and_so_is_its_start(d):
    cube = Box(x0=(0, 1))
    for axis in range(1, d):
        cube = cube * Box(**{f"x{axis}": (0, 1)})
    points = np.column_stack(list(cube.sample(1024, seed=d).values()))
    for count in (256, 1024):
        random = ((5 / 4) ** d - (13 / 12) ** d) / count  # the expected centred discrepancy
        assert stats.qmc.discrepancy(points[:count]) < random / 2


@pytest.mark.parametrize("d", [3, 4, 6])
def test_no_pair_of_coordinates_falls_into_stripes(d):
    x = Box(x=(np.zeros(d), 1)).sample(1000)["x"]
    probes = np.random.default_rng(0).random((1000, 2))
    for pair in combinations(range(d), 2):
        gaps, _ = spatial.KDTree(x[:, pair]).query(probes)
        assert gaps.mean() < 0.55 / np.sqrt(1000)  # random points leave about 0.5 / √N


def test_points_stay_even_through_rejection():
    exact = (4 / 3 - np.pi * 0.25**4 / 4) / (4 - np.pi * 0.25**2)
    errors = [np.mean(PLATE.sample(2000, seed)["x"] ** 2) - exact for seed in range(10)]
    assert np.std(errors) < 0.3 / np.sqrt(2000) / 5  # x² has deviation 0.3
    assert abs(np.mean(errors)) < 1e-3


@pytest.mark.parametrize("region", [region for region, _, _ in REGIONS])
def test_independent_points_are_seeded_and_lie_in_the_region(region):
    points = region.sample(40, seed=7, independent=True)
    assert list(points) == list(region.sample(40))
    assert region.contains(points).tolist() == [True] * 40
    np.testing.assert_equal(points, region.sample(40, seed=7, independent=True))
    other = region.sample(40, seed=8, independent=True)
    assert not all(np.array_equal(points[name], other[name]) for name in points)


@pytest.mark.parametrize("region", [SQUARE * TIME, PLATE * TIME], ids=["direct", "rejecting"])
def test_independent_points_leave_the_gaps_of_a_poisson_process(region):
    points = region.sample(2000, independent=True)
    assert stats.kstest(points["t"], "uniform", (0, 2)).pvalue > 0.01
    assert abs(stats.pearsonr(points["t"], points["x"]).statistic) < 3 / np.sqrt(2000)
    exponential = lambda t: stats.kstest(np.diff(np.sort(t)) * 1000, "expon").pvalue
    assert exponential(points["t"]) > 0.01
    assert exponential(region.sample(2000)["t"]) < 1e-10


def test_a_finite_region_lists_its_points_even_if_they_are_to_be_independent():
    assert Points(x=[5, 3, 4]).sample(6, independent=True)["x"].tolist() == [5, 3, 4] * 2


@pytest.mark.parametrize("adaptive", [False, True])
def test_an_independent_redraw_gives_the_loss_the_scatter_of_monte_carlo(adaptive):
    line = Box(x=(0, 1))
    problem = mp.Problem(line, conditions={"mean": mp.Condition(line, lambda u, x: x + 1e-9 * u)})

    def scatter(independent):
        redraw = mp.Redraw(1, adaptive, independent=independent)
        options = {"net": mp.MLP(2, 1), "optimizer": mp.Adam(80), "points": 64, "scale": False}
        solution = mp.solve(problem, redraw=redraw, progress=False, **options)
        return np.std(solution.history["loss"]["mean"])

    monte_carlo = np.sqrt((1 / 5 - 1 / 9) / 64)  # of the mean of x²
    assert scatter(True) == pytest.approx(monte_carlo, rel=0.25)
    if not adaptive:  # choosing among candidates scatters even points too
        assert scatter(False) < monte_carlo / 3


@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, 9, 100])
def test_moments_of_a_ball(d):
    x = Ball(2, x=np.full(d, 5)).sample(8000)["x"] - 5
    variance = 4 / (d + 2)
    np.testing.assert_allclose(x.T @ x / len(x) / variance, np.eye(d), atol=0.06)
    assert stats.kstest((np.linalg.norm(x, axis=1) / 2) ** d, "uniform").pvalue > 0.01


@pytest.mark.parametrize("d", [1, 2, 3, 20])
def test_a_gaussian_is_normal_and_independent_of_its_cofactor(d):
    region = Gaussian(x=(np.arange(d), 3)) * TIME
    points = region.sample(4000)
    z = np.column_stack([(points["x"] - np.arange(d)) / 3, points["t"]])
    assert stats.kstest(z[:, -2], "norm").pvalue > 0.01
    np.testing.assert_allclose(np.corrcoef(z.T), np.eye(d + 1), atol=0.06)
    assert list(region.bounds) == ["t"]
    np.testing.assert_equal(region.scales, {"x": (np.arange(d), np.full(d, 3)), "t": (1, 1)})


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 1, 0], [2, 3, 0, 1, 2]])
def test_centroid_of_a_non_convex_polygon(order):
    x, y = np.array([0, 4, 1, 0]), np.array([0, 0, 1, 4])
    points = Polygon(x=x[order], y=y[order]).sample(4000)
    assert points["x"].mean() == pytest.approx(1, abs=0.01)  # two triangles: (5/3 + 1/3) / 2


def test_an_overlap_is_not_counted_twice():
    x = (Box(x=(0, 2)) | Box(x=(1, 5)) | Ball(1, x=4)).sample(2000)["x"]
    assert stats.kstest(x, "uniform", (0, 5)).statistic < 0.005


def test_parts_of_a_union_are_weighted_by_measure():
    points = (Ball(1, x=-9, y=0) | DART | Box(x=(8, 9), y=(0, 2))).sample(4000)
    shares = np.histogram(points["x"], [-10, -1, 5, 10])[0] / 4000
    np.testing.assert_allclose(shares, np.array([np.pi, 4, 2]) / (np.pi + 6), atol=0.005)
    box = Box(x=(0, 3), y=(0, 1))
    sides = (box.face(x=0) | box.face(y=1)).sample(1000)
    assert sides["normal.y"].mean() == pytest.approx(0.75, abs=0.003)


def test_measures_too_small_for_a_float():
    x = Box(x=(np.zeros(60), 1e-9)).boundary("x").sample(1200)["normal.x"]
    assert np.abs(x).sum(axis=0).min() > 5  # 20 are expected on each pair of faces


@pytest.mark.parametrize(
    ("region", "expected"),
    [
        (Box(x=(0, 1)).face(x=0), [0]),
        (Box(x=(0, 1)).boundary("x"), [0, 1]),
        (Ball(1, x=3).boundary("x"), [2, 4]),
        ((Box(x=(0, 1)) | Box(x=(1, 2)) | Box(x=(3, 4))).boundary("x"), [0, 2, 3, 4]),
        ((Box(x=(0, 1)) - Box(x=(0.5, 1e9))).boundary("x"), [0, 0.5]),
        (Points(x=[5, 3, 4]) | Points(x=[4, 9]), [5, 3, 4, 9]),
        (Points(x=[5, 3, 4]) - Box(x=(4, 4.5)), [5, 3]),
        (Points(x=[5, -3, 4]).where(lambda x, limit=0: x > limit), [5, 4]),
        (Points(x=[1, 2, 3]) * TIME.boundary("t"), [1, 1, 2, 2, 3, 3]),
        (SQUARE.boundary("x").boundary("y"), [-1, -1, 1, 1]),
    ],
)
def test_a_finite_region_lists_its_points(region, expected):
    assert (region.size, region.dimension) == (len(expected), 0)
    assert region.sample(region.size, seed=3)["x"].tolist() == expected


def test_fewer_or_more_points_than_a_table_has():
    table = Points(x=np.arange(50), source=2 * np.arange(50), t=1)
    few, many = table.sample(30), table.sample(120)
    assert len(set(few["x"])) == 30
    assert set(few["x"]) != set(table.sample(30, seed=1)["x"])
    assert np.array_equal(few["source"], 2 * few["x"])
    assert set(np.bincount(many["x"].astype(int))) == {2, 3}


def test_a_product_of_tables_gives_each_pair_once_and_is_never_listed_needlessly():
    pairs = (Points(x=np.arange(97)) * Points(t=np.arange(89))).sample(97 * 89)
    assert np.array_equal(89 * pairs["x"] + pairs["t"], np.arange(97 * 89))
    huge = Points(x=np.arange(10**5)) * Points(t=np.arange(10**5))
    assert huge.size == 10**10
    assert huge.contains(huge.sample(100)).all()


class Wedge:
    def sample(self, count, rng):
        x, y = np.sort(rng.random((2, count)), axis=0)
        return {"x": x, "y": y}


def test_a_users_own_region():
    assert as_region(PLATE) is PLATE
    wedge = as_region(Wedge())
    np.testing.assert_allclose(wedge.bounds["x"], (0, 1), atol=0.03)
    start = (wedge.where(lambda y: y > 0.5) * TIME).face(t=0)
    points = start.sample(3000, seed=1)
    assert points["y"].mean() == pytest.approx(7 / 9, abs=0.01)
    assert np.array_equal(points["x"], start.sample(3000, seed=1)["x"])
    with pytest.raises(ValueError, match="only its samples are known"):
        SQUARE - wedge
    with pytest.raises(ValueError, match="no known boundary"):
        wedge.boundary("x", "y")
