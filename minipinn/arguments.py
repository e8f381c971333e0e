"""The numbers and choices that users pass: how they are checked, and how they are shown."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from functools import wraps
from inspect import signature
from math import isfinite
from numbers import Integral, Real
from typing import Any, TypeVar, cast

from minipinn.spelling import suggest

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, repr=False)
class Settings:
    """Prints its keyword-only settings only where they are set.

    Saved files describe their networks by this text, so a new option must leave it as it was.
    """

    def __repr__(self) -> str:
        shown = [f for f in fields(self) if not f.kw_only or getattr(self, f.name) != f.default]
        settings = ", ".join(f"{f.name}={getattr(self, f.name)!r}" for f in shown)
        return f"{type(self).__name__}({settings})"


def require_whole(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def require_positive(name: str, value: Any, or_zero: bool = False) -> None:
    if not isinstance(value, Real) or not isfinite(value) or value < 0 or not (value or or_zero):
        kind = "a finite number of at least 0" if or_zero else "a finite positive number"
        raise ValueError(f"{name} must be {kind}, not {value!r}")


def require_within(what: str, size: float, limit: int, way_out: str) -> None:
    """Refuse what is past one of the limits that the book lists, all in the same words."""
    if size > limit:
        raise ValueError(f"{what}: {size:,} is over the limit of {limit:,}; {way_out}")


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"unknown {name} {value!r}. {suggest(value, choices)}")


def require_known(complaint: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{complaint} {name!r}. {suggest(name, known)}")


def suggesting_keywords(function: Function) -> Function:
    """Answer a wrong keyword with the nearest right one, which Python alone does not."""
    known = signature(function).parameters

    @wraps(function)
    def checked(*args: Any, **options: Any) -> Any:
        for name in options.keys() - known:
            raise TypeError(f"{function.__name__} has no option {name!r}. {suggest(name, known)}")
        return function(*args, **options)

    return cast(Function, checked)


def asked_names(function: Callable[..., Any]) -> list[str]:
    """The names that a function asks for: its arguments that have no default."""
    return [
        name
        for name, argument in signature(function).parameters.items()
        if argument.default is argument.empty
        and argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    ]


def call_by_name(function: Callable[..., Any], values: Any) -> Any:
    """Call `function` with `values[name]` for each name that it asks for."""
    arguments = signature(function).parameters
    given = {name: values[name] for name in asked_names(function)}
    only = [given.pop(n) for n in list(given) if arguments[n].kind == arguments[n].POSITIONAL_ONLY]
    return function(*only, **given)


def require_kind(name: str, value: Any, kind: Any, example: str) -> None:
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"{name} must be {example}, not {value!r:.40}")


def as_list(value: Any) -> list[Any]:
    """An option that may be None, one thing, or a list of them."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def as_dict(what: str, given: Mapping[str, Any] | None) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise TypeError(f"{what} must be a dict, with names as its keys")
    return dict(given)
