import tracemalloc

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp

from minipinn.problems.references import cole_hopf, runge_kutta
from tests.problems.oracles import RAISSI_BURGERS, RAISSI_TS, RAISSI_XS, raissi_burgers

PI = np.pi


@pytest.mark.skipif(not RAISSI_BURGERS.exists(), reason=f"{RAISSI_BURGERS.name} is absent")
def test_cole_hopf_matches_raissis_data():
    ours, theirs = cole_hopf(RAISSI_XS, RAISSI_TS, 0.01 / PI), raissi_burgers()
    for name in ("x", "t", "u"):
        np.testing.assert_allclose(ours[name], theirs[name], rtol=0, atol=1e-9)


@pytest.mark.parametrize("nu", [0.01 / PI, 0.1 / PI, 1.0])
def test_cole_hopf_matches_adaptive_quadrature(nu):
    def expected(x, t):
        def integral(f):
            def integrand(z):
                y = x - np.sqrt(4 * nu * t) * z
                return f(y) * np.exp(-(z**2) - np.cos(PI * y) / (2 * PI * nu))

            return quad(integrand, -14, 14, points=range(-13, 14), epsrel=1e-11, limit=200)[0]

        return -integral(lambda y: np.sin(PI * y)) / integral(lambda y: 1)

    columns = cole_hopf([-0.7, -0.004, 0.02, 0.4], [0.05, 0.5, 1], nu)
    wanted = list(map(expected, columns["x"], columns["t"]))
    np.testing.assert_allclose(columns["u"], wanted, rtol=0, atol=1e-10)


def test_cole_hopf_matches_a_spectral_solution_of_the_equation_itself():
    nu, x = 0.1 / PI, np.linspace(-1, 1, 256, endpoint=False)
    ik = 1j * PI * np.arange(129)

    def slope(t, u):
        return np.fft.irfft(nu * ik**2 * np.fft.rfft(u) - ik * np.fft.rfft(u**2 / 2))

    times = [0, 0.3, 0.6]
    expected = solve_ivp(slope, (0, 0.6), -np.sin(PI * x), t_eval=times, rtol=1e-9, atol=1e-10).y
    np.testing.assert_allclose(cole_hopf(x, times, nu)["u"], expected.T.ravel(), atol=1e-6)


def test_cole_hopf_survives_a_viscosity_whose_weights_would_overflow():
    x, t, u = cole_hopf([-0.6, -0.1, 0.3], [0.2, 1], nu=1e-5).values()
    # Without viscosity, u is constant along each characteristic.
    np.testing.assert_allclose(u, -np.sin(PI * (x - u * t)), atol=1e-3)


def test_cole_hopf_works_in_little_memory():
    tracemalloc.start()
    try:
        cole_hopf(np.linspace(-1, 1, 512), np.linspace(0, 1, 51), 0.01 / PI)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10e6


@pytest.mark.parametrize(("t", "nu"), [(1, 0), (1, np.nan), (-0.1, 1)])
def test_cole_hopf_refuses_what_has_no_solution(t, nu):
    with pytest.raises(ValueError, match="positive viscosity"):
        cole_hopf([0], [t], nu)


def driven_pendulum(t, y):
    return [y[1], np.cos(2 * t) - np.sin(y[0])]


def runge_kutta_error(times, **keywords):
    span = times[0], times[-1]
    expected = solve_ivp(driven_pendulum, span, [1, 0], "DOP853", times, rtol=1e-13, atol=1e-13).y
    return np.abs(runge_kutta(driven_pendulum, [1, 0], times, **keywords) - expected.T).max()


@pytest.mark.parametrize("times", [[1, 1.003, 2.5, 6], [3, 2.2, 0]], ids=["uneven", "backwards"])
def test_runge_kutta_matches_scipy(times):
    assert runge_kutta_error(times) < 1e-8


def test_runge_kutta_is_of_fourth_order():
    coarse, fine = (runge_kutta_error([0, 4], max_step=h) for h in (1 / 16, 1 / 32))
    assert coarse / fine == pytest.approx(16, rel=0.15)
