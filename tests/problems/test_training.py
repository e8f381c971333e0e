"""A few seconds of training for each problem. `test_accuracy.py` trains in earnest.

Each bound is at least five times the error usually reached, and far below an untrained network's.
"""

import numpy as np
import pytest

import minipinn as mp
from minipinn import problems
from tests.problems.hard import ENGINEERING, HARD, built

# steps, points, bound on every relative error
BUDGETS = {
    "burgers": (800, 700, 0.1),
    "oscillator": (600, 128, 0.01),
    "poisson-plate": (400, 256, 0.01),
    "heat": (400, 256, 0.01),
    "wave": (1200, 256, 0.2),
    "beam": (300, 64, 0.02),
    "kovasznay": (600, 256, 0.1),
    "schrodinger": (800, 400, 0.1),
    "integro-differential": (300, 64, 0.01),
    "lotka-volterra": (1200, 128, 0.2),
    "burgers-viscosity": (500, 400, 0.02),
    "conductivity": (300, 256, 0.02),
}


@pytest.mark.parametrize(
    "name", [name for name in problems.NAMES if name not in HARD + ENGINEERING]
)
@pytest.mark.slow
def test_brief_training_approaches_the_exact_solution(name):
    example = problems.get(name)
    exact = example.exact
    steps, points, bound = BUDGETS.get(name, (600, 256, 0.1))
    if name == "burgers":  # the shock itself takes minutes to resolve
        exact = {key: column[abs(exact["x"]) > 0.2] for key, column in exact.items()}
    solution = example.solve(
        net=mp.MLP(width=12, depth=3),
        optimizer=[mp.Adam(steps=100, learning_rate=3e-3), mp.SSBroyden(steps=steps)],
        points=points,
        redraw=mp.Redraw(every=100),  # so few points are soon overfitted
        progress=False,
    )
    errors = solution.error(exact)
    assert all(error < bound for error in errors.values()), errors


@pytest.mark.parametrize("name", HARD)
def test_a_hard_problem_starts_to_train_and_can_be_scored(name):
    problem, exact, options = built(name)
    small = {"net": mp.MLP(4, 1), "optimizer": mp.Adam(5), "points": 16, "redraw": None}
    solution = mp.solve(problem, **options | small | {"weighting": None, "progress": False})
    loss = sum(solution.history["loss"].values())
    assert loss[-1] < loss[0]
    errors = solution.error(exact)
    assert list(errors) == list(problem.fields)
    assert np.isfinite(list(errors.values())).all()
