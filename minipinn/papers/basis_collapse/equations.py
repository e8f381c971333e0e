"""The tasks that have an equation as well as data. Residuals are in the scaled units."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.papers.basis_collapse.tasks import CURVES, Columns, Task, curve, grid
from minipinn.problems import datasets, spectral

Function = Callable[..., Any]
NU, DIFFUSIVITY, REYNOLDS = 0.01, 0.05, 100


def _known(task: Task, where: Columns, values: Columns) -> tuple[Columns, Function]:
    """The condition that the fields take these values at these points."""
    table, half = where | {f"known_{name}": values[name] for name in task.fields}, task.half
    if task.fields == ["u"]:
        return table, lambda u, known_u: (u - known_u) / half["u"]
    return table, lambda u, v, known_u, known_v: (
        (u - known_u) / half["u"],
        (v - known_v) / half["v"],
    )


# Sections 3 and 9: two dimensions and time. The paper gives no initial or boundary values.


def front(x: Any, y: Any, t: Any) -> Columns:
    """An exact travelling shock of u_t + u u_x + u u_y = ν Δu."""
    return {"u": (1 - np.tanh((x + y - t) / (4 * NU))) / 2}


def vector_front(x: Any, y: Any, t: Any) -> Columns:
    """An exact travelling shock of the vector Burgers equation."""
    step = (1 - np.tanh((4 * y - 4 * x - t) / (64 * NU))) / 8
    return {"u": 0.75 - step, "v": 0.75 + step}


def merging_fronts(x: Any, y: Any, t: Any) -> Columns:
    """Two shocks of the scalar equation, from 1 to 0.2 and on to −1, that merge at t = 0.5.

    It is exact by the Cole–Hopf transformation, and is no single tanh.
    """
    states = (1.0, 0.2, -1.0)
    return {"u": _blend(states, [c * (c * (t - 0.5) - x - y) for c in states])}


def meeting_fronts(x: Any, y: Any, t: Any) -> Columns:
    """Three shocks of the vector equation that meet at a moving point, by Cole–Hopf too."""
    states = ((1.0, 0.0), (-0.25, 0.75), (-0.25, -0.5))
    phases = [(u**2 + v**2) * t / 2 - u * x - v * y for u, v in states]
    return {name: _blend([c[n] for c in states], phases) for n, name in enumerate("uv")}


def _blend(values: Sequence[float], phases: Sequence[Any]) -> Any:
    """The mean of the values, with the weights exp(phase / 2ν)."""
    weights = [np.exp(phase / (2 * NU)) for phase in phases]
    return sum(c * w for c, w in zip(values, weights, strict=True)) / sum(weights)


def spots(second: float, x: Any, y: Any, t: Any) -> Columns:
    """Two Gaussian spots of heat, of heights 1 and `second`, that spread over the plane."""
    spread = 0.08 + 4 * DIFFUSIVITY * t
    spot = lambda at: 0.08 / spread * np.exp(-((x - at) ** 2 + y**2) / spread)
    return {"u": spot(-0.45) + second * spot(0.45)}


def _transport(w: Any, u: Any, v: Any, x: Any, y: Any, t: Any, diffusivity: float) -> Any:
    return d(w, t) + u * d(w, x) + v * d(w, y) - diffusivity * (d(w, x, 2) + d(w, y, 2))


def _in_a_cube(exact: Function, residual: Callable[[float], Function]) -> Task:
    def conditions(task: Task) -> dict[str, Any]:
        cube = mp.Box(x=(-1, 1), y=(-1, 1), t=(0, 1))
        edges = (cube.boundary("x", "y") | cube.face(t=0)).sample(8000, independent=True)
        edges = {name: edges[name] for name in task.inputs}
        return {
            "pde": (
                cube.sample(8000, seed=1, independent=True),
                residual(task.half["t"] / task.half["u"]),
            ),
            "edges": _known(task, edges, exact(**edges)),
        }

    points = grid(x=np.linspace(-1, 1, 48), y=np.linspace(-1, 1, 47), t=np.linspace(0, 1, 11))
    return Task(points | exact(**points), conditions)


def _scalar_burgers(unit: float) -> Function:
    return lambda u, x, y, t: unit * _transport(u, u, u, x, y, t, NU)


def _vector_burgers(unit: float) -> Function:
    return lambda u, v, x, y, t: [unit * _transport(w, u, v, x, y, t, NU) for w in (u, v)]


def _heat(unit: float) -> Function:
    return lambda u, x, y, t: unit * (d(u, t) - DIFFUSIVITY * (d(u, x, 2) + d(u, y, 2)))


# Section 10: one parabola, posed in several ways.


def parabola(x: Any, t: Any = 0) -> Any:
    return x**2 / 2 + 2 * x + t**2 / 2 + 2 * t + 1


def _parabola_on_a_line(form: str) -> Task:
    def conditions(task: Task) -> dict[str, Any]:
        line, origin, hx, hu = task.where(), {"x": np.zeros(1)}, task.half["x"], task.half["u"]
        value = _known(task, origin, {"u": np.ones(1)})
        return {
            "exact": {"exact": (line, lambda u, x: (u - parabola(x)) / hu)},
            "ode1": {"ode": (line, lambda u, x: (d(u, x) - x - 2) * hx / hu), "value": value},
            "ode2": {
                "ode": (line, lambda u, x: (d(u, x, 2) - 1) * hx**2 / hu),
                "value": value,
                "slope": (origin, lambda u, x: (d(u, x) - 2) * hx / hu),
            },
        }[form]

    x = np.linspace(-5, 5, 500)
    return Task({"x": x, "u": parabola(x)}, conditions)


def _parabola_on_a_square(form: str) -> Task:
    def conditions(task: Task) -> dict[str, Any]:
        x, t, u = task.data.values()
        inside, h, hu = task.where(), task.half["x"], task.half["u"]
        if form == "pde2":
            rows = (abs(x) == 4) | (abs(t) == 4)
            pde: Function = lambda u, x, t: (d(u, x, 2) + d(u, t, 2) - 2) * h**2 / hu
        else:
            rows = (abs(x) == 4) | (t == -4)
            pde = lambda u, x, t: (d(u, x) + d(u, t) - x - t - 4) * h / hu
        given = u + 16 * (t == -4) if form == "pde1-as-printed" else u  # +17 where +1 is right
        return {"pde": (inside, pde), "edges": _known(task, task.where(rows), {"u": given[rows]})}

    points = grid(x=np.linspace(-4, 4, 81), t=np.linspace(-4, 4, 81))
    return Task(points | {"u": parabola(**points)}, conditions)


# Table 4


def _periodic(solve: Callable[[], Columns], end: float, order: int, equation: Function) -> Task:
    """`equation(x, t, *fields)`, of this `order` in x, with period 2 · `end`."""

    def conditions(task: Task) -> dict[str, Any]:
        start, half = task.data["t"] == 0, task.half
        left = task.where(task.data["x"] == -end)  # the data's grid leaves out the right end

        def pde(x: Any, t: Any, *fields: Any) -> list[Any]:
            residuals = zip(equation(x, t, *fields), task.fields, strict=True)
            return [r * half["t"] / half[name] for r, name in residuals]

        def is_periodic(x: Any, t: Any, *fields: Any) -> list[Any]:
            scaled = [w / half[name] for w, name in zip(fields, task.fields, strict=True)]
            # Each derivative counts per unit of x, or the highest would drown the others.
            derivatives = [d(w, x, k) for w in scaled for k in range(order)]
            return [each - mp.at(each, x=-end) for each in derivatives]

        def by_name(f: Function) -> Function:
            if task.fields == ["u"]:
                return lambda x, t, u: f(x, t, u)
            return lambda x, t, u, v: f(x, t, u, v)

        return {
            "pde": (task.where(), by_name(pde)),
            "initial": _known(task, task.where(start), {n: c[start] for n, c in task.data.items()}),
            "periodic": (left | {"x": -left["x"]}, by_name(is_periodic)),
        }

    return Task(solve(), conditions)


def _advected(**factors: float) -> Function:
    """u_t + u u_x, and the derivatives in x that are named, such as xx=-0.1."""
    linear = lambda u, x: sum(c * d(u, x, len(order)) for order, c in factors.items())
    return lambda x, t, u: [d(u, t) + u * d(u, x) + linear(u, x)]


def _allen_cahn(x: Any, t: Any, u: Any) -> list[Any]:
    return [d(u, t) - 1e-4 * d(u, x, 2) + 5 * u**3 - 5 * u]


def _schrodinger(x: Any, t: Any, u: Any, v: Any) -> list[Any]:
    intensity = u**2 + v**2
    return [d(u, t) + d(v, x, 2) / 2 + intensity * v, d(v, t) - d(u, x, 2) / 2 - intensity * u]


def _modulus() -> Task:
    data = task("schrodinger").data
    return Task({"x": data["x"], "t": data["t"], "u": np.hypot(data["u"], data["v"])})


def _wake() -> Task:
    """The vorticity of Kovasznay's exact wake. As in Raissi's row, the velocity is given."""
    rate = REYNOLDS / 2 - np.hypot(REYNOLDS / 2, 2 * np.pi)

    def conditions(task: Task) -> dict[str, Any]:
        def pde(u: Any, x: Any, y: Any) -> Any:
            along = 1 - np.exp(rate * x) * np.cos(2 * np.pi * y)
            across = rate / (2 * np.pi) * np.exp(rate * x) * np.sin(2 * np.pi * y)
            carried = along * d(u, x) + across * d(u, y)
            return (
                (carried - (d(u, x, 2) + d(u, y, 2)) / REYNOLDS) * task.half["x"] / task.half["u"]
            )

        rows = abs(task.scaled(task.data, task.inputs)).max(axis=1) > 1 - 1e-9
        edges = _known(task, task.where(rows), {"u": task.data["u"][rows]})
        return {"pde": (task.where(), pde), "edges": edges}

    points = grid(x=np.linspace(-0.5, 1, 101), y=np.linspace(-0.5, 1.5, 201))
    wave = np.exp(rate * points["x"]) * np.sin(2 * np.pi * points["y"])
    return Task(points | {"u": (rate**2 / (2 * np.pi) - 2 * np.pi) * wave}, conditions)


BUILDERS: dict[str, Callable[[], Task]] = {
    **{name: partial(curve, name) for name in CURVES},
    "front": partial(_in_a_cube, front, _scalar_burgers),
    "vector-front": partial(_in_a_cube, vector_front, _vector_burgers),
    "merging-fronts": partial(_in_a_cube, merging_fronts, _scalar_burgers),
    "meeting-fronts": partial(_in_a_cube, meeting_fronts, _vector_burgers),
    "equal-spots": partial(_in_a_cube, partial(spots, 1.0), _heat),
    "unequal-spots": partial(_in_a_cube, partial(spots, 0.5), _heat),
    **{form: partial(_parabola_on_a_line, form) for form in ("exact", "ode1", "ode2")},
    **{form: partial(_parabola_on_a_square, form) for form in ("pde1", "pde1-as-printed", "pde2")},
    "allen-cahn": partial(_periodic, spectral.allen_cahn, 1, 2, _allen_cahn),
    "burgers": partial(_periodic, datasets.burgers_gaussian, 8, 2, _advected(xx=-0.1)),
    "burgers-sine": partial(_periodic, datasets.burgers_sine, 8, 2, _advected(xx=-0.1)),
    "kdv": partial(_periodic, datasets.kdv_sine, 20, 3, _advected(xxx=1)),
    "kuramoto-sivashinsky": partial(
        _periodic, datasets.kuramoto_sivashinsky, 10, 4, _advected(xx=1, xxxx=1)
    ),
    "navier-stokes-substitute": _wake,
    "schrodinger": partial(_periodic, datasets.schrodinger_soliton, 5, 2, _schrodinger),
    "schrodinger-modulus": _modulus,
}


@cache
def task(name: str) -> Task:
    return BUILDERS[name]()
