"""The spectral references: against SciPy, against Raissi's data, and against finer versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from minipinn import problems
from minipinn.problems import benchmarks, spectral
from tests.problems.hard import BRIEF, built
from tests.problems.oracles import RAISSI_ALLEN_CAHN, RAISSI_KDV, raissi_periodic

PI = np.pi
XS, TS = np.linspace(-1, 1, 512), np.linspace(0, 1, 201)


def distance(ours, theirs):
    return np.linalg.norm(np.ravel(ours) - np.ravel(theirs)) / np.linalg.norm(theirs)


def by_scipy(slope, start, times):
    span = times[0], times[-1]
    return solve_ivp(slope, span, start, "DOP853", times, rtol=1e-11, atol=1e-12).y.T


def etdrk4_error(linear, max_step):
    nonlinear, start = lambda v: np.roll(v, 1) - v * v, np.array([1, 0.5j, 0.2, 0.7])
    times = np.linspace(1, 2, 3)
    expected = by_scipy(lambda t, v: linear * v + nonlinear(v), start, times)
    return abs(spectral.etdrk4(linear, nonlinear, start, times, max_step) - expected).max()


@pytest.mark.parametrize(
    "linear", [[0, 1e-9, -1, 1], [-200, 30j, -5 - 5j, 0]], ids=["mild", "stiff"]
)
def test_etdrk4_matches_scipy(linear):
    assert etdrk4_error(np.array(linear), max_step=0.0013) < 1e-8


def test_etdrk4_is_of_fourth_order():
    coarse, fine = (etdrk4_error(np.array([0, -2, 3j, 1]), h) for h in (1 / 32, 1 / 64))
    assert coarse / fine == pytest.approx(16, rel=0.15)


def test_etdrk4_is_exact_for_a_constant_forcing_at_any_step():
    linear, times = np.array([-1e6, -1, 1j, 40j]), np.arange(3.0)
    growth = np.exp(np.outer(times, linear))
    found = spectral.etdrk4(linear, np.ones_like, np.ones(4), times, max_step=10)
    assert_allclose(found, growth + (growth - 1) / linear, atol=1e-11)


def differentiation_matrices(points, period):
    """∂/∂x and ∂²/∂x² on an odd number of periodic points, in closed form, so with no FFT."""
    gaps = np.subtract.outer(np.arange(points), np.arange(points))
    sines = np.where(gaps, np.sin(PI * gaps / points), np.inf)
    first = PI / period * (-1.0) ** gaps / sines
    return first, first @ first


def test_periodic_line_matches_scipy_with_every_kind_of_term():
    (first, second), times = differentiation_matrices(21, 3), np.linspace(0, 0.4, 3)
    initial = lambda x: np.exp(np.sin(2 * PI * x / 3))

    def slope(t, u):
        linear = 0.5 * u + 0.05 * second @ u - 0.01 * first @ second @ u
        return linear - first @ (u * u / 4) + np.cos(u)

    terms = {"derivatives": {0: 0.5, 2: 0.05, 3: -0.01}, "flux": lambda u: u * u / 4}
    found = spectral.periodic_line(initial, (1, 4), 21, times, 1e-3, reaction=np.cos, **terms)
    assert_allclose(found, by_scipy(slope, initial(1 + np.arange(21) / 7), times), atol=1e-8)


def test_gray_scott_matches_scipy_on_a_small_grid():
    second, times = differentiation_matrices(15, 2)[1], np.linspace(0, 0.04, 3)
    x, y = np.meshgrid(*[np.linspace(-1, 1, 15, endpoint=False)] * 2)
    laplacian = lambda w: second @ w + w @ second.T

    def slope(t, fields):
        u, v = fields.reshape(2, 15, 15)
        u_t = 0.2 * laplacian(u) + 40 * (1 - u) - 1000 * u * v**2
        return np.ravel([u_t, 0.1 * laplacian(v) - 100 * v + 1000 * u * v**2])

    u, v = (
        by_scipy(slope, np.ravel(spectral.gray_scott_start(x, y)), times)
        .reshape(3, 2, -1)
        .swapaxes(0, 1)
    )
    found = spectral.gray_scott(15, 0.04, 3, max_step=1e-4)
    expected = {"x": [x] * 3, "y": [y] * 3, "t": np.repeat(times, 225), "u": u, "v": v}
    for name, column in expected.items():
        assert_allclose(found[name], np.ravel(column), atol=1e-7)


@pytest.mark.skipif(not RAISSI_ALLEN_CAHN.exists(), reason=f"{RAISSI_ALLEN_CAHN.name} is absent")
def test_allen_cahn_matches_raissis_data():
    # His 512 points leave an error of their own, which goes if we use the same ones.
    assert (
        distance(built("allen-cahn").exact["u"], raissi_periodic(RAISSI_ALLEN_CAHN, XS, TS)) < 2e-5
    )
    terms = {"derivatives": {0: 5, 2: 1e-4}, "reaction": lambda u: -5 * u * u * u}
    same = spectral.periodic_line(
        lambda x: x**2 * np.cos(PI * x), (-1, 1), 512, TS, 2.5e-3, **terms
    )
    assert distance(same, raissi_periodic(RAISSI_ALLEN_CAHN, np.arange(512) / 256 - 1, TS)) < 1e-9


@pytest.mark.skipif(not RAISSI_KDV.exists(), reason=f"{RAISSI_KDV.name} is absent")
def test_kdv_matches_raissis_data_at_his_dispersion():
    exact = benchmarks.kdv(dispersion=0.0025).exact
    assert distance(exact["u"], raissi_periodic(RAISSI_KDV, XS, TS)) < 2e-10


def test_allen_cahn_has_converged():
    finer = spectral.allen_cahn(refinement=16, max_step=1.25e-3)
    assert distance(built("allen-cahn").exact["u"], finer["u"]) < 5e-7


def test_kdv_hardly_moves_at_twice_the_step_and_needs_only_half_its_modes():
    u = built("kdv").exact["u"]
    assert distance(u, spectral.kdv(max_step=5e-4)["u"]) < 2e-7
    modes = abs(np.fft.rfft(u.reshape(201, 512)[:, :-1]))
    assert modes[:, 128:].max() < 1e-8 * modes.max()


@pytest.mark.accuracy
def test_kdv_has_converged():
    finer = spectral.kdv(refinement=2, max_step=1.25e-4)
    assert distance(built("kdv").exact["u"], finer["u"]) < 1e-8


def gray_scott_distances(exact, **times):
    """How far each field moves, on twice the points each way and with half the step."""
    finer = spectral.gray_scott(points=200, max_step=5e-4, **times)
    shared = {name: column.reshape(-1, 200, 200)[:, ::2, ::2] for name, column in finer.items()}
    assert max(distance(exact[name], shared[name]) for name in "xyt") < 1e-15
    return {name: float(distance(exact[name], shared[name])) for name in "uv"}


def test_gray_scott_has_converged_over_its_violent_start():
    assert max(gray_scott_distances(built("gray-scott").exact, **BRIEF).values()) < 5e-5


@pytest.mark.accuracy
def test_gray_scott_has_converged():
    distances = gray_scott_distances(problems.get("gray-scott").exact)
    print(f"\nGray–Scott's reference, against a finer one: {distances}")
    assert max(distances.values()) < 2e-5  # it is 4.6e-6 in u, and 1.1e-5 in v
