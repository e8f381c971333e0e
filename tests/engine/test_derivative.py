"""`d`, in both of its modes, against SymPy and exact formulas."""

from itertools import pairwise

import numpy as np
import pytest
import sympy

from minipinn import d, grad, hessian, jit, stop_gradient, value_and_grad, vmap
from minipinn.engine import primitives
from minipinn.engine.derivative import MODES, Direction, derivative_mode
from minipinn.engine.graph import toposort
from tests.devices import on_device
from tests.engine.running import assert_same, compiled, interpreted

POINTS = np.random.default_rng(0).uniform(0.2, 1.0, size=(5, 3))
X, T = POINTS[:, 0], POINTS[:, 1]
x_, t_ = sympy.symbols("x t")


@pytest.fixture(autouse=True, params=MODES)
def mode(request):
    with derivative_mode(request.param):
        yield request.param


def wave(x, t, library=np):
    return library.sin(x * t) * library.exp(-x) + t * x**5


WAVE = wave(x_, t_, sympy)


def values(formula):
    return sympy.lambdify((x_, t_), formula)(X, T)


def network(weights, points):
    for w in weights[:-1]:
        points = np.tanh(points @ w)
    return points @ weights[-1]


def random_weights(*widths):
    rng = np.random.default_rng(1)
    return [rng.normal(size=(a, b)) / a**0.5 for a, b in pairwise(widths)]


@pytest.mark.parametrize("run", [interpreted, compiled])
@pytest.mark.parametrize("order", [0, 1, 2, 3, 4])
def test_each_order_agrees_with_sympy(run, order):
    result = run(lambda x, t: d(wave(x, t), x, order), X, T)
    assert_same(result, values(WAVE.diff(x_, order)))


@pytest.mark.parametrize(("in_x", "in_t"), [(1, 1), (2, 1), (1, 3), (2, 2)])
def test_mixed_derivatives_in_either_order(in_x, in_t):
    def both(x, t):
        u = wave(x, t)
        return d(d(u, x, in_x), t, in_t), d(d(u, t, in_t), x, in_x)

    expected = values(WAVE.diff(x_, in_x, t_, in_t))
    assert_same(compiled(both, X, T), (expected, expected))


def test_a_derivative_inside_an_expression():
    def divergence_form(x, t):
        u = wave(x, t)
        return d((1 + u**2) * d(u, x), x)

    expected = values(((1 + WAVE**2) * WAVE.diff(x_)).diff(x_))
    assert_same(compiled(divergence_form, X, T), expected)


def test_equal_coordinates_are_still_two_coordinates():
    assert_same(compiled(lambda x, t: d(x * t**2, x), X, X), X**2)


def test_a_coordinate_that_is_zero_everywhere_still_has_a_slope():
    assert_same(compiled(lambda x, t: d(x * np.sin(t), t), X, np.zeros(5)), X)


@pytest.mark.parametrize("expression", [lambda x, t: t, lambda x, t: 7.0, lambda x, t: 3 * x])
def test_a_vanishing_derivative_is_an_array_of_zeros(expression):
    assert_same(compiled(lambda x, t: d(expression(x, t), x, 2), X, T), np.zeros(5))


RATES = np.array([1.0, -2.0, 0.5])
# Each entry gives the points, u, and the rate r for which the k-th derivative is rᵏ u.
SHAPES = {
    "u (), x ()": (np.array(0.3), lambda x: np.exp(2 * x), 2.0),
    "u (N,), x (N,)": (X, lambda x: np.exp(2 * x), 2.0),
    "u (N, 1), x (N, 1)": (X[:, None], lambda x: np.exp(2 * x), 2.0),
    "u (N, 1), x (N,)": (X, lambda x: np.exp(2 * x[:, None]), 2.0),
    "u (N, K), x (N,)": (X, lambda x: np.exp(x[:, None] * RATES), RATES),
    "u (N, K), x (N, 1)": (X[:, None], lambda x: np.exp(x * RATES), RATES),
    "u (N,), x (N, D)": (POINTS, lambda x: np.exp(x @ RATES), RATES),
    "u (N, 1), x (N, D)": (POINTS, lambda x: np.exp(x @ RATES[:, None]), RATES),
    "u (N, D), x (N, D)": (POINTS, lambda x: np.exp(x @ POINTS[:3]), np.diag(POINTS[:3])),
    "as many points as columns": (POINTS[:3], lambda x: np.exp(x @ RATES), RATES),
    "one point": (POINTS[:1], lambda x: np.exp(x @ RATES), RATES),
    "no points": (POINTS[:0], lambda x: np.exp(x @ RATES), RATES),
}


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("name", SHAPES)
def test_shapes(name, order):
    points, u, rate = SHAPES[name]
    plain = u(points)[:, None] if np.ndim(u(points)) < points.ndim else u(points)
    assert_same(compiled(lambda x: d(u(x), x, order), points), rate**order * plain)


def test_columns_of_an_array_argument():
    def derivatives(points):
        u = np.exp(points @ RATES)  # computed from the whole array, not from its columns
        x, y, z = points.T
        pair = np.stack([u, x * y], axis=1)
        return d(u, y), d(u, z, 2), d(d(u, y), z), d(u[:, None], points[:, 1:2]), d(pair, y)

    u = np.exp(POINTS @ RATES)
    expected = (-2 * u, u / 4, -u, -2 * u[:, None], np.stack([-2 * u, X], axis=1))
    assert_same(compiled(derivatives, POINTS), expected)


def test_a_block_of_columns_pairs_with_the_columns_of_the_expression():
    block = compiled(lambda points: d(points[:, :2] ** 2, points[:, :2]), POINTS)
    assert_same(block, 2 * POINTS[:, :2])


def test_a_row_is_not_mistaken_for_a_column():
    with pytest.raises(TypeError, match="must be a coordinate"):
        compiled(lambda points: d(points[:, 0] ** 2, points[0]), POINTS[:3])


def test_the_slope_along_a_direction():
    def along(x, t):
        return d(x**2 * t, Direction({"x": 0.6 + 0 * x, "t": 0.8 + 0 * t}, {"x": x, "t": t}))

    assert_same(compiled(along, X, T), 1.2 * X * T + 0.8 * X**2)


def test_float32_stays_float32():
    x = X.astype(np.float32)
    assert_same(compiled(lambda x: d(np.sin(2.0 * x), x, 3), x), -8 * np.cos(2 * x))


def test_integer_points_are_promoted():
    x = np.arange(4)
    assert_same(compiled(lambda x: d(np.sin(x), x), x), np.cos(x))


@pytest.mark.parametrize("wrap", [lambda f: f, jit], ids=["plain", "jit"])
def test_the_gradient_of_a_hand_written_loss(wrap):
    def loss(a, x, t):
        u = wave(a * x, t)
        return np.mean((d(u, t) + u * d(u, x) - d(u, x, 2)) ** 2)

    a = sympy.Symbol("a")
    u = wave(a * x_, t_, sympy)
    r = u.diff(t_) + u * u.diff(x_) - u.diff(x_, 2)
    residual, slope = values(r.subs(a, 0.8)), values(r.diff(a).subs(a, 0.8))
    expected = np.mean(residual**2), np.mean(2 * residual * slope)
    assert_same(on_device(wrap(value_and_grad(loss)))(0.8, X, T), expected)


def test_under_vmap_over_parameters():
    each = vmap(lambda a, x: d(np.exp(a * x), x, 2), (0, None))
    assert_same(compiled(each, RATES, X), RATES[:, None] ** 2 * np.exp(np.outer(RATES, X)))


def test_through_a_compiled_function():
    cube = jit(lambda x: x**3)
    assert_same(compiled(lambda x: d(cube(x), x, 2), X), 6 * X)


def test_compiling_a_residual_does_not_change_it():
    residual = jit(lambda u, x: d(u, x))
    assert_same(compiled(lambda x: residual(x**2, x), X), 2 * X)


def test_a_laplacian_in_a_hundred_dimensions():
    w, v = weights = random_weights(100, 6, 1)
    points = np.random.default_rng(2).normal(size=(4, 100))
    h = np.tanh(points @ w)
    expected = sum((-2 * h * (1 - h**2) * w[j] ** 2) @ v[:, 0] for j in range(100))
    laplacian = lambda weights, x: np.sum(d(network(weights, x)[:, 0], x, 2), axis=1)
    assert_same(compiled(laplacian, weights, points), expected)


def test_a_deep_network_agrees_with_the_hessian_at_each_point():
    weights = random_weights(3, 6, 6, 1)
    expected = [np.diag(hessian(lambda x: network(weights, x)[0])(row)) for row in POINTS]
    assert_same(compiled(lambda x: d(network(weights, x), x, 2), POINTS), np.array(expected))


@pytest.mark.parametrize("sweeps", [1, 2, 3, 4])
def test_k_forward_sweeps_cost_k_plus_one_products_a_layer(sweeps):
    def count(layers):
        def derivative(weights, x):
            with derivative_mode("forward"):
                u = network(weights, x[:, None])
                return u, d(u, x, sweeps)

        program = jit(derivative).program(random_weights(1, *[6] * layers, 1), X)
        return sum(node.op is primitives.matmul for node in toposort(program.outputs))

    assert count(layers=3) - count(layers=2) == sweeps + 1


MIXTURES = {
    "mean": lambda x: x * np.mean(x),
    "max": lambda x: x / np.max(x),
    "first point": lambda x: x - x[0],
    "reversal": lambda x: x[::-1],
    "shuffle": lambda x: x[[1, 0, 2, 3, 4]],
    "cumsum": np.cumsum,
    "product": lambda x: np.ones((5, 5)) @ x,
    "pairs": lambda x: np.sum(x[:, None] * x, axis=1),
    "points along the last axis": lambda x: np.ones((5, 1)) * x,
}


@pytest.mark.parametrize("name", MIXTURES)
def test_mixing_points_is_refused(name):
    with pytest.raises(ValueError, match="mixes points"):
        compiled(lambda x: d(MIXTURES[name](x), x), X)


@pytest.mark.parametrize(
    "factor", [lambda x: stop_gradient(np.mean(x)), lambda x: x > np.mean(x)], ids=["held", "flat"]
)
def test_mixing_that_carries_no_slope_is_allowed(factor):
    assert_same(compiled(lambda x: d(x * factor(x), x), X), factor(X) * np.ones(5))


def test_mixing_that_does_not_involve_the_coordinate_is_allowed():
    assert_same(compiled(lambda x, t: d(x * np.mean(t), x), X, T), np.full(5, T.mean()))


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda x: d(x, POINTS), TypeError, "plain numbers"),
        (lambda x: d(x, 2 * x), TypeError, "computed from one"),
        (lambda x: d(x[:, 0] ** 2, x[::-1, 0]), TypeError, "must be a coordinate"),
        (lambda x: d(x, x, -1), ValueError, "order"),
        (lambda x: d(x, x, 1.5), ValueError, "order"),
        (lambda x: d(x, x, x), ValueError, r"d\(d\(u, x\), t\)"),
        (lambda x: d(x[:, :2], x), ValueError, r"\(5, 2\).*\(5, 3\)"),
    ],
)
def test_a_mistake_is_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        compiled(mistake, POINTS)


def test_a_coordinate_that_left_the_graph_is_refused():
    loss = lambda a, x: np.sum(d(a * np.sin(np.asarray(x)), x))
    with pytest.raises(TypeError, match=r"np\.asarray"):
        grad(loss)(1.0, X)


def test_relu_under_a_second_derivative_warns():
    w, v = random_weights(1, 6, 1)
    u = lambda x: (np.maximum(x[:, None] @ w, 0) @ v)[:, 0]
    with pytest.warns(UserWarning, match="identically zero"):
        assert_same(compiled(lambda x: d(u(x), x, 2), X), np.zeros(5))
    # Neither of these vanishes, and neither warns.
    assert_same(compiled(lambda x: d(u(x), x), X), u(X) / X)
    assert_same(compiled(lambda x: d(np.maximum(x, 0) ** 3, x, 2), X), 6 * X)
