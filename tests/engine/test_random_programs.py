"""Random programs under random stacks of transforms, against finite differences.

The outermost transform is checked against differences of what it was applied to. So by induction
every stack is. For a long run: `python -m tests.engine.test_random_programs FIRST LAST`.
"""

import sys

import numpy as np
import pytest

import minipinn as mp
from tests.devices import on_device
from tests.engine.random_graphs import random_function

STEP = 1e-5


def flat_program(seed):
    """A random function from one vector to another, and a point."""
    f, arrays = random_function(seed, np.float64, length=8)
    cuts = np.cumsum([array.size for array in arrays])[:-1]

    def g(x):
        parts = [part.reshape(a.shape) for part, a in zip(np.split(x, cuts), arrays, strict=True)]
        return np.concatenate([np.ravel(y) for y in f(*parts)])

    return g, np.concatenate([np.ravel(array) for array in arrays])


def pattern(size, phase=0):
    return np.cos(1.7 * np.arange(size) + phase)


def weighed(y):
    return np.sum(y * pattern(y.size))


def slope_of(g, x, v, h=STEP):
    return (g(x + h * v) - g(x - h * v)) / (2 * h)


# Each gives another function from a vector to a vector.
DERIVATIVES = {
    "jvp": lambda g, v: lambda x: mp.jvp(g, x, v)[1],
    "grad": lambda g, v: mp.grad(lambda x: weighed(g(x))),
    "vjp": lambda g, v: lambda x: mp.vjp(g, x, pattern(g(x).size))[1],
    "jacobian": lambda g, v: lambda x: mp.jacobian(lambda c: g(x + c[0] * v))(np.zeros(2))[:, 0],
}
OTHERS = {
    "vmap": lambda g, v: lambda x: np.ravel(mp.vmap(g)(np.stack([x, 0.9 * x]))),
    "jit": lambda g, v: mp.jit(g),
}
TRANSFORMS = DERIVATIVES | OTHERS


def check(seed):
    """Raises if the engine is wrong. False if a kink lay too near for differences to judge."""
    rng, (g, x) = np.random.default_rng([seed, 1]), flat_program(seed)
    *inner, outer = rng.choice(list(TRANSFORMS), size=rng.integers(1, 4))
    for name in inner:
        g = TRANSFORMS[name](g, rng.normal(size=len(x)))
    v = rng.normal(size=len(x))
    transformed, fast = TRANSFORMS[outer](g, v), mp.jit(g) if inner else g
    label = f"seed {seed}: {outer} of {inner[::-1]}"
    with np.errstate(all="ignore"):  # NumPy itself warns of a branch that `where` discards
        found = transformed(x)
        np.testing.assert_allclose(
            on_device(mp.jit(transformed))(x), found, 1e-9, 1e-10, err_msg=label
        )
        if outer in OTHERS:
            expected = fast(x) if outer == "jit" else np.append(fast(x), fast(0.9 * x))
        else:
            expected, finer = slope_of(fast, x, v), slope_of(fast, x, v, STEP / 3)
            if not np.allclose(expected, finer, 1e-7, 1e-7):
                return False
    if outer in ("grad", "vjp"):
        found, expected = found @ v, weighed(expected)
    np.testing.assert_allclose(found, expected, 1e-6, 1e-6, equal_nan=False, err_msg=label)
    return True


@pytest.mark.parametrize("first", range(0, 200, 25))
def test_stacks_of_transforms_agree_with_finite_differences(first):
    assert sum(map(check, range(first, first + 25))) >= 23


def test_a_wrong_slope_is_caught(monkeypatch):
    monkeypatch.setattr(mp.engine.primitives.tanh, "partials", (lambda x, y: 1 - y,))
    with pytest.raises(AssertionError):
        list(map(check, range(100)))


if __name__ == "__main__":
    seeds, faults, unjudged = range(*map(int, sys.argv[1:])), 0, 0
    for seed in seeds:
        try:
            unjudged += not check(seed)
        except Exception as error:
            faults += 1
            print(seed, repr(error)[:400], flush=True)
    print(f"{len(seeds):,} programs: {faults} faults, {unjudged} too near a kink to judge")
