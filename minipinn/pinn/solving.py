"""`solve` and `solve_many`: from a problem and some options to trained solutions."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from inspect import signature
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Any

from minipinn.arguments import require_known, require_whole, require_within, suggesting_keywords
from minipinn.backend import memory_errors_explained
from minipinn.backend.threads import threads_for
from minipinn.optim.base import Optimizer
from minipinn.pinn.archive import PathLike
from minipinn.pinn.ensemble import Ensemble
from minipinn.pinn.plan import Plan
from minipinn.pinn.problem import Problem
from minipinn.pinn.progress import Bar, Progress
from minipinn.pinn.sampling import Redraw
from minipinn.pinn.solution import Solution
from minipinn.pinn.weighting import Balancing, Causal

DEFAULT_REDRAW = Redraw()
MAX_SEEDS = 10_000


@suggesting_keywords
@memory_errors_explained()
def solve(
    problem: Problem,
    *,
    net: Any = None,
    optimizer: Optimizer | Sequence[Optimizer] | None = None,
    points: int | Mapping[str, int] | None = None,
    redraw: Redraw | None = DEFAULT_REDRAW,
    weighting: Causal | Balancing | Sequence[Causal | Balancing] | None = None,
    derivatives: str = "auto",
    scale: bool | str = True,
    keep: str = "best",
    start: Solution | None = None,
    checkpoint: PathLike | None = None,
    callback: Callable[[Progress], Any] | None = None,
    seed: int = 0,
    dtype: Any = "float64",
    device: str = "cpu",
    max_seconds: float | None = None,
    progress: bool = True,
) -> Solution:
    """Train networks until they meet the problem's conditions. Every option has a default.

    net          a network, or a dict with one for each field; by default a small tanh MLP
    optimizer    one, or several in turn. By default Adam and then SSBroyden, until progress
                 ends or time is up, and from another start if they stall far from a solution
    points       in the domain, with fewer on its faces; or a dict by condition
    redraw       when to draw new points; None keeps the first ones
    weighting    `Causal`, and one of `GradNorm` and `NTK`
    derivatives  "forward-over-reverse", "forward", or "auto" for whichever is cheaper
    scale        whether to bring fields, unknowns and residuals to order one; "range" only
                 maps each field's observations to [−1, 1]
    keep         the parameters that did "best" on fresh points, or the "last"
    start        an earlier solution, whose parameters to start from
    checkpoint   a file to save to as training goes, and to resume from if it exists
    callback     called after each step with a `Progress`; it may return True to stop
    device       "cpu" or "gpu"; it changes neither the precision nor the random draws
    max_seconds  a limit on the time. Like Ctrl-C, it leaves a usable solution

    >>> import minipinn as mp, numpy as np
    >>> time = mp.Box(t=(0, 2))
    >>> decay = mp.Problem(time, conditions={
    ...     "ode": mp.Condition(time, lambda u, t: mp.d(u, t) + u),
    ...     "start": mp.Condition(time.face(t=0), lambda u: u - 1),
    ... })
    >>> solution = solve(decay, optimizer=mp.SSBroyden(steps=200), progress=False)
    >>> solution.error({"u": lambda t: np.exp(-t)})["u"] < 1e-5
    True
    """
    options, started = dict(locals()), monotonic()
    require_whole("seed", seed, least=0)
    plan = Plan(**options)
    with threads_for(plan.model.size):
        loop, run = plan.begin(int(seed), checkpoint)
        return loop.train(run, started, plan.max_seconds, callback, Bar(progress))


@memory_errors_explained()
def solve_many(problem: Problem, seeds: Iterable[int], **options: Any) -> list[Solution]:
    """A solution for each seed, as `solve(problem, seed=seed, **options)` would give.

    Adam and AdaGrad train small networks as one batch, which is many times faster. Other
    optimisers take the seeds in turn. `max_seconds` is for them all, and `checkpoint="run.npz"`
    gives each a file, such as run-0.npz.

    >>> import minipinn as mp
    >>> line = mp.Box(x=(0, 1))
    >>> problem = mp.Problem(line, conditions={"fit": mp.Condition(line, lambda u, x: u - x)})
    >>> options = {"net": mp.MLP(4, 1), "optimizer": mp.Adam(20), "progress": False}
    >>> len(solve_many(problem, seeds=range(8), **options))
    8
    """
    started = monotonic()
    if not isinstance(seeds, Iterable):
        raise TypeError(f"seeds must be a list of them, such as range(64), not {seeds!r:.40}")
    if "seed" in options:
        raise TypeError("solve_many takes seeds, such as seeds=range(64), in place of seed")
    seeds = seeds if isinstance(seeds, Collection) else list(islice(seeds, MAX_SEEDS + 1))
    way_out = "use sweep, which keeps its results in files"
    require_within("the seeds of solve_many", len(seeds), MAX_SEEDS, way_out)
    for seed in seeds:
        require_whole("each seed", seed, least=0)
    defaults = {name: each.default for name, each in signature(solve).parameters.items()}
    require_known("solve_many has no option", options, defaults)
    options = defaults | options | {"problem": problem}
    plan = Plan(**options, batch_sizes=2)  # full batches of seeds, and the remainder
    path = options["checkpoint"] and Path(options["checkpoint"])
    with threads_for(plan.model.size):
        starts = (plan.begin(int(s), path and path.with_stem(f"{path.stem}-{s}")) for s in seeds)
        watchers = options["callback"], options["progress"]
        return Ensemble(starts, started, plan.max_seconds, *watchers).train()
