"""Every operation gives NumPy's values, and the slopes that finite differences give."""

import numpy as np
import pytest

from minipinn import check_derivatives, grad, jvp, tree_map, vjp, vmap
from minipinn.engine import primitives, sweeps
from minipinn.engine.graph import Node, placeholder, toposort
from minipinn.engine.numpy import protocol
from minipinn.engine.tree import tree_leaves
from minipinn.engine.values import variables
from tests.devices import on_device
from tests.engine.cases import CASES, Case, sample
from tests.engine.running import assert_same, compiled, interpreted

every_case = pytest.mark.parametrize("case", CASES, ids=repr)
checks_on_the_cpu = pytest.mark.cpu_only("check_derivatives computes there")
wraps_on_a_gpu = pytest.mark.cpu_only("a GPU wraps a computed index that is out of range")
both_ways = pytest.mark.parametrize("run", [interpreted, compiled])


def in_floats(f):
    """f as a function of one list, with results that can be subtracted."""
    return lambda arrays: tree_map(lambda y: 1.0 * y, f(*arrays))


def inner_product(a, b):
    return sum(tree_leaves(tree_map(np.vdot, a, b)))


@every_case
def test_values_shapes_and_dtypes_are_numpys(case):
    for dtype in (np.float64, np.float32):
        arrays = case.arrays(dtype=dtype)
        expected = case.in_numpy(*arrays)
        assert_same(interpreted(case.function, *arrays), expected)
        assert_same(compiled(case.function, *arrays), expected)


@every_case
def test_compiled_slopes_match_differences_of_plain_numpy(case):
    f, plain = in_floats(case.function), in_floats(case.in_numpy)
    x, v, h = case.arrays(), case.arrays(seed=1), 1e-6
    ahead, behind = (plain([a + s * b for a, b in zip(x, v, strict=True)]) for s in (h, -h))
    expected = tree_map(lambda a, b: (a - b) / (2 * h), ahead, behind)
    rng = np.random.default_rng(0)
    w = tree_map(lambda y: rng.normal(size=np.shape(y)), expected)

    pushed, pulled = compiled(lambda x, v, w: (jvp(f, x, v)[1], vjp(f, x, w)[1]), x, v, w)

    assert_same(pushed, expected, tolerance=1e-6)
    assert inner_product(pulled, v) == pytest.approx(inner_product(w, expected), 1e-6, 1e-6)


@checks_on_the_cpu
@every_case
def test_second_derivatives_in_every_mix_of_modes(case):
    check_derivatives(in_floats(case.function), case.arrays(), order=2)


@checks_on_the_cpu
@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("np.tanh(matrix @ vector)", 4),
        ("np.logaddexp(vector, other)", 3),
        ("(vector + 2) ** other", 3),
        ("np.where(vector > 0, np.log(vector), vector**5)", 3),
        ("np.sin(vector[[2, 0, 2]]) / np.max(vector[1:] + 2)", 3),
        ("np.prod(np.concatenate([vector, np.cumsum(vector)]))", 3),
    ],
)
def test_higher_derivatives_in_every_mix_of_modes(text, order):
    case = Case(text)
    check_derivatives(in_floats(case.function), case.arrays(), order=order)


@every_case
def test_vmap_equals_a_loop_for_values_and_slopes(case):
    def slopes(*arrays):
        f = in_floats(case.function)
        y, pushed = jvp(f, list(arrays), list(arrays))
        return pushed, vjp(f, list(arrays), y)[1]

    def stack(results):
        return tree_map(lambda *rows: np.stack(rows), *results)

    count = len(case.names)
    # Map each argument alone, so that the others have to be broadcast against it.
    for mapped in range(count):
        rows = [case.arrays() for _ in range(2)]
        rows[1][mapped] = case.arrays(seed=1)[mapped]
        arrays = case.arrays()
        arrays[mapped] = np.stack([row[mapped] for row in rows])
        axes = tuple(0 if i == mapped else None for i in range(count))
        both = vmap(lambda *args: (case.function(*args), slopes(*args)), axes)
        expected = stack([(case.in_numpy(*row), slopes(*row)) for row in rows])
        assert_same(compiled(both, *arrays), expected)


def trace(case):
    with variables([placeholder(x.shape, x.dtype) for x in case.arrays()]) as inputs:
        return inputs, [y for y in tree_leaves(case.function(*inputs)) if isinstance(y, Node)]


def test_the_cases_use_every_primitive():
    used = set()
    for case in CASES:
        inputs, outputs = trace(case)
        gradients = sweeps.reverse(outputs, outputs, inputs)  # only a sweep emits pad and scatter
        used |= {node.op.name for node in toposort(outputs + gradients)}
    assert set(primitives.BY_NAME) - used == set()


def test_the_cases_use_every_function(monkeypatch):
    # These five take numbers out of the graph, and are tested in test_tracing.py.
    unused = set(protocol.FUNCTIONS) - {"peek", "release", "whole", "show", "unsupported"}

    def noted(name, function):
        def call(*args, **options):
            unused.discard(name)
            return function(*args, **options)

        return call

    for name, function in list(protocol.FUNCTIONS.items()):
        monkeypatch.setitem(protocol.FUNCTIONS, name, noted(name, function))
    for case in CASES:
        trace(case)
    assert unused == set()


@both_ways
@pytest.mark.parametrize(
    "text",
    [
        "np.isnan(vector)",
        "np.isfinite(vector)",
        "vector >= 0",
        "vector != vector",
        "np.maximum(vector, 1)",
        "np.max(vector)",
        "np.heaviside(vector, 0.5)",
        "vector ** 0",
        "0 * vector",
        "expit(vector)",
    ],
)
def test_nan_and_infinity_go_where_numpy_sends_them(run, text):
    x = np.array([np.nan, np.inf, -np.inf, 0.0])
    f = Case(text).function
    with np.errstate(all="ignore"):
        expected = f(x)
    assert_same(run(f, x), expected)


@both_ways
def test_a_choice_between_masks_is_a_mask(run):
    f = lambda x: x * (np.where(x > 0, x > 0.5, x < -0.5) & (x < 0.8))
    assert_same(run(f, sample("matrix")), f(sample("matrix")))


@both_ways
def test_columns_of_no_points_can_be_stacked(run):
    assert_same(run(lambda x: np.column_stack([x, x]), np.zeros(0)), np.zeros((0, 2)))


def test_a_single_truth_value_can_index():
    assert on_device(grad(lambda x: np.sum(x[x > 0] ** 2)))(np.array(3.0)) == 6


def test_a_slope_crosses_a_change_of_precision():
    slope = on_device(grad(lambda x: np.sum(x.astype(np.float64) ** 2)))(np.float32([1, 2]))
    assert_same(slope, np.float32([2, 4]))


def test_tied_maxima_share_the_slope():
    assert_same(on_device(grad(np.max))(np.array([3.0, 1.0, 3.0])), np.array([0.5, 0.0, 0.5]))


def test_a_product_with_a_zero_factor_has_finite_slopes():
    assert_same(on_device(grad(np.prod))(np.array([2.0, 0.0, 5.0])), np.array([0.0, 10.0, 0.0]))


def test_the_norm_of_zero_has_slope_zero():
    assert_same(on_device(grad(np.linalg.norm))(np.zeros(2)), np.zeros(2))


def test_a_traced_mask_can_index_under_grad():
    slope = on_device(grad(lambda x: np.sum(x[x > 0] ** 2)))(np.array([1.0, -2.0, 3.0]))
    assert_same(slope, np.array([2.0, 0.0, 6.0]))


@both_ways
@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("vector[4]", IndexError),
        ("vector[[0, -5]]", IndexError),
        ("vector[0, 0]", IndexError),
        ("vector[[0.5]]", IndexError),
        ("vector[np.array([True, False])]", IndexError),
        pytest.param("vector[(vector > 0).astype(int) + 3]", IndexError, marks=wraps_on_a_gpu),
        pytest.param(
            "square[(vector > 0).astype(int) + 3, np.arange(4)]", IndexError, marks=wraps_on_a_gpu
        ),
        ("matrix + matrix.T", ValueError),
        ("matrix @ matrix", ValueError),
        ("number @ vector", ValueError),
        ("matrix.reshape(5, -1)", ValueError),
        ("matrix.sum(axis=2)", ValueError),
        ("np.concatenate([matrix, column])", ValueError),
        ("np.stack([matrix, square])", ValueError),
        ("np.broadcast_to(matrix, (4,))", ValueError),
        ("np.split(vector, 3)", ValueError),
        ("np.max(empty)", ValueError),
    ],
)
def test_what_numpy_refuses_is_refused(run, text, error):
    case = Case(text)
    with pytest.raises(error):
        case.in_numpy(*case.arrays())
    with pytest.raises(error):
        run(case.function, *case.arrays())


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("np.sort(vector)", "np.sort"),
        ("np.linalg.cholesky(square)", "np.linalg.cholesky"),
        ("np.fft.fft(vector)", "np.fft.fft"),
        ("np.nextafter(vector, 1)", "np.nextafter"),
        ("np.add.accumulate(vector)", "np.add.accumulate"),
        ("np.sin(vector, where=True)", "np.sin with where="),
        ("np.sum(vector, initial=1)", "np.sum"),
        ("np.linalg.norm(square, 2)", "np.linalg.norm"),
        ("np.reshape(square, 16, order='F')", "np.reshape"),
        ("np.where(vector)", "np.where"),
    ],
)
def test_an_unsupported_function_is_refused_by_name(text, name):
    case = Case(text)
    with pytest.raises(TypeError, match=name):
        compiled(case.function, *case.arrays())
    with pytest.raises(TypeError, match=name):
        grad(case.function)(*case.arrays())
