"""A figure or table of a paper: its claim, the runs that test it, and the verdict."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from minipinn.papers.runs import Result, Run
from minipinn.plot import Panel

PRESETS = ("quick", "medium", "paper")
NOT_TESTED = "not tested at the paper's size"
TOO_SMALL = "too small to tell"

Results = Mapping[Any, Result]  # under the same keys as the experiment's runs


class Criterion(NamedTuple):
    """One part of a claim, as a test of our numbers. It is written before the runs are made."""

    text: str
    holds: Callable[[Any], Any]
    needs_full_size: bool = False  # as a comparison with the paper's own errors does


@dataclass(frozen=True)
class Experiment:
    id: str
    claim: str
    runs: Callable[[str], Mapping[Any, Run]]  # for each preset
    measure: Callable[[Results], dict[str, Any]]  # our numbers
    criteria: Sequence[Criterion]
    draw: Callable[[Results], Sequence[Panel]]
    paper: dict[str, Any] = field(default_factory=dict)  # the paper's numbers
    choices: str = ""  # ours, where the paper is silent
    columns: int | None = None  # of panels
    proviso: str = ""  # a few words that a verdict at full size must not be quoted without

    def is_full_size(self, preset: str) -> bool:
        return self.runs(preset) == self.runs("paper")

    def judge(self, ours: dict[str, Any], preset: str) -> dict[str, Any]:
        """A cut run says what holds at its own size. A criterion that it fails refutes nothing."""
        full = self.is_full_size(preset)
        checks = {
            c.text: bool(c.holds(ours)) for c in self.criteria if full or not c.needs_full_size
        }
        grade = 0 if all(checks.values()) else 1 if any(checks.values()) else 2
        if not full:
            at_this_size = ("holds", "partly holds", TOO_SMALL)[grade]
            return {"verdict": NOT_TESTED, "at this size": at_this_size, "criteria": checks}
        verdict = ("reproduced", "partly", "not reproduced")[grade]
        proviso = {"proviso": self.proviso} if self.proviso else {}
        return {"verdict": verdict, **proviso, "criteria": checks}


def rising(values: Any) -> bool:
    """Whether each value is larger than the one before.

    >>> rising([1, 2, 5]), rising([1, 1]), rising([1, float("nan")])
    (True, False, False)
    """
    return all(a < b for a, b in pairwise(values))


def within(factor: float, ours: float, theirs: float) -> bool:
    """Whether two positive numbers differ by less than a factor."""
    return theirs / factor < ours < theirs * factor


def in_order(groups: Iterable[Iterable[Experiment]]) -> list[Experiment]:
    """Figures by number, then tables, then the claims that a paper makes only in prose."""

    def place(experiment: Experiment) -> tuple[bool, str, int]:
        name = experiment.id.split("/")[1]
        kind = name.rstrip("0123456789")
        return kind == name, kind, int(name.removeprefix(kind) or 0)

    return sorted((each for group in groups for each in group), key=place)
