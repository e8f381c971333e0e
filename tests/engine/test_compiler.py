"""The compiler changes the cost of a graph, and never its numbers."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest

from minipinn import d, grad, jit, jvp, value_and_grad, vmap
from minipinn.engine.compiler import simplify
from tests.devices import on_device
from tests.engine.random_graphs import random_function
from tests.engine.running import assert_same, compiled, interpreted

X = np.random.default_rng(0).normal(size=(3, 3))


def gradient_of(f):
    def total(*arrays):
        first, second, third = f(*arrays)
        return np.sum(np.sin(first)) + np.sum(second) - np.mean(third**2)

    return grad(total, argnums=(0, 1, 2))


def random_case(seed):
    """A random function, or one of four transforms of it, with its arguments."""
    f, arrays = random_function(seed, np.float32 if seed % 3 == 0 else np.float64)
    first, *others = arrays
    stacked = [np.stack([first, first / 2]), *others]
    ones = lambda arrays: tuple(map(np.ones_like, arrays))
    return [
        (f, arrays),
        (gradient_of(f), arrays),
        (lambda *arrays: jvp(lambda a: f(*a), arrays, ones(arrays)), arrays),
        (vmap(f, (0, None, None)), stacked),
        (vmap(gradient_of(f), (0, None, None)), stacked),
    ][seed % 5]


@pytest.mark.parametrize("seed", range(250))
def test_random_graphs_compile_to_what_the_interpreter_gives(seed):
    f, arrays = random_case(seed)
    assert_same(compiled(f, *arrays), interpreted(f, *arrays))


@pytest.mark.parametrize("seed", range(250, 300))
def test_a_second_run_of_a_random_graph_gives_what_numpy_gives(seed):
    f, arrays = random_function(seed, np.float64, length=20)
    program = on_device(jit(f))
    program(*[-x for x in arrays])  # leaves other numbers in every buffer
    assert_same(program(*arrays), f(*arrays))


def test_the_random_graphs_set_off_every_rule(monkeypatch):
    rare = simplify._join_pads, simplify._join_outer_products  # these have tests of their own
    rules = [rule for rule in simplify._RULES if rule not in rare]
    uses = Counter()

    def counted(rule):
        def apply(*args):
            simpler = rule(*args)
            uses[rule] += simpler is not None
            return simpler

        return apply

    monkeypatch.setattr(simplify, "_RULES", [counted(rule) for rule in rules])
    for seed in range(30):
        f, arrays = random_case(seed)
        compiled(f, *arrays)
    assert min(uses[rule] for rule in rules) >= 10


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        (np.s_[:, :2], np.s_[:, 2:], True),
        (np.s_[2:], np.s_[:2], True),
        (np.s_[:, :3], np.s_[:, 2:], False),
        (np.s_[:, :1], np.s_[:, 2:], False),
        (np.s_[:2], np.s_[:, 2:], False),
        (np.s_[:, :2:2], np.s_[:, 2:], False),
    ],
)
def test_the_cotangents_of_a_split_are_joined_and_those_of_other_slices_added(
    first, second, joined
):
    x, expected = np.arange(25.0).reshape(5, 5), np.zeros((5, 5))
    expected[first] += np.cos(x[first])
    expected[second] += 2 * x[second]
    slope = jit(grad(lambda x: np.sin(x[first]).sum() + (x[second] ** 2).sum()))
    np.testing.assert_allclose(slope(x), expected)
    assert ("pad(" not in str(slope.program(x))) == joined


@pytest.mark.parametrize("order", [[2, 0, 3, 1], [2, 0, -1, -3]])
def test_a_permutation_is_undone_without_a_scatter_even_in_a_batch(order):
    order, x = np.array(order), np.arange(24.0).reshape(2, 3, 4)
    slope = jit(grad(lambda x: np.sum(vmap(lambda m: m[:, order])(x) * np.arange(4.0))))
    np.testing.assert_array_equal(slope(x), np.broadcast_to([1.0, 3.0, 0.0, 2.0], x.shape))
    assert "scatter" not in str(slope.program(x))


def test_no_kernel_overwrites_what_it_reads_through_a_view():
    """NumPy would notice, and make a copy. A GPU's threads would race."""
    program = jit(lambda x: np.sin(x) + np.sin(x).T).program(np.ones((3, 3)))
    (total,) = program.outputs
    assert not any(np.shares_memory(program.arrays[total], program.arrays[x]) for x in total.args)


SHORTCUTS = {
    "overwriting what a transpose reads": lambda x: np.sin(x) + np.sin(x).T,
    "overwriting what a row reads": lambda x: np.sin(x) * np.sin(x)[0],
    "overwriting a branch of where": lambda x: np.where(x > 0, np.sin(x), np.cos(x)),
    "a view that outlives its array": lambda x: (np.sin(x)[0], np.cos(x) + 1),
    "an input returned twice": lambda x: (x, x, x.T),
    "two swaps": lambda x: x[None].swapaxes(0, 1).swapaxes(0, 1).swapaxes(1, 2),
    "two minus signs": lambda x: (np.negative(-x), x - (-x.T), -x * -x.T),
    "a one that adds axes": lambda x: x[0] * np.ones((1, 1)) + np.zeros((1, 1, 1)),
    "a slice across a join": lambda x: np.concatenate([x, 2 * x])[1:4],
    "a slice along the other axis": lambda x: np.concatenate([x, 2 * x])[:, :3][:3, :2],
    "both factors repeated": lambda x: (
        np.broadcast_to(x[:, :1], (3, 5)) @ np.broadcast_to(x[:1], (5, 3))
    ),
    "one factor repeated": lambda x: np.broadcast_to(x[:, :1], (3, 3)) @ x,
    "a sum of no repeats": lambda x: np.broadcast_to(x[:, :1], (3, 0)).sum(axis=1),
}


@pytest.mark.parametrize("name", SHORTCUTS)
def test_a_tempting_shortcut_keeps_numpys_result(name):
    assert_same(compiled(SHORTCUTS[name], X), SHORTCUTS[name](X))


@pytest.mark.parametrize("x", [X, np.asfortranarray(X), X[::-1, ::2]], ids=["C", "F", "strided"])
def test_any_memory_order_is_accepted_and_left_unchanged(x):
    before = x.copy()
    assert_same(compiled(lambda x: np.exp(x).reshape(-1), x), np.exp(before).reshape(-1))
    assert_same(x, before, tolerance=0)


@pytest.mark.cpu_only("a fused program prints CUDA")
def test_a_printed_program_is_python_that_computes_the_result():
    f = lambda a, b: np.tanh(a @ b.T) * 2 - a
    source = str(jit(f).program(X, X))
    namespace = vars(np) | {f"b{i}": np.empty((3, 3)) for i in range(4)}
    exec(source, namespace)
    assert_same(namespace["program"](X, X + 1), f(X, X + 1))


@pytest.mark.cpu_only("a fused program prints CUDA")
def test_repeated_constant_and_dead_work_is_left_out():
    def f(x):
        np.cosh(x)
        return np.sin(x) * np.sin(x) + np.exp(np.ones_like(x))

    source = str(jit(f).program(X))
    assert [source.count(name) for name in ("sin(", "cosh(", "exp(")] == [1, 0, 0]


@pytest.mark.cpu_only("fusion uses other buffers")
def test_a_long_chain_works_in_one_buffer():
    def chain(x):
        for _ in range(50):
            x = np.sin(x) + 1
        return x

    assert jit(chain).program(X).buffer_count == 1


@pytest.mark.cpu_only("it measures the host's memory")
def test_a_training_step_allocates_nothing_as_large_as_the_batch():
    def loss(weights, x, t):
        h = np.tanh(np.stack([x, t], axis=1) @ weights[0] + weights[1])
        u = (np.tanh(h @ weights[2]) @ weights[3])[:, 0]
        return np.mean(np.where(x > 0, d(u, t) + u * d(u, x) - d(u, x, 2), u) ** 2)

    rng = np.random.default_rng(0)
    weights = [rng.normal(size=shape) for shape in [(2, 4), (4,), (4, 4), (4, 1)]]
    x, t = rng.normal(size=(2, 50_000))
    step = jit(value_and_grad(loss))
    step(weights, x, t)
    tracemalloc.start()
    try:
        step(weights, x, t)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < x.nbytes / 2
