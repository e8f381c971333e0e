"""The code in the README and the reference runs, and their links lead somewhere."""

import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest

import minipinn as mp
from minipinn.problems.references import cole_hopf

ROOT = Path(__file__).parent.parent
PAGES = sorted((ROOT / "book" / "reference").glob("*.md"))
BY_ITSELF = [
    "transforms",
    "problems",
    "materials",
    "solving",
    pytest.param("errors", marks=pytest.mark.estimating),
    "files",
    "networks",
    "optimisers",
    "regions",
    "diagnostics",
    "fitting",
    "sweeps",
]


def run_page(path, steps, monkeypatch, folder):
    """Run a page's Python blocks as they stand, with training cut short."""
    short = {"callback": lambda progress: progress.step >= steps, "max_seconds": None}
    for name in ("solve", "solve_many", "solve_windows", "fit"):
        train = getattr(mp, name)
        monkeypatch.setattr(mp, name, lambda *args, f=train, **options: f(*args, **options | short))
    monkeypatch.chdir(folder)
    matplotlib.use("Agg")
    blocks = re.findall(r"^```python\n(.*?)^```", path.read_text(encoding="utf-8"), re.S | re.M)
    assert blocks
    names = {}
    for block in blocks:
        exec(compile(block, str(path), "exec"), names)
    return names


@pytest.mark.estimating
def test_the_readme_solves_burgers(monkeypatch, tmp_path):
    solution = run_page(ROOT / "README.md", 450, monkeypatch, tmp_path)["solution"]
    # So few steps settle only the flow away from the shock.
    exact = cole_hopf(np.array([-0.8, -0.5, 0.5, 0.8]), np.linspace(0, 1, 5), 0.01 / np.pi)
    assert solution.error(exact)["u"] < 0.1
    assert list(tmp_path.glob("*.png"))


@pytest.mark.parametrize("name", BY_ITSELF)
def test_the_examples_of_a_reference_page_run(name, monkeypatch, tmp_path):
    assert "mp" in run_page(ROOT / "book" / "reference" / f"{name}.md", 5, monkeypatch, tmp_path)


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
