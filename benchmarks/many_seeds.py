"""64 seeds of the (8, 1) network as one batch, beside one after another: `make bench`.

The two take turns, and the time of each includes its set-up.
"""

import json
import os
from pathlib import Path
from time import process_time

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts its threads

import numpy as np

import minipinn as mp
from minipinn.papers.basis_collapse.tasks import curve
from minipinn.papers.hardware import describe_hardware

RECORD = Path(__file__).parent / "records" / "many-seeds.json"
SEEDS, STEPS, ROUNDS = 64, 2000, 4


def main():
    problem = mp.Problem(mp.Box(x=(-1, 1)), conditions={"data": mp.Observations(curve("sym").data)})
    options = {"net": mp.MLP(8, 1), "optimizer": mp.AdaGrad(STEPS), "points": {"data": 32}}
    options |= {"scale": "range", "progress": False}
    together = in_turn = 0.0
    for share in np.split(np.arange(SEEDS), ROUNDS):
        started = process_time()
        batch = mp.solve_many(problem, range(SEEDS), **options)
        together += (process_time() - started) / ROUNDS
        started = process_time()
        alone = [mp.solve(problem, seed=seed, **options) for seed in share]
        in_turn += process_time() - started
        for seed, solution in zip(share, alone, strict=True):
            losses = (each.history["loss"]["data"][:100] for each in (solution, batch[seed]))
            np.testing.assert_allclose(*losses, rtol=1e-9)
    record = {
        "machine": describe_hardware() | {"cores": 1},
        "workload": f"{SEEDS} seeds of MLP(8, 1), {STEPS} AdaGrad steps on batches of 32, float64",
        "CPU seconds": {"solve_many": round(together, 2), "one after another": round(in_turn, 2)},
        "ratio": round(in_turn / together, 1),
    }
    print(record)
    RECORD.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
