"""Section 5.1 of the CoupledNet paper with the authors' settings, on a machine that is shared.

    python benchmarks/long_runs.py FOLDER 4-blocks 4-blocks-text

Each run takes hours, and the same command resumes it. The step and the error are printed as it
goes. On shared cores the clock overstates the cost, so a result's "seconds" are CPU seconds, and
the clock's are kept as "wall seconds".
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts its threads

import sys
from pathlib import Path
from threading import Event, Thread
from time import process_time, strftime

from minipinn.papers.coupled_net.published import RUNS
from minipinn.papers.runs import Shelf
from minipinn.pinn import archive

SECONDS_BETWEEN_REPORTS = 20


def looks_so_far(folder, run):
    path = folder / "unfinished" / run.name / "run-looks.npz"
    if not path.exists():
        return {}
    with archive.reading(path) as content:
        return content["looks"]


def finish(folder, name):
    run, shelf, ended = RUNS[name], Shelf(folder), Event()
    job = shelf.job(run)
    meter = folder / "unfinished" / run.name / "cpu-seconds"
    spent_before = float(meter.read_text(encoding="ascii")) if meter.exists() else 0.0
    started = process_time()

    def cpu_seconds():
        return round(spent_before + process_time() - started, 1)

    def report():
        reported = -1
        while not ended.wait(SECONDS_BETWEEN_REPORTS):
            meter.write_text(str(cpu_seconds()), encoding="ascii")  # so that a kill loses little
            looks = looks_so_far(folder, run)
            if looks and (step := max(looks)) > reported:
                reported, error = step, looks[step]["errors"]
                cost = f"{cpu_seconds():.0f} CPU seconds"
                print(
                    f"{strftime('%X')} {name}: step {step}, error {error:.4f}, {cost}", flush=True
                )

    reporter = Thread(target=report)
    reporter.start()
    try:
        result = job()
    finally:
        ended.set()
        reporter.join()
    shelf.keep(run, result | {"seconds": cpu_seconds(), "wall seconds": result["seconds"]})
    print(f"{strftime('%X')} {name}: finished, error {result['error']:.4f}", flush=True)


def main(folder, names):
    for name in names:
        if not Shelf(folder).has(RUNS[name]):
            finish(folder, name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
