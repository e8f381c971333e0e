"""Algebra on a small vector or matrix at each point: einsum, determinants and inverses."""

from functools import reduce
from operator import mul
from typing import Any

import numpy as np

from minipinn.arguments import require_within
from minipinn.engine.families import ShapeError, promote
from minipinn.engine.graph import Node
from minipinn.engine.numpy.protocol import FUNCTIONS
from minipinn.engine.numpy.shapes import dummy, stands_in

MAX_ROWS = 4  # of a matrix, since expanding by cofactors takes n! terms


@stands_in("einsum")
def einsum(subscripts: str, *operands: Any, optimize: Any = False) -> Any:
    """Give every operand every index, multiply them all, and sum over those that are not kept."""
    arrays: list[Any] = promote(*operands)
    np.einsum_path(subscripts, *map(dummy, arrays), optimize=False)  # NumPy words any refusal
    given, arrow, kept = subscripts.replace(" ", "").partition("->")
    extra = [
        x.ndim - len(s.replace("...", "")) for s, x in zip(given.split(","), arrays, strict=True)
    ]
    dots = "αβγδεζηθ"[: max(extra)]  # the axes for which "..." stands
    once = sorted(letter for letter in given if letter.isalpha() and given.count(letter) == 1)
    kept = kept.replace("...", dots) if arrow else dots + "".join(once)
    every, factors = [*kept, *sorted({*filter(str.isalpha, given)} - {*kept})], []
    for own, count, x in zip(given.split(","), extra, arrays, strict=True):
        own = own.replace("...", dots[len(dots) - count :])
        for letter in sorted({letter for letter in own if own.count(letter) == 2}):
            x = np.diagonal(np.moveaxis(x, [own.index(letter), own.rindex(letter)], [0, 1]))
            own = own.replace(letter, "") + letter
        x = np.transpose(x, [own.index(letter) for letter in every if letter in own])
        factors.append(x[tuple(slice(None) if letter in own else None for letter in every)])
    return np.sum(reduce(mul, factors), axis=tuple(range(len(kept), len(every))))


def _rows(a: Any) -> list[list[Any]]:
    (a,) = promote(a)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise ShapeError(f"the last two axes must make a square matrix, but the shape is {a.shape}")
    require_within("the rows of a traced matrix", a.shape[-1], MAX_ROWS, "give its inverse fields")
    return [[a[..., i, j] for j in range(a.shape[-1])] for i in range(a.shape[-1])]


def _cofactor(rows: list[list[Any]], i: int, j: int) -> Any:
    minor = [row[:j] + row[j + 1 :] for row in rows[:i] + rows[i + 1 :]]
    return (-1) ** (i + j) * (_determinant(minor) if minor else np.ones_like(rows[0][0]))


def _determinant(rows: list[list[Any]]) -> Any:
    return sum(entry * _cofactor(rows, 0, j) for j, entry in enumerate(rows[0]))


@stands_in("linalg.inv")
def inv(a: Any) -> Any:
    """Cramer's rule. A singular matrix gives infinity or NaN."""
    rows, n = _rows(a), range(a.shape[-1])
    adjugate = np.stack([np.stack([_cofactor(rows, j, i) for j in n], -1) for i in n], -2)
    return adjugate / _determinant(rows)[..., None, None]


@stands_in("linalg.solve")
def solve(a: Any, b: Any) -> Any:
    return (inv(a) if isinstance(a, Node) else np.linalg.inv(a)) @ b


FUNCTIONS["linalg.det"] = lambda a: _determinant(_rows(a))
FUNCTIONS["vecdot"] = lambda a, b: np.sum(a * b, axis=-1)
FUNCTIONS["matvec"] = lambda a, b: einsum("...ij,...j", a, b)
FUNCTIONS["matrix_transpose"] = lambda a: np.swapaxes(a, -1, -2)
