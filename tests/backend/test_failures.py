"""With no CuPy, no driver or no memory, one error names CuPy and says what to do."""

import ast
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import minipinn as mp
from tests.backend.stand_in import blas, card
from tests.backend.stand_in.module import installed, new_module

LINE = mp.Box(x=(0, 1))
PROBLEM = mp.Problem(LINE, conditions={"fit": mp.Condition(LINE, lambda u, x: u - x)})
NO_MEMORY = r"CuPy has run out of GPU memory \(Out of memory allocating.*fewer points"


def solve(**options):
    options = {"net": mp.MLP(4, 1), "optimizer": mp.Adam(3), "points": 16} | options
    return mp.solve(PROBLEM, device="gpu", scale=False, progress=False, **options)


def upload():
    return mp.to_device(np.ones(1000), "gpu")


every_entrance = pytest.mark.parametrize("enter", [solve, upload])


@contextmanager
def one_error(kind, message):
    with pytest.raises(kind, match=message + '.*or use device="cpu"') as caught:
        yield
    error = caught.value
    assert "\n" not in str(error)
    assert error.__cause__ is None
    assert error.__suppress_context__  # so the traceback shows no other


@pytest.fixture
def limit_memory(stand_in, monkeypatch):
    return lambda size=0: monkeypatch.setattr(card.memory, "largest_block", size)


@every_entrance
def test_no_cupy(enter):
    with installed(None), one_error(RuntimeError, "needs CuPy.*pip install"):
        enter()


@every_entrance
def test_no_driver(enter, level):
    def refuse(*args):
        raise RuntimeError("cudaErrorInsufficientDriver:\nCUDA driver version is insufficient")

    with installed(new_module()) as cupy:
        cupy.empty = cupy.asarray = refuse
        with one_error(RuntimeError, "CuPy cannot use a GPU.*InsufficientDriver.*nvidia-smi"):
            enter()


@every_entrance
def test_no_memory_at_the_start(enter, level, limit_memory):
    limit_memory()
    with installed(new_module()), one_error(MemoryError, NO_MEMORY):
        enter()


def test_no_memory_in_to_device(limit_memory):
    upload()
    limit_memory(7999)
    with one_error(MemoryError, NO_MEMORY):
        upload()


def test_no_memory_in_a_step_of_solve(level, limit_memory):
    with one_error(MemoryError, NO_MEMORY):
        solve(callback=lambda progress: limit_memory())


@pytest.mark.parametrize("when", ["interpreting", "compiling", "running"])
def test_no_memory_in_a_transform_and_then_enough(when, level, limit_memory):
    x, slope = upload(), mp.grad(lambda x: np.sum(x**3))
    f = slope if when == "interpreting" else mp.jit(slope)
    if when == "running":
        f(x)
    limit_memory()
    with one_error(MemoryError, NO_MEMORY):
        f(x)
    limit_memory(np.inf)
    np.testing.assert_array_equal(f(x).get(), 3)


def test_no_memory_for_a_quasi_newton_matrix(limit_memory):
    x, optimizer = upload(), mp.SSBroyden()
    limit_memory(100_000)
    with one_error(MemoryError, NO_MEMORY.replace("allocating", "allocating 8,000,000")):
        optimizer.step(lambda x: np.sum(x**4), x, optimizer.init(x))


def test_the_hosts_memory_is_not_blamed_on_cupy(stand_in):
    def exhaust(progress):
        raise MemoryError("on the host")

    with pytest.raises(MemoryError, match=r"^on the host$"):
        solve(callback=exhaust)


def test_a_failure_of_cublas_points_to_the_level_below(monkeypatch):
    monkeypatch.setenv("MINIPINN_GPU", "replay")
    monkeypatch.setattr(blas.Library, "cublasDgemmStridedBatched", lambda *args: 13)
    with installed(new_module()), pytest.raises(RuntimeError, match=r"13.*MINIPINN_GPU=fused"):
        solve()
    with installed():
        upload()  # a race, unless the failed step made its caller's stream wait


def test_a_spoilt_capture_does_not_hide_what_spoilt_it(monkeypatch):
    end_capture = card.Stream.end_capture

    def end_badly(stream):
        end_capture(stream)
        raise RuntimeError("cudaErrorStreamCaptureInvalidated")

    monkeypatch.setenv("MINIPINN_GPU", "replay")
    monkeypatch.setattr(card.Stream, "end_capture", end_badly)
    own = mp.elementwise(lambda x: x.get(), lambda x, y: 1, name="own")
    with installed(), pytest.raises(RuntimeError, match=r"'own'.*MINIPINN_GPU=fused"):
        mp.jit(own)(upload())


def test_a_lack_of_memory_does_not_send_a_users_function_to_the_host(limit_memory):
    x, double = upload(), mp.elementwise(lambda x: 2 * x, lambda x, y: 2)
    limit_memory()
    with card.logged() as log, pytest.raises(MemoryError):
        double(x)
    assert log.downloads == []


def test_an_unknown_level_is_refused(stand_in, monkeypatch):
    monkeypatch.setenv("MINIPINN_GPU", "fast")
    with pytest.raises(ValueError, match=r"MINIPINN_GPU.*replay"):
        upload()


def test_only_the_back_end_imports_cupy():
    root, importers = Path(mp.__file__).parent, set()
    for path in root.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, "module") else [x.name for x in node.names]
                if any(str(name).startswith(("cupy", "cuda")) for name in names):
                    importers.add(path.relative_to(root).parts[0])
    assert importers == {"backend"}
