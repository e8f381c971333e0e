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


@dataclass(frozen=True)
class Share:
    """How many seeds pass a test. It is true if at least half of them do.

    >>> share = Share.of([True, False, False, False])
    >>> str(share), bool(share), bool(Share(2, 4))
    ('1 of 4', False, True)
    """

    passed: int
    seeds: int

    @classmethod
    def of(cls, passes: Sequence[Any]) -> "Share":
        return cls(sum(map(bool, passes)), len(passes))

    @property
    def fraction(self) -> float:
        return self.passed / self.seeds

    def __bool__(self) -> bool:
        return self.fraction >= 0.5

    def __str__(self) -> str:
        return f"{self.passed} of {self.seeds}"


class Criterion(NamedTuple):
    """One part of a claim, as a test of our numbers. It is written before the runs are made.

    `holds` gives a truth value or a `Share`. A share under a half, but not none, is partly met.
    """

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
    rule: str = ""  # how the seeds are judged, where a paper's experiments have one way

    def is_full_size(self, preset: str) -> bool:
        return self.runs(preset) == self.runs("paper")

    def judge(self, ours: dict[str, Any], preset: str) -> dict[str, Any]:
        """A cut run says what holds at its own size. A criterion that it fails refutes nothing."""
        full = self.is_full_size(preset)
        outcomes = {c.text: c.holds(ours) for c in self.criteria if full or not c.needs_full_size}
        checks = {text: bool(outcome) for text, outcome in outcomes.items()}
        partly = [
            text
            for text, outcome in outcomes.items()
            if isinstance(outcome, Share) and outcome.passed and not outcome
        ]
        grade = 0 if all(checks.values()) else 1 if any(checks.values()) or partly else 2
        grounds: dict[str, Any] = {"criteria": checks}
        grounds |= {k: v for k, v in {"partly met": partly, "rule": self.rule}.items() if v}
        if not full:
            at_this_size = ("holds", "partly holds", TOO_SMALL)[grade]
            return {"verdict": NOT_TESTED, "at this size": at_this_size, **grounds}
        verdict = ("reproduced", "partly", "not reproduced")[grade]
        proviso = {"proviso": self.proviso} if self.proviso else {}
        return {"verdict": verdict, **proviso, **grounds}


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
