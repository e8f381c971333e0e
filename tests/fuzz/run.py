"""Fuzz a reader for some minutes: `python -m tests.fuzz.run read_csv|load MINUTES [FIRST]`.

Inputs are numbered from FIRST, and each is seeded by its number. So `... load 0 1234` repeats
input 1234 alone. The limits on time and memory need Linux; `trials` itself runs anywhere.
"""

import argparse
import signal
import sys
import tempfile
import time
from collections import Counter
from importlib import import_module
from itertools import count
from pathlib import Path
from random import Random

from tests.fuzz.oracle import Fault, outcome

READERS = {"read_csv": "tests.fuzz.tables", "load": "tests.fuzz.saved_files"}
MAX_BYTES = 2**31
MAX_SECONDS = 5  # of CPU time for one input, so that a busy machine does not look like a hang


def trials(reader, folder, numbers, alarm=lambda seconds: None):
    """For each number: itself, "read" or "refused" or a kind of fault, and the fault's detail."""
    target = import_module(READERS[reader])
    seeds, path = target.seeds(folder), folder / "input"
    for number in numbers:
        rng = Random(number)
        path.write_bytes(target.mutant(rng.choice(seeds), rng))
        try:
            alarm(MAX_SECONDS)
            result = outcome(target.read, path), ""
        except Fault as fault:
            result = fault.args
        alarm(0)
        yield number, *result


def _hang(*_):
    raise Fault("a hang", f"over {MAX_SECONDS} seconds")


def main():
    import resource  # Windows has none

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("minutes", type=float)
    parser.add_argument("first", type=int, nargs="?", default=0)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    signal.signal(signal.SIGPROF, _hang)
    alarm = lambda seconds: signal.setitimer(signal.ITIMER_PROF, seconds)

    tally, start = Counter(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        numbers = count(options.first)
        for number, kind, detail in trials(options.reader, Path(folder), numbers, alarm):
            if kind not in ("read", "refused") and tally[kind] < 3:
                print(f"input {number}: {kind}: {detail!r:.200}", flush=True)
            tally[kind] += 1
            if (minutes := (time.monotonic() - start) / 60) >= options.minutes:
                break
    print(f"{tally.total():,} inputs in {minutes:.1f} min, {time.process_time() / 60:.1f} of CPU")
    for kind, times in tally.most_common():
        print(f"{times:10,}  {kind}")
    return bool(tally.keys() - {"read", "refused"})


if __name__ == "__main__":
    sys.exit(main())
