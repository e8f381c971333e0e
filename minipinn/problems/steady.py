"""Steady problems in the plane."""

from typing import Any

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.problems.example import Example


def poisson_plate() -> Example:
    """Poisson's equation on a plate with a hole, with three kinds of edge.

    −Δu = f on [−1, 1]², less a disc of radius 0.4. The left and right edges give u (Dirichlet),
    the top and bottom ∂u/∂n (Neumann), and the rim u + ∂u/∂n (Robin). The source and these
    values are manufactured from u = exp(x) sin πy.
    """
    radius = 0.4
    hole = mp.Ball(radius, x=0, y=0)
    plate = mp.Box(x=(-1, 1), y=(-1, 1)) - hole
    sides = plate.face(x=-1) | plate.face(x=1)
    top_and_bottom = plate.face(y=-1) | plate.face(y=1)

    def exact(x: Any, y: Any) -> Any:
        return np.exp(x) * np.sin(np.pi * y)

    def source(x: Any, y: Any) -> Any:
        return (np.pi**2 - 1) * np.exp(x) * np.sin(np.pi * y)

    def on_rim(x: Any, y: Any) -> Any:
        # Out of the plate is into the hole, so the normal is −(x, y) / radius.
        normal_derivative = (
            -np.exp(x) * (x * np.sin(np.pi * y) + np.pi * y * np.cos(np.pi * y)) / radius
        )
        return exact(x, y) + normal_derivative

    problem = mp.Problem(
        plate,
        fields=["u"],
        conditions={
            "pde": mp.Condition(plate, lambda u, x, y: d(u, x, 2) + d(u, y, 2) + source(x, y)),
            "dirichlet": mp.Condition(sides, lambda u, x, y: u - exact(x, y)),
            "neumann": mp.Condition(
                top_and_bottom, lambda u, x, y, normal: d(u, normal) + np.pi * y * np.exp(x)
            ),
            "robin": mp.Condition(
                plate.boundary(hole), lambda u, x, y, normal: u + d(u, normal) - on_rim(x, y)
            ),
        },
    )
    return Example(problem, {"u": exact}, {})


def kovasznay() -> Example:
    """The Navier–Stokes equations: Kovasznay's flow behind a grid, at Re = 40.

    (w·∇)w + ∇p = Δw / Re and ∇·w = 0 for the velocity w = (u, v), on [−½, 1] × [−½, 1½].
    The velocity is given on the boundary, and p(0, 0) = 0. With λ = Re/2 − √(Re²/4 + 4π²),

        u = 1 − exp(λx) cos 2πy,   v = λ/(2π) exp(λx) sin 2πy,   p = (1 − exp(2λx)) / 2.
    """
    reynolds = 40
    rate = reynolds / 2 - np.sqrt(reynolds**2 / 4 + 4 * np.pi**2)
    exact: dict[str, Any] = {
        "u": lambda x, y: 1 - np.exp(rate * x) * np.cos(2 * np.pi * y),
        "v": lambda x, y: rate / (2 * np.pi) * np.exp(rate * x) * np.sin(2 * np.pi * y),
        "p": lambda x: (1 - np.exp(2 * rate * x)) / 2,
    }

    def momentum(u: Any, v: Any, p: Any, x: Any, y: Any) -> tuple[Any, Any]:
        return (
            u * d(u, x) + v * d(u, y) + d(p, x) - (d(u, x, 2) + d(u, y, 2)) / reynolds,
            u * d(v, x) + v * d(v, y) + d(p, y) - (d(v, x, 2) + d(v, y, 2)) / reynolds,
        )

    wake = mp.Box(x=(-0.5, 1), y=(-0.5, 1.5))
    problem = mp.Problem(
        wake,
        fields=["u", "v", "p"],
        conditions={
            "momentum": mp.Condition(wake, momentum),
            "continuity": mp.Condition(wake, lambda u, v, x, y: d(u, x) + d(v, y)),
            "boundary": mp.Condition(
                wake.boundary("x", "y"),
                lambda u, v, x, y: (u - exact["u"](x, y), v - exact["v"](x, y)),
            ),
            # The equations hold only the pressure's gradient, so one point must fix its level.
            "pressure": mp.Condition(mp.Points(x=[0], y=[0]), lambda p: p),
        },
    )
    return Example(problem, exact, {})
