"""Everything that only a real GPU can show: `make gpu-check`. It installs nothing.

At each level it runs the tests and solves Burgers, and it times a training step beside NumPy, JAX
and PyTorch. The most important parts come first, in case time runs out. Each is a process of its
own that reports as it goes, so that a failure or a time limit hides no other result. The record
goes to benchmarks/records/, under the name of the card.
"""

import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Lock
from time import monotonic, perf_counter
from typing import NamedTuple

import pytest

import minipinn as mp
from benchmarks import peers, workloads
from benchmarks.workloads import Workload
from minipinn import problems
from minipinn.backend.threads import cores_for_processes, result_of
from minipinn.papers.hardware import describe_hardware

ROOT = Path(__file__).parent.parent
# These choose their own levels. The back end's other tests never use a card, and need g++.
CARD_TESTS = [
    f"tests/backend/test_{name}.py"
    for name in ("same_results", "kernels", "own_functions", "diagnostics")
]
SUITES = ["tests/pinn/test_solving.py", "tests/optim/test_*.py", "tests/engine/test_*.py"]
DEFAULT_FIRST = ["fused", "replay", "kernels"]
PEERS = ("jax", "torch")
MAX_SECONDS = 560  # for everything, which leaves time to start and stop within ten minutes
MAX_BURGERS_SECONDS = 45  # of training, with the card to itself
MAX_PROCESSES = 8  # each takes some of the card's memory
WORKLOADS = [
    Workload("Burgers", net, 4096, "float32")
    for net in (mp.MLP(20, 3), mp.MLP(256, 4), mp.CoupledNet(256, 8))
]


class Part(NamedTuple):
    section: str
    name: str
    level: str
    arguments: list[str]  # a key of PARTS, and what to call it with


def stages():
    """Each is a limit in seconds, and the parts that share it. The most important come first."""
    suites = [p.relative_to(ROOT).as_posix() for each in SUITES for p in sorted(ROOT.glob(each))]
    test = lambda level, file: Part("tests", f"{level}: {file}", level, ["tests", file])
    solve = lambda level: (MAX_BURGERS_SECONDS + 20, [Part("burgers", level, level, ["burgers"])])
    time = lambda name, level, kind: [Part("milliseconds a step", name, level, [kind])]
    default, *others = DEFAULT_FIRST
    return [
        (75, [Part("tests", file, default, ["tests", file]) for file in CARD_TESTS]),
        solve(default),
        *[(25, time(level, level, "gpu")) for level in DEFAULT_FIRST],
        (240, [test(level, file) for level in DEFAULT_FIRST for file in suites]),
        *map(solve, others),
        (25, time("numpy", "kernels", "numpy")),
        *[(50, time(peer, "kernels", peer)) for peer in PEERS if importlib.util.find_spec(peer)],
    ]


def run(arguments, level, limit):
    """A Python process: whether it succeeded, and its lines of output."""
    # JAX would otherwise claim most of the card's memory.
    env = os.environ | {"MINIPINN_GPU": level, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    try:
        done = subprocess.run(
            [sys.executable, *arguments], cwd=ROOT, env=env, capture_output=True, timeout=limit
        )
    except subprocess.TimeoutExpired as error:
        output = (error.stdout or b"").decode(errors="replace")
        return False, [*output.splitlines(), f"ran past its limit of {limit:.0f} s"]
    output = done.stdout + (done.stderr if done.returncode else b"")
    return done.returncode == 0, output.decode(errors="replace").splitlines()


def outcome(part, limit):
    """All that a part reported within its limit, whether or not it finished."""
    passed, lines = run(["-m", "benchmarks.gpu_check", *part.arguments], part.level, limit)
    result = {"passed": passed}
    for line in lines:
        with suppress(json.JSONDecodeError):  # a line may have been cut short
            result |= json.loads(line) if line.startswith('{"') else {}
    return result if passed else result | {"error": lines[-1][:300] if lines else "no output"}


def report(result):
    print("\n" + json.dumps(result), flush=True)  # pytest may have left a line open


class Reporter:
    """A plugin for pytest, which by itself gives counts and causes only at its end."""

    def __init__(self):
        self.counts = Counter()

    def pytest_runtest_logstart(self, nodeid):
        report({"last begun": nodeid.partition("::")[2]})

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self._count(report)

    def pytest_collectreport(self, report):
        if report.failed:
            self._count(report)

    def _count(self, test):
        self.counts[test.outcome] += 1
        report({"counts": self.counts})
        if test.failed:
            crash = getattr(test.longrepr, "reprcrash", None)
            cause = crash.message[:300] if crash else test.longreprtext[-300:]
            report({test.nodeid.partition("::")[2] or "collecting": cause})


def tests(file):
    options = ["-q", "--tb=line", "--maxfail=20", "-p", "no:cacheprovider", "--device", "gpu"]
    return pytest.main([*options, file], plugins=[Reporter()])


def burgers():
    def watch(progress):
        if progress.step % 500 == 0:
            report({"steps": progress.step})

    problem, exact, _ = problems.get("burgers")
    options = {"derivatives": "forward-over-reverse", "progress": False, "callback": watch}
    solution = mp.solve(
        problem, device="gpu", max_seconds=MAX_BURGERS_SECONDS, estimate=False, **options
    )
    error, steps = solution.error(exact)["u"], len(solution.history["step"])
    report({"relative error": error, "steps": steps, "stop": solution.stop_reason})
    if not error < 1e-3:
        raise AssertionError(f"Burgers has a relative error of {error:.1e}")


def timings(ways_of):
    for workload in WORKLOADS:
        (expected, _), *_ = workloads.minipinn_steps(workload).values()
        milliseconds = []
        for name, (first, step) in ways_of(workload).items():
            workloads.require_agreement(workload, name, expected, first)
            milliseconds.append(time_one(step))
        report({str(workload): round(min(milliseconds), 4)})


def time_one(step):
    """Median milliseconds a step, over bursts that wait for the device only at their end."""

    def burst(count):
        began = perf_counter()
        for _ in range(count):
            last = step()
        float(last)
        return (perf_counter() - began) / count

    burst(1)  # compiles
    count = max(1, min(100, int(0.1 / burst(1))))
    return 1e3 * statistics.median(burst(count) for _ in range(3))


PARTS = {
    "tests": tests,
    "burgers": burgers,
    "gpu": lambda: timings(lambda workload: workloads.minipinn_steps(workload, "gpu")),
    "numpy": lambda: timings(workloads.minipinn_steps),
    "jax": lambda: timings(jax_on_the_gpu),
    "torch": lambda: timings(lambda workload: peers.torch_steps(workload, "cuda", ["eager"])),
}


def jax_on_the_gpu(workload):
    import jax

    jax.devices("gpu")  # raises, where JAX would quietly use the CPU
    return peers.jax_steps(workload, forms=["nested jvp"])


def check(machine, folder):
    """Run what there is time for, recording as it goes. Returns whether all of ours passed."""
    planned, deadline, writing = stages(), monotonic() + MAX_SECONDS, Lock()
    everything = [part for _, parts in planned for part in parts]
    record = {"machine": machine}
    for part in everything:
        record.setdefault(part.section, {})[part.name] = {"passed": False, "error": "not run"}
    path = folder / f"gpu-{re.sub('[^a-z0-9]+', '-', machine['card'].lower()).strip('-')}.json"

    def carry_out(part, end):
        if (limit := end - monotonic()) > 0:
            result = outcome(part, limit)
            if result["passed"]:
                result.pop("last begun", None)  # it only serves to name a test that hangs
            with writing:
                record[part.section][part.name] = result
                text = json.dumps(record, indent=1, ensure_ascii=False)
                path.write_text(text + "\n", encoding="utf-8")
                print(f"{part.section}, {part.name}: {result}", flush=True)

    pool = ThreadPoolExecutor(min(MAX_PROCESSES, cores_for_processes()))
    try:
        for seconds, parts in planned:
            end = min(monotonic() + seconds, deadline)
            for future in [pool.submit(carry_out, part, end) for part in parts]:
                result_of(future)
    finally:
        pool.shutdown(cancel_futures=True)
    ours = [part for part in everything if part.name not in ("numpy", *PEERS)]
    passed = sum(record[part.section][part.name]["passed"] for part in ours)
    print(f"{passed} of {len(ours)} parts ran to their end and passed. Wrote {path}")
    return passed == len(ours)


def main(arguments):
    if arguments:
        return PARTS[arguments[0]](*arguments[1:])
    os.environ["MINIPINN_GPU"] = "kernels"
    try:
        machine = describe_hardware("gpu")
    except RuntimeError as error:
        return f"gpu-check: {error}"
    return 0 if check(machine, ROOT / "benchmarks" / "records") else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
