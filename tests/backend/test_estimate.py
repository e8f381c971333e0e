"""The error estimate factors its Jacobian on the GPU, if that is where training ran."""

import numpy as np
import pytest

import minipinn as mp
from tests.backend.stand_in import card
from tests.pinn import small


@pytest.mark.estimating
def test_the_correction_is_solved_for_on_the_card(stand_in):
    options = {"net": small.TINY, "optimizer": mp.Adam(20), "correct": True, "progress": False}
    with card.logged() as log:
        solution = mp.solve(small.decay(), device="gpu", **options)
    assert "geqrf" in log.launches
    assert solution.error({"u": lambda x: np.exp(-2 * x)})["u"] < 1e-9
    assert solution.estimated_error["u"] < 1e-9
