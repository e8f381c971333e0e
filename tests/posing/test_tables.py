"""Tables and known functions in a condition, against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import interpolate, special

import minipinn as mp
from minipinn import d
from tests.pinn.small import LINE, brief, only

XS = np.array([0, 0.1, 0.35, 0.5, 0.8, 0.9, 1.0])
KS = np.exp(np.sin(3 * XS))
PLACES = np.linspace(0.013, 0.97, 11)
SPLINES = {
    "CubicSpline": interpolate.CubicSpline(XS, KS),
    "periodic": interpolate.CubicSpline(XS / 2, np.r_[KS[:-1], KS[0]], bc_type="periodic"),
    "Pchip": interpolate.PchipInterpolator(XS, KS),
    "BSpline": interpolate.make_interp_spline(XS, KS, k=5),
    "UnivariateSpline": interpolate.UnivariateSpline(XS[1:], KS[1:], s=0, ext="const"),
    "interp1d": interpolate.interp1d(XS, KS),
}


def with_derivative(f):
    only(lambda u: u)  # a problem's scope is what lets SciPy's splines take a traced value
    return mp.jit(lambda x: (f(x), d(f(x), x)))(PLACES)


def central_difference(f):
    return (f(PLACES + 1e-6) - f(PLACES - 1e-6)) / 2e-6


@pytest.mark.parametrize("spline", SPLINES.values(), ids=SPLINES)
def test_a_spline_of_scipy_and_its_derivative(spline):
    assert_allclose(
        with_derivative(spline), [spline(PLACES), central_difference(spline)], atol=1e-7
    )


@pytest.mark.parametrize(
    "name",
    [
        *("erf", "erfc", "erfcx", "ndtr", "exp1", "expi", "gamma", "gammaln"),
        *(kind + order for kind in "jyik" for order in "01v"),
    ],
)
def test_a_special_function_and_its_derivative(name):
    f = lambda x: getattr(special, name)(*[1.5] * name.endswith("v"), 1 + x)
    assert_allclose(with_derivative(f), [f(PLACES), central_difference(f)], rtol=1e-7, atol=1e-9)


def test_any_special_function_serves_where_no_derivative_is_needed():
    assert (
        only(lambda u, x: u - special.struve(1, x)).check(u=lambda x: special.struve(1, x))["c"]
        == 0
    )
    with pytest.raises(TypeError, match=r"derivative of scipy\.special\.struve is needed"):
        with_derivative(lambda x: special.struve(1, x))


def test_interpolate_reads_a_file_in_any_order_and_is_the_not_a_knot_spline(tmp_path):
    rows = [f"{x};{k};note" for x, k in zip(XS, KS, strict=True)][::-1]
    (tmp_path / "k.csv").write_text("\n".join(["X (m);k [W/mK];remark", *rows, "0.6;;lost"]))
    f, spline = (
        lambda x: mp.interpolate(mp.read_csv(tmp_path / "k.csv"), "k", X=x),
        SPLINES["CubicSpline"],
    )
    assert_allclose(with_derivative(f), [spline(PLACES), spline(PLACES, 1)], atol=1e-10)
    linear = mp.interpolate({"x": XS, "k": KS}, "k", "linear", x=PLACES)
    assert_allclose(linear, np.interp(PLACES, XS, KS), atol=1e-12)


def test_a_map_on_a_grid_and_a_long_log():
    x, y = (each.ravel() for each in np.meshgrid(XS, np.linspace(0, 2, 5)))
    table = {"x": x, "y": y, "k": x**3 * y**2 - y}
    f = lambda x: mp.interpolate(table, "k", y=1 + x, x=x)
    assert_allclose(with_derivative(f)[0], PLACES**3 * (1 + PLACES) ** 2 - 1 - PLACES, atol=1e-11)
    log = {"t": (t := np.linspace(0, 1, 5000)), "P": np.sin(40 * t)}
    found = with_derivative(lambda t: mp.interpolate(log, "P", t=t))
    assert_allclose(found, [np.sin(40 * PLACES), 40 * np.cos(40 * PLACES)], atol=1e-5)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": [0, 1, 1], "y": [0, 0, 1], "k": [1, 2, 3]}, "3 complete rows do not fill a grid"),
        ({"x": [0, 0], "y": [0, 0], "k": [1, 2]}, "two rows have the same x, y"),
        ({"x": [0, 1], "y": [0, 1], "kk": [1, 2]}, "no column 'k'"),
        ({"x": [0, 1], "y": [0], "k": [1, 2]}, "different lengths"),
    ],
)
def test_a_table_that_is_no_function_is_refused(table, message):
    with pytest.raises(ValueError, match=message):
        mp.interpolate(table, "k", x=0.5, y=0.5)


def test_a_table_that_falls_short_of_the_domain_is_warned_of():
    with pytest.warns(UserWarning, match="x runs from 0 to 0.01 in the table, short of the domain"):
        only(lambda u, x: u - mp.interpolate({"x": XS / 100, "k": KS}, "k", x=x), LINE)


def test_they_are_all_saved_with_the_solution(tmp_path):
    known = {
        "a": lambda x: np.interp(x, XS, KS) * special.jv(2, x),
        "b": lambda x: SPLINES["Pchip"](x) + mp.interpolate({"x": XS, "k": KS}, "k", x=x),
    }
    problem = only(lambda u, a, b, x: d(b * d(u, x), x) - a, definitions=known)
    mp.solve(problem, progress=False, **brief(1)).save(tmp_path / "saved.npz")
    values = mp.load(tmp_path / "saved.npz").predict(x=PLACES)
    for name, f in known.items():
        assert_allclose(values[name], f(PLACES), rtol=1e-10)
