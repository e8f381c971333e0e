"""How long runs take. `benchmarks/paper_costs.py` measures it, on one core."""

import json
from collections.abc import Iterable
from functools import cache
from typing import Any

from minipinn.papers.records import SHIPPED
from minipinn.papers.runs import Run

COSTS = SHIPPED / "costs.json"
UNITS = (("days", 86400), ("h", 3600), ("min", 60))


@cache
def measured() -> dict[str, Any]:
    return json.loads(COSTS.read_text(encoding="utf-8"))


def expected_seconds(runs: Iterable[Run]) -> float:
    return sum(measured()["runs"][run.kind]["seconds"] for run in set(runs))


def in_words(seconds: float) -> str:
    """A rough length of time.

    >>> in_words(0.2), in_words(200), in_words(1e6)
    ('1 s', '3 min', '12 days')
    """
    unit, size = next((each for each in UNITS if seconds >= 2 * each[1]), ("s", 1))
    return f"{max(round(seconds / size), 1)} {unit}"
