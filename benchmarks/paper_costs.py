"""The time that each run of `minipinn reproduce` takes on one core: `make records`.

A run that ships with the package has its recorded time. A quick one is carried out. Any other
takes a few real steps, in a process of its own, which gives the time of a step and the most memory
in use. Runs that are already in the record are not measured again.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts its threads

import json
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import mean
from time import process_time
from unittest.mock import patch

from minipinn.optim.first_order import FirstOrder
from minipinn.papers import EXPERIMENTS, records
from minipinn.papers.costs import COSTS
from minipinn.papers.experiment import PRESETS
from minipinn.papers.hardware import describe_hardware
from minipinn.papers.runs import RunCache, Workplace

STEPS, MAX_MEGABYTES = 3, 4000


def carry_out(run):
    with tempfile.TemporaryDirectory() as folder:
        started = process_time()
        result = run.execute(Workplace(Path(folder)))
        return process_time() - started, result


def trial(run):
    times, step = [], FirstOrder.update

    def timed(*args):
        started = process_time()
        after = step(*args)
        times.append(process_time() - started)
        return after

    with patch.object(FirstOrder, "update", timed):
        overhead, result = carry_out(run.shortened(STEPS))
    assert not result["diverged"], run
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    seconds = (overhead + min(times) * run.steps) * (run.windows or 1)
    return {
        "seconds": round(seconds),
        "a step": round(min(times), 4),
        "megabytes": round(peak / 1e6),
    }


def measure(runs, preset):
    cache = RunCache(records.SHIPPED)
    if shipped := [cache.read(run)["seconds"] for run in runs if cache.has(run)]:
        return {"seconds": round(mean(shipped), 1)}
    if preset == "quick":
        return {"seconds": round(carry_out(runs[0])[0], 1)}
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(trial, runs[0]).result()


def main(names):
    kinds = {}
    for preset in PRESETS:
        for experiment in EXPERIMENTS.values():
            for run in experiment.runs(preset).values():
                kinds.setdefault(run.kind, ([], preset))[0].append(run)
    known = json.loads(COSTS.read_text(encoding="utf-8"))["runs"] if COSTS.exists() else {}
    costs = {kind: known[kind] for kind in kinds if kind in known}
    for kind, (runs, preset) in kinds.items():
        if kind not in costs and (not names or preset in names):
            costs[kind] = measure(runs, preset)
            print(preset, kind, costs[kind], flush=True)
            record = {"hardware": describe_hardware(), "runs": dict(sorted(costs.items()))}
            COSTS.write_text(records.as_text(record) + "\n", encoding="utf-8")
    return int(any(cost.get("megabytes", 0) > MAX_MEGABYTES for cost in costs.values()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
