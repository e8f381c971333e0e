"""`solve`: from a problem to a trained solution.

The options give a model (model.py) and its loss (loss.py). The loop (train.py) minimises that loss
with each optimiser in turn, which is one *attempt*. Every 250 steps it *validates*: it measures the
same loss on other points, which never train. The parameters that did best there are returned.

If an attempt stalls while a residual is still large, or its scales prove far out, the strategy
(auto/strategy.py) offers another from new parameters, up to four in all. A stop by the user or by
the clock ends the run. Last of all, the error is estimated, and by default corrected (estimate/).
That is also tried now and then on the way, to stop early or to change the method (auto/methods.py).
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

from minipinn.arguments import suggesting_keywords
from minipinn.backend import memory_errors_explained
from minipinn.backend.threads import threads_for
from minipinn.files import PathLike, locked
from minipinn.optim.base import Optimizer, Status
from minipinn.pinn.auto.methods import Tolerance
from minipinn.pinn.auto.strategy import GiveUp, Strategy
from minipinn.pinn.hooks import sampling, stopping, validation, weighting
from minipinn.pinn.hooks.history import History
from minipinn.pinn.hooks.progress import Bar, Progress, Watch
from minipinn.pinn.io.checkpoint import Checkpoint
from minipinn.pinn.options import Options
from minipinn.pinn.solution.solution import Solution, warn_if_doubtful
from minipinn.pinn.train import Hook, TrainState, train
from minipinn.posing import Problem

DEFAULT_REDRAW = sampling.Redraw()
RAN_ITS_COURSE = (Status.COMPLETED, Status.CONVERGED, Status.STAGNATED)


@suggesting_keywords
@memory_errors_explained()
def solve(
    problem: Problem,
    *,
    net: Any = None,
    optimizer: Optimizer | Sequence[Optimizer] | None = None,
    points: int | Mapping[str, int] | None = None,
    redraw: sampling.Redraw | None = DEFAULT_REDRAW,
    weighting: weighting.Rule | Sequence[weighting.Rule] | None = None,
    derivatives: str = "auto",
    scale: bool | str = True,
    auto: bool = True,
    keep: str = "best",
    estimate: bool = True,
    correct: bool | None = None,
    tolerance: float | None = None,
    windows: bool | None = None,
    start: Solution | None = None,
    checkpoint: PathLike | None = None,
    callback: Callable[[Progress], Any] | None = None,
    hooks: Sequence[Hook] = (),
    seed: int = 0,
    dtype: Any = "float64",
    device: str = "cpu",
    max_seconds: float | None = None,
    progress: bool = True,
) -> Solution:
    """Train networks until they meet the problem's conditions. Every option has a default.

    net          a network, or a dict with one for each field; by default a small tanh MLP
    optimizer    one, or several in turn; by default 200 steps of Adam, and then 5,000 of SSBroyden,
                 which is a quasi-Newton method
    points       the number of collocation points in the domain, with fewer on its faces, or a dict
                 by condition; by default 256 in one dimension, 1,024 in two and 2,048 above. The
                 first are drawn before step 0, from a low-discrepancy sequence
    redraw       when and how to resample them; by default every 250 steps, with half of the
                 interior points where the residual is large. None keeps the first ones
    weighting    `Causal`, to learn early times first; and `GradNorm` or `NTK`, to balance the terms
    derivatives  "forward-over-reverse", "forward", or "auto" for whichever is cheaper
    scale        whether to bring fields, unknowns and residuals to order one; "range" only
                 maps each field's observations to [−1, 1]
    auto         whether to adapt as training goes: stop early, make further attempts, double the
                 points at a resampling if they are overfitted, and weight noisy data less. With
                 False, the other options are followed exactly
    keep         the parameters that did "best" on the validation points, or the "last"
    estimate     whether to end by estimating the error, in about a fifth of `max_seconds` or 5 s
    correct      whether to subtract that error; by default, unless `net` or `optimizer` is given
    tolerance    stop once the estimated error is below this; by default 1e-7 if the answer is to
                 be corrected and has no measurements. With 0, training runs its course
    windows      whether to solve on patches in time windows; by default, if the error calls for it
    start        an earlier solution, whose parameters to start from
    checkpoint   a file to save to as training goes, and to resume from if it exists
    callback     called after each step with a `Progress`; it may return True to stop
    hooks        functions `hook(state, loss)` that return the next state, called before each step
    device       "cpu" or "gpu"; it changes neither the precision nor the random draws
    max_seconds  a limit on the time. Like Ctrl-C, it leaves a usable solution

    A solution that has `warnings` is returned all the same, with a `SolutionWarning`.

    >>> import minipinn as mp, numpy as np
    >>> time = mp.Box(t=(0, 2))
    >>> decay = mp.Problem(time, conditions={
    ...     "ode": mp.Condition(time, lambda u, t: mp.d(u, t) + u),
    ...     "initial": mp.Condition(time.face(t=0), lambda u: u - 1),
    ... })
    >>> solution = solve(decay, optimizer=mp.SSBroyden(steps=200), progress=False)
    >>> solution.error({"u": lambda t: np.exp(-t)})["u"] < 1e-5
    True
    """
    options = Options(
        problem, net, optimizer, points, redraw, weighting, derivatives, scale, auto, keep, start,
        callback, hooks, dtype, device, max_seconds, estimate, correct, tolerance, windows,
    )  # fmt: skip
    with threads_for(options.model.size), locked(checkpoint), closing(Bar(progress)) as bar:
        solver = Solver(Strategy(options), seed, checkpoint, bar)
        solver.run(options.deadline)
        solution = solver.finish()
    warn_if_doubtful(solution)
    return solution


class Solver:
    """The training of one seed. `state` is how far it has come, and has a `stop` at the end."""

    def __init__(self, strategy: Strategy, seed: int, path: PathLike | None, bar: Bar) -> None:
        self.strategy, self.options = strategy, strategy.options
        self.validate = validation.Validate(strategy.groups, seed, self.options.keep_last)
        self.checkpoint = Checkpoint(path, self.options, strategy.unscaled, seed, self.solution)
        saved = self.checkpoint.resume(strategy.evaluator.graph)
        self.state, rows = saved or (strategy.first_state(seed, self.validate), None)
        self.history = self.checkpoint.history = History(self.state, strategy.unscaled, rows)
        self.watch = Watch(self.options, self.history, bar, self.solution, self.state.step)
        self.tolerance = Tolerance(strategy, self.solution, self.validate.points)
        if self.options.model.problem.definitions:  # so that a faulty one costs no training
            strategy.evaluator.graph(self.state.scales)

    def hooks(self, optimizer: Optimizer, deadline: float) -> list[Hook]:
        """What happens before each step, in order."""
        options, validate, auto = self.options, self.validate, self.options.auto
        # A line search or a trust region compares losses, so its points and weights must hold
        # still between resamplings. Adam's need not.
        compares_losses = optimizer.needs_fixed_batch
        balance = [weighting.Balance(options.balancing, optimizer)] if options.balancing else []

        # Take stock of the step just made. The history stops the run if a loss is not finite.
        hooks: list[Hook] = [self.history, self.checkpoint]
        hooks += [] if compares_losses else balance  # Adam's weights come from the last points
        hooks.append(validation.ValidateNowAndThen(validate, optimizer))
        hooks.append(self.watch)  # shows progress, and stops if the user's callback returns True

        # Decide whether to go on. An optimiser that finds no descent stops, unless `redraw` can
        # bring new points and the validation loss has just halved.
        hooks.append(stopping.OptimizerDone(optimizer, options.redraw))  # or it is out of steps
        if auto and compares_losses:  # the validation loss is negligible, or on a plateau
            hooks.append(stopping.EarlyStop(optimizer))
        if auto:  # the strategy would rather make another attempt now
            hooks.append(GiveUp(self.strategy, optimizer, validate))
        hooks.append(stopping.TimeLimit(deadline, options.max_seconds))

        # Prepare the batch: first the collocation points, and then the weights.
        doublings = self.strategy.max_doublings
        hooks += [sampling.Resample(options.redraw, optimizer, validate, doublings), *options.hooks]
        if options.causal:  # c depends on the residuals at earlier times
            hooks.append(weighting.OrderInTime(optimizer))
        if compares_losses:
            hooks += balance or ([weighting.DownweightNoisyData(validate)] if auto else [])
        hooks.append(weighting.SetWeights(optimizer))  # which multiplies out each wₖ

        if options.tolerance or options.windows:  # now and then, stop if the error is small enough
            hooks.append(self.tolerance.until(deadline))
        return hooks

    def run(self, deadline: float) -> None:
        """Train through the optimisers, and through any further attempts, until the run is over."""
        try:
            while not self.state.stop:
                loss = self.strategy.evaluator.loss(self.state.scales)
                optimizer = self.options.optimizers[self.state.stage]
                self.move_on(train(loss, optimizer, self.hooks(optimizer, deadline), self.state))
        except KeyboardInterrupt:  # a second one, from here on, goes through
            self.interrupt()
        except Exception:
            self.rescue()
            raise

    def move_on(self, state: TrainState) -> None:
        """After a stop: the next optimiser if there is one; else another attempt; else the end."""
        assert state.stop
        stage, status = state.stage + 1, state.stop.status
        if self.tolerance.is_final:
            self.state = state
        elif status in RAN_ITS_COURSE and stage < len(self.options.optimizers):
            opt_state = self.options.optimizers[stage].init(state.theta)
            self.state = state._replace(stage=stage, opt_state=opt_state, stop=None)
        else:  # the strategy offers none after a stop by the user, a user's hook or the clock
            self.state = self.strategy.next_attempt(state, self.validate) or state

    def interrupt(self) -> None:
        if not self.state.stop:
            self.state = self.history.latest.stopped("interrupted by Ctrl-C", Status.INTERRUPTED)

    def rescue(self) -> None:
        """Save now, because an error is about to end the run."""
        with suppress(Exception):  # the first error is the one to report
            self.checkpoint.save()

    def finish(self) -> Solution:
        """The solution with its estimated error, which also goes into the checkpoint."""
        state = self.history.close(self.state, self.strategy.evaluator.loss)
        self.watch.show_last(state)
        try:
            solution = self.tolerance.final(self.solution(state), state)
        except KeyboardInterrupt:  # the training is not lost
            solution = self.solution(state.stopped("interrupted by Ctrl-C", Status.INTERRUPTED))
        self.checkpoint.save(solution)
        return solution

    def solution(self, state: TrainState) -> Solution:
        return self.strategy.evaluator.solution(state, self.validate, self.history)
