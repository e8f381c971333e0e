"""Summing over points a tile at a time, so that the work fits the cache and the memory.

The loop is one node. Its kernel runs a small compiled program on each tile in turn, or copies
of that program on several tiles at once. The sum is taken in the same order either way.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil
from typing import Any

import numpy as np

from minipinn.backend import CPU, Array, Backend
from minipinn.backend.kernels import Call
from minipinn.backend.threads import cores, in_waves
from minipinn.engine import primitives as p
from minipinn.engine.compiler.program import Program
from minipinn.engine.families import promote
from minipinn.engine.graph import Node, Primitive, as_node, placeholder, toposort
from minipinn.engine.interpreter import is_view
from minipinn.engine.values import is_active, is_unknown

Columns = dict[str, Any]

# Threads queue for Python's lock between calls, so they pay only if the average call is long.
THREADED_BYTES = 2**17  # that it writes
MAX_THREADS, MAX_BYTES = 4, 2**31  # the latter in the buffers of them all


@dataclass(frozen=True, eq=False)
class Body:
    """One pass of the loop. Its inputs are the total so far, the columns, and all else it reads."""

    inputs: list[Node]
    total: Node
    columns: int

    @cached_property
    def share(self) -> Node | None:
        """What one tile adds to the total, unless that depends on the tiles before it."""
        if self.total.op is p.add and self.total.args[0] is self.inputs[0]:
            share = self.total.args[1]
            if share.shape == self.total.shape and self.inputs[0] not in set(toposort([share])):
                return share
        return None

    def __repr__(self) -> str:
        return f"'{len(self.inputs[1])} rows at a time'"


class OverTiles(Primitive):
    """Gradients are taken inside the body, and summed like anything else."""

    def is_differentiable(self, index: int) -> bool:
        return True  # so that a sweep is refused, instead of finding zero

    def _refuse(self, *args: Any, **options: Any) -> Any:
        raise TypeError("a loop over tiles cannot be transformed; do that inside its body")

    jvp = vjp = batch = _refuse

    def bind(self, backend: Backend, node: Node, arrays: Sequence[Array], out: Array) -> Any:
        body: Body = node.settings["body"]
        starts = range(0, len(arrays[1]), len(body.inputs[1]))
        workers = [Worker(body, backend, arrays, out)]
        if body.share is not None and backend is CPU:
            threads = min(_threads_worth_using(workers[0].program), len(starts))
            workers += [Worker(body, backend, arrays, out) for _ in range(threads - 1)]

        # A round is some lists of calls that may run side by side. The workers compute a tile each
        # in one round. In the next, a single list adds their shares to the total, in order.
        opening = [backend.bind("copy", [arrays[0]], out)]
        rounds = [[opening + [call for worker in workers for call in worker.set_up()]]]
        for place in range(0, len(starts), len(workers)):
            turns = list(zip(workers, starts[place:], strict=False))
            rounds.append([worker.compute(start) for worker, start in turns])
            rounds.append([[worker.scan() for worker, _ in turns]])
        if len(workers) > 1:
            return partial(in_waves, [[*map(backend.launcher, calls)] for calls in rounds])
        return partial(_in_turn, [call for (calls,) in rounds for call in calls])


class Worker:
    """A compiled copy of the body, with buffers of its own. Each method gives kernel calls.

    `arrays` holds the loop's arguments, in the order of the body's inputs.
    """

    def __init__(self, body: Body, backend: Backend, arrays: Sequence[Array], total: Array):
        self.body, self.arrays, self.total, self.bind = body, arrays, total, backend.bind
        output = body.total if body.share is None else body.share
        self.program = Program(body.inputs, [output], backend)

    def set_up(self) -> list[Call]:
        """Take the arguments that are the same for every tile."""
        shared = range(1 + self.body.columns, len(self.body.inputs))
        return [self._take(i, self.arrays[i]) for i in shared]

    def compute(self, start: int) -> list[Call]:
        """Take the tile that begins at this row, and run the body."""
        rows = slice(start, start + len(self.body.inputs[1]))
        calls = [self._take(i, self.arrays[i][rows]) for i in range(1, 1 + self.body.columns)]
        if self.body.share is None:
            calls.append(self._take(0, self.total))
        return calls + self.program.calls

    def scan(self) -> Call:
        """Bring the total up to date."""
        result = self.program.arrays[self.program.outputs[0]]
        if self.body.share is None:
            return self.bind("copy", [result], self.total)
        return self.bind("add", [self.total, result], self.total)

    def _take(self, place: int, array: Array) -> Call:
        return self.bind("copy", [array], self.program.arrays[self.program.inputs[place]])


def _in_turn(calls: Sequence[Call]) -> None:
    for call in calls:
        call()


def _threads_worth_using(program: Program) -> int:
    written = [x for x in program.arrays if x.args and not is_view(x)]
    if sum(program.arrays[x].nbytes for x in written) <= THREADED_BYTES * len(written):
        return 1
    buffers = {program.names[x]: program.arrays[x].nbytes for x in written}
    return min(cores(), MAX_THREADS, MAX_BYTES // sum(buffers.values()))


over_tiles = OverTiles("over_tiles")


def scan(
    add_tile: Callable[[Any, Columns, Any], Any], start: Any, columns: Columns, rows: int
) -> Any:
    """total = add_tile(total, tile, counted), for tiles of at most `rows` rows, in order.

    Tiles are all of one size, so the last may be filled up with repeats. `counted` is 1 for a
    real row and 0 for a repeat.

    >>> from minipinn import jit
    >>> def sum_of_squares(x):
    ...     add_tile = lambda total, tile, counted: total + np.sum(counted * tile["x"] ** 2)
    ...     return scan(add_tile, 0.0, {"x": x}, rows=2)
    >>> print(jit(sum_of_squares)(np.arange(5.0)))
    30.0
    """
    first = next(iter(columns.values()))
    count = len(first)
    tiles = ceil(count / rows)
    if tiles <= 1:
        return add_tile(start, columns, 1.0)
    # Even the tiles out, so that few repeats are needed. Sixteen rows fill whole cache lines.
    rows = min(rows, 16 * ceil(count / tiles / 16))
    tiles = ceil(count / rows)
    whole = [as_node(column) for column in columns.values()]
    if spare := tiles * rows - count:
        whole = [np.concatenate([x, np.broadcast_to(x[-1], (spare, *x.shape[1:]))]) for x in whole]  # type: ignore
        whole.append(as_node((np.arange(tiles * rows) < count).astype(first.dtype)))
    start, _ = promote(start, first)
    own = [placeholder(start.shape, start.dtype)]
    own += [placeholder((rows, *x.shape[1:]), x.dtype) for x in whole]
    total = add_tile(own[0], dict(zip(columns, own[1:], strict=False)), own[-1] if spare else 1.0)
    inside, nodes = set(own), toposort([total])
    shared = [x for x in nodes if is_unknown(x) and x not in inside]
    # The variables of enclosing transforms come last, unread, so that their sweeps meet the loop.
    watching = [x for x in nodes if is_active(x) and x.serial < own[0].serial]
    return over_tiles.node(
        start, *whole, *shared, *watching, body=Body(own + shared, total, len(whole))
    )
