"""`minipinn fit`: regression from a CSV file, to a model that `minipinn predict` reads."""

import argparse
from pathlib import Path
from typing import Any

from minipinn.cli import results
from minipinn.cli.training import add_training_flags, train_and_write
from minipinn.nn import MLP
from minipinn.pinn import Solution, fit
from minipinn.tables import read_csv
from minipinn.tables.cells import parse_heading


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "fit",
        help="fit some columns of a CSV file as functions of the others",
        description="Train a network on the rows, in their own units, and write the model, its "
        "history and figures. Ctrl-C stops training early and still writes everything.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("data", type=Path, help="a CSV file")
    names: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "NAME"}
    add("--fields", required=True, help="the columns to fit", **names)
    add("--inputs", help="the columns to fit them to (default: all other numeric ones)", **names)
    add(
        "--width",
        type=int,
        default=MLP.width,
        metavar="N",
        help="neurons in each layer (default: %(default)s)",
    )
    add(
        "--depth",
        type=int,
        default=MLP.depth,
        metavar="N",
        help="hidden layers (default: %(default)s)",
    )
    add(
        "--holdout",
        type=float,
        default=0.1,
        metavar="SHARE",
        help="the share of the rows that judges the fit (default: %(default)s)",
    )
    add_training_flags(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    columns, net = read_csv(args.data), MLP(args.width, args.depth)
    folder = args.output or Path("output", args.data.stem)
    if args.data.resolve() in [(folder / name).resolve() for name in results.FILES]:
        raise ValueError(f"the results would overwrite {args.data}; choose another --output")
    fields, inputs = (names and _split(names, columns) for names in (args.fields, args.inputs))

    def train(**options: Any) -> Solution:
        model = fit(columns, fields, inputs=inputs, holdout=args.holdout, **options)
        print(f"Inputs: {', '.join(model._domain.coordinates)}")
        if not inputs and (text := getattr(columns, "text", None)):
            print(f"Left out, as text: {', '.join(text)}")
        return model

    return train_and_write(train, None, {"net": net}, folder, args)


def _split(names: list[str], columns: dict[str, Any]) -> list[str]:
    """`--fields u,v` means the same as `--fields u v`, and "T [K]" the same as T."""
    parts = []
    for name in names:
        bare, component = parse_heading(name)
        parts += [bare] if bare in columns and component is None else name.split(",")
    return [part.strip() for part in parts if part]
