"""Check that data from a file has the expected form, before anything relies on it.

A form is drawn like the data that it stands for:

    str                   a value of exactly this type, so that True is not an int
    a function            a value of which it is true
    [form]                a list of any length
    {str: form}           a dict by name
    {"key": form, ...}    a dict with at least these keys
"""

from typing import Any

import numpy as np


def require_form(value: Any, form: Any, where: str) -> None:
    """Raise a ValueError that leads to the first part of `value` that does not fit.

    >>> require_form({"sizes": [1, "two"]}, {"sizes": [int]}, "net")
    Traceback (most recent call last):
    ValueError: net → sizes → 1 cannot be 'two'
    """
    if isinstance(form, list) and isinstance(value, list):
        for number, item in enumerate(value):
            require_form(item, form[0], f"{where} → {number}")
    elif isinstance(form, dict) and isinstance(value, dict):
        for key in value if str in form else form:
            require_form(key, str, f"a name in {where}")
            if key not in value:
                raise ValueError(f"{where} lacks {key}")
            require_form(value[key], form.get(key, form.get(str)), f"{where} → {key:.40}")
    elif not (type(value) is form if isinstance(form, type) else callable(form) and form(value)):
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
