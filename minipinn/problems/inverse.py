"""Inverse problems: part of the equation is unknown, and measurements decide it."""

from typing import Any

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.problems.example import Example
from minipinn.problems.references import cole_hopf, runge_kutta


def lotka_volterra(noise: float = 1.0, seed: int = 0) -> Example:
    """Find four predator–prey rates from noisy counts with gaps.

    hares′ = α hares − β hares lynxes,   lynxes′ = δ hares lynxes − γ lynxes,   over 20 years.

    Both are counted twice a year, in thousands, with normal errors of deviation `noise`. There is
    no initial condition: the counts are all that is known.
    """
    alpha, beta, gamma, delta = 0.55, 0.028, 0.8, 0.024

    def simulate(times: np.ndarray) -> dict[str, np.ndarray]:
        rates = lambda t, y: [(alpha - beta * y[1]) * y[0], (delta * y[0] - gamma) * y[1]]
        hares, lynxes = runge_kutta(rates, [33, 6], times).T
        return {"t": times, "hares": hares, "lynxes": lynxes}

    counts = simulate(np.linspace(0, 20, 41))
    rng = np.random.default_rng(seed)
    for animals in ("hares", "lynxes"):
        counts[animals] += rng.normal(0, noise, 41)
    counts["hares"][[7, 8, 30]] = counts["lynxes"][[15, 22, 23]] = np.nan  # missed counts

    def ode(hares: Any, lynxes: Any, t: Any, alpha: Any, beta: Any, gamma: Any, delta: Any) -> Any:
        return (
            d(hares, t) - (alpha - beta * lynxes) * hares,
            d(lynxes, t) - (delta * hares - gamma) * lynxes,
        )

    years = mp.Box(t=(0, 20))
    problem = mp.Problem(
        years,
        fields=["hares", "lynxes"],
        unknowns={"alpha": 1.0, "beta": 0.015, "gamma": 0.4, "delta": 0.05},
        conditions={
            "ode": mp.Condition(years, ode),
            "counts": mp.Observations(counts),
        },
    )
    rates = {"alpha": alpha, "beta": beta, "gamma": gamma, "delta": delta}
    return Example(problem, {**simulate(np.linspace(0, 20, 401)), **rates}, {})


def burgers_viscosity() -> Example:
    """Find the viscosity in Burgers' equation from four sensors.

    u_t + u u_x = ν u_xx for x in [−1, 1] and t in [0, 1];  u(x, 0) = −sin πx,  u(±1, t) = 0.
    The true ν is 0.1/π, and the first guess is nearly five times that.
    """
    true_nu = 0.1 / np.pi
    readings = cole_hopf([-0.6, -0.2, 0.1, 0.5], np.linspace(0.04, 1, 25), true_nu)

    rod = mp.Box(x=(-1, 1), t=(0, 1))
    problem = mp.Problem(
        rod,
        fields=["u"],
        unknowns={"nu": 0.15},
        conditions={
            "pde": mp.Condition(rod, lambda u, x, t, nu: d(u, t) + u * d(u, x) - nu * d(u, x, 2)),
            "initial": mp.Condition(rod.face(t=0), lambda u, x: u + np.sin(np.pi * x)),
            "boundary": mp.Condition(rod.boundary("x"), lambda u: u),
            "sensors": mp.Observations(readings),
        },
    )
    exact = cole_hopf(np.linspace(-1, 1, 201), np.linspace(0, 1, 51), true_nu)
    return Example(problem, {**exact, "nu": true_nu}, {})


def conductivity() -> Example:
    """Find a rod's varying conductivity from temperature readings.

    u_t = (k u_x)_x + f for x in [0, 1] and t in [0, 1];  u(x, 0) = x + sin πx,  u(0, t) = 0,
    u(1, t) = 1. The heat that leaves at x = 0 is measured too. The source f is manufactured from
    u = x + exp(−t) sin πx and k = 1 + ½ sin 2πx.
    """
    temperature = lambda x, t: x + np.exp(-t) * np.sin(np.pi * x)
    true_k = lambda x: 1 + np.sin(2 * np.pi * x) / 2

    def source(x: Any, t: Any) -> Any:
        hump = np.exp(-t) * np.sin(np.pi * x)
        u_x = 1 + np.pi * np.exp(-t) * np.cos(np.pi * x)
        return (np.pi**2 * true_k(x) - 1) * hump - np.pi * np.cos(2 * np.pi * x) * u_x

    places, times = np.meshgrid(np.linspace(0.05, 0.95, 19), np.linspace(0.1, 1, 10))
    readings = {"x": places.ravel(), "t": times.ravel(), "u": temperature(places, times).ravel()}

    rod = mp.Box(x=(0, 1), t=(0, 1))
    problem = mp.Problem(
        rod,
        fields={"u": ["x", "t"], "k": ["x"]},  # different inputs, so each has its own network
        conditions={
            "pde": mp.Condition(rod, lambda u, k, x, t: d(u, t) - d(k * d(u, x), x) - source(x, t)),
            "initial": mp.Condition(rod.face(t=0), lambda u, x: u - x - np.sin(np.pi * x)),
            "boundary": mp.Condition(rod.boundary("x"), lambda u, x: u - x),
            # The equation gives only the derivative of the flux k u_x, and this gives its level.
            "flux": mp.Condition(
                rod.face(x=0), lambda u, k, x, t: k * d(u, x) - (1 + np.pi * np.exp(-t))
            ),
            "readings": mp.Observations(readings),
        },
    )
    return Example(problem, {"u": temperature, "k": true_k}, {})
