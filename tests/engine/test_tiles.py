"""Summing a tile at a time gives the sum over all the points."""

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from minipinn import d, elementwise, grad, jit
from minipinn.backend.threads import cores, threads_for
from minipinn.engine.compiler import scan as tiles
from minipinn.engine.compiler.scan import scan
from tests.devices import on_device
from tests.engine.running import assert_same, compiled


def points(count):
    rng = np.random.default_rng(count)
    return rng.normal(size=(count, 2)), rng.normal(size=count)


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 16, 17, 101])
@pytest.mark.parametrize("rows", [1, 3, 8])
def test_a_tiled_gradient_equals_the_formula(count, rows):
    def gradient(w, x, y):
        def add_tile(total, tile, counted):
            return total + grad(lambda w: np.sum(counted * (tile["x"] @ w - tile["y"]) ** 2))(w)

        return scan(add_tile, np.ones(2), {"x": x, "y": y}, rows)

    w, (x, y) = np.array([0.5, -2.0]), points(count)
    assert_same(compiled(gradient, w, x, y), 1 + 2 * (x @ w - y) @ x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_run_starts_afresh_with_its_own_arguments(dtype):
    @on_device
    @jit
    def total(a, y):
        add_tile = lambda total, tile, counted: total + np.sum(counted * np.exp(a) * tile["y"])
        return scan(add_tile, dtype(0), {"y": y}, rows=4)

    for a in (dtype(1), dtype(2)):
        y = a * points(11)[1].astype(dtype)
        assert_same(total(a, y), np.exp(a) * y.sum())


def test_the_last_tile_is_filled_with_real_points():
    # Filling it with zeros would give 0 * log(0), which is NaN.
    add_tile = lambda total, tile, counted: total + np.sum(counted * np.log(tile["x"]))
    x = np.arange(1.0, 8.0)
    assert_same(compiled(lambda x: scan(add_tile, 0.0, {"x": x}, 3), x), np.log(5040))


def test_tiles_are_taken_in_order():
    add_digits = lambda total, tile, counted: 100 * total + tile["x"] @ np.array([10.0, 1.0])
    number = compiled(lambda x: scan(add_digits, 0.0, {"x": x}, 2), np.arange(1.0, 7.0))
    assert number == 123456


def test_d_works_within_a_tile():
    def loss(a, x, counted):
        return np.sum(counted * d(a**2 * np.sin(x), x, 2))

    def slope(a, x):
        add_tile = lambda total, tile, counted: total + grad(loss)(a, tile["x"], counted)
        return scan(add_tile, 0.0, {"x": x}, rows=4)

    x = points(11)[1]
    assert_same(compiled(slope, 3.0, x), -6 * np.sin(x).sum())


def weighted_sum(w, x, rows):
    add_tile = lambda total, tile, counted: total + np.sum(counted * w * tile["x"])
    return scan(add_tile, 0.0, {"x": x}, rows)


@pytest.mark.parametrize("rows", [2, 5])
def test_tiles_do_not_widen_float32(rows):
    x = np.float32([1, 2, 3])
    assert_same(compiled(lambda x: weighted_sum(2.0, x, rows), x), np.float32(12))


def test_a_gradient_from_outside_the_loop_is_refused_rather_than_zero():
    with pytest.raises(TypeError):
        compiled(grad(lambda w, x: weighted_sum(w, x, rows=2)), 2.0, np.ones(3))


@pytest.fixture
def three_threads(monkeypatch):
    """Even the smallest tiles go to three threads. Gives the widths of the waves that ran."""
    widths, real = [], tiles.in_waves
    monkeypatch.setattr(tiles, "THREADED_BYTES", 0)
    monkeypatch.setattr(tiles, "cores", lambda: 3)
    monkeypatch.setattr(tiles, "in_waves", lambda w: (widths.extend(map(len, w)), real(w)))
    return widths


@pytest.mark.filterwarnings("error")
def test_threads_change_no_bit_of_the_sum(three_threads, monkeypatch):
    def total(w, x):
        terms = lambda x: np.where(x > 0, w * np.log(x), x)  # its NaN must be silent in each thread
        add_tile = lambda total, tile, counted: total + counted @ terms(tile["x"])
        return scan(add_tile, np.ones(2), {"x": x}, rows=8)

    x = points(101)[0]
    threaded = jit(total)(3.0, x)
    assert max(three_threads) == 3
    monkeypatch.setattr(tiles, "cores", lambda: 1)
    np.testing.assert_array_equal(threaded, jit(total)(3.0, x))
    assert_same(threaded, 1 + np.where(x > 0, 3 * np.log(abs(x)), x).sum(axis=0))


def test_tiles_that_read_the_total_wait_their_turn(three_threads):
    grow = lambda total, tile, counted: total + total * np.sum(tile["x"])
    assert jit(lambda x: scan(grow, 1.0, {"x": x}, 2))(np.ones(6)) == 27
    assert not three_threads


def test_an_error_in_a_thread_reaches_the_caller(three_threads):
    def fussy(x):
        if np.any(x == 3):
            raise ArithmeticError("not three")
        return x

    own = elementwise(fussy, slope=lambda x, y: 1)
    add_tile = lambda total, tile, counted: total + np.sum(own(tile["x"]))
    with pytest.raises(ArithmeticError, match="not three"):
        jit(lambda x: scan(add_tile, 0.0, {"x": x}, 2))(np.arange(6.0))


@pytest.mark.parametrize("limit", [1, 2])
def test_a_limit_on_blas_is_a_limit_on_the_threads(limit):
    with threadpool_limits(limit):
        outside = cores()
        with threads_for(parameters=10):
            assert cores() == outside <= limit
            assert all(
                each["num_threads"] == 1 for each in threadpool_info() if each["user_api"] == "blas"
            )
