"""Each engineering problem is solved, estimated, saved, loaded and drawn, on any device."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import minipinn as mp
from minipinn import problems
from tests import devices
from tests.problems.hard import ENGINEERING


@pytest.mark.estimating
@pytest.mark.parametrize("name", [name for name in ENGINEERING if name != "noisy-rod"])
@pytest.mark.slow
def test_the_answer_is_right_knows_its_error_and_survives_a_file(name, tmp_path, monkeypatch):
    is_nonlinear = name in ("furnace-lining", "hydrogen")  # the others need no training
    monkeypatch.setattr("minipinn.pinn.auto.strategy.PRETRAINING_STEPS", 600 * is_nonlinear)
    monkeypatch.setattr("minipinn.estimate.iteration.MAX_ROUNDS", 9 if is_nonlinear else 5)
    problem, exact, _ = problems.get(name)
    optimizer = mp.SSBroyden(100) if is_nonlinear else mp.Adam(2)
    solution = devices.solve(problem, net=mp.MLP(8, 1), optimizer=optimizer, correct=True)
    solution.save(tmp_path / "solved.npz")
    loaded = mp.load(tmp_path / "solved.npz")
    errors = loaded.error(exact)
    assert errors == solution.error(exact)
    for field in problem.fields:
        assert errors[field] < (5e-3 if name == "inclusion" else 1e-4)
        assert errors[field] < 3 * loaded.estimated_error[field] + 1e-10
        assert loaded.estimated_error[field] < 3 * errors[field] + 1e-6
    for kind in ("solution", "residual") if name in ("layered-wall", "finned-rod", "pipe") else []:
        assert np.ravel(loaded.plot(kind))[0].has_data()
        plt.close("all")


def test_a_field_learnt_from_noisy_readings_is_not_overfitted():
    problem, exact, _ = problems.get("noisy-rod")
    solution = devices.solve(problem, callback=lambda progress: progress.step >= 600)
    assert solution.error(exact)["k"] < 0.02  # a constant has 0.115
    assert not any("readings" in warning for warning in solution.warnings)
