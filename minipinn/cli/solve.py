"""`minipinn solve`: train on a built-in problem or the user's own, and write the results."""

import argparse
from pathlib import Path
from typing import Any

from minipinn import problems
from minipinn.cli import problem_file
from minipinn.cli.training import add_training_flags, train_and_write
from minipinn.engine.derivative import MODES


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


def run(args: argparse.Namespace) -> int:
    if args.list:
        width = max(map(len, problems.NAMES))
        for name, description in problems.NAMES.items():
            print(f"{name:{width}}  {description}")
        return 0
    path = Path(args.problem)
    if args.problem not in problems.NAMES and Path(f"{path}.py").is_file():
        path = Path(f"{path}.py")
    if path.suffix or path.parent != Path():
        with problem_file.running(path) as (problem, exact, options):
            return _solve(path.stem, problems.Example(problem, exact, options), args)
    return _solve(args.problem, problems.get(args.problem), args)


def _solve(name: str, example: problems.Example, args: argparse.Namespace) -> int:
    folder = args.output or Path("output", name)
    return train_and_write(example.solve, example.exact, example.options, folder, args)
