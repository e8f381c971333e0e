"""Problems in awkward units, or with false minima. Each returns the problem and its solution.

Those with arguments can also be posed in units of order one, for comparison.
"""

import numpy as np
from scipy.integrate import solve_bvp, solve_ivp

import minipinn as mp
from minipinn import d


def initial_value(end, start, rates):
    """y′ = rates(**y) from y(0) = start, with SciPy's solution."""
    time, names = mp.Box(t=(0, end)), list(start)

    def equations(y, t):
        return tuple(d(each, t) - rate for each, rate in zip(y, rates(*y), strict=True))

    everything = {1: lambda a: (a,), 2: lambda a, b: (a, b), 3: lambda a, b, c: (a, b, c)}
    problem = mp.Problem(
        time,
        fields=names,
        definitions={"y": everything[len(names)]},
        conditions={
            "ode": mp.Condition(time, equations),
            "start": mp.Condition(
                time.face(t=0), lambda y: tuple(v - start[n] for n, v in zip(names, y, strict=True))
            ),
        },
    )
    first = list(start.values())
    path = solve_ivp(
        lambda t, y: rates(*y), (0, end), first, "DOP853", dense_output=True, rtol=1e-12, atol=1e-30
    )
    return problem, {name: lambda t, i=i: path.sol(t)[i] for i, name in enumerate(names)}


def steel_beam(length=6.0, stiffness=2.1e11 * 8.0e-6, load=1.2e4):
    beam = mp.Box(x=(0, length))
    conditions = {
        "bending": mp.Condition(beam, lambda w, x: stiffness * d(w, x, 4) - load),
        "pinned": mp.Condition(beam.boundary("x"), lambda w, x: (w, stiffness * d(w, x, 2))),
    }
    exact = lambda x: load * x * (length**3 - 2 * length * x**2 + x**3) / (24 * stiffness)
    return mp.Problem(beam, ["w"], conditions), {"w": exact}


def trace_concentration(level=1e-6, depth=2e-3, duration=4 * 3600.0):
    diffusivity, decay = 0.1 * depth**2 / duration, 0.5 / duration
    gel = mp.Box(x=(0, depth), t=(0, duration))
    profile = lambda x: level * np.sin(np.pi * x / depth)
    conditions = {
        "pde": mp.Condition(gel, lambda c, x, t: d(c, t) - diffusivity * d(c, x, 2) + decay * c),
        "initial": mp.Condition(gel.face(t=0), lambda c, x: c - profile(x)),
        "walls": mp.Condition(gel.boundary("x"), lambda c: c),
    }
    rate = diffusivity * (np.pi / depth) ** 2 + decay
    return mp.Problem(gel, ["c"], conditions), {"c": lambda x, t: profile(x) * np.exp(-rate * t)}


def pressure_ripple(ambient=101_325.0, ripple=3.0, length=0.04):
    """The ripple is what matters, so the error is measured on it alone."""
    duct, k = mp.Box(x=(0, length)), 5 / length
    conditions = {
        "helmholtz": mp.Condition(duct, lambda p, x: d(p, x, 2) + k**2 * (p - ambient)),
        "inlet": mp.Condition(duct.face(x=0), lambda p: p - (ambient + ripple)),
        "wall": mp.Condition(duct.face(x=length), lambda p, normal: d(p, normal)),
    }
    problem = mp.Problem(duct, ["p"], conditions, definitions={"excess": lambda p: p - ambient})
    return problem, {"excess": lambda x: ripple * np.cos(k * (x - length)) / np.cos(k * length)}


def built_in_start(level=2e-7, duration=9e4):
    time = mp.Box(t=(0, duration))
    problem = mp.Problem(
        time,
        ["v"],
        {"decay": mp.Condition(time, lambda c, t: d(c, t) + 3 / duration * c)},
        definitions={"c": lambda v, t: level + t * v},
    )
    return problem, {"c": lambda t: level * np.exp(-3 * t / duration)}


def diffusivity_guessed_as(guess, noise=0.0):
    true, slab = 1.2e-7, mp.Box(x=(0, 0.02), t=(0, 600))
    exact = lambda x, t: (
        293 + 40 * np.sin(np.pi * x / 0.02) * np.exp(-true * (np.pi / 0.02) ** 2 * t)
    )
    data = slab.sample(30, seed=1)
    data["T"] = exact(**data) + np.random.default_rng(0).normal(0, noise, 30)
    conditions = {
        "pde": mp.Condition(slab, lambda T, x, t, D: d(T, t) - D * d(T, x, 2)),
        "initial": mp.Condition(slab.face(t=0), lambda T, x: T - exact(x, 0)),
        "walls": mp.Condition(slab.boundary("x"), lambda T: T - 293),
        "sensors": mp.Observations(data),
    }
    return mp.Problem(slab, ["T"], conditions, unknowns={"D": guess}), {"D": true}


def radiating_ingot():
    return initial_value(7200.0, {"a": 1500.0}, lambda T: [-2e-13 * (T**4 - 300.0**4)])


def draining_tank():
    return initial_value(500.0, {"a": 0.04}, lambda h: [-6e-4 * np.sqrt(h)])


def logistic_growth():
    return initial_value(30.0, {"a": 100.0}, lambda n: [0.5 * n * (1 - n / 1e6)])


def epidemic():
    rates = lambda s, i, r: [-3e-7 * s * i, 3e-7 * s * i - 0.1 * i, 0.1 * i]
    return initial_value(160.0, {"a": 1e6 - 100, "b": 100.0, "c": 0.0}, rates)


def ringing_circuit():
    rates = lambda q, i: [i, -(20 * i + q / 1e-8) / 1e-3]
    return initial_value(1.2e-4, {"a": 5e-8, "b": 0.0}, rates)


def van_der_pol():
    return initial_value(15.0, {"a": 0.5, "b": 0.0}, lambda x, v: [v, 2 * (1 - x * x) * v - x])


def boundary_value(curvature, left, right):
    line = mp.Box(x=(0, 1))
    conditions = {
        "ode": mp.Condition(line, lambda u, x: d(u, x, 2) - curvature(u, d(u, x))),
        "ends": mp.Condition(line.boundary("x"), lambda u, x: u - left - (right - left) * x),
    }
    x = np.linspace(0, 1, 200)
    path = solve_bvp(
        lambda x, y: [y[1], curvature(*y)],
        lambda a, b: [a[0] - left, b[0] - right],
        x,
        np.stack([left + (right - left) * x, 0 * x + right - left]),
        tol=1e-9,
        max_nodes=10**5,
    )
    assert path.success
    return mp.Problem(line, ["u"], conditions), {"u": lambda x: path.sol(x)[0]}


def troesch():
    return boundary_value(lambda u, slope: 6 * np.sinh(6 * u), 0.0, 1.0)


def catalyst_pellet():
    return boundary_value(lambda u, slope: 4e-3 * u / (2e-6 + u) * 0.05, 5e-5, 1e-5)


def interior_layer():
    return boundary_value(lambda u, slope: 20 * u * (1 - slope), -1.0, 1.5)
