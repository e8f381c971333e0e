"""A penalty on neurons that compute the same function, against basis collapse."""

import numpy as np

from minipinn.arguments import require_choice, require_positive
from minipinn.backend import Array, backend_of


def similarity_loss(
    features: Array, sigma: float = 0.01, form: str = "paper", distance: str = "l2"
) -> Array:
    """One number that is large when columns of `features`, shape (N, width), are alike.

    With hᵢ the outputs of neuron i over the batch, let D±ᵢⱼ = mean((hᵢ ± hⱼ)²), or
    mean|hᵢ ± hⱼ| if `distance` is "l1". Over the ordered pairs i ≠ j:

    "paper"    exp(−Σ D⁻ / 2σ)                          Eq. 1 of the paper, as printed
    "pair"     mean of exp(−D⁻ / 2σ)                    each pair counts on its own
    "signed"   mean of exp(−D⁻ / 2σ) + exp(−D⁺ / 2σ)    mirrored neurons count too

    The printed form measures only the total spread, so one distinct neuron hides any number of
    clones, and its gradient vanishes. Prefer "signed", with sigma=0.1.

    >>> two_clones = np.array([[1.0, 1.0, -1.0], [0.0, 0.0, 1.0]])
    >>> print(*(round(similarity_loss(two_clones, form=form), 3) for form in ("paper", "pair")))
    0.0 0.333
    """
    require_positive("sigma", sigma)
    require_choice("form", form, ("paper", "pair", "signed"))
    require_choice("distance", distance, ("l2", "l1"))
    if np.ndim(features) != 2 or len(features) == 0:
        raise ValueError(f"features must have shape (N, width), not {np.shape(features)}")
    width = features.shape[1]
    distinct = backend_of(features).put(~np.eye(width, dtype=bool))
    pairs = max(width * (width - 1), 1)

    def scaled_distances(sign: int) -> Array:
        """D / 2σ, of shape (width, width)."""
        if distance == "l1":
            distances = abs(features[:, :, None] + sign * features[:, None, :]).mean(axis=0)
        else:  # a² + b² ± 2ab needs only one matrix product, but cancels too much for float32
            precise = features.astype(float)
            squares, products = (precise**2).mean(axis=0), precise.T @ precise / len(features)
            distances = squares[:, None] + squares[None, :] + 2 * sign * products
            distances = distances.astype(np.result_type(features.dtype, np.float32))
        return distances / (2 * float(sigma))

    if form == "paper":
        return np.exp(-(distinct * scaled_distances(-1)).sum())
    signs = (-1, 1) if form == "signed" else (-1,)
    sums = [(distinct * np.exp(-scaled_distances(sign))).sum() for sign in signs]
    return sum(sums[1:], start=sums[0]) / pairs
