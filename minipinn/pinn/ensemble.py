"""Many seeds of one problem, trained as a batch.

A small network's step is mostly the overhead of calling kernels, so under `vmap` 64 networks cost
little more than one. Only the plain steps are batched. Between stretches of them, each seed's own
trainer redraws, balances and judges, exactly as it would alone.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

import numpy as np

from minipinn.engine import tree_map, vmap
from minipinn.pinn.loop import CALLED_OFF, INTERRUPTED, Loop, says_stop
from minipinn.pinn.loss import Columns, Loss
from minipinn.pinn.progress import Bar, Progress
from minipinn.pinn.sampling import batch_rows, is_batched
from minipinn.pinn.solution import Solution
from minipinn.pinn.training import JUDGE_EVERY, Run
from minipinn.regions.columns import length

TILES_AT_ONCE = 4  # for all the seeds of a batch together; beyond that, the cache is lost
STRETCH_ROWS = 2**20  # of the mini-batches that are drawn ahead


class Ensemble:
    def __init__(
        self,
        members: Sequence[tuple[Loop, Run]],
        started: float,
        max_seconds: float,
        callback: Callable[[Progress], Any] | None,
    ) -> None:
        self.loops, self.runs = [loop for loop, _ in members], [run for _, run in members]
        self.started, self.max_seconds, self.callback = started, max_seconds, callback
        self.reasons: dict[int, str] = {}  # why a seed has stopped
        self.alone: set[int] = set()  # the seeds that have left the batch
        self.steppers: dict[int, Any] = {}  # by stage

    def train(self, bar: Bar) -> list[Solution]:
        try:
            while monotonic() - self.started < self.max_seconds and (batches := self._batches()):
                for batch in batches:
                    self._advance(batch)
                if bar.is_due():
                    self._show(bar, min(batches[0]))
        except KeyboardInterrupt:
            self.reasons = dict.fromkeys(range(len(self.runs)), INTERRUPTED) | self.reasons
        solutions = [self._finish(number, bar) for number in range(len(self.runs))]
        bar.close()
        return solutions

    def _batches(self) -> list[dict[int, Run]]:
        """The runs that are furthest behind, prepared, in batches that suit the cache."""
        waiting = []
        for number, loop in enumerate(self.loops):
            if number not in self.alone and number not in self.reasons:
                loop.save_if_due(self.runs[number], len(self.runs))
                run = self.runs[number] = loop.trainer.at_work(self.runs[number])
                if not (loop.trainer.searches(run) or loop.trainer.stage_ended(run) or run.attempt):
                    waiting.append(number)
        behind = min((self.runs[number].step for number in waiting), default=0)
        batches: dict[Any, dict[int, Run]] = defaultdict(dict)
        for number in waiting:
            if self.runs[number].step == behind:
                trainer = self.loops[number].trainer
                run = trainer.prepared(self.runs[number])
                if size := _batch_size(trainer.loss, run):
                    batches[run.doublings, number // size][number] = run
                else:
                    self.alone.add(number)
        return list(batches.values())

    def _advance(self, prepared: dict[int, Any]) -> None:
        """One stretch of steps."""
        batch, runs = list(prepared), list(prepared.values())
        trainers = [self.loops[number].trainer for number in batch]
        trainer, first = trainers[0], runs[0]
        backend, steps = trainer.loss.backend, self._plain_steps(batch, first)
        if first.stage not in self.steppers:
            objective = vmap(partial(_objective, trainer.loss), in_axes=(0, 0, 0, None))
            self.steppers[first.stage] = trainer.optimizers[first.stage]._stepper(objective)

        stack = lambda trees: tree_map(lambda *leaves: backend.xp.stack(leaves), *trees)
        theta = stack([run.theta for run in runs])
        state = first.state._replace(memory=stack([run.state.memory for run in runs]))
        points = stack([list(map(trainer.loss.upload, run.points)) for run in runs])
        ahead, records = self._drawn_ahead(batch, steps[1:]), []
        factors = backend.put(np.array([run.factors for run in runs], theta.dtype))
        for k, step in enumerate(steps):
            for group, columns in ahead.items() if k else []:
                points[group] = {name: column[k - 1] for name, column in columns.items()}
            weights = trainer.weights(replace(first, step=step)).tolist()
            theta, state = self.steppers[first.stage](theta, state, points, factors, weights)
            records.append(state.extra)

        table = backend.fetch(backend.xp.stack(records))
        for row, (number, run) in enumerate(zip(batch, runs, strict=True)):
            if not np.isfinite(table[:, row]).all():
                self.alone.add(number)  # its own loop will repeat the stretch, and name the fault
                continue
            own = lambda tree, row=row: tree_map(lambda leaf: leaf[row].copy(), tree)
            own_state = state._replace(memory=own(state.memory), loss=None, extra=None)
            moved = replace(run, theta=own(theta), state=own_state, step=steps[-1])
            if ahead:
                moved = trainers[row].prepared(moved)  # the last step's batch, for balancing
            loop = self.loops[number]
            loop.history.extend(self.runs[number], table[:, row])
            self.runs[number] = run = trainers[row].concluded(moved)
            if self.callback and says_stop(self.callback(loop.progress(run, self.started))):
                self.reasons[number] = CALLED_OFF

    def _plain_steps(self, batch: list[int], run: Any) -> range:
        """From the run's step up to the next one at which a trainer has something to do."""
        trainer = self.loops[batch[0]].trainer
        rows = len(batch) * sum(group.count for group in trainer.loss.groups if is_batched(group))
        if self.callback or (rows and trainer.loss.causal):
            return range(run.step, run.step + 1)
        up_to = lambda every: (run.step // every + 1) * every
        ends = [up_to(JUDGE_EVERY), run.step + 1 + STRETCH_ROWS // max(rows, 1)]
        ends.append(run.step + trainer.optimizers[run.stage].steps - run.state.step)
        if trainer.redraw:
            ends.append(up_to(trainer.redraw.every))
        if rule := trainer.balancing:  # it acts after the first step of each of its periods
            is_due = run.balanced_at is None or run.balanced_at < up_to(rule.every) - rule.every
            ends.append(run.step + 1 if is_due else up_to(rule.every) + 1)
        return range(run.step, min(ends))

    def _drawn_ahead(self, batch: list[int], steps: range) -> dict[int, Columns]:
        """The mini-batches, by the number of their group; a column is (steps, seeds, rows)."""
        loss, drawn = self.loops[0].trainer.loss, {}
        for number, group in enumerate(loss.groups):
            if steps and is_batched(group):
                seeds = [self.loops[member].trainer.seed for member in batch]
                rows = np.stack([batch_rows(group, seed, steps) for seed in seeds], axis=1)
                columns = group.region._rows(rows.ravel()).items()
                drawn[number] = loss.upload(
                    {n: c.reshape(rows.shape + c.shape[1:]) for n, c in columns}
                )
        return drawn

    def _finish(self, number: int, bar: Bar) -> Solution:
        """Whatever is left to do, such as a quasi-Newton stage, the seed's own loop does."""
        loop, run = self.loops[number], self.runs[number]
        if number in self.reasons:
            return loop.finish(run, self.reasons[number])
        left = max(self.max_seconds - (monotonic() - self.started), 0)
        share = left / (len(self.runs) - number)
        # The loop is told the whole limit, with a start so early that only its share remains.
        start = monotonic() - (self.max_seconds - share) if np.isfinite(left) else self.started
        solution = loop.train(run, start, self.max_seconds, self.callback, Bar(False))
        if solution.stop_reason.startswith(INTERRUPTED):
            self.reasons = dict.fromkeys(range(len(self.runs)), INTERRUPTED) | self.reasons
        if bar.is_due() or number + 1 == len(self.runs):
            done = loop.progress(replace(run, step=len(solution.history["step"])), self.started)
            bar.show((number + 1) / len(self.runs), f"seed {loop.trainer.seed},", done)
        return solution

    def _show(self, bar: Bar, number: int) -> None:
        loop, run = self.loops[number], self.runs[number]
        progress = loop.progress(run, self.started)
        label = f"{len(self.runs)} seeds; seed {loop.trainer.seed},"
        bar.show(loop.fraction(run, progress, self.max_seconds), label, progress)


def _batch_size(loss: Loss, run: Run) -> int:
    """How many seeds to take at once; 0 if one alone needs tiles, and so has little overhead."""
    pairs = [(g, length(columns)) for g, columns in zip(loss.groups, run.points or [], strict=True)]
    if any(count > group.rows for group, count in pairs):
        return 0
    return min(TILES_AT_ONCE * group.room // count for group, count in pairs)


def _objective(loss: Loss, theta: Any, points: Any, factors: Any, weights: list[Any]) -> Any:
    """One seed's. The weights are the same for all, but each has its own factors from balancing."""
    return loss.objective(theta, points, [w * f for w, f in zip(weights, factors, strict=True)])
