"""The folder that `minipinn solve` fills."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from minipinn import plot
from minipinn.errors import warn
from minipinn.figures.cuts import NothingToDraw
from minipinn.figures.panels import KINDS, Figures
from minipinn.files import prepare_folder
from minipinn.pinn import Solution
from minipinn.tables import write_csv

SOLUTION, HISTORY, OVERVIEW = "solution.npz", "history.csv", "solution.png"
PICTURES = {kind: "fields.png" if kind == "solution" else f"{kind}.png" for kind in KINDS}
FILES = (SOLUTION, HISTORY, OVERVIEW, *PICTURES.values())


def prepare(folder: Path, names: Iterable[str] = FILES) -> None:
    """Make the folder, and check that these files can be written in it."""
    prepare_folder(folder)
    for name in names:
        file = folder / name
        if file.is_dir() or (file.exists() and not os.access(file, os.W_OK)):
            raise ValueError(f"cannot write to {file}: it is a folder, or read-only")


@contextmanager
def prepared(folder: Path) -> Iterator[None]:
    """`prepare`, but an error in the block leaves behind no new folder that is still empty."""
    new = [each for each in (folder, *folder.parents) if not each.exists()]
    prepare(folder)
    try:
        yield
    except BaseException:
        with suppress(OSError):  # a checkpoint may lie in it
            for each in new:
                each.rmdir()
        raise


def write_numbers(solution: Solution, folder: Path) -> list[str]:
    solution.save(folder / SOLUTION)
    # An earlier run's pictures must not stay beside it. A file that we did not write is left alone.
    for name in (OVERVIEW, *PICTURES.values()):
        if (folder / name).is_file() and plot.was_saved_here(folder / name):
            (folder / name).unlink()
    history = solution.history
    # With prefixes, a condition and an unknown may share a name, or be called "step".
    losses = {f"loss.{name}": column for name, column in history["loss"].items()}
    unknowns = {f"unknown.{name}": column for name, column in history["unknowns"].items()}
    write_csv(folder / HISTORY, {"step": history["step"]} | losses | unknowns)
    return [SOLUTION, HISTORY]


def write_pictures(solution: Solution, exact: Any, folder: Path) -> list[str]:
    figures = Figures(solution, exact)
    pictures = {OVERVIEW: _overview(Figures(solution, exact, maps=1))}
    for kind, name in PICTURES.items():
        if kind != "slices" or isinstance(pictures[OVERVIEW][0], plot.Map):
            pictures[name] = _panels(figures, kind)
    pictures = {name: panels for name, panels in pictures.items() if panels}
    for name, panels in pictures.items():
        plot.save(panels, folder / name)
    for name in PICTURES.values():
        if name not in pictures and (folder / name).exists():
            warn(f"{folder / name} is not from this run")
    return list(pictures)


def _overview(figures: Figures) -> list[plot.Panel]:
    """The main field, its error and the losses, and what else fits in four panels."""
    main, *others = figures.panels("solution")
    error, losses = _panels(figures, "error")[:1], figures.panels("losses")
    slices = _panels(figures, "slices")[:1] if isinstance(main, plot.Map) else []
    curves = [each for each in others if isinstance(each, plot.Curves)]  # such as a learnt k(x)
    extras = [*_panels(figures, "unknowns")[:1], *(curves or slices or others)]
    return [main, *error, *extras[: 2 - len(error)], *losses]


def _panels(figures: Figures, kind: str) -> list[plot.Panel]:
    with suppress(NothingToDraw):
        return figures.panels(kind)
    return []
