"""Trying an answer on an exercise's cases."""

import inspect
import secrets
import sys
import traceback
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from textwrap import indent
from types import FrameType
from typing import Any

import numpy as np

from minipinn.classroom import catalogue, feedback
from minipinn.classroom.exercise import Answer, Case, Exercise

NOT_STARTED = "not started"


@dataclass(frozen=True, repr=False)
class Outcome:
    exercise: str
    result: str  # passed, failed, missing, error or timeout
    cause: str = ""  # one line
    evidence: str = ""  # a small input and both answers
    printed: str = ""  # the start of what the student's code printed

    def __bool__(self) -> bool:
        return self.result == "passed"

    def __repr__(self) -> str:
        details = indent(f"{self.cause}\n{self.evidence}".strip(), "  ")
        return f"{self.exercise}: {self.result}\n{details}".strip()


def fresh_seed() -> int:
    return secrets.randbelow(10**6)


def judge(name: str, answer: Answer, seed: int) -> Outcome:
    exercise, borrowed = catalogue.load(name), list[str]()
    cases, results = exercise.cases(seed), []
    for case in cases:
        try:
            results.append(_result(exercise, _watched(answer, exercise.banned, borrowed), case))
        except NotImplementedError:
            return Outcome(name, "failed", NOT_STARTED)
        except (Exception, SystemExit) as error:
            filename = getattr(getattr(answer, "__code__", None), "co_filename", "")
            evidence = feedback.inputs(exercise, case)
            return Outcome(name, "error", describe(error, filename), evidence)
        if borrowed:
            cause = f"It calls the library's {borrowed[0]}. Here the task is to do without that."
            return Outcome(name, "failed", cause)
    for case, result in zip(cases, results, strict=True):
        if not feedback.same(result, case.expected, exercise.tolerance):
            cause = _known_mistake(exercise, cases, results) or feedback.guess(
                result, case, results
            )
            return Outcome(name, "failed", cause, feedback.comparison(exercise, case, result))
    return Outcome(name, "passed")


def describe(error: BaseException, filename: str) -> str:
    """An exception in one line, with the last line of the student's code that it passed."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == filename]
    if isinstance(error, SyntaxError):
        lines, text = [error.lineno], error.msg
    else:
        text = {
            SystemExit: "the code tries to end the program",
            EOFError: "the code waits for typed input, which nobody will give",
            MemoryError: "the code takes more memory than is allowed",
        }.get(type(error), " ".join(str(error)[:1000].split())[:300])
    return f"{type(error).__name__}{f' on line {lines[-1]}' if lines else ''}: {text}"


def _result(exercise: Exercise, answer: Answer, case: Case) -> Any:
    with np.errstate(all="ignore"):  # a NaN is reported as a wrong result
        return exercise.tried(answer, *deepcopy(case.arguments))


def _known_mistake(exercise: Exercise, cases: Sequence[Case], results: list[Any]) -> str | None:
    for message, wrong in exercise.mistakes.items():
        if feedback.same(results, [_result(exercise, wrong, c) for c in cases], exercise.tolerance):
            return message
    return None


def _watched(answer: Answer, banned: Sequence[Any], borrowed: list[str]) -> Answer:
    """The answer, noting in `borrowed` each banned thing that it calls, by whatever route."""
    places = {
        (inspect.getfile(each), None if inspect.ismodule(each) else each.__name__): each.__name__
        for each in map(inspect.unwrap, banned)
    }

    def watch(frame: FrameType, event: str, _: Any) -> None:
        file, outermost = frame.f_code.co_filename, frame.f_code.co_qualname.split(".")[0]
        if event == "call" and (name := places.get((file, None)) or places.get((file, outermost))):
            borrowed.append(name.removeprefix("minipinn."))

    def watched(*arguments: Any) -> Any:
        before: Callable[..., Any] | None = sys.getprofile()
        sys.setprofile(watch)
        try:
            return answer(*arguments)
        finally:
            sys.setprofile(before)

    return watched if banned else answer
