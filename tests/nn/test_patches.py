"""B-splines against SciPy's, and the network made of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline, NdBSpline

import minipinn as mp
from minipinn import d
from minipinn.nn.patches import Axis, spline
from tests.pinn.small import heat, heat_solution

EDGES, RNG = np.array([0, 0.1, 0.3, 0.35, 1]), np.random.default_rng(0)


@pytest.mark.parametrize("degree", [1, 4, 7])
def test_a_spline_and_its_derivatives_are_scipys_up_to_both_ends(degree):
    axis, x = Axis(EDGES, degree), np.array([0, 0.05, 0.32, 0.7, 1])
    c = RNG.normal(size=axis.size)
    for order in range(min(degree, 3) + 1):
        ours = mp.jit(lambda x, order=order: d(spline([axis], c, [x]), x, order))(x)
        assert_allclose(ours, BSpline(axis.knots, c, degree)(x, order), rtol=1e-9)


def test_a_product_of_axes_is_scipys():
    axes, points = [Axis(EDGES, 3), Axis(2 * EDGES[1:], 2)], RNG.uniform(0.2, 1, (20, 2))
    c = RNG.normal(size=[axis.size for axis in axes])
    theirs = NdBSpline(tuple(axis.knots for axis in axes), c, (3, 2))(points)
    assert_allclose(spline(axes, c.ravel(), list(points.T)), theirs)


def test_a_periodic_spline_joins_itself_smoothly():
    axis = Axis(EDGES, 5, is_periodic=True)
    c = RNG.normal(size=axis.size)
    third = mp.jit(lambda x: d(spline([axis], c, [x]), x, 3))(np.array([1e-12, 1 - 1e-12, 1, -3]))
    assert_allclose(third, third[0], rtol=1e-8)


def test_far_outside_a_spline_keeps_its_value():
    axis = Axis(EDGES, 7)
    near, far = spline([axis], RNG.normal(size=axis.size), [np.array([1.1, 1e9])])
    assert near == far


def test_derivatives_in_parameters_and_inputs():
    net = mp.Patches(2, 4)
    arguments = net.init(2, 2), RNG.uniform(-1, 1, (4, 2))
    mp.check_derivatives(lambda both: net(*both), arguments, order=2)


def test_it_trains_like_any_network():
    solution = mp.solve(heat(), net=mp.Patches(4), optimizer=mp.LevenbergMarquardt(8), points=256)
    assert solution.error({"u": heat_solution})["u"] < 1e-3


def test_too_many_inputs_and_foreign_parameters_are_refused():
    with pytest.raises(ValueError, match=r"inputs of Patches.*use an MLP"):
        mp.Patches().init(4, 1)
    with pytest.raises(ValueError, match="not for Patches"):
        mp.Patches(3)(mp.Patches(4).init(1, 1), np.zeros((2, 1)))
