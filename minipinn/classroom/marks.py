"""Marking many answers at once, and the sheet that holds a class's results."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from minipinn.backend.threads import cores_for_processes, result_of
from minipinn.classroom.checking import Outcome
from minipinn.classroom.limits import Limits, mark
from minipinn.classroom.submissions import files_in, is_clutter
from minipinn.files import replacing
from minipinn.tables import as_text

COLUMNS = ("student", "exercise", "result", "detail")


def students_in(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise ValueError(f"there is no folder {folder}")
    paths = sorted(folder.iterdir(), key=lambda path: path.name.casefold())
    students = {path.name: path for path in paths if path.is_dir() and not is_clutter(path.name)}
    if not students:
        raise ValueError(f"{folder} holds no folders; it needs one for each student")
    return students


def loose_work(folder: Path) -> list[str]:
    """Files that look like submissions, but lie outside every student's folder."""
    paths = [path for path in folder.iterdir() if path.is_file() and not is_clutter(path.name)]
    return sorted(path.name for path in paths if path.suffix.lower() in (".py", ".ipynb", ".zip"))


def marked(
    folders: Mapping[str, Path], names: Sequence[str], seed: int, limits: Limits
) -> Iterator[tuple[str, Outcome]]:
    """Each student's outcome on each exercise, in order, with one answer running on each core."""
    files = {student: files_in(folder) for student, folder in folders.items()}
    pool = ThreadPoolExecutor(cores_for_processes())
    try:
        started = [
            (student, pool.submit(mark, name, files[student][name], seed, limits))
            for student in folders
            for name in names
        ]
        for student, future in started:
            yield student, result_of(future)
    finally:
        pool.shutdown(cancel_futures=True)


def write_sheet(path: Path, rows: Iterable[tuple[str, Outcome]]) -> None:
    # Without the byte-order mark, Excel would garble accents.
    with replacing(path, "w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for student, outcome in rows:
            writer.writerow(
                map(as_text, (student, outcome.exercise, outcome.result, outcome.cause))
            )
