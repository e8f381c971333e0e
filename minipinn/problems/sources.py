"""Sources that are concentrated at a point, or at an instant."""

from typing import Any

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.problems.example import Example


def point_load() -> Example:
    """A simply supported beam with a load at one point.

    EI w⁗ = P δ(x − a) on [0, L], with w = w″ = 0 at both ends. With b = L − a,

        6 EI w = P b x (L² − b² − x²) / L + P max(x − a, 0)³
    """
    stiffness, span, load, place = 2e6, 5.0, 8e3, 2.0  # in N m², m, N and m
    beam, rest = mp.Box(x=(0, span)), span - place

    def exact(x: Any) -> Any:
        left = rest * x * (span**2 - rest**2 - x**2) / span
        return load * (left + (x - place + abs(x - place)) ** 3 / 8) / (6 * stiffness)

    bending = lambda w, x: stiffness * d(w, x, 4) - load * mp.delta(x=place)
    conditions = {
        "bending": mp.Condition(beam, bending),
        "supports": mp.Condition(beam.boundary("x"), lambda w, x: (w, d(w, x, 2))),
    }
    return Example(mp.Problem(beam, ["w"], conditions), {"w": exact}, {})


def doses() -> Example:
    """A drug that is injected at two instants, and cleared in between.

    c′ = −c / 6 + 100 δ(t − 2) + 50 δ(t − 10), over 24 hours from c = 0. Each dose decays by itself.
    """
    day, given = mp.Box(t=(0, 24)), {2: 100, 10: 50}
    injected = lambda: sum(amount * mp.delta(t=hour) for hour, amount in given.items())
    exact = lambda t: sum(a * (t >= hour) * np.exp((hour - t) / 6) for hour, a in given.items())
    conditions = {
        "clearance": mp.Condition(day, lambda c, t: d(c, t) + c / 6 - injected()),
        "initial": mp.Condition(day.face(t=0), lambda c: c),
    }
    return Example(mp.Problem(day, ["c"], conditions), {"c": exact}, {})


def well() -> Example:
    """The drawdown around a well, off the centre of a round island.

    T Δs + Q δ(x − a) δ(y) = 0 within the radius R, with s = 0 on the shore. By the method of
    images, s = Q / (2πT) · log(a r′ / (R r)), where r′ is the distance from (R² / a, 0).
    """
    transmissivity, rate, radius, place = 2e-3, 0.015, 300.0, 120.0  # in m²/s, m³/s, m and m
    island = mp.Ball(radius, x=0, y=0)

    def exact(x: Any, y: Any) -> Any:
        ratio = place * np.hypot(x - radius**2 / place, y) / (radius * np.hypot(x - place, y))
        return rate / (2 * np.pi * transmissivity) * np.log(ratio)

    flow = lambda s, x, y: transmissivity * mp.laplacian(s, x, y) + rate * mp.delta(x=place, y=0)
    conditions = {
        "flow": mp.Condition(island, flow),
        "shore": mp.Condition(island.boundary("x", "y"), lambda s: s),
    }
    return Example(mp.Problem(island, ["s"], conditions), {"s": exact}, {})
