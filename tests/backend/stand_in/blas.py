"""The few functions of the cuBLAS library that the back end calls, on raw addresses."""

from ctypes import POINTER, c_double, c_float, c_int, c_longlong, c_size_t, c_void_p, cast
from functools import partialmethod
from types import SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tests.backend.stand_in import card

SUCCESS, INVALID_VALUE, EXECUTION_FAILED = 0, 7, 13


class Library:
    def __init__(self):
        self._handles = {}

    def cublasCreate_v2(self, handle):
        _require_types([handle], [POINTER(c_void_p)])
        handle[0] = len(self._handles) + 1
        self._handles[handle[0]] = SimpleNamespace(stream=card.STREAMS[0], workspace=0)
        return SUCCESS

    def cublasSetStream_v2(self, handle, stream):
        _require_types([handle, stream], [c_void_p, c_void_p])
        state = self._handles[handle.value]
        state.stream, state.workspace = card.STREAMS[stream.value or 0], 0
        return SUCCESS

    def cublasSetWorkspace_v2(self, handle, address, size):
        _require_types([handle, address, size], [c_void_p, c_void_p, c_size_t])
        self._handles[handle.value].workspace = size.value
        return SUCCESS

    def _gemm(self, number, *arguments):
        """C = α op(A) op(B) + β C for each of `count` triples of matrices, stored by columns."""
        matrix, scalar = [c_void_p, c_int, c_longlong], POINTER(number)
        types = [c_void_p, *[c_int] * 5, scalar, *matrix, *matrix, scalar, *matrix, c_int]
        _require_types(arguments, types)
        values = [x[0] if isinstance(x, scalar) else x.value for x in arguments]
        handle, flip_a, flip_b, m, n, k, alpha = values[:7]
        beta, count, state = values[13], values[17], self._handles[handle]
        if {flip_a, flip_b} - {0, 1} or min(m, n, k, count) < 0:
            return INVALID_VALUE
        if state.stream._captured is not None and not state.workspace:
            return EXECUTION_FAILED  # it would have to allocate one, within the graph

        stacks = []
        operands = [values[7:10], values[10:13], values[14:17]]
        for (address, leading, stride), shape, flip in zip(
            operands, [(m, k), (k, n), (m, n)], [flip_a, flip_b, 0], strict=True
        ):
            rows, columns = shape[::-1] if flip else shape
            if leading < max(1, rows):
                return INVALID_VALUE
            first = np.ctypeslib.as_array(cast(address, scalar), (1,))
            strides = [first.itemsize * step for step in (stride, 1, leading)]
            stack = as_strided(first, (count, rows, columns), strides)
            stacks.append(stack.swapaxes(1, 2) if flip else stack)
        a, b, c = stacks
        work = lambda: np.copyto(c, alpha * (a @ b) + (beta * c if beta else 0))
        card.launch("gemm", work, state.stream)
        return SUCCESS

    cublasSgemmStridedBatched = partialmethod(_gemm, c_float)
    cublasDgemmStridedBatched = partialmethod(_gemm, c_double)


def _require_types(arguments, types):
    """The real library would read the wrong bytes, and say nothing."""
    if [type(argument) for argument in arguments] != types:
        raise TypeError(f"cuBLAS takes {types}, not {arguments}")
