"""A traced graph as plain data: a list of nodes, each of which refers to earlier ones by position.

    ["input", shape]      ["constant", array]      ["call" or "custom", name, arguments, settings]

A file has not been traced, so each primitive is asked whether it `accepts` its arguments. That
computes nothing, however large the node.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from minipinn.engine import primitives as p
from minipinn.engine.graph import CONSTANT, INPUT, Node, as_node, placeholder, toposort
from minipinn.engine.numpy import from_scipy
from minipinn.engine.tree import tree_leaves, tree_map
from minipinn.errors import warn
from minipinn.storage.archive import MAX_AXES, Refused
from minipinn.storage.schema import is_numbers, is_whole, require_schema

MAX_ELEMENTS = 2**28  # in all the nodes of a loaded graph
DTYPES = {np.dtype(code).name for code in "?bhiqBHIQefdg"}
# A user's primitive is code that cannot be traced, so it is known by its values at these points.
_MAGNITUDES = np.geomspace(1.01e-9, 1.01e9, 181)
_USUAL = np.geomspace(0.1, 1e4, 800), np.linspace(-5.01, 5.02, 101)  # where tables have their knots
SAMPLE_POINTS = np.concatenate([-_MAGNITUDES, _MAGNITUDES, *_USUAL])


def export_nodes(outputs: Iterable[Node]) -> tuple[list[Any], dict[Node, int]]:
    """The entries of all that the outputs need, and each node's position among them."""
    place = {node: number for number, node in enumerate(toposort(outputs))}

    def entry(node: Node) -> list[Any]:
        if node.op is CONSTANT:
            return ["constant", node.value]
        if node.op is INPUT:
            return ["input", list(node.shape)]
        kind = "custom" if _is_users_own(node.op) else "call"
        return [kind, node.op.name, [place[arg] for arg in node.args], node.settings]

    return [entry(node) for node in place], place


def import_nodes(entries: Sequence[Any], dtype: str, custom: Mapping[str, p.Custom]) -> list[Node]:
    """Undo `export_nodes`. A graph that does not fit together fails here, and not later."""
    nodes: list[Node] = []
    elements = 0
    for entry in entries:
        nodes.append(_rebuild(entry, nodes, dtype, custom))
        elements += prod(filter(None, nodes[-1].shape))  # an empty axis must not hide the rest
        if elements > MAX_ELEMENTS:
            raise Refused(f"too large: its graph has over {MAX_ELEMENTS:,} elements")
    return nodes


def custom_primitives(outputs: Iterable[Node]) -> dict[str, p.Custom]:
    """The user's own primitives that the outputs need, by name."""
    own: set[Any] = {node.op for node in toposort(outputs) if _is_users_own(node.op)}
    if len({op.name for op in own}) < len(own):
        raise ValueError("two primitives of your own share a name; give elementwise a name=")
    return {op.name: op for op in own}


def _is_users_own(op: Any) -> bool:
    return isinstance(op, p.Custom) and not op.name.startswith(from_scipy.PREFIX)


def _special_function(name: str) -> p.Custom:
    try:
        return from_scipy.special(name)
    except ImportError:
        raise Refused(f"it uses {name[:80]}; install SciPy") from None


def sample_primitive(op: p.Custom) -> np.ndarray:
    """Its values and its derivatives at SAMPLE_POINTS, with NaN wherever it refuses one."""
    samples = np.full((2, len(SAMPLE_POINTS)), np.nan)
    derivative: Any = op.partials[0]
    with np.errstate(all="ignore"):
        for column, x in zip(samples.T, SAMPLE_POINTS[:, None], strict=True):
            with suppress(Exception):  # it is the user's code, on values that it may not expect
                column[:1] = y = op.function(x.copy())
                column[1:] = derivative(x, y)
    return samples


def require_same_primitive(op: p.Custom, saved: np.ndarray | None) -> None:
    """Refuse a primitive that has only its name in common with the one that was sampled."""
    if saved is None:  # a file of version 1
        if op.name in ("<lambda>", "custom"):
            warn(
                "the file knows its primitive only as a lambda, so cannot tell if this is the same"
            )
        return
    samples = sample_primitive(op)
    with np.errstate(all="ignore"):  # another machine or library may round otherwise
        if samples.shape != saved.shape or not np.allclose(samples, saved, 1e-7, 1e-15, True):
            raise Refused(
                f"its primitive {op.name[:80]!r} has other values than the one given; pass the one "
                "that it was solved with"
            )


def _rebuild(entry: Any, earlier: list[Node], dtype: str, custom: Mapping[str, p.Custom]) -> Node:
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
            op = _special_function(name) if name.startswith(from_scipy.PREFIX) else op
            if op is None or op is CONSTANT:
                raise ValueError(f"no primitive is called {name[:40]!r}")
            if not numbers or not all(is_whole(n) and 0 <= n < len(earlier) for n in numbers):
                raise ValueError(f"the arguments of {name} must be earlier nodes")
            args = [earlier[number] for number in numbers]
            is_valid = all(_is_setting(key, value, args[0].ndim) for key, value in settings.items())
            if not is_valid or not op.accepts(*args, **settings):
                found = ", ".join(f"{arg.dtype}{list(arg.shape)}" for arg in args[:4])
                raise ValueError(f"{name} cannot take {found} with the settings {settings!r:.80}")
            return op.node(*args, **settings)
    raise ValueError(f"an unknown kind of node, {entry!r:.80}")


def _is_shape(value: Any) -> bool:
    is_short = isinstance(value, tuple) and len(value) <= MAX_AXES
    return is_short and all(is_whole(length) and length >= 0 for length in value)


def _is_setting(key: Any, value: Any, ndim: int) -> bool:
    """Settings are written into the GPU's source code, so each must be exactly what it seems."""
    match key:
        case "axis":
            return is_whole(value) and -ndim <= value < 0
        case "axes":
            is_pair = isinstance(value, tuple) and len(value) == 2
            return is_pair and all(_is_setting("axis", axis, ndim) for axis in value)
        case "length":
            return _is_shape((value,))
        case "span":
            start, stop, step = (
                value if isinstance(value, tuple) and len(value) == 3 else [None] * 3
            )
            return _is_shape((start, 0 if stop is None else stop)) and is_whole(step) and step != 0
        case "dtype":
            return isinstance(value, str) and value in DTYPES
        case "shape":
            return _is_shape(value)
    return isinstance(key, str) and key != "self" and (is_whole(value) or type(value) is float)


def export_graph(parts: dict[str, Any]) -> dict[str, Any]:
    """A solution's nodes as plain data, the position of each named one, and custom primitives."""
    entries, place = export_nodes(tree_leaves(parts))
    samples = {n: sample_primitive(op) for n, op in custom_primitives(tree_leaves(parts)).items()}
    positions = tree_map(place.__getitem__, parts)
    return {"dtype": parts["theta"].dtype.name, "nodes": entries, "primitives": samples} | positions


def import_graph(data: dict[str, Any], custom: Mapping[str, p.Custom]) -> dict[str, Any]:
    """Undo `export_graph`. A graph that does not fit together fails here, and not later."""
    is_dtype = lambda name: isinstance(name, str) and name in ("float32", "float64")
    schema: Any = {"dtype": is_dtype, "nodes": [list], "primitives": {str: np.ndarray}}
    require_schema(data, schema, "graph")
    nodes = import_nodes(data["nodes"], data["dtype"], custom)
    for name in {entry[1] for entry in data["nodes"] if entry[0] == "custom"}:
        require_same_primitive(custom[name], data["primitives"].get(name))

    is_node = lambda n: type(n) is int and 0 <= n < len(nodes)
    is_row = lambda n: is_node(n) and nodes[n].shape[:1] == (1,)
    schema = {"theta": is_node, "inputs": {str: is_row}, "values": {str: is_row}}
    schema |= {"conditions": {str: [is_row]}, "hidden": {str: [is_node]}, "errors": {str: is_row}}
    require_schema(data, schema, "graph")
    named = [data["theta"], *data["inputs"].values()]
    if sorted(named) != [number for number, node in enumerate(nodes) if node.op is INPUT]:
        raise ValueError("each input of its graph must be the parameters or one column")
    return tree_map(nodes.__getitem__, {part: data[part] for part in schema})
