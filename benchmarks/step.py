"""A training step beside JAX's and PyTorch's: `make bench`, or `python -m benchmarks.step CORES`.

The programs take turns, so that a change in the machine's speed reaches all of them alike. Each
peer is represented by the fastest of its forms. With --missing, rows that the record has are kept.
"""

import json
import os
import statistics
import sys
from pathlib import Path
from time import perf_counter

import minipinn as mp
from benchmarks import peers
from benchmarks.workloads import Workload, minipinn_steps, require_agreement
from minipinn.backend.threads import threads_for
from minipinn.papers.hardware import describe_hardware
from minipinn.papers.records import as_text

RECORDS = Path(__file__).parent / "records"
ROUNDS, SECONDS_A_TURN = 7, 0.1
WORKLOADS = [
    Workload(equation, net, points, dtype)
    for equation, net, points in [
        ("Burgers", mp.MLP(20, 3), 2560),
        ("Burgers", mp.MLP(64, 4), 4000),
        ("KdV", mp.MLP(128, 4), 1000),
        ("Flow", mp.MLP(64, 4), 2048),
        ("HJB", mp.MLP(64, 4), 128),
        ("Burgers", mp.CoupledNet(64, 8), 1024),
        ("Burgers", mp.CoupledNet(256, 8), 1024),
    ]
    for dtype in ("float32", "float64")
]


def path_for(cores):
    return RECORDS / f"step-{cores}-core.json"


def recorded(cores):
    path = path_for(cores)
    return json.loads(path.read_text(encoding="utf-8"))["steps"] if path.exists() else {}


def median_milliseconds(steps):
    """Of each step function, by name, over several rounds in which each has a turn."""
    times = {name: [] for name in steps}
    for _ in range(ROUNDS):
        for name, step in steps.items():
            began = perf_counter()
            float(step())  # untimed: it brings its memory back into the cache
            for _ in range(1 + int(SECONDS_A_TURN / (perf_counter() - began))):
                began = perf_counter()
                float(step())
                times[name].append(perf_counter() - began)
    return {name: round(1e3 * statistics.median(each), 2) for name, each in times.items()}


def fastest(milliseconds, peer):
    return min((name for name in milliseconds if name.startswith(peer)), key=milliseconds.get)


def measure(workload):
    ways = minipinn_steps(workload) | peers.jax_steps(workload) | peers.torch_steps(workload)
    for name, (first, _) in ways.items():
        require_agreement(workload, name, ways["minipinn"][0], first)
    size = workload.model().size

    def ours(step=ways["minipinn"][1]):
        with threads_for(size):  # as `solve` does
            return step()

    medians = median_milliseconds({name: way[1] for name, way in ways.items()} | {"minipinn": ours})
    best = min(medians[fastest(medians, peer)] for peer in ("JAX", "PyTorch"))
    return {"milliseconds": medians, "ratio": round(best / medians["minipinn"], 2)}


def confine(cores):
    """Give every library the same cores. JAX and PyTorch read these settings as they load."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(cores)
    os.environ.update(JAX_PLATFORMS="cpu", OMP_NUM_THREADS=str(cores), MKL_NUM_THREADS=str(cores))
    os.environ["XLA_FLAGS"] = f"--xla_cpu_multi_thread_eigen={str(cores > 1).lower()}"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])


def main(cores, keep):
    confine(cores)
    import jax
    import torch

    machine = describe_hardware() | {"jax": jax.__version__, "torch": torch.__version__}
    rows = recorded(cores) if keep else {}
    for workload in WORKLOADS:
        if str(workload) not in rows:
            rows[str(workload)] = row = measure(workload)
            print(f"{workload!s:55} {row['ratio']:.2f}×  {row['milliseconds']}", flush=True)
            record = {"machine": machine | {"cores": cores}, "steps": rows}
            path_for(cores).write_text(as_text(record) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(int(sys.argv[1]), keep="--missing" in sys.argv)
