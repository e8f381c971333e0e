"""`solve`: from a problem and some options to a trained solution."""

from collections.abc import Callable, Mapping, Sequence
from time import monotonic
from typing import Any
from zlib import crc32

import numpy as np

from minipinn.arguments import require_choice, require_positive, require_whole
from minipinn.backend import backend_named, memory_errors_explained
from minipinn.backend.threads import threads_for
from minipinn.engine import tree_map
from minipinn.engine.derivative import MODES
from minipinn.optim import LBFGS, Adam, SSBroyden
from minipinn.optim.base import Optimizer
from minipinn.pinn.archive import PathLike
from minipinn.pinn.checkpoint import Checkpoint
from minipinn.pinn.history import History
from minipinn.pinn.loop import Loop
from minipinn.pinn.loss import Loss
from minipinn.pinn.model import Model
from minipinn.pinn.problem import Problem
from minipinn.pinn.progress import Bar, Progress
from minipinn.pinn.sampling import Redraw, point_counts
from minipinn.pinn.sketch import Sketch
from minipinn.pinn.solution import Solution
from minipinn.pinn.starts import Starts
from minipinn.pinn.training import Trainer
from minipinn.pinn.weighting import Balancing, Causal
from minipinn.spelling import suggest

DENSE_PARAMETERS = 5000  # beyond this, SSBroyden's matrix costs more than it gains
DEFAULT_REDRAW = Redraw()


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
    scale: bool = True,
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
    scale        whether to bring fields, unknowns and residuals to order one
    start        an earlier solution, whose parameters to start from
    checkpoint   a file to save to as training goes, and to resume from if it exists
    callback     called after each step with a `Progress`; it may return True to stop
    device       "cpu" or "gpu"; it changes neither the precision nor the random draws
    max_seconds  a limit on the time. Like Ctrl-C, it leaves a usable solution

    >>> import minipinn as mp
    >>> time = mp.Box(t=(0, 2))
    >>> decay = mp.Problem(time, conditions={
    ...     "ode": mp.Condition(time, lambda u, t: mp.d(u, t) + u),
    ...     "start": mp.Condition(time.face(t=0), lambda u: u - 1),
    ... })
    >>> solution = solve(decay, optimizer=mp.SSBroyden(steps=200), progress=False)
    >>> solution.error({"u": lambda t: np.exp(-t)})["u"] < 1e-5
    True
    """
    started = monotonic()
    if not isinstance(problem, Problem):
        raise TypeError(f"solve takes a Problem, not {problem!r:.40}")
    require_choice("derivatives", derivatives, ("auto", *MODES))
    require_choice("dtype", getattr(dtype, "__name__", str(dtype)), ("float32", "float64"))
    require_whole("seed", seed, least=0)
    if max_seconds not in (None, np.inf):
        require_positive("max_seconds", max_seconds, or_zero=True)
    _require_kind("redraw", redraw or None, Redraw, "Redraw(every=250)")
    _require_kind("start", start, Solution, "an earlier solution, or load(path)")
    _require_kind("callback", callback, Callable, "a function of one argument")
    backend = backend_named(device)
    causal, balancing = _weightings(problem, weighting)

    model = Model(problem, start._net if start and net is None else net, dtype)
    optimizers = _optimizers(optimizer, model, max_seconds is not None)
    with threads_for(model.size):
        loss = Loss(model, point_counts(problem, points), derivatives, backend, causal)
        trainer = Trainer(
            loss,
            optimizers,
            redraw or None,
            balancing,
            int(seed),
            allow_for_noise=bool(scale),
            add_points=points is None,
        )
        # This sets the model's scales, so it comes before anything is compiled.
        starts = Starts(Sketch(model), int(seed), scale, start, automatic=optimizer is None)
        file = saved = None
        if checkpoint is not None:
            options = {"seed": int(seed), "dtype": model.dtype.name, "scale": bool(scale)}
            options |= {"redraw": trainer.redraw, "weighting": (causal, balancing)}
            options |= {
                "points": tree_map(int, points),
                "start": start and crc32(start._theta.tobytes()),
            }
            file = Checkpoint(checkpoint, trainer, options)
            saved = file.resume()
        run, rows = saved or (trainer.start(*starts.theta(0)), None)
        if start and not saved:
            run = trainer.judged(run)  # so that training never returns worse than it was given
        loop = Loop(trainer, History(loss, run, rows), starts, file)
        limit = np.inf if max_seconds is None else max_seconds
        return loop.train(run, started, limit, callback, Bar(progress))


def _require_kind(name: str, value: Any, kind: Any, example: str) -> None:
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"{name} must be {example}, not {value!r:.40}")


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _weightings(problem: Problem, weighting: Any) -> tuple[Causal | None, Balancing | None]:
    rules = _listed(weighting)
    causal = [rule for rule in rules if isinstance(rule, Causal)]
    balancing = [rule for rule in rules if isinstance(rule, Balancing)]
    if len(causal) > 1 or len(balancing) > 1 or len(causal + balancing) < len(rules):
        raise ValueError(
            f"weighting takes Causal(...) and one of GradNorm() and NTK(), not {rules}"
        )
    scalars = [name for name, shape in problem.domain.coordinates.items() if not shape]
    if causal and (name := causal[0].coordinate) not in scalars:
        raise ValueError(f"Causal: no coordinate {name!r}. {suggest(name, scalars)}")
    return next(iter(causal), None), next(iter(balancing), None)


def _optimizers(given: Any, model: Model, timed: bool) -> list[Optimizer]:
    if given is None:
        steps = 10**9 if timed else 5000
        second = SSBroyden(steps) if model.size <= DENSE_PARAMETERS else LBFGS(steps)
        return [Adam(200, learning_rate=3e-3), second]
    optimizers = _listed(given)
    for optimizer in optimizers or [given]:
        _require_kind("optimizer", optimizer, Optimizer, "an optimiser, such as Adam(steps=1000)")
        optimizer.init(np.zeros(model.size, model.dtype))  # refuse now what would fail later
    return optimizers
