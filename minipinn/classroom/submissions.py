"""Finding a student's scripts and notebooks, and running one to get at its answer."""

import json
import re
from pathlib import Path
from typing import Any

from minipinn.classroom import catalogue
from minipinn.classroom.checking import NOT_STARTED, Outcome, describe, judge

MAGIC = re.compile(r"^([ \t]*)(%{1,2}[A-Za-z]|![^=]).*$", re.MULTILINE)  # IPython's, not Python's


def is_clutter(name: str) -> bool:
    """What editors, archivers and Python leave behind."""
    return name.startswith((".", "__"))


def files_in(folder: Path) -> dict[str, list[Path]]:
    """For each exercise, the files at any depth whose names hold its ID."""
    if not folder.is_dir():
        raise ValueError(f"there is no folder {folder}")
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in (".py", ".ipynb")
        and not any(map(is_clutter, path.relative_to(folder).parts))
    ]
    return {n: [p for p in paths if n in catalogue.plain(p.stem)] for n in catalogue.ids()}


def run(name: str, path: Path, seed: int) -> Outcome:
    """Run the file in this process, and judge the function that it defines."""
    wanted, names = catalogue.load(name).solution.__name__, dict[str, Any](__name__="answer")
    is_notebook, faults = path.suffix.lower() == ".ipynb", []
    try:
        pieces = _cells(path) if is_notebook else [path.read_bytes()]
    except (OSError, ValueError, KeyError, TypeError):
        return Outcome(name, "error", f"{path.name} cannot be read as a {path.suffix} file")
    for piece in pieces:
        try:
            exec(compile(piece, path.name, "exec"), names)
        except NotImplementedError:
            faults.append(Outcome(name, "failed", NOT_STARTED))
        except (Exception, SystemExit) as error:
            faults.append(Outcome(name, "error", describe(error, path.name)))
    # A notebook may have scratch cells that fail, as long as the answer's own cell does not.
    if faults and not (is_notebook and wanted in names):
        return faults[0]
    if not callable(names.get(wanted)):
        return Outcome(name, "error", f"{path.name} defines no function {wanted}")
    return judge(name, names[wanted], seed)


def _cells(path: Path) -> list[Any]:
    cells = json.loads(path.read_bytes())["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    return [MAGIC.sub(r"\1pass", text) for text in code]
