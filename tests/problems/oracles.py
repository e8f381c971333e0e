"""Answers from outside the project: Raissi's data, and SciPy's solvers."""

from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.io import loadmat
from scipy.optimize import least_squares

RAISSI_BURGERS = Path(__file__).resolve().parents[3] / "shared/data/pinns_burgers_shock.mat"
RAISSI_ALLEN_CAHN = RAISSI_BURGERS.with_name("pinns_allen_cahn.mat")
RAISSI_KDV = RAISSI_BURGERS.with_name("pinns_kdv.mat")
RAISSI_XS, RAISSI_TS = np.linspace(-1, 1, 256), np.arange(100) / 100
RATES = ["alpha", "beta", "gamma", "delta"]


def raissi_burgers():
    """The file's solution as columns, with x varying fastest."""
    data = loadmat(RAISSI_BURGERS)
    x, t = np.meshgrid(data["x"].ravel(), data["t"].ravel())
    return {"x": x.ravel(), "t": t.ravel(), "u": data["usol"].T.ravel()}


def raissi_periodic(path, x, t):
    """The Fourier series through a file's 512 points of [−1, 1), at x; shape (times, len(x))."""
    data = loadmat(path)
    np.testing.assert_allclose(data["tt"].ravel(), t, atol=1e-14)
    waves = np.exp(1j * np.pi * np.outer(np.fft.fftfreq(512, 1 / 512), x - data["x"].min()))
    return (np.fft.fft(data["uu"].T) @ waves).real / 512


def populations(times, alpha, beta, gamma, delta, *start):
    """Hares and lynxes, as two rows."""

    def slope(t, y):
        meetings = y[0] * y[1]
        return [alpha * y[0] - beta * meetings, delta * meetings - gamma * y[1]]

    span = times[0], times[-1]
    return solve_ivp(slope, span, start, "DOP853", times, rtol=1e-12, atol=1e-12).y


def classical_rates(example):
    """Each rate's (estimate, standard error), by least squares over rates and first populations."""
    counts = example.problem.conditions["counts"].columns
    counted = np.array([counts["hares"], counts["lynxes"]])

    def misfits(parameters):
        return (populations(counts["t"], *parameters) - counted)[~np.isnan(counted)]

    guess = [*(example.exact[name] for name in RATES), *counted[:, 0]]
    fit = least_squares(misfits, guess, x_scale="jac", diff_step=1e-6)
    variance = np.sum(fit.fun**2) / (fit.fun.size - fit.x.size)
    errors = np.sqrt(variance * np.diag(np.linalg.inv(fit.jac.T @ fit.jac)))
    return {name: (fit.x[i], errors[i]) for i, name in enumerate(RATES)}
