"""A short sample of each fuzzer, and proof that the oracle notices what it should."""

import pickle
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

from minipinn.storage import archive
from minipinn.tables import reading, write_csv
from tests.fuzz.oracle import CANARY, Fault, outcome
from tests.fuzz.run import READERS, trials

pytestmark = pytest.mark.cpu_only("a GPU compiles kernels and opens files of its own")


@pytest.mark.parametrize("reader", READERS)
def test_damaged_files_are_read_or_clearly_refused(reader, tmp_path):
    results = list(trials(reader, tmp_path, range(200)))
    assert [result for result in results if result[1] not in ("read", "refused")] == []
    tally = Counter(kind for _, kind, _ in results)
    assert min(tally["read"], tally["refused"]) > 15  # or the damage would be too light or heavy


def unpickle(path):
    with suppress(ImportError):
        pickle.loads(f"c{CANARY}\nx\n.".encode())


def hide_a_key_error(path):
    archive.write(path, {})
    with archive.reading(path) as content:
        content["absent"]


@pytest.mark.parametrize(
    ("action", "kind"),
    [
        (lambda path: reading._gather("x", None), "TypeError under reading.py"),
        (lambda path: np.ones(2) + np.ones(3), "ValueError under no line of ours"),
        (lambda path: np.log(0.0), "RuntimeWarning"),
        (lambda path: write_csv(path, {"u" * 5000: [1j]}), "not one short line"),
        (hide_a_key_error, "KeyError"),
        (lambda path: eval("1"), "event compile"),
        (unpickle, "event pickle"),
        (lambda path: open(__file__).close(), "event open"),
    ],
)
def test_the_oracle_can_fail(tmp_path, action, kind):
    with pytest.raises(Fault, match=kind):
        outcome(action, tmp_path / "input")
