"""What the real CuPy package can confirm with no GPU: its names and errors, and our kernels."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import minipinn as mp
from benchmarks import launches
from minipinn.backend import cuda_source, memory_errors_explained
from minipinn.problems.evolution import burgers
from tests import devices
from tests.backend import expressions
from tests.backend.stand_in import arrays, card, raw_kernels
from tests.backend.stand_in.module import STAND_IN, installed

pytestmark = pytest.mark.needs_cupy
KERNELS_IN_A_PROGRAM = 100


@pytest.fixture
def cupy():
    if devices.CHOSEN == "stand-in":
        pytest.skip("the stand-in has taken CuPy's place; use --device cpu")
    import cupy

    return cupy


def public(thing):
    return [name for name in vars(thing) if not name.startswith("_")]


def parameters(function):
    """Compiled functions have no signature, but begin their docstring with one."""
    try:
        names = list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        listed = re.search(r"\((.*)\)", function.__doc__)[1]
        names = [part.split("=")[0].split()[-1] for part in listed.split(",") if part]
    return [name.lstrip("*") for name in names if name != "self"]


def pairs(cupy):
    """Everything that the stand-in offers, with CuPy's own of that name."""
    owners = [(STAND_IN, cupy), (STAND_IN.cuda, cupy.cuda), (arrays.ndarray, cupy.ndarray)]
    classes = ["Stream", "Graph", "MemoryPool", "Device"]
    owners += [(getattr(card, name), getattr(cupy.cuda, name)) for name in classes]
    return [(getattr(a, name), getattr(b, name)) for a, b in owners for name in public(a)]


def test_the_allow_list_is_part_of_cupy(cupy):
    import cupyx.scipy.special

    for name in public(arrays.ndarray(np.ones(1))):
        assert hasattr(cupy.ndarray, name)
    for name in arrays.SPECIAL_NAMES.split():
        assert isinstance(getattr(cupyx.scipy.special, name), cupy.ufunc)
    for ours, theirs in pairs(cupy):
        if isinstance(ours, arrays.Ufunc):
            assert (type(theirs), theirs.nin) == (cupy.ufunc, ours._ufunc.nin)


def test_the_stand_in_takes_only_arguments_that_cupy_takes(cupy):
    functions = [(a, b) for a, b in pairs(cupy) if inspect.isfunction(a) and a is not arrays.matmul]
    functions += [(arrays.Ufunc.at, cupy.add.at), (card.Stream, cupy.cuda.Stream)]
    functions += [(raw_kernels.RawKernel, cupy.RawKernel)]
    for ours, theirs in functions:
        assert set(parameters(ours)) <= set(parameters(theirs)), ours
    assert "out" in parameters(cupy.matmul)


def test_cupys_own_lack_of_memory_is_explained(cupy):
    with pytest.raises(MemoryError, match=r"CuPy.*1,024 bytes.*fewer points"):  # noqa: SIM117
        with memory_errors_explained():
            raise cupy.cuda.memory.OutOfMemoryError(1024, 0, 0)


def test_cupy_with_no_card_gives_one_error(cupy, level):
    script = "import minipinn, numpy; minipinn.to_device(numpy.ones(1), 'gpu')"
    result = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        cwd=Path(mp.__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert result.stderr.count("Traceback") == 1
    last_line = result.stderr.splitlines()[-1]
    assert re.match(r"RuntimeError: CuPy cannot use a GPU here \(cudaError.*nvidia-smi", last_line)


def compile_with_nvrtc(sources):
    """To PTX, with the flag that CuPy adds. `RawKernel.compile` would need a driver."""
    from cupy_backends.cuda.libs import nvrtc

    head = f"void {cuda_source.NAME}("
    text = "".join(source.replace(head, f"void kernel{i}(") for i, source in enumerate(sources))
    program = nvrtc.createProgram(text, "kernels.cu", [], [])
    try:
        nvrtc.compileProgram(program, ["-arch=compute_80", "-ftz=true"])
        assert nvrtc.getPTX(program).count(b".entry kernel") == len(sources)
    except nvrtc.NVRTCError:
        raise ValueError(nvrtc.getProgramLog(program)) from None
    finally:
        nvrtc.destroyProgram(program)


def test_nvrtc_refuses_a_faulty_kernel(cupy):
    with pytest.raises(ValueError, match="tanhh"):
        compile_with_nvrtc(['extern "C" __global__ void fused(float* x) { *x = tanhh(*x); }'])


def representative_sources(monkeypatch):
    monkeypatch.setenv("MINIPINN_GPU", "fused")
    sources = set()
    for dtype in ("float64", "float32"):
        cube = [expressions.cube(dtype)]
        for f, operands in [
            (expressions.every_expression, expressions.awkward_operands(dtype)),
            (expressions.every_move, cube),
            (expressions.every_pad, cube),
        ]:
            with installed():
                sources |= set(mp.jit(f).program(*mp.to_device(operands, "gpu")).kernels)
    for net, dtype in [(mp.MLP(20, 3), "float64"), (mp.CoupledNet(width=8, depth=2), "float32")]:
        launches.second_step(burgers().problem, "fused", net=net, dtype=dtype)
    return sorted(sources | set(raw_kernels.SOURCES))


def test_every_generated_kernel_compiles_with_nvrtc(cupy, monkeypatch):
    """Those that earlier runs left in the folder MINIPINN_KERNELS; or else a selection."""
    if folder := os.environ.get(raw_kernels.DUMP_VARIABLE):
        sources = [path.read_text() for path in sorted(Path(folder).glob("*.cu"))]
    else:
        sources = representative_sources(monkeypatch)
    sources = [source for source in sources if f"void {cuda_source.NAME}(" in source]
    assert sources, "no kernels: run some tests with --device stand-in first"
    for start in range(0, len(sources), KERNELS_IN_A_PROGRAM):
        compile_with_nvrtc(sources[start : start + KERNELS_IN_A_PROGRAM])
