"""How a run of the paper is cut down to the `medium` and `quick` presets.

Every rival on a problem gets the same width, batch, steps and frequency. Depths stay as in the
paper where they can, since depth is what it is about.
"""

from dataclasses import replace
from typing import Any

from minipinn.papers.coupled_net.training import Training

# Each takes CoupledNet two to four minutes. A `frequency` was lowered only where a trial of the cut
# CoupledNet, on another seed, resolved nothing; a plain MLP runs there too, as a control.
MEDIUM: dict[str, dict[str, Any]] = {
    "fast-ode": {"steps": 8000, "batch": 128, "width": 32, "frequency": 0.5},
    "high-frequency": {"steps": 8000, "batch": 256, "frequency": 0.25, "grid": 256},
    "high-range": {"steps": 6000, "batch": 256, "frequency": 0.25, "grid": 256},
    "advection": {"steps": 12_000, "batch": 128, "frequency": 0.1875},
    "allen-cahn": {"steps": 7000, "batch": 256},
    "burgers": {"steps": 16_000, "batch": 256},
    "kdv": {"steps": 8000, "batch": 128, "frequency": 0.5},
    "gray-scott": {"steps": 2500, "batch": 128, "frequency": 0.125, "windows": 2, "grid": 64},
    "hjb": {"steps": 2000, "batch": 32, "width": 32},
}
MEDIUM_DEEPEST = {"kdv": 9}  # a third derivative through 32 blocks would leave too few steps
MAX_DECAYS = 25  # the paper's longer schedules would spend most of a short run standing still


def sized(run: Training, preset: str) -> Training:
    if preset == "paper":
        return run
    cut: dict[str, Any]
    if preset == "medium":
        cut = {"width": 64, "pixels": min(run.pixels, 128)} | MEDIUM[run.problem]
        cut["depth"] = min(run.depth, MEDIUM_DEEPEST.get(run.problem, run.depth))
        if run.periodic and run.periodic[0]:  # the embedding of time slows down with the problem
            cut["periodic"] = (run.periodic[0] * cut["frequency"], *run.periodic[1:])
    else:
        cut = {
            "width": 16,
            "steps": 100,
            "batch": 32,
            "grid": min(run.grid, 32 if run.windows else 128),
            "pixels": min(run.pixels, 64),
        }
        cut |= {"depth": _shallow(run), "looks": min(run.looks, 4), "windows": run.windows and 2}
    steps = cut["steps"]
    return replace(
        run,
        **cut,
        whole_grid=False,
        decay_every=max(steps * run.decay_every // run.steps, steps // MAX_DECAYS),
        warmup=steps * run.warmup // run.steps,
        balance_every=max(steps // 50, 50) if run.balancing else run.balance_every,
    )


def _shallow(run: Training) -> int:
    """One or two blocks, or up to four layers, so that the deeper of two rivals stays deeper."""
    if run.net == "PirateNet":
        return 3 * (run.depth // 9 or 1)
    return 1 if run.problem == "kdv" else min(1 + run.depth // 16, 4)
