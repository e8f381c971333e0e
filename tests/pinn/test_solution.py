"""Using a solution: predict, evaluate, error, and what it says when printed."""

import gc
import tracemalloc

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from tests.pinn.small import LINE, ROD, TINY, brief, decay, heat, heat_solution, only, quick


def solve(problem, **options):
    return mp.solve(problem, progress=False, **options)


@pytest.fixture(scope="module")
def solution():
    return solve(heat(), **quick(400, points=200))


def test_arguments_broadcast(solution):
    x, t = np.linspace(0, 1, 7)[:, None], np.array([0, 1])
    predicted = solution.predict(x=x, t=t)
    assert list(predicted) == ["u", "flux"]
    np.testing.assert_allclose(predicted["u"], heat_solution(x, t), atol=2e-3)
    assert solution.predict(x=0.5, t=1)["u"].shape == ()
    assert solution.predict(x=[], t=0)["u"].shape == (0,)
    assert np.isnan(solution.predict(x=[0.5, np.nan], t=0)["u"]).tolist() == [False, True]


def test_many_points_go_in_bounded_memory(solution):
    x, t = np.linspace(0, 1, 10_000)[:, None], np.linspace(0, 1, 1000)
    tracemalloc.start()
    u = solution.evaluate("u", x=x, t=t)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * u.nbytes
    assert u[-1, -1] == pytest.approx(solution.predict(x=1, t=1)["u"], abs=1e-14)


def test_points_outside_the_domain_draw_a_warning(solution):
    with pytest.warns(UserWarning, match="1 of 2 points lie outside") as caught:
        solution.predict(x=[0.5, 1.5], t=0)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ({"x": 0.5}, "needed for t"),
        ({"x": 0.5, "T": 0}, "Did you mean 't'"),
        ({"x": [0, 1], "t": [0, 0, 0]}, r"\(2,\) and \(3,\)"),
        ({"x": 1j, "t": 0}, "x: complex"),
        ({"x": np.ma.array([0.5]), "t": 0}, "x: masked"),
    ],
)
def test_bad_points_are_named(solution, points, message):
    with pytest.raises((ValueError, TypeError), match=message):
        solution.predict(**points)


def test_evaluate_differentiates_and_knows_the_conditions(solution):
    x, h = np.array([0.2, 0.7]), 1e-4
    u = lambda x, t=0.5: solution.predict(x=x, t=t)["u"]
    u_xx, u_t = (u(x + h) - 2 * u(x) + u(x - h)) / h**2, (u(x, 0.5 + h) - u(x, 0.5 - h)) / (2 * h)
    np.testing.assert_allclose(solution.evaluate(lambda u, x: d(u, x, 2), x=x, t=0.5), u_xx, 1e-6)
    np.testing.assert_allclose(solution.evaluate("pde", x=x, t=0.5), u_t - 0.1 * u_xx, atol=1e-6)
    total = solution.evaluate(lambda u: mp.integral(lambda s: mp.at(u, x=s), 0, 1), t=0)
    assert total == pytest.approx(2 / np.pi, abs=1e-3)
    outward = solution.evaluate(lambda u, normal: d(u, normal), **ROD.boundary("x").sample(5))
    assert (outward < -1).all()
    assert mp.grad(u)(0.2) == pytest.approx((u(0.2 + h) - u(0.2 - h)) / (2 * h))
    with pytest.raises(ValueError, match="mixes points"):
        solution.evaluate(lambda u: u - np.mean(u), x=x, t=0)


def test_error_from_functions_and_from_columns(solution):
    x, t = np.meshgrid(np.linspace(0, 1, 9), np.linspace(0, 1, 4))
    doubled = 2 * solution.predict(x=x, t=t)["u"]
    doubled[0, 0] = np.nan
    assert solution.error({"x": x, "t": t, "u": doubled}) == {"u": pytest.approx(0.5)}
    thrice = {"u": lambda x, t: 3 * heat_solution(x, t)}
    assert solution.error(thrice)["u"] == pytest.approx(2 / 3, abs=1e-3)
    with pytest.raises(ValueError, match="Did you mean 'flux'"):
        solution.error({"flx": heat_solution})
    with pytest.raises(ValueError, match=r"\(9, 4\).*\(4, 9\)"):
        solution.error({"x": x, "t": t, "u": doubled.T})


def test_a_good_solution_prints_its_residuals_and_no_warning(solution):
    text = str(solution)
    assert "completed" in text and "training" in text and "validation" in text
    assert "Warning" not in text and not solution.warnings
    printed = float(next(x for x in text.splitlines() if x.startswith("  pde")).split()[2])
    measured = np.sqrt(np.mean(solution.evaluate("pde", **ROD.sample(5000, seed=9)) ** 2))
    assert printed == pytest.approx(measured, rel=0.2)


def test_overfitting_is_reported():
    wiggle = only(lambda u, x: u - np.sin(20 * x))
    (first, *_) = solve(wiggle, **quick(points=5, redraw=None)).warnings
    assert "'c' is overfitted to its points" in first
    stages = [mp.Adam(1), mp.SSBroyden(150)]  # after one step it was better, on fresh points
    (first, *_) = solve(wiggle, **quick(points=5, redraw=None, optimizer=stages)).warnings
    assert "'c' is overfitted by the last" in first


def test_the_trivial_solution_is_reported():
    conditions = {
        "ode": mp.Condition(LINE, lambda u, x: d(u, x, 2) + 5 * u),
        "ends": mp.Condition(LINE.boundary("x"), lambda u: u),
    }
    assert "Warning: this is the trivial" in str(
        solve(mp.Problem(LINE, ["u"], conditions), **quick())
    )


def test_conditions_that_disagree_are_reported_after_other_starts_have_been_tried():
    conditions = decay().conditions | {"end": mp.Condition(LINE.face(x=1), lambda u: u - 1)}
    solution = solve(mp.Problem(LINE, conditions=conditions), net=mp.MLP(2, 1), points=32)
    assert any("is not met" in warning for warning in solution.warnings)
    assert "attempt 4" in solution.stop_reason


@pytest.mark.parametrize("steepness, jumps", [(1.0, False), (1e5, True)])
def test_a_jump_between_the_last_point_and_the_boundary_is_reported(steepness, jumps):
    # u′ = 0 is met inside, and u(1) = 0 at the end, by u = tanh(k (x − 1)) if k is huge.
    conditions = {
        "flat": mp.Condition(LINE, lambda u, x: d(u, x)),
        "start": mp.Condition(LINE.face(x=0), lambda u: u + 1),
        "end": mp.Condition(LINE.face(x=1), lambda u: u),
    }
    problem = mp.Problem(LINE, conditions=conditions)
    options = {"net": mp.MLP(1, 1), "optimizer": mp.Adam(0), "points": 16, "scale": False}
    start = solve(problem, **options)
    (layer,), output = start.params["u"]["hidden"], start.params["u"]["output"]
    layer["w"][:], layer["b"][:], output["w"][:] = steepness, -steepness, 1
    warnings = solve(problem, **options, start=start).warnings
    assert any("where the solution jumps" in warning for warning in warnings) == jumps


def test_a_coefficient_that_is_huge_at_the_boundary_is_no_jump():
    radius = mp.Box(r=(1e-9, 1))
    conditions = {
        "ode": mp.Condition(radius, lambda u, r: d(u, r, 2) + 2 / r * d(u, r) + u),
        "centre": mp.Condition(radius.face(r=1e-9), lambda u, r: (u - 1, d(u, r))),
    }
    solution = solve(mp.Problem(radius, conditions=conditions), **quick(400))
    assert solution.error({"u": lambda r: np.sin(r) / r})["u"] < 1e-4
    assert solution.warnings == []


def test_the_solution_holds_the_best_parameters_and_not_the_last():
    ruin = mp.Adam(1, learning_rate=10.0)
    solution = solve(decay(), **quick(optimizer=[mp.SSBroyden(100), ruin]))
    assert solution.error({"u": lambda x: np.exp(-2 * x)})["u"] < 1e-3


def test_the_default_optimiser_suits_the_size_of_the_network(capsys):
    for net, name in [(TINY, "SSBroyden"), (mp.MLP(128, 3), "LBFGS")]:
        mp.solve(decay(), net=net, points=4, callback=lambda progress: progress.step > 200)
        assert f"{name} step 201: ode=" in capsys.readouterr().out


def test_solving_again_and_again_keeps_memory_flat():
    def objects_after(runs):
        for _ in range(runs):
            solve(decay(), **brief(1, net=mp.MLP(2, 1))).predict(x=0.5)
        gc.collect()
        return len(gc.get_objects())

    before = objects_after(5)
    assert objects_after(30) - before < 30


def test_a_notebook_shows_named_losses_and_nothing_on_standard_error():
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    source = "import minipinn as mp\nline = mp.Box(x=(0, 1))\n"
    source += (
        "problem = mp.Problem(line, conditions={'fit': mp.Condition(line, lambda u, x: u - x)})\n"
    )
    source += "mp.solve(problem, optimizer=mp.SSBroyden(50))"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    nbclient.NotebookClient(notebook, timeout=120, kernel_name="python3").execute()
    *streams, result = notebook.cells[0].outputs
    assert {stream.name for stream in streams} == {"stdout"}
    assert "step 50: fit=" in "".join(stream.text for stream in streams)
    assert result.data["text/plain"].startswith("Solution for u")


def test_triviality_is_judged_through_hard_constraints():
    hard = {"fields": ["v"], "definitions": {"u": lambda v, x: x * (1 - x) * v}}
    assert not solve(only(lambda u, x: d(u, x, 2) + 2, **hard), **quick()).warnings  # v = 1
    shifted = {"fields": ["v"], "definitions": {"u": lambda v, x: v - np.sin(3 * x)}}
    (warning,) = solve(only(lambda u: u, **shifted), **quick(300)).warnings
    assert "trivial" in warning


def test_an_unknown_that_has_no_effect_is_reported():
    solution = solve(only(lambda u, x, k: u - x, unknowns={"k": 3}), **quick(50))
    assert "no residual depends on k" in str(solution)


def test_slips_in_the_exact_solution_are_not_passed_over(solution):
    with pytest.raises(ValueError, match="gives NaN"):
        solution.error({"u": lambda x: np.where(x < 0.01, x, np.nan)})
    with pytest.raises(ValueError, match="'uu'"):
        solution.error({"u": heat_solution, "uu": 1.0})


def test_a_warm_start_never_gets_worse_and_follows_a_change_of_size():
    earlier, exact = solve(decay(), **quick()), lambda x: np.exp(-2 * x)
    shaken = solve(decay(), start=earlier, optimizer=mp.Adam(5, 0.1))
    assert shaken.error({"u": exact}) == earlier.error({"u": exact})
    conditions = decay().conditions | {"start": mp.Condition(LINE.face(x=0), lambda u: u - 1e-6)}
    tiny = solve(mp.Problem(LINE, conditions=conditions), start=earlier, **quick())
    assert tiny.error({"u": lambda x: 1e-6 * exact(x)})["u"] < 1e-5 and not tiny.warnings
