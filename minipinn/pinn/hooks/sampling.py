"""The collocation points: how many each condition gets, where they go, and when they change."""

import sys
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from math import ceil

import numpy as np

from minipinn.arguments import Settings, require_known, require_whole, require_within
from minipinn.backend import Array
from minipinn.optim.base import Optimizer
from minipinn.pinn.hooks import next_multiple
from minipinn.pinn.hooks.validation import Validate, term_weights
from minipinn.pinn.loss import Loss, Points
from minipinn.pinn.train import TrainState
from minipinn.posing import Problem
from minipinn.regions import Region
from minipinn.regions.batches import batch_rows
from minipinn.regions.columns import take

POINTS_BY_DIMENSION = {1: 256, 2: 1024}  # and 2048 above
MAX_DOUBLINGS = 3  # of the number of points, when they prove too few
OVERFITTED = 2  # the validation loss, over the training loss
MIN_STEPS_TO_OVERFIT = 10  # on one set of points
MAX_POINTS = 10**7
MAX_ROWS = 16384  # a longer table is used a random batch at a time
CANDIDATES = 8  # for each point of an adaptive draw


@dataclass(frozen=True, repr=False)
class Redraw(Settings):
    """Resample the collocation points every `every` steps, so that they are not overfitted.

    By default that is 250 steps, or 10 of LevenbergMarquardt's.

    With `adaptive`, interior points are kept with probability ∝ |r| / mean|r| + 1, so that half
    of them go where the residual r is large. This is residual-based adaptive distribution, or RAD
    (Wu, Zhu, Tan, Kartha and Lu, 2023). So are the rows of `Points`, if a batch is at most an
    eighth of them. Points follow a low-discrepancy sequence, unless they are to be `independent`
    of one another, as in most papers.

    >>> every_step = Redraw(every=1, adaptive=False)
    """

    every: int | None = None
    adaptive: bool = True
    _: KW_ONLY
    independent: bool = False

    def __post_init__(self) -> None:
        if self.every is not None:
            require_whole("every", self.every)


@dataclass
class Resample:
    """The hook that supplies the points. It keeps "doublings", of their number."""

    redraw: Redraw | None
    optimizer: Optimizer
    validate: Validate
    max_doublings: int = 0

    def __post_init__(self) -> None:
        self.every = (self.redraw and self.redraw.every) or self.optimizer.steps_per_batch

    def __call__(self, state: TrainState, loss: Loss) -> TrainState:
        redraw, seed = self.redraw, [state.seed, 1, state.step]
        is_due, is_new = state.step % self.every == 0, state.opt_state.step == 0
        independent = bool(redraw and redraw.independent)
        if not state.batch.points:
            return state.with_points(draw(loss, seed, independent))
        if redraw and (is_due or is_new or state.opt_state.stop):
            doublings = state.hook_state.get("doublings", 0)
            doublings += doublings < self.max_doublings and self._is_overfitted(state, loss)
            guide = state.theta if redraw.adaptive else None
            points = draw(loss, seed, independent, doublings, guide)
            return state.storing(doublings=doublings).with_points(points)
        if is_new:
            return state.with_points({})  # the same points, for which the later hooks start anew
        # A line search compares losses, so it keeps its mini-batch for a while.
        if (is_due or not self.optimizer.needs_fixed_batch) and (rows := mini_batches(state, loss)):
            return state.with_points(rows)
        return state

    def next_due(self, state: TrainState) -> int:
        return next_multiple(self.every, state) if self.redraw else sys.maxsize

    def _is_overfitted(self, state: TrainState, loss: Loss) -> bool:
        """Few points make quick steps, until the network starts to fit just those points."""
        weights = term_weights(state, loss) * [term.is_exact for term in loss.terms]
        if self.every < MIN_STEPS_TO_OVERFIT or not weights.any():
            return False
        val_loss = weights @ loss.losses(state.theta, self.validate.points)
        train_loss = weights @ loss.losses(state.theta, state.batch.points)
        return bool(val_loss > OVERFITTED * train_loss)


def point_counts(problem: Problem, points: int | Mapping[str, int] | None) -> dict[str, int]:
    """The number of points for each condition."""
    dimension = problem.domain.dimension
    chosen = dict(points) if isinstance(points, Mapping) else {}
    require_known("points: no condition", chosen, [*problem.conditions, *problem._stated.terms])
    for name, count in chosen.items():
        require_whole(f"points[{name!r}]", count)
    rows = points if isinstance(points, int) else MAX_ROWS  # if the domain is itself a table
    if points is None or isinstance(points, Mapping):
        points = POINTS_BY_DIMENSION.get(dimension, 2048)
    require_whole("points", points)

    def count_for(name: str, region: Region) -> int:
        name = name if name in chosen else problem._stated.origins.get(name, name)
        if region.size is not None:
            default = rows if region == problem.domain else MAX_ROWS
            return min(region.size, chosen.get(name, default))
        # A face gets the interior's spacing, four times over.
        on_face = 4 * points ** (region.dimension / max(dimension, 1))
        return chosen.get(name, min(points, round(on_face)))

    terms = problem._terms.items()
    counts = {n: ceil(t.share * count_for(problem._label(n), t.region)) for n, t in terms}
    way_out = "use fewer, since Redraw keeps supplying new ones"
    require_within("the points of one condition", max(counts.values()), MAX_POINTS, way_out)
    return counts


def draw(
    loss: Loss, seed: list[int], independent: bool, doublings: int = 0, theta: Array | None = None
) -> Points:
    """Points for each group. Given θ, the interior ones favour large residuals."""
    rng, points = np.random.default_rng(seed), {}
    for group in loss.groups:
        is_continuous = group.region.size is None and group.is_squared
        count = group.count * 2**doublings if is_continuous else group.count
        # Only equations choose among a table's rows. Observations would draw out their outliers.
        is_long = CANDIDATES * count <= (group.region.size or 0)
        is_exact = all(term.is_exact for term in group.terms.values())
        if theta is None or not (group.is_interior if is_continuous else is_long and is_exact):
            points[group.label] = group.region.sample(count, rng, independent=independent)
            continue
        candidates = group.region.sample(CANDIDATES * count, rng, independent=independent)
        with np.errstate(all="ignore"):
            sizes = np.linalg.norm(group.evaluate(theta, candidates), axis=0)
            odds = np.nan_to_num(sizes / sizes.mean(), nan=0.0, posinf=0.0) + 1
        rows = rng.choice(len(odds), count, replace=False, p=odds / odds.sum())
        points[group.label] = take(candidates, rows)
    return points


def mini_batches(state: TrainState, loss: Loss) -> Points:
    """This step's rows, for each group that takes a table in mini-batches."""
    steps = range(state.step, state.step + 1)
    rows = lambda group: batch_rows(group.region.size, group.count, state.seed, steps)[0]
    return {g.label: g.region._rows(rows(g)) for g in loss.groups if g.is_batched}
