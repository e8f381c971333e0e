"""Graphs that use every entry of the table of CUDA expressions, and every move."""

import numpy as np

from minipinn import vjp
from minipinn.backend.cuda_source import EXPRESSIONS
from minipinn.engine import primitives as p

VALUES = [-np.inf, -7.5, -2, -1, -0.3, -0.0, 0, 1e-9, 0.5, 1, 1.5, 2.5, 3, np.inf, np.nan]
UFUNCS = [name for name in EXPRESSIONS if name not in ("where", "cast", "quick_tanh")]


def awkward_operands(dtype):
    """A column and a row, which between them make every pair of values."""
    return np.array(VALUES, dtype)[:, None], np.array(VALUES, dtype)


def every_expression(a, b):
    """By name. On traced arrays it calls the primitives, so that nothing is rewritten first."""
    results = {}
    for name in UFUNCS:
        ufunc = getattr(np, name)
        args = (a > 0, b < 1) if name.startswith("logical") else (a, b)
        results[name] = (ufunc if type(a) is np.ndarray else p.BY_NAME[name].node)(
            *args[: ufunc.nin]
        )
    small = np.where(abs(a) < 10, a, 0)
    casts = [small.astype(t) for t in (np.float32, np.float64, np.int32, np.int64)]
    constants = [a * -1.5, a - -0.1, b + np.inf, np.maximum(b, np.nan), 1e-30 * b]
    return results | {
        "where": np.where(a > b, a, b),
        "cast": [*casts, a.astype(bool), (a > b).astype(a.dtype)],
        "constants": constants,
    }


MOVEMENTS = {
    "reshape": lambda x: [x.reshape(4, 6), x.T.reshape(-1), x[:, None], x.reshape(3, 1, 8)],
    "broadcast": lambda x: [np.broadcast_to(x[:, :1], (5, 2, 3, 4))],
    "swap": lambda x: [x.T, x.swapaxes(0, 1), x.swapaxes(1, 2)],
    "slice": lambda x: [x[1], x[:, 1:], x[..., ::2], x[..., ::-1], x[..., -2::-2], x[:, 2:0:-5]],
    "concatenate": lambda x: [np.concatenate([x, x[:, :1], 2 * x], 1), np.stack([x, -x], -1)],
    "take": lambda x: [x[..., [3, -1, 0]], x[:, [2, 2]], x[(x[0, 0] > 0).astype(int) - 1]],
}


def every_move(x):
    """Each between two elementwise steps, so that it happens inside a kernel."""
    return {name: [y + 1 for y in move(x * x - 0.5)] for name, move in MOVEMENTS.items()}


def every_pad(x):
    """Padding arises only as the transpose of a slice."""
    slices = MOVEMENTS["slice"]
    return vjp(slices, x, slices(3 * x))[1]


def cube(dtype):
    return np.random.default_rng(0).normal(size=(2, 3, 4)).astype(dtype)
