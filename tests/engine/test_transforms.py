"""grad, jvp, vjp, jacobian, hessian, vmap and jit, alone and nested, against exact answers."""

from collections import namedtuple
from itertools import permutations, product

import numpy as np
import pytest
import scipy.special
import sympy

import minipinn as mp
from tests.devices import on_device
from tests.engine.running import SLOPES, assert_same, compiled

X = np.array([0.5, -1.0, 2.0])
A = np.arange(6.0).reshape(2, 3)
Pair = namedtuple("Pair", "left right")


def bump(x, library=np):
    return library.exp(library.sin(x)) / (1 + x**2)


def exact(formula, order, at):
    x = sympy.Symbol("x")
    return sympy.lambdify(x, sympy.diff(formula(x), x, order), ["scipy", "numpy"])(at)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_every_mix_of_modes_agrees_with_sympy(order):
    expected = exact(lambda x: bump(x, sympy), order, 0.7)
    for slopes in product(SLOPES, repeat=order):
        f = bump
        for slope in slopes:
            f = slope(f)
        assert f(0.7) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("names", list(permutations(["grad", "forward", "vmap", "jit"])), ids=str)
def test_transforms_nest_in_any_order(names):
    transforms = {
        "grad": lambda f: mp.grad(lambda x: np.sum(f(x))),
        "forward": lambda f: lambda x: mp.jvp(f, x, np.ones(x.shape))[1],
        "vmap": mp.vmap,
        "jit": mp.jit,
    }
    f = bump
    for name in names:
        f = transforms[name](f)
    assert_same(on_device(f)(X), exact(lambda x: bump(x, sympy), 2, X))


def test_a_gradient_is_shaped_like_its_tree():
    def f(p):
        return np.sum(p["layers"][0] ** 2) * p["pair"].left + np.sum(p["layers"][1][0])

    tree = {"layers": [X, (A,)], "pair": Pair(2.0, 5.0), "absent": None}
    expected = {"layers": [4 * X, (np.ones((2, 3)),)], "pair": Pair(5.25, 0.0), "absent": None}
    for gradient in (on_device(mp.grad(f))(tree), compiled(mp.grad(f), tree)):
        assert_same(gradient, expected)
        assert type(gradient["pair"]) is Pair
        assert type(gradient["layers"][1]) is tuple


@pytest.mark.parametrize(
    ("argnums", "expected"), [(0, 45.0), (1, 60.0), (-1, 18.0), ((2, 0), (18.0, 45.0))]
)
def test_argnums_chooses_the_arguments(argnums, expected):
    f = lambda a, b, c: a * b**2 * c
    assert mp.grad(f, argnums)(2.0, 3.0, 5.0) == expected
    assert mp.value_and_grad(f, argnums)(2.0, 3.0, 5.0) == (90.0, expected)


def test_other_arguments_reach_the_function_as_they_are():
    def f(x, count, name, *, scale):
        return scale * sum(getattr(np, name)(x) for _ in range(count))

    assert mp.grad(f)(0.0, 3, "sin", scale=2.0) == 6


def test_one_array_passed_twice_is_two_arguments():
    assert_same(on_device(mp.grad(lambda a, b: a @ (3 * b) + a @ a, (0, 1)))(X, X), (5 * X, 3 * X))


def test_has_aux_passes_extras_through_without_a_slope():
    f = lambda x: (x @ x, {"double": 2 * x, "note": "fine"})
    (value, extra), gradient = on_device(mp.value_and_grad(f, has_aux=True))(X)
    assert (value, extra["note"]) == (5.25, "fine")
    assert_same((gradient, extra["double"]), (2 * X, 2 * X))
    gradient, extra = on_device(mp.jit(mp.grad(f, has_aux=True)))(X)
    assert extra["note"] == "fine"
    assert_same((gradient, extra["double"]), (2 * X, 2 * X))


def test_an_extra_can_be_differentiated_from_outside():
    assert mp.grad(lambda x: mp.grad(lambda y: (y, y**3), has_aux=True)(x)[1])(2.0) == 12


def test_jvp_and_vjp_take_trees_and_match_dicts_by_key():
    f = lambda p: {"image": p["s"] * (A @ p["x"]), "square": p["s"] ** 2}
    point, value = {"x": X, "s": 2.0}, {"image": 2 * A @ X, "square": 4.0}
    v, w = np.array([1.0, 0.0, 3.0]), np.array([1.0, -2.0])
    pushed = {"image": 2 * A @ v + 5 * A @ X, "square": 20.0}
    pulled = {"x": 2 * w @ A, "s": w @ A @ X + 12}
    assert_same(on_device(mp.jvp)(f, point, {"s": 5.0, "x": v}), (value, pushed))
    assert_same(on_device(mp.vjp)(f, point, {"square": 3.0, "image": w}), (value, pulled))


@pytest.mark.parametrize("rows", [0, 2, 5])  # fewer rows than columns go in reverse, more forward
def test_jacobian_of_a_layer(rows):
    w = np.random.default_rng(0).normal(size=(rows, 3))
    jacobian, expected = mp.jacobian(lambda x: np.sin(w @ x)), np.cos(w @ X)[:, None] * w
    assert_same(on_device(jacobian)(X), expected)
    assert_same(compiled(jacobian, X), expected)


def test_jacobian_puts_the_axes_of_the_result_first():
    assert_same(
        on_device(mp.jacobian(lambda a: a.T))(A), np.einsum("il,jk->ijkl", np.eye(3), np.eye(2))
    )
    assert_same(on_device(mp.jacobian(lambda a: a @ X))(A), np.einsum("ij,k->ijk", np.eye(2), X))


def test_jacobian_of_trees_has_a_tree_of_inputs_at_each_output():
    blocks = on_device(mp.jacobian(lambda s, x: {"scaled": s * x, "total": x.sum()}, (0, 1)))(
        2.0, X
    )
    assert_same(blocks, {"scaled": (X, 2 * np.eye(3)), "total": (0.0, np.ones(3))})


def test_hessian_agrees_with_sympy():
    f = lambda x, library=np: library.exp(x[0] * x[1]) * library.sin(x[2]) + x[1] ** 3
    symbols = sympy.symbols("a b c")
    expected = sympy.lambdify(symbols, sympy.hessian(f(symbols, sympy), symbols))(*X)
    assert_same(on_device(mp.hessian(f))(X), expected)
    assert_same(compiled(mp.hessian(f), X), expected)


def test_hessian_of_a_tree_comes_in_blocks():
    blocks = on_device(mp.hessian(lambda p: p["s"] ** 2 * (p["x"] @ p["x"])))({"s": 3.0, "x": X})
    assert_same(blocks, {"s": {"s": 10.5, "x": 12 * X}, "x": {"s": 12 * X, "x": 18 * np.eye(3)}})


def test_vmap_follows_in_axes():
    assert_same(on_device(mp.vmap(np.sum, 1))(A), A.sum(axis=0))
    assert_same(on_device(mp.vmap(np.multiply, (-1, 0)))(A, X), (A * X).T)
    assert_same(on_device(mp.vmap(np.dot, (0, None)))(A, X), A @ X)
    by_branch = mp.vmap(lambda p: p["a"] @ p["x"], ({"a": 0, "x": None},))
    assert_same(on_device(by_branch)({"a": A, "x": X}), A @ X)


def test_in_axes_can_follow_a_named_tuple():
    assert_same(on_device(mp.vmap(lambda p: p.left @ p.right, (Pair(0, None),)))(Pair(A, X)), A @ X)


def test_vmap_nests_and_sees_what_it_closes_over():
    table = on_device(mp.vmap(lambda a: mp.vmap(lambda b: a - 2 * b)(X)))(X)
    assert_same(table, X[:, None] - 2 * X)


def test_vmap_repeats_a_result_that_ignores_the_batch():
    assert_same(on_device(mp.vmap(lambda row: (X, 7.0)))(A), (np.stack([X, X]), np.full(2, 7.0)))


@pytest.mark.parametrize("size", [0, 1, 4])
def test_vmap_of_grad_gives_a_gradient_for_each_point(size):
    points = np.random.default_rng(0).normal(size=(size, 3))
    each = mp.vmap(mp.grad(lambda w, x: np.sin(w @ x)), (None, 0))
    assert_same(compiled(each, X, points), np.cos(points @ X)[:, None] * points)


def test_jit_traces_once_for_each_kind_of_argument():
    traced = []

    @on_device
    @mp.jit
    def f(x, negate=False):
        traced.append((x.shape, x.dtype.name, negate))
        return -x if negate else x

    for x in (X, 2 * X, A, X.astype(np.float32), 3 * X):
        assert_same(f(x), x)
    assert_same(f(X, negate=True), -X)
    assert traced == [
        ((3,), "float64", False),
        ((2, 3), "float64", False),
        ((3,), "float32", False),
        ((3,), "float64", True),
    ]


def test_jit_matches_dicts_by_key():
    f = mp.jit(lambda p: p["a"] - p["b"])
    assert (f({"a": 5.0, "b": 1.0}), f({"b": 1.0, "a": 5.0})) == (4, 4)


def test_a_compiled_method_tells_instances_apart():
    class Scale:
        def __init__(self, factor):
            self.factor = factor

        @mp.jit
        def apply(self, x):
            return self.factor * x

    assert [Scale(factor).apply(1.0) for factor in (2, 3)] == [2, 3]


def test_a_function_already_compiled_can_still_be_differentiated():
    cube = mp.jit(lambda x: x**3)
    assert (cube(2.0), mp.grad(cube)(2.0), cube(3.0)) == (8, 12, 27)


def test_jit_keeps_the_slope_of_what_it_closes_over():
    f = lambda a: mp.jit(lambda x: a**2 * x)(3.0)
    assert [mp.grad(f)(a) for a in (1.0, 2.0)] == [6, 12]


@pytest.mark.parametrize(("inner", "outer"), list(product(SLOPES, repeat=2)))
def test_stop_gradient_holds_at_every_order(inner, outer):
    f = lambda x: x**2 * mp.stop_gradient({"x": x})["x"]
    assert (f(3.0), inner(f)(3.0), compiled(outer(inner(f)), 3.0)) == (27, 18, 6)


@pytest.mark.parametrize("order", [0, 1, 2, 3, 4])
def test_a_primitive_of_ones_own_agrees_with_sympy(order):
    f = mp.elementwise(scipy.special.erf, slope=lambda x, y: 2 / np.pi**0.5 * np.exp(-x * x))
    for k in range(order):
        f = SLOPES[k % 2](f)
    assert_same(compiled(mp.vmap(f), X), exact(sympy.erf, order, X))


def test_two_primitives_of_one_name_stay_apart():
    double = mp.elementwise(lambda x: 2 * x, lambda x, y: 2)
    triple = mp.elementwise(lambda x: 3 * x, lambda x, y: 3)
    assert compiled(mp.value_and_grad(lambda x: double(x) * triple(x)), 1.0) == (6, 12)


def test_tree_map_keeps_the_containers():
    tree = {"a": [1, (2,)], "b": Pair(3, None)}
    result = mp.tree_map(lambda a, b: a * b, tree, tree)
    assert result == {"a": [1, (4,)], "b": (9, None)}
    assert result["b"].left == 9


MISTAKES = [
    (lambda: mp.grad(np.sin)(X), TypeError, r"one number.*shape \(3,\)"),
    (lambda: mp.grad(lambda x: (x, x))(1.0), TypeError, "has_aux"),
    (lambda: mp.grad(np.sin, has_aux=True)(1.0), TypeError, "pair"),
    (lambda: mp.grad(lambda x: None)(1.0), TypeError, "`return` missing"),
    (lambda: mp.grad(np.sin, argnums=1)(1.0), TypeError, "argnums=1"),
    (lambda: mp.grad(np.sin)("one"), TypeError, "real numbers.*str"),
    (lambda: mp.jvp(np.sin, X, A), ValueError, r"v has shape \(2, 3\).*\(3,\)"),
    (lambda: mp.vjp(np.sum, X, X), ValueError, r"w has shape \(3,\).*\(\)"),
    (lambda: mp.vmap(np.add)(A, X), ValueError, r"one length.*\[2, 3\]"),
    (lambda: mp.vmap(np.sin)(1.0), ValueError, r"axis 0.*shape \(\)"),
    (lambda: mp.vmap(np.add, (0,))(X, X), ValueError, "in_axes"),
    (lambda: mp.jit(len)({1, 2}), TypeError, "cannot take a set"),
    (lambda: mp.tree_map(max, {"a": 1}, {"b": 1}), ValueError, r"\['a'\].*\['b'\]"),
    (lambda: mp.tree_map(max, [1], [1, 2]), ValueError, "trees differ"),
    (lambda: mp.elementwise(np.sin, 1.0), TypeError, "two functions"),
]


@pytest.mark.parametrize(("mistake", "error", "message"), MISTAKES)
def test_a_mistake_is_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()
