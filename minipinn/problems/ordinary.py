"""Problems in one coordinate."""

from typing import Any

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.problems.example import Example


def oscillator() -> Example:
    """A damped harmonic oscillator, over three periods.

    u″ + 2ζω u′ + ω² u = 0 for t in [0, 3], with ω = 2π and ζ = 0.1;  u(0) = 1,  u′(0) = 0.
    """
    omega, zeta = 2 * np.pi, 0.1
    time = mp.Box(t=(0, 3))
    problem = mp.Problem(
        time,
        fields=["u"],
        conditions={
            "ode": mp.Condition(
                time, lambda u, t: d(u, t, 2) + 2 * zeta * omega * d(u, t) + omega**2 * u
            ),
            "position": mp.Condition(time.face(t=0), lambda u: u - 1),
            "velocity": mp.Condition(time.face(t=0), lambda u, t: d(u, t)),
        },
    )

    def exact(t: Any) -> Any:
        decay, damped = zeta * omega, omega * np.sqrt(1 - zeta**2)
        return np.exp(-decay * t) * (np.cos(damped * t) + decay / damped * np.sin(damped * t))

    return Example(problem, {"u": exact}, {})


def beam() -> Example:
    """A loaded steel cantilever, in metres, newtons and pascals.

    EI u⁗ = q for x in [0, L], where u is the downward deflection (Euler–Bernoulli theory).
    The wall clamps it: u = u′ = 0. The tip has no moment and carries P: EI u″ = 0, EI u‴ = −P.
    """
    length, width, height = 2.0, 0.05, 0.1  # m
    youngs_modulus = 210e9  # Pa
    load, tip_load = 4000.0, 1500.0  # q in N/m, and P in N
    stiffness = youngs_modulus * width * height**3 / 12  # EI, in N m²

    # The terms run from millimetres to meganewtons, and `solve` scales them itself.
    span = mp.Box(x=(0, length))
    wall, tip = span.face(x=0), span.face(x=length)
    problem = mp.Problem(
        span,
        fields=["u"],
        conditions={
            "ode": mp.Condition(span, lambda u, x: stiffness * d(u, x, 4) - load),
            "deflection": mp.Condition(wall, lambda u: u),
            "slope": mp.Condition(wall, lambda u, x: d(u, x)),
            "moment": mp.Condition(tip, lambda u, x: stiffness * d(u, x, 2)),
            "shear": mp.Condition(tip, lambda u, x: stiffness * d(u, x, 3) + tip_load),
        },
    )

    def exact(x: Any) -> Any:
        from_load = load * x**2 * (6 * length**2 - 4 * length * x + x**2) / 24
        from_tip_load = tip_load * x**2 * (3 * length - x) / 6
        return (from_load + from_tip_load) / stiffness

    return Example(problem, {"u": exact}, {})


def integro_differential() -> Example:
    """A Volterra integro-differential equation with a fading memory.

    u′(t) + 10 ∫₀ᵗ exp(−2(t − s)) u(s) ds = 0 for t in [0, 4];  u(0) = 1.
    """

    def equation(u: Any, t: Any) -> Any:
        # Each node is one more pass through the network, and 16 are ample for so smooth a u.
        memory = mp.integral(lambda s: np.exp(-2 * (t - s)) * mp.at(u, t=s), 0, t, nodes=16)
        return d(u, t) + 10 * memory

    time = mp.Box(t=(0, 4))
    problem = mp.Problem(
        time,
        fields=["u"],
        conditions={
            "equation": mp.Condition(time, equation),
            "initial": mp.Condition(time.face(t=0), lambda u: u - 1),
        },
    )
    return Example(problem, {"u": lambda t: np.exp(-t) * (np.cos(3 * t) + np.sin(3 * t) / 3)}, {})
