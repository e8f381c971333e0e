"""A function given to `elementwise` works on the GPU, whichever arrays it needs."""

import math

import numpy as np
import pytest
from scipy.special import erf

import minipinn as mp
from minipinn.backend import backend_of
from tests.devices import fetched, placed, solve
from tests.engine.running import assert_same, compiled, interpreted
from tests.pinn.small import brief, only

pytestmark = pytest.mark.usefixtures("gpu")
X = np.linspace(-1, 1, 6).reshape(2, 3)
HOST_ONLY = {
    "vectorize": np.vectorize(math.erf),
    "asarray": lambda x: erf(np.asarray(x)),
    "a host operand": lambda x: erf(x * np.ones(x.shape)),
    "an attribute": lambda x: erf(x.ctypes and x),
    "a loop": lambda x: np.reshape([math.erf(each) for each in x.ravel()], x.shape),
}
host_only = pytest.mark.parametrize("function", HOST_ONLY.values(), ids=HOST_ONLY)
without_a_graph = pytest.mark.parametrize("level", ["kernels", "fused"], indirect=True)


def primitive(function):
    return mp.elementwise(function, lambda x, y: 2 / np.pi**0.5 * np.exp(-x * x), name="own")


@host_only
@without_a_graph
def test_a_function_that_needs_numpys_arrays_gets_them(function, level):
    own = primitive(function)
    f = mp.grad(lambda x: np.sum(own(2 * x) ** 2))
    assert_same(compiled(f, X), f(X))


@host_only
def test_outside_a_program_it_works_at_every_level(function, level):
    own = primitive(function)
    assert_same(interpreted(own, X), erf(X))
    result = own(placed(X))
    assert backend_of(result).name == "gpu"
    assert_same(fetched(result), erf(X))


@without_a_graph
def test_solve_takes_such_a_function(level):
    own = primitive(np.vectorize(math.erf))
    problem = only(lambda u, x: own(u) - x / 2)
    on_gpu, on_cpu = (solve(problem, device=device, **brief()) for device in ("gpu", "cpu"))
    assert_same(on_gpu.params, on_cpu.params, 1e-9)


@host_only
def test_a_graph_refuses_it_by_name_and_the_next_graph_works(function, monkeypatch):
    monkeypatch.setenv("MINIPINN_GPU", "replay")
    with pytest.raises(RuntimeError, match=r"'own'.*CUDA graph.*; .*MINIPINN_GPU=fused"):
        compiled(primitive(function), X)
    assert_same(compiled(np.sin, X), np.sin(X))


def test_a_function_that_takes_cupys_arrays_gets_only_those(level):
    seen = set()

    def cube(x):
        seen.add(backend_of(x).name)
        return x * x * x

    own = mp.elementwise(cube, lambda x, y: 3 * x * x)
    for result in (compiled(own, X), interpreted(own, X), fetched(own(placed(X)))):
        assert_same(result, X**3)
    assert seen == {"gpu"}


def test_a_fault_of_the_function_itself_is_reported_as_it_is(level):
    with pytest.raises(ValueError, match=r"math domain error|positive input"):
        compiled(mp.elementwise(np.vectorize(math.log), lambda x, y: 1 / x), X)
