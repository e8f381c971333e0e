"""Each exact solution meets its problem's conditions as typed, and its equation as documented."""

import numpy as np
import pytest

from minipinn import problems
from minipinn.problems import benchmarks, multiscale
from minipinn.problems.inverse import lotka_volterra
from tests.problems.hard import built
from tests.problems.oracles import RATES, populations

PI = np.pi
CLOSED_FORMS = [
    "oscillator",
    "poisson-plate",
    "heat",
    "wave",
    "beam",
    "kovasznay",
    "schrodinger",
    "integro-differential",
    "conductivity",
    "fast-ode",
    "two-scale-poisson",
    "high-frequency",
    "high-range",
]


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_a_closed_form_leaves_only_rounding(name):
    problem, exact, _ = problems.get(name)
    residuals = problem.check(**exact)
    assert residuals.keys() == problem.conditions.keys()
    assert max(residuals.values()) < 1e-10, residuals


@pytest.mark.parametrize(
    ("name", "nu"), [("burgers", 0.01 / PI), ("burgers-viscosity", 0.1 / PI)], ids=["shock", "mild"]
)
def test_a_traced_cole_hopf_sum_meets_burgers_conditions_and_equals_the_columns(name, nu):
    problem, exact, _ = problems.get(name)

    def u(x, t):
        # The integral over y itself, for t > 0. The shift keeps the exponent from overflowing.
        y = np.linspace(-3, 3, 1201)
        exponent = -((x[:, None] - y) ** 2) / (4 * nu * t[:, None])
        g = np.exp(exponent - (1 + np.cos(PI * y)) / (2 * PI * nu))
        return -np.sum(np.sin(PI * y) * g, axis=1) / np.sum(g, axis=1)

    later = np.flatnonzero(exact["t"] > 0.01)[::197]
    np.testing.assert_allclose(
        u(exact["x"][later], exact["t"][later]), exact["u"][later], atol=1e-9
    )

    # That sum is singular at t = 0, so it is checked from a little later.
    known = {unknown: exact[unknown] for unknown in problem.unknowns}
    delayed = problem.check(u=lambda x, t: u(x, t + 0.01), **known)
    assert delayed["pde"] < 1e-8
    assert delayed["boundary"] < 1e-12
    assert problem.check(u=lambda x: -np.sin(PI * x), **known)["initial"] < 1e-15
    if "sensors" in problem.conditions:
        sensors = problem.conditions["sensors"].columns
        np.testing.assert_allclose(u(sensors["x"], sensors["t"]), sensors["u"], atol=1e-9)


def test_a_series_through_scipys_populations_meets_the_lotka_volterra_conditions():
    problem, exact, _ = lotka_volterra(noise=0)
    rates = {name: exact[name] for name in RATES}
    start = exact["hares"][0], exact["lynxes"][0]
    expected = populations(exact["t"], *rates.values(), *start)
    np.testing.assert_allclose([exact["hares"], exact["lynxes"]], expected, rtol=1e-8)

    nodes = 10 + 10 * np.polynomial.chebyshev.chebpts2(121)

    def traceable(values):
        series = np.polynomial.Chebyshev.fit(nodes, values, 120)

        def clenshaw(t):
            z, ahead, behind = t / 10 - 1, 0, 0
            for coefficient in series.coef[:0:-1]:
                ahead, behind = coefficient + 2 * z * ahead - behind, ahead
            return series.coef[0] + z * ahead - behind

        return clenshaw

    hares, lynxes = map(traceable, populations(nodes, *rates.values(), *start))
    residuals = problem.check(hares=hares, lynxes=lynxes, **rates)
    assert max(residuals.values()) < 1e-5, residuals


@pytest.mark.parametrize(
    ("build", "u"),
    [
        (multiscale.high_frequency, lambda x, t: np.sin(60 * PI * x**2 + 15 * PI * t**2)),
        (
            multiscale.high_range,
            lambda x, t: np.exp(5 * np.sin(2 * PI * np.sin(PI * (x**2 + 2 * t**2)))),
        ),
    ],
    ids=["high-frequency", "high-range"],
)
def test_a_surface_is_the_papers_and_its_frequency_multiplies_the_phase(build, u):
    assert max(build().problem.check(u=u).values()) < 1e-10
    assert max(build(0.25).problem.check(u=lambda x, t: u(x / 2, t / 2)).values()) < 1e-10


def test_the_problems_on_a_line_have_the_documented_solutions():
    rippled = lambda k: lambda x: np.exp(x) + 1 / (1 + x**2) + np.sin(k * PI * x)
    assert max(multiscale.fast_ode().problem.check(u=rippled(20)).values()) < 1e-10
    assert max(multiscale.fast_ode(0.13).problem.check(u=rippled(2.6)).values()) < 1e-10
    two_waves = lambda x: np.sin(2 * PI * x) + 0.1 * np.sin(50 * PI * x)
    assert max(multiscale.two_scale_poisson().problem.check(u=two_waves).values()) < 1e-10


@pytest.mark.parametrize(("keywords", "speed"), [({}, 80), ({"speed": 3.0}, 3)])
def test_a_moving_sine_meets_the_advection_conditions_and_equals_the_columns(keywords, speed):
    problem, exact, _ = benchmarks.advection(**keywords)
    u = lambda x, t: np.sin(x - speed * t)
    assert max(problem.check(u=u).values()) < 1e-12
    np.testing.assert_allclose(exact["u"], u(exact["x"], exact["t"]), atol=1e-13)


# The next three problems have no closed form, so other solutions of their equations stand in.


def test_a_travelling_front_meets_the_allen_cahn_equation():
    problem = built("allen-cahn").problem
    front = lambda x, t: (1 + np.tanh(np.sqrt(5 / 8e-4) * x + 15 / 4 * t)) / 2
    assert problem.check(u=front)["pde"] < 1e-12
    assert problem.check(u=lambda x, t: front(1.01 * x, t))["pde"] > 1e-4
    assert problem.check(u=lambda x: x**2 * np.cos(PI * x))["initial"] < 1e-15


def test_a_soliton_meets_the_kdv_equation():
    problem = built("kdv").problem
    soliton = lambda x, t: 1.5 / np.cosh(np.sqrt(0.5) / (2 * 0.022) * (x - 0.5 * t)) ** 2
    assert problem.check(u=soliton)["pde"] < 1e-12
    assert problem.check(u=lambda x: np.cos(PI * x))["initial"] < 1e-15


def test_a_steady_state_and_fading_waves_meet_the_gray_scott_equations():
    problem, exact, _ = built("gray-scott")
    assert problem.domain.periods == {"x": (-1, 1), "y": (-1, 1)}
    assert problem.check(u=0.5, v=0.2)["pde"] < 1e-12

    def wave(diffusion, decay):
        rate = decay + diffusion * 5 * PI**2
        return lambda x, y, t: np.exp(-rate * t) * np.sin(PI * x) * np.cos(2 * PI * y)

    assert problem.check(u=lambda x, y, t: 1 + wave(0.2, 40)(x, y, t), v=0.0)["pde"] < 1e-12
    # With no u, its own equation is left with the feed of 40, and v's must add nothing to that.
    assert problem.check(u=0.0, v=wave(0.1, 100))["pde"] == pytest.approx(40, abs=1e-12)

    u = lambda x, y: 1 - np.exp(-10 * ((x + 0.05) ** 2 + (y + 0.02) ** 2))
    v = lambda x, y: np.exp(-10 * ((x - 0.05) ** 2 + (y - 0.02) ** 2))
    assert problem.check(u=u, v=v)["initial"] < 1e-15
    first = {name: column[exact["t"] == 0] for name, column in exact.items()}
    start = [field(first["x"], first["y"]) for field in (u, v)]
    np.testing.assert_allclose([first["u"], first["v"]], start, atol=1e-14)


# From here on, derivatives are finite differences, and the equations are typed afresh.


def diff(f, axis=0, order=1, h=1e-3):
    """A fourth-order central difference of f, along one of its arguments."""
    if order > 1:
        f = diff(f, axis, order - 1, h)

    def slope(*point):
        moved = lambda k: f(*(c + k * h * (i == axis) for i, c in enumerate(point)))
        return (8 * (moved(1) - moved(-1)) - (moved(2) - moved(-2))) / (12 * h)

    return slope


def example_and_points(name):
    problem, exact, _ = problems.get(name)
    return problem, exact, list(problem.domain.sample(50).values())


def assert_vanishes(residual):
    np.testing.assert_allclose(residual, 0, atol=1e-6)


def test_the_breather_solves_the_complex_equation_and_has_the_domains_period():
    problem, exact, (x, t) = example_and_points("schrodinger")
    h = lambda x, t: exact["u"](x, t) + 1j * exact["v"](x, t)
    assert_vanishes(1j * diff(h, 1)(x, t) + diff(h, 0, 2)(x, t) / 2 + abs(h(x, t)) ** 2 * h(x, t))
    start, end = problem.domain.periods["x"]
    assert_vanishes(h(x + end - start, t) - h(x, t))
    assert abs(h(0, 0)) == pytest.approx(1 + np.sqrt(2))


def test_kovasznays_flow_solves_navier_stokes_at_reynolds_number_40():
    _, exact, (x, y) = example_and_points("kovasznay")
    u, v, p = exact["u"], exact["v"], lambda x, y: exact["p"](x)
    assert_vanishes(diff(u, 0)(x, y) + diff(v, 1)(x, y))
    for axis, w in enumerate([u, v]):
        carried = u(x, y) * diff(w, 0)(x, y) + v(x, y) * diff(w, 1)(x, y)
        diffused = (diff(w, 0, 2)(x, y) + diff(w, 1, 2)(x, y)) / 40
        assert_vanishes(carried + diff(p, axis)(x, y) - diffused)


def test_the_string_obeys_the_wave_equation_and_starts_in_motion():
    _, exact, (x, t) = example_and_points("wave")
    u = exact["u"]
    assert_vanishes(diff(u, 1, 2)(x, t) - diff(u, 0, 2)(x, t))
    assert_vanishes(diff(u, 1)(x, 0) - PI * np.sin(2 * PI * x))


def test_the_fading_memory_by_the_trapezoidal_rule():
    _, exact, (t,) = example_and_points("integro-differential")
    u, s = exact["u"], np.linspace(0, t, 20_001)
    assert_vanishes(diff(u)(t) + 10 * np.trapezoid(np.exp(-2 * (t - s)) * u(s), s, axis=0))


def test_the_beams_tip_sinks_as_the_handbooks_say():
    stiffness = 210e9 * 0.05 * 0.1**3 / 12
    expected = 4000 * 2**4 / (8 * stiffness) + 1500 * 2**3 / (3 * stiffness)
    assert problems.get("beam").exact["u"](2.0) == pytest.approx(expected)
