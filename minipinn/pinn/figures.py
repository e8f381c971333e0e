"""The figures of a solution."""

from typing import Any


def plot(solution: Any, kind: str, name: Any, exact: Any, at: Any, ax: Any) -> Any:
    raise NotImplementedError


def animate(solution: Any, name: Any, over: Any, at: Any, ax: Any) -> Any:
    raise NotImplementedError
