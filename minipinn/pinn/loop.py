"""The training loop: when to go on, when to try again, and when to stop."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np

from minipinn.errors import warn
from minipinn.pinn.checkpoint import Checkpoint
from minipinn.pinn.formulas import Formulas
from minipinn.pinn.history import History
from minipinn.pinn.outcome import Outcome
from minipinn.pinn.progress import Bar, Progress
from minipinn.pinn.solution import Solution
from minipinn.pinn.starts import Starts
from minipinn.pinn.training import COMPLETED, Run, Trainer

INTERRUPTED = "interrupted by Ctrl-C"
CALLED_OFF = "stopped by the callback"
CHECKPOINT_SECONDS = 5.0
SAVING_SHARE = 1 / 20  # of the time, at most
# With the default optimisers, training also ends of its own accord:
SOLVED = 1e-18  # when every scaled loss on fresh points is below this,
PATIENCE = 6  # or when this many looks at them have brought no gain of a tenth.
ATTEMPTS = 4
SHORT_PATIENCE = 2  # with a start that is stuck, while a good crude solution waits to be tried


class Loop:
    def __init__(
        self,
        trainer: Trainer,
        history: History,
        starts: Starts,
        checkpoint: Checkpoint | None,
        formulas: Formulas,
    ) -> None:
        self.trainer, self.history, self.starts = trainer, history, starts
        self.checkpoint = checkpoint
        self.outcome = Outcome(trainer, history, starts.sketch, formulas)
        self._save_at = 0.0  # at once, so that a bad path costs no training

    def train(self, run: Run, *how: Any) -> Solution:
        """Advance the run until it stops, and make its solution."""
        return self.finish(*self.advance(run, *how))

    def advance(
        self,
        run: Run,
        started: float,
        max_seconds: float,
        callback: Callable[[Progress], Any] | None,
        bar: Bar,
        share: float = 1.0,
    ) -> tuple[Run, str]:
        """The run where it stops, within this share of the time that is left, and the reason."""
        now, reason = monotonic(), None
        deadline = now + share * (started + max_seconds - now)
        try:
            while not reason:
                self.save_if_due(run)
                run, reason = self._ready(run)
                if not reason and monotonic() >= deadline:
                    reason = f"out of time: reached max_seconds={max_seconds:g}"
                if reason:
                    break
                after = self.trainer.step(run)
                self.history.add(run, after)
                run = after
                progress = self.progress(run, started)
                if bar.is_due():
                    bar.show(self.fraction(run, progress, max_seconds), self._label(run), progress)
                if callback and not self.history.failure and says_stop(callback(progress)):
                    reason = CALLED_OFF
        except KeyboardInterrupt:  # a second one, from here on, goes through
            reason = INTERRUPTED
        except Exception:
            self.rescue(run)
            raise
        finally:
            done = self.progress(run, started)
            cut_short = reason in (None, INTERRUPTED)
            bar.show(
                self.fraction(run, done, max_seconds) if cut_short else 1, self._label(run), done
            )
            bar.close()
        return run, reason or ""

    def finish(self, run: Run, reason: str) -> Solution:
        history, steps = self.history, run.step
        history.fetch()
        # The history has seen the θ from which each step started, but not where the last ended.
        if run.points and not np.isfinite(self.trainer.losses(run.theta, run.points)).all():
            history.failure = history.failure or (run, run)
        if history.failure:
            fault = history.explain_failure()
            warn(f"training stopped: {fault}", RuntimeWarning)
            run, steps = history.last_finite, history.failure[0].step
            reason = reason if reason == INTERRUPTED else fault
        if run.attempt:
            reason += f", in attempt {run.attempt + 1}"
        solution = self.outcome.solution(run, reason, steps)
        if self.checkpoint:
            self.checkpoint.write(solution, run, self.history.table(run.step))
        return solution

    def _ready(self, run: Run) -> tuple[Run, str | None]:
        """The run, moved on to the next optimiser or attempt if one is due; or why it is over."""
        trainer, history = self.trainer, self.history
        may_retry = self.starts.automatic and run.attempt + 1 < ATTEMPTS
        if history.failure:
            # If a crude solution exists, then the fault lay with this start, not the problem.
            if not (may_retry and self.starts.estimate.table):
                return run, "not finite"
            run, history.failure = self._restarted(history.failure[0]), None
            return run, None
        run = trainer.at_work(run)
        reason = trainer.stage_ended(run) or (self._settled(run) if self.starts.automatic else None)
        has_ended = reason and reason != COMPLETED
        has_better = run.attempt == 0 and self.starts.imitates(attempt=1)
        if may_retry and (has_ended or (has_better and self._is_level(run, SHORT_PATIENCE))):
            judged = trainer.judged(run)
            if self.outcome.report(judged).unmet:
                return self._restarted(judged), None
        return run, reason

    def _restarted(self, run: Run) -> Run:
        """Only the count of steps, and the best so far, carry over."""
        fresh = self.trainer.start(*self.starts.theta(run.attempt + 1))
        return replace(fresh, step=run.step, best=run.best, attempt=run.attempt + 1)

    def save_if_due(self, run: Run, files: int = 1) -> None:
        """So seldom that saving keeps to its share of the time, for this many files together."""
        if self.checkpoint and (began := monotonic()) >= self._save_at:
            rows = self.history.table(run.step)
            if not self.history.failure:
                solution = self.outcome.solution(run, "still training", run.step)
                self.checkpoint.write(solution, run, rows)
            cost = files * (monotonic() - began)
            self._save_at = monotonic() + max(CHECKPOINT_SECONDS, cost / SAVING_SHARE)

    def rescue(self, run: Run) -> None:
        """Save now, because an error is about to end the run."""
        self._save_at = 0.0
        with suppress(Exception):  # the first error is the one to tell of
            self.save_if_due(run)

    def _settled(self, run: Run) -> str | None:
        if not run.best or not self._has_just_looked(run):
            return None
        losses = run.best[1][self.trainer.weights(run) > 0]
        has_penalty = any(group.is_penalty for group in self.trainer.loss.groups)
        if np.all(losses < SOLVED) and not has_penalty:
            return "converged: the residuals on fresh points are negligible"
        if self._is_level(run, PATIENCE):
            return "stagnated: the residuals on fresh points have stopped falling"
        return None

    def _has_just_looked(self, run: Run) -> bool:
        return bool(run.state) and run.step % self.trainer.judge_every(run) == 0

    def _is_level(self, run: Run, looks: int) -> bool:
        """Whether the last few looks at fresh points have brought no gain of a tenth."""
        recent, before = run.scores[-looks:], run.scores[:-looks]
        if not before or not self._has_just_looked(run):
            return False
        return min(recent) > min(before) - 0.1 * abs(min(before))

    def progress(self, run: Run, started: float) -> Progress:
        now = lambda: self.outcome.solution(replace(run, best=None), "still training", run.step)
        return Progress(run.step, monotonic() - started, self.trainer.seed, self.history, now)

    def fraction(self, run: Run, progress: Progress, max_seconds: float) -> float:
        steps = [optimizer.steps for optimizer in self.trainer.optimizers]
        taken = sum(steps[: run.stage]) + (run.state.step if run.state else 0)
        return max(taken / max(sum(steps), 1), progress.seconds / max(max_seconds, 1e-9))

    def _label(self, run: Run) -> str:
        name = type(self.trainer.optimizers[run.stage]).__name__
        return f"attempt {run.attempt + 1}, {name}" if run.attempt else name


def says_stop(answer: Any) -> bool:
    """Only True does: a callback such as `lambda p: log.write(...)` returns a number."""
    return isinstance(answer, bool | np.bool_) and bool(answer)
