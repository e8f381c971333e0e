"""Small NumPy expressions that, between them, use everything that the engine can trace.

Each is written as text, so that a failing test is named after the expression that failed.
"""

import numpy as np
from scipy.special import expit

from minipinn import d, stop_gradient

_SHAPES = {
    "number": (),
    "vector": (4,),
    "other": (4,),
    "column": (3, 1),
    "matrix": (3, 4),
    "square": (4, 4),
    "cube": (2, 3, 4),
    "empty": (0, 4),
}


def sample(name, seed=0):
    """The array that a name stands for: of either sign, and between 0.2 and 0.9 in size."""
    rng = np.random.default_rng([seed, *name.encode()])
    shape = _SHAPES[name]
    signs = rng.permutation(np.resize([1, -1], np.prod(shape, dtype=int))).reshape(shape)
    return np.asarray(signs * rng.uniform(0.2, 0.9, shape))


class Case:
    """An expression as a function of the arrays that it names."""

    def __init__(self, text, in_numpy=None):
        self.text = text
        self.names = [name for name in _SHAPES if name in compile(text, "", "eval").co_names]
        self.function = self._function(text)
        self.in_numpy = self._function(in_numpy or text)

    def __repr__(self):
        return self.text

    def arrays(self, seed=0, dtype=np.float64):
        return [sample(name, seed).astype(dtype) for name in self.names]

    def _function(self, text):
        known = {"np": np, "expit": expit, "d": d, "stop_gradient": stop_gradient}
        return eval(f"lambda {', '.join(self.names)}: {text}", known)


def _lines(text):
    return [part.strip() for line in text.strip().splitlines() for part in line.split(";")]


_ONE_ARGUMENT = """
    negative; positive; square; cbrt; exp; exp2; expm1; log1p; reciprocal; absolute; fabs; copy
    sin; cos; tan; sinh; cosh; tanh; arcsin; arccos; arctan; arcsinh; arctanh; deg2rad; rad2deg
"""
_ABOVE_ONE = "sqrt; log; log2; log10; arccosh"
_TWO_ARGUMENTS = """
    add; subtract; multiply; divide; arctan2; hypot; logaddexp; remainder; maximum; minimum
"""
ELEMENTWISE = [
    *[f"np.{name}(vector)" for name in _lines(_ONE_ARGUMENT)],
    *[f"np.{name}(vector + 2)" for name in _lines(_ABOVE_ONE)],
    *[f"np.{name}(column, vector)" for name in _lines(_TWO_ARGUMENTS)],
    *[f"vector ** {n}" for n in (-3, -1, 0, 1, 2, 3, 6, 11)],
    *_lines("""
    (vector + 2) ** 0.5; (vector + 2) ** -1.5; (vector + 2) ** column; 3 ** vector
    expit(3 * vector); 2 - vector; 2 / vector; number * cube; empty * vector; np.tanh(empty)
    np.maximum(0, vector); np.minimum(0.1, vector); np.clip(matrix, -0.5, 0.5)
    np.clip(matrix, None, vector); matrix.clip(min=0); np.where(vector > 0, vector, column)
    np.where(column > 0, 2, vector); np.where(matrix > 0, number, vector * other)
    np.where(vector > 0, np.where(other > 0, vector, other), vector**2) * vector
    np.where(column > 0, np.sin(matrix) @ square, vector)
    np.where(vector > 0, np.cumsum(np.sin(other)), np.max(matrix, axis=0))
    """),
]

FLAT = _lines("""
    np.sign(vector) * other; np.floor(3 * vector) * vector; np.ceil(3 * vector); np.rint(3 * vector)
    vector // column; np.heaviside(np.floor(vector), 0.5) * vector; vector < column; vector <= other
    vector > 0; vector >= vector; vector == vector[0]; vector != vector[0]; np.isnan(vector)
    np.isinf(np.where(vector > 0, -np.inf, vector))
    np.isfinite(np.where(vector > 0, np.inf, vector)); (vector > 0) & (column > 0)
    (vector > 0) | ~(column > 0); np.logical_and(vector, other > 0); np.logical_not(vector)
    np.logical_or(vector > 0, column > 0); np.any(matrix > 0.7, axis=0); (matrix > 0).any()
    np.all(matrix > -0.7, axis=-1, keepdims=True); np.all(empty > 0); (vector > 0) * other
    (3 * vector).astype(int); np.astype(vector, bool); np.zeros_like(matrix); np.ones_like(vector)
    np.full_like(matrix, 2.5); vector * np.shape(matrix)[0] * np.ndim(cube) * np.size(cube, -1)
""")

REDUCTIONS = [
    *[
        f"np.{name}(cube{options})"
        for name in ("sum", "mean", "prod", "max", "min", "var", "std")
        for options in ("", ", axis=-2", ", axis=(0, -1), keepdims=True")
    ],
    *_lines("""
    np.amax(matrix, 0); np.amin(matrix, 1); np.sum(number); column.sum(axis=1); matrix.sum(axis=())
    np.sum(empty); empty.sum(axis=0); empty.sum(axis=1); empty.prod(axis=0); empty.max(axis=1)
    matrix.var(axis=0, ddof=1); matrix.std(ddof=1); np.cumsum(matrix); cube.cumsum(axis=-2)
    np.cumsum(empty, 0); np.linalg.norm(matrix); np.linalg.norm(matrix, axis=-1, keepdims=True)
    np.linalg.norm(matrix, "fro"); np.linalg.norm(vector, 1); np.linalg.norm(vector, 3)
    np.linalg.norm(vector, np.inf); np.linalg.norm(matrix, -np.inf, 0); np.trace(square)
    """),
]

PRODUCTS = _lines("""
    matrix @ square; matrix @ vector; vector @ square; vector @ other; square @ square
    cube @ square; cube @ vector; vector @ cube.swapaxes(1, 2); matrix.T @ cube; column @ column.T
    cube[:, None] @ cube.swapaxes(1, 2); cube[:, :1] @ square; square @ cube[:, 0, :, None]
    empty @ square; empty.T @ empty; np.dot(matrix, vector); cube.dot(square)
    np.dot(number, vector); np.outer(vector, column); np.einsum("ij,j", matrix, vector)
    np.vecdot(matrix, vector); np.matrix_transpose(cube)
    np.linalg.det(square[:2, :2]); np.linalg.inv(square[:2, :2] + np.eye(2, dtype="f4") * 3)
    np.linalg.solve(square[:2, :2] + np.eye(2, dtype="f4") * 3, vector[:2])
""")

REARRANGEMENTS = _lines("""
    cube.reshape(4, -1); np.reshape(matrix.T, (2, 6)); matrix.T.ravel(); cube.flatten()
    vector.reshape(2, 2); empty.reshape(2, 0, 2); np.squeeze(column); column.squeeze(axis=-1)
    np.expand_dims(matrix, (0, -1)); np.atleast_1d(number); np.atleast_2d(vector); cube.T
    cube.transpose(1, 2, 0); np.transpose(cube, (-1, 0, 1)); np.swapaxes(cube, 0, -1)
    np.moveaxis(cube, 0, -1); np.moveaxis(cube, (0, 1), (2, 0)); np.broadcast_to(column, (2, 3, 4))
    np.broadcast_to(vector, (0, 4)); np.concatenate([matrix, square, empty, matrix])
    np.concatenate([column, np.ones_like(column), matrix], axis=-1)
    np.concatenate([matrix, vector], axis=None); np.stack([vector, other], axis=-1)
    np.stack([number, 2 * number]); np.hstack([vector, number]); np.hstack([matrix, column])
    np.vstack([matrix, vector]); np.column_stack([vector, square]); np.split(matrix, 2, axis=-1)
    np.split(vector, [1, 3])
    np.array_split(vector, 3); np.flip(cube); np.flip(matrix, -1); np.diff(matrix)
    np.diff(square, 2, axis=0); np.diagonal(matrix); cube.diagonal(); np.take(matrix, [5, -1, 5])
    np.take(cube, [[0, 2], [2, 2]], axis=-2); matrix.take(1, axis=1); list(matrix)
    np.take_along_axis(matrix[:1], np.array([[1, -1], [0, 0]]), axis=1)
""")

INDEXING = _lines("""
    vector[0]; vector[-1]; matrix[1]; matrix[-1, 2]; matrix[:, 1]; vector[1:3]; vector[::-1]
    vector[-2::-2]; vector[3:1]; vector[-9:9]; matrix[::2, 1::2]; cube[..., 0]; cube[1, ..., ::-1]
    number[None]; number[...]; number[()]; matrix[:, None, :, None]; empty[:, 1]; empty[::-1]
    vector[[2, 0, 2, 2]]; vector[[3, 0, -3, 2]]; vector[[]]; vector[np.array(2)]
    matrix[:, [3, 1, 0, 2]]; matrix[np.array([[0, 1], [1, -1]])]; matrix[[0, 2, 2], [1, -1, -1]]
    matrix[[[0], [2]], [1, 3]]; cube[:, [0, 2], [1, 3]]; cube[[0, 1], :, [1, 3]]
    cube[0, :, [1, 3]]; cube[:, 1, [1, 3]]; cube[None, [1, 0], ..., 1:]; cube[:, [0], None, [1, 2]]
    vector[np.array([True, False, True, True])]; matrix[np.eye(3, 4, dtype=bool)]
    cube[:, [True, False, True]]; vector[(matrix > 0).astype(int)]
    matrix[:, (vector > 0).astype(int) - 2]; square[(vector > 0).astype(int), np.arange(4)]
""")

CASES = [
    *map(Case, ELEMENTWISE + FLAT + REDUCTIONS + PRODUCTS + REARRANGEMENTS + INDEXING),
    Case("np.float_power(vector.astype(float) + 2, 1.5)"),
    Case("np.sign(stop_gradient(vector)) * vector", in_numpy="abs(vector)"),
    Case("np.select([vector > 0], [other], np.piecewise(vector, [vector < 0], [np.cos]))"),
    Case("np.sinc(vector) + np.polyval(other, vector)"),
    Case("np.interp(vector, [-1, 0, 1], [2, 0, 3]).astype(vector.dtype)"),
    Case("np.where(np.searchsorted([0], vector) > 0, vector, other)"),
    *[Case("np.matvec(matrix, vector)")] * hasattr(np, "matvec"),
    Case("d(vector**4, vector)", in_numpy="4 * vector**3"),
]
