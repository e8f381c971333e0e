"""What a traced value does when Python prints it, branches on it or asks for its numbers."""

import copy
import math

import numpy as np
import pytest

from minipinn import grad, jit, stop_gradient, vmap
from tests.devices import on_device
from tests.engine.running import assert_same, compiled, interpreted

X = np.array([1.0, 3.0])


def test_print_shows_values_under_grad_and_shapes_under_jit_and_vmap(capsys):
    def f(x):
        print(2 * x, f"{x.sum():.2f}", sep="; ")
        return x.sum()

    on_device(grad(f))(X)
    assert capsys.readouterr().out == "[2. 6.]; 4.00\n"
    for run in (lambda: jit(f)(X), lambda: vmap(f)(np.stack([X] * 3))):
        run()
        assert "float64 array of shape (2,)" in capsys.readouterr().out


def test_if_and_while_see_values_under_grad():
    def f(x):
        while x < 10:
            x = x * x
        return x if x > 50 else -x

    assert [grad(f)(x) for x in (2.0, 3.0)] == [-32, 108]


@pytest.mark.parametrize("transform", [jit, vmap, lambda f: jit(vmap(grad(f)))])
def test_if_on_an_unknown_value_points_to_where(transform):
    with pytest.raises(TypeError, match=r"np\.where"):
        transform(lambda x: x if x > 2 else -x)(X)


@pytest.mark.parametrize(
    "escape", [float, math.sin, np.asarray, lambda x: x.item(), lambda x: np.array([x, x]).sum()]
)
def test_a_slope_cannot_be_lost_by_leaving_the_graph(escape):
    with pytest.raises(TypeError, match="would lose the derivative"):
        grad(lambda x: x * escape(2 * x))(1.0)
    with pytest.raises(TypeError, match="would lose the derivative"):
        grad(lambda x: grad(lambda y: y * escape(x))(1.0))(1.0)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_keeps_its_slope(duplicate):
    assert grad(lambda x: x * duplicate(x))(3.0) == 6


def test_values_without_a_slope_may_leave_the_graph():
    assert grad(lambda x: x * float(stop_gradient(x)))(3.0) == 3
    assert grad(lambda x: x * int(x))(3.5) == 3
    assert on_device(grad(lambda a, data: a * np.median(data)))(1.0, X) == 2
    slope = on_device(grad(lambda x: x[0] * [5, 7, 9][(x[1] > 0).astype(int)]))
    assert_same(slope(X), np.array([7.0, 0.0]))


def test_a_traced_count_is_refused_under_jit():
    with pytest.raises(TypeError, match="a count or a length"):
        jit(lambda x, count: sum(x for _ in range(count)))(X, 3)


def test_augmented_assignment_works_on_an_array_with_one_name():
    def f(x):
        y = x.copy()
        y *= 3
        y += x
        return y

    assert_same(compiled(f, X), np.array([4.0, 12.0]))


def test_writing_into_an_array_is_refused_with_advice():
    def assign(x):
        x[0] = 0

    def add_into(x):
        total = np.zeros(2)
        total += x

    with pytest.raises(TypeError, match=r"np\.where or np\.stack"):
        compiled(assign, X)
    with pytest.raises(TypeError, match=r"a = a \+ b"):
        compiled(add_into, X)


def test_a_value_kept_from_a_finished_grad_is_ordinary_numbers():
    kept = []
    grad(lambda x: kept.append(x * x) or x)(3.0)
    assert float(kept[0]) == 9
    assert grad(lambda x: x * kept[0])(3.0) == 9


@pytest.mark.parametrize("run", [interpreted, compiled])
def test_constants_that_compare_equal_are_not_confused(run):
    f = lambda x: (1 / (x * 0.0), 1 / (x * -0.0), x * np.nan, 1, True, 1.0)
    expected = (np.full(2, np.inf), np.full(2, -np.inf), np.full(2, np.nan), 1, True, 1.0)
    assert_same(run(f, X), expected)


def test_equal_operations_are_one_node():
    def f(x, y):
        assert x * y is y * x
        assert x + np.nan is x + np.nan
        assert x - y is not y - x
        return x

    compiled(f, X, X)


@pytest.mark.parametrize("run", [interpreted, compiled])
def test_an_array_is_copied_when_it_is_captured(run):
    def f(x):
        scratch = np.ones(2)
        first = x * scratch
        scratch[:] = 10
        return first + x * scratch

    assert_same(run(f, X), 11 * X)
