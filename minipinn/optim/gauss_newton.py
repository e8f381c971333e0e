"""The damped Gauss–Newton step: the s that minimises |J s + b|² + λ |s|².

    s = −(JᵀJ + λ I)⁻¹ Jᵀ b = −Jᵀ (J Jᵀ + λ I)⁻¹ b

The first form needs a matrix with a row for each parameter, and the second one with a row for
each residual. The smaller is used.
"""

from collections.abc import Callable

import numpy as np

from minipinn.backend import Array, backend_of

BLOCK = 64


class NormalEquations:
    """The costly product of J with itself, which serves every λ and every b.

    >>> step = NormalEquations(np.array([[1.0], [1.0]])).solver(damping=2.0)
    >>> step(np.array([1.0, 3.0]))
    array([-1.])
    """

    def __init__(self, jacobian: Array) -> None:
        self.jacobian, self.backend = jacobian, backend_of(jacobian)
        self.is_tall = len(jacobian) >= jacobian.shape[1]
        gram = jacobian.T @ jacobian if self.is_tall else jacobian @ jacobian.T
        # On the host, where a failed factorisation raises. CuPy's would return NaN in silence.
        self.gram = self.backend.fetch(gram)
        self.diagonal = self.gram.diagonal().copy()

    def solver(self, damping: float | np.ndarray) -> Callable[[Array], Array] | None:
        """The function from b to s; or None, if λ is so small that rounding swamps it.

        With more residuals than parameters, λ may be a vector, with a value for each parameter.
        """
        np.fill_diagonal(self.gram, self.diagonal + damping)
        try:
            on_host = cholesky_solver(self.gram)
        except np.linalg.LinAlgError:
            return None
        solve = lambda b: self.backend.put(on_host(self.backend.fetch(b)))
        if self.is_tall:
            return lambda b: -solve(b @ self.jacobian)
        return lambda b: -(solve(b) @ self.jacobian)


def cholesky_solver(matrix: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The function b ↦ matrix⁻¹ b. With matrix = L Lᵀ, it solves L y = b and then Lᵀ x = y.

    NumPy has no triangular solver, so this substitutes a block of unknowns at a time.
    """
    lower = np.linalg.cholesky(matrix)
    spans = [slice(start, start + BLOCK) for start in range(0, len(matrix), BLOCK)]
    blocks = [(span, np.linalg.inv(lower[span, span])) for span in spans]

    def solve(b: np.ndarray) -> np.ndarray:
        x = b.copy()
        for span, inverse in blocks:
            x[span] = inverse @ (x[span] - lower[span, : span.start] @ x[: span.start])
        for span, inverse in reversed(blocks):
            x[span] = (x[span] - x[span.stop :] @ lower[span.stop :, span]) @ inverse
        return x

    return solve
