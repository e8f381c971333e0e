"""`minipinn reproduce`: run a paper's experiment, and write its figure and record."""

import argparse
import textwrap
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from minipinn import papers
from minipinn.backend import backend_named
from minipinn.cli import results
from minipinn.cli.flag_types import whole_number
from minipinn.cli.messages import CTRL_C, FAILED, complain
from minipinn.errors import explain
from minipinn.papers import costs, records
from minipinn.papers.experiment import PRESETS, Experiment
from minipinn.papers.runs import Run, RunCache
from minipinn.parallel.workers import workers

Endings = Generator[tuple[Run, str | None], None, None]  # each run, and what went wrong with it


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "reproduce",
        help="run a figure or table of one of the two papers",
        description="Run an experiment, and write its figure and a JSON record with the verdict. "
        "Finished runs are kept and an interrupted one resumes, so a rerun does only what is "
        "missing.",
        epilog="quick only shows that everything runs; medium takes a few minutes a run; paper is "
        "the paper's own settings.",
        allow_abbrev=False,
    )
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "ids", nargs="*", default=[], metavar="ID", help="such as coupled-net/fig2, or coupled-net"
    )
    what.add_argument("--list", action="store_true", help="give each ID, its claim and its cost")
    add = parser.add_argument
    add("--preset", choices=PRESETS, default="quick", help="the size (default: quick)")
    add(
        "--output",
        type=Path,
        default=Path("output", "reproduce"),
        metavar="DIR",
        help="where to write (default: %(default)s)",
    )
    add("--device", choices=("cpu", "gpu"), default="cpu", help="where to train (default: cpu)")
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", type=whole_number(1), metavar="N", help="make N runs at once, a core each"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="send the runs to a Dask cluster")
    add("--quiet", action="store_true", help="show no progress bars")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if args.list:
        print("\n".join(map(_listing, papers.EXPERIMENTS.values())))
        return 0
    chosen = list({each.id: each for name in args.ids for each in papers.select(name)}.values())
    stems = [records.stem(each, args.preset) for each in chosen]
    if args.scheduler is None:
        backend_named(args.device)  # refuse a missing GPU before making any folder
    results.prepare(args.output, [stem + suffix for stem in stems for suffix in (".json", ".png")])

    cache = RunCache(args.output)
    needed = dict.fromkeys(run for each in chosen for run in each.runs(args.preset).values())
    missing = [run for run in needed if not cache.has(run)]
    plan = f"Runs: {len(needed)}, of which {len(needed) - len(missing)} are already finished."
    if missing:
        expected = costs.in_words(costs.expected_seconds(missing))
        plan += f" Expected time: about {expected} on one CPU core."
    print(plan, flush=True)
    unwritten = dict(zip(stems, chosen, strict=True))

    def write_what_is_complete() -> None:
        for stem, each in list(unwritten.items()):
            if all(map(cache.has, each.runs(args.preset).values())):
                print(_summary(records.write(unwritten.pop(stem), args.preset, args.output)))
                print(f"Wrote {args.output / stem}.png and .json\n", flush=True)

    make = _one_by_one if (args.jobs, args.scheduler) == (None, None) else _on_workers
    try:
        write_what_is_complete()
        with closing(make(missing, cache, args)) as ended:
            for run, fault in ended:
                if fault:
                    complain(f"{run.name} failed: {fault}")
                write_what_is_complete()
    except KeyboardInterrupt:
        complain("interrupted; the same command goes on from here")
        return CTRL_C
    if unwritten:
        complain(
            f"not written: {', '.join(unwritten)}; the same command tries the failed runs again"
        )
    return FAILED if unwritten else 0


def _one_by_one(runs: list[Run], cache: RunCache, args: argparse.Namespace) -> Endings:
    for run in runs:
        print(f"Running {run.name}", flush=True)
        try:
            cache.finish(run, args.device, not args.quiet and args.preset != "quick")
        except Exception as error:
            yield run, explain(error)
        else:
            yield run, None


def _on_workers(runs: list[Run], cache: RunCache, args: argparse.Namespace) -> Endings:
    with (
        workers(args.jobs, args.scheduler) as executor,
        closing(cache.fill({run: cache.job(run, args.device) for run in runs}, executor)) as ended,
    ):
        for run, fault in ended:
            if not fault:
                print(f"Finished {run.name}", flush=True)
            yield run, fault


def _listing(experiment: Experiment) -> str:
    times = [costs.in_words(costs.expected_seconds(experiment.runs(p).values())) for p in PRESETS]
    lines = [experiment.id, *textwrap.wrap(experiment.claim, 96)]
    lines.append("cost on one core: " + ", ".join(map(" ".join, zip(PRESETS, times, strict=True))))
    if record := records.shipped(experiment):
        lines.append(f"our record, at {record['preset']}: {records.verdict_line(record)}")
    return "\n    ".join(lines)


def _summary(record: dict[str, Any]) -> str:
    lines = [f"{record['id']}: {record['claim']}"]
    lines += [f"{'yes' if ok else 'no ':3}  {text}" for text, ok in record["criteria"].items()]
    lines += [
        f"{side}: {records.as_text(record[side], '  ')}"
        for side in ("paper", "ours")
        if record[side]
    ]
    return "\n  ".join([*lines, f"verdict: {records.verdict_line(record)}"])
