"""A result that failed says so, wherever it is met, and no scale hides the failure."""

import warnings

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from minipinn.cli import main
from minipinn.pinn.auto import scaling
from minipinn.pinn.model import Scales
from tests.pinn.small import LINE, TINY, decay, quick

pytestmark = pytest.mark.filterwarnings("error::minipinn.SolutionWarning")
UNMET = "'ode' is not met|'left' is not met|'right' is not met"


def contradictory():
    conditions = {
        "ode": mp.Condition(LINE, lambda u, x: d(u, x)),
        "left": mp.Condition(LINE.face(x=0), lambda u: u),
        "right": mp.Condition(LINE.face(x=1), lambda u: u - 1),
    }
    return mp.Problem(LINE, conditions=conditions)


@pytest.fixture(scope="module")
def failed_file(tmp_path_factory):
    with pytest.warns(mp.SolutionWarning, match=UNMET) as caught:
        solution = mp.solve(contradictory(), progress=False, **quick(20))
    assert [each.filename for each in caught] == [__file__]
    solution.save(path := tmp_path_factory.mktemp("failed") / "failed.npz")
    return path


def test_a_sound_solution_is_silent_when_solved_and_when_loaded(tmp_path):
    mp.solve(decay(), progress=False, **quick()).save(tmp_path / "a")
    assert mp.load(tmp_path / "a").warnings == []


def test_load_says_it_again_and_names_the_file(failed_file):
    with pytest.warns(mp.SolutionWarning, match=rf"failed\.npz: ({UNMET})"):
        mp.load(failed_file)


def test_the_command_says_it_again_apart_from_its_table(failed_file, tmp_path, capsys):
    (points := tmp_path / "points.csv").write_text("x\n0.5\n")
    with warnings.catch_warnings():
        warnings.simplefilter("default")
        main(["predict", str(failed_file), str(points)])
    out, err = capsys.readouterr()
    assert "is not met" in err and "not met" not in out and out.startswith("x,u")


def test_many_seeds_and_a_sweep_warn_once_and_say_which(tmp_path):
    options = quick(5, progress=False)
    with pytest.warns(mp.SolutionWarning, match=r"2 of 2 .*\(seed 0, seed 1\)") as caught:
        mp.solve_many(contradictory(), range(2), **options)
    assert len(caught) == 1
    run = lambda seed: mp.solve(contradictory(), seed=seed, **options)
    for _ in range(2):  # the second time, from its file
        with pytest.warns(mp.SolutionWarning, match="'seed': 4"):
            mp.sweep(run, {"seed": [4]}, tmp_path)


@pytest.fixture
def misjudged(monkeypatch):
    """Make the coarse solve misjudge the field's size, and so the residuals', by a factor."""

    def by(factor):
        estimate = scaling.estimate

        def astray(features):
            found = estimate(features)
            offsets, sizes, residuals = found.scales
            sizes, residuals = mp.tree_map(lambda size: factor * size, (sizes, residuals))
            return found._replace(scales=Scales(offsets, sizes, residuals), tables=None)

        monkeypatch.setattr(scaling, "estimate", astray)

    return by


@pytest.mark.parametrize("factor", [1, 3000])
def test_the_relative_residual_does_not_depend_on_the_chosen_size(factor, misjudged):
    misjudged(factor)
    with pytest.warns(mp.SolutionWarning, match=UNMET):
        solution = mp.solve(contradictory(), progress=False, auto=False, **quick(100))
    # The best compromise runs from about 0 to 1, so u′ is as large as its own term.
    assert solution._report.relative["ode"] > 0.05


@pytest.mark.parametrize("factor", [1e-3, 1e4])
def test_a_size_far_from_the_trained_field_is_chosen_again(factor, misjudged):
    misjudged(factor)
    solution = mp.solve(decay(30), progress=False, **quick(700))
    exact = np.exp(-30 * np.linspace(0, 1, 1001))
    assert 0.1 < solution._scales.sizes["u"] / exact.std() < 10
    assert solution.error({"u": lambda x: np.exp(-30 * x)})["u"] < 1e-3


def test_a_coarse_solve_that_runs_away_gives_way_to_the_data():
    """For this breather of the sine-Gordon equation, the coarse solution swells to 1,700."""
    box = mp.Box(x=(-10, 10), t=(0, 10))
    exact = lambda x, t: 4 * np.arctan(0.75 * np.cos(0.8 * t) / np.cosh(0.6 * x))
    conditions = {
        "pde": mp.Condition(box, lambda u, x, t: d(u, t, 2) - d(u, x, 2) + np.sin(u)),
        "initial": mp.Condition(box.face(t=0), lambda u, x, t: (u - exact(x, 0.0), d(u, t))),
        "boundary": mp.Condition(box.boundary("x"), lambda u, x, t: u - exact(x, t)),
    }
    with pytest.warns(mp.SolutionWarning):
        problem = mp.Problem(box, conditions=conditions)
        untrained = mp.solve(problem, net=TINY, max_seconds=0, progress=False)
    assert untrained._scales.sizes["u"] == pytest.approx(exact(**box.sample(4000)).std(), rel=0.5)


@pytest.mark.parametrize("level", [1, 300])
def test_an_exact_constant_is_called_constant_and_not_unmet(level):
    conditions = {
        "pde": mp.Condition(LINE, lambda u, x: d(u, x, 2)),
        "boundary": mp.Condition(LINE.boundary("x"), lambda u: u - level),
    }
    with pytest.warns(mp.SolutionWarning, match=f"is constant, at {level}"):
        solution = mp.solve(mp.Problem(LINE, conditions=conditions), progress=False, **quick(800))
    assert len(solution.warnings) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_hard_constraint_whose_raw_field_is_constant_draws_no_warning(seed):
    conditions = {"pde": mp.Condition(LINE, lambda u, x: d(u, x, 2) + 2)}
    problem = mp.Problem(LINE, ["v"], conditions, definitions={"u": lambda v, x: x * (1 - x) * v})
    solution = mp.solve(problem, net=TINY, seed=seed, progress=False)
    assert solution.error({"u": lambda x: x * (1 - x)})["u"] < 1e-6
