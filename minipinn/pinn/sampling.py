"""How many points each condition gets, and where they go."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from minipinn.arguments import Settings, require_whole, require_within
from minipinn.backend import Array
from minipinn.pinn.conditions import Condition
from minipinn.pinn.groups import Group
from minipinn.pinn.loss import Loss
from minipinn.pinn.problem import Problem
from minipinn.regions import Region
from minipinn.regions.columns import Columns, take
from minipinn.spelling import suggest

POINTS_BY_DIMENSION = {1: 256, 2: 1024}  # and 2048 above
MAX_DOUBLINGS = 3  # of these default counts, when they prove too few
MAX_POINTS = 10**7
MAX_ROWS = 16384  # a longer table is used a random batch at a time
SHUFFLED_ROWS = 8000  # of the batches of successive steps, drawn together
CANDIDATES = 8  # for each point of an adaptive draw


@dataclass(frozen=True, repr=False)
class Redraw(Settings):
    """Draw new points every `every` steps, so that the network cannot fit only the old ones.

    By default that is 250 steps, or 10 of LevenbergMarquardt's.

    With `adaptive`, interior points are kept with probability ∝ |r| / mean|r| + 1, so that half
    of them go where the residual r is large. So are the rows of `Points`, if a batch is at most
    an eighth of them. Points are spread evenly, unless they are to be `independent` of one
    another, as in most papers.

    >>> every_step = Redraw(every=1, adaptive=False)
    """

    every: int | None = None
    adaptive: bool = True
    _: KW_ONLY
    independent: bool = False

    def __post_init__(self) -> None:
        if self.every is not None:
            require_whole("every", self.every)


def point_counts(problem: Problem, points: int | Mapping[str, int] | None) -> dict[str, int]:
    """The number of points for each condition."""
    dimension = problem.domain.dimension
    chosen = dict(points) if isinstance(points, Mapping) else {}
    for name, count in chosen.items():
        if name not in problem.conditions:
            raise ValueError(f"points: no condition {name!r}. {suggest(name, problem.conditions)}")
        require_whole(f"points[{name!r}]", count)
    rows = points if isinstance(points, int) else MAX_ROWS  # if the domain is itself a table
    if points is None or isinstance(points, Mapping):
        points = POINTS_BY_DIMENSION.get(dimension, 2048)
    require_whole("points", points)

    def count_for(name: str, region: Region) -> int:
        if region.size is not None:
            return min(
                region.size, chosen.get(name, rows if region == problem.domain else MAX_ROWS)
            )
        # A face gets the interior's spacing, four times over.
        on_face = 4 * points ** (region.dimension / max(dimension, 1))
        return chosen.get(name, min(points, round(on_face)))

    counts = {name: int(count_for(name, term.region)) for name, term in problem._terms.items()}
    way_out = "use fewer, since Redraw keeps supplying new ones"
    require_within("the points of one condition", max(counts.values()), MAX_POINTS, way_out)
    return counts


def is_interior(loss: Loss, group: Group) -> bool:
    return group.region.dimension >= loss.model.problem.domain.dimension and not group.is_penalty


def fresh_points(group: Group, rng: np.random.Generator) -> Columns:
    """The points to judge by. Training never sees them, unless a table has no others to offer."""
    if group.is_penalty:  # its value may depend on the size of its batch
        return group.region.sample(group.count, rng)
    region = getattr(next(iter(group.terms.values())), "held_out", None) or group.region
    return region.sample(
        min(region.size or 8192, max(8 * group.count, 4096 * is_batched(group))), rng
    )


def is_batched(group: Group) -> bool:
    """Whether the group uses only some rows of a table at a time."""
    return group.count < (group.region.size or 0)


def batch_rows(group: Group, seed: int, steps: range) -> np.ndarray:
    """The rows of the group's table for each of these steps, of shape (steps, count)."""
    length = max(1, SHUFFLED_ROWS // group.count)
    first, start = divmod(steps.start, length)
    blocks = [
        _shuffled(group.region.size, group.count, length, seed, block)
        for block in range(first, steps[-1] // length + 1)
    ]
    return (np.concatenate(blocks) if blocks[1:] else blocks[0])[start : start + len(steps)]


@lru_cache(maxsize=256)
def _shuffled(size: int, count: int, length: int, seed: int, block: int) -> np.ndarray:
    """`length` batches, drawn at once because that is much cheaper than one at a time."""
    rng, in_a_pass = np.random.default_rng([seed, 3, block]), min(size // count, length)
    passes = [
        rng.choice(size, (in_a_pass, count), replace=False) for _ in range(0, length, in_a_pass)
    ]
    return np.concatenate(passes)[:length]


def next_batches(loss: Loss, seed: int, step: int, points: list[Columns]) -> list[Columns]:
    """The points, with other rows for each group that takes a table in batches."""
    rows = lambda group: group.region._rows(batch_rows(group, seed, range(step, step + 1))[0])
    pairs = zip(loss.groups, points, strict=True)
    return [rows(group) if is_batched(group) else columns for group, columns in pairs]


def _has_a_choice(group: Group) -> bool:
    """Whether it is equations on a long table. Observations would draw out their own outliers."""
    is_long = CANDIDATES * group.count <= (group.region.size or 0)
    return is_long and all(isinstance(term, Condition) for term in group.terms.values())


def draw(
    loss: Loss, seed: Any, doublings: int = 0, theta: Array = None, independent: bool = False
) -> list[Columns]:
    """Points for each group. Given θ, the interior ones favour large residuals."""
    rng = np.random.default_rng(seed)
    points = []
    for group in loss.groups:
        endless = group.region.size is None and not group.is_penalty
        count = group.count * 2**doublings if endless else group.count
        if theta is None or not (is_interior(loss, group) if endless else _has_a_choice(group)):
            points.append(group.region.sample(count, rng, independent=independent))
            continue
        candidates = group.region.sample(CANDIDATES * count, rng, independent=independent)
        with np.errstate(all="ignore"):
            sizes = np.linalg.norm(loss.residuals(group, theta, candidates), axis=0)
            odds = np.nan_to_num(sizes / sizes.mean(), nan=0.0, posinf=0.0) + 1
        rows = rng.choice(len(odds), count, replace=False, p=odds / odds.sum())
        points.append(take(candidates, rows))
    return points
