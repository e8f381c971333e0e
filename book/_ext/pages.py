"""A page's source, turned into MyST for the site or into a notebook. Neither needs Sphinx.

Beside Markdown and mathematics, a page may hold these blocks, each at the left margin:

{code-cell}            with a first line ":caption: …" if it draws a figure
{source} FILE NAME …   definitions from a file of the package, such as engine/sweeps.py forward
{exercises} CHAPTER    that chapter's exercises
{api} MODULE [NAME …]  the docstrings of these names, or of all in the module's `__all__`
{project} NAME         a file of exercises/projects; its marking guide counts as a solution
"""

import ast
import inspect
import json
import re
from importlib import import_module
from pathlib import Path
from textwrap import dedent

import minipinn
from minipinn.classroom import catalogue, handouts

BLOCK = re.compile(r"^```\{([\w-]+)\} ?(.*?)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)
FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
LOCAL_LINK = re.compile(r"\[([^\]]+)\]\([^):]+\.md(?:#[^)]*)?\)")
MARKING_GUIDE = "\n## Marking guide\n"


def solutions_wanted(environment):
    """Only yes and no will do, since a misspelt no would hand a class the answers."""
    answer = environment.get("SOLUTIONS", "yes")
    if answer not in ("yes", "no"):
        raise ValueError(f"SOLUTIONS must be yes or no, not {answer!r}")
    return answer == "yes"


def for_the_site(text, solutions):
    def expand(match):
        kind, arguments, body = match.groups()
        expansions = {
            "code-cell": lambda: _cell(*_caption_and_code(body)),
            "source": lambda: _source(*arguments.split()),
            "exercises": lambda: _exercises(int(arguments), solutions),
            "api": lambda: _api(*arguments.split()),
            "project": lambda: _project(arguments, solutions),
        }
        return expansions[kind]() if kind in expansions else match[0]

    return BLOCK.sub(expand, text)


def as_notebook(text):
    """It stands alone: links to other pages become plain words, and it holds no solutions."""
    text, cells, position = FRONT_MATTER.sub("", text), [], 0

    def prose(markdown):
        if markdown.strip():
            cells.append(("markdown", markdown.strip()))

    for match in BLOCK.finditer(text):
        prose(LOCAL_LINK.sub(r"\1", text[position : match.start()]))
        kind, arguments, body = match.groups()
        position = match.end()
        if kind == "code-cell":
            caption, code = _caption_and_code(body)
            cells.append(("code", code.rstrip()))
            prose(caption and f"*{caption}*")
        else:
            prose({"source": _source, "exercises": _exercise_list}[kind](*arguments.split()))
    prose(LOCAL_LINK.sub(r"\1", text[position:]))
    return handouts.notebook_text(cells)


def _caption_and_code(body):
    first, _, rest = body.partition("\n")
    return (first.removeprefix(":caption: "), rest) if first.startswith(":caption:") else ("", body)


def _cell(caption, code):
    figure = {"figure": {"caption": caption, "classes": "result"}, "image": {"alt": caption}}
    settings = {"tags": ["hide-input"], "mystnb": figure}
    header = f"---\n{json.dumps(settings, ensure_ascii=False)}\n---\n" if caption else ""
    return f"```{{code-cell}} ipython3\n{header}{code}```\n"


def _source(file, *names):
    text = (Path(minipinn.__file__).parent / file).read_text(encoding="utf-8")
    definitions = []
    for name in names:
        node = ast.parse(text)
        for part in name.split("."):
            (node,) = [child for child in node.body if _defined_name(child) == part]
        definitions.append(dedent("\n".join(text.splitlines()[node.lineno - 1 : node.end_lineno])))
    gap = "\n\n" if any("\n" in each for each in definitions) else "\n"
    return f"```python\n# minipinn/{file}\n{gap.join(definitions)}\n```\n"


def _defined_name(node):
    return (
        ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else getattr(node, "name", "")
    )


def _how_to_start(chapter):
    return f"To get their files: `minipinn exercises copy my-answers --chapter {chapter}`"


def _exercise_list(chapter):
    titles = [
        f"- {catalogue.title_and_statement(name)[0]} (`{name}`)"
        for name in catalogue.ids(int(chapter))
    ]
    return "\n".join([*titles, "", _how_to_start(chapter)])


def _exercises(chapter, solutions):
    parts = [_how_to_start(chapter) + ". [More on the exercises](../teaching/exercises.md)."]
    for name in catalogue.ids(chapter):
        title, statement = catalogue.title_and_statement(name)
        folded = {f"Hint {n}": hint for n, hint in enumerate(catalogue.load(name).hints, 1)}
        if solutions:
            folded["Solution"] = f"```python\n{handouts.solution_code(name)}\n```"
        parts += [
            f"::::{{admonition}} {title}\n:class: exercise",
            f"`{name}` · {catalogue.label(name)}",
            statement,
            f"```python\n{handouts.stub_code(name)}\n```",
            *(f":::{{dropdown}} {heading}\n{text}\n:::" for heading, text in folded.items()),
            "::::",
        ]
    return "\n\n".join(parts) + "\n"


def _project(name, solutions):
    text = (catalogue.FOLDER / "projects" / f"{name}.md").read_text(encoding="utf-8")
    text = text if solutions else text.partition(MARKING_GUIDE)[0]
    return re.sub(r"^(#+) ", r"#\1 ", text, flags=re.MULTILINE)


def _api(module_name, *names):
    module, parts = import_module(module_name), []
    for name in names or sorted(module.__all__, key=str.lower):
        thing = getattr(module, name)
        parts += [f"### {name}", _entry(name, thing)]
        members = vars(thing) if inspect.isclass(thing) else {}
        parts += [
            _entry(f"{name}.{member}", method)
            for member, method in members.items()
            if inspect.isfunction(method) or isinstance(method, property)
            if method.__doc__ and not member.startswith("_")
        ]
    return "\n\n".join(parts) + "\n"


def _entry(name, thing):
    paragraphs = map(_paragraph, inspect.getdoc(thing).split("\n\n"))
    return "\n\n".join([f"{{.signature}}\n`{name}{_arguments(thing)}`", *paragraphs])


def _arguments(thing):
    """The signature without its types. A class that only the library makes shows none."""
    if isinstance(thing, property) or (inspect.isclass(thing) and issubclass(thing, Warning)):
        return ""
    parameters = inspect.signature(thing).parameters
    is_a_base = inspect.isclass(thing) and thing.__subclasses__()
    is_internal = is_a_base and thing.__name__ not in minipinn.__all__
    if is_internal or any(name.startswith("_") for name in parameters):
        return ""
    bare = [each.replace(annotation=each.empty) for each in parameters.values()]
    return str(inspect.Signature([each for each in bare if each.name != "self"]))


def _paragraph(text):
    """Part of a docstring. Examples and aligned text keep their layout, and prose is wrapped."""
    if ">>>" in text:
        return f"```pycon\n{text}\n```"
    if "  " in text:
        return f"```text\n{dedent(text)}\n```"
    return re.sub(r"(`[^`]*`)|[*_<\[$\\]", lambda found: found[1] or "\\" + found[0], text)
