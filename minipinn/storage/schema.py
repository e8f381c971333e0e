"""Check that data from a file has the expected form, before anything relies on it.

A schema is drawn like the data that it stands for:

    str                   a value of exactly this type, so that True is not an int
    a function            a value of which it is true
    [schema]                a list of any length
    {str: schema}           a dict by name
    {"key": schema, ...}    a dict with at least these keys
"""

from typing import Any

import numpy as np

from minipinn.engine.tree import tree_leaves
from minipinn.optim.base import Status


def require_schema(value: Any, schema: Any, where: str) -> None:
    """Raise a ValueError that leads to the first part of `value` that does not fit.

    >>> require_schema({"sizes": [1, "two"]}, {"sizes": [int]}, "net")
    Traceback (most recent call last):
    ValueError: net → sizes → 1 cannot be 'two'
    """
    if isinstance(schema, list) and isinstance(value, list):
        for number, item in enumerate(value):
            require_schema(item, schema[0], f"{where} → {number}")
    elif isinstance(schema, dict) and isinstance(value, dict):
        for key in value if str in schema else schema:
            require_schema(key, str, f"a name in {where}")
            if key not in value:
                raise ValueError(f"{where} lacks {key}")
            require_schema(value[key], schema.get(key, schema.get(str)), f"{where} → {key:.40}")
    elif not (
        type(value) is schema if isinstance(schema, type) else callable(schema) and schema(value)
    ):
        raise ValueError(f"{where} cannot be {value!r:.40}")


def is_whole(value: Any) -> bool:
    """JSON's integers have no limit, but NumPy's do."""
    return type(value) is int and abs(value) < 2**63


def is_numbers(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic | float) or is_whole(value)


def is_number(value: Any) -> bool:
    return is_numbers(value) and np.ndim(value) == 0


def is_vector(value: Any) -> bool:
    return is_numbers(value) and np.ndim(value) == 1


def _is_table(table: Any) -> bool:
    is_column = lambda c: (
        isinstance(c, np.ndarray) and c.ndim in (1, 2) and np.all(abs(1.0 * c) < 1e150)
    )
    return isinstance(table, dict) and all(
        type(n) is str and is_column(c) for n, c in table.items()
    )


# The domain and the graph are checked further as they are rebuilt.
SAVED_SOLUTION = {
    "params": {str: lambda tree: all(map(is_numbers, tree_leaves(tree)))},
    "unknowns": {str: is_numbers},
    "history": {"step": is_vector, "loss": {str: is_vector}, "unknowns": {str: is_numbers}},
    "stop_reason": str,
    "status": lambda name: isinstance(name, str) and name in list(Status),
    "domain": dict,
    "domain_sample": lambda table: table is None or _is_table(table),
    "fields": [str],
    "graph": dict,
    "theta": is_vector,
    "scales": {
        "offsets": {str: is_number},
        "sizes": {str: is_numbers},
        "residuals": {str: [is_number]},
    },
    "report": {
        "training": {str: is_number},
        "validation": {str: is_number},
        "relative": {str: is_number},
        "unmet": [str],
        "warnings": [str],
        "networks": {str: str},
    },
    "estimate": {
        "errors": {str: is_number},
        "uncertainty": {str: is_numbers},
        "at_least": [str],
        "notes": [str],
        "warnings": [str],
    },
    "points": {str: {str: np.ndarray}},
    "tables": [str],
    "interior": [str],
    "measurements": {str: [{str: np.ndarray}]},
    "rows": int,
    "asked": [str],
}


def require_agreement(solution: dict[str, Any], graph: dict[str, Any], coordinates: Any) -> None:
    """Parts of a saved solution that each have the right form may still contradict one another."""
    theta, fields, report = solution["theta"], solution["fields"], solution["report"]
    if (theta.shape, theta.dtype) != (graph["theta"].shape, graph["theta"].dtype):
        raise ValueError("its parameters do not fit its graph")
    if not fields or not graph["values"].keys() >= set(fields):
        raise ValueError("its fields do not fit its graph")
    columns = {name: node.shape[1:] for name, node in graph["inputs"].items()}
    if not columns.items() >= coordinates.items():
        raise ValueError("its domain does not fit its graph")
    if report["training"].keys() != report["validation"].keys():
        raise ValueError("its report lacks a residual")
    if solution["estimate"]["uncertainty"].keys() != solution["unknowns"].keys():
        raise ValueError("its estimate lacks an unknown")
