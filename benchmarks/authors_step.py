"""A step of the 8-block run of section 5.1: ours, its matrix products alone, and the authors'.

    taskset -c 0 python -m benchmarks.authors_step PATH

PATH is a checkout of their code, as for `authors_code`. Both take 2,048 interior points in float32.
Their boundary batch is four times ours, since they project each point on all four sides.
"""

import json
import os
import sys
from pathlib import Path
from time import process_time
from unittest.mock import patch

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts its threads

import jax
import numpy as np

import minipinn as mp
from benchmarks.authors_code import their_model
from benchmarks.long_runs import RUNS
from minipinn.backend import CPU
from minipinn.papers.coupled_net.posing import posed
from minipinn.papers.hardware import describe_hardware

RECORD = Path(__file__).parent / "records" / "authors-step.json"
RUN, STEPS = RUNS["code-8-blocks"], 12


def our_seconds():
    """The median step, and the time that it spends in matrix products."""
    task, marks, products = posed(RUN.problem, RUN.frequency, RUN.grid, RUN.pde_weight), [], [0.0]

    def matmul(a, b, out):
        began = process_time()
        np.matmul(a, b, out=out)
        products[0] += process_time() - began

    def mark(progress):
        marks.append((process_time(), products[0]))
        return progress.step > STEPS

    with patch.object(CPU, "matmul", matmul, create=True):
        mp.solve(task.problem, **RUN.options(task), callback=mark, progress=False)
    return np.median(np.diff(marks, axis=0), axis=0)


def their_seconds():
    model, marks = their_model(RUN), []
    batch = np.random.default_rng(0).uniform(-1, 1, (1, RUN.batch, 2)).astype("float32")
    for _ in range(STEPS + 1):
        model.state = jax.block_until_ready(model.step(model.state, batch))
        marks.append(process_time())
    return np.median(np.diff(marks))


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    names = "ours", "our matrix products", "the authors'"
    times = dict(zip(names, [*our_seconds(), their_seconds()], strict=True))
    record = {
        "machine": describe_hardware() | {"cores": 1, "jax": jax.__version__},
        "CPU milliseconds": {name: round(1e3 * seconds) for name, seconds in times.items()},
    }
    print(record)
    RECORD.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
