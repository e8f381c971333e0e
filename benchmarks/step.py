"""A training step beside JAX's, on one core: `make bench`.

The programs take turns, so that a change in the machine's speed reaches all of them alike. JAX
is represented by the fastest of its three ways to take input derivatives.
"""

import json
import os
import statistics
from pathlib import Path
from time import perf_counter

# Before NumPy and JAX start their threads.
os.environ.update(OPENBLAS_NUM_THREADS="1", JAX_PLATFORMS="cpu")
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import jax

import minipinn as mp
from benchmarks.workloads import Workload, jax_steps, minipinn_steps, require_agreement
from minipinn.papers.hardware import describe_hardware

RECORD = Path(__file__).parent / "records" / "step.json"
ROUNDS, STEPS = 10, 3
WORKLOADS = [
    Workload(equation, mp.MLP(width, depth), points, dtype)
    for equation, depth, width, points in [
        ("Burgers", 3, 20, 2560),
        ("Burgers", 4, 64, 4000),
        ("KdV", 4, 128, 1000),
    ]
    for dtype in ("float32", "float64")
]


def measure(workload):
    ways = minipinn_steps(workload) | jax_steps(workload)
    times = {name: [] for name in ways}
    for name, (first, _) in ways.items():
        require_agreement(workload, name, ways["minipinn"][0], first)
    for _ in range(ROUNDS):
        for name, (_, step) in ways.items():
            float(step())  # brings its memory back into the cache
            for _ in range(STEPS):
                began = perf_counter()
                float(step())
                times[name].append(perf_counter() - began)
    medians = {name: round(1e3 * statistics.median(each), 2) for name, each in times.items()}
    ours, *peers = medians.values()
    return {
        "workload": str(workload),
        "milliseconds": medians,
        "ratio": round(min(peers) / ours, 2),
    }


def main():
    rows = []
    for workload in WORKLOADS:
        rows.append(row := measure(workload))
        print(f"{row['workload']:45} {row['ratio']:.2f}×  {row['milliseconds']}", flush=True)
    record = {"machine": describe_hardware() | {"jax": jax.__version__, "cores": 1}, "steps": rows}
    RECORD.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
