"""Running each answer in a process of its own, so that a runaway costs only itself.

This guards against accidents. It is not a security sandbox: the code runs with the user's rights.
"""

import io
import multiprocessing
import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from math import ceil
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from minipinn.classroom import catalogue, submissions
from minipinn.classroom.checking import NOT_STARTED, Outcome

KEPT_CHARACTERS = 2000
STARTING_SECONDS = 60  # for Python itself, which do not count against the student
GRACE_SECONDS = 2  # past the limit, after which an answer ends even if its checker is gone
COULD_NOT_START = (
    "The check could not start, so the answer was not tried. "
    'In a script, call `check` under `if __name__ == "__main__":`.'
)
_starting = Lock()  # multiprocessing's own bookkeeping is not safe between threads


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


@cache
def _context() -> Any:
    """On Linux, a server imports the package once, and forks a clean copy for each answer."""
    if sys.platform != "linux":  # Windows cannot fork, and a Mac's libraries may crash if it does
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["minipinn.cli", "numpy.random"])
    return context


def _in_a_process(name: str, path: Path, seed: int, limits: Limits) -> Outcome:
    receiver, sender = _context().Pipe(duplex=False)
    with receiver, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        process = _context().Process(
            target=_child, args=(name, path, seed, limits, scratch, sender)
        )
        with _starting, sender:
            process.start()
        cause = COULD_NOT_START
        try:
            if receiver.poll(STARTING_SECONDS) and receiver.recv():
                cause = "It ended or crashed the program before the check did."
                if receiver.poll(limits.seconds):
                    return receiver.recv()
                return Outcome(name, "timeout", f"It was still running after {limits.seconds:g} s.")
        except (EOFError, OSError):
            pass
        finally:
            if hasattr(os, "killpg"):  # and with it any processes that it started
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
            with _starting:
                process.kill()
                process.join()
    return Outcome(name, "error", cause)


class _FirstCharacters(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(0, KEPT_CHARACTERS - self.tell())])
        return len(text)


def _child(name: str, path: Path, seed: int, limits: Limits, scratch: str, sender: Any) -> None:
    if hasattr(os, "setsid"):
        os.setsid()
    os.chdir(scratch)
    os.environ["MPLBACKEND"] = "Agg"  # or a plot would wait for its window to be closed
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    printed = sys.stdout = sys.stderr = _FirstCharacters()
    sys.stdin, sys.dont_write_bytecode = io.StringIO(), True
    sys.path.append(str(path.parent))
    threadpool_limits(1)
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
    sender.send("ready")
    outcome = submissions.run(name, path, seed)
    sender.send(replace(outcome, printed="" if printed.closed else printed.getvalue()))
