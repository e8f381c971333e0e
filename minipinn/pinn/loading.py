"""`load`: a solution from its file, which is checked before anything relies on it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from minipinn.engine.primitives import Custom
from minipinn.engine.tree import tree_leaves
from minipinn.pinn import archive
from minipinn.pinn.forms import is_number, is_numbers, is_vector, require_form
from minipinn.pinn.solution import Solution, from_data

# The domain and the formulas are checked further as they are rebuilt.
SAVED_SOLUTION = {
    "params": {str: lambda tree: all(map(is_numbers, tree_leaves(tree)))},
    "unknowns": {str: is_numbers},
    "history": {"step": is_vector, "loss": {str: is_vector}, "unknowns": {str: is_numbers}},
    "stop_reason": str,
    "domain": dict,
    "fields": [str],
    "formulas": dict,
    "theta": is_vector,
    "scales": {
        "offsets": {str: is_number},
        "sizes": {str: is_numbers},
        "residuals": {str: [is_number]},
    },
    "report": {
        "training": {str: is_number},
        "fresh": {str: is_number},
        "relative": {str: is_number},
        "unmet": [str],
        "warnings": [str],
        "networks": {str: str},
    },
    "points": {str: {str: np.ndarray}},
    "interior": [str],
    "measurements": {str: [{str: np.ndarray}]},
    "rows": int,
    "asked": [str],
}


def load(path: archive.PathLike, primitives: Iterable[Any] | Mapping[str, Any] = ()) -> Solution:
    """Read a saved solution, or the best so far in a checkpoint. Nothing in the file is executed.

    `primitives` lists those made with `elementwise`, if the problem used any.
    """
    custom = by_name(primitives)
    with archive.reading(path) as content:
        return solution_in(content, custom)


def by_name(primitives: Iterable[Any] | Mapping[str, Any]) -> Mapping[str, Any]:
    if not isinstance(primitives, Mapping):
        primitives = {getattr(op, "name", ""): op for op in primitives}
    if not all(isinstance(op, Custom) for op in primitives.values()):
        raise TypeError("primitives must be made with minipinn.elementwise")
    return primitives


def solution_in(content: dict[str, Any], custom: Mapping[str, Custom]) -> Solution:
    require_form(content, {"solution": dict}, "content")
    data = {"asked": []} | content["solution"]  # a file may lack it
    require_form(data, SAVED_SOLUTION, "solution")
    solution = from_data(data, custom)
    _require_agreement(solution)
    return solution


def _require_agreement(solution: Solution) -> None:
    """Parts of a file that each have the right form may still contradict one another."""
    formulas, theta, report = solution._formulas, solution._theta, solution._report
    if (theta.shape, theta.dtype) != (formulas.theta.shape, formulas.theta.dtype):
        raise ValueError("its parameters do not fit its graph")
    if not solution._fields or not formulas.values.keys() >= set(solution._fields):
        raise ValueError("its fields do not fit its graph")
    columns = {name: node.shape[1:] for name, node in formulas.inputs.items()}
    if not columns.items() >= solution._domain.coordinates.items():
        raise ValueError("its domain does not fit its graph")
    if report.training.keys() != report.fresh.keys():
        raise ValueError("its report lacks a residual")
