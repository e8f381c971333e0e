"""The hard evolution problems on which papers compare their networks."""

from typing import Any

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.problems import spectral
from minipinn.problems.example import Example
from minipinn.problems.references import hjb_value


def advection(speed: float = 80.0) -> Example:
    """Fast advection: a sine wave goes round a ring nearly thirteen times.

    u_t + 80 u_x = 0 for t in [0, 1], with period 2π in x;  u(x, 0) = sin x.
    """
    ring = mp.Box(x=(0, 2 * np.pi), t=(0, 1)).periodic("x")
    problem = mp.Problem(
        ring,
        conditions={
            "pde": mp.Condition(ring, lambda u, x, t: d(u, t) + speed * d(u, x)),
            "initial": mp.Condition(ring.face(t=0), lambda u, x: u - np.sin(x)),
        },
    )
    x, t = np.linspace(0, 2 * np.pi, 128), np.linspace(0, 1, 200)
    return Example(problem, spectral.on_grid(x, t, u=np.sin(x - speed * t[:, None])), {})


def allen_cahn() -> Example:
    """The Allen–Cahn equation: two phases separate, with thin walls between.

    u_t = 10⁻⁴ u_xx + 5u − 5u³ for t in [0, 1], with period 2 in x;  u(x, 0) = x² cos πx.
    """
    ring = mp.Box(x=(-1, 1), t=(0, 1)).periodic("x")
    problem = mp.Problem(
        ring,
        conditions={
            "pde": mp.Condition(
                ring, lambda u, x, t: d(u, t) - 1e-4 * d(u, x, 2) + 5 * u**3 - 5 * u
            ),
            # Near u = 0, an error at the start grows a hundredfold.
            "initial": mp.Condition(
                ring.face(t=0), lambda u, x: u - x**2 * np.cos(np.pi * x), weight=100
            ),
        },
    )
    return Example(problem, spectral.allen_cahn(), {})


def kdv(dispersion: float = 0.022**2) -> Example:
    """The Korteweg–de Vries equation: a cosine breaks into a train of solitons.

    u_t + u u_x + 0.022² u_xxx = 0 for t in [0, 1], with period 2 in x;  u(x, 0) = cos πx.
    """
    ring = mp.Box(x=(-1, 1), t=(0, 1)).periodic("x")
    problem = mp.Problem(
        ring,
        conditions={
            "pde": mp.Condition(
                ring, lambda u, x, t: d(u, t) + u * d(u, x) + dispersion * d(u, x, 3)
            ),
            "initial": mp.Condition(ring.face(t=0), lambda u, x: u - np.cos(np.pi * x), weight=10),
        },
    )
    return Example(problem, spectral.kdv(dispersion), {})


def gray_scott_equations(
    u: Any, v: Any, x: Any, y: Any, t: Any, pace: float = 1.0
) -> tuple[Any, Any]:
    """The two residuals. `pace` multiplies every rate."""
    reaction = 1000 * u * v**2
    return (
        d(u, t) - pace * (0.2 * (d(u, x, 2) + d(u, y, 2)) + 40 * (1 - u) - reaction),
        d(v, t) - pace * (0.1 * (d(v, x, 2) + d(v, y, 2)) - 100 * v + reaction),
    )


def gray_scott() -> Example:
    """The Gray–Scott equations: a spot of one chemical splits into a pattern.

    u_t = 0.2 Δu + 40(1 − u) − 1000uv²,  v_t = 0.1 Δv − 100v + 1000uv²
    for t in [0, 2], with period 2 in x and y, from a Gaussian dip in u and spot of v.
    """

    def initial(u: Any, v: Any, x: Any, y: Any) -> tuple[Any, Any]:
        first_u, first_v = spectral.gray_scott_start(x, y)
        return u - first_u, v - first_v

    torus = mp.Box(x=(-1, 1), y=(-1, 1), t=(0, 2)).periodic("x", "y")
    problem = mp.Problem(
        torus,
        fields=["u", "v"],
        conditions={
            "pde": mp.Condition(torus, gray_scott_equations),
            "initial": mp.Condition(torus.face(t=0), initial),
        },
    )
    return Example(problem, spectral.gray_scott(), {})


def hjb(dimension: int = 100) -> Example:
    """A Hamilton–Jacobi–Bellman equation: optimal control in 100 dimensions.

    u_t + Δu − |∇u|² = 0 for t in [0, 1], where x is standard normal;  u(x, 1) = ln((1 + |x|²)/2).
    """
    space = mp.Gaussian(x=(np.zeros(dimension), 1)) * mp.Box(t=(0, 1))
    problem = mp.Problem(
        space,
        conditions={
            "pde": mp.Condition(
                space, lambda u, x, t: d(u, t) + np.sum(d(u, x, 2) - d(u, x) ** 2, axis=1)
            ),
            "terminal": mp.Condition(
                space.face(t=1), lambda u, x: u - np.log((1 + np.sum(x**2, axis=1)) / 2)
            ),
        },
    )
    points = space.sample(10_000, seed=0, independent=True)
    return Example(problem, points | {"u": hjb_value(points["x"], points["t"])}, {})
