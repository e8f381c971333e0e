"""Problems whose solutions oscillate fast, which networks learn late or never."""

from collections.abc import Callable
from typing import Any

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.problems.example import Example


def fast_ode(frequency: float = 1.0) -> Example:
    """A first-order ODE whose solution has forty ripples on a smooth trend.

    u′ = eˣ − 2x/(1 + x²)² + 20π cos 20πx on [−2, 2], with u given at both ends;
    u = eˣ + 1/(1 + x²) + sin 20πx. `frequency` multiplies the 20π.
    """
    omega = 20 * np.pi * frequency

    def exact(x: Any) -> Any:
        return np.exp(x) + 1 / (1 + x**2) + np.sin(omega * x)

    def derivative(x: Any) -> Any:
        return np.exp(x) - 2 * x / (1 + x**2) ** 2 + omega * np.cos(omega * x)

    line = mp.Box(x=(-2, 2))
    problem = mp.Problem(
        line,
        conditions={
            "ode": mp.Condition(line, lambda u, x: d(u, x) - derivative(x)),
            "boundary": mp.Condition(line.boundary("x"), lambda u, x: u - exact(x)),
        },
    )
    return Example(problem, {"u": exact}, {})


def two_scale_poisson() -> Example:
    """Poisson's equation on a line, with one slow wave and one fast.

    u″ = −4π² sin 2πx − 250π² sin 50πx on [0, 1],  u(0) = u(1) = 0;  u = sin 2πx + 0.1 sin 50πx.
    """

    def source(x: Any) -> Any:
        return -(np.pi**2) * (4 * np.sin(2 * np.pi * x) + 250 * np.sin(50 * np.pi * x))

    line = mp.Box(x=(0, 1))
    problem = mp.Problem(
        line,
        conditions={
            "ode": mp.Condition(line, lambda u, x: d(u, x, 2) - source(x)),
            "boundary": mp.Condition(line.boundary("x"), lambda u: u),
        },
    )
    exact = {"u": lambda x: np.sin(2 * np.pi * x) + 0.1 * np.sin(50 * np.pi * x)}
    return Example(problem, exact, {})


def high_frequency(frequency: float = 1.0) -> Example:
    """A surface found from its gradient, with ripples that crowd at the edges.

    ∇u = f on [−1, 1]², with u given on the boundary;  u = sin ψ,  ψ = 60πx² + 15πt².
    `frequency` multiplies ψ.
    """
    a, b = 60 * np.pi * frequency, 15 * np.pi * frequency

    def gradient(x: Any, t: Any) -> tuple[Any, Any]:
        wave = np.cos(a * x**2 + b * t**2)
        return 2 * a * x * wave, 2 * b * t * wave

    return _from_gradient(gradient, lambda x, t: np.sin(a * x**2 + b * t**2))


def high_range(frequency: float = 1.0) -> Example:
    """A surface found from its gradient, with rings from 0.007 to 148 in height.

    ∇u = f on [−1, 1]², with u given on the boundary;  u = exp(5 sin(2π sin φ)),  φ = π(x² + 2t²).
    `frequency` multiplies φ.
    """
    a = np.pi * frequency

    def surface(x: Any, t: Any) -> Any:
        return np.exp(5 * np.sin(2 * np.pi * np.sin(a * (x**2 + 2 * t**2))))

    def gradient(x: Any, t: Any) -> tuple[Any, Any]:
        phi = a * (x**2 + 2 * t**2)
        along_phi = 10 * np.pi * surface(x, t) * np.cos(2 * np.pi * np.sin(phi)) * np.cos(phi)
        return along_phi * 2 * a * x, along_phi * 4 * a * t

    return _from_gradient(gradient, surface)


def _from_gradient(gradient: Callable[..., Any], surface: Callable[..., Any]) -> Example:
    def pde(u: Any, x: Any, t: Any) -> tuple[Any, Any]:
        along_x, along_t = gradient(x, t)
        return d(u, x) - along_x, d(u, t) - along_t

    square = mp.Box(x=(-1, 1), t=(-1, 1))
    problem = mp.Problem(
        square,
        conditions={
            "pde": mp.Condition(square, pde),
            "boundary": mp.Condition(square.boundary("x", "t"), lambda u, x, t: u - surface(x, t)),
        },
    )
    return Example(problem, {"u": surface}, {})
