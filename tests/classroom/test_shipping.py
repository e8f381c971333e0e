"""A wheel leaves nothing behind, although pyproject.toml lists its packages one by one."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
EXERCISES = "minipinn.classroom.exercises"


def test_the_list_of_packages_matches_the_folders():
    files = [
        path
        for path in (ROOT / "minipinn").rglob("*")
        if path.suffix in (".py", ".json", ".npz") and "unfinished" not in path.parts
    ]
    folders = {".".join(path.parent.relative_to(ROOT).parts) for path in files}
    assert set(SETTINGS["packages"]) == folders | {EXERCISES, f"{EXERCISES}.projects"}


def test_every_file_of_the_exercises_ships():
    folder = ROOT / SETTINGS["package-dir"][EXERCISES]
    patterns = ["*.py", *SETTINGS["package-data"][EXERCISES]]
    shipped = {path for pattern in patterns for path in folder.glob(pattern)}
    assert shipped == {path for path in folder.rglob("[!.]*.*") if path.suffix != ".pyc"}
