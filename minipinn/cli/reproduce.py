"""`minipinn reproduce`: run a paper's experiment, and write its figure and record."""

import argparse
import textwrap
from pathlib import Path
from typing import Any

from minipinn import papers
from minipinn.backend import backend_named
from minipinn.cli import results
from minipinn.cli.messages import CTRL_C, complain
from minipinn.papers import costs, records
from minipinn.papers.experiment import PRESETS, Experiment
from minipinn.papers.runs import Shelf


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
    add("--quiet", action="store_true", help="show no progress bars")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if args.list:
        print("\n".join(map(_listing, papers.EXPERIMENTS.values())))
        return 0
    chosen = list({each.id: each for name in args.ids for each in papers.select(name)}.values())
    stems = [records.stem(each, args.preset) for each in chosen]
    backend_named(args.device)  # refuse a missing GPU before making any folder
    results.prepare(args.output, [stem + suffix for stem in stems for suffix in (".json", ".png")])

    shelf = Shelf(args.output)
    needed = {run for each in chosen for run in each.runs(args.preset).values()}
    missing = {run for run in needed if not shelf.has(run)}
    plan = f"Runs: {len(needed)}, of which {len(needed) - len(missing)} are already finished."
    if missing:
        expected = costs.in_words(costs.expected_seconds(missing))
        plan += f" Expected time: about {expected} on one CPU core."
    print(plan, flush=True)
    try:
        for each, stem in zip(chosen, stems, strict=True):
            for run in each.runs(args.preset).values():
                if not shelf.has(run):
                    print(f"Running {run.name}", flush=True)
                    shelf.finish(run, args.device, not args.quiet and args.preset != "quick")
            print(_summary(records.write(each, args.preset, args.output)))
            print(f"Wrote {args.output / stem}.png and .json\n", flush=True)
    except KeyboardInterrupt:
        complain("interrupted; the same command goes on from here")
        return CTRL_C
    return 0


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
