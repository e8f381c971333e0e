"""The stand-in's array and functions. Each allocates and launches as CuPy 14's own does.

Work is handed to `card.launch` as a function, so that a capturing stream can put it off.
"""

from functools import cached_property, partial
from types import SimpleNamespace

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from tests.backend.stand_in import card

UFUNC_NAMES = """
    add subtract multiply divide negative square sqrt cbrt exp expm1 log log1p log2 log10 sin cos
    tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh arctan2 hypot logaddexp
    remainder power absolute maximum minimum sign floor ceil rint floor_divide less less_equal
    equal logical_and logical_or logical_not
"""
SPECIAL_NAMES = "erf"  # CuPy sends SciPy's ufuncs to cupyx.scipy.special
SCALARS = (bool, int, float, np.number, np.bool_)


class ndarray(NDArrayOperatorsMixin):
    """It wraps a NumPy array. As a subclass, it could not stop `np.asarray` from reading it."""

    def __init__(self, values):
        self._values = values
        self.shape, self.strides, self.dtype = values.shape, values.strides, values.dtype
        self.ndim, self.size, self.itemsize = values.ndim, values.size, values.itemsize
        self.nbytes = values.nbytes

    @cached_property
    def data(self):
        return SimpleNamespace(ptr=self._values.ctypes.data)

    # Views

    @property
    def T(self):
        return ndarray(self._values.T)

    def swapaxes(self, axis1, axis2):
        return ndarray(self._values.swapaxes(axis1, axis2))

    def reshape(self, *shape):
        view = self._values.reshape(*shape)
        if self.size and not np.may_share_memory(view, self._values):
            view = self.copy()._values.reshape(*shape)
        return ndarray(view)

    def ravel(self):
        return _contiguous(self).reshape(-1)

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key):
        key = key if isinstance(key, tuple) else (key,)
        if all(k is None or k is ... or isinstance(k, int | slice) for k in key):
            return ndarray(self._values[key if ... in key else (*key, ...)])
        shape, positions = _positions(self, key)
        out = empty(shape, self.dtype)
        return _launch("take", out, lambda: self._values[positions()])

    def __setitem__(self, key, value):
        if key != slice(None):
            raise NotImplementedError("the stand-in assigns only to [:]")
        copyto(self, value, casting="unsafe")

    # Work on the card

    def copy(self):
        return _launch("copy", empty(self.shape, self.dtype), lambda: self._values)

    def astype(self, dtype):
        return _launch("copy", empty(self.shape, dtype), lambda: self._values)

    def fill(self, value):
        if not isinstance(value, SCALARS):
            raise TypeError(f"cannot fill with a {type(value)}")
        _launch("fill", self, lambda: value or 0)  # any zero is a memset, so -0.0 loses its sign

    def sum(self, axis=None, out=None, keepdims=False):
        return _reduce("sum", self, axis, out, keepdims)

    def max(self, axis=None, out=None, keepdims=False):
        return _reduce("max", self, axis, out, keepdims)

    def all(self):
        return _reduce("all", self, None, empty((), bool), False)

    def cumsum(self, axis, out):
        """CuPy copies to `out`, and scans there if that can be viewed as a matrix of rows."""
        _require_shape(out, self.shape)
        in_place = out._values.flags.forc
        result = out if in_place else empty(out.shape, out.dtype)
        copyto(result, self)
        if self.size:
            moved = ndarray(np.moveaxis(result._values, axis, -1))
            rows = moved.reshape(-1, moved.shape[-1])
            _launch("cumsum", rows, lambda: rows._values.cumsum(axis=1))
            if not np.may_share_memory(rows._values, out._values):
                copyto(out, ndarray(np.moveaxis(rows._values.reshape(moved.shape), -1, axis)))
        return out

    def take(self, indices, axis, out):
        x, index = _on_card(self, indices)
        if out.dtype != self.dtype or index.dtype.kind not in "iu":
            raise TypeError("Output dtype mismatch, or indices that are not integers")
        _require_shape(out, self.shape[:axis] + index.shape + self.shape[axis + 1 :])
        return _launch("take", out, lambda: x.take(index, axis, mode="wrap"))

    def __array_ufunc__(self, ufunc, method, *inputs, out=(None,)):
        if not all(isinstance(x, (ndarray, np.ndarray, *SCALARS)) for x in inputs):
            return NotImplemented
        name = ufunc.__name__
        if method != "__call__" or name not in [*UFUNCS, *SPECIAL_NAMES.split(), "matmul"]:
            raise TypeError(f"{name}.{method} is not on the stand-in's allow-list")
        return (matmul if name == "matmul" else Ufunc(ufunc))(*inputs, out=out[0])

    def __array_function__(self, function, types, args, options):
        if function is np.ndim or function is np.shape:
            return getattr(self, function.__name__)
        return concatenate(*args, **options) if function is np.concatenate else NotImplemented

    # Transfers

    def get(self):
        card.transfer("downloads", self.nbytes)
        return self._values.copy()

    def __float__(self):
        return float(self.get())

    def __bool__(self):
        return bool(self.get())

    def __reduce__(self):
        return asarray, (self.get(),)

    def __deepcopy__(self, memo):
        return self.copy()

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")


class Ufunc:
    def __init__(self, ufunc):
        self._ufunc = ufunc

    def __call__(self, *args, out=None):
        operands = [x if isinstance(x, SCALARS) else _readable(x, out) for x in args]
        if out is None:
            samples = [np.empty(0, x.dtype) if type(x) is np.ndarray else x for x in operands]
            shape = np.broadcast_shapes(*map(np.shape, operands))
            out = empty(shape, self._ufunc(*samples).dtype)
        (target,) = _on_card(out)
        if out.size:
            card.launch(self._ufunc.__name__, partial(self._ufunc, *operands, out=target))
        return out

    def at(self, a, indices, b):
        if self._ufunc is not np.add or a.dtype.kind != "f":
            raise TypeError("the stand-in has only add.at, for floats")
        (target, values), (_, positions) = _on_card(a, b), _positions(a, indices)
        card.launch("add.at", lambda: np.add.at(target, positions(), values))


UFUNCS = {name: Ufunc(getattr(np, name)) for name in UFUNC_NAMES.split()}


def empty(shape, dtype=float):
    """Full of NaN, or of some other rubbish, so that reading it unwritten shows."""
    values = np.empty(shape, dtype)
    card.allocate(values)
    values.fill(np.nan if values.dtype.kind == "f" else 113)
    return ndarray(values)


def zeros(shape, dtype=float):
    return _launch("fill", empty(shape, dtype), lambda: 0)


def eye(N, dtype=float):
    return _launch("fill", zeros((N, N), dtype), lambda: np.eye(N))


def arange(start):
    return _launch("arange", empty(start, int), lambda: np.arange(start))


def asarray(a):
    if isinstance(a, ndarray):
        return a
    values = np.array(a, order="K")
    if values.dtype.kind not in "biufc":
        raise ValueError(f"Unsupported dtype {values.dtype}")
    if not values.ndim:  # CuPy makes no transfer for one number, but calls `fill`
        (out := empty((), values.dtype)).fill(values[()])
        return out
    card.allocate(values)
    card.transfer("uploads", values.nbytes)
    return ndarray(values)


def broadcast_to(array, shape):
    return ndarray(np.broadcast_to(*_on_card(array), shape))


def ix_(*args):
    return tuple(map(ndarray, np.ix_(*_on_card(*args))))


def copyto(dst, src, casting="same_kind", where=None):
    source = src if isinstance(src, SCALARS) else _readable(src, dst)
    mask = True if where is None else _readable(where, dst)
    if dst.size:
        card.launch("copy", partial(np.copyto, *_on_card(dst), source, casting, mask))


def concatenate(tup):
    parts = _on_card(*tup)
    out = empty((sum(map(len, parts)), *parts[0].shape[1:]), np.result_type(*parts))
    if len(parts) > 8:  # one kernel, which reads a table of pointers
        asarray(np.zeros(len(parts), np.int64))
        return _launch("concatenate", out, lambda: np.concatenate(parts))
    start = 0
    for part in tup:
        copyto(out[start : start + len(part)], part)
        start += len(part)
    return out


def stack(tup):
    return concatenate([x[None] for x in tup])


def matmul(a, b, out=None):
    left, right = _on_card(a, b)
    rows, columns = left.shape[-2:-1], right.shape[-1:] if b.ndim > 1 else ()
    shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *rows, *columns)
    dtype = np.result_type(left, right)
    out = empty(shape, dtype) if out is None else out
    _require_shape(out, shape)
    if not (a.size and b.size):
        return _launch("fill", out, lambda: 0)
    stacked = max(a.ndim, b.ndim) > 2
    if out.size == 1 and not stacked:  # CuPy makes an array of all the terms, and sums that
        (a.ravel() * b.ravel()).sum(out=out.reshape(()))
        return out
    if card.is_capturing():
        raise NotImplementedError("calling cuBLAS API during stream capture is unsupported")

    a, b = (x if x.dtype == dtype else x.astype(dtype) for x in (a, b))
    a, b = (x if x._values.flags.forc and not stacked else _contiguous(x) for x in (a, b))
    if stacked and a._values[..., 0, 0].size != b._values[..., 0, 0].size:
        for _ in range(3 * (len(shape) - 2)):  # a table of pointers for each operand
            arange(int(np.prod(shape[:-2])))
    overlaps = any(np.may_share_memory(out._values, x._values) for x in (a, b))
    direct = out._values.flags.c_contiguous and out.dtype == dtype and not overlaps
    result = _launch("gemm", out if direct else empty(shape, dtype), lambda: a._values @ b._values)
    if not direct:
        copyto(out, result)
    return out


def qr(a, mode="reduced"):
    if mode != "r" or a.ndim != 2:
        raise NotImplementedError("the stand-in gives only R, and of one matrix")
    out = empty((min(a.shape), a.shape[1]), a.dtype)
    return _launch("geqrf", out, lambda: np.linalg.qr(*_on_card(a), mode="r"))


def _on_card(*arrays):
    for array in arrays:
        if not isinstance(array, ndarray):
            raise TypeError(f"Unsupported type {type(array)}")
    return [array._values for array in arrays]


def _readable(x, out):
    """An elementwise kernel first copies an operand that overlaps its result."""
    (values,) = _on_card(x)
    if out is not None and x is not out and np.may_share_memory(values, *_on_card(out)):
        return x.copy()._values
    return values


def _contiguous(x):
    return x if x._values.flags.c_contiguous else x.copy()


def _require_shape(out, shape):
    if _on_card(out)[0].shape != tuple(shape):
        raise ValueError(f"Output shape mismatch: {out.shape} is not {shape}")


def _launch(name, out, compute):
    if out.size:
        card.launch(name, lambda: np.copyto(out._values, compute(), "unsafe"))
    return out


def _reduce(name, x, axis, out, keepdims):
    if name == "max" and not (x.size if axis is None else x.shape[axis]):
        raise ValueError("zero-size array to reduction operation which has no identity")
    axes = range(x.ndim) if axis is None else [axis % x.ndim]
    shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    out = empty(shape, x.dtype) if out is None else out
    _require_shape(out, shape)
    return _launch(name, out, partial(getattr(x._values, name), axis=axis, keepdims=keepdims))


def _positions(x, key):
    """For an index array on each axis, CuPy adds up one flat index. Those out of range wrap."""
    indices = _on_card(*key)
    if len(indices) != x.ndim or any(index.dtype.kind not in "iu" for index in indices):
        raise NotImplementedError("the stand-in wants an array of integers for every axis")
    shape = np.broadcast_shapes(*[index.shape for index in indices])
    if len(indices) > 1:
        flat = zeros(shape, int)
        for _ in indices:
            _launch("index", flat, lambda: 0)
    return shape, lambda: tuple(i % max(n, 1) for i, n in zip(indices, x.shape, strict=True))
