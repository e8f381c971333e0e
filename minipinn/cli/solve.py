"""`minipinn solve`: train on a built-in problem or the user's own, and write the results."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from minipinn import problems
from minipinn.cli import problem_file, results
from minipinn.cli.messages import CTRL_C, FAILED
from minipinn.engine.derivative import MODES
from minipinn.pinn import Solution
from minipinn.pinn.loop import INTERRUPTED

# The flags that go straight to solve.
OPTIONS = ("max_seconds", "seed", "derivatives", "device", "checkpoint")


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "solve",
        help="train on a built-in problem, or on your own",
        description="Train, print a report, and write the solution, its history and figures. "
        "Ctrl-C stops training early and still writes everything.",
        epilog="Your own file defines `problem`, and may define `exact` (as for solution.error) "
        "and `options` (keywords of minipinn.solve, which these flags override).",
        allow_abbrev=False,
    )
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("problem", nargs="?", metavar="NAME|FILE.py", help="the problem to solve")
    what.add_argument("--list", action="store_true", help="name the built-in problems")
    modes = ("auto", *MODES)
    parser.add_argument(
        "--derivatives", choices=modes, metavar="MODE", help=f"one of {', '.join(modes)}"
    )
    add_training_flags(parser)
    parser.set_defaults(run=run)


def add_training_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--max-seconds", type=_seconds, metavar="N", help="stop training after N seconds")
    add("--output", type=Path, metavar="DIR", help="where to write (default: output/NAME)")
    add(
        "--seed",
        type=whole_number,
        metavar="N",
        help="seed for the first parameters and the points",
    )
    add("--device", choices=("cpu", "gpu"), help="where to train (default: cpu)")
    add("--checkpoint", metavar="FILE", help="save here while training; resume if it exists")
    add("--quiet", action="store_true", help="show no progress bar")


def run(args: argparse.Namespace) -> int:
    if args.list:
        width = max(map(len, problems.NAMES))
        for name, description in problems.NAMES.items():
            print(f"{name:{width}}  {description}")
        return 0
    path = Path(args.problem)
    if path.suffix or path.parent != Path():
        with problem_file.running(path) as (problem, exact, options):
            return _solve(path.stem, problems.Example(problem, exact, options), args)
    return _solve(args.problem, problems.get(args.problem), args)


def _solve(name: str, example: problems.Example, args: argparse.Namespace) -> int:
    folder = args.output or Path("output", name)
    return train_and_write(example.solve, example.exact, example.options, folder, args)


def train_and_write(
    train: Callable[..., Solution], exact: Any, options: Any, folder: Path, args: argparse.Namespace
) -> int:
    """Call `train` with the options and the flags, print the report, and fill the folder."""
    flags = {key: value for key in OPTIONS if (value := vars(args).get(key)) is not None}
    options = options | flags | ({"progress": False} if args.quiet else {})
    checkpoint = options.get("checkpoint")
    if checkpoint and Path(checkpoint).resolve() == (folder / results.SOLUTION).resolve():
        raise ValueError(f"the solution would overwrite the checkpoint {checkpoint}; rename it")
    results.prepare(folder)

    solution = train(**options)
    written = results.write_numbers(solution, folder)  # first, so that no later fault loses them
    print(solution)
    for quantity, error in ({} if exact is None else solution.error(exact)).items():
        print(f"relative L2 error of {quantity}: {error:.2e}")
    written += results.write_pictures(solution, exact, folder)
    print(f"Wrote to {folder}: {', '.join(written)}")

    if solution.stop_reason.startswith(INTERRUPTED):
        return CTRL_C
    return FAILED if solution.stop_reason.startswith("not finite") else 0


def _seconds(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"needs a number, zero or more, not {text!r}")


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"needs a whole number, zero or more, not {text!r}")
    return int(text)
