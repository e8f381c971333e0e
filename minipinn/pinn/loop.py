"""The training loop: when to go on, to try again or to stop, and what to hand back."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np

from minipinn.engine.tree import tree_map
from minipinn.pinn.checkpoint import Checkpoint
from minipinn.pinn.conditions import Measured
from minipinn.pinn.formulas import Formulas
from minipinn.pinn.history import History
from minipinn.pinn.progress import Bar, Progress
from minipinn.pinn.report import Report, assess
from minipinn.pinn.sketch import Sketch
from minipinn.pinn.solution import Solution
from minipinn.pinn.training import COMPLETED, JUDGE_EVERY, Run, Trainer

INTERRUPTED = "interrupted by Ctrl-C"
CHECKPOINT_SECONDS = 5.0
# With the default optimisers, training also ends of its own accord:
SOLVED = 1e-18  # when every scaled loss on fresh points is below this,
PATIENCE = 6  # or when this many looks at them have brought no gain of a tenth.
ATTEMPTS = 4


class Loop:
    def __init__(
        self, trainer: Trainer, history: History, sketch: Sketch, checkpoint: Checkpoint | None
    ) -> None:
        self.trainer, self.history, self.sketch = trainer, history, sketch
        self.loss, self.model, self.checkpoint = trainer.loss, trainer.loss.model, checkpoint
        self.formulas = Formulas.of(self.model)

    def train(
        self,
        run: Run,
        restart: Callable[[int], np.ndarray] | None,
        started: float,
        max_seconds: float,
        callback: Callable[[Progress], Any] | None,
        bar: Bar,
    ) -> Solution:
        """`restart` gives θ for a later attempt. Without it, the user has set the steps."""
        trainer, reason, save_at = self.trainer, None, 0.0
        try:
            while reason is None:
                if self.checkpoint and monotonic() >= save_at:
                    began = monotonic()
                    self._save(run)
                    save_at = monotonic() + max(CHECKPOINT_SECONDS, 20 * (monotonic() - began))
                ended = trainer.stage_ended(run)
                if run.stage + 1 < len(trainer.optimizers):
                    if ended:
                        run = trainer.next_stage(run)
                        continue
                elif ended := ended or (restart and self._settled(run)) or None:
                    if restart and self._worth_another_start(run, ended):
                        run = trainer.restarted(trainer.judged(run), restart(run.attempt + 1))
                        continue
                    reason = ended
                    break
                if monotonic() - started >= max_seconds:
                    reason = f"out of time: reached max_seconds={max_seconds:g}"
                    break

                after = trainer.step(run)
                self.history.add(run, after)
                run = after
                progress = self._progress(run, started)
                if self.history.failure:
                    break
                if bar.is_due():
                    bar.show(self._fraction(run, progress, max_seconds), self._label(run), progress)
                if callback and callback(progress) in (True, np.True_):
                    reason = "stopped by the callback"
        except KeyboardInterrupt:  # a second one, from here on, goes through
            reason = INTERRUPTED
        finally:
            done = self._progress(run, started)
            fraction = (
                self._fraction(run, done, max_seconds) if reason in (None, INTERRUPTED) else 1
            )
            bar.show(fraction, self._label(run), done)
            bar.close()
        return self._finish(run, reason or "")

    def _finish(self, run: Run, reason: str) -> Solution:
        self.history.fetch()
        steps = run.step
        if self.history.failure:
            steps = self.history.failure[0].step
            run, reason = self.history.last_finite, self.history.explain_failure()
            warnings.warn(f"training stopped: {reason}", RuntimeWarning, stacklevel=4)
        if run.attempt:
            reason += f", in attempt {run.attempt + 1}"
        solution = self._solution(run, reason, steps)
        if self.checkpoint:
            self.checkpoint.write(solution, run, self.history.table(run.step))
        return solution

    def _save(self, run: Run) -> None:
        rows = self.history.table(run.step)
        if self.checkpoint and not self.history.failure:
            self.checkpoint.write(self._solution(run, "still training", run.step), run, rows)

    def _settled(self, run: Run) -> str | None:
        if run.step % JUDGE_EVERY or not run.best or not run.state:
            return None
        if run.best[1].max() < SOLVED and not any(group.is_penalty for group in self.loss.groups):
            return "converged: the residuals on fresh points are negligible"
        recent, before = run.scores[-PATIENCE:], run.scores[:-PATIENCE]
        if before and min(recent) > min(before) - 0.1 * abs(min(before)):
            return "stagnated: the residuals on fresh points have stopped falling"
        return None

    def _worth_another_start(self, run: Run, ended: str) -> bool:
        if ended == COMPLETED or run.attempt + 1 >= ATTEMPTS:
            return False
        return bool(self._report(self.trainer.judged(run)).unmet)

    def _progress(self, run: Run, started: float) -> Progress:
        now = lambda: self._solution(replace(run, best=None), "still training", run.step)
        return Progress(run.step, monotonic() - started, self.history, now)

    def _fraction(self, run: Run, progress: Progress, max_seconds: float) -> float:
        steps = [optimizer.steps for optimizer in self.trainer.optimizers]
        taken = sum(steps[: run.stage]) + (run.state.step if run.state else 0)
        return max(taken / max(sum(steps), 1), progress.seconds / max(max_seconds, 1e-9))

    def _label(self, run: Run) -> str:
        name = type(self.trainer.optimizers[run.stage]).__name__
        return f"attempt {run.attempt + 1}, {name}" if run.attempt else name

    def _report(self, run: Run) -> Report:
        assert run.best
        theta, fresh, training = run.best
        return assess(self.sketch, self.loss.names, self.loss.backend.fetch(theta), training, fresh)

    def _solution(self, run: Run, reason: str, steps: int) -> Solution:
        run = self.trainer.judged(run)
        assert run.best
        model, theta = self.model, np.array(self.loss.backend.fetch(run.best[0]))
        params = model.params(theta)
        points = {
            ", ".join(group.terms): {n: c for n, c in columns.items() if n in model.problem._kinds}
            for group, columns in zip(self.loss.groups, run.points or [], strict=False)
        }
        measurements: dict[str, list[Any]] = {}
        for term in model.problem._terms.values():
            if isinstance(term, Measured):
                for name in term.observed:
                    measurements.setdefault(name, []).append(term.measurements(name))
        return Solution(
            params=params["networks"],
            unknowns=tree_map(lambda c: c if c.ndim else float(c), model.unknowns(params)),
            history=self.history.as_dict(steps),
            stop_reason=reason,
            _domain=model.problem.domain,
            _fields=list(model.problem.fields),
            _formulas=self.formulas,
            _theta=theta,
            _scales=model.scales,
            _report=self._report(run),
            _points=points,
            _measurements=measurements,
            _rows=min(4096, 4 * min(group.rows for group in self.loss.groups)),
            _net=model.net,
        )
