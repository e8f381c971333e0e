"""Many seeds of one problem, trained as a batch.

A small network's step is mostly the overhead of calling kernels, so under `vmap` 64 networks cost
little more than one. Only the plain steps are batched. Between stretches of them, each seed's own
trainer redraws, balances and judges, exactly as it would alone.
"""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import Any, TypeAlias

import numpy as np

from minipinn.backend import CPU
from minipinn.engine import tree_map, vmap
from minipinn.pinn.loop import CALLED_OFF, INTERRUPTED, Loop, says_stop
from minipinn.pinn.loss import Loss
from minipinn.pinn.progress import Bar, Progress
from minipinn.pinn.sampling import batch_rows, is_batched
from minipinn.pinn.solution import Solution
from minipinn.pinn.training import Run, Trainer
from minipinn.regions.columns import Columns, length

TILES_AT_ONCE = 4  # for all the seeds of a batch together; beyond that, the CPU's cache is lost
STRETCH_ROWS = 2**20  # of the mini-batches that are drawn ahead


@dataclass(eq=False)
class Member:
    """One seed, and how far it has come."""

    loop: Loop
    run: Run
    is_alone: bool = False  # once it has left the batch
    reason: str | None = None  # why it has stopped


Batch: TypeAlias = list[tuple[Member, Any] | None]  # in each seat, a member and its prepared run


class Ensemble:
    def __init__(
        self,
        starts: Iterable[tuple[Loop, Run]],
        started: float,
        max_seconds: float,
        callback: Callable[[Progress], Any] | None,
        progress: bool,
    ) -> None:
        self.members = [Member(loop, run) for loop, run in starts]  # those not yet finished
        self.count, self.bar = len(self.members), Bar(progress)
        self.started, self.max_seconds, self.callback = started, max_seconds, callback
        self.steppers: dict[int, Any] = {}  # by stage
        self.pace = 1e9  # the seconds that a step of one seed takes; until measured, fear the worst

    def train(self) -> list[Solution]:
        """Together for as long as they can, and then each in turn to its end."""
        solutions = []
        try:
            self._together()
            while self.members:
                member = self._alone(self.members[0])
                solutions.append(member.loop.finish(member.run, member.reason or ""))
                del self.members[0]  # and with it any quasi-Newton matrix
                if self.bar.is_due() or not self.members:
                    self._show(member.loop.progress(member.run, self.started))
        except KeyboardInterrupt:  # a second one, from here on, goes through
            for member in self.members:
                solutions.append(member.loop.finish(member.run, member.reason or INTERRUPTED))
        except Exception:
            for member in self.members:
                member.loop.rescue(member.run)
            raise
        finally:
            self.bar.close()
        return solutions

    def _together(self) -> None:
        while (left := self.started + self.max_seconds - monotonic()) > 0:
            waiting = {n: member for n, member in enumerate(self.members) if self._waits(member)}
            if not waiting:
                return
            affordable = 1 + int(min(left / (self.pace * len(waiting)), sys.maxsize))
            for batch in _batches(waiting, self.count):
                self._advance(batch, affordable)

    def _waits(self, member: Member) -> bool:
        """Whether its next step is one for a batch."""
        if member.is_alone or member.reason:
            return False
        trainer = member.loop.trainer
        member.loop.save_if_due(member.run, self.count)
        run = member.run = trainer.at_work(member.run)
        return not (trainer.searches(run) or trainer.stage_ended(run) or run.attempt)

    def _advance(self, batch: Batch, most: int) -> None:
        """One stretch of steps. An empty seat repeats another's work, which is then dropped."""
        began, seated = monotonic(), {row: seat for row, seat in enumerate(batch) if seat}
        filled = [seat or seated[min(seated)] for seat in batch]
        trainers, runs = [member.loop.trainer for member, _ in filled], [run for _, run in filled]
        trainer, first, backend = trainers[0], runs[0], trainers[0].loss.backend
        steps = _plain_steps(trainer, first, len(batch))[: 1 if self.callback else most]
        if first.stage not in self.steppers:
            objective = vmap(partial(_objective, trainer.loss), in_axes=(0, 0, 0, None))
            self.steppers[first.stage] = trainer.optimizers[first.stage]._stepper(objective)

        stack = lambda trees: tree_map(lambda *leaves: backend.xp.stack(leaves), *trees)
        theta = stack([run.theta for run in runs])
        state = first.state._replace(memory=stack([run.state.memory for run in runs]))
        points = stack([list(map(trainer.loss.upload, run.points)) for run in runs])
        ahead, records = _drawn_ahead(trainers, steps[1:]), []
        factors = backend.put(np.array([run.factors for run in runs], theta.dtype))
        for k, step in enumerate(steps):
            for group, columns in ahead.items() if k else []:
                points[group] = {name: column[k - 1] for name, column in columns.items()}
            weights = trainer.weights(replace(first, step=step)).tolist()
            previous = theta, state
            theta, state = self.steppers[first.stage](theta, state, points, factors, weights)
            records.append(state.extra)
        table = backend.fetch(backend.xp.stack(records))

        for row, (member, run) in seated.items():
            if not np.isfinite(table[:, row]).all():
                member.is_alone = True  # its own loop will repeat the stretch, and name the fault
                continue
            last = _taken(row, replace(run, step=steps[-1]), *previous)
            if ahead:
                last = trainers[row].prepared(last)  # the last step's batch, for balancing
            member.loop.history.extend(last, table[:, row])
            member.run = trainers[row].concluded(_taken(row, last, theta, state))
            if says_stop(self._watch(member.loop.progress(member.run, self.started))):
                member.reason = CALLED_OFF
        self.pace = max(monotonic() - began, 1e-6) / (len(steps) * len(seated))

    def _alone(self, member: Member) -> Member:
        """Whatever is left to do, such as a quasi-Newton stage, in its share of the time."""
        if not member.reason:
            share = 1 / sum(not each.reason for each in self.members)
            member.run, member.reason = member.loop.advance(
                member.run, self.started, self.max_seconds, self._watch, Bar(False), share
            )
        if member.reason == INTERRUPTED:
            raise KeyboardInterrupt  # it is meant for all the seeds
        return member

    def _watch(self, progress: Progress) -> Any:
        if self.bar.is_due():
            self._show(progress)
        return self.callback and self.callback(progress)

    def _show(self, progress: Progress) -> None:
        undone = sum(1 - each.loop.fraction(each.run, progress, np.inf) for each in self.members)
        fraction = max(1 - undone / self.count, progress.seconds / max(self.max_seconds, 1e-9))
        self.bar.show(fraction, f"seed {progress.seed},", progress)


def _batches(waiting: dict[int, Member], count: int) -> list[Batch]:
    """The runs that are furthest behind, prepared, in batches that suit the cache.

    Rounding depends on a batch's size. So each seed always has the same seat in a batch of the same
    size, whoever else is there, and a run that resumes goes on exactly as it would have.
    """
    behind = min(member.run.step for member in waiting.values())
    batches: dict[Any, Batch] = {}
    for number, member in waiting.items():
        if member.run.step == behind:
            run: Any = member.loop.trainer.prepared(member.run)
            if size := _batch_size(member.loop.trainer.loss, run):
                group, row = divmod(number, size)
                key = group, run.stage, run.state.step, run.trust, run.doublings
                seats = batches.setdefault(key, [None] * min(size, count - group * size))
                seats[row] = member, run
            else:
                member.is_alone = True
    return list(batches.values())


def _batch_size(loss: Loss, run: Any) -> int:
    """How many seeds to take at once; 0 if one alone needs tiles, and so has little overhead."""
    pairs = [(g, length(columns)) for g, columns in zip(loss.groups, run.points, strict=True)]
    if any(count > group.rows for group, count in pairs):
        return 0
    tiles = TILES_AT_ONCE if loss.backend is CPU else 1  # on a GPU, a tile is all that fits
    return min(tiles * group.room // count for group, count in pairs)


def _plain_steps(trainer: Trainer, run: Any, seeds: int) -> range:
    """From the run's step up to the next one at which a trainer has something to do."""
    rows = seeds * sum(group.count for group in trainer.loss.groups if is_batched(group))
    if rows and trainer.loss.causal:  # each mini-batch must be sorted
        return range(run.step, run.step + 1)
    up_to = lambda every: (run.step // every + 1) * every
    ends = [up_to(trainer.judge_every(run)), run.step + 1 + STRETCH_ROWS // max(rows, 1)]
    ends.append(run.step + trainer.optimizers[run.stage].steps - run.state.step)
    if trainer.redraw:
        ends.append(up_to(trainer.redraw_every(run)))
    if rule := trainer.balancing:  # it acts after the first step of each of its periods
        is_due = run.balanced_at is None or run.balanced_at < up_to(rule.every) - rule.every
        ends.append(run.step + 1 if is_due else up_to(rule.every) + 1)
    return range(run.step, min(ends))


def _drawn_ahead(trainers: list[Trainer], steps: range) -> dict[int, Columns]:
    """The mini-batches, by the number of their group; a column is (steps, seeds, rows)."""
    loss, drawn = trainers[0].loss, {}
    for number, group in enumerate(loss.groups):
        if steps and is_batched(group):
            rows = np.stack([batch_rows(group, each.seed, steps) for each in trainers], axis=1)
            columns = group.region._rows(rows.ravel()).items()
            drawn[number] = loss.upload(
                {name: c.reshape(rows.shape + c.shape[1:]) for name, c in columns}
            )
    return drawn


def _objective(loss: Loss, theta: Any, points: Any, factors: Any, weights: list[Any]) -> Any:
    """One seed's. The weights are the same for all, but each has its own factors from balancing."""
    return loss.objective(theta, points, [w * f for w, f in zip(weights, factors, strict=True)])


def _taken(row: int, run: Run, theta: Any, state: Any) -> Run:
    """The run, with its own row of a batch's parameters and state."""
    theta, memory = tree_map(lambda leaf: leaf[row].copy(), (theta, state.memory))
    return replace(run, theta=theta, state=state._replace(memory=memory, loss=None, extra=None))
