"""What the options of `solve` come to: a model, a loss and a trainer, which all seeds share."""

from collections.abc import Callable
from typing import Any
from zlib import crc32

import numpy as np

from minipinn.arguments import require_choice, require_positive
from minipinn.backend import backend_named
from minipinn.backend.threads import threads_for
from minipinn.engine import tree_map
from minipinn.engine.derivative import MODES
from minipinn.optim import LBFGS, Adam, SSBroyden
from minipinn.optim.base import Optimizer
from minipinn.pinn.archive import PathLike
from minipinn.pinn.checkpoint import Checkpoint
from minipinn.pinn.formulas import Formulas
from minipinn.pinn.history import History
from minipinn.pinn.loop import Loop
from minipinn.pinn.loss import Loss
from minipinn.pinn.model import Model
from minipinn.pinn.problem import Problem
from minipinn.pinn.sampling import MAX_DOUBLINGS, Redraw, point_counts
from minipinn.pinn.sketch import Sketch
from minipinn.pinn.solution import Solution
from minipinn.pinn.starts import Starts
from minipinn.pinn.training import Run, Trainer
from minipinn.pinn.weighting import Balancing, Causal
from minipinn.spelling import suggest

DENSE_PARAMETERS = 5000  # beyond this, SSBroyden's matrix costs more than it gains


class Plan:
    """Takes the keywords of `solve`, checks them, and uses those that no seed changes."""

    def __init__(
        self, problem: Problem, net: Any, optimizer: Any, points: Any, redraw: Redraw | None,
        weighting: Any, derivatives: str, scale: bool | str, keep: str, start: Solution | None,
        callback: Any, dtype: Any, device: str, max_seconds: float | None,
        batch_sizes: int = 0, **_: Any,
    ) -> None:  # fmt: skip
        if not isinstance(problem, Problem):
            raise TypeError(f"solve takes a Problem, not {problem!r:.40}")
        require_choice("derivatives", derivatives, ("auto", *MODES))
        require_choice("dtype", getattr(dtype, "__name__", str(dtype)), ("float32", "float64"))
        require_choice("keep", keep, ("best", "last"))
        if isinstance(scale, str):
            require_choice("scale", scale, ("range",))
        if max_seconds not in (None, np.inf):
            require_positive("max_seconds", max_seconds, or_zero=True)
        _require_kind("redraw", redraw or None, Redraw, "Redraw(every=250)")
        _require_kind("start", start, Solution, "an earlier solution, or load(path)")
        _require_kind("callback", callback, Callable, "a function of one argument")
        backend, scale = backend_named(device), scale if scale == "range" else bool(scale)
        causal, balancing = _weightings(problem, weighting)

        self.max_seconds = np.inf if max_seconds is None else max_seconds
        self.model = model = Model(problem, start._net if start and net is None else net, dtype)
        optimizers = _optimizers(optimizer, model, max_seconds is not None)
        # A program keeps its buffers. Each optimiser, and balancing, has one for each shape of the
        # points; and one more gives the residuals.
        shapes = (1 + batch_sizes) * (1 + MAX_DOUBLINGS if points is None else 1)
        programs = shapes * (len(optimizers) + bool(balancing)) + 1
        with threads_for(model.size):
            self.trainer = Trainer(
                Loss(model, point_counts(problem, points), derivatives, backend, causal, programs),
                optimizers,
                redraw or None,
                balancing,
                seed=0,
                allow_for_noise=scale is True,
                add_points=points is None,
                keep_last=keep == "last",
            )
            # This sets the model's scales, so it comes before anything is compiled.
            self.starts = Starts(Sketch(model), 0, scale, start, automatic=optimizer is None)
        self.formulas: Formulas | None = None
        # By these a checkpoint knows its run.
        self.options = {"dtype": model.dtype.name, "scale": scale, "points": tree_map(int, points)}
        self.options |= {"redraw": redraw or None, "weighting": (causal, balancing), "keep": keep}
        self.options |= {"start": start and crc32(start._theta.tobytes())}

    def begin(self, seed: int, checkpoint: PathLike | None) -> tuple[Loop, Run]:
        """One seed's loop, and its run: a new one, or the one in the checkpoint."""
        trainer, starts = self.trainer.with_seed(seed), self.starts.with_seed(seed)
        file = saved = None
        if checkpoint is not None:
            file = Checkpoint(checkpoint, trainer, {"seed": seed} | self.options)
            saved = file.resume()
        run, rows = saved or (trainer.start(*starts.theta(0)), None)
        if starts.warm is not None and not saved:
            run = trainer.judged(run)  # so that training never returns worse than it was given
        # Traced now, with a checkpoint's scales, so that a faulty definition shows before training.
        self.formulas = self.formulas or Formulas.of(self.model)
        return Loop(trainer, History(trainer.loss, run, rows), starts, file, self.formulas), run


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
