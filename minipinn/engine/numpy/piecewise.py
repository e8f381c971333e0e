"""NumPy's functions that choose among formulas, or look a table up."""

from collections.abc import Sequence
from math import factorial
from typing import Any

import numpy as np

from minipinn.engine.families import promote
from minipinn.engine.graph import Node, as_node, real
from minipinn.engine.numpy.shapes import stands_in


@stands_in("select")
def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = np.where(condition, choice, default)
    return default


@stands_in("piecewise")
def piecewise(x: Any, condlist: Any, funclist: Sequence[Any], *args: Any, **options: Any) -> Any:
    """Unlike in `select`, the last true condition wins. One function more is the default."""
    conditions = list(condlist) if isinstance(condlist, list | tuple) else [condlist]
    values = [f(x, *args, **options) if callable(f) else f for f in funclist]
    default = values.pop() if len(values) == len(conditions) + 1 else 0.0
    return select(conditions[::-1], values[::-1], np.full_like(x, default))


@stands_in("polyval")
def polyval(p: Any, x: Any) -> Any:
    """Horner's rule, from the highest power down."""
    y = np.zeros_like(as_node(x))
    for coefficient in p:
        y = y * x + coefficient
    return y


@stands_in("sinc")
def sinc(x: Node) -> Any:
    """Near zero it is its Taylor series, since the derivatives of sin(y) / y would cancel."""
    y, series = np.pi * x, [(-1) ** k / factorial(2 * k + 1) for k in range(11, -1, -1)]
    return np.where(y**2 < 1, polyval(series, y**2), np.sin(y) / y)


def looked_up(table: Any, index: Any) -> Any:
    """table[index], for a table of one axis, in a form that keeps the points apart."""
    return np.take_along_axis(as_node(table)[(None,) * index.ndim], index[..., None], -1)[..., 0]


@stands_in("searchsorted")
def searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    """Binary search, with a traced step for each bit of the answer."""
    if isinstance(a, Node) or side not in ("left", "right"):
        raise TypeError('np.searchsorted is traced for a fixed table, and side="left" or "right"')
    (v,), bits = promote(v), len(a).bit_length()
    table = np.pad(np.asarray(a, v.dtype), (1, 2**bits - len(a)), constant_values=np.nan)
    count = np.zeros_like(v)
    for bit in reversed(range(bits)):
        entry = looked_up(table, count + 2**bit)
        count = np.where(entry < v if side == "left" else entry <= v, count + 2**bit, count)
    return count.astype(np.int64)


def piecewise_polynomial(edges: np.ndarray, coefficients: Any, x: Any) -> Any:
    """Σₖ coefficients[k, i] (x − edges[i])^(degree − k), on interval i. The end ones carry on."""
    (x,) = promote(x)
    interval = searchsorted(edges[1:-1], x, "right")
    own = [looked_up(row.astype(x.dtype), interval) for row in [edges, *coefficients]]
    return polyval(own[1:], x - own[0])


@stands_in("interp")
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    """The values `fp` may be traced too, and so be learnt."""
    if isinstance(xp, Node):
        raise TypeError("np.interp is traced only for a fixed xp")
    xp = real(xp).astype(float)
    fp = np.stack(fp) if any(isinstance(each, Node) for each in list(fp)[:99]) else 1.0 * real(fp)
    if xp.ndim != 1 or xp.shape != fp.shape or len(xp) < 2:
        raise ValueError("np.interp needs xp and fp of one length, with at least two values")
    if period is not None:
        order = np.argsort(xp % period)
        order = np.r_[order[-1], order, order[0]]
        x, xp, fp = x % period, xp[order] % period, fp[order]
        xp[[0, -1]] += -period, period
    widths = np.diff(xp)
    if not np.all(widths >= 0) or (isinstance(fp, np.ndarray) and np.isnan(fp).any()):
        raise ValueError("np.interp needs xp in rising order and no gaps; mp.interpolate sorts")
    slopes = np.diff(fp) / np.where(widths > 0, widths, np.inf)  # a repeated xp makes a step
    inside = piecewise_polynomial(xp, [slopes, fp[:-1]], x)
    outside = [fp[0] if left is None else left, fp[-1] if right is None else right]
    return select([x < float(xp[0]), x > float(xp[-1])], outside, inside)
