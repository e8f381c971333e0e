"""The wait for the first step, the cost of more points, and the share of matrix products."""

import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path
from statistics import median
from time import perf_counter
from unittest.mock import patch

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts its threads

import numpy as np

import minipinn as mp
from benchmarks.step import median_milliseconds
from benchmarks.workloads import Workload, minipinn_steps
from minipinn.backend import CPU
from minipinn.papers.hardware import describe_hardware

RECORD = Path(__file__).parent / "records" / "scaling.json"
ONE_STEP = """
import os, numpy as np, minipinn as mp
from minipinn import d
rod, nu = mp.Box(x=(-1, 1), t=(0, 1)), 0.01 / np.pi
problem = mp.Problem(rod, conditions=dict(
    pde=mp.Condition(rod, lambda u, x, t: d(u, t) + u * d(u, x) - nu * d(u, x, 2)),
    initial=mp.Condition(rod.face(t=0), lambda u, x: u + np.sin(np.pi * x), weight=10),
    boundary=mp.Condition(rod.boundary("x"), lambda u: u),
))
mp.solve(problem, net={net}, progress=False, callback=lambda _: os._exit(0))
"""


def seconds_to_first_step(net):
    """From starting Python, with every other default of `solve`; the median of five."""
    times = []
    for _ in range(5):
        began = perf_counter()
        subprocess.run([sys.executable, "-c", ONE_STEP.format(net=net)], check=True)
        times.append(perf_counter() - began)
    return round(median(times), 2)


def ten_times_the_points(workload):
    """The factors by which a step's time grows, and the most memory in use, set-up included."""
    steps, peaks = {}, []
    for each in (workload, workload._replace(points=10 * workload.points)):
        tracemalloc.start()
        steps[each.points] = minipinn_steps(each)["minipinn"][1]
        steps[each.points]()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    few, many = median_milliseconds(steps).values()
    return {"time": round(many / few, 1), "memory": round(peaks[1] / peaks[0], 1)}


def share_of_products(workload):
    spent = []

    def matmul(a, b, out):
        began = perf_counter()
        np.matmul(a, b, out=out)
        spent.append(perf_counter() - began)

    with patch.object(CPU, "matmul", matmul, create=True):
        step = minipinn_steps(workload)["minipinn"][1]
        step()
    spent.clear()
    began = perf_counter()
    for _ in range(10):
        step()
    return round(sum(spent) / (perf_counter() - began), 2)


def main():
    grown = Workload("Burgers", mp.MLP(64, 4), 4000, "float64")
    wide = [
        Workload("Burgers", net, 1024, "float32") for net in (mp.MLP(256, 4), mp.CoupledNet(256, 8))
    ]
    record = {
        "machine": describe_hardware() | {"cores": 1},
        "seconds to the first step": {
            "the default network": seconds_to_first_step("None"),
            "CoupledNet 32×64": seconds_to_first_step("mp.CoupledNet(64, 32)"),
        },
        "ten times the points": {str(grown): ten_times_the_points(grown)},
        "share of matrix products": {str(each): share_of_products(each) for each in wide},
    }
    print(record)
    RECORD.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
