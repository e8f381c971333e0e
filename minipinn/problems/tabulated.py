"""Problems in which something is known only from a table."""

from typing import Any

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.problems.example import Example


def logged_heater() -> Example:
    """A block that is warmed by a heater whose power was logged.

    C T′ = P(t) − G (T − 20), with P linear between the rows. So P is a sum of ramps, and a ramp of
    slope one that has run for the time s adds (s − τ (1 − exp(−s / τ))) / G, with τ = C / G.
    """
    capacity, conductance = 600.0, 1.5  # in J/K and W/K
    times, watts = np.array([0, 120, 600, 700, 1500, 1800]), np.array([0, 80, 80, 20, 55, 0])
    kinks, lag = np.diff(np.diff(watts) / np.diff(times), prepend=0), capacity / conductance

    def exact(t: Any) -> Any:
        since = np.maximum(t[:, None] - times[:-1], 0)
        return 20 + (since + lag * np.expm1(-since / lag)) @ kinks / conductance

    balance = lambda T, t: capacity * d(T, t) + conductance * (T - 20) - np.interp(t, times, watts)
    run = mp.Box(t=(0, 1800))
    initial = mp.Condition(run.face(t=0), lambda T: T - 20)
    problem = mp.Problem(run, ["T"], {"balance": mp.Condition(run, balance), "initial": initial})
    return Example(problem, {"T": exact}, {})


def furnace_lining() -> Example:
    """A lining whose conductivity is tabulated against temperature.

    (k(T) T′)′ = 0 across 0.2 m, from 1,300 K to 400 K. The table is of k = (T / 1000)², so by
    Kirchhoff's transform T³ is linear in x.
    """
    kelvin = np.linspace(300, 1400, 12)
    table, lining = {"T": kelvin, "k": (kelvin / 1000) ** 2}, mp.Box(x=(0, 0.2))
    conditions = {
        "heat": mp.Condition(lining, lambda T, x: d(mp.interpolate(table, "k", T=T) * d(T, x), x)),
        "hot": mp.Condition(lining.face(x=0), lambda T: T - 1300),
        "cold": mp.Condition(lining.face(x=0.2), lambda T: T - 400),
    }
    exact = lambda x: np.cbrt(1300**3 + (400**3 - 1300**3) * x / 0.2)
    return Example(mp.Problem(lining, ["T"], conditions), {"T": exact}, {})


def noisy_rod(noise: float = 0.01) -> Example:
    """Find a conductivity field from noisy readings, each with its noise level.

    (k u′)′ + f = 0 on [0, 1], with u given at both ends and k at one. The source is manufactured
    from u = x + x² and k = 1 + x / 2. Every other one of the 200 readings is three times as noisy.
    """
    rod, x = mp.Box(x=(0, 1)), np.linspace(0, 1, 200)
    exact = {"u": lambda x: x + x**2, "k": lambda x: 1 + x / 2}
    sigma = noise * np.tile([1, 3], 100)
    readings = {"x": x, "u": exact["u"](x) + np.random.default_rng(0).normal(0, sigma)}
    conditions: Any = {
        "heat": mp.Condition(rod, lambda u, k, x: d(k * d(u, x), x) - 2.5 - 2 * x),
        "ends": mp.Condition(rod.boundary("x"), lambda u, x: u - 2 * x),
        "sample": mp.Condition(rod.face(x=0), lambda k: k - 1),
        "readings": mp.Observations(readings, sigma=sigma),
    }
    return Example(mp.Problem(rod, ["u", "k"], conditions), exact, {})
