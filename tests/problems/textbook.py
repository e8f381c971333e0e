"""Textbook problems on which no default was chosen. Each returns the problem and its solution."""

import numpy as np
from scipy.integrate import solve_bvp
from scipy.special import ellipj, ellipk, j0, jn_zeros

import minipinn as mp
from minipinn import d


def pendulum():
    """Released from rest at 150°, for 6 s; the solution is an elliptic function."""
    time, omega, k = mp.Box(t=(0, 6)), np.sqrt(9.81 / 0.8), np.sin(np.radians(150) / 2)
    conditions = {
        "ode": mp.Condition(time, lambda u, t: d(u, t, 2) + omega**2 * np.sin(u)),
        "start": mp.Condition(time.face(t=0), lambda u, t: (u - np.radians(150), d(u, t))),
    }
    exact = lambda t: 2 * np.arcsin(k * ellipj(ellipk(k * k) - omega * t, k * k)[0])
    return mp.Problem(time, conditions=conditions), {"u": exact}


def blasius():
    """The boundary layer on a flat plate: f‴ + f f″/2 = 0."""
    line = mp.Box(y=(0, 10))
    conditions = {
        "ode": mp.Condition(line, lambda f, y: d(f, y, 3) + f * d(f, y, 2) / 2),
        "wall": mp.Condition(line.face(y=0), lambda f, y: (f, d(f, y))),
        "stream": mp.Condition(line.face(y=10), lambda f, y: d(f, y) - 1),
    }
    y = np.linspace(0, 10, 100)
    path = solve_bvp(
        lambda y, f: [f[1], f[2], -f[0] * f[2] / 2],
        lambda a, b: [a[0], a[1], b[1] - 1],
        y,
        np.stack([y, 1 - np.exp(-y), np.exp(-y)]),
        tol=1e-9,
        max_nodes=10**5,
    )
    return mp.Problem(line, ["f"], conditions), {"f": lambda y: path.sol(y)[0]}


def fisher_front():
    """Ablowitz and Zeppetella's travelling wave of uₜ = uₓₓ + u (1 − u)."""
    strip = mp.Box(x=(-15, 25), t=(0, 8))
    exact = lambda x, t: (1 + np.exp(x / 6**0.5 - 5 * t / 6)) ** -2
    conditions = {
        "pde": mp.Condition(strip, lambda u, x, t: d(u, t) - d(u, x, 2) - u * (1 - u)),
        "given": mp.Condition(
            strip.face(t=0) | strip.boundary("x"), lambda u, x, t: u - exact(x, t)
        ),
    }
    return mp.Problem(strip, conditions=conditions), {"u": exact}


def twisted_bar():
    """Prandtl's stress function in a steel bar of triangular section, in metres and pascals."""
    a, twist = 0.03, 8e10 * 0.02
    section = mp.Polygon(x=[-2 * a / 3, a / 3, a / 3], y=[0, -a / 3**0.5, a / 3**0.5])
    conditions = {
        "pde": mp.Condition(section, lambda u, x, y: d(u, x, 2) + d(u, y, 2) + 2 * twist),
        "edge": mp.Condition(section.boundary("x", "y"), lambda u: u),
    }
    exact = lambda x, y: (
        -twist * ((x * x + y * y) / 2 + (x**3 - 3 * x * y * y) / (2 * a) - 2 * a * a / 27)
    )
    return mp.Problem(section, conditions=conditions), {"u": exact}


def cooling_disc():
    """Heat in two dimensions and time: an aluminium disc, in metres, seconds and kelvin."""
    radius, diffusivity = 0.1, 9.7e-5
    body, k = mp.Ball(radius, x=0, y=0) * mp.Box(t=(0, 30)), jn_zeros(0, 1)[0] / radius
    bessel = mp.elementwise(
        j0, slope=lambda x, y: NotImplemented
    )  # data only, never differentiated
    exact = lambda x, y, t: 80 * bessel(k * np.hypot(x, y)) * np.exp(-diffusivity * k * k * t)
    heat = lambda T, x, y, t: d(T, t) - diffusivity * (d(T, x, 2) + d(T, y, 2))
    conditions = {
        "pde": mp.Condition(body, heat),
        "initial": mp.Condition(body.face(t=0), lambda rise, x, y: rise - exact(x, y, 0)),
        "rim": mp.Condition(body.boundary("x", "y"), lambda rise: rise),
    }
    problem = mp.Problem(body, ["T"], conditions, definitions={"rise": lambda T: T - 293})
    return problem, {"rise": exact}


ALL = [pendulum, blasius, fisher_front, twisted_bar, cooling_disc]
