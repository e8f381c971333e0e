"""What `solve` and `fit` share: their flags, and the way from training to a folder of results."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from minipinn.cli import results
from minipinn.cli.flag_types import seconds, whole_number
from minipinn.cli.messages import CTRL_C, FAILED
from minipinn.optim.base import Status
from minipinn.pinn import Solution

# The flags that go straight to solve.
OPTIONS = ("max_seconds", "seed", "derivatives", "device", "checkpoint")


def add_training_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--max-seconds", type=seconds, metavar="N", help="stop training after N seconds")
    add("--output", type=Path, metavar="DIR", help="where to write (default: output/NAME)")
    add("--seed", type=whole_number(0), metavar="N", help="for the first parameters and the points")
    add("--device", choices=("cpu", "gpu"), help="where to train (default: cpu)")
    add("--checkpoint", metavar="FILE", help="save here while training; resume if it exists")
    add("--quiet", action="store_true", help="show no progress bar")


def train_and_write(
    train: Callable[..., Solution], exact: Any, options: Any, folder: Path, args: argparse.Namespace
) -> int:
    """Call `train` with the options and the flags, print the report, and fill the folder."""
    flags = {key: value for key in OPTIONS if (value := vars(args).get(key)) is not None}
    options = options | flags | ({"progress": False} if args.quiet else {})
    checkpoint = options.get("checkpoint")
    if checkpoint and Path(checkpoint).resolve() == (folder / results.SOLUTION).resolve():
        raise ValueError(f"the solution would overwrite the checkpoint {checkpoint}; rename it")
    with results.prepared(folder):
        solution = train(**options)
    written = results.write_numbers(solution, folder)  # first, so that no later fault loses them
    print(solution)
    for quantity, error in ({} if exact is None else solution.error(exact)).items():
        print(f"relative L2 error of {quantity}: {error:.2e}")
    written += results.write_pictures(solution, exact, folder)
    print(f"Wrote to {folder}: {', '.join(written)}")

    if solution.status is Status.INTERRUPTED:
        return CTRL_C
    return FAILED if solution.status is Status.NOT_FINITE else 0
