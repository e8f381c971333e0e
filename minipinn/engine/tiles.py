"""Summing over points a tile at a time, so that the work fits the cache and the memory.

The loop is one node. Its kernel runs a small compiled program on each tile in turn, or copies
of that program on several tiles at once. The sum is taken in the same order either way.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from minipinn.backend import CPU, Array, Backend
from minipinn.backend.kernels import Call
from minipinn.backend.threads import cores, in_waves
from minipinn.engine import primitives as p
from minipinn.engine.compiler import Program
from minipinn.engine.families import promote
from minipinn.engine.graph import Node, Primitive, as_node, in_order, placeholder
from minipinn.engine.interpreter import is_view
from minipinn.engine.values import is_active, is_unknown

Columns = dict[str, Any]

# Threads queue for Python's lock between calls, so they pay only if the average call is long.
THREADED_BYTES = 2**17  # that it writes
MOST_THREADS, MOST_BYTES = 4, 2**31  # the latter in the buffers of them all


@dataclass(frozen=True, eq=False)
class Body:
    """One pass of the loop. Its inputs are the total so far, the columns, and all else it reads."""

    inputs: list[Node]
    total: Node
    columns: int

    def share(self) -> Node | None:
        """What one tile adds to the total, unless that depends on the tiles before it."""
        if self.total.op is p.add and self.total.args[0] is self.inputs[0]:
            share = self.total.args[1]
            if share.shape == self.total.shape and self.inputs[0] not in set(in_order([share])):
                return share
        return None

    def __repr__(self) -> str:
        return f"'{len(self.inputs[1])} rows at a time'"


class Loop(Primitive):
    """Gradients are taken inside the body, and summed like anything else."""

    def has_slope(self, index: int) -> bool:
        return True  # so that a sweep is refused, instead of finding zero

    def _refuse(self, *args: Any, **options: Any) -> Any:
        raise TypeError("a loop over tiles cannot be transformed; do that inside its body")

    forward = reverse = batch = _refuse

    def bind(self, backend: Backend, node: Node, arrays: Sequence[Array], out: Array) -> Any:
        body: Body = node.settings["body"]
        share, rows = body.share(), len(body.inputs[1])
        starts = range(0, len(arrays[1]), rows)
        programs = [Program(body.inputs, [body.total if share is None else share], backend)]
        if share is not None and backend is CPU:
            threads = min(_threads_worth_using(programs[0]), len(starts))
            programs += [Program(body.inputs, [share], backend) for _ in range(threads - 1)]

        copy, tiled = partial(backend.bind, "copy"), range(1, 1 + body.columns)
        shared = range(1 + body.columns, len(body.inputs))
        slot = lambda program, i: program.arrays[program.inputs[i]]

        def on_tile(program: Program, start: int) -> list[Call]:
            calls = [copy([arrays[i][start : start + rows]], slot(program, i)) for i in tiled]
            if share is None:
                calls.append(copy([out], slot(program, 0)))
            return calls + program.calls

        def gather(program: Program) -> Call:
            result = program.arrays[program.outputs[0]]
            return copy([result], out) if share is None else backend.bind("add", [out, result], out)

        first = [copy([arrays[i]], slot(program, i)) for program in programs for i in shared]
        waves = [[[copy([arrays[0]], out), *first]]]
        for place in range(0, len(starts), len(programs)):
            turns = list(zip(programs, starts[place:], strict=False))
            waves += [[on_tile(*turn) for turn in turns], [[gather(each) for each, _ in turns]]]
        if len(programs) > 1:
            return partial(in_waves, [[*map(backend.launcher, wave)] for wave in waves])
        return partial(_in_turn, [call for (calls,) in waves for call in calls])


def _in_turn(calls: Sequence[Call]) -> None:
    for call in calls:
        call()


def _threads_worth_using(program: Program) -> int:
    written = [x for x in program.arrays if x.args and not is_view(x)]
    if sum(program.arrays[x].nbytes for x in written) <= THREADED_BYTES * len(written):
        return 1
    buffers = {program.names[x]: program.arrays[x].nbytes for x in written}
    return min(cores(), MOST_THREADS, MOST_BYTES // sum(buffers.values()))


over_tiles = Loop("over_tiles")


def accumulate(
    add_tile: Callable[[Any, Columns, Any], Any], start: Any, columns: Columns, rows: int
) -> Any:
    """total = add_tile(total, tile, counted), for tiles of at most `rows` rows, in order.

    Tiles are all of one size, so the last may be filled up with repeats. `counted` is 1 for a
    real row and 0 for a repeat.

    >>> from minipinn import jit
    >>> def sum_of_squares(x):
    ...     add_tile = lambda total, tile, counted: total + np.sum(counted * tile["x"] ** 2)
    ...     return accumulate(add_tile, 0.0, {"x": x}, rows=2)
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
    inside, nodes = set(own), in_order([total])
    shared = [x for x in nodes if is_unknown(x) and x not in inside]
    # The variables of enclosing transforms come last, unread, so that their sweeps meet the loop.
    watching = [x for x in nodes if is_active(x) and x.serial < own[0].serial]
    return over_tiles.node(
        start, *whole, *shared, *watching, body=Body(own + shared, total, len(whole))
    )
