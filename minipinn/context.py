"""Settings that hold for the length of a `with` block, in one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Value = TypeVar("Value")


@contextmanager
def setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    """The variable has this value within the block, and its old one afterwards.

    >>> colour = ContextVar("colour", default="red")
    >>> with setting(colour, "blue"):
    ...     colour.get()
    'blue'
    """
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
