"""Concentrated sources, against Green's functions and SciPy's integrators."""

import numpy as np
import pytest
from scipy import special

import minipinn as mp
from minipinn import d
from tests.pinn.small import LINE, ROD, only
from tests.posing.test_materials import SQUARE, corrected

CUBE = SQUARE * mp.Box(z=(-1, 1))
HISTORY = mp.Box(t=(0, 2))


def test_a_load_and_a_spring_each_make_their_own_jump():
    sources = lambda u: 3 * mp.delta(x=0.25) - 2 * u * mp.delta(x=0.75)
    problem = only(lambda u, x: d(u, x, 2) + sources(u))
    string = lambda x: 2 - 1.5 * (x - 0.25 + abs(x - 0.25)) + 0.5 * (x - 0.75 + abs(x - 0.75))
    assert problem.check(u=string)["c, interface"] < 1e-12
    assert problem.check(u=0.0)["c, interface"] == pytest.approx(3)


@pytest.mark.estimating
@pytest.mark.parametrize("hours", [1 / 3600, 1e-8])
def test_a_pulse_is_found_however_narrow(hours):
    day = mp.Box(t=(0, 24))
    ode = lambda u, t: d(u, t) + 0.1 * u - np.where(abs(t - 8) < hours / 2, 1 / hours, 0)
    initial = mp.Condition(day.face(t=0), lambda u: u - 1)
    solution = corrected(mp.Problem(day, conditions={"ode": mp.Condition(day, ode), "0": initial}))
    assert solution.predict(t=12)["u"] == pytest.approx(np.exp(-1.2) + np.exp(-0.4), rel=1e-4)


def test_a_pulse_in_a_boundary_condition_gets_points_and_a_wide_step_changes_nothing():
    def pieces(length):
        flux = mp.Condition(ROD.face(x=0), lambda u, x, t: d(u, x) + (abs(t - 0.5) < length / 2))
        heat = mp.Condition(ROD, lambda u, x, t: d(u, t) - d(u, x, 2))
        return mp.Problem(ROD, conditions={"heat": heat, "flux": flux})._terms

    assert abs(pieces(1e-6)["flux (2)"].region.sample(20)["t"] - 0.5).max() < 1e-6
    assert list(pieces(0.3)) == ["heat", "flux"]


SINGULAR = {
    "anisotropic": (
        SQUARE,
        lambda u, x, y: -4 * d(u, x, 2) - d(u, y, 2) - 3 * mp.delta(x=0.1, y=0),
        lambda x, y: -3 * np.log((x - 0.1) ** 2 / 4 + y**2) / (8 * np.pi),
    ),
    "in space": (
        CUBE,
        lambda u, x, y, z: 2 * mp.laplacian(u, x, y, z) + mp.delta(x=0, y=0, z=0.5),
        lambda x, y, z: 1 / (8 * np.pi * np.sqrt(x**2 + y**2 + (z - 0.5) ** 2)),
    ),
    "Theis": (
        SQUARE * HISTORY,
        lambda u, x, y, t: 5 * d(u, t) - 2 * mp.laplacian(u, x, y) - mp.delta(x=0, y=0),
        lambda x, y, t: special.exp1(5 * (x**2 + y**2) / (8 * t)) / (8 * np.pi),
    ),
    "switched on in space": (
        CUBE * HISTORY,
        lambda u, x, y, z, t: d(u, t) - mp.laplacian(u, x, y, z) - mp.delta(x=0, y=0, z=0),
        lambda x, y, z, t: (
            special.erfc((r := np.sqrt(x**2 + y**2 + z**2)) / (4 * t) ** 0.5) / (4 * np.pi * r)
        ),
    ),
}


@pytest.mark.parametrize(("domain", "equation", "exact"), SINGULAR.values(), ids=SINGULAR)
def test_even_an_untrained_field_has_the_singularity_of_a_point_source(domain, equation, exact):
    options = {"net": mp.MLP(2, 1), "optimizer": mp.Adam(1), "scale": False, "points": 16}
    solution = mp.solve(only(equation, domain, domain), progress=False, **options)
    centre = {"x": 0.1 * (exact is SINGULAR["anisotropic"][2]), "y": 0.0, "z": 0.0, "t": 1.0}
    centre["z"] = 0.5 * (domain is CUBE)
    near = {name: centre[name] + np.array([1e-4, 1e-6]) for name in domain.coordinates}
    assert np.diff(solution.predict(**near)["u"]) == pytest.approx(np.diff(exact(**near)), rel=1e-3)
    if "t" in near:  # and at first it has not spread
        first = solution.predict(**near | {"t": 0.0, "x": np.array([1e-2, 1e-4])})["u"]
        assert abs(np.diff(first)) < 0.05


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        (lambda u, x, y: mp.laplacian(u, x, y) + mp.delta(x=0) * mp.delta(y=0), "times another"),
        (lambda u, x: d(u, x, 2) + d(mp.delta(x=0), x), "not under d"),
        (lambda u, x: d(u, x, 2) + mp.delta(x=1), "put the source in the boundary"),
        (lambda u, x, y: d(u, x, 2) + mp.delta(x=y), "needs a fixed place"),
        (lambda u, x, y: d(u, x, 4) + mp.laplacian(u, x, y) + mp.delta(x=0, y=0), "second order"),
        (lambda u, x, y: u * mp.laplacian(u, x, y) + mp.delta(x=0, y=0), "depend on that field"),
        (lambda u, x, y: d(u, x, 2) - d(u, y, 2) + mp.delta(x=0, y=0), "second order"),
        (lambda u, x: d(u, x, 2) + mp.delta(X=0), "Did you mean 'x'"),
    ],
)
def test_a_delta_that_would_be_lost_is_refused(equation, message):
    with pytest.raises(ValueError, match=message):
        only(equation, SQUARE, SQUARE).check(u=0.0)


def test_a_delta_in_a_boundary_condition_is_refused_and_one_beyond_a_window_is_zero():
    with pytest.raises(ValueError, match="a term of an equation that fills a region"):
        only(lambda u: u - mp.delta(x=0.5), ROD.face(t=0), ROD)
    assert only(lambda u, x: d(u, x) - mp.delta(x=3), LINE).check(u=1.0) == {"c": 0}
