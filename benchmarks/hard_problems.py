"""Hard problems as a user would type them, each with a reference that `solve` never sees."""

import numpy as np
from scipy import integrate, optimize, sparse

import minipinn as mp
from minipinn import d, problems
from minipinn.problems import spectral
from minipinn.problems.example import Example

PI = np.pi


def posed(domain, equation, exact, fields=("u",), **others):
    """Each other condition is a region and a function."""
    conditions = {name: mp.Condition(*each) for name, each in others.items()}
    problem = mp.Problem(domain, fields, {"equation": mp.Condition(domain, equation)} | conditions)
    return Example(problem, exact, {})


def two_modes():
    string = mp.Box(x=(0, 1), t=(0, 1))
    mode = lambda n, x, t: np.sin(n * PI * x) * np.cos(2 * n * PI * t)
    exact = lambda x, t: mode(1, x, t) + mode(4, x, t) / 2
    return posed(
        string, lambda u, x, t: d(u, t, 2) - 4 * d(u, x, 2), {"u": exact},
        initial=(string.face(t=0), lambda u, x, t: (u - exact(x, 0), d(u, t))),
        ends=(string.boundary("x"), lambda u: u),
    )  # fmt: skip


def helmholtz():
    square = mp.Box(x=(-1, 1), y=(-1, 1))
    exact = lambda x, y: np.sin(6 * PI * x) * np.sin(8 * PI * y)
    equation = lambda u, x, y: mp.laplacian(u, x, y) + u - (1 - 100 * PI**2) * exact(x, y)
    return posed(square, equation, {"u": exact}, edge=(square.boundary("x", "y"), lambda u: u))


def kuramoto_sivashinsky():
    ring, t = mp.Box(x=(-10, 10), t=(0, 50)).periodic("x"), np.linspace(0, 50, 251)
    x, k = np.linspace(-10, 10, 256, endpoint=False), np.fft.rfftfreq(256, 20 / 256) * 2 * PI
    first = lambda x: -np.sin(PI * x / 10)

    def rate(t, u):
        spectrum = (k**2 - k**4) * np.fft.rfft(u) - 0.5j * k * np.fft.rfft(u**2)
        return np.fft.irfft(spectrum * (k < 12))

    u = integrate.solve_ivp(rate, (0, 50), first(x), "LSODA", t, rtol=1e-11, atol=1e-13).y.T
    equation = lambda u, x, t: d(u, t) + u * d(u, x) + d(u, x, 2) + d(u, x, 4)
    initial = ring.face(t=0), lambda u, x: u - first(x)
    return posed(ring, equation, spectral.on_grid(x, t, u=u), initial=initial)


def cantilever():
    """Steel in plane stress, 25 times as long as deep. The solution is Timoshenko's."""
    young, nu, depth, load = 210e9, 0.3, 0.04, 6400.0
    beam, moment = mp.Box(x=(0, 1), y=(-depth / 2, depth / 2)), depth**3 / 12
    unit, shear = load / (6 * young * moment), lambda y: depth**2 / 4 - y**2
    along = lambda x, y: -unit * y * (3 * x * (2 - x) - (2 + nu) * shear(y))
    across = lambda x, y: (
        unit * (3 * nu * y**2 * (1 - x) + (1 + 1.25 * nu) * depth**2 * x + (3 - x) * x**2)
    )
    sxx = lambda u, v, x, y: young / (1 - nu**2) * (d(u, x) + nu * d(v, y))
    syy = lambda u, v, x, y: sxx(v, u, y, x)
    sxy = lambda u, v, x, y: young / (2 + 2 * nu) * (d(u, y) + d(v, x))

    def balance(u, v, x, y):
        a, b, c = (s(u, v, x, y) for s in (sxx, sxy, syy))
        return d(a, x) + d(b, y), d(b, x) + d(c, y)

    tip = lambda u, v, x, y: (sxx(u, v, x, y), sxy(u, v, x, y) - load * shear(y) / (2 * moment))
    return posed(
        beam, balance, {"u": along, "v": across}, ["u", "v"],
        root=(beam.face(x=0), lambda u, v, y: (u - along(0, y), v - across(0, y))),
        free=(beam.boundary("y"), lambda u, v, x, y: (syy(u, v, x, y), sxy(u, v, x, y))),
        tip=(beam.face(x=1), tip),
    )  # fmt: skip


def multiscale_heat():
    slab = mp.Box(x=(0, 1), y=(0, 1), t=(0, 5))
    exact = lambda x, y, t: np.sin(20 * PI * x) * np.sin(PI * y) * np.exp(-1.0016 * t)
    equation = lambda u, x, y, t: d(u, t) - (d(u, x, 2) / 500**2 + d(u, y, 2)) / PI**2
    return posed(
        slab, equation, {"u": exact},
        initial=(slab.face(t=0), lambda u, x, y: u - exact(x, y, 0)),
        edge=(slab.boundary("x", "y"), lambda u: u),
    )  # fmt: skip


def l_shape():
    """The reference is finite differences, extrapolated with the corner's exponent of 4/3."""

    def differences(n):
        x, y = np.mgrid[1 - n : n, 1 - n : n].reshape(2, -1)
        inside = np.minimum(x, y) < 0
        line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (2 * n - 1,) * 2) * n**2
        matrix = sparse.kronsum(line, line, "csr")[inside][:, inside]
        u = sparse.linalg.spsolve(matrix.tocsc(), np.ones(inside.sum()), "MMD_AT_PLUS_A")
        shared = (x[inside] % (n // 40) == 0) & (y[inside] % (n // 40) == 0)
        return x[inside][shared] / n, y[inside][shared] / n, u[shared]

    (x, y, coarse), (_, _, fine) = differences(80), differences(160)
    exact = {"x": x, "y": y, "u": fine + (fine - coarse) / (2 ** (4 / 3) - 1)}
    ell = mp.Polygon(x=[-1, 1, 1, 0, 0, -1], y=[-1, -1, 0, 0, 1, 1])
    edge = ell.boundary("x", "y"), lambda u: u
    return posed(ell, lambda u, x, y: mp.laplacian(u, x, y) + 1, exact, edge=edge)


def ode(rates, first, end):
    """Up to three fields, against Radau's method. `rates` takes the time and then the fields."""
    time, t, names = mp.Box(t=(0, end)), np.linspace(0, end, 1601), list(first)
    slopes = lambda t, y: rates(t, *y)
    y = integrate.solve_ivp(
        slopes, (0, end), [*first.values()], "Radau", t, rtol=1e-12, atol=1e-14
    ).y
    equation = lambda t, y: tuple(d(y, t)[:, k] - r for k, r in enumerate(rates(t, *y.T)))
    conditions = {
        "equation": mp.Condition(time, equation),
        "initial": mp.Condition(time.face(t=0), lambda y: y - np.array([*first.values()])),
    }
    definitions = {name: lambda y, k=k: y[:, k] for k, name in enumerate(names)}
    problem = mp.Problem(
        time, ["y"], conditions, vectors={"y": len(names)}, definitions=definitions
    )
    return Example(problem, {"t": t, **dict(zip(names, y, strict=True))}, {})


def reactor():
    def rates(t, c, T):
        reaction = 5e10 * np.exp(-8600 / T) * c
        return 1 - c - reaction, 975 - 3 * T + 190 * reaction

    return ode(rates, {"c": 0.9, "T": 320.0}, 8)


def dam_break():
    """The reference is Stoker's solution for the depth, at the last time."""
    g, reach, x = 9.81, mp.Box(x=(-50, 50), t=(0, 6)), np.linspace(-50, 50, 1001)
    speed = lambda h: 2 * (np.sqrt(2 * g) - np.sqrt(g * h))
    middle = optimize.brentq(lambda h: speed(h) - (h - 0.5) * np.sqrt(g * (h + 0.5) / h), 0.5, 2)
    fan = np.clip((2 * np.sqrt(2 * g) - x / 6).clip(0) ** 2 / (9 * g), middle, 2)
    depth = np.where(x / 6 < middle * speed(middle) / (middle - 0.5), fan, 0.5)
    balance = lambda h, q, x, t: (d(h, t) + d(q, x), d(q, t) + d(q**2 / h + g * h**2 / 2, x))
    still = lambda h, q, x: (h - np.where(x < 0, 2, 0.5), q)
    return posed(
        reach, balance, {"x": x, "t": 6 + 0 * x, "h": depth}, ["h", "q"],
        initial=(reach.face(t=0), still), ends=(reach.boundary("x"), still),
    )  # fmt: skip


def lorenz():
    rates = lambda t, a, b, c: (10 * (b - a), a * (28 - c) - b, a * b - 8 * c / 3)
    return ode(rates, {"a": 1.0, "b": 1.0, "c": 20.0}, 12)


def robertson():
    def rates(t, a, b, c):
        back, onward = 1e4 * b * c - 0.04 * a, 3e7 * b**2
        return back, -back - onward, onward

    return ode(rates, {"a": 1.0, "b": 0.0, "c": 0.0}, 100)


def flash():
    """A pulse of heat on one face of a steel plate. The reference is its Fourier series."""
    plate, k, c = mp.Box(x=(0, 0.01), t=(0, 30)), 16, 3.9e6
    waves = 100 * PI * np.arange(1, 1500)
    rates = k / c * waves**2

    def switched_on(x, t):
        t = np.maximum(t, 0)[:, None]
        return (
            1e8
            / c
            * (t[:, 0] - 2 * np.sum(np.cos(waves * x[:, None]) * np.expm1(-rates * t) / rates, 1))
        )

    flux = lambda t: np.where((t > 2) & (t < 2.5), 1e6, 0)
    return posed(
        plate, lambda u, x, t: c * d(u, t) - k * d(u, x, 2),
        {"u": lambda x, t: switched_on(x, t - 2) - switched_on(x, t - 2.5)},
        initial=(plate.face(t=0), lambda u: u), back=(plate.face(x=0.01), lambda u, x: d(u, x)),
        front=(plate.face(x=0), lambda u, x, t: k * d(u, x) + flux(t)),
    )  # fmt: skip


def week_of_doses():
    times, t = np.arange(8, 168, 8.0), np.linspace(0.01, 168, 1000)
    week, since = mp.Box(t=(0, 168)), np.subtract.outer(t, np.append(0, times))
    gut, blood = (np.sum(500 * np.exp(-k * abs(since)) * (since > 0), 1) for k in (1.5, 0.17))
    given = lambda: sum(500 * mp.delta(t=each) for each in times)
    return posed(
        week, lambda A, c, t: (d(A, t) + 1.5 * A - given(), d(c, t) - 1.5 * A + 0.17 * c),
        {"t": t, "A": gut, "c": 1.5 / 1.33 * (blood - gut)}, ["A", "c"],
        initial=(week.face(t=0), lambda A, c: (A - 500, c)),
    )  # fmt: skip


def brusselator():
    """Two chemicals that oscillate and diffuse on a ring. The reference is a Fourier method."""
    ring, t = mp.Box(x=(0, 1), t=(0, 10)).periodic("x"), np.linspace(0, 10, 101)
    x, k = np.arange(128) / 128, 2 * PI * np.arange(65)
    reactions = lambda u, v: (1 + u**2 * v - 4 * u, 3 * u - u**2 * v)
    first = lambda x: (1 + np.sin(2 * PI * x), 3 + 0 * x)

    def rate(t, y):
        y = y.reshape(2, -1)
        return np.ravel(reactions(*y) + np.fft.irfft(-0.002 * k**2 * np.fft.rfft(y)))

    y = integrate.solve_ivp(
        rate, (0, 10), np.ravel(first(x)), "DOP853", t, rtol=1e-11, atol=1e-12
    ).y
    balance = lambda u, v, x, t: tuple(
        d(w, t) - 0.002 * d(w, x, 2) - r for w, r in zip((u, v), reactions(u, v), strict=True)
    )
    initial = ring.face(t=0), lambda u, v, x: (u - first(x)[0], v - first(x)[1])
    exact = spectral.on_grid(x, t, u=y[:128].T, v=y[128:].T)
    return posed(ring, balance, exact, ["u", "v"], initial=initial)


def kepler():
    """Ten orbits of eccentricity 0.7, against Kepler's equation."""
    time, t, e = mp.Box(t=(0, 20 * PI)), np.linspace(0, 20 * PI, 2001), 0.7
    anomaly = optimize.newton(
        lambda E: E - e * np.sin(E) - t, t + e * np.sin(t), maxiter=200, tol=1e-12
    )
    exact = {"t": t, "a": np.cos(anomaly) - e, "b": np.sqrt(1 - e**2) * np.sin(anomaly)}
    gravity = lambda a, b, t: tuple(d(z, t, 2) + z / (a**2 + b**2) ** 1.5 for z in (a, b))
    first = lambda a, b, t: (a - 1 + e, b, d(a, t), d(b, t) - np.sqrt((1 + e) / (1 - e)))
    return posed(time, gravity, exact, ["a", "b"], initial=(time.face(t=0), first))


def boundary_layers():
    """Convection at a Péclet number of 500, with a layer along two sides."""
    square, layer = mp.Box(x=(0, 1), y=(0, 1)), lambda z: z - np.exp(500 * (z - 1))
    equation = lambda u, x, y: d(u, x) + d(u, y) - mp.laplacian(u, x, y) / 500 - layer(x) - layer(y)
    edge = square.boundary("x", "y"), lambda u: u
    return posed(square, equation, {"u": lambda x, y: layer(x) * layer(y)}, edge=edge)


def soliton():
    """A breather of the sine-Gordon equation, through five periods."""
    line = mp.Box(x=(-20, 20), t=(0, 40))
    exact = lambda x, t: 4 * np.arctan(0.75 * np.cos(0.8 * t) / np.cosh(0.6 * x))
    return posed(
        line, lambda u, x, t: d(u, t, 2) - d(u, x, 2) + np.sin(u), {"u": exact},
        initial=(line.face(t=0), lambda u, x, t: (u - exact(x, 0), d(u, t))),
        ends=(line.boundary("x"), lambda u, x, t: u - exact(x, t)),
    )  # fmt: skip


def porous_medium():
    """Barenblatt's solution, which has a corner at each of its two moving fronts."""
    line = mp.Box(x=(-6, 6), t=(1, 4))
    exact = lambda x, t: np.maximum(1 - x**2 / (12 * t ** (2 / 3)), 0) / t ** (1 / 3)
    return posed(
        line, lambda u, x, t: d(u, t) - d(u**2, x, 2), {"u": exact},
        initial=(line.face(t=1), lambda u, x: u - exact(x, 1)),
        ends=(line.boundary("x"), lambda u: u),
    )  # fmt: skip


def room():
    """Helmholtz's equation in a box, with several waves along each of three axes."""
    cube = mp.Box(x=(0, 1), y=(0, 1), z=(0, 1))
    exact = lambda x, y, z: np.sin(4 * PI * x) * np.sin(3 * PI * y) * np.sin(2 * PI * z)
    equation = lambda u, x, y, z: (
        mp.laplacian(u, x, y, z) + 50 * u + (29 * PI**2 - 50) * exact(x, y, z)
    )
    return posed(cube, equation, {"u": exact}, walls=(cube.boundary("x", "y", "z"), lambda u: u))


def get(name):
    return problems.get(name) if name in problems.NAMES else globals()[name.replace("-", "_")]()
