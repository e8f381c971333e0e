"""Teaching with minipinn: the exercises, and the book's figures.

exercise, catalogue    what an exercise consists of, and the set that ships
handouts               its stub and its notebook
checking, feedback     trying an answer, and saying what is wrong with it
submissions, limits    finding and running a student's file; doing so in a process of its own
marks                  a class's results, as a spreadsheet
display, findings      the book's figures and tables, and the papers' records among them
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from minipinn.classroom import catalogue
from minipinn.classroom.checking import Outcome, fresh_seed, judge
from minipinn.classroom.limits import Limits, mark
from minipinn.classroom.submissions import files_in
from minipinn.errors import printable

__all__ = ["check", "hint"]


def check(exercise: str, answer: Callable[..., Any] | str | os.PathLike[str]) -> Outcome:
    """Try an answer on new inputs. It is a function, or the folder that holds its file.

    The outcome is true if it passed, and prints as what went wrong.

    >>> bool(check("02-dual-product", lambda a, b: (a[0] * b[0], a[1] * b[1])))
    False
    """
    name = catalogue.find(exercise)
    if isinstance(answer, str | os.PathLike):
        return mark(name, files_in(Path(answer))[name], fresh_seed(), Limits())
    return judge(name, answer, fresh_seed())


def hint(exercise: str, number: int = 1) -> None:
    """Print one hint. They are numbered from 1, and the first is the gentlest.

    >>> hint("02-dual-product")  # doctest: +ELLIPSIS
    Hint 1 of 2: ...
    """
    hints = catalogue.load(catalogue.find(exercise)).hints
    if number not in range(1, len(hints) + 1):
        raise ValueError(f"{exercise} has hints 1 to {len(hints)}, not {number!r}")
    print(printable(f"Hint {number} of {len(hints)}: {hints[number - 1]}"))
