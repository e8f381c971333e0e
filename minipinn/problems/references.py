"""Classical solvers, for problems with no closed form. They know nothing of networks."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike


def cole_hopf(xs: ArrayLike, ts: ArrayLike, nu: float) -> dict[str, np.ndarray]:
    """Solve u_t + u u_x = ν u_xx from u(x, 0) = −sin πx, at each of `xs` for each of `ts`.

    The Cole–Hopf substitution turns this into the heat equation, whose solution makes u a
    weighted mean of its initial values. With y = x − √(4νt) z,

        u = −∫ sin(πy) G dz / ∫ G dz,      G = exp(−z² − cos(πy) / (2πν)).

    The result is the columns x, t and u, in which x varies fastest.

    >>> cole_hopf([-0.5, 0.5], [0, 1], nu=0.01 / np.pi)["u"].round(4)
    array([ 1.    , -1.    ,  0.3762, -0.3762])
    """
    xs, ts = (np.ravel(values).astype(float) for values in (xs, ts))
    if not nu > 0 or not np.all(ts >= 0):
        raise ValueError("cole_hopf needs a positive viscosity, and times that are not negative")
    # The cosine can raise log G by 1/(πν) at most, so beyond this G is under e⁻⁴⁰ of its peak.
    reach = np.sqrt(1 / (np.pi * nu) + 40)
    rows = []
    for t in ts:  # one time at once, so that memory does not grow with their number
        # Even steps converge exponentially on so smooth an integrand, once they resolve it.
        finest_detail = 1 / np.sqrt(2 + 2 * np.pi * t + 4 * np.pi**2 * nu * t)
        z = np.linspace(-reach, reach, 2 * int(reach / (0.4 * finest_detail)) + 1)
        y = xs[:, None] - np.sqrt(4 * nu * t) * z
        log_g = -(z**2) - np.cos(np.pi * y) / (2 * np.pi * nu)
        # A common factor cancels in the ratio, and this one keeps exp from overflowing.
        g = np.exp(log_g - log_g.max(axis=1, keepdims=True))
        rows.append(-np.sum(np.sin(np.pi * y) * g, axis=1) / g.sum(axis=1))
    return {"x": np.tile(xs, len(ts)), "t": np.repeat(ts, len(xs)), "u": np.ravel(rows)}


def runge_kutta(
    f: Callable[[float, np.ndarray], ArrayLike],
    start: ArrayLike,
    times: ArrayLike,
    max_step: float = 0.01,
) -> np.ndarray:
    """Solve y′ = f(t, y) by the classical fourth-order method: a row of y for each time.

    `start` is y at the first of `times`.

    >>> runge_kutta(lambda t, y: y, [1.0], [0, 1]).round(6)
    array([[1.      ],
           [2.718282]])
    """
    y = np.asarray(start, dtype=float)
    rows = [y]
    for begin, end in pairwise(np.ravel(times)):
        count = max(1, int(np.ceil(abs(end - begin) / max_step)))
        h = (end - begin) / count
        for t in begin + h * np.arange(count):
            k1 = np.asarray(f(t, y))
            k2 = np.asarray(f(t + h / 2, y + h / 2 * k1))
            k3 = np.asarray(f(t + h / 2, y + h / 2 * k2))
            k4 = np.asarray(f(t + h, y + h * k3))
            y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        rows.append(y)
    return np.array(rows)


def hjb_value(x: np.ndarray, t: np.ndarray, nodes: int = 200) -> np.ndarray:
    """Solve u_t + Δu − |∇u|² = 0 back from u(x, 1) = g(x) = ln((1 + |x|²)/2), for x (N, n).

    Cole–Hopf gives u = −ln E exp(−g(x + √(2τ) Z)), with τ = 1 − t and Z standard normal. Writing
    1/(1 + r²) as ∫ exp(−s(1 + r²)) ds makes the expectation Gaussian, and leaves one integral:

        u = −ln 2∫₀^∞ (1 + 4τs)^(−n/2) exp(−s − s|x|²/(1 + 4τs)) ds.

    >>> hjb_value(np.zeros((1, 100)), np.zeros(1)).round(6)
    array([4.590162])
    """
    # Even steps in log s converge exponentially, whatever the scale on which the integrand falls.
    log_s, step = np.linspace(-36, 4, nodes, retstep=True)
    s, squares = np.exp(log_s), np.sum(x**2, axis=1, keepdims=True)
    spread = 1 + 4 * (1 - t[:, None]) * s
    integrand = s * spread ** (-x.shape[1] / 2) * np.exp(-s - s * squares / spread)
    return -np.log(2 * step * integrand.sum(axis=1))
