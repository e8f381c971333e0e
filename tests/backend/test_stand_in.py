"""The stand-in is as strict, and counts as much, as the other tests rely on."""

from ctypes import c_void_p

import numpy as np
import pytest

from minipinn.backend import cublas
from tests.backend.stand_in import card

DOUBLE = """extern "C" __global__ void twice(const double* x, double* y)
{ int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < 2) y[i] = 2 * x[i]; }"""


@pytest.fixture
def x(stand_in):
    return stand_in.asarray(np.arange(16.0).reshape(4, 4))


@pytest.mark.parametrize(
    "mistake",
    [
        "np.asarray(x)",
        "x + np.ones(4)",
        "np.ones(4) * x",
        "x @ np.ones(4)",
        "cupy.add(x, [1.0])",
        "cupy.add(x, x, out=np.ones((4, 4)))",
        "cupy.add(x, x, where=True)",
        "cupy.copyto(x, np.ones(4))",
        "x[np.arange(2), np.arange(2)]",
        "np.median(x)",
        "np.exp2(x)",
        "cupy.einsum",
        "x.tolist",
    ],
)
def test_it_refuses(mistake, stand_in, x):
    with pytest.raises((TypeError, AttributeError)):
        eval(mistake, {"np": np, "cupy": stand_in, "x": x})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x.T[1:].swapaxes(0, 1)", card.Log()),
        ("cupy.asarray(np.ones(3))", card.Log(uploads=[24], allocations=[24])),
        ("float(x[0, 0])", card.Log(downloads=[8])),
        ("x.T.reshape(-1)", card.Log(allocations=[128], launches=["copy"])),
        ("cupy.matmul(x, x.T, out=y)", card.Log(launches=["gemm"])),
        ("cupy.matmul(x, x, out=y.T)", card.Log(allocations=[128], launches=["gemm", "copy"])),
        ("cupy.matmul(x[::-1], x, out=y)", card.Log(allocations=[128], launches=["copy", "gemm"])),
        ("x[0] @ x[1]", card.Log(allocations=[8, 32], launches=["multiply", "sum"])),
    ],
)
def test_it_counts(text, expected, stand_in, x):
    names = {"np": np, "cupy": stand_in, "x": x, "y": x.copy()}
    with card.logged() as log:
        eval(text, names)
    assert log == expected


def test_a_lone_zero_loses_its_sign_as_in_cupy(stand_in):
    assert not np.signbit(stand_in.asarray(np.array(-0.0)).get())
    assert np.signbit(stand_in.asarray(np.array([-0.0])).get())


def test_a_kernel_runs_on_the_arrays_own_memory(stand_in, x):
    kernel, y = stand_in.RawKernel(DOUBLE, "twice"), stand_in.zeros(4)
    kernel((1,), (32,), (x[1, 1:], y[1:]))
    assert y.get().tolist() == [0, 10, 12, 0]
    with pytest.raises(TypeError, match="double"):
        kernel((1,), (32,), (x.astype(np.float32), y))
    with pytest.raises(RuntimeError, match="race"):
        kernel((1,), (32,), (y, y[1:]))


def test_a_capture_puts_work_off_and_refuses_what_a_graph_cannot_hold(stand_in, x):
    stream, y = stand_in.cuda.Stream(non_blocking=True), x.copy()
    with stream:
        stream.begin_capture()
        x += 1
        for forbidden in (x.get, x.copy, lambda: stand_in.matmul(x, x, out=y)):
            with pytest.raises(RuntimeError, match=r"captur|graph"):
                forbidden()
        graph = stream.end_capture()
    assert float(x[0, 0]) == 0
    with card.logged() as log:
        graph.launch()
        graph.launch()
    assert (float(x[0, 0]), log.launches) == (2, ["graph", "graph"])


def test_a_stream_must_wait_for_the_work_of_another(stand_in, x):
    with stand_in.cuda.Stream(non_blocking=True), pytest.raises(RuntimeError, match="race"):
        x.fill(0)


def test_cublas_checks_its_arguments(stand_in, x):
    stream = stand_in.cuda.Stream(non_blocking=True)
    library, y = cublas.Cublas(stand_in, stream), x.copy()
    with pytest.raises(RuntimeError, match="status 7"):  # a leading dimension of zero
        library.matmul(stand_in.broadcast_to(x[0], (4, 4)), x, y)
    library._call("cublasSetStream_v2", library._handle, c_void_p(stream.ptr))
    stream.begin_capture()
    with pytest.raises(RuntimeError, match="status 13"):  # that lost the workspace
        library.matmul(x, x, y)
