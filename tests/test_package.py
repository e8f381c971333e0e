"""The shape of the package: who may import whom, and what importing it costs."""

import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import minipinn as mp

PACKAGE = Path(mp.__file__).parent
ORDER = [
    "spelling", "arguments", "context", "errors", "files", "progress_line", "backend", "engine",
    "nn", "optim", "storage", "regions", "screening", "estimate", "plot", "tables", "figures",
    "posing",
    "pinn", "parallel", "diagnostics", "problems", "papers", "classroom", "cli",
]  # fmt: skip
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(PACKAGE.rglob("*.py"))
}
READING_PATH = [PACKAGE / "pinn" / f"{name}.py" for name in ("api", "model", "loss", "train")]
AUTODIFF = sorted((PACKAGE / "engine").glob("*.py"))


def imported_modules(path):
    """The package's own modules that this file imports, even inside a function."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "relative imports would escape this test"
            inner = [f"{node.module}.{alias.name}" for alias in node.names]
            names = [name if name in MODULES else node.module for name in inner]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name for name in names if name in MODULES)


def part_of(module):
    return (module.split(".")[1:] or ["parallel"])[0]  # the public names reach that far


@pytest.mark.parametrize("module", sorted(MODULES.keys() - {"minipinn", "minipinn.__main__"}))
def test_imports_point_only_up_the_list(module):
    allowed = ORDER[: ORDER.index(part_of(module)) + 1]
    assert set(map(part_of, imported_modules(MODULES[module]))) <= set(allowed)


def test_no_imports_form_a_circle_even_within_a_folder():
    graph = {module: set(imported_modules(path)) for module, path in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


@pytest.mark.parametrize(
    ("files", "budget"),
    [(READING_PATH, 849), (AUTODIFF, 1800), (sorted((PACKAGE / "pinn").rglob("*.py")), 4799)],
    ids=["the reading path", "the autodiff core", "the training layer"],
)
def test_what_a_student_reads_keeps_to_its_budget_of_lines(files, budget):
    assert 0 < sum(len(path.read_text(encoding="utf-8").splitlines()) for path in files) <= budget


def test_the_autodiff_core_can_be_read_without_the_compiler_or_numpys_surface():
    reached = {name for path in AUTODIFF[1:] for name in imported_modules(path)}
    assert AUTODIFF[0].name == "__init__.py"
    beyond = [name for name in reached if re.match(r"minipinn.engine.(compiler|numpy)", name)]
    assert beyond == ["minipinn.engine.numpy.protocol"]  # which gives a node its operators


def test_the_wheel_lists_every_folder():
    settings = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text(encoding="utf-8"))
    folders = {module for module, path in MODULES.items() if path.name == "__init__.py"}
    assert folders <= set(settings["tool"]["setuptools"]["packages"])


def test_the_version_is_the_changelogs_latest():
    changelog = (PACKAGE.parent / "CHANGELOG.md").read_text(encoding="utf-8")
    assert re.findall(r"^## (\S+)", changelog, re.MULTILINE)[0] == mp.__version__


def test_importing_needs_neither_matplotlib_nor_scipy_nor_cupy():
    script = "import sys, minipinn.cli; print({'matplotlib', 'scipy', 'cupy'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", script], cwd=PACKAGE.parent, capture_output=True)
    assert done.stdout.strip() == b"set()"


def test_every_public_name_is_in_the_reference():
    pages = (PACKAGE.parent / "book" / "reference").glob("*.md")
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    assert [n for n in mp.__all__ if f"{n}(" not in text and f"`{n}`" not in text] == []
