"""Mistakes that other engines have made, each with its right answer.

A jet is the list f, f′, f″, … at one point.
"""

import gc
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from scipy.special import expit

from minipinn import d, grad, hessian, jacobian, jit, jvp, value_and_grad, vmap
from minipinn.engine.derivative import MODES, derivative_mode
from tests.devices import fetched, on_device, placed
from tests.engine.running import SLOPES, assert_same, compiled, interpreted

softplus = lambda x: np.logaddexp(0, x)
kinked_softplus = lambda x: np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))
SOFTPLUS_JET = [np.log(2), 1 / 2, 1 / 4, 0, -1 / 8]

JETS = {
    "a power at zero": (lambda x: np.cos(x**2), 0, [1, 0, 0, 0, -12]),
    "a power of a negative base": (lambda x: (x - 2) ** 3, 1, [-1, 3, -6, 6]),
    "a large power at zero": (lambda x: x**12, 0, [0, 0, 0]),
    "an array of powers at zero": (
        lambda x: (x[..., None] ** np.arange(3)).sum(-1),
        0,
        [1, 1, 2, 0],
    ),
    "an exponent over a base of zero": (lambda x: (0 * x) ** (x + 9), 1, [0, 0]),
    "a discarded branch": (lambda x: np.where(x > 2, np.sqrt(x - 2), 5 * x), 1, [5, 5, 0, 0]),
    "a discarded quotient": (lambda x: np.where(x == 0, 1, np.sin(x) / x), 0, [1, 0]),
    "softplus": (softplus, 0, SOFTPLUS_JET),
    "softplus from kinked parts": (kinked_softplus, 0, SOFTPLUS_JET),
    "softplus with an array of zeros": (
        lambda x: np.maximum(np.zeros_like(x), x) + np.log1p(np.exp(-abs(x))),
        0,
        SOFTPLUS_JET,
    ),
    "softplus mirrored": (
        lambda x: x + np.maximum(-x, 0) + np.log1p(np.exp(-abs(x))),
        0,
        SOFTPLUS_JET,
    ),
    "softplus of a negated argument": (lambda x: x + kinked_softplus(-x), 0, SOFTPLUS_JET),
    "a root of a clipped value": (lambda x: np.sqrt(np.maximum(x, 0)), -1, [0, 0, 0]),
    "sigmoid": (expit, 0, SOFTPLUS_JET[1:]),
    "tanh far out": (np.tanh, 800, [1, 0, 0]),
    "sigmoid far left": (expit, -800, [0, 0, 0]),
    "sigmoid far right": (expit, 800, [1, 0, 0]),
    "softplus far out": (softplus, 800, [800, 1, 0]),
    "kinked softplus far out": (kinked_softplus, 800, [800, 1, 0]),
    "a constant": (lambda x: 7.0 + np.zeros_like(x), 1, [7, 0, 0]),
}


@pytest.mark.parametrize("name", JETS)
def test_jets_in_every_mix_of_modes(name):
    f, x, jet = JETS[name]
    functions = [f]
    for expected in jet:
        for run in (interpreted, compiled):
            values = run(lambda x, functions=functions: [g(x) for g in functions], float(x))
            assert values == pytest.approx([expected] * len(functions), abs=1e-13)
        functions = [slope(g) for g in functions for slope in SLOPES]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", JETS)
def test_jets_by_d(name, mode):
    f, x, jet = JETS[name]
    with derivative_mode(mode):
        values = compiled(lambda x: [d(f(x), x, k) for k in range(len(jet))], np.full(2, float(x)))
    assert_same(values, [np.full(2, float(value)) for value in jet])


def test_a_discarded_row_does_not_spoil_the_gradient_of_a_layer():
    x = np.array([[4.0, 9.0], [-1.0, -1.0]])
    loss = lambda w, x: np.sum(np.where(x[:, 0] > 0, np.sum(np.sqrt(x) @ w, axis=1), 0))
    slopes = compiled(grad(loss, (0, 1)), np.ones((2, 1)), x)
    assert_same(slopes, (np.array([[2.0], [3.0]]), np.array([[1 / 4, 1 / 6], [0, 0]])))


def test_a_discarded_column_does_not_spoil_the_gradient_of_a_layer():
    w = np.array([[4.0, -1.0], [9.0, -1.0]])
    loss = lambda x, w: np.sum(np.where(w[0] > 0, x @ np.sqrt(w), 0))
    assert_same(compiled(grad(loss), np.ones((1, 2)), w), np.array([[2.0, 3.0]]))


def test_a_discarded_branch_does_not_spoil_a_loss_that_uses_d():
    loss = lambda a, x: np.sum(d(np.where(x > 0, np.log(a * x) * a, a * x), x))
    assert_same(compiled(grad(loss), 2.0, np.array([-1.0, 0.0, 4.0])), 2.25)


@pytest.mark.parametrize(("outer", "inner"), list(product(SLOPES, repeat=2)))
def test_an_inner_derivative_may_close_over_the_outer_variable(outer, inner):
    slope = outer(lambda x: x**2 * inner(lambda y: x * y**2)(x))
    assert (slope(2.0), compiled(slope, 2.0)) == (64, 64)


@pytest.mark.parametrize("slope", SLOPES)
def test_merging_equal_nodes_does_not_confuse_two_variables(slope):
    assert compiled(lambda x: slope(lambda y: x * y)(x), 3.0) == 3


def test_a_symbolic_zero_reaches_the_user_as_an_array():
    x, seven = np.ones(3, np.float32), lambda x: 7
    assert_same(on_device(grad(seven))(x), np.zeros(3, np.float32))
    assert_same(jvp(seven, x, x)[1], 0.0)
    assert_same(on_device(jacobian(seven))(np.ones(3)), np.zeros(3))
    assert_same(on_device(hessian(seven))(np.ones(3)), np.zeros((3, 3)))
    unused = grad(lambda a, b: a, argnums=1)(1.0, np.ones((2, 3)))
    unused += 1  # an ordinary array can be written to
    assert_same(unused, np.ones((2, 3)))


@pytest.mark.parametrize("slope", SLOPES)
def test_operations_that_a_sweep_emits_can_be_differentiated(slope):
    f, jet = lambda x: grad(lambda a: a**2 * np.sin(x) + a * x)(3.0), []
    for _ in range(4):
        jet.append(f(0.0))
        f = slope(f)
    assert jet == [0, 7, 0, -6]


def test_a_graph_far_deeper_than_pythons_stack():
    printed = []

    def chain(x, length=20_000):
        y = x
        for _ in range(length):
            y = y + x
        printed.append(str(y))
        return y

    assert grad(chain)(1.0) == 20_001
    shorter = vmap(lambda x: jvp(lambda x: chain(x, 1500), x, 1.0)[1])  # the limit is 1,000
    assert compiled(shorter, np.ones(1)) == [1501]
    assert printed[0] == "20001.0"


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda x: np.sum(x[[2, 0, 2, 2]]), [1.0, 0.0, 3.0]),
        (lambda x: np.array([2.0, 5.0]) @ x, [2.0, 5.0]),
        (lambda x: np.float64(3) * x, 3.0),
        (lambda b: np.sum(np.broadcast_to(b, (5, 2))), [5.0, 5.0]),
    ],
    ids=["repeated indices", "an array on the left", "a scalar on the left", "broadcast axes"],
)
def test_gradients_that_are_easy_to_get_wrong(f, expected):
    x = np.ones_like(expected)
    assert_same(on_device(grad(f))(x), np.array(expected))
    assert_same(compiled(grad(f), x), np.array(expected))


def test_only_jit_freezes_what_a_function_closes_over():
    nu = np.array([1.0])
    f = lambda x: np.sum(nu * x)
    slope, frozen = grad(f), jit(f)
    assert (slope(1.0), frozen(1.0)) == (1, 1)
    nu[0] = 4
    assert (slope(1.0), jit(f)(1.0), frozen(1.0)) == (4, 4, 1)


@pytest.mark.parametrize("shape", [(), (2,)])
def test_replays_do_not_share_a_result(shape):
    square = jit(lambda x: x * x)
    results = [square(placed(np.full(shape, x))) for x in (1.0, 2.0, 3.0, 4.0)]
    assert_same(fetched(results), [np.full(shape, y) for y in (1.0, 4.0, 9.0, 16.0)])


def test_python_numbers_do_not_widen_float32():
    def loss(w, rate):
        return rate * np.mean(np.where(w > 0, abs(w) ** 1.5, np.maximum(0.1 * w, -1)) / 3)

    step, w = on_device(jit(value_and_grad(loss))), np.float32([1, -2])
    assert_same(step(w, 6.0), (np.float32(0.8), np.float32([1.5, 0.1])))
    assert_same(on_device(value_and_grad(loss))(w, 6.0), (np.float32(0.8), np.float32([1.5, 0.1])))


def test_a_float32_number_does_not_narrow_float64():
    f = lambda x: np.full_like(x, 0.1) * np.float32(3)
    assert_same(compiled(f, np.ones(2)), f(np.ones(2)))


def test_integers_are_promoted():
    x = np.array([1, 2])
    assert_same(on_device(grad(lambda x: np.sum(1 / x)))(x), np.array([-1.0, -0.25]))
    assert_same(grad(np.sqrt)(4), 0.25)
    assert_same(jvp(np.sqrt, 4, 1), (2.0, 0.25))
    assert_same(compiled(lambda x: x**-1 / 2, x), np.array([0.5, 0.25]))


@pytest.mark.parametrize(
    ("name", "array"),
    [("complex", np.array([1j, 2])), ("masked", np.ma.array([1.0, 2.0], mask=[True, False]))],
)
@pytest.mark.parametrize("transform", [grad, jacobian, jit, vmap])
def test_complex_and_masked_arrays_are_refused_by_name(transform, name, array):
    with pytest.raises(TypeError, match=name):
        transform(np.sum)(array)
    with pytest.raises(TypeError, match=name):
        transform(lambda x: np.sum(x * array))(np.ones(2))


def test_threads_can_share_a_compiled_function():
    slope = on_device(jit(grad(lambda x: np.sum(np.sin(x) ** 2))))
    inputs = [np.full(5000 + i % 2, i / 100) for i in range(100)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)  # change threads often, even while the first call is compiling
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(slope, inputs))
    finally:
        sys.setswitchinterval(interval)
    assert_same(results, [np.sin(2 * x) for x in inputs])


@pytest.mark.cpu_only("it measures the host's memory")
def test_memory_stays_flat_when_a_function_is_defined_again_and_again(capsys):
    def run_cell(number):
        data = np.full(2000, float(number))
        jit(grad(lambda w: np.sum(np.tanh(w * data))))(data)

    def memory_after(numbers):
        for number in numbers:
            run_cell(number)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = memory_after(range(10)), memory_after(range(10, 110))
    finally:
        tracemalloc.stop()
    assert late - early < 100_000  # each cell's data alone takes 16,000 bytes
    assert capsys.readouterr().err == ""


def test_tracing_takes_no_array_memory():
    def f(x):
        y = np.tanh(np.broadcast_to(x, (10**6, 10**6)))  # 8 TB, if it were computed
        return x * y.shape[0]

    assert grad(f)(1.0) == 10**6
