"""Matrix products by calling cuBLAS directly, because CuPy refuses to while a stream captures."""

import ctypes
from ctypes import POINTER, c_double, c_float, c_int, c_longlong, c_size_t, c_void_p
from typing import Any

import numpy as np

from minipinn.backend.kernels import Array

WORKSPACE_BYTES = 2**25  # given in advance, so that cuBLAS allocates nothing inside a graph
AS_IS, TRANSPOSED = 0, 1
PRECISIONS: dict[str, tuple[str, Any]] = {"float32": ("S", c_float), "float64": ("D", c_double)}


def load_library() -> Any:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)


class Cublas:
    """A handle of our own, tied to one stream."""

    def __init__(self, cupy: Any, stream: Any) -> None:
        self._library = load_library()
        self._handle = c_void_p()
        self._workspace = cupy.empty(WORKSPACE_BYTES, np.uint8)
        self._call("cublasCreate_v2", POINTER(c_void_p)(self._handle))
        # In this order: setting the stream resets the workspace.
        self._call("cublasSetStream_v2", self._handle, c_void_p(stream.ptr))
        address = c_void_p(self._workspace.data.ptr)
        self._call("cublasSetWorkspace_v2", self._handle, address, c_size_t(WORKSPACE_BYTES))

    def matmul(self, a: Array, b: Array, out: Array) -> None:
        """out = a @ b, for matrices or stacks of them, each with adjacent rows or columns."""
        if out.size == 0 or a.shape[-1] == 0:
            out.fill(0)
            return
        if out.ndim > 3:  # cuBLAS knows one axis of stacking
            for i in range(len(out)):
                left, right = (x[i % len(x)] if x.ndim == out.ndim else x for x in (a, b))
                self.matmul(left, right, out[i])
            return
        if _storage(out)[0] == TRANSPOSED:
            a, b, out = (x.swapaxes(-1, -2) for x in (b, a, out))
        letter, number = PRECISIONS[out.dtype.name]
        self._call(
            f"cublas{letter}gemmStridedBatched",
            self._handle,
            *[c_int(_storage(x)[0]) for x in (a, b)],
            *map(c_int, (*out.shape[-2:], a.shape[-1])),
            POINTER(number)(number(1)),
            *_operand(a),
            *_operand(b),
            POINTER(number)(number(0)),
            *_operand(out),
            c_int(len(out) if out.ndim == 3 else 1),
        )

    def _call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self._library, name)(*arguments):
            raise RuntimeError(f"{name} failed with status {status}; try MINIPINN_GPU=fused")


def _storage(x: Array) -> tuple[int, int]:
    """How cuBLAS, which thinks in columns, must read x; and the distance between its columns."""
    (rows, columns), (down, across) = x.shape[-2:], (s // x.itemsize for s in x.strides[-2:])
    if rows == 1 or down == 1:
        return AS_IS, across if columns > 1 else rows
    if columns == 1 or across == 1:
        return TRANSPOSED, down
    raise ValueError(f"cuBLAS cannot read a matrix with strides {x.strides}")


def _operand(x: Any) -> tuple[Any, Any, Any]:
    """The address, the leading dimension, and the distance to the next matrix of the stack."""
    stride = x.strides[0] // x.itemsize if x.ndim == 3 and len(x) > 1 else 0
    return c_void_p(x.data.ptr), c_int(_storage(x)[1]), c_longlong(stride)
