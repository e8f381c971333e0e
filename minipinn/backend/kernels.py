"""One kernel for each primitive, written against NumPy's interface.

A kernel writes its result into `out` and returns nothing, so that a compiled program can run
again and again in the same memory. Axes are negative: they count from the last.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import prod
from typing import Any, TypeAlias

import numpy as np

# CuPy's arrays and traced nodes have NumPy's interface, so they are given its type.
Array: TypeAlias = np.ndarray
Shape: TypeAlias = tuple[int, ...]
Call: TypeAlias = Callable[[], Any]  # a kernel with its operands bound

CACHE_LINE = 64  # bytes
DEEP_BYTES, DEEP_ARRAYS = 2**15, 80  # at each point; 512 such points fill a last-level cache
MAX_TILE_BYTES = 2**30


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The key that applies `index` to one negative axis: along(-2, i) is [..., i, :]."""
    return (..., index, *[slice(None)] * (-axis - 1))


class Backend:
    """The CPU. A device's back end replaces `xp`, and the few methods that must differ."""

    name = "cpu"
    xp: Any = np
    fuses = False  # generated C gains too little on a CPU to be worth a compiler

    def describe(self) -> dict[str, str]:
        """What a record of timings should say of the device, beside the processor."""
        return {}

    # Memory

    def empty(self, shape: Shape, dtype: np.dtype, order: str = "F") -> Array:
        """A new buffer. In Fortran order, the points of an (N, features) array are adjacent.

        An array with more axes is a stack of Fortran matrices. Axes of length one do not count.
        """
        long = [length for length in shape if length != 1]
        if order == "C" or len(long) < 2:
            return self.allocate(shape, dtype)
        stack = self.allocate((*long[:-2], long[-1], long[-2]), dtype)
        return stack.swapaxes(-1, -2).reshape(shape)

    def allocate(self, shape: Shape, dtype: np.dtype) -> Array:
        """Memory that starts on a cache line, or every wide load would straddle two of them."""
        size = prod(shape) * np.dtype(dtype).itemsize
        if size < 4096:
            return np.empty(shape, dtype)
        memory = np.empty(size + CACHE_LINE, np.uint8)
        return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % CACHE_LINE)

    def put(self, value: Array) -> Array:
        """`value` as an array of this back end."""
        return np.asarray(value)

    def fetch(self, array: Array) -> np.ndarray:
        """`array` as a NumPy array."""
        return np.asarray(array)

    def write(self, value: Array, out: Array) -> None:
        """Copy a caller's number or array into a buffer."""
        out[...] = value

    def result(self, buffer: Array) -> Array:
        """A copy that the caller may keep. With no axes it is a NumPy scalar, as in NumPy."""
        return buffer.copy()[()]

    def allowance(self, sharers: int) -> int:
        """The bytes that one tile's arrays may take, when so many tiles have buffers at once.

        The cache keeps a CPU's tiles so small that they need not share.
        """
        return MAX_TILE_BYTES

    def tile_rows(self, widest: int, total: int, allowance: int) -> int:
        """How many points to process at once, given the bytes that one point takes.

        The widest array should take a quarter of a megabyte, so that a few fit the cache. Matrix
        products need some hundreds of rows for full speed, which is worth a megabyte. A deep
        network's arrays overflow every cache even so. It takes the whole megabyte, if memory is
        to spare, since each tile repeats the work on the parameters. Whatever happens, all the
        arrays together must fit the allowance.
        """
        rows = max(2**18 // widest, min(512, 2**20 // widest), 32)
        if total > max(DEEP_BYTES, DEEP_ARRAYS * widest):
            rows = max(rows, min(2**20 // widest, allowance // 4 // total))
        return max(1, min(rows // 16 * 16, allowance // total))

    # Running

    def bind(self, name: str, arrays: Sequence[Array], out: Array, **settings: Any) -> Call:
        """The call that computes primitive `name`: a method below, or else a ufunc."""
        kernel = getattr(self, name, None) or getattr(self.xp, name)
        return partial(kernel, *arrays, out=out, **settings)

    def apply(self, function: Callable[[Array], Array], x: Array, name: str) -> Array:
        """The result of a user's own function, which an error would call by this name."""
        return function(x)

    def can_fuse(self, node: Any) -> bool:
        """Whether a generated kernel can compute this node."""
        return False

    def bind_fused(
        self, reads: Mapping[Any, Array], writes: Mapping[Any, Array]
    ) -> tuple[Call, str]:
        """The call of a generated kernel that computes some nodes from others, and its source."""
        raise NotImplementedError

    def launcher(self, calls: Sequence[Call]) -> Call:
        """A function that makes the calls in turn."""

        def launch() -> None:
            # The branch that `where` discards may hold NaN or infinity, which is no fault.
            with np.errstate(all="ignore"):
                # Or ufuncs would copy broadcast operands into long buffers, at twice the cost.
                np.setbufsize(128)  # `errstate` restores this too
                for call in calls:
                    call()

        return launch

    def view(self, name: str, x: Array, **settings: Any) -> Array:
        """The same memory, read another way."""
        match name:
            case "reshape":
                return x.reshape(settings["shape"])
            case "broadcast":
                return self.xp.broadcast_to(x, settings["shape"])
            case "swap":
                return x.swapaxes(*settings["axes"])
            case _:
                return x[along(settings["axis"], slice(*settings["span"]))]

    # Kernels that are not plain ufuncs

    def copy(self, x: Array, out: Array) -> None:
        self.xp.copyto(out, x, casting="unsafe")

    def cast(self, x: Array, out: Array, dtype: str) -> None:
        self.copy(x, out)

    def reshape(self, x: Array, out: Array, shape: Shape) -> None:
        self.copy(x, out.reshape(x.shape))  # `out` is in C order, so this is a view of it

    def where(self, mask: Array, x: Array, y: Array, out: Array) -> None:
        self.xp.copyto(out, y)
        self.xp.copyto(out, x, where=mask)

    def sum(self, x: Array, out: Array, axis: int) -> None:
        x.sum(axis=axis, keepdims=True, out=out)

    def max(self, x: Array, out: Array, axis: int) -> None:
        x.max(axis=axis, keepdims=True, out=out)

    def cumsum(self, x: Array, out: Array, axis: int) -> None:
        x.cumsum(axis=axis, out=out)

    def concatenate(self, *parts: Array, out: Array, axis: int) -> None:
        self.xp.concatenate(parts, axis=axis, out=out)

    def pad(self, x: Array, out: Array, axis: int, span: tuple[int, ...], length: int) -> None:
        out.fill(0)
        self.copy(x, out[along(axis, slice(*span))])

    def take(self, x: Array, index: Array, out: Array, axis: int) -> None:
        # `take` works in place only in C order, and only when it need not check the range.
        source, target = (a.swapaxes(-1, -2) if a.ndim > 1 else a for a in (x, out))
        if axis == -1 and index.size == index.shape[-1] and target.flags.c_contiguous:
            if index.size and not -x.shape[-1] <= index.min() <= index.max() < x.shape[-1]:
                raise IndexError(f"an index is out of range for an axis of {x.shape[-1]}")
            source.take(index.reshape(-1), axis=-min(x.ndim, 2), out=target, mode="wrap")
        else:
            self.copy(x[self._positions(x.shape, index, axis)], out)

    def scatter(self, x: Array, index: Array, out: Array, axis: int, length: int) -> None:
        out.fill(0)
        self.xp.add.at(out, self._positions(out.shape, index, axis), x)  # repeats add up

    def _positions(self, shape: Shape, index: Array, axis: int) -> tuple[Array, ...]:
        """The key that follows `index` along one axis, and every position along the others."""
        key = list(self.xp.ix_(*[self.xp.arange(length) for length in shape]))
        key[axis] = index
        return tuple(key)


CPU = Backend()
