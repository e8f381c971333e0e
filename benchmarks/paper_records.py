"""The papers' records that ship with the package, and their verdicts in the book: `make records`.

Only the runs that are missing are made. With --no-training, an experiment that lacks some is left
as it is.
"""

import re
import sys
from pathlib import Path

from minipinn.papers import EXPERIMENTS, records
from minipinn.papers.runs import RunCache

PAGE = Path(__file__).parent.parent / "book" / "reference" / "papers.md"
CACHE = RunCache(records.SHIPPED)


def shipped_preset(experiment):
    is_on_record = all(map(CACHE.has, experiment.runs("paper").values()))
    return "paper" if is_on_record or experiment.is_full_size("medium") else "medium"


def table(paper):
    lines = ["| ID | Claim | Verdict | Criteria met |", "|---|---|---|---|"]
    for name, experiment in EXPERIMENTS.items():
        if name.startswith(f"{paper}/") and (record := records.shipped(experiment)):
            met = f"{sum(record['criteria'].values())} of {len(record['criteria'])}"
            cells = [f"`{name.split('/')[1]}`", record["claim"], records.verdict_line(record), met]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def page():
    """The page, with each paper's table written anew between its markers."""
    text = PAGE.read_text(encoding="utf-8")
    marked = r"(<!-- verdicts of (\S+) -->\n).*?(<!-- end -->)"
    return re.sub(marked, lambda m: f"{m[1]}{table(m[2])}\n{m[3]}", text, flags=re.DOTALL)


def main(train):
    for experiment in EXPERIMENTS.values():
        runs = experiment.runs(preset := shipped_preset(experiment)).values()
        for run in runs if train else []:
            if not CACHE.has(run):
                CACHE.finish(run, progress=True)
        if all(map(CACHE.has, runs)):
            record = records.write(experiment, preset, records.SHIPPED)
            print(f"{experiment.id}: {records.verdict_line(record)}", flush=True)
    PAGE.write_text(page(), encoding="utf-8")


if __name__ == "__main__":
    main(train="--no-training" not in sys.argv)
