"""Periodic problems from Raissi's "Deep Hidden Physics Models" and PINN papers, solved anew.

Each function gives columns on the grid of his data set, which leaves out the right-hand end.
"""

from collections.abc import Mapping

import numpy as np
from numpy.fft import fft, fftfreq, ifft

from minipinn.problems.spectral import Columns, Function, etdrk4, on_grid, periodic_line


def _advected(
    initial: Function,
    half: float,
    points: int,
    times: np.ndarray,
    step: float,
    derivatives: Mapping[int, float],
) -> Columns:
    """u_t + u u_x = Σₙ derivatives[n] ∂ⁿu/∂xⁿ, for x in [−half, half)."""
    u = periodic_line(
        initial,
        (-half, half),
        points,
        times,
        step,
        derivatives=derivatives,
        flux=lambda u: u * u / 2,
    )
    return on_grid(np.linspace(-half, half, points, endpoint=False), times, u=u)


def burgers_gaussian() -> Columns:
    """u_t + u u_x = 0.1 u_xx on [−8, 8) × [0, 10], from exp(−(x + 2)²)."""
    return _advected(
        lambda x: np.exp(-((x + 2) ** 2)), 8, 256, np.linspace(0, 10, 101), 0.01, {2: 0.1}
    )


def burgers_sine() -> Columns:
    """u_t + u u_x = 0.1 u_xx on [−8, 8) × [0, 10], from −sin(πx/8)."""
    return _advected(
        lambda x: -np.sin(np.pi * x / 8), 8, 256, np.linspace(0, 10, 201), 0.01, {2: 0.1}
    )


def kdv_sine() -> Columns:
    """u_t + u u_x + u_xxx = 0 on [−20, 20) × [0, 40], from −sin(πx/20)."""
    return _advected(
        lambda x: -np.sin(np.pi * x / 20), 20, 512, np.linspace(0, 40, 201), 0.01, {3: -1}
    )


def kuramoto_sivashinsky() -> Columns:
    """u_t + u u_x + u_xx + u_xxxx = 0 on [−10, 10) × [0, 50], from −sin(πx/10)."""
    return _advected(
        lambda x: -np.sin(np.pi * x / 10), 10, 511, np.linspace(0, 50, 251), 0.01, {2: -1, 4: -1}
    )


def schrodinger_soliton() -> Columns:
    """i h_t + ½ h_xx + |h|² h = 0 on [−5, 5) × [0, π/2], from 2 sech x; h = u + iv."""
    x, times = np.linspace(-5, 5, 256, endpoint=False), np.linspace(0, np.pi / 2, 201)

    def nonlinear(spectrum: np.ndarray) -> np.ndarray:
        h = ifft(spectrum)
        return 1j * fft(abs(h) ** 2 * h)

    linear = -0.5j * (2 * np.pi * fftfreq(len(x), x[1] - x[0])) ** 2
    h = ifft(etdrk4(linear, nonlinear, fft(2 / np.cosh(x)), times, 2e-4))
    return on_grid(x, times, u=h.real, v=h.imag)
