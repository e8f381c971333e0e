"""One node of a graph, rebuilt from its entry in a file.

The primitives trust their arguments, because tracing has checked them. A file has not been
traced, so the same checks are made here. They compute nothing, however large the node.
"""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from minipinn.engine import primitives as p
from minipinn.engine.families import CAST
from minipinn.engine.graph import CONSTANT, Node, Primitive, as_node, placeholder
from minipinn.pinn.archive import DTYPES, MAX_AXES, Refused
from minipinn.pinn.forms import is_numbers, is_whole

SETTINGS: dict[Primitive, set[str]] = {
    CAST: {"dtype"},
    p.swap: {"axes"},
    p.slice_along: {"axis", "span"},
    p.pad: {"axis", "span", "length"},
    p.scatter: {"axis", "length"},
    **{op: {"shape"} for op in (p.reshape, p.broadcast)},
    **{op: {"axis"} for op in (p.sum_along, p.cumsum, p.max_along, p.take, p.concatenate)},
}


def rebuild(entry: list[Any], earlier: list[Node], dtype: str, custom: Mapping[str, Any]) -> Node:
    """Only primitives are looked up, by name, so nothing in the entry is ever executed."""
    match entry:
        case [str("constant"), value] if is_numbers(value):
            return as_node(value)
        case [str("input"), list(shape)] if _is_shape(tuple(shape)):
            return placeholder(tuple(shape), dtype)
        case [str("custom"), str(name), *_] if name not in custom:
            raise Refused(
                f"it uses a primitive of your own, {name[:80]!r}; pass it to load, as "
                "primitives=[...]"
            )
        case [str("call" | "custom") as kind, str(name), list(numbers), dict(settings)]:
            op = (custom if kind == "custom" else p.BY_NAME).get(name)
            if op is None or op is CONSTANT:
                raise ValueError(f"no primitive is called {name[:40]!r}")
            if not numbers or not all(is_whole(n) and 0 <= n < len(earlier) for n in numbers):
                raise ValueError(f"the arguments of {name} must be earlier nodes")
            args = [earlier[number] for number in numbers]
            if settings.keys() != SETTINGS.get(op, set()) or not all(
                _is_setting(key, value, args[0].ndim) for key, value in settings.items()
            ):
                raise ValueError(f"{name} cannot have the settings {settings!r:.80}")
            if not (_dtypes_fit(op, args) and _shapes_fit(op, args, **settings)):
                found = ", ".join(f"{arg.dtype}{list(arg.shape)}" for arg in args[:4])
                raise ValueError(f"{name} cannot take {found}")
            return op.node(*args, **settings)
    raise ValueError(f"an unknown kind of node, {entry!r:.80}")


def _is_shape(value: Any) -> bool:
    is_short = isinstance(value, tuple) and len(value) <= MAX_AXES
    return is_short and all(is_whole(length) and length >= 0 for length in value)


def _is_setting(key: str, value: Any, ndim: int) -> bool:
    """Settings are written into the GPU's source code, so each must be exactly what it seems."""
    match key, value:
        case "axis", _:
            return is_whole(value) and -ndim <= value < 0
        case "axes", tuple((first, second)):
            return _is_setting("axis", first, ndim) and _is_setting("axis", second, ndim)
        case "length", _:
            return _is_shape((value,))
        case "span", tuple((start, stop, step)):
            return _is_shape((start, 0 if stop is None else stop)) and is_whole(step) and step != 0
        case "dtype", str():
            return any(value == dtype.name for dtype in DTYPES.values())
    return key == "shape" and _is_shape(value)


def _dtypes_fit(op: Primitive, args: Sequence[Node]) -> bool:
    """By NumPy's letters: f for floats, i for integers and b for true or false."""
    kinds = "".join(arg.dtype.kind for arg in args)
    if op.is_copy or op in (CAST, p.reshape, p.broadcast, p.swap, p.slice_along):
        return len(args) == 1
    if op in (p.take, p.scatter):
        return kinds[1:] == "i"
    if op is p.where:
        return kinds in ("bff", "bbb")
    if op is p.concatenate:
        return set(kinds) == {"f"}
    count = 1 if isinstance(op, p.Custom) else getattr(getattr(np, op.name, None), "nin", 1)
    return kinds == count * ("b" if op in (p.logical_and, p.logical_or, p.logical_not) else "f")


def _shapes_fit(op: Primitive, args: Sequence[Node], axis: int = -1, **settings: Any) -> bool:
    """What the primitive's own rule for its shape takes for granted."""
    x, last = args[0], args[-1]
    if op is p.reshape:
        return prod(settings["shape"]) == x.size
    if op is p.broadcast:
        pairs = zip(x.shape, settings["shape"], strict=False)
        return len(settings["shape"]) == x.ndim and all(old in (1, new) for old, new in pairs)
    if op is p.matmul:
        return min(x.ndim, last.ndim) >= 2
    if op is p.max_along:
        return x.shape[axis] > 0
    if op is p.pad:
        return len(range(settings["length"])[slice(*settings["span"])]) == x.shape[axis]
    if op is p.concatenate:
        others = p.resized(x.shape, axis, 0)
        return all(y.ndim == x.ndim and p.resized(y.shape, axis, 0) == others for y in args)
    if op in (p.take, p.scatter):
        length = settings.get("length", x.shape[axis])
        if last.op is CONSTANT and np.any((last.value < -length) | (last.value >= length)):
            return False
        return x.ndim == last.ndim and (op is p.take or x.shape[axis] == last.shape[axis])
    return True
