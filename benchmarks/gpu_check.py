"""Everything that only a real GPU can show: `make gpu-check`. It installs nothing.

At each level it runs the tests and solves Burgers, and then it times a training step beside
NumPy, JAX and PyTorch. Each part is a process of its own, with a time limit, so that one failure
hides no other result. The record goes to benchmarks/records/, under the name of the card.
"""

import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

import minipinn as mp
from benchmarks import peers, workloads
from benchmarks.workloads import Workload
from minipinn import problems
from minipinn.backend.gpu import LEVELS
from minipinn.papers.hardware import describe_hardware

ROOT = Path(__file__).parent.parent
SUITES = ["tests/engine", "tests/optim", "tests/pinn/test_solving.py"]
# Seconds. The levels run side by side, but the timings one by one: 200 + 60 + 4 × 25 + 2 × 50.
LIMITS = {"tests": 200, "burgers": 60, "ours": 25, "peer": 50}
WORKLOADS = [
    Workload("Burgers", net, 4096, "float32")
    for net in (mp.MLP(20, 3), mp.MLP(256, 4), mp.CoupledNet(256, 8))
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
        return False, [*output.splitlines(), f"ran past its limit of {limit} s"]
    output = done.stdout + (done.stderr if done.returncode else b"")
    return done.returncode == 0, output.decode(errors="replace").splitlines()


def tests(name):
    """The suites at one level; or, for "backend", the tests that choose their own levels."""
    level, suites = ("fused", ["tests/backend"]) if name == "backend" else (name, SUITES)
    workers = max(1, min(4, (os.cpu_count() or 1) // 4))
    spread = ["-n", str(workers)] if importlib.util.find_spec("xdist") else []
    options = ["-q", "--tb=line", "-p", "no:cacheprovider", "--device", "gpu", *spread]
    passed, lines = run(["-m", "pytest", *options, *suites], level, LIMITS["tests"])
    return {"passed": passed, "output": [line[:200] for line in lines[-1 if passed else -30 :]]}


def part(name, level, limit):
    """One of this file's own parts. It prints a line of JSON for each result as it comes."""
    passed, lines = run(["-m", "benchmarks.gpu_check", name], level, limit)
    result = {"passed": passed}
    for line in lines:
        result |= json.loads(line) if line.startswith("{") else {}
    return result if passed else result | {"error": lines[-1][:300] if lines else "no output"}


def burgers():
    problem, exact, _ = problems.get("burgers")
    options = {"derivatives": "forward-over-reverse", "max_seconds": 35, "progress": False}
    solution = mp.solve(problem, device="gpu", **options)
    error = solution.error(exact)["u"]
    yield {"error": error, "steps": len(solution.history["step"]), "stop": solution.stop_reason}
    if not error < 1e-3:
        raise AssertionError(f"Burgers has a relative error of {error:.1e}")


def timings(ways_of):
    for workload in WORKLOADS:
        (expected, _), *_ = workloads.minipinn_steps(workload).values()
        milliseconds = []
        for name, (first, step) in ways_of(workload).items():
            workloads.require_agreement(workload, name, expected, first)
            milliseconds.append(time_one(step))
        yield {str(workload): round(min(milliseconds), 4)}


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
    """Run every part, keeping the record up to date. Returns whether all of ours passed."""
    record = {"machine": machine, "tests": {}, "burgers": {}, "milliseconds a step": {}}
    path = folder / f"gpu-{re.sub('[^a-z0-9]+', '-', machine['card'].lower()).strip('-')}.json"

    def keep(section, name, result):
        record[section][name] = result
        path.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        print(f"{section}, {name}: {result}", flush=True)

    solve = lambda level: part("burgers", level, LIMITS["burgers"])
    for section, job, names in [("tests", tests, [*LEVELS, "backend"]), ("burgers", solve, LEVELS)]:
        with ThreadPoolExecutor(len(names)) as pool:
            for name, result in zip(names, pool.map(job, names), strict=True):
                keep(section, name, result)
    for level in LEVELS:
        keep("milliseconds a step", level, part("gpu", level, LIMITS["ours"]))
    keep("milliseconds a step", "numpy", part("numpy", "kernels", LIMITS["ours"]))
    for peer in ("jax", "torch"):
        found = importlib.util.find_spec(peer)
        keep(
            "milliseconds a step",
            peer,
            part(peer, "kernels", LIMITS["peer"]) if found else "absent",
        )
    print(f"Wrote {path}")
    ours = [*record["tests"].values(), *record["burgers"].values()]
    ours += [record["milliseconds a step"][level] for level in LEVELS]
    return all(result["passed"] for result in ours)


def main(arguments):
    if arguments:
        for result in PARTS[arguments[0]]():
            print(json.dumps(result), flush=True)
        return 0
    os.environ["MINIPINN_GPU"] = "kernels"
    try:
        machine = describe_hardware("gpu")
    except RuntimeError as error:
        return f"gpu-check: {error}"
    return 0 if check(machine, ROOT / "benchmarks" / "records") else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
