"""`solve_many`: many seeds of one problem, trained as a batch.

A small network's step is mostly the overhead of calling kernels, so under `vmap` 64 networks cost
little more than one. Only stretches of steps at which no hook is due are batched. Between them,
each seed's own hooks run, exactly as they would alone.
"""

import sys
from collections.abc import Collection, Iterable
from contextlib import ExitStack, closing
from inspect import signature
from itertools import islice
from time import monotonic
from typing import Any

import numpy as np

from minipinn.arguments import require_known, require_whole, require_within
from minipinn.backend import CPU, Array, memory_errors_explained
from minipinn.backend.threads import threads_for
from minipinn.engine import tree_map, vmap
from minipinn.files import locked, numbered
from minipinn.optim.base import Status
from minipinn.optim.first_order import FirstOrder
from minipinn.optim.objective import Objective
from minipinn.pinn.api import Solver, solve
from minipinn.pinn.auto.strategy import Strategy
from minipinn.pinn.hooks.history import RECORDED
from minipinn.pinn.hooks.progress import Bar
from minipinn.pinn.hooks.sampling import mini_batches
from minipinn.pinn.hooks.validation import term_weights
from minipinn.pinn.hooks.weighting import loss_weights
from minipinn.pinn.loss import Batch, Loss, Points
from minipinn.pinn.options import Options
from minipinn.pinn.solution.solution import Solution, warn_if_doubtful
from minipinn.pinn.train import TrainState, run_hooks
from minipinn.posing import Problem
from minipinn.regions.batches import batch_rows
from minipinn.regions.columns import length

MAX_SEEDS = 10_000
MAX_LOCKS = 100  # each is an open file, of which some systems allow only 256
TILES_AT_ONCE = 4  # for all the seeds of a batch together; beyond that, the CPU's cache is lost
MAX_STRETCH_ROWS = 2**20  # of the mini-batches that are drawn ahead

Seats = list[tuple[Solver, TrainState] | None]  # each with the state that its hooks have prepared


@memory_errors_explained()
def solve_many(problem: Problem, seeds: Iterable[int], **options: Any) -> list[Solution]:
    """A solution for each seed, as `solve(problem, seed=seed, **options)` would give.

    Adam and AdaGrad train small networks as one batch, which is many times faster. Other
    optimisers take the seeds in turn. `max_seconds` is for them all, and `checkpoint="run.npz"`
    gives each a file, such as run-0.npz.

    >>> import minipinn as mp
    >>> line = mp.Box(x=(0, 1))
    >>> problem = mp.Problem(line, conditions={"fit": mp.Condition(line, lambda u, x: u - x)})
    >>> options = {"net": mp.MLP(4, 1), "optimizer": [mp.Adam(20), mp.SSBroyden(80)]}
    >>> len(solve_many(problem, seeds=range(4), progress=False, **options))
    4
    """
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
    given: dict[str, Any] = defaults | options | {"problem": problem}
    _, path, progress = (given.pop(name) for name in ("seed", "checkpoint", "progress"))
    paths = {s: path and numbered(path, s) for s in seeds}
    checked = Options(**given)
    if checked.max_seconds < np.inf:  # the seeds share the time for their estimates too
        checked.estimate_seconds /= max(len(seeds), 1)
    with threads_for(checked.model.size), ExitStack() as stack:
        for each in islice(filter(None, paths.values()), MAX_LOCKS):
            stack.enter_context(locked(each))
        strategy = Strategy(checked, batch_sizes=2)  # full batches of seeds, and the remainder
        bar = stack.enter_context(closing(Bar(progress, len(seeds))))
        solutions = Ensemble([Solver(strategy, s, paths[s], bar) for s in seeds], checked).train()
    warn_if_doubtful({f"seed {s}": each for s, each in zip(seeds, solutions, strict=True)})
    return solutions


class Stacked(Objective):
    """The losses of several seeds at once. They share the user's weights, but not balancing's."""

    def __init__(self, loss: Loss) -> None:
        super().__init__()
        self.loss = loss

    def value_and_grad(self, theta: Array, batch: Any) -> Any:
        def of_one_seed(theta: Array, points: Points, factors: Array, weights: list[Any]) -> Any:
            products = [w * factor for w, factor in zip(weights, factors, strict=True)]
            return self.loss.value_and_grad(theta, Batch(points, products))

        return vmap(of_one_seed, in_axes=(0, 0, 0, None))(theta, *batch)


class Ensemble:
    def __init__(self, solvers: list[Solver], options: Options) -> None:
        self.solvers, self.options = solvers, options  # those not yet finished
        self.alone: set[int] = set()  # the numbers of those that have left the batch
        self.stacked: dict[Loss, Stacked] = {}
        self.pace = 1e9  # the seconds that a step of one seed takes; until measured, fear the worst
        for solver in solvers:
            solver.checkpoint.files = len(solvers)

    def train(self) -> list[Solution]:
        """Train the seeds together for as long as they can, and then each in turn to its end."""
        solutions = []
        try:
            while waiting := {n: s for n, s in enumerate(self.solvers) if self._can_join(n, s)}:
                left = max(self.options.deadline - monotonic(), 0)
                affordable = 1 + int(min(left / (self.pace * len(waiting)), sys.maxsize))
                for loss, seats, end in self._batches(waiting):
                    self._stretch(loss, seats, end, affordable)
            while self.solvers:
                solver, now = self.solvers[0], monotonic()
                share = 1 / max(1, sum(not each.state.stop for each in self.solvers))
                solver.run(now + share * (self.options.deadline - now))
                if solver.state.stop and solver.state.stop.status is Status.INTERRUPTED:
                    raise KeyboardInterrupt  # it is meant for all the seeds
                solutions.append(solver.finish())
                vars(self.solvers.pop(0)).clear()  # which frees its quasi-Newton matrix at once
        except KeyboardInterrupt:  # a second one, from here on, goes through
            for solver in self.solvers:
                solver.interrupt()
                solutions.append(solver.finish())
        except Exception:
            for solver in self.solvers:
                solver.rescue()
            raise
        return solutions

    def _can_join(self, number: int, solver: Solver) -> bool:
        state = solver.state
        is_first_order = isinstance(self.options.optimizers[state.stage], FirstOrder)
        return is_first_order and not (state.stop or state.attempt or number in self.alone)

    def _batches(self, waiting: dict[int, Solver]) -> list[tuple[Loss, Seats, int]]:
        """Run the hooks of the seeds that are furthest behind, and seat them in batches.

        Rounding depends on a batch's size. So each seed always has the same seat in a batch of the
        same size, whoever else is there, and a run that resumes goes on exactly as it would have.
        """
        behind = min(each.state.step for each in waiting.values())
        batches, ends = dict[Any, Seats](), dict[Any, int]()
        for number, solver in waiting.items():
            if solver.state.step != behind:
                continue
            loss = solver.strategy.evaluator.loss(solver.state.scales)
            hooks = solver.hooks(self.options.optimizers[solver.state.stage], self.options.deadline)
            state = run_hooks(hooks, solver.state, loss)
            if state.stop:
                solver.move_on(state)
            elif size := _batch_size(loss, state):
                first, row = number - number % size, number % size
                counts = tuple(map(length, state.batch.points.values()))
                shared = state.stage, state.opt_state.step, state.hook_state.get("data_weight")
                key, size = (loss, first, counts, shared), min(size, len(self.solvers) - first)
                batches.setdefault(key, [None] * size)[row] = solver, state
                due = [getattr(hook, "next_due", lambda _: behind + 1)(state) for hook in hooks]
                ends[key] = min(*due, ends.get(key, sys.maxsize))
            else:
                self.alone.add(number)
        return [(key[0], seats, ends[key]) for key, seats in batches.items()]

    def _stretch(self, loss: Loss, seats: Seats, end: int, affordable: int) -> None:
        """Take the steps up to `end`. An empty seat repeats another's work, which is dropped."""
        began, seated = monotonic(), {row: seat for row, seat in enumerate(seats) if seat}
        states = [(seat or seated[min(seated)])[1] for seat in seats]
        first, backend = states[0], loss.backend
        rows = len(seats) * sum(group.count for group in loss.groups if group.is_batched)
        most = 1 if rows and loss.causal else 1 + MAX_STRETCH_ROWS // max(rows, 1)  # to sort them
        steps = range(first.step, end)[: min(most, affordable)]

        stack = lambda trees: tree_map(lambda *leaves: backend.xp.stack(leaves), *trees)
        theta = stack([state.theta for state in states])
        opt_state = first.opt_state._replace(slots=stack([s.opt_state.slots for s in states]))
        points = stack([loss.on_device(state.batch).points for state in states])
        factors = backend.put(np.array([loss_weights(s, loss) for s in states], theta.dtype))
        ahead, recorded = _drawn_ahead(loss, states, steps[1:]), list[Any]()
        optimizer = self.options.optimizers[first.stage]
        stacked = self.stacked.setdefault(loss, Stacked(loss))
        for k, step in enumerate(steps):
            for label, columns in ahead.items() if k else []:
                points[label] = {name: column[k - 1] for name, column in columns.items()}
            batch = points, factors, term_weights(first._replace(step=step), loss).tolist()
            previous = theta, opt_state
            theta, opt_state = optimizer.update(stacked, theta, opt_state, batch)
            recorded.append(opt_state.metrics)
        parts = [backend.fetch(backend.xp.stack([m[key] for m in recorded])) for key in RECORDED]
        table = np.concatenate([np.atleast_3d(part) for part in parts], axis=2)

        for row, (solver, state) in seated.items():
            if not np.isfinite(table[:, row]).all():  # alone, it will find and name the fault
                self.alone.add(self.solvers.index(solver))
                continue
            before = _own_row(row, state._replace(step=steps[-1]), *previous)
            before = before.with_points(mini_batches(before, loss)) if ahead else before
            after = _own_row(row, before._replace(step=steps.stop), theta, opt_state)
            solver.history.extend(before, after, table[:, row])
            solver.state = after
        self.pace = max(monotonic() - began, 1e-6) / (len(steps) * len(seated))


def _batch_size(loss: Loss, state: TrainState) -> int:
    """How many seeds to take at once; 0 if one alone needs tiles, and so has little overhead."""
    pairs = [(group, length(state.batch.points[group.label])) for group in loss.groups]
    if any(count > group.rows for group, count in pairs):
        return 0
    tiles = TILES_AT_ONCE if loss.backend is CPU else 1  # on a GPU, a tile is all that fits
    return min(tiles * group.room // count for group, count in pairs)


def _drawn_ahead(loss: Loss, states: list[TrainState], steps: range) -> Points:
    """The mini-batches of these steps. Each column has the shape (steps, seeds, rows)."""
    drawn = {}
    for group in [group for group in loss.groups if group.is_batched and steps]:
        size = group.region.size or 0
        rows = np.stack([batch_rows(size, group.count, s.seed, steps) for s in states], axis=1)
        flat = group.upload(group.region._rows(rows.ravel()))
        drawn[group.label] = {n: c.reshape(rows.shape + c.shape[1:]) for n, c in flat.items()}
    return drawn


def _own_row(row: int, state: TrainState, theta: Array, opt_state: Any) -> TrainState:
    """The state, with its own row of a batch's parameters and slots."""
    theta, slots = tree_map(lambda leaf: leaf[row].copy(), (theta, opt_state.slots))
    return state._replace(theta=theta, opt_state=opt_state._replace(slots=slots, metrics=None))
