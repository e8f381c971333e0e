"""Summing over points a tile at a time, so that the work fits the cache and the memory.

The loop is one node. Its kernel runs a small compiled program on each tile in turn.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from minipinn.backend import Array, Backend
from minipinn.engine.compiler import Program
from minipinn.engine.families import promote
from minipinn.engine.graph import Node, Primitive, as_node, in_order, placeholder
from minipinn.engine.values import is_active, is_unknown

Columns = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Body:
    """One pass of the loop. Its inputs are the total so far, the columns, and all else it reads."""

    inputs: list[Node]
    total: Node
    columns: int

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
        program = Program(body.inputs, [body.total], backend)
        slots = [program.arrays[x] for x in program.inputs]
        copy = partial(backend.bind, "copy")
        tiled = range(1, 1 + body.columns)
        calls = [copy([x], slots[i]) for i, x in enumerate(arrays[: len(slots)]) if i not in tiled]
        rows = len(slots[1])
        for start in range(0, len(arrays[1]), rows):
            calls += [copy([arrays[i][start : start + rows]], slots[i]) for i in tiled]
            calls += [*program.calls, copy([program.arrays[program.outputs[0]]], slots[0])]
        calls.append(copy([slots[0]], out))

        def run() -> None:
            for call in calls:
                call()

        return run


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
