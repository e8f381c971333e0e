"""Vector calculus, integrals and global conditions, against the theorems that relate them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minipinn as mp
from minipinn import d
from minipinn.arguments import call_by_name
from minipinn.regions import describe, from_description
from tests.pinn.small import LINE, ROD, brief, only
from tests.posing.test_materials import SQUARE, corrected

DISC, PI = mp.Ball(0.5, x=0, y=0), np.pi
PLATE, QUARTER = SQUARE - DISC, DISC & mp.Box(x=(0, 1), y=(0, 1))
TRIANGLE = mp.Polygon(x=[0, 1, 0], y=[0, 0, 0.5])
HALF_LINE = mp.Box(x=(1, np.inf)).scaled(x=2)


@pytest.mark.parametrize(
    ("region", "measure"),
    [
        (PLATE, 4 - PI / 4),
        (PLATE.boundary("x", "y"), 8 + PI),
        (QUARTER, PI / 16),
        (QUARTER.boundary("x", "y"), 1 + PI / 4),
        (SQUARE - mp.Box(x=(0.1, 1), y=(0.3, 1)), 3.37),
        (TRIANGLE, 0.25),
        (mp.Box(t=(0, 2)) * PLATE, 8 - PI / 2),
        (mp.Ball(1, x=0, y=0, z=0).boundary("x", "y", "z"), 4 * PI),
        (LINE.boundary("x"), 2),
        (HALF_LINE, np.inf),
    ],
    ids=lambda _: "",
)
def test_measure(region, measure):
    assert region.measure == pytest.approx(measure, rel=1e-5)


@pytest.mark.parametrize("region", [PLATE, QUARTER, TRIANGLE], ids=["plate", "quarter", "triangle"])
def test_the_divergence_theorem(region):
    inside = lambda u, x, y: mp.integral(mp.laplacian(u, x, y), region)
    through = lambda: mp.integral(lambda u, normal: d(u, normal), region.boundary("x", "y"))
    conditions = {"total": inside, "difference": lambda u, x, y: inside(u, x, y) - through()}
    problem = mp.Problem(region, conditions={n: mp.Condition(f) for n, f in conditions.items()})
    sizes = problem.check(u=lambda x, y: np.exp(x) * y**2)
    assert sizes["difference"] < 1e-4 * sizes["total"]


@pytest.mark.parametrize("region", [PLATE, QUARTER, TRIANGLE], ids=["plate", "quarter", "triangle"])
def test_a_region_is_the_same_when_traced_and_when_stored(region):
    points, edge = SQUARE.sample(500), region.boundary("x", "y").sample(50)
    assert_allclose(mp.jit(region.contains)(points), region.contains(points))
    assert mp.jit(region.contains)({name: edge[name].astype("f4") for name in "xy"}).all()
    assert_allclose(from_description(describe(region)).contains(points), region.contains(points))


def test_infinite_limits_and_a_field_on_a_half_line():
    totals = {
        "over it": lambda u: mp.integral(u, HALF_LINE) - 1,
        "up to infinity": lambda u: mp.integral(lambda s: mp.at(u, x=s), 2, np.inf) - 0.5,
        "the whole line": lambda: (
            mp.integral(lambda s: np.exp(-(s**2)), -np.inf, np.inf, 128) ** 2 - PI
        ),
        "from below": lambda: mp.integral(np.exp, -np.inf, 0, 64) - 1,
    }
    conditions = {name: mp.Condition(f) for name, f in totals.items()}
    conditions["far"] = mp.Condition(HALF_LINE.face(x=np.inf), lambda u: u)
    assert (
        max(mp.Problem(HALF_LINE, conditions=conditions).check(u=lambda x: x**-2).values()) < 2e-6
    )
    assert from_description(describe(HALF_LINE)) == HALF_LINE
    with pytest.raises(ValueError, match="outside the domain"):
        only(lambda u: mp.integral(lambda s: mp.at(u, x=s), 0, np.inf))


def test_evaluate_gives_one_number_or_a_total_at_each_time():
    problem = only(lambda u: u, ROD, ROD, definitions={"known": lambda x, t: x * t})
    solution = mp.solve(problem, progress=False, **brief(1))
    assert solution.evaluate(lambda known: mp.integral(known, ROD)) == pytest.approx(0.25)
    assert_allclose(
        solution.evaluate(lambda known: mp.integral(known, LINE), t=[0.2, 1]), [0.1, 0.5]
    )


def test_a_forgotten_region_is_named():
    with pytest.raises(ValueError, match="it needs x; give it a region first"):
        mp.Problem(LINE, conditions={"c": mp.Condition(lambda u: u)}).check(u=lambda x: x)


def test_normals_in_a_table_are_brought_to_unit_length():
    rim = mp.Points(x=[3, 0], y=[4, 2], **{"normal.x": [3, 0], "normal.y": [4, 2]})
    radial = lambda u, x, y, normal: d(u, normal) - 2 * np.hypot(x, y)
    assert only(radial, rim, mp.Ball(5, x=0, y=0)).check(u=lambda x, y: x**2 + y**2)["c"] < 1e-14
    with pytest.raises(ValueError, match="normal in row 1 has no length"):
        mp.Points(x=[3, 0], **{"normal.x": [1, 0]})


def flow(u, p, x, y):
    inertia = np.einsum("nij,nj->ni", mp.gradient(u, x, y), u)
    momentum = inertia + mp.gradient(p, x, y) - mp.laplacian(u, x, y) / 40
    return {"momentum": momentum, "mass": mp.divergence(u, x, y)}


def test_navier_stokes_in_vectors_holds_for_kovasznays_flow_and_names_its_equations():
    from minipinn.problems.steady import kovasznay

    scalar, exact, _ = kovasznay()
    velocity = lambda x, y: np.stack([exact["u"](x, y), exact["v"](x, y)], axis=1)
    points = scalar.domain.sample(5)
    conditions = {
        "flow": mp.Condition(scalar.domain, flow),
        "seen": mp.Observations(points | {"u": velocity(**points)}, sigma={"u": 0.1}),
    }
    problem = mp.Problem(scalar.domain, ["u", "p"], conditions, vectors={"u": 2})
    sizes = problem.check(u=velocity, p=exact["p"])
    assert list(sizes) == ["flow.momentum", "flow.mass", "seen"] and max(sizes.values()) < 1e-12
    solution = mp.solve(problem, progress=False, **brief(1, points={"flow": 8}))
    assert "flow.momentum" in str(solution) and len(solution.evaluate("flow", **points)) == 3
    assert {name: each.shape for name, each in solution.predict(**points).items()} == {
        "u": (5, 2),
        "p": (5,),
    }


def test_a_condition_with_a_fields_name_is_not_taken_for_the_field():
    problem = mp.Problem(LINE, conditions={"u": mp.Condition(LINE, lambda u: u - 100)})
    solution = mp.solve(problem, progress=False, **brief(1))
    assert solution.error({"x": [0.5], "u": solution.predict(x=[0.5])["u"]})["u"] == 0


LAYERS = lambda x: np.select([x < 0.3, x < 0.34], [1, 100], 2)  # whose integral up to 1 is 5.62
JUMPING = {
    "layers": lambda x: mp.integral(LAYERS(x), LINE) - 5.62,
    "backwards": lambda: mp.integral(LAYERS, 1, 0) + 5.62,
    "a pulse": lambda: mp.integral(lambda s: 1e6 * (abs(s - 0.4) < 1e-6), 0, 1) - 2,
    "to infinity": lambda: mp.integral(lambda s: (s > 0.7) / s**2, 0.1, np.inf) - 1 / 0.7,
    "so far": lambda x: (
        mp.integral(LAYERS, 0.32, x) - np.interp(x, [0, 0.3, 0.34, 1], [-2.3, -2, 2, 3.32])
    ),
    "across the lines": lambda y: mp.integral(LAYERS(y), SQUARE) - 2 * 6.62,
    "an edge": lambda y: mp.integral(LAYERS(y), SQUARE.face(x=1)) - 6.62,
    "an inclusion": lambda x, y: mp.integral(1.0 * (np.hypot(x - 0.3, y) < 0.5), SQUARE) - PI / 4,
}


@pytest.mark.parametrize("name", JUMPING)
def test_an_integral_is_split_where_its_integrand_jumps(name):
    line = LINE * mp.Box(y=0.1)
    assert (
        only(
            lambda u, x, y: 0 * u + call_by_name(JUMPING[name], {"x": x, "y": y}), line, SQUARE
        ).check(u=0.0)["c"]
        < 2e-5
    )


@pytest.mark.estimating
def test_the_estimate_counts_a_quadrature_that_is_too_coarse():
    bell = lambda s: 1 / (1 + 900 * (s - 0.5) ** 2)
    total = mp.Condition(lambda u: mp.integral(lambda s: bell(s) * mp.at(u, x=s), 0, 1) - 1)
    flat = mp.Condition(LINE, lambda u, x: d(u, x))
    solution = corrected(mp.Problem(LINE, conditions={"flat": flat, "total": total}))
    true = solution.error({"u": lambda x: 15 / np.arctan(15) + 0 * x})["u"]
    assert true > 1e-3 and true / 3 < solution.estimated_error["u"] < 3 * true
