"""Section 5.1 of the CoupledNet paper with the authors' settings, on a machine that is shared.

    python -m benchmarks.long_runs train FOLDER code-4-blocks text-4-blocks
    python -m benchmarks.long_runs record FOLDER

Each run takes hours. `train` prints the step and the error as it goes, and resumes if it is given
again. On shared cores the clock overstates the cost, so a result's "seconds" are CPU seconds, and
the clock's are kept as "wall seconds".

`record` ships whichever runs have finished, with their records, costs and rows in the reference.
"""

import argparse
import re
import shutil
from pathlib import Path
from threading import Event, Thread
from time import process_time, strftime

from threadpoolctl import threadpool_limits

from benchmarks import paper_records
from minipinn.papers import costs, records
from minipinn.papers.coupled_net import published
from minipinn.papers.runs import RunCache
from minipinn.storage import archive

SECONDS_BETWEEN_REPORTS = 20
EXPERIMENTS = {each.id.split("/")[1]: each for each in published.EXPERIMENTS if "blocks" in each.id}
RUNS = {name: each.runs("paper")[published.OURS] for name, each in EXPERIMENTS.items()}


def read_looks(path):
    if not path.exists():
        return {}
    with archive.reading(path) as content:
        return content["looks"]


def train(folder, name):
    run, cache, ended = RUNS[name], RunCache(folder), Event()
    if cache.has(run):
        return
    job, workplace = cache.job(run), folder / "unfinished" / run.name
    meter = workplace / "cpu-seconds"
    spent_before = float(meter.read_text(encoding="ascii")) if meter.exists() else 0.0
    started = process_time()

    def cpu_seconds():
        return round(spent_before + process_time() - started, 1)

    def say(news):
        print(f"{strftime('%X')} {name}: {news}, {cpu_seconds():.0f} CPU seconds", flush=True)

    def report():
        reported = -1
        while not ended.wait(SECONDS_BETWEEN_REPORTS):
            meter.write_text(str(cpu_seconds()), encoding="ascii")  # so that a kill loses little
            looks = read_looks(workplace / "run-looks.npz")
            if looks and max(looks) > reported:
                reported = max(looks)
                say(f"step {reported}, error {looks[reported]['errors']:.4f}")

    reporter = Thread(target=report)
    reporter.start()
    try:
        result = job()
    finally:
        ended.set()
        reporter.join()
    cache.keep(run, result | {"seconds": cpu_seconds(), "wall seconds": result["seconds"]})
    say(f"finished, error {result['error']:.4f}")


def table():
    lines = ["| ID | Blocks | Warm-up | The authors' error | Ours | CPU minutes |"]
    lines.append("|---|---|---|---|---|---|")
    for name, run in RUNS.items():
        ours = ["Not on record", ""]
        if paper_records.CACHE.has(run):
            result = paper_records.CACHE.read(run)
            ours = [f"{result['error']:.3g}", f"{result['seconds'] / 60:.0f}"]
        theirs = EXPERIMENTS[name].paper["error"]
        cells = [f"`{name}`", str(run.depth), f"{run.warmup:,}", str(theirs), *ours]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def page():
    """The reference's page, with its verdicts and this table written anew."""
    marked = r"(<!-- errors beside the authors' -->\n).*?(<!-- end -->)"
    return re.sub(marked, lambda m: f"{m[1]}{table()}\n{m[2]}", paper_records.page(), flags=re.S)


def record(folder):
    measured = costs.measured()
    for name, run in RUNS.items():
        if RunCache(folder).has(run):
            shutil.copyfile(RunCache(folder).path(run), paper_records.CACHE.path(run))
        if paper_records.CACHE.has(run):
            made = records.write(EXPERIMENTS[name], "paper", records.SHIPPED)
            measured["runs"][run.kind] = {"seconds": made["seconds"]}
            print(f"{name}: error {made['ours']['error']}, {records.verdict_line(made)}")
        else:
            print(f"{name}: not finished")
    costs.COSTS.write_text(records.as_text(measured) + "\n", encoding="utf-8")
    paper_records.PAGE.write_text(page(), encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(dest="command", required=True)
    training, recording = commands.add_parser("train"), commands.add_parser("record")
    for command in (training, recording):
        command.add_argument("folder", type=Path)
    training.add_argument("names", nargs="+", choices=RUNS)
    args = parser.parse_args()
    if args.command == "record":
        record(args.folder)
    else:
        with threadpool_limits(1):  # a second thread would spend CPU seconds waiting
            for name in args.names:
                train(args.folder, name)


if __name__ == "__main__":
    main()
