"""How far to go along a direction: a search for the strong Wolfe conditions.

With φ(α) the loss after a step of length α, a good step satisfies

    φ(α) ≤ φ(0) + c₁ α φ′(0)      sufficient decrease, or Armijo's condition
    |φ′(α)| ≤ c₂ |φ′(0)|          the curvature condition

The second gives the positive curvature that a quasi-Newton update needs.
"""

from collections.abc import Callable
from math import copysign, isfinite, sqrt
from typing import Any, NamedTuple

SUFFICIENT_DECREASE = 1e-4  # c₁
CURVATURE = 0.9  # c₂
MAX_TRIALS = 30


class Trial(NamedTuple):
    """φ and φ′ at one step length, with whatever the caller wants back."""

    length: float
    loss: float
    derivative: float
    details: Any = None


def strong_wolfe(attempt: Callable[[float], Trial], start: Trial, length: float) -> Trial | None:
    """A step that meets both conditions; failing that the lowest one seen; failing that None.

    `low` is always the best step so far. Once `high` is set, a good step lies between the two.

    >>> parabola = lambda a: Trial(a, (a - 3) ** 2, 2 * (a - 3))
    >>> round(strong_wolfe(parabola, parabola(0.0), 10.0).length, 9)
    3.0
    """
    low, high = start, None
    for _ in range(MAX_TRIALS):
        trial = attempt(length)
        ceiling = min(start.loss + SUFFICIENT_DECREASE * length * start.derivative, low.loss)
        if not (isfinite(trial.loss) and isfinite(trial.derivative) and trial.loss <= ceiling):
            high = trial
        elif abs(trial.derivative) <= -CURVATURE * start.derivative:
            return trial
        else:
            if trial.derivative * (trial.length - low.length) > 0:  # it overshot the bottom
                high = low
            low = trial
        length = 4 * length if high is None else _between(low, high)
        if high is not None and length in (low.length, high.length):
            break  # the interval has shrunk to nothing
    return low if low.loss < start.loss else None


def _between(low: Trial, high: Trial) -> float:
    """The minimum of the cubic that fits both ends, kept a tenth of the way from either."""
    span = high.length - low.length
    if not (isfinite(high.loss) and isfinite(high.derivative)):
        return low.length + 0.1 * span
    d1 = low.derivative + high.derivative - 3 * (high.loss - low.loss) / span
    discriminant = d1 * d1 - low.derivative * high.derivative
    root = copysign(sqrt(max(discriminant, 0.0)), span)
    denominator = high.derivative - low.derivative + 2 * root
    if discriminant < 0 or denominator == 0:
        return low.length + 0.5 * span
    fraction = 1 - (high.derivative + root - d1) / denominator
    return low.length + span * (min(max(fraction, 0.1), 0.9) if isfinite(fraction) else 0.1)
