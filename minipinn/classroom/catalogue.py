"""The exercises that ship. Each is one file, named by its ID: the chapter, then a few words."""

import ast
import runpy
from functools import cache
from pathlib import Path

from minipinn.classroom.exercise import Exercise
from minipinn.spelling import suggest

_IN_A_WHEEL = Path(__file__).parent / "exercises"
FOLDER = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else Path(__file__).parents[2] / "exercises"


@cache
def ids(chapter: int | None = None) -> tuple[str, ...]:
    """All the IDs, or one chapter's.

    >>> ids(chapter=1)
    ('01-oscillator-residual', '01-plus-seventeen')
    """
    every = tuple(sorted(path.stem for path in FOLDER.glob("[0-9][0-9]-*.py")))
    chosen = tuple(name for name in every if chapter in (None, chapter_of(name)))
    if not chosen:
        raise ValueError(f"the chapters are 1 to {chapter_of(every[-1])}, not {chapter}")
    return chosen


def chapter_of(name: str) -> int:
    return int(name[:2])


def plain(text: str) -> str:
    """A name as an ID would spell it."""
    return text.strip().lower().replace("_", "-").replace(" ", "-")


def find(text: str) -> str:
    """The ID that was meant, which may have been given as a file, or without its chapter.

    >>> find("Dual_Product.py")
    '02-dual-product'
    """
    wanted = plain(Path(text).stem)
    for name in ids():
        if wanted in (name, name.lstrip("0"), name[3:]):
            return name
    raise ValueError(f"no exercise is called {text!r}. {suggest(wanted, ids())}")


def source(name: str) -> str:
    return (FOLDER / f"{name}.py").read_text(encoding="utf-8")


def title_and_statement(name: str) -> tuple[str, str]:
    title, _, statement = (ast.get_docstring(ast.parse(source(name))) or "").partition("\n\n")
    return title.removesuffix("."), statement


@cache
def load(name: str) -> Exercise:
    return runpy.run_path(str(FOLDER / f"{name}.py"), run_name=name)["exercise"]


def label(name: str) -> str:
    """Its kind and level, such as "derive, 2 of 3"."""
    return f"{load(name).kind}, {load(name).level} of 3"
