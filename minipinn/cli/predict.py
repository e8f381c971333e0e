"""`minipinn predict`: a saved solution's values at the points of a CSV file."""

import argparse
import io
import sys
from pathlib import Path
from typing import Any

import numpy as np

from minipinn.pinn import Solution, load
from minipinn.tables import match_columns, read_csv, write_csv


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="evaluate a saved solution at the points of a CSV file",
        description="Write a CSV table of the coordinates and of every field and definition, "
        "with one row for each row of points.",
        allow_abbrev=False,
    )
    parser.add_argument("solution", type=Path, help="a saved solution, such as solution.npz")
    parser.add_argument("points", type=Path, help="a CSV file with a column for each coordinate")
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="where to write (default: standard output)"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    for source in (args.solution, args.points):
        if args.output and args.output.exists() and args.output.samefile(source):
            raise ValueError(f"--output would overwrite {source}; choose another file")
    solution = load(args.solution)
    points = _read_points(args.points, solution)
    if not args.output and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as `read_csv` expects, even on Windows
    write_csv(args.output or sys.stdout, points | _predictions(solution, points))
    return 0


def _read_points(path: Path, solution: Solution) -> dict[str, np.ndarray]:
    table, shapes, graph = read_csv(path), solution._domain.coordinates, solution._graph
    headers = match_columns(table, shapes, others=graph.values)
    points = {name: table[headers[name]] for name in shapes if name in headers}
    needs = [graph.needs([graph.values[field]]) for field in solution._fields]
    if not any(points.keys() >= set(names) for names in needs):
        missing = ", ".join(name for name in needs[0] if name not in points)
        raise ValueError(f"{path}: no column for {missing}; its columns are {', '.join(table)}")
    for name, column in points.items():
        if column.shape[1:] != (shape := shapes[name]):
            wanted = f"the columns {name}[0] to {name}[{shape[0] - 1}]" if shape else "one column"
            raise ValueError(f"{path}: {name} needs {wanted}")
    return points


def _predictions(solution: Solution, points: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    with np.errstate(invalid="ignore"):
        predictions = solution.predict(**points)
    for name, values in predictions.items():
        # NaN usually spreads by itself, but a comparison in a definition would swallow it.
        for coordinate in solution._graph.needs([solution._graph.values[name]]):
            values[np.isnan(points[coordinate]).reshape(len(values), -1).any(axis=1)] = np.nan
    return {n: v.reshape(len(v), -1) if v.ndim > 2 else v for n, v in predictions.items()}
