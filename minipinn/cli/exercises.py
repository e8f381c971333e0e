"""`minipinn exercises`: list, copy, check and grade the book's exercises."""

import argparse
from collections import Counter
from pathlib import Path
from textwrap import indent
from typing import Any

from tqdm import tqdm

from minipinn.arguments import require_positive
from minipinn.classroom import catalogue, handouts, hint, marks
from minipinn.classroom.checking import NOT_STARTED, fresh_seed
from minipinn.classroom.limits import Limits
from minipinn.classroom.submissions import files_in
from minipinn.cli import results
from minipinn.cli.flag_types import whole_number
from minipinn.cli.messages import FAILED, complain

FAILURES_SHOWN = 3  # in full, when a whole folder is checked


def add_to(commands: Any) -> None:
    parser = commands.add_parser("exercises", help="list, copy, check and grade the exercises")
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def action(name: str, run: Any, summary: str, epilog: str | None = None) -> Any:
        options: Any = {"help": summary, "description": summary, "allow_abbrev": False}
        command = actions.add_parser(name, epilog=epilog, **options)
        command.set_defaults(run=run)
        if name in ("list", "copy", "grade"):
            command.add_argument("--chapter", type=int, metavar="N", help="only this chapter's")
        return command.add_argument

    action("list", _list, "name each exercise, with its kind and level")
    add = action("copy", _copy, "put the exercises in a folder, without touching any file there")
    add("folder", type=Path, metavar="DIR")
    add("--notebooks", action="store_true", help="notebooks, in place of scripts")
    add = action("check", _check, "check your answers; the status is 1 until all of them pass")
    add("folder", type=Path, metavar="DIR")
    add("id", nargs="?", metavar="ID", help="only this exercise")
    add = action("hint", _hint, "show one hint")
    add("id", metavar="ID")
    add("number", nargs="?", type=int, default=1, metavar="N", help="which (default: 1)")
    warning = "This runs the students' code with your rights. It is not a security sandbox."
    add = action("grade", _grade, "mark a class, with one folder for each student", warning)
    add("folder", type=Path, metavar="CLASSDIR")
    add("--output", type=Path, default=Path("marks.csv"), metavar="FILE", help="default: marks.csv")
    add("--seed", type=whole_number(0), metavar="N", help="for the inputs (default: a new one)")
    seconds, megabytes = Limits()
    add("--seconds", type=float, default=seconds, metavar="N", help="for one answer (%(default)g)")
    memory = "for one answer, on Linux only (%(default)s)"
    add("--megabytes", type=int, default=megabytes, metavar="N", help=memory)


def _list(args: argparse.Namespace) -> int:
    for name in catalogue.ids(args.chapter):
        print(f"{name:27}{catalogue.label(name):20}{catalogue.title_and_statement(name)[0]}")
    return 0


def _copy(args: argparse.Namespace) -> int:
    catalogue.ids(args.chapter)  # refuse a wrong chapter before making any folder
    results.prepare(args.folder, [])
    written, kept = handouts.copy(args.folder, args.chapter, args.notebooks)
    print(f"Wrote {len(written)} files to {args.folder}, and left {len(kept)} as they were.")
    print(f'To check your answers: minipinn exercises check "{args.folder}"')
    return 0


def _check(args: argparse.Namespace) -> int:
    present = [name for name, paths in files_in(args.folder).items() if paths]
    if not (names := [catalogue.find(args.id)] if args.id else present):
        raise ValueError(f"{args.folder} holds no exercises; `minipinn exercises copy` makes them")
    outcomes = []
    for _, outcome in marks.marked({"": args.folder}, names, fresh_seed(), Limits()):
        outcomes.append(outcome)
        if not args.id:
            state = NOT_STARTED if outcome.cause == NOT_STARTED else outcome.result
            print(f"{outcome.exercise:27}{state}", flush=True)
    wrong = [each for each in outcomes if not each and each.cause != NOT_STARTED]
    for outcome in outcomes if args.id else wrong[:FAILURES_SHOWN]:
        print(outcome if args.id else f"\n{outcome}")
        if outcome.printed:
            print(f"  It printed:\n{indent(outcome.printed.rstrip(), '    ')}")
    if not args.id:
        print(f"\n{sum(map(bool, outcomes))} of {len(outcomes)} passed.")
        if wrong[FAILURES_SHOWN:]:
            print("To see why another fails, add its ID to this command.")
    return 0 if all(outcomes) else FAILED


def _hint(args: argparse.Namespace) -> int:
    hint(args.id, args.number)
    if args.number < len(catalogue.load(catalogue.find(args.id)).hints):
        print(f"For the next: minipinn exercises hint {args.id} {args.number + 1}")
    return 0


def _grade(args: argparse.Namespace) -> int:
    require_positive("--seconds", args.seconds)
    require_positive("--megabytes", args.megabytes)
    students, names = marks.students_in(args.folder), catalogue.ids(args.chapter)
    results.prepare(args.output.parent, [args.output.name])
    if loose := marks.loose_work(args.folder):
        complain(f"warning: not marked, because only folders count as students: {', '.join(loose)}")
    seed = fresh_seed() if args.seed is None else args.seed
    outcomes = marks.marked(students, names, seed, Limits(args.seconds, args.megabytes))
    rows = list(tqdm(outcomes, total=len(students) * len(names), unit="answer", disable=None))
    marks.write_sheet(args.output, rows)
    counts = Counter(outcome.result for _, outcome in rows)
    tally = ", ".join(f"{n} {result}" for result, n in counts.most_common())
    print(f"{len(students)} student{'s' * (len(students) > 1)}: {tally}.")
    print(f"Wrote {args.output}. To use the same inputs again, add --seed {seed}.")
    return 0
