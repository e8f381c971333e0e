"""The book's table and figure of a training step, from the record of one core."""

import re
from pathlib import Path

import numpy as np

from benchmarks.step import fastest, recorded
from minipinn.classroom.display import line, panel, show

BOOK = Path(__file__).parent.parent / "book"
PAGE, FIGURE = BOOK / "reference" / "benchmarks.md", BOOK / "images" / "step.png"
PEERS = ("JAX", "PyTorch")


def best_times():
    """For each workload, the milliseconds of minipinn and of each peer's fastest form."""
    rows = {name: row["milliseconds"] for name, row in recorded(1).items()}
    return {
        name: [times[fastest(times, program)] for program in ("minipinn", *PEERS)]
        for name, times in rows.items()
    }


def table():
    lines = ["| Workload | minipinn | JAX | PyTorch | Lead over the faster |", "|---" * 5 + "|"]
    leads = []
    for name, (ours, *theirs) in best_times().items():
        leads.append(min(theirs) / ours)
        times = " | ".join(f"{each:,.1f}" for each in (ours, *theirs))
        lines.append(f"| {name} | {times} | {leads[-1]:.2f}× |")
    lines.append(f"| Geometric mean | | | | {np.exp(np.mean(np.log(leads))):.2f}× |")
    return "\n".join(lines)


def page():
    text = PAGE.read_text(encoding="utf-8")
    return re.sub(r"(?s)(?<=<!-- steps -->\n).*?(?=\n<!-- end -->)", table(), text)


def draw():
    names = tuple(re.sub(r" [\d,]+ points,", "", name) for name in best_times())
    ours, *theirs = np.array([*best_times().values()]).T
    places = np.arange(len(names))
    dots = [line(t / ours, places, peer, "dots") for peer, t in zip(PEERS, theirs, strict=True)]
    level = line(1, places, "minipinn", "dashed")
    picture = show(panel("time of a step, over minipinn's", "", *dots, level, rows=names))
    picture.figure.set_size_inches(7, 4.4)
    picture.figure.axes[0].set_xlim(left=0)
    picture.figure.savefig(FIGURE, dpi=130)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
    draw()
