"""The GPU, through CuPy, at three levels. Each gives the results of the one before, sooner.

kernels   the compiled program calls CuPy wherever it called NumPy
fused     each wave of elementwise operations is one generated kernel (the default)
replay    the whole program is captured once as a CUDA graph, and launched as one

The environment variable MINIPINN_GPU chooses the level.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from threading import Lock, get_ident
from typing import Any

import numpy as np

from minipinn.arguments import require_choice
from minipinn.backend import cuda_source
from minipinn.backend.cublas import Cublas
from minipinn.backend.kernels import Array, Backend, Call, Shape, along

THREADS = 256  # in a block
MAX_CARD_SHARE = 0.25  # of its memory, for the tiles of all of a solve's programs together


class GPU(Backend):
    """Level 1: the same kernels, on CuPy's arrays."""

    name = "gpu"

    def __init__(self, cupy: Any) -> None:
        self.xp = cupy

    def put(self, value: Array) -> Array:
        if isinstance(value, self.xp.ndarray) or np.ndim(value):
            return self.xp.asarray(value)
        out = self.empty((), np.asarray(value).dtype)
        self.write(value, out)  # `asarray` would turn -0.0 into 0.0
        return out

    def fetch(self, array: Array) -> np.ndarray:
        return array.get() if isinstance(array, self.xp.ndarray) else np.asarray(array)

    def write(self, value: Array, out: Array) -> None:
        if isinstance(value, self.xp.ndarray) or np.ndim(value):
            self.copy(self.put(value), out)
        else:  # a number travels as a kernel's argument, which needs no transfer
            self.copy(out.dtype.type(value), out)  # `fill` would turn -0.0 into 0.0

    def result(self, buffer: Array) -> Array:
        return buffer.copy()

    def describe(self) -> dict[str, str]:
        cuda = self.xp.cuda
        card = cuda.runtime.getDeviceProperties(cuda.Device().id)["name"]
        return {"card": card.decode(), "cupy": self.xp.__version__}

    def allocate(self, shape: Shape, dtype: np.dtype) -> Array:
        return self.xp.empty(shape, dtype)

    def allowance(self, sharers: int) -> int:
        # Tiles decide the rounding, so they follow the card's size, and not what is free just now.
        _, card_bytes = self.xp.cuda.Device().mem_info
        return int(MAX_CARD_SHARE * card_bytes) // sharers

    def tile_rows(self, widest: int, total: int, allowance: int) -> int:
        """Launches cost more than memory traffic, so take all that the allowance holds."""
        return max(1, allowance // total)

    def apply(self, function: Callable[[Array], Array], x: Array, name: str) -> Array:
        try:
            y = function(x)
        except MemoryError:
            raise
        except Exception:  # it may need NumPy's arrays; any other fault will show again
            y = function(self.fetch(x))
        return self.put(y)

    def matmul(self, a: Array, b: Array, out: Array) -> None:
        if out.shape == (1, 1):  # CuPy would allocate an array of all the terms, but not in a stack
            a, b, out = a[None], b[None], out[None]
        # CuPy writes directly only in C order, and a Fortran matrix is the C matrix of its
        # transpose. So compute Bᵀ Aᵀ.
        self.xp.matmul(b.swapaxes(-1, -2), a.swapaxes(-1, -2), out=out.swapaxes(-1, -2))

    def concatenate(self, *parts: Array, out: Array, axis: int) -> None:
        start = 0  # CuPy's own would upload a table of pointers at each call
        for part in parts:
            self.copy(part, out[along(axis, slice(start, start + part.shape[axis]))])
            start += part.shape[axis]

    def take(self, x: Array, index: Array, out: Array, axis: int) -> None:
        # Checking the range would need a transfer, so an index beyond it wraps around.
        if index.size == index.shape[axis]:
            x.take(index.reshape(-1), axis=x.ndim + axis, out=out)
        else:
            self.copy(x[self._positions(x.shape, index, axis)], out)


class FusedGPU(GPU):
    """Level 2: the compiler's `fusion.py` groups the nodes, and `cuda_source.py` writes them."""

    fuses = True

    def __init__(self, cupy: Any) -> None:
        super().__init__(cupy)
        self._kernels: dict[str, Any] = {}  # by source, so that identical blocks share them

    def can_fuse(self, node: Any) -> bool:
        return cuda_source.can_express(node)

    def bind_fused(
        self, reads: Mapping[Any, Array], writes: Mapping[Any, Array]
    ) -> tuple[Call, str]:
        source, arrays = cuda_source.generate(reads, writes)
        if source not in self._kernels:
            self._kernels[source] = self.xp.RawKernel(source, cuda_source.NAME)
        blocks = -(-max(array.size for array in writes.values()) // THREADS)
        return partial(self._kernels[source], (blocks,), (THREADS,), tuple(arrays)), source


class ReplayedGPU(FusedGPU):
    """Level 3: a program's launches are recorded at its first run, and replayed ever after."""

    def __init__(self, cupy: Any) -> None:
        super().__init__(cupy)
        self._stream = cupy.cuda.Stream(non_blocking=True)  # the default stream cannot capture
        self._cublas = Cublas(cupy, self._stream)
        self._lock = Lock()
        self._recorder: int | None = None  # the thread that is recording

    def matmul(self, a: Array, b: Array, out: Array) -> None:
        multiply = self._cublas.matmul if self._recorder == get_ident() else super().matmul
        multiply(a, b, out)

    def apply(self, function: Callable[[Array], Array], x: Array, name: str) -> Array:
        if self._recorder != get_ident() or not self._stream.is_capturing():
            return super().apply(function, x, name)
        try:
            return self.put(function(x))
        except MemoryError:
            raise
        except Exception as error:  # it has just run without a capture, so the capture is to blame
            raise RuntimeError(
                f"the primitive {name!r} needs the CPU, so a CUDA graph cannot hold it "
                f"({_brief(error)}); write it for CuPy's arrays, or set MINIPINN_GPU=fused"
            ) from None

    def launcher(self, calls: Sequence[Call]) -> Call:
        run = super().launcher(calls)
        recorded: list[Any] = []

        def launch() -> None:
            callers = self.xp.cuda.get_current_stream()
            with self._lock:
                self._stream.wait_event(callers.record())  # until the inputs are written
                try:
                    if not recorded:
                        recorded.extend(self._record(run))
                    recorded[0].launch(self._stream)
                finally:  # before the outputs are read or, after an error, the buffers reused
                    callers.wait_event(self._stream.record())

        return launch if calls else run

    def _record(self, run: Call) -> tuple[Any, Any]:
        """The graph, and the memory pool that must live as long as it does.

        A graph keeps addresses, not arrays. So whatever CuPy's own kernels allocate on the way
        comes from a private pool, which nothing else will ever draw from.
        """
        pool = self.xp.cuda.MemoryPool()
        self._recorder = get_ident()
        try:
            with self._stream, self.xp.cuda.using_allocator(pool.malloc):
                run()  # compiles each kernel, and fills the pool
                self._stream.begin_capture()
                try:
                    run()
                except BaseException:
                    with suppress(RuntimeError):  # a spoilt capture ends with an error of its own
                        self._stream.end_capture()
                    raise
                graph = self._stream.end_capture()
        finally:
            self._recorder = None
        return graph, pool


LEVELS: dict[str, type[GPU]] = {"kernels": GPU, "fused": FusedGPU, "replay": ReplayedGPU}


def gpu_backend() -> Backend:
    """The back end for the chosen level, or an error that says why there is none."""
    level = os.environ.get("MINIPINN_GPU") or "fused"
    require_choice("MINIPINN_GPU", level, LEVELS)
    try:
        import cupy
    except ImportError as error:
        raise RuntimeError(
            f'device="gpu" needs CuPy, which cannot be imported ({_brief(error)}); install it with '
            'pip install ".[gpu]" in a copy of minipinn, or use device="cpu"'
        ) from None
    return _started(cupy, level)


@cache
def _started(cupy: Any, level: str) -> Backend:
    try:
        with memory_errors_explained():
            # Between them, these need the driver, the kernel compiler and cuBLAS.
            identity = cupy.asarray(np.eye(2))
            ((identity + identity) @ identity).get()
            backend = LEVELS[level](cupy)  # last, as a stream that fails prints an error of its own
    except MemoryError:
        raise
    except Exception as error:
        raise RuntimeError(
            f"CuPy cannot use a GPU here ({_brief(error)}); check that nvidia-smi shows a card, "
            'and that CuPy was installed for its CUDA version, or use device="cpu"'
        ) from None
    return backend


@contextmanager
def memory_errors_explained() -> Iterator[None]:
    """Say what to do if CuPy runs out of memory within the block."""
    try:
        yield
    except MemoryError as error:
        if type(error).__name__ != "OutOfMemoryError":
            raise
        raise MemoryError(
            f"CuPy has run out of GPU memory ({_brief(error)}); use fewer points, a smaller "
            'network or float32, free the card, or use device="cpu"'
        ) from None


def _brief(error: BaseException) -> str:
    return " ".join(str(error).split())[:200]
