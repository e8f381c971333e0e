"""What the student gets: stubs or notebooks, cut from the sources without their solutions."""

import ast
import json
import os
from collections.abc import Iterable
from inspect import getsource
from pathlib import Path
from typing import Any

from minipinn.classroom import catalogue
from minipinn.files import write_text

DIVIDER = "# Nothing below is handed out.\n"
TEST_FILE = '''"""Run `pytest` here, or `pytest -k adam` for one exercise."""

from pathlib import Path

import pytest

from minipinn.classroom import check

HERE = Path(__file__).parent
FILES = [*HERE.glob("[0-9][0-9]-*.py"), *HERE.glob("[0-9][0-9]-*.ipynb")]


@pytest.mark.parametrize("exercise", sorted({path.stem for path in FILES}))
def test_answer(exercise):
    outcome = check(exercise, HERE)
    if not outcome:
        pytest.fail(str(outcome), pytrace=False)
'''


def _parts(name: str) -> tuple[list[str], list[str]]:
    """The lines of given code, through the docstring of the solution; and those of its body."""
    text = catalogue.source(name).partition(DIVIDER)[0].rstrip()
    module, lines = ast.parse(text), text.splitlines()
    function: Any = module.body[-1]
    start, end = module.body[0].end_lineno, function.body[0].end_lineno
    return lines[start:end], lines[end:]


def solution_code(name: str) -> str:
    return "\n".join(_parts(name)[1]).replace("\n    ", "\n")[4:]


def stub_code(name: str) -> str:
    exercise, body = catalogue.load(name), ["    raise NotImplementedError"]
    if exercise.kind == "debug":
        text = getsource(next(iter(exercise.mistakes.values())))
        header: Any = ast.parse(text).body[0]
        body = text.splitlines()[header.lineno :]
    return "\n".join(_parts(name)[0] + body).strip()


def script(name: str) -> str:
    title, statement = catalogue.title_and_statement(name)
    help_ = f"To check:    minipinn exercises check . {name}\n"
    help_ += f"For a hint:  minipinn exercises hint {name}"
    heading = f"{title} ({catalogue.label(name)})."
    return f'"""{heading}\n\n{statement}\n\n{help_}\n"""\n\n{stub_code(name)}\n'


def notebook(name: str) -> str:
    title, statement = catalogue.title_and_statement(name)
    function = catalogue.load(name).solution.__name__
    return notebook_text([
        ("markdown", f"# {title}\n\n*{name}: {catalogue.label(name)}*\n\n{statement}"),
        ("code", stub_code(name)),
        ("code", f'from minipinn.classroom import check, hint\n\ncheck("{name}", {function})'),
        ("code", f'# hint("{name}", 1)'),
    ])  # fmt: skip


def notebook_text(cells: Iterable[tuple[str, str]]) -> str:
    """A Jupyter notebook, from the type and the text of each cell."""
    unrun: dict[str, Any] = {"execution_count": None, "outputs": []}
    content = {
        "cells": [
            {"cell_type": kind, "id": f"cell-{number}", "metadata": {}, "source": text}
            | (unrun if kind == "code" else {})
            for number, (kind, text) in enumerate(cells)
        ],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def copy(folder: Path, chapter: int | None, notebooks: bool) -> tuple[list[str], list[str]]:
    """Fill a folder that exists. Returns the files that were written, and those left alone."""
    suffix, make = (".ipynb", notebook) if notebooks else (".py", script)
    files = {name + suffix: make(name) for name in catalogue.ids(chapter)}
    files["test_answers.py"] = TEST_FILE
    written = [name for name in files if not os.path.lexists(folder / name)]
    for name in written:
        write_text(folder / name, files[name])
    return written, [name for name in files if name not in written]
