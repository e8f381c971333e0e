"""A vector field in elasticity, and an eigenproblem on a half-line."""

from typing import Any

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.problems.example import Example


def pipe() -> Example:
    """A quarter of a thick steel pipe under pressure, in plane strain.

    ∇·σ = 0, with σ = λ (∇·u) I + μ (∇u + ∇uᵀ). The bore of radius a has the traction −p n, the
    outside of radius b has none, and the cuts slide. Lamé's displacement is radial:

        u = p a² / (b² − a²) · (r / (2λ + 2μ) + b² / (2μ r))
    """
    lam, mu, pressure, a, b = 1.2e11, 8e10, 5e7, 0.05, 0.1  # in Pa and m
    bore, outside = mp.Ball(a, x=0, y=0), mp.Ball(b, x=0, y=0)
    quarter = (outside & mp.Box(x=(0, b), y=(0, b))) - bore

    def stress(u: Any, x: Any, y: Any) -> Any:
        strain = (mp.gradient(u, x, y) + mp.gradient(u, x, y).mT) / 2
        return 2 * mu * strain + lam * mp.divergence(u, x, y)[:, None, None] * np.eye(2)

    def exact(x: Any, y: Any) -> Any:
        over_r = 1 / (2 * lam + 2 * mu) + b**2 / (2 * mu * (x**2 + y**2))
        return pressure * a**2 / (b**2 - a**2) * over_r[:, None] * np.stack([x, y], axis=1)

    traction = lambda sigma, normal: np.einsum("nij,nj->ni", sigma, normal.vector)
    pressed = lambda sigma, normal: traction(sigma, normal) + pressure * normal.vector
    sliding = lambda u, sigma, normal: (np.vecdot(u, normal.vector), sigma[:, 0, 1])
    conditions = {
        "equilibrium": mp.Condition(quarter, lambda sigma, x, y: mp.divergence(sigma, x, y)),
        "bore": mp.Condition(quarter.boundary(bore), pressed),
        "outside": mp.Condition(quarter.boundary(outside), traction),
        "cuts": mp.Condition(quarter.face(x=0) | quarter.face(y=0), sliding),
    }
    problem = mp.Problem(
        quarter, ["u"], conditions, definitions={"sigma": stress}, vectors={"u": 2}
    )
    return Example(problem, {"u": exact}, {})


def hydrogen() -> Example:
    """The hydrogen atom's level that is nearest to a guess, on a half-line.

    −u″ / 2 − u / r = E u for r from 0 to infinity, with u = 0 at both and ∫ u² dr = 1. The levels
    are E = −1 / 2n². Nearest to −0.25 is n = 2, with u = r (r − 2) exp(−r / 2) / √8.
    """
    radii = mp.Box(r=(0, np.inf)).scaled(r=5)
    norm: Any = lambda u: mp.integral(u**2, radii, nodes=64) - 1
    conditions = {
        "schrodinger": mp.Condition(radii, lambda u, r, E: -d(u, r, 2) / 2 - u / r - E * u),
        "ends": mp.Condition(radii.boundary("r"), lambda u: u),
        "norm": mp.Condition(norm),
    }
    exact = {"u": lambda r: r * (r - 2) * np.exp(-r / 2) / np.sqrt(8), "E": -1 / 8}
    return Example(mp.Problem(radii, conditions=conditions, unknowns={"E": -0.25}), exact, {})
