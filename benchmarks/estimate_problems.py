"""Problems with independent references, on which the error estimate is tried.

Each is a function that returns an `Example`. The references are formulas, or come from SciPy.
"""

import numpy as np
from numpy import cos, exp, pi, sin
from scipy.integrate import solve_bvp, solve_ivp
from scipy.special import airy, erf, j0

import minipinn as mp
from minipinn import Condition, at, d, problems
from minipinn.problems.example import Example

LINE, SQUARE = mp.Box(x=(0, 1)), mp.Box(x=(-1, 1), y=(-1, 1))
BUILT_IN = ["burgers", "oscillator", "poisson-plate", "heat", "wave", "beam", "kovasznay"]
BUILT_IN += [
    "schrodinger",
    "integro-differential",
    "burgers-viscosity",
    "lotka-volterra",
    "conductivity",
]
OWN = {}


def listed(function):
    OWN[function.__name__.replace("_", "-")] = function
    return function


def posed(domain, exact, *conditions, fields=None, **more):
    named = {f"condition {k}": Condition(*each) for k, each in enumerate(conditions)}
    exact = exact if isinstance(exact, dict) else {"u": exact}
    fields = fields or [name for name in exact if name not in domain.coordinates]
    return Example(mp.Problem(domain, fields, named, **more), exact, {})


def laplacian(u, *coordinates):
    return sum(d(u, x, 2) for x in coordinates)


def marched(rates, start, end, names):
    t = np.linspace(0, end, 2001)
    found = solve_ivp(rates, (0, end), start, "DOP853", t, rtol=1e-13, atol=1e-14).y
    return {"t": t} | dict(zip(names, found, strict=False))


@listed
def growth():
    time = mp.Box(t=(0, 16))
    return posed(
        time, lambda t: exp(t), (time, lambda u, t: d(u, t) - u), (time.face(t=0), lambda u: u - 1)
    )


@listed
def resonance_on_a_line():
    k2 = pi**2 * (1 - 1e-5)
    exact = lambda x: sin(pi * x) + sin(3 * pi * x)
    source = lambda x: (k2 - pi**2) * sin(pi * x) + (k2 - 9 * pi**2) * sin(3 * pi * x)
    return posed(
        LINE,
        exact,
        (LINE, lambda u, x: d(u, x, 2) + k2 * u - source(x)),
        (LINE.boundary("x"), lambda u: u),
    )


@listed
def boundary_layer():
    exact = lambda x: (exp(200 * (x - 1)) - exp(-200)) / (1 - exp(-200))
    return posed(
        LINE,
        exact,
        (LINE, lambda u, x: d(u, x, 2) / 200 - d(u, x)),
        (LINE.boundary("x"), lambda u, x: u - x),
    )


@listed
def narrow_source():
    width = 3e-4
    exact = lambda x: x + np.tanh((x - 0.6137) / width)
    source = lambda x: 1 + (1 - np.tanh((x - 0.6137) / width) ** 2) / width
    return posed(
        LINE, exact, (LINE, lambda u, x: d(u, x) - source(x)), (LINE.face(x=0), lambda u: u + 1)
    )


@listed
def jump_in_the_source():
    exact = lambda x: np.where(x < 0.4, 0, (x - 0.4) ** 2 / 2) - 0.18 * x
    return posed(
        LINE,
        exact,
        (LINE, lambda u, x: d(u, x, 2) - np.where(x < 0.4, 0, 1)),
        (LINE.boundary("x"), lambda u: u),
    )


@listed
def airy_function():
    line, exact = mp.Box(x=(-12, 2)), lambda x: airy(x)[0]
    ends = [(line.face(x=end), (lambda value: lambda u: u - value)(exact(end))) for end in (-12, 2)]
    return posed(line, exact, (line, lambda u, x: d(u, x, 2) - x * u), *ends)


@listed
def bessel_function():
    line = mp.Box(r=(0, 15))
    return posed(
        line,
        lambda r: j0(r),
        (line, lambda u, r: d(u, r, 2) + d(u, r) / r + u),
        (line.face(r=0), lambda u, r: (u - 1, d(u, r))),
    )


@listed
def pendulum():
    time, exact = mp.Box(t=(0, 12)), marched(lambda t, y: [y[1], -sin(y[0])], [2.5, 0], 12, ["u"])
    return posed(
        time,
        exact,
        (time, lambda u, t: d(u, t, 2) + sin(u)),
        (time.face(t=0), lambda u, t: (u - 2.5, d(u, t))),
    )


@listed
def lorenz():
    rates = lambda x, y, z: (10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z)
    time, exact = mp.Box(t=(0, 1.5)), marched(lambda t, s: rates(*s), [1, 1, 1], 1.5, "xyz")
    ode = lambda x, y, z, t: [d(s, t) - r for s, r in zip((x, y, z), rates(x, y, z), strict=True)]
    return posed(time, exact, (time, ode), (time.face(t=0), lambda x, y, z: (x - 1, y - 1, z - 1)))


@listed
def blasius():
    line, x = mp.Box(x=(0, 8)), np.linspace(0, 8, 2001)
    rates, ends = lambda x, y: [y[1], y[2], -y[0] * y[2] / 2], lambda a, b: [a[0], a[1], b[1] - 1]
    found = solve_bvp(rates, ends, x, [x, 1 + 0 * x, 0 * x], tol=1e-11, max_nodes=10**6).sol(x)[0]
    return posed(
        line,
        {"x": x, "u": found},
        (line, lambda u, x: d(u, x, 3) + u * d(u, x, 2) / 2),
        (line.face(x=0), lambda u, x: (u, d(u, x))),
        (line.face(x=8), lambda u, x: d(u, x) - 1),
    )


@listed
def pantograph():
    time = mp.Box(t=(0, 2))
    ode = lambda u, t: d(u, t) - u / 2 - exp(t / 2) * at(u, t=t / 2) / 2
    return posed(time, lambda t: exp(t), (time, ode), (time.face(t=0), lambda u: u - 1))


@listed
def fredholm():
    equation = lambda u, x: (
        u - sin(pi * x) + x / pi - x * mp.integral(lambda s: s * at(u, x=s), 0, 1, 12)
    )
    return posed(LINE, lambda x: sin(pi * x), (LINE, equation))


@listed
def eigenvalue():
    start = LINE.face(x=0), lambda u, x: (u, d(u, x) - pi)
    ode, end = (LINE, lambda u, x, k: d(u, x, 2) + k * u), (LINE.face(x=1), lambda u: u)
    return posed(LINE, lambda x: sin(pi * x), ode, start, end, unknowns={"k": 8.0})


@listed
def two_materials():
    left, right, joint = mp.Box(x=(0, 0.5)), mp.Box(x=(0.5, 1)), mp.Points(x=[0.5])
    x = np.linspace(0, 1, 2001)
    exact = {
        "x": x,
        "u": np.where(x <= 0.5, sin(pi * x), np.nan),
        "v": np.where(x >= 0.5, 0.9 + sin(pi * x) / 10, np.nan),
    }
    return posed(
        LINE,
        exact,
        (left, lambda u, x: d(u, x, 2) + pi**2 * sin(pi * x)),
        (right, lambda v, x: 10 * d(v, x, 2) + pi**2 * sin(pi * x)),
        (joint, lambda u, v, x: (u - v, d(u, x) - 10 * d(v, x))),
        (LINE.face(x=0), lambda u: u),
        (LINE.face(x=1), lambda v: v - 0.9),
    )


@listed
def poisson():
    exact = lambda x, y: sin(pi * x) * sin(2 * pi * y)
    return posed(
        SQUARE,
        exact,
        (SQUARE, lambda u, x, y: laplacian(u, x, y) + 5 * pi**2 * exact(x, y)),
        (SQUARE.boundary("x", "y"), lambda u: u),
    )


@listed
def hard_constraint():
    exact = lambda x, y: sin(pi * x) * sin(pi * y)
    pde = SQUARE, lambda u, x, y: laplacian(u, x, y) + 2 * pi**2 * exact(x, y)
    return posed(
        SQUARE,
        exact,
        pde,
        fields=["n"],
        definitions={"u": lambda n, x, y: (1 - x**2) * (1 - y**2) * n},
    )


@listed
def resonance_in_a_square():
    k2, slow, fast = (
        pi**2 / 2 * (1 - 1e-5),
        lambda x, y: cos(pi * x / 2) * cos(pi * y / 2),
        lambda x, y: sin(pi * x) * sin(pi * y),
    )
    source = lambda x, y: (k2 - pi**2 / 2) * slow(x, y) + (k2 - 2 * pi**2) * fast(x, y)
    pde = SQUARE, lambda u, x, y: laplacian(u, x, y) + k2 * u - source(x, y)
    return posed(
        SQUARE, lambda x, y: slow(x, y) + fast(x, y), pde, (SQUARE.boundary("x", "y"), lambda u: u)
    )


@listed
def helmholtz():
    exact = lambda x, y: sin(2 * pi * x) * sin(5 * pi * y)
    pde = SQUARE, lambda u, x, y: laplacian(u, x, y) + u - (1 - 29 * pi**2) * exact(x, y)
    return posed(SQUARE, exact, pde, (SQUARE.boundary("x", "y"), lambda u: u))


@listed
def liouville_on_a_disc():
    disc, exact = mp.Ball(1, x=0, y=0), lambda x, y: 2 * np.log(1.25 / (1 + (x**2 + y**2) / 4))
    return posed(
        disc,
        exact,
        (disc, lambda u, x, y: laplacian(u, x, y) + 1.28 * exp(u)),
        (disc.boundary("x", "y"), lambda u: u),
    )


@listed
def l_shape():
    shape = SQUARE - mp.Box(x=(0, 1), y=(-1, 0))
    exact = lambda x, y: (
        np.hypot(x, y) ** (2 / 3) * sin(2 / 3 * (np.arctan2(-x - y, y - x) + 3 * pi / 4))
    )
    return posed(
        shape,
        exact,
        (shape, lambda u, x, y: laplacian(u, x, y)),
        (shape.boundary("x", "y"), lambda u, x, y: u - exact(x, y)),
    )


@listed
def torsion():
    def exact(x, y):
        k = pi / 2 * np.arange(1, 4000, 2)[:, None]
        ratio = exp(k * (abs(y) - 1)) * (1 + exp(-2 * k * abs(y))) / (1 + exp(-2 * k))
        return (1 - x**2) / 2 - np.sum(2 * sin(k) / k**3 * cos(k * x) * ratio, axis=0)

    pde = SQUARE, lambda u, x, y: laplacian(u, x, y) + 1
    return posed(SQUARE, exact, pde, (SQUARE.boundary("x", "y"), lambda u: u))


@listed
def hot_edge():
    """The boundary values jump at two corners."""
    plate = mp.Box(x=(0, 1), y=(0, 1))
    angle = lambda x, y: 2 / pi * np.arctan2(sin(pi * x), np.sinh(pi * y))
    exact = lambda x, y: sum(angle(x, 2 * n + y) - angle(x, 2 * n + 2 - y) for n in range(8))
    cold = plate.boundary("x") | plate.face(y=1)
    pde = plate, lambda u, x, y: laplacian(u, x, y)
    return posed(plate, exact, pde, (plate.face(y=0), lambda u: u - 1), (cold, lambda u: u))


@listed
def quenched_rod():
    """The initial and boundary values disagree."""
    rod = mp.Box(x=(0, 1), t=(0, 1))
    step = lambda x, t: erf(x / np.sqrt(0.4 * t + 1e-300))
    exact = lambda x, t: (
        sum((-1) ** n * (step(x + n, t) + step(n + 1 - x, t) - 2) for n in range(8)) + 1
    )
    pde = rod, lambda u, x, t: d(u, t) - 0.1 * d(u, x, 2)
    return posed(
        rod, exact, pde, (rod.face(t=0), lambda u: u - 1), (rod.boundary("x"), lambda u: u)
    )


@listed
def clamped_plate():
    exact = lambda x, y: (1 - x**2) ** 2 * (1 - y**2) ** 2 * exp(x)
    bilaplacian = lambda u, x, y: laplacian(laplacian(u, x, y), x, y)
    pde = SQUARE, lambda u, x, y: bilaplacian(u, x, y) - bilaplacian(exact(x, y), x, y)
    return posed(
        SQUARE, exact, pde, (SQUARE.boundary("x", "y"), lambda u, normal: (u, d(u, normal)))
    )


@listed
def slender_cantilever():
    """Timoshenko and Goodier's solution in plane stress, for steel 25 times as long as deep."""
    depth, young, nu, load = 0.04, 210e9, 0.3, 6400.0
    beam, moment = mp.Box(x=(0, 1), y=(-depth / 2, depth / 2)), depth**3 / 12
    c = load / (6 * young * moment)
    exact = {
        "u": lambda x, y: -c * y * ((6 - 3 * x) * x + (2 + nu) * (y**2 - depth**2 / 4)),
        "v": lambda x, y: (
            c * (3 * nu * y**2 * (1 - x) + (4 + 5 * nu) * depth**2 * x / 4 + (3 - x) * x**2)
        ),
    }
    stresses = {
        "sxx": lambda u, v, x, y: young / (1 - nu**2) * (d(u, x) + nu * d(v, y)),
        "syy": lambda u, v, x, y: young / (1 - nu**2) * (d(v, y) + nu * d(u, x)),
        "sxy": lambda u, v, x, y: young / (2 + 2 * nu) * (d(u, y) + d(v, x)),
    }
    return posed(
        beam,
        exact,
        (beam, lambda sxx, syy, sxy, x, y: (d(sxx, x) + d(sxy, y), d(sxy, x) + d(syy, y))),
        (beam.face(x=0), lambda u, v, y: (u - exact["u"](0, y), v - exact["v"](0, y))),
        (beam.boundary("y"), lambda syy, sxy: (syy, sxy)),
        (
            beam.face(x=1),
            lambda sxx, sxy, y: (sxx, sxy - load / (2 * moment) * (depth**2 / 4 - y**2)),
        ),
        definitions=stresses,
    )


@listed
def advection_on_a_ring():
    ring, exact = (
        mp.Box(x=(0, 2 * pi), t=(0, 1)).periodic("x"),
        lambda x, t: exp(sin(x - 10 * t)),
    )
    return posed(
        ring,
        exact,
        (ring, lambda u, x, t: d(u, t) + 10 * d(u, x)),
        (ring.face(t=0), lambda u, x: u - exact(x, 0)),
    )


@listed
def ends_joined_by_at():
    rod, exact = (
        mp.Box(x=(0, 1), t=(0, 1)),
        lambda x, t: 1 + exp(-0.2 * pi**2 * t) * sin(2 * pi * x + 1),
    )
    return posed(
        rod,
        exact,
        (rod, lambda u, x, t: d(u, t) - 0.05 * d(u, x, 2)),
        (rod.face(t=0), lambda u, x: u - exact(x, 0)),
        (rod.face(x=0), lambda u, x: (u - at(u, x=1), d(u, x) - at(d(u, x), x=1))),
    )


@listed
def two_modes_of_a_string():
    string = mp.Box(x=(0, 1), t=(0, 1))
    exact = lambda x, t: sin(pi * x) * cos(2 * pi * t) + sin(4 * pi * x) * cos(8 * pi * t) / 2
    return posed(
        string,
        exact,
        (string, lambda u, x, t: d(u, t, 2) - 4 * d(u, x, 2)),
        (string.boundary("x"), lambda u: u),
        (string.face(t=0), lambda u, x, t: (u - exact(x, 0), d(u, t))),
    )


@listed
def fisher_front():
    strip, exact = mp.Box(x=(-4, 6), t=(0, 1)), lambda x, t: (1 + exp(x - 5 * t)) ** -2.0
    given = strip.boundary("x") | strip.face(t=0), lambda u, x, t: u - exact(x, t)
    return posed(
        strip, exact, (strip, lambda u, x, t: d(u, t) - d(u, x, 2) - 6 * u * (1 - u)), given
    )


@listed
def poisson_in_a_cube():
    cube, exact = (
        mp.Box(x=(0, 1), y=(0, 1), z=(0, 1)),
        lambda x, y, z: sin(pi * x) * sin(pi * y) * sin(pi * z),
    )
    pde = cube, lambda u, x, y, z: laplacian(u, x, y, z) + 3 * pi**2 * exact(x, y, z)
    return posed(cube, exact, pde, (cube.boundary("x", "y", "z"), lambda u: u))


@listed
def cooling_disc():
    disc, exact = (
        mp.Ball(1, x=0, y=0) * mp.Box(t=(0, 1)),
        lambda x, y, t: exp(-(x**2 + y**2) / (1 + t)) / (1 + t),
    )
    given = lambda u, x, y, t: u - exact(x, y, t)
    return posed(
        disc,
        exact,
        (disc, lambda u, x, y, t: d(u, t) - laplacian(u, x, y) / 4),
        (disc.boundary("x", "y"), given),
        (disc.face(t=0), given),
    )


NAMES = [*OWN, *BUILT_IN]


def get(name):
    return OWN[name]() if name in OWN else problems.get(name)
