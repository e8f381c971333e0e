"""Traced code means what it means in NumPy, or it is refused."""

import copy
import re
import sys

import numpy as np
import pytest

import minipinn as mp
from tests.engine.running import assert_same, compiled, interpreted

X = np.array([-1.3, -0.4, 0.3, 0.9])

# Each line of a random program is one of these. A letter stands for any array made so far.
STATEMENTS = [
    *(f"new = a {sign} b" for sign in ["+", "+", "-", "*", "<", "==", "&", "|"]),
    *(f"a {sign}= b" for sign in "+-*|&"),
    *(f"a {sign}= 2" for sign in ["+", "*", "/", "//", "%", "**"]),
    *(f"new = {value}" for value in [
        "a", "+a", "-a", "~a", "abs(a)", "a > 0", "a * 1.5", "a // 2", "a % 3", "a ** 2", "a ** 0",
        "a.copy()", "a.flatten()", "a.ravel()", "a[::-1]", "a[[3, 2, 1, 1]]", "a[...]", "a[1] * b",
        "a.reshape(2, 2).T.ravel()", "a.astype(int)", "a.astype(bool)", "a.astype(float)",
        "np.zeros_like(a)", "np.full_like(a, 2.5)", "np.maximum(a, b)", "np.where(a, b, c)",
        "np.concatenate([a[:2], b[2:]])", "np.stack([a, b]).max(axis=0)", "np.cumsum(a)",
        "np.stack([a, b]).sum(axis=0)", "np.outer(a, b) @ c", "np.clip(a, b, c)", "np.square(a)",
        "np.concatenate([np.diff(a), b[:1]])", "np.reciprocal(abs(a) + 1)", "(a @ b) + c",
        "np.broadcast_to(a.reshape(2, 2).diagonal()[:1], 4)", "mp.stop_gradient(a)",
    ]),
    "triple(a)", "triple(a[1:3])", "a[:2] += 1", "for each in [a, b]: each *= 2",
]  # fmt: skip


def triple(array):
    array *= 3


def random_program(seed):
    """The source of a function of floats x, integers n and booleans m, which NumPy can run."""
    rng, names = np.random.default_rng(seed), ["v0", "v1", "v2", "v3"]
    lines = ["v0, v1, v2, v3 = x * 2, n + 1, m | (x > 0.5), (x * 3).astype(int)"]
    while len(lines) < 6:
        chosen = dict(zip("abc", rng.choice(names, 3), strict=True)) | {"new": f"v{len(names)}"}
        words = re.split(r"\b", rng.choice(STATEMENTS))
        line = "".join(chosen.get(word, word) for word in words)
        try:
            with np.errstate(all="raise"):
                as_function([*lines, line], "v0")(*arguments())
        except (TypeError, ValueError, FloatingPointError):
            continue
        lines.append(line)
        names += [chosen["new"]] if line.startswith(chosen["new"] + " =") else []
    return lines, f"{names[-1]}, {rng.choice(names)}"


def as_function(lines, results):
    names = {"np": np, "mp": mp, "triple": triple}
    exec("\n    ".join(["def f(x, n, m):", *lines, f"return {results}"]), names)
    return names["f"]


def arguments():
    return X.copy(), np.array([2, -1, 0, 5]), np.array([True, False, True, False])


def agrees(seed, run):
    """True if the traced program gives NumPy's values, and False if it is refused."""
    lines, results = random_program(seed)
    f = as_function(lines, results)
    try:
        traced = run(f, *arguments())
    except (TypeError, ValueError):
        return False
    for ours, theirs in zip(traced, f(*arguments()), strict=True):
        message = "\n".join([f"seed {seed}", *lines, results])
        np.testing.assert_allclose(1.0 * ours, 1.0 * theirs, 1e-12, 1e-14, err_msg=message)
    return True


@pytest.mark.cpu_only("it is about tracing, which is the same on every device")
@pytest.mark.parametrize("run", [compiled, interpreted])
def test_random_programs_give_numpys_result_or_raise(run):
    assert 150 < sum(agrees(seed, run) for seed in range(300)) < 300


def in_a_helper(x):
    y = 1.0 * x
    triple(y)
    return y


def in_a_list(x):
    parts = [1.0 * x, x * x]
    for part in parts:
        part *= 2
    return parts[0] + parts[1]


def in_a_slice(x):
    y = 1.0 * x
    triple(y[1:3])
    return y


def under_a_view(x):
    y = 1.0 * x
    view = y[::-1]
    y += 1
    return view


@pytest.mark.parametrize("f", [in_a_helper, in_a_list, in_a_slice, under_a_view, triple])
@pytest.mark.parametrize("transform", [mp.jit, mp.jacobian, lambda f: mp.jit(mp.jacobian(f))])
def test_a_change_under_another_name_is_refused(f, transform):
    with pytest.raises(TypeError, match=r"in place.*write `a = a \+ b`"):
        transform(f)(X)


@pytest.mark.parametrize("duplicate", [np.copy, copy.deepcopy, np.zeros_like])
def test_copies_change_apart_and_keep_their_derivatives(duplicate):
    def f(x):
        first, second, third = duplicate(x), duplicate(x), np.tanh(x)
        first += np.sin(x)
        second -= x**2
        third *= first  # the derivative of tanh needs the value that this overwrites
        return third * second + np.tanh(x)

    assert_same(compiled(f, X), f(X))
    mp.check_derivatives(f, X)


def test_a_float32_array_stays_float32_in_place():
    def f(x):
        y = 2 * x
        y += X
        return y

    assert_same(compiled(f, X.astype("f4")), f(X.astype("f4")))


def test_the_sum_of_two_masks_is_their_or_and_their_difference_is_refused():
    assert_same(compiled(lambda x: 5.0 * ((x > 0) + (x > 0.5)), X), np.array([0.0, 0, 5, 5]))
    with pytest.raises(TypeError, match="boolean subtract"):
        compiled(lambda x: (x > 0) - (x > 0.5), X)


def test_a_zeroth_power_of_integers_is_still_known_for_one():
    with pytest.raises(TypeError, match="would round, given integers"):
        compiled(lambda n: np.reciprocal(n**0 + 1), np.array([2, 5]))
    assert mp.value_and_grad(lambda x: x**0)(0.0) == (1, 0)


@pytest.mark.parametrize("outer", [np.cos, lambda r: (1 + r) * np.exp(-r), lambda r: r])
def test_a_norm_at_zero_has_no_gradient_and_a_hessian_of_nan_not_of_zero(outer):
    f = lambda v: outer(np.linalg.norm(v))
    for run in (compiled, interpreted):
        assert_same(run(mp.grad(f), np.zeros(2)), np.zeros(2))
        assert np.isnan(run(mp.hessian(f), np.zeros(2))).all()
    mp.check_derivatives(f, X, order=3)


def test_a_squared_norm_is_smooth_at_zero():
    f = lambda v: np.exp(-(np.linalg.norm(v) ** 2) / 2)
    assert_same(compiled(mp.hessian(f), np.zeros(2)), -np.eye(2))


if __name__ == "__main__":
    count = int(sys.argv[1])
    print(sum(agrees(seed, compiled) for seed in range(count)), "of", count, "were not refused")
