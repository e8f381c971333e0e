"""Checks on the numbers and choices that users pass, so that every refusal reads alike."""

from collections.abc import Collection, Iterable
from math import isfinite
from numbers import Integral, Real
from typing import Any

from minipinn.spelling import suggest


def require_whole(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def require_positive(name: str, value: Any, or_zero: bool = False) -> None:
    if not isinstance(value, Real) or not isfinite(value) or value < 0 or not (value or or_zero):
        kind = "a finite number of at least 0" if or_zero else "a finite positive number"
        raise ValueError(f"{name} must be {kind}, not {value!r}")


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"unknown {name} {value!r}. {suggest(value, choices)}")


def require_known(complaint: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{complaint} {name!r}. {suggest(name, known)}")
