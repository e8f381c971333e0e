"""A user's own problem, from a Python file."""

import inspect
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

from minipinn.errors import explain
from minipinn.pinn import solve
from minipinn.posing import Problem
from minipinn.spelling import suggest
from minipinn.tables.exact import exact_values

MODULE = "minipinn_problem"  # not "__main__", so the file can keep a script of its own under that
LIBRARY = Path(__file__).resolve().parents[1]


@contextmanager
def running(path: Path) -> Iterator[tuple[Problem, Any, dict[str, Any]]]:
    """The file's problem, exact values and options.

    Its functions are called later, in training. So for the whole block its folder stays
    importable, and an error that passed through its code is reported with the file and line.
    """
    source, folder = path.read_bytes(), path.resolve().parent
    loader = SourceFileLoader(MODULE, str(path.resolve()))  # tracebacks ask it for the lines
    module = sys.modules[MODULE] = module_from_spec(ModuleSpec(MODULE, loader))
    module.__file__ = loader.path
    sys.path.insert(0, str(folder))
    try:
        exec(compile(source, module.__file__, "exec"), vars(module))
        yield _contents(path, vars(module))
    except BrokenPipeError:
        raise
    except (Exception, SystemExit) as error:
        if place := _place(error, path):
            raise ValueError(f"{place}: {explain(error)}") from error
        raise
    finally:
        sys.path.remove(str(folder))
        del sys.modules[MODULE]


def _contents(path: Path, names: dict[str, Any]) -> tuple[Problem, Any, dict[str, Any]]:
    problem = names.get("problem")
    if not isinstance(problem, Problem):
        found = {value: name for name, value in names.items() if isinstance(value, Problem)}
        if len(found) != 1:
            what = f"several problems ({', '.join(found.values())})" if found else "no Problem"
            raise ValueError(f"{path} defines {what}; write problem = ... at its top level")
        (problem,) = found
    exact, options = names.get("exact"), names.get("options")
    if exact is not None:  # so that a slip in it costs no training
        outputs = [*problem.fields, *problem.definitions]
        try:
            exact_values(exact, problem.domain, outputs, list(problem.unknowns))
        except (ValueError, TypeError) as error:
            if _place(error, path):
                raise
            raise ValueError(f"{path}: {error}") from None
    if options is not None and not isinstance(options, Mapping):
        raise ValueError(f"{path}: options must be a dict, such as {{'points': 2000}}")
    keywords = list(inspect.signature(solve).parameters)[1:]
    for key in options or {}:
        if key not in keywords:
            raise ValueError(f"{path}: solve has no option {key!r}. {suggest(key, keywords)}")
    return problem, exact, dict(options or {})


def _place(error: BaseException, path: Path) -> str | None:
    """The last line of the user's own code that the error passed through."""
    folder = path.resolve().parent
    lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):  # the line never ran, so it is in no traceback
        lines.append((error.filename or str(path.resolve()), error.lineno or 1))
    # The user's folder may well hold Python itself, or a virtual environment.
    theirs = [LIBRARY, Path(traceback.__file__).resolve().parent]
    for name, line in reversed(lines):
        file = Path(name)
        foreign = "site-packages" in file.parts or any(map(file.is_relative_to, theirs))
        if file == path.resolve():
            return f"{path}, line {line}"
        if file.is_relative_to(folder) and not foreign:
            return f"{path.parent / file.relative_to(folder)}, line {line}"
    return None
