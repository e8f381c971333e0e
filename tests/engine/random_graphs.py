"""Random NumPy functions, built to tempt the compiler into every shortcut that it knows."""

import numpy as np

SHAPES = [(), (3,), (1, 3), (3, 1), (2, 3), (3, 3), (2, 1, 3), (2, 3, 1), (2, 3, 3)]


def _axis(x, rng):
    return int(rng.integers(-x.ndim, x.ndim))


def _along(x, axis, key):
    return x[(slice(None),) * (axis % x.ndim) + (key,)]


def _constant(x, y, rng):
    number = [0, 1, -1, 0.5][rng.integers(4)]
    constant = rng.normal(size=x.shape[-1:]).astype(x.dtype) if rng.random() < 0.3 else number
    return x * constant if rng.random() < 0.5 else constant + x


def _broadcast(x, y, rng):
    shape = tuple(3 if length == 1 else length for length in x.shape)
    return np.broadcast_to(x, (2, *shape) if x.ndim < 3 and rng.random() < 0.5 else shape)


def _slice(x, y, rng):
    keys = [0, -1, slice(1, None), slice(1), slice(None, None, -1), slice(None, None, 2)]
    return _along(x, _axis(x, rng), keys[rng.integers(len(keys))])


def _gather(x, y, rng):
    axis = _axis(x, rng)
    length = x.shape[axis]
    order = rng.permutation(length) if rng.random() < 0.5 else rng.integers(-length, length, 3)
    return _along(x, axis, order)


def _join_and_cut(x, y, rng):
    axis = _axis(x, rng)
    joined = np.concatenate([x, np.broadcast_to(y, x.shape)], axis)
    return joined if rng.random() < 0.5 else np.split(joined, 2, axis)[rng.integers(2)]


def _reduce(x, y, rng):
    reduction = [np.sum, np.sum, np.mean, np.max][rng.integers(4)]
    return reduction(x, axis=_axis(x, rng), keepdims=bool(rng.integers(2)))


# Each step makes a new value from two earlier ones. None magnifies a rounding error by much.
STEPS = [
    lambda x, y, rng: x + y,
    lambda x, y, rng: x - y,
    lambda x, y, rng: x * y,
    lambda x, y, rng: x / (2 + y**2),
    lambda x, y, rng: -x,
    lambda x, y, rng: x * -y,
    lambda x, y, rng: np.tanh(x),
    lambda x, y, rng: np.sin(x) + np.sin(x).T,
    lambda x, y, rng: np.ones_like(x),
    lambda x, y, rng: np.where(y > 0.1234, x, y),
    lambda x, y, rng: np.where(x > 0.1234, np.log(x), y),
    lambda x, y, rng: np.matmul(x, y) / 2,
    lambda x, y, rng: np.matmul(x, np.swapaxes(y, -1, -2)) / 2,
    lambda x, y, rng: x.T,
    lambda x, y, rng: np.swapaxes(x, _axis(x, rng), _axis(x, rng)),
    lambda x, y, rng: x.reshape(rng.permutation(np.array(x.shape, int))),
    lambda x, y, rng: x.reshape(-1),
    lambda x, y, rng: np.expand_dims(x, _axis(x, rng)),
    lambda x, y, rng: np.cumsum(x, _axis(x, rng)),
    *[_constant, _broadcast, _broadcast, _slice, _gather, _join_and_cut, _reduce, _reduce],
]


def random_function(seed, dtype, length=12):
    """A function of three arrays that returns three, and arguments for it."""
    rng = np.random.default_rng(seed)
    shapes = [SHAPES[i] for i in rng.integers(len(SHAPES), size=3)]
    arrays = [rng.uniform(-1, 1, shape).astype(dtype) for shape in shapes]

    def apply(plan, values):
        step, first, second, step_seed = plan
        with np.errstate(all="ignore"):
            return STEPS[step](values[first], values[second], np.random.default_rng(step_seed))

    # Try steps on plain arrays, and keep those whose shapes fit.
    plans, values = [], list(arrays)
    while len(plans) < length:
        recent = -1 - rng.integers(3)
        plan = rng.integers(len(STEPS)), recent, rng.integers(len(values)), rng.integers(2**30)
        try:
            value = apply(plan, values)
        except (ValueError, IndexError):
            continue
        if value.ndim <= 4 and 0 < value.size <= 100:
            plans.append(plan)
            values.append(value)

    def f(*arrays):
        values = list(arrays)
        for plan in plans:
            values.append(apply(plan, values))
        return [values[-1], values[-2], values[length // 2]]

    return f, arrays
