"""The shape of the package: who may import whom, and what importing it costs."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import minipinn as mp

PACKAGE = Path(mp.__file__).parent
ORDER = [
    "spelling", "arguments", "errors", "backend", "engine", "nn", "optim", "regions", "plot",
    "tables", "pinn", "diagnostics", "problems", "papers", "classroom", "cli",
]  # fmt: skip
SOURCES = [path for path in sorted(PACKAGE.rglob("*.py")) if path.parent != PACKAGE]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "relative imports would escape this test"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for top, part, *_ in (f"{name}.".split(".") for name in names):
            if top == "minipinn":
                yield part if part in ORDER else "pinn"  # the public names reach that far


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_imports_point_only_up_the_list(path):
    allowed = ORDER[: ORDER.index(path.relative_to(PACKAGE).parts[0]) + 1]
    assert set(imported_parts(path)) <= set(allowed)


def test_importing_needs_neither_matplotlib_nor_scipy_nor_cupy():
    script = "import sys, minipinn.cli; print({'matplotlib', 'scipy', 'cupy'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", script], cwd=PACKAGE.parent, capture_output=True)
    assert done.stdout.strip() == b"set()"


def test_every_public_name_is_in_the_reference():
    pages = (PACKAGE.parent / "book" / "reference").glob("*.md")
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    assert [n for n in mp.__all__ if f"{n}(" not in text and f"`{n}`" not in text] == []
