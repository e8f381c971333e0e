"""The frontal QR factorisation, against dense least squares."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from minipinn.optim.sparse_qr import Fronts, SparseQR, SparseRows


@pytest.mark.parametrize("reach", [3, 40], ids=["banded", "full"])
def test_it_solves_as_lstsq_does(reach):
    rng, blocks = np.random.default_rng(0), []
    for count, width in [(150, 4), (30, 1)]:
        columns = (rng.integers(0, 40, (count, 1)) + rng.integers(0, reach, (count, width))) % 40
        blocks.append(SparseRows(columns, rng.normal(size=columns.shape)))
    dense, b = np.zeros((180, 40)), rng.normal(size=(180, 3))
    for start, block in zip((0, 150), blocks, strict=True):
        rows = start + np.arange(len(block.values))[:, None]
        np.add.at(dense, (rows, block.columns), block.values)
    qr = SparseQR(Fronts(blocks, np.arange(40)[::-1] // 6), np.split(b, [150]))
    assert_allclose(qr.solution, np.linalg.lstsq(dense, b)[0], atol=1e-12)
    assert_allclose(dense.T @ dense @ qr.solve(qr.solve_transposed(b[:40])), b[:40], atol=1e-11)
    assert_allclose(blocks[0].transposed_times(b[:150], 40), dense[:150].T @ b[:150], atol=1e-12)


def test_a_column_that_no_row_touches_is_zero():
    fronts = Fronts([SparseRows(np.array([[0], [2]]), np.full((2, 1), 2.0))], np.arange(3))
    assert_allclose(SparseQR(fronts, [np.ones((2, 1))]).solution[:, 0], [0.5, 0, 0.5])
