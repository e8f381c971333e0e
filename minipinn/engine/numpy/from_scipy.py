"""SciPy's special functions and splines, on traced values. SciPy is never needed otherwise."""

import json
import sys
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from typing import Any

import numpy as np

from minipinn.engine.graph import Node
from minipinn.engine.numpy.piecewise import piecewise_polynomial
from minipinn.engine.numpy.protocol import RULES
from minipinn.engine.primitives import Custom

PREFIX = "scipy.special."
# Each takes the module, the function's arguments and its result. It is for the last argument.
DERIVATIVES: dict[str, Callable[..., Any]] = {
    "erf": lambda s, x, y: 2 / np.pi**0.5 * np.exp(-(x**2)),
    "erfc": lambda s, x, y: -2 / np.pi**0.5 * np.exp(-(x**2)),
    "erfcx": lambda s, x, y: 2 * x * y - 2 / np.pi**0.5,
    "ndtr": lambda s, x, y: np.exp(-(x**2) / 2) / (2 * np.pi) ** 0.5,
    "exp1": lambda s, x, y: -np.exp(-x) / x,
    "expi": lambda s, x, y: np.exp(x) / x,
    "gamma": lambda s, x, y: y * s.psi(x),
    "gammaln": lambda s, x, y: s.psi(x),
    "jv": lambda s, n, x, y: (s.jv(n - 1, x) - s.jv(n + 1, x)) / 2,
    "yv": lambda s, n, x, y: (s.yv(n - 1, x) - s.yv(n + 1, x)) / 2,
    "iv": lambda s, n, x, y: (s.iv(n - 1, x) + s.iv(n + 1, x)) / 2,
    "kv": lambda s, n, x, y: -(s.kv(n - 1, x) + s.kv(n + 1, x)) / 2,
}


@cache
def special(name: str) -> Custom:
    """The primitive of this name, such as "scipy.special.jv[2, null]", where null is traced."""
    module, (short, _, rest) = import_module("scipy.special"), name[len(PREFIX) :].partition("[")
    ufunc, fixed = getattr(module, short, None), json.loads(f"[{rest}")
    is_plain = all(each is None or isinstance(each, int | float) for each in fixed)
    if not (isinstance(ufunc, np.ufunc) and ufunc.nin == len(fixed) and is_plain):
        raise ValueError(f"no primitive is called {name[:40]!r}")

    def derivative(x: Any, y: Any) -> Any:
        if short[1:] in ("0", "1"):  # j0(x) is jv(0, x), and so on
            return DERIVATIVES[short[0] + "v"](module, int(short[1]), x, y)
        if short not in DERIVATIVES or fixed[-1] is not None:
            fault = f"the derivative of {PREFIX}{short} is needed here"
            raise TypeError(f"{fault}; give the function and its derivative to mp.elementwise")
        return DERIVATIVES[short](module, *fixed[:-1], x, y)

    return Custom(lambda x: ufunc(*[x if a is None else a for a in fixed]), derivative, name)


def _traced_special(ufunc: np.ufunc, args: Any) -> Node | None:
    """None, unless this is a special function with one traced argument and single numbers."""
    traced = [arg for arg in args if isinstance(arg, Node) or np.ndim(arg)]
    is_special = getattr(sys.modules.get("scipy.special"), ufunc.__name__, None) is ufunc
    if not is_special or len(traced) > 1 or ufunc.nout > 1:
        return None
    fixed = [None if arg is traced[0] else np.asarray(arg).item() for arg in args]
    return special(PREFIX + ufunc.__name__ + json.dumps(fixed))(traced[0])


RULES["special"] = _traced_special


def admit_splines() -> None:
    """Let SciPy's splines of one variable take a traced value, if the user has imported them.

    They call np.asarray and offer no protocol, so their `__call__` is wrapped, once. For anything
    but a traced value it does what it did.
    """
    if module := sys.modules.get("scipy.interpolate"):
        for name in ("PPoly", "BSpline", "UnivariateSpline", "interp1d"):
            if (kind := getattr(module, name, None)) and not hasattr(kind.__call__, "traces"):
                kind.__call__ = _tracing(kind.__call__, module)


def _tracing(call: Any, module: Any) -> Any:
    @wraps(call)
    def traced(spline: Any, x: Any, *args: Any, **options: Any) -> Any:
        if not isinstance(x, Node):
            return call(spline, x, *args, **options)
        # Between two knots it is a polynomial, which a few of its values determine.
        edges, degree = _knots_and_degree(spline, module)
        shares, widths = np.arange(1, degree + 2) / (degree + 2), np.diff(edges)
        values = call(spline, edges[:-1] + np.outer(shares, widths), *args, **options)
        if values.ndim > 2:
            raise TypeError("a spline is traced only if it gives one number at each point")
        powers = np.arange(degree, -1, -1)[:, None]
        coefficients = np.linalg.solve(np.vander(shares), values) / widths**powers
        low, high = map(float, edges[[0, -1]])
        if getattr(spline, "extrapolate", None) == "periodic":
            return piecewise_polynomial(edges, coefficients, low + (x - low) % (high - low))
        y = piecewise_polynomial(edges, coefficients, x)
        for beyond, end, step in ((x < low, low, -widths[0]), (x > high, high, widths[-1])):
            try:  # it may carry on, keep a constant, give NaN, or refuse
                near, far = call(spline, end + step * np.array([0.5, 1]), *args, **options)
            except ValueError:
                near = far = np.nan
            y = np.where(beyond, float(far), y) if near == far or np.isnan(far) else y
        return y

    vars(traced)["traces"] = True
    return traced


def _knots_and_degree(spline: Any, module: Any) -> tuple[np.ndarray, int]:
    if isinstance(spline, module.PPoly):
        return np.unique(spline.x), len(spline.c) - 1
    if isinstance(spline, module.UnivariateSpline):
        return np.unique(spline.get_knots()), 5
    if isinstance(spline, module.BSpline):
        return np.unique(spline.t[spline.k : len(spline.t) - spline.k]), spline.k
    middles = (spline.x[1:] + spline.x[:-1]) / 2  # at which some kinds of interp1d change
    return np.union1d(spline.x, middles), 3
