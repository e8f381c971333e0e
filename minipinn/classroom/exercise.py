"""The teacher's part of an exercise: its inputs, its checks and its typical wrong answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from minipinn.arguments import require_choice

Answer = Callable[..., Any]
KINDS = ("implement", "derive", "predict", "debug")
CASES = 8


class Case(NamedTuple):
    arguments: tuple[Any, ...]
    expected: Any


@dataclass
class Exercise:
    """`solution` is the function that the student must write. `level` runs from 1 to 3.

    The methods are decorators, which add the other parts. A "debug" exercise hands out its first
    mistake in place of an empty function.
    """

    solution: Answer
    kind: str
    level: int
    hints: list[str]
    tolerance: float = 1e-6
    mistakes: dict[str, Answer] = field(default_factory=dict)
    banned: tuple[Any, ...] = ()
    by_library: Answer | None = None

    def __post_init__(self) -> None:
        require_choice("kind", self.kind, KINDS)
        self._case: Callable[..., Any] = NotImplemented
        self.tried: Answer = lambda answer, *arguments: answer(*arguments)

    def case(self, make: Callable[[np.random.Generator, int], Any]) -> None:
        """make(rng, n) gives (arguments, expected), by other means than the solution's.

        n counts the cases from 0, so that the first can be the smallest.
        """
        self._case = make

    def trial(self, try_out: Answer) -> None:
        """try_out(answer, *arguments) gives what to compare, if that is not the answer's result."""
        self.tried = try_out

    def mistake(self, message: str) -> Callable[[Answer], None]:
        """A wrong answer. A student's that behaves like it gets this message."""
        return lambda wrong: self.mistakes.update({message: wrong})

    def shortcut(self, *banned: Any) -> Callable[[Answer], None]:
        """A right answer that calls one of these functions, classes or modules, and so fails."""

        def add(by_library: Answer) -> None:
            self.banned, self.by_library = banned, by_library

        return add

    def cases(self, seed: int) -> list[Case]:
        return [Case(*self._case(np.random.default_rng([seed, n]), n)) for n in range(CASES)]


class Function:
    """An argument that is a function, given as text so that a failure can show it.

    >>> f = Function("lambda x: np.sqrt(x)")
    >>> print(f, f(4))
    lambda x: np.sqrt(x) 2.0
    """

    def __init__(self, text: str) -> None:
        self._text, self._function = text, eval(text, {"np": np})

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __repr__(self) -> str:
        return self._text
