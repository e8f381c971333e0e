"""Classical solutions of periodic problems: Fourier series in space, and ETDRK4 in time.

Each solver returns columns of coordinates and fields, in which x varies fastest and t slowest.
"""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.fft import fftfreq, irfft, irfft2, rfft, rfft2, rfftfreq

from minipinn.regions.columns import Columns

Function = Callable[[np.ndarray], np.ndarray]


def etdrk4(
    linear: np.ndarray, nonlinear: Function, start: np.ndarray, times: np.ndarray, max_step: float
) -> np.ndarray:
    """Solve v′ = linear · v + nonlinear(v), for v at each of the evenly spaced `times`.

    This is Cox and Matthews's fourth-order method. It integrates the linear part exactly, so the
    stiff terms of a PDE, which are diagonal in Fourier space, set no limit on the step.

    >>> logistic = etdrk4(np.ones(1), lambda v: -v * v, np.full(1, 0.5), np.arange(2.0), 0.01)
    >>> print(round(logistic[-1, 0].real, 6), round(1 / (1 + np.exp(-1)), 6))
    0.731059 0.731059
    """
    count = int(np.ceil((times[1] - times[0]) / max_step - 1e-9))
    h = (times[1] - times[0]) / count
    whole, half = np.exp(h * linear), np.exp(h * linear / 2)
    # The weights cancel badly near z = 0, so take each as its mean on a circle around z.
    z = h * linear[..., None] + np.exp(2j * np.pi * (np.arange(32) + 0.5) / 32)
    midway = h * np.mean((np.exp(z / 2) - 1) / z, axis=-1)
    first = h * np.mean((-4 - z + np.exp(z) * (4 - 3 * z + z**2)) / z**3, axis=-1)
    middle = h * np.mean((4 + 2 * z + np.exp(z) * (2 * z - 4)) / z**3, axis=-1)
    last = h * np.mean((-4 - 3 * z - z**2 + np.exp(z) * (4 - z)) / z**3, axis=-1)

    v, rows = start, [start]
    for _ in times[1:]:
        for _ in range(count):
            at_v = nonlinear(v)
            at_a = nonlinear(a := half * v + midway * at_v)
            at_b = nonlinear(half * v + midway * at_a)
            at_c = nonlinear(half * a + midway * (2 * at_b - at_v))
            v = whole * v + first * at_v + middle * (at_a + at_b) + last * at_c
        rows.append(v)
    return np.array(rows)


def periodic_line(
    initial: Function,
    ends: tuple[float, float],
    points: int,
    times: np.ndarray,
    max_step: float,
    *,
    derivatives: Mapping[int, float],
    flux: Function | None = None,
    reaction: Function | None = None,
) -> np.ndarray:
    """Solve u_t = Σₙ derivatives[n] ∂ⁿu/∂xⁿ − ∂flux(u)/∂x + reaction(u); shape (times, points).

    The points are evenly spaced between the ends, and leave out the second, which is the first.

    >>> heat = periodic_line(np.cos, (0, 2 * np.pi), 8, np.arange(2.0), 1, derivatives={2: 1})
    >>> print(round(heat[1, 0], 6), round(np.exp(-1), 6))
    0.367879 0.367879
    """
    x = np.linspace(*ends, points, endpoint=False)
    ik = 2j * np.pi * rfftfreq(points, x[1] - x[0])

    def nonlinear(v: np.ndarray) -> np.ndarray:
        u = irfft(v, points)
        return (rfft(reaction(u)) if reaction else 0 * v) - (ik * rfft(flux(u)) if flux else 0)

    linear = np.sum([factor * ik**order for order, factor in derivatives.items()], axis=0)
    return irfft(etdrk4(linear, nonlinear, rfft(initial(x)), times, max_step), points)


def on_grid(x: np.ndarray, t: np.ndarray, **fields: np.ndarray) -> Columns:
    """Columns from fields of shape (len(t), len(x))."""
    grid = {"x": np.tile(x, len(t)), "t": np.repeat(t, len(x))}
    return grid | {name: values.ravel() for name, values in fields.items()}


def _with_both_ends(u: np.ndarray) -> Columns:
    x, t = np.linspace(-1, 1, u.shape[1] + 1), np.linspace(0, 1, len(u))
    return on_grid(x, t, u=np.hstack([u, u[:, :1]]))


def allen_cahn(refinement: int = 8, max_step: float = 2.5e-3) -> Columns:
    """u_t = 10⁻⁴ u_xx + 5u − 5u³ from x² cos πx, at 201 times and 512 points of [−1, 1].

    The start has a kink where the ends meet, so a Fourier series converges slowly: it is solved
    on `refinement` times as many points.
    """
    u = periodic_line(
        lambda x: x**2 * np.cos(np.pi * x),
        (-1, 1),
        511 * refinement,
        np.linspace(0, 1, 201),
        max_step,
        derivatives={0: 5, 2: 1e-4},
        reaction=lambda u: -5 * u * u * u,
    )
    return _with_both_ends(u[:, ::refinement])


def kdv(dispersion: float = 0.022**2, refinement: int = 1, max_step: float = 2.5e-4) -> Columns:
    """u_t + u u_x + dispersion · u_xxx = 0 from cos πx, at 201 times and 512 points of [−1, 1]."""
    u = periodic_line(
        lambda x: np.cos(np.pi * x),
        (-1, 1),
        511 * refinement,
        np.linspace(0, 1, 201),
        max_step,
        derivatives={3: -dispersion},
        flux=lambda u: u * u / 2,
    )
    return _with_both_ends(u[:, ::refinement])


def gray_scott_start(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A dip in u, and a little way off, a spot of v."""
    dip = np.exp(-10 * ((x + 0.05) ** 2 + (y + 0.02) ** 2))
    return 1 - dip, np.exp(-10 * ((x - 0.05) ** 2 + (y - 0.02) ** 2))


def gray_scott(
    points: int = 100, end: float = 2.0, frames: int = 21, max_step: float = 1e-3
) -> Columns:
    """u_t = 0.2 Δu + 40(1 − u) − 1000uv² and v_t = 0.1 Δv − 100v + 1000uv², on [−1, 1)².

    The grid has `points` points each way, and `frames` times from 0 to `end`.
    """
    line, times = np.linspace(-1, 1, points, endpoint=False), np.linspace(0, end, frames)
    t, y, x = np.meshgrid(times, line, line, indexing="ij")
    squares = (np.pi * points) ** 2 * (fftfreq(points)[:, None] ** 2 + rfftfreq(points) ** 2)
    linear = np.array([-0.2 * squares - 40, -0.1 * squares - 100])
    feed = rfft2(np.full((points, points), 40.0))

    def nonlinear(spectra: np.ndarray) -> np.ndarray:
        u, v = irfft2(spectra, (points, points))
        reaction = rfft2(1000 * u * v * v)
        return np.array([feed - reaction, reaction])

    start = rfft2(np.array(gray_scott_start(x[0], y[0])))
    fields = irfft2(etdrk4(linear, nonlinear, start, times, max_step), (points, points))
    columns = {"x": x, "y": y, "t": t, "u": fields[:, 0], "v": fields[:, 1]}
    return {name: values.ravel() for name, values in columns.items()}
