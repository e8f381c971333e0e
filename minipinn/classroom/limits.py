"""Running each answer in a process of its own, so that a runaway costs only itself.

This guards against accidents. It is not a security sandbox: the code runs with the user's rights.
"""

import io
import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from pathlib import Path
from typing import NamedTuple

from minipinn.classroom import catalogue, submissions
from minipinn.classroom.checking import NOT_STARTED, Outcome
from minipinn.parallel.processes import call_in_a_process

KEPT_CHARACTERS = 2000
GRACE_SECONDS = 2  # past the limit, after which an answer ends even if its checker is gone


class Limits(NamedTuple):
    seconds: float = 10.0
    megabytes: int = 1000  # on Linux only


def mark(name: str, paths: Sequence[Path], seed: int, limits: Limits) -> Outcome:
    """The best outcome among a student's files for this exercise."""
    outcomes = [_in_a_process(name, path.resolve(), seed, limits) for path in paths]
    return max(
        outcomes,
        key=lambda outcome: (bool(outcome), outcome.cause != NOT_STARTED),
        default=Outcome(name, "missing", f"no file is named {name}.py or {name}.ipynb"),
    )


def _in_a_process(name: str, path: Path, seed: int, limits: Limits) -> Outcome:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        job, prepare = partial(_run, name, path, seed), partial(_confine, name, limits, scratch)
        try:
            return call_in_a_process(job, prepare, limits.seconds)
        except TimeoutError:
            return Outcome(name, "timeout", f"It was still running after {limits.seconds:g} s.")
        except ChildProcessError:
            return Outcome(name, "error", "It ended or crashed the program before the check did.")
        except OSError:
            return Outcome(name, "error", "The check could not start, so the answer was not tried.")


class _FirstCharacters(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(0, KEPT_CHARACTERS - self.tell())])
        return len(text)


def _confine(name: str, limits: Limits, scratch: str) -> None:
    """Cut this process off from the terminal, and limit its memory, its files and its time."""
    if hasattr(os, "setsid"):
        os.setsid()
    os.chdir(scratch)
    os.environ["MPLBACKEND"] = "Agg"  # or a plot would wait for its window to be closed
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    sys.stdin, sys.dont_write_bytecode = io.StringIO(), True
    catalogue.load(name)
    if sys.platform == "linux":
        import resource

        pages = int(Path("/proc/self/statm").read_text(encoding="ascii").split()[0])
        in_use, allowed = pages * resource.getpagesize(), limits.megabytes * 10**6
        sizes = {resource.RLIMIT_AS: in_use + allowed, resource.RLIMIT_FSIZE: allowed}
        for kind, size in sizes.items():
            ceiling = resource.getrlimit(kind)[1]  # a shared server may have a lower one
            size = size if ceiling == resource.RLIM_INFINITY else min(size, ceiling)
            resource.setrlimit(kind, (size, size))
    if sys.platform != "win32":
        signal.alarm(ceil(limits.seconds) + GRACE_SECONDS)


def _run(name: str, path: Path, seed: int) -> Outcome:
    printed = sys.stdout = sys.stderr = _FirstCharacters()
    sys.path.append(str(path.parent))
    outcome = submissions.run(name, path, seed)
    return replace(outcome, printed="" if printed.closed else printed.getvalue())
