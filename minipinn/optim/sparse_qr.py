"""Sparse least squares, by the frontal QR factorisation (George and Heath, 1980).

Each column has a *level*, and the levels are eliminated in order. A row joins when the first of its
columns is due. The *front* is a small dense matrix: what is left of the rows that have joined, on
the columns that they touch. If rows touch only nearby levels, it stays narrow.

Unlike the normal equations, QR does not square the condition number.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from minipinn.backend import CPU, Backend

RIDGE = 1e-13  # so that a column which no row determines comes out as zero


class SparseRows(NamedTuple):
    """Rows of a matrix, each with W entries. Entries in the same column add up."""

    columns: np.ndarray  # (N, W)
    values: np.ndarray  # (N, W)

    def times(self, x: np.ndarray) -> np.ndarray:
        """The product with a matrix x, of shape (columns, K)."""
        rows = [np.einsum("nw,nw->n", self.values, column[self.columns]) for column in x.T]
        return np.reshape(rows, (len(rows), len(self.values))).T

    def transposed_times(self, y: np.ndarray, size: int) -> np.ndarray:
        flat = self.columns.ravel()
        return np.stack([np.bincount(flat, (self.values.T * c).T.ravel(), size) for c in y.T], 1)


class Fronts:
    """Which rows and columns each level's front has, and what the factorisation will cost."""

    def __init__(self, blocks: Sequence[SparseRows], levels: np.ndarray) -> None:
        self.blocks, self.levels = blocks, levels
        self.row_joins = [levels[block.columns].min(axis=1) for block in blocks]
        self.column_joins = levels.copy()
        for block, joins in zip(blocks, self.row_joins, strict=True):
            every = np.repeat(joins, block.columns.shape[1])
            np.minimum.at(self.column_joins, block.columns.ravel(), every)
        count = lambda each: np.bincount(each, minlength=levels.max() + 1).astype(float)
        width = np.cumsum(count(self.column_joins) - count(levels)) + count(levels)
        height = width + count(np.concatenate(self.row_joins))
        self.operations = float(np.sum(2 * height * width**2 - 2 / 3 * width**3))
        self.bytes = 8 * float(3 * np.max(height * width) + count(levels) @ width)


class SparseQR:
    """The factor R of [A; RIDGE · I] = Q R, and the x that minimises |A x − b| for each column b.

    Nearly all the arithmetic is in factoring the fronts, which is done on the back end's device.

    >>> rows = SparseRows(np.array([[0, 1], [1, 1], [0, 0]]), np.array([[1, 1], [1, 0], [1, 0]]))
    >>> fronts = Fronts([rows], levels=np.array([0, 1]))
    >>> SparseQR(fronts, [np.array([[3.0], [2.0], [1.0]])]).solution.round(6)
    array([[1.],
           [2.]])
    """

    def __init__(
        self, fronts: Fronts, right_sides: Sequence[np.ndarray], backend: Backend = CPU
    ) -> None:
        levels, extra = fronts.levels, right_sides[0].shape[1]
        by_level, place = np.argsort(levels, kind="stable"), np.zeros(len(levels), int)
        carried, front = np.empty(0, int), np.empty((0, extra))
        projected = np.zeros((len(levels), extra))  # Qᵀ b
        self.pieces = []  # of R: the level's columns and the later ones, and its rows on each
        for level in np.unique(levels):
            is_in = (fronts.column_joins <= level) & (level <= levels)
            columns, own = by_level[is_in[by_level]], int(np.sum(levels == level))
            width = len(columns)
            place[columns] = np.arange(width)
            earlier = np.zeros((len(front), width + extra))
            earlier[:, np.append(place[carried], width + np.arange(extra))] = front
            parts = [earlier, RIDGE * np.eye(own, width + extra)]
            for block, joins, b in zip(fronts.blocks, fronts.row_joins, right_sides, strict=True):
                if count := len(rows := np.flatnonzero(joins == level)):
                    cells = width * np.arange(count)[:, None] + place[block.columns[rows]]
                    dense = np.bincount(cells.ravel(), block.values[rows].ravel(), count * width)
                    parts.append(np.hstack([dense.reshape(count, width), b[rows]]))
            r = backend.fetch(backend.xp.linalg.qr(backend.put(np.vstack(parts)), mode="r"))
            top, carried, front = r[:own].copy(), columns[own:], r[own:width, own:]
            self.pieces.append((columns[:own], carried, top[:, :own], top[:, own:width]))
            projected[columns[:own]] = top[:, width:]
        self.solution = self.solve(projected)

    def solve(self, y: np.ndarray) -> np.ndarray:
        """R⁻¹ y, by back substitution."""
        x = np.zeros_like(y)
        for own, later, diagonal, rest in reversed(self.pieces):
            x[own] = np.linalg.solve(diagonal, y[own] - rest @ x[later])
        return x

    def solve_transposed(self, y: np.ndarray) -> np.ndarray:
        """R⁻ᵀ y, by forward substitution."""
        x = y.copy()
        for own, later, diagonal, rest in self.pieces:
            # Reversed, the block is upper triangular again, so that LAPACK does not pivot.
            x[own] = np.linalg.solve(diagonal.T[::-1, ::-1], x[own][::-1])[::-1]
            x[later] -= rest.T @ x[own]
        return x
