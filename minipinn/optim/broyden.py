"""The self-scaled Broyden method, which is what takes a small PINN to high accuracy."""

from dataclasses import dataclass
from math import isfinite, sqrt
from typing import Any

from minipinn.arguments import require_within
from minipinn.backend import Array, backend_of
from minipinn.engine.tree import tree_leaves
from minipinn.optim.quasi_newton import Pair, QuasiNewton

MAX_PARAMETERS = 10_000  # H then takes 0.8 GB
QUEUED_TERMS = 96  # three a step


@dataclass(frozen=True)
class SSBroyden(QuasiNewton):
    """Al-Baali's self-scaled Broyden family, brought to PINNs in arXiv:2405.04230.

        H ← (H − Hy (Hy)ᵀ/yᵀHy + φ (yᵀHy) v vᵀ) / τ + s sᵀ/yᵀs,      v = s/yᵀs − Hy/yᵀHy

    BFGS is τ = φ = 1. Here both adapt at each step, and τ < 1 lets H grow as fast as a PINN's
    loss flattens. H is a dense matrix, so the limit is 10,000 parameters, and it needs float64
    to get far.

    >>> import numpy as np
    >>> loss = lambda x: (1 - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2
    >>> optimizer, x = SSBroyden(), np.zeros(2)
    >>> state = optimizer.init(x)
    >>> while not state.stop_reason:
    ...     x, state = optimizer.step(loss, x, state)
    >>> x.round(6)
    array([1., 1.])
    """

    def _slots(self, params: Any) -> dict[str, Any]:
        count = sum(leaf.size for leaf in tree_leaves(params))
        gigabytes = count * count * tree_leaves(params)[0].dtype.itemsize / 1e9
        way_out = f"its matrix would take {gigabytes:.1f} GB, so use LBFGS, or a smaller network"
        require_within("the parameters for SSBroyden", count, MAX_PARAMETERS, way_out)
        return super()._slots(params)

    # H = scale · (dense + leftᵀ right). Adding one term to `dense` would cost a pass over all of
    # it, so terms wait as rows of `left` and `right`, and one matrix product adds many at once.

    def _multiply(self, inverse: Any, vector: Array) -> Array:
        scale, dense, left, right = inverse
        return scale * (dense @ vector + (right @ vector) @ left)

    def _improve(self, inverse: Any, pair: Pair) -> Any:
        s, y, ys, sBs = pair
        xp = backend_of(s).xp
        empty = xp.zeros((0, len(s)), s.dtype)
        inverse = inverse or (1.0, xp.eye(len(s), dtype=s.dtype), empty, empty)
        Hy = self._multiply(inverse, y)
        yHy = float(y @ Hy)
        if not (isfinite(yHy) and yHy > 0):
            return None  # rounding has cost H its positive definiteness
        tau, phi = self_scaling(h=yHy / ys, b=sBs / ys, n=len(s))

        scale, dense, left, right = inverse
        terms = [(-1 / yHy, Hy), (phi * yHy, s / ys - Hy / yHy), (tau / ys, s)]
        left = xp.concatenate([left, *[(size / scale * row)[None] for size, row in terms]])
        right = xp.concatenate([right, *[row[None] for _, row in terms]])
        if len(left) < QUEUED_TERMS:
            return scale / tau, dense, left, right
        folded = left.T @ right
        folded += dense
        folded *= scale / tau
        return 1.0, folded, empty, empty


def self_scaling(h: float, b: float, n: int) -> tuple[float, float]:
    """τ and φ, from h = yᵀHy / yᵀs, b = sᵀH⁻¹s / yᵀs and the number of parameters."""
    a = b * h - 1
    if not 1e-12 <= a < 1e15 or n == 1:  # at either end, the formulas below lose every digit
        return 1.0, 1.0
    rho_minus = min(1.0, h / (1 + a) / (1 + sqrt(a / (1 + a))))  # = h (1 − √(a / (1 + a)))
    theta = max((rho_minus - 1) / a, min(1 / rho_minus, (1 - b) / b))
    sigma = max(1 + theta * a, rho_minus)  # equal at the bound on θ, but for rounding
    rho, root = min(1.0, 1 / b), sigma ** (1 / (1 - n))
    tau = min(rho * root, sigma) if theta <= 0 else rho * min(root, 1 / theta)
    return tau, (1 - theta) / sigma
