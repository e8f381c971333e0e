"""Short texts that are equal when two graphs, or two pieces of code and data, are the same.

A stored result holds the fingerprint of what made it, so that a stale one is never reused.
"""

import ast
import dis
import re
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from minipinn.engine import primitives as p
from minipinn.engine.graph import CONSTANT, Node, toposort

PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...))
INTERNAL = re.compile("__|_abc_")  # what Python itself puts into a class
LIBRARIES = [Path(__file__).parents[1], Path(sysconfig.get_path("stdlib"))]


def graph_fingerprint(outputs: Iterable[Node], inputs: Mapping[str, Node]) -> str:
    """A hash of the operations and constants that lead from the named inputs to the outputs.

    >>> from minipinn.engine.graph import placeholder
    >>> x = placeholder((1,), float)
    >>> capped = lambda cap: graph_fingerprint([np.minimum(x, cap)], {"x": x})
    >>> capped(90) == capped(90.0) != capped(200)
    True
    """
    outputs, hashes = list(outputs), {node: name for name, node in inputs.items()}
    for node in toposort(outputs):
        args = [hashes[arg] for arg in node.args]
        if node.op in (p.variable, p.duplicate, p.derivative):
            hashes[node] = args[0]
        elif node not in hashes:
            content = (
                fingerprint(node.value) if node.op is CONSTANT else sorted(node.settings.items())
            )
            hashes[node] = _hash(node.op.name, sorted(args) if node.op.commutes else args, content)
    return _hash([hashes[output] for output in outputs])


def fingerprint(value: Any) -> str:
    """A hash of a value; for a function, of its code and of all that it refers to.

    Comments and layout do not count. An installed library's functions count by name alone. An
    object with a method `_identity` counts by what that returns.

    >>> scaled = lambda factor: lambda x: factor * x
    >>> fingerprint(scaled(2)) == fingerprint(scaled(2)) != fingerprint(scaled(3))
    True
    """
    seen: dict[int, tuple[Any, str]] = {}  # the value is held, so that its id is not used again

    def visit(value: Any) -> str:
        if type(value) in PLAIN:
            return repr(value)
        if id(value) not in seen:
            seen[id(value)] = value, "a cycle"
            parts = [visit(part) for part in _parts(value)]
            is_unordered = isinstance(value, set | frozenset)
            seen[id(value)] = (
                value,
                _hash(type(value).__name__, sorted(parts) if is_unordered else parts),
            )
        return seen[id(value)][1]

    return _hash(visit(value))


def code_fingerprint(value: Any) -> str:
    """A hash of a function's own code, or of an object's class, whatever state it may keep."""
    return fingerprint(getattr(value, "__code__", None) or type(value))


def _hash(*parts: Any) -> str:
    return sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:32]


def _parts(value: Any) -> Iterable[Any]:
    """What a value is made of."""
    if hasattr(type(value), "_identity"):
        return [value._identity()]
    if isinstance(value, np.ndarray | np.generic):
        data = value.tolist() if value.dtype == object else sha256(value.tobytes()).digest()
        return [value.dtype.str, value.shape, data]
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, FunctionType):
        return _parts_of_function(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, type):
        if _is_installed(sys.modules.get(value.__module__)):
            return [value.__qualname__]
        members = vars(value).items()
        return [value.__bases__, {n: m for n, m in members if callable(m) or not INTERNAL.match(n)}]
    if is_dataclass(value):  # a setting left at its default does not count, so new ones may come
        given = [(field, getattr(value, field.name, None)) for field in fields(value)]
        changed = {f.name: v for f, v in given if type(v) not in PLAIN or v != f.default}
        is_users = not _is_installed(sys.modules.get(type(value).__module__))
        return [type(value), changed, getattr(value, "__dict__", None) if is_users else None]
    if wrapped := getattr(value, "__wrapped__", None) or getattr(value, "fget", None):
        return [wrapped]
    try:
        recipe = value.__reduce_ex__(4)  # how pickle would rebuild it
    except Exception:  # such as a ufunc, which has a name, or an open file, which has none
        return [getattr(value, "__name__", None)]
    if isinstance(recipe, str):
        return [recipe]
    return [*recipe[:3], *(list(items or ()) for items in recipe[3:5])]


def _parts_of_function(function: FunctionType) -> list[Any]:
    closure = []
    for cell in function.__closure__ or ():
        try:
            closure.append(cell.cell_contents)
        except ValueError:  # a variable that has no value yet
            closure.append(None)
    given = [function.__defaults__, function.__kwdefaults__, closure]
    if _is_library_file(function.__code__.co_filename):
        return [function.__qualname__, given if "<" in function.__qualname__ else None]
    names = sorted(_names(function.__code__))
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    # Of the user's own modules, take what the function could reach as `module.name`.
    modules = [m for m in [*used.values(), *closure] if isinstance(m, ModuleType)]
    reached = [vars(m).get(name) for m in modules if not _is_installed(m) for name in names]
    return [function.__code__, given, used, reached, vars(function), _imported(function.__code__)]


def _imported(code: CodeType) -> list[Any]:
    """The source of the user's own modules that the code imports as it runs."""
    found: list[Any] = [_imported(each) for each in code.co_consts if isinstance(each, CodeType)]
    for name in [i.argval for i in dis.get_instructions(code) if i.opname == "IMPORT_NAME"]:
        with suppress(ImportError, ValueError, AttributeError, TypeError, OSError, SyntaxError):
            origin: Any = find_spec(name).origin  # type: ignore[union-attr]
            if not _is_library_file(origin):
                found.append(ast.dump(ast.parse(Path(origin).read_bytes())))
    return found


def _names(code: CodeType) -> set[str]:
    inner = [_names(each) for each in code.co_consts if isinstance(each, CodeType)]
    return set(code.co_names).union(*inner)


def _is_installed(module: ModuleType | None) -> bool:
    if file := getattr(module, "__file__", None):
        return _is_library_file(file)
    return getattr(module, "__name__", "__main__") != "__main__"


@cache
def _is_library_file(name: str) -> bool:
    is_packaged = not {"site-packages", "dist-packages"}.isdisjoint(Path(name).parts)
    return is_packaged or any(map(Path(name).is_relative_to, LIBRARIES))
