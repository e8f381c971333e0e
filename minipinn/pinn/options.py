"""The options of `solve`, checked, and with their defaults filled in."""

from collections.abc import Callable, Mapping, Sequence
from time import monotonic
from typing import Any

import numpy as np

from minipinn.arguments import (
    as_list,
    require_choice,
    require_kind,
    require_known,
    require_positive,
)
from minipinn.backend import backend_named
from minipinn.engine.derivative import MODES
from minipinn.nn.patches import MAX_INPUTS
from minipinn.optim import LBFGS, Adam, SSBroyden
from minipinn.optim.base import Optimizer
from minipinn.optim.custom import as_optimizer
from minipinn.pinn.causal import Causal
from minipinn.pinn.hooks.sampling import Redraw, point_counts
from minipinn.pinn.hooks.weighting import Balancing
from minipinn.pinn.model import Model
from minipinn.pinn.solution.solution import Solution
from minipinn.pinn.train import Hook
from minipinn.posing import Problem
from minipinn.regions.placement import warn_if_unresolved

MAX_DENSE_PARAMETERS = 5000  # beyond this, SSBroyden's matrix costs more than it gains
TOLERANCE = 1e-7  # by default, on the estimated relative error


class Options:
    """Those that all the seeds of a run share. Each sets its own thing, and nothing else."""

    def __init__(
        self, problem: Problem, net: Any, optimizer: Any, points: int | Mapping[str, int] | None,
        redraw: Redraw | None, weighting: Any, derivatives: str, scale: bool | str, auto: bool,
        keep: str, start: Solution | None, callback: Callable[..., Any] | None,
        hooks: Sequence[Hook], dtype: Any, device: str, max_seconds: float | None,
        estimate: bool, correct: bool | None, tolerance: float | None, windows: bool | None,
    ) -> None:  # fmt: skip
        self.started = monotonic()
        if not isinstance(problem, Problem):
            raise TypeError(f"solve takes a Problem, not {problem!r:.40}")
        require_choice("derivatives", derivatives, ("auto", *MODES))
        require_choice("dtype", getattr(dtype, "__name__", str(dtype)), ("float32", "float64"))
        require_choice("keep", keep, ("best", "last"))
        if isinstance(scale, str):
            require_choice("scale", scale, ("range",))
        if max_seconds not in (None, np.inf):
            require_positive("max_seconds", max_seconds, or_zero=True)
        require_kind("redraw", redraw or None, Redraw, "Redraw(every=250)")
        require_kind("start", start, Solution, "an earlier solution, or load(path)")
        require_kind("callback", callback, Callable, "a function of one argument")
        if tolerance is not None:
            require_positive("tolerance", tolerance, or_zero=True)
        flags = {"auto": auto, "estimate": estimate, "correct": correct, "windows": windows}
        for name, flag in flags.items():
            require_kind(name, flag, bool | np.bool_, "True or False")
        for hook in as_list(hooks):
            require_kind("each hook", hook, Callable, "a function of the state and the loss")
        problem._prepare()
        problem = problem._with_rows_held_out() if auto else problem

        self.points, self.counts = points, point_counts(problem, points)
        self.causal, self.balancing = _weightings(problem, weighting)
        self.derivatives, self.backend = derivatives, backend_named(device)
        self.scale, self.auto = scale if scale == "range" else bool(scale), bool(auto)
        self.redraw, self.keep_last, self.start = redraw or None, keep == "last", start
        self.callback, self.hooks = callback, as_list(hooks)
        self.max_seconds = np.inf if max_seconds is None else max_seconds
        self.net = start._net if start and net is None else net
        self.model = Model.of(problem, self.net, dtype)
        is_unnamed = self.net is None and optimizer is None
        self.correct = bool(windows or is_unnamed) if correct is None else correct
        self.why_no_estimate = (
            _why_no_estimate(problem) if estimate or correct or windows else "estimate=False"
        )
        if (tolerance or windows) and self.why_no_estimate:
            raise ValueError(f"tolerance and windows need an estimate, but {self.why_no_estimate}")
        if windows and not self.correct:
            raise ValueError("windows=True solves on patches, which correct=False forbids")
        # Noise would decide the error, and a false minimum could pass for noise.
        has_data = any(term.is_measured for term in problem._terms.values())
        is_sought = windows or (auto and self.correct and not (has_data or self.why_no_estimate))
        usual = max(TOLERANCE, 100 * float(np.finfo(self.model.dtype).eps)) if is_sought else 0.0
        self.tolerance = usual if tolerance is None else tolerance
        self.must_reach, self.windows = bool(tolerance), windows
        self.estimate_seconds = min(self.max_seconds / 5, 30) if self.max_seconds < np.inf else 5
        self.end = self.started + self.max_seconds  # `deadline` is that of the training alone
        self.deadline = self.end - (0 if self.why_no_estimate else self.estimate_seconds)
        self.optimizers = _optimizers(optimizer, self.model, max_seconds is not None)
        # Adam would only disturb a θ that is near a solution. But a user's own optimisers all run.
        self.stage_near_a_solution = 1 if optimizer is None else 0
        for region in {
            problem.domain,
            *(field.region for field in problem._solved.fields.values()),
        }:
            warn_if_unresolved(region, self.model.dtype)


def _why_no_estimate(problem: Problem) -> str | None:
    if not any(term.is_exact and term.weight != 0 for term in problem._terms.values()):
        return "there is no equation to test the solution against"
    if not all(term.is_squared for term in problem._terms.values()):
        return "a Penalty is not an equation that can be linearised"
    if (count := problem.domain.dimension) > MAX_INPUTS:
        return f"patches cover at most {MAX_INPUTS} coordinates, and this has {count}"
    return None


def _weightings(problem: Problem, weighting: Any) -> tuple[Causal | None, Balancing | None]:
    rules = as_list(weighting)
    causal = [rule for rule in rules if isinstance(rule, Causal)]
    balancing = [rule for rule in rules if isinstance(rule, Balancing)]
    if len(causal) > 1 or len(balancing) > 1 or len(causal + balancing) < len(rules):
        raise ValueError(f"weighting takes Causal(...) and one of GradNorm and NTK, not {rules}")
    scalars = [name for name, shape in problem.domain.coordinates.items() if not shape]
    require_known("Causal: no coordinate", [rule.coordinate for rule in causal], scalars)
    return next(iter(causal), None), next(iter(balancing), None)


def _optimizers(given: Any, model: Model, is_timed: bool) -> list[Optimizer]:
    if given is None:
        steps = 10**9 if is_timed else 5000
        second = SSBroyden(steps) if model.size <= MAX_DENSE_PARAMETERS else LBFGS(steps)
        return [Adam(200, learning_rate=3e-3), second]
    optimizers = [as_optimizer(each) for each in as_list(given) or [given]]
    for optimizer in optimizers:
        optimizer.init(np.zeros(model.size, model.dtype))  # refuse now what would fail later
    return optimizers
