"""What the book's extension makes of each page. This needs no Sphinx, and runs no chapter."""

import ast
import json
import re
import runpy
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

import minipinn as mp
from minipinn.classroom import catalogue, handouts
from minipinn.cli import main

BOOK = Path(__file__).parents[2] / "book"
pages = SimpleNamespace(**runpy.run_path(str(BOOK / "_ext" / "pages.py")))
each_chapter = pytest.mark.parametrize(
    "chapter", sorted(BOOK.glob("chapters/*.md")), ids=lambda path: path.stem
)


def read(path):
    return path.read_text(encoding="utf-8")


def site(path, solutions=True):
    return pages.for_the_site(read(path), solutions)


def cells(chapter, kind):
    notebook = json.loads(pages.as_notebook(read(chapter)))
    return [cell["source"] for cell in notebook["cells"] if cell["cell_type"] == kind]


def solutions_of(chapter):
    return [handouts.solution_code(name) for name in catalogue.ids(int(chapter.name[:2]))]


def test_the_contents_list_every_page():
    listed = re.findall(r"(?:root|file): (\S+)", read(BOOK / "_toc.yml"))
    written = [path.relative_to(BOOK).with_suffix("") for path in BOOK.glob("[!_]*/*.md")]
    assert sorted(listed) == sorted(["intro", *(path.as_posix() for path in written)])


@each_chapter
def test_a_notebook_is_valid_and_has_nothing_that_only_the_site_understands(chapter):
    nbformat.validate(json.loads(pages.as_notebook(read(chapter))))
    prose = cells(chapter, "markdown")
    assert prose[0].startswith("# ")
    only_for_the_site = r"```\{|:::|\{[\w:-]+\}`|^:caption:|^\(\S+\)=$|\]\([^):]+\.md"
    text = "\n".join(prose + cells(chapter, "code"))
    assert re.findall(only_for_the_site, text, re.MULTILINE) == []


@each_chapter
def test_no_line_of_a_cell_is_wider_than_the_page(chapter):
    lines = "\n".join(cells(chapter, "code")).splitlines()
    assert [line for line in lines if len(line) > 100] == []


@each_chapter
def test_a_notebook_has_exactly_the_cells_that_the_site_runs(chapter):
    """So building the site tests the notebook too."""
    assert "\nkernelspec:" in read(chapter), "without one, Sphinx would run nothing"
    cell = r"^ *`{3,}\{code-cell\}.*\n(?:---\n.*\n---\n)?((?s:.*?))^ *```"
    run = [code.rstrip() for code in re.findall(cell, site(chapter), re.MULTILINE)]
    assert run and run == cells(chapter, "code")


@each_chapter
def test_a_notebook_imports_only_what_comes_with_the_package(chapter):
    nodes = list(ast.walk(ast.parse("\n".join(cells(chapter, "code")))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    installed = {"minipinn", "numpy", "matplotlib", "tqdm", "threadpoolctl"}
    assert {name.partition(".")[0] for name in modules} <= installed | sys.stdlib_module_names


@each_chapter
def test_solutions_appear_only_on_a_site_that_asks_for_them(chapter):
    full, handed_out = site(chapter), site(chapter, solutions=False)
    notebook = "\n".join(cells(chapter, "markdown"))
    for code in solutions_of(chapter):
        block = f"```python\n{code}\n```"
        assert block in full and block not in handed_out and block not in notebook
    assert "{dropdown} Solution" not in handed_out and "{dropdown} Hint 1" in handed_out


def test_marking_guides_appear_only_on_a_site_that_asks_for_them():
    page = BOOK / "teaching" / "projects.md"
    full, handed_out = site(page), site(page, solutions=False)
    names = re.findall(r"^```\{project\} (\S+)", read(page), re.MULTILINE)
    assert names
    for name in names:
        brief, guide = read(catalogue.FOLDER / "projects" / f"{name}.md").split(pages.MARKING_GUIDE)
        task, mark = (max(part.splitlines(), key=len) for part in (brief, guide))
        assert task in handed_out and mark in full and mark not in handed_out


def test_a_misspelt_no_does_not_publish_the_solutions():
    assert pages.solutions_wanted({}) and not pages.solutions_wanted({"SOLUTIONS": "no"})
    with pytest.raises(ValueError, match="yes or no, not 'No'"):
        pages.solutions_wanted({"SOLUTIONS": "No"})


@pytest.mark.parametrize("module", ["", ".diagnostics", ".problems", ".classroom"])
def test_the_list_of_names_is_complete(module):
    module, text = import_module("minipinn" + module), site(BOOK / "reference" / "api.md")
    for name in module.__all__:
        assert (f"\n### {name}\n" if callable(getattr(module, name)) else f"`{name}`") in text


def test_an_entry_shows_the_arguments_the_methods_and_the_examples():
    text = pages.for_the_site("```{api} minipinn at Solution\n```\n", solutions=True)
    assert "`at(expression, /, **coordinates)`" in text and "```pycon\n>>> import" in text
    assert "`Solution.save(path, *, data=False)`" in text and "_domain" not in text


def usages(words, capsys):
    """The usage line of this command and of each one below it."""
    assert main([*words, "--help"]) == 0
    text = capsys.readouterr().out
    yield words, text.partition("\n\n")[0]
    for word in re.findall(r"^    (\w+)", text.partition("\ncommands:\n")[2], re.MULTILINE):
        yield from usages([*words, word], capsys)


def test_the_reference_names_every_command_and_flag(capsys, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    text = "".join(map(read, [*BOOK.glob("reference/*.md"), BOOK / "teaching" / "exercises.md"]))
    found = list(usages([], capsys))
    assert ["exercises", "grade"] in [words for words, _ in found]
    wanted = {f"(`|minipinn ){words[-1]}" for words, _ in found if words}
    wanted |= {flag for _, usage in found for flag in re.findall(r"--[\w-]+", usage)}
    assert {each for each in wanted if not re.search(rf"{each}(?![\w-])", text)} == set()


def test_troubleshooting_quotes_messages_that_the_package_has():
    trees = [ast.parse(read(path)) for path in Path(mp.__file__).parent.rglob("*.py")]
    constants = [node for tree in trees for node in ast.walk(tree) if type(node) is ast.Constant]
    messages = "\n".join(node.value for node in constants if isinstance(node.value, str))
    quoted = re.findall("“(.*?)”", read(BOOK / "reference" / "troubleshooting.md"))
    assert quoted and [each for each in quoted if each not in messages] == []
