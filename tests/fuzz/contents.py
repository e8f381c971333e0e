"""Damage to what a saved file says: any value or key, the graph's nodes, and the domain."""

from copy import deepcopy

import numpy as np

from minipinn.engine.primitives import BY_NAME
from tests.fuzz.oracle import TEXTS

WHOLE = [0, 1, 2, 3, -1, -2, -3, 7, 1000, 2**31, 2**63, -(2**63), 10**400]
FLOATS = [0.0, 0.5, -1.0, 1e-320, 1e300, 1.7e308, -1.7e308, np.inf, np.nan]
NAMES = [*TEXTS, "", "u", "x", "normal", "normal.x", "self", "a\nb", "\ud800", "n" * 5000]
KINDS = ["box", "ball", "polygon", "points", "gaussian", "union", "difference", "product"]
DTYPES = ["float32", "float64", "float16", "int64", "uint64", "int8", "bool"]
WORDS = [*NAMES, *KINDS, *DTYPES, "object", "complex128", "input", "constant", "call", "custom"]
ARRAYS = [np.zeros(0), np.ones((2, 2)), np.zeros((10**6, 0)), np.float32(2), np.True_, np.int8(-1)]
ANYTHING = [*WHOLE, *FLOATS, *WORDS, *ARRAYS, None, True, [], (), {}, [[]], [0, 1], {"x": 1}]
SHAPES = [(), (0,), (1,), (3,), (1, 1), (1, 0), (1, 3), (-1,), (1, 2, 2), (1,) * 40, (1, 2**40)]
SPANS = [(0, 1, 1), (0, 0, 1), (1, None, -1), (9, None, -1), (0, 9, 2), (0, 1, 0), (-1, 1, 1)]
SETTINGS = {
    "axis": [-1, -1, -2, -3, 0],
    "axes": [(-2, -1), (-1, -2), (-1, -1), (-3, -1), (0, 1)],
    "shape": SHAPES,
    "span": SPANS,
    "length": WHOLE,
    "dtype": DTYPES,
}


def places(tree):
    """Every (container, key) in a tree of dicts and lists."""
    keys = tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else []
    return [place for key in keys for place in [(tree, key), *places(tree[key])]]


def change_anything(tree, rng):
    if not (choices := places(tree)):
        return
    (parent, key), (other, other_key) = rng.choice(choices), rng.choice(choices)
    match rng.randrange(8):
        case 0:
            del parent[key]
        case 1:
            parent[key] = deepcopy(other[other_key])
        case 2 if isinstance(parent, dict):
            parent[rng.choice([*NAMES, 1, None, ("x",)])] = parent.pop(key)
        case 2:
            parent[key:key] = [deepcopy(parent[key])] * rng.choice([1, 1, 30])
        case 3 | 4:
            parent[key] = deepcopy(rng.choice(ANYTHING))
        case _:
            parent[key] = _like(parent[key], rng)


def _like(value, rng):
    """Another value of the same type, which gets past a check of types."""
    match value:
        case np.ndarray() | np.generic():
            with np.errstate(all="ignore"):
                filled = np.full(value.shape, rng.choice(FLOATS)).astype(value.dtype)
                others = [filled, filled, value.astype(rng.choice(DTYPES)), value.T, value[None]]
            return rng.choice([*others, value.ravel()[1:]])
        case int():
            return rng.choice([value - 1, value + 1, rng.choice(WHOLE)])
        case float():
            return rng.choice([-value, 2 * value, rng.choice(FLOATS)])
        case str():
            return rng.choice(WORDS)
        case tuple() if value:
            place = rng.randrange(len(value))
            return (*value[:place], _like(value[place], rng), *value[place + 1 :])
        case dict():
            return value | {rng.choice([*NAMES, *SETTINGS]): rng.choice([1.0, *TEXTS])}
    return [value]


def change_graph(solution, rng):
    graph = solution["graph"]
    nodes = graph["nodes"]
    number = rng.choice([n for n, node in enumerate(nodes) if len(node) == 4])
    kind, name, args, settings = nodes[number]
    match rng.randrange(6):
        case 0:
            name = rng.choice([*BY_NAME, *TEXTS])
        case 1:
            args[rng.randrange(len(args))] = rng.randrange(number)
        case 2:
            key = rng.choice([*settings] or [*SETTINGS])
            settings[key] = rng.choice(rng.choice([SETTINGS[key], SETTINGS[key], TEXTS]))
        case 3:
            rng.choice([graph["values"], graph["inputs"]])[rng.choice("uxw")] = number
        case _:  # a new last node has nothing after it to disagree with, so more of these load
            others = [node for node in nodes if len(node) == 4 and (node[3] or rng.random() < 0.2)]
            _, op, old, keys = rng.choice(others or [nodes[number]])
            new = [rng.choice([n, len(nodes) - 1, rng.randrange(len(nodes))]) for n in old]
            values = {key: rng.choice([keys[key], rng.choice(SETTINGS[key])]) for key in keys}
            graph["values"]["w"] = len(nodes)
            nodes.append(["call", op, new, values])
    nodes[number] = [kind, name, args, settings]


def change_domain(solution, rng):
    domain = solution["domain"]
    if rng.random() < 0.7:
        change_anything(domain, rng)
    else:
        # Only a small domain is nested deeply, or writing the mutant would overflow the stack.
        for _ in range(rng.choice([1, 1, 2, 60]) if len(places(domain)) < 100 else 1):
            parts = [solution["domain"], deepcopy(domain)]
            solution["domain"] = {"kind": rng.choice(KINDS[-3:]), "parts": parts}
