"""What users may rely on. Every call that `public.txt` allowed at a release must go on working.

After adding a name or an argument, rewrite it with `python -m tests.test_public_names`, and check
that the difference breaks no call that worked before.
"""

import argparse
import inspect
from importlib import import_module
from pathlib import Path

from minipinn import cli, problems

PINNED = Path(__file__).with_name("public.txt")
MODULES = ("minipinn", "minipinn.diagnostics", "minipinn.problems")


def call_of(name, function):
    """The names, order and kinds of the arguments, and which are optional. Defaults may change."""
    signature, empty = inspect.signature(function), inspect.Parameter.empty
    bare = [
        each.replace(annotation=empty, default=empty if each.default is empty else ...)
        for each in signature.parameters.values()
    ]
    text = str(signature.replace(parameters=bare, return_annotation=empty))
    return name + text.replace("Ellipsis", "…")


def names():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            thing, name = getattr(module, name), f"{module.__name__}.{name}"
            made_by_users = callable(thing) and not name.startswith("minipinn.Solution")
            yield call_of(name, thing) if made_by_users else name
            for member, value in inspect.getmembers(thing) if inspect.isclass(thing) else []:
                if inspect.isfunction(value) and (member == "__call__" or member[0] != "_"):
                    yield call_of(f"{name}.{member}", value)
                elif isinstance(value, property) and member[0] != "_":
                    yield f"{name}.{member}"


def flags(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from flags(command)
        elif action.dest != "help":
            choices = f" {'|'.join(action.choices)}" if action.choices else ""
            yield f"{parser.prog} {' '.join(action.option_strings) or action.dest.upper()}{choices}"


def public():
    examples = [f"minipinn solve {name}" for name in problems.NAMES]
    return [*names(), *flags(cli._parser()), *examples]


def test_the_public_names_and_signatures_are_those_pinned():
    assert public() == PINNED.read_text(encoding="utf-8").splitlines()


if __name__ == "__main__":
    PINNED.write_text("\n".join(public()) + "\n", encoding="utf-8")
