"""Generated kernels give NumPy's numbers, stay small, and can be read."""

import re

import numpy as np
import pytest

import minipinn as mp
from minipinn.backend import backend_named
from minipinn.backend.cuda_source import EXPRESSIONS, MOVES
from minipinn.engine.graph import toposort
from tests.backend import expressions
from tests.devices import placed
from tests.engine.random_graphs import random_function
from tests.engine.running import assert_same, compiled

pytestmark = pytest.mark.usefixtures("fused")
both_precisions = pytest.mark.parametrize("dtype", [np.float64, np.float32])
X = np.linspace(-1, 1, 40)


def program_of(f, *arrays):
    return mp.jit(f).program(*placed(arrays))


def operations(program):
    """What a program computes, given that all of it is in generated kernels."""
    assert all(line.startswith("fused") for line in program.lines)
    return {node.op.name for node in toposort(program.outputs)}


@both_precisions
def test_every_expression_gives_what_numpy_gives(dtype):
    f, operands = expressions.every_expression, expressions.awkward_operands(dtype)
    assert operations(program_of(f, *operands)) >= EXPRESSIONS.keys() - {"quick_tanh"}
    with np.errstate(all="ignore"):
        expected = f(*operands)
    # CUDA's functions are good to a few units in the last place.
    tolerance = 16 * np.finfo(dtype).eps
    for name, result in compiled(f, *operands).items():

        def compare(ours, theirs, name=name):
            np.testing.assert_allclose(ours, theirs, tolerance, err_msg=name, strict=True)

        mp.tree_map(compare, result, expected[name])


@both_precisions
def test_every_move_gives_what_numpy_gives(dtype):
    x = expressions.cube(dtype)
    both = lambda x: (expressions.every_move(x), expressions.every_pad(x))
    assert operations(program_of(both, x)) >= MOVES
    moved, padded = compiled(both, x)
    assert_same(moved, expressions.every_move(x))
    assert_same(padded, expressions.every_pad(x))  # on the CPU


def test_an_array_of_many_blocks_is_computed_to_its_end():
    x = np.random.default_rng(0).normal(size=(257, 3))
    f = lambda x: (np.sin(x) * x[0], x[:, 0] + 1, x[0, 0] * 2)
    assert_same(compiled(f, x), f(x))


def test_an_index_out_of_range_wraps_and_reads_nothing_else(level):
    result = compiled(lambda x, index: x[index], X, np.array([41, -43]))
    assert_same(result, X[[1, -3]])


@pytest.mark.parametrize("name", ["fused", "replay"])
@pytest.mark.parametrize("seed", range(1000, 1010))
def test_random_graphs_give_what_the_interpreter_gives(name, seed, monkeypatch):
    monkeypatch.setenv("MINIPINN_GPU", name)
    f, arrays = random_function(seed, [np.float64, np.float32][seed % 2], length=25)
    both = lambda *arrays: mp.vjp(lambda a: f(*a), arrays, f(*arrays))
    program = mp.jit(both)
    program(*placed([-x for x in arrays]))  # a graph is recorded with these, and replayed below
    assert_same(mp.to_device(program(*placed(arrays)), "cpu"), both(*arrays))


def chain(x):
    for _ in range(750):
        x = np.sin(x) + 0.5
    return x


def stencil(width, times):
    def f(x):
        for _ in range(times):
            x = sum(x[k : len(x) - width + k + 1] for k in range(width)) / width
        return x

    return f


def shuffles(x):
    for _ in range(6):
        x = np.concatenate([x[k::10] for k in range(10)]) + x
    return x


def reshapes(x):
    for _ in range(14):
        x = x + np.sin(x.reshape(8, 5)).reshape(5, 8)
    return x


LARGE = {
    "a long chain": (chain, [X]),
    "a sum of many leaves": (lambda *leaves: sum(leaves), [X + k for k in range(700)]),
    "a join of many leaves": (lambda *leaves: np.stack(leaves), [X + k for k in range(600)]),
    "many results": (lambda *leaves: [2 * x for x in leaves], [X + k for k in range(600)]),
    "a repeated stencil": (stencil(3, 15), [X]),
    "a wide stencil": (stencil(9, 4), [X]),
    "repeated joins": (shuffles, [X]),
    "repeated reshapes": (reshapes, [X.reshape(5, 8)]),
}


@pytest.mark.parametrize("name", LARGE)
def test_a_large_graph_makes_kernels_of_modest_size(name):
    f, arrays = LARGE[name]
    program = program_of(f, *arrays)
    for source in program.kernels:
        assert source.count("\n") < 2000
        assert len(re.findall(r"\w\* ", source)) <= 512  # 4 kB of pointers
    assert_same(mp.to_device(program(*placed(arrays)), "cpu"), mp.jit(f).program(*arrays)(*arrays))


def test_the_blocks_of_a_deep_network_share_their_kernels():
    def sizes(depth):
        net = mp.CoupledNet(width=8, depth=depth)
        loss = lambda params, x: np.sum(mp.d(net(params, x[:, None])[:, 0], x) ** 2)
        program = program_of(mp.grad(loss), net.init(1, 1), X)
        return len(program.kernels), len(program.calls)

    (few_kernels, few_calls), (kernels, calls) = sizes(6), sizes(12)
    assert calls > 1.8 * few_calls
    assert kernels <= few_kernels + 2


PRINTED = """\
def program(x0, x1):
    fused0(x0, x1, out=[b0])
    return b0

// fused0
extern "C" __global__ void fused(
    const double* in0,
    const double* in1,
    double* __restrict__ out0)
{
    int i = (int)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < 15) {
        int k1 = i % 5;
        int k2 = i / 5;
        double v3 = in0[k1 + 5 * k2];
        double v4 = in1[k2];
        double v5 = v3 - v4;
        double v6 = tanh(v5);
        out0[k1 + 5 * k2] = v6;
    }
}
"""


def test_a_printed_program_shows_its_cuda_source():
    program = program_of(lambda x, b: np.tanh(x - b), np.ones((5, 3)), np.ones(3))
    assert str(program) == PRINTED


def test_a_lone_negative_zero_keeps_its_sign_on_the_way_to_the_device():
    backend = backend_named("gpu")
    assert np.signbit(backend.fetch(backend.put(np.array(-0.0))))
