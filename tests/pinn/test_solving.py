"""Training, on whichever device the tests were given, against exact solutions."""

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from tests.devices import solve
from tests.pinn.small import (
    LINE,
    ROD,
    TINY,
    assert_identical,
    brief,
    decay,
    heat,
    heat_solution,
    only,
    quick,
    unknown_rate,
)

DECAY = {"u": lambda x: np.exp(-2 * x)}


@pytest.mark.parametrize(
    ("optimizer", "bound"),
    [
        (mp.Adam(600, mp.CosineDecay(2e-2, 600)), 3e-2),
        (mp.AdaGrad(600), 3e-2),
        (mp.LBFGS(150), 1e-3),
        ([mp.Adam(20), mp.SSBroyden(150)], 1e-5),
    ],
)
def test_each_optimiser_solves_an_ode(optimizer, bound):
    assert solve(decay(), **quick(optimizer=optimizer)).error(DECAY)["u"] < bound


def test_both_modes_of_derivative_take_the_same_steps_and_solve_a_pde():
    modes = ("forward", "forward-over-reverse")
    first, second = (solve(heat(), **quick(200, points=128, derivatives=mode)) for mode in modes)
    losses = [each.history["loss"]["pde"][:10] for each in (first, second)]
    np.testing.assert_allclose(*losses, rtol=1e-8)
    assert max(each.error({"u": heat_solution})["u"] for each in (first, second)) < 5e-3


def test_a_system_with_a_network_for_each_field():
    conditions = {
        "odes": mp.Condition(LINE, lambda c, s, x: (d(c, x) + s, d(s, x) - c)),
        "start": mp.Condition(LINE.face(x=0), lambda c, s: (c - 1, s)),
    }
    nets = {"c": TINY, "s": mp.CoupledNet(4, 1)}
    solution = solve(mp.Problem(LINE, ["c", "s"], conditions), **quick(net=nets, scale=False))
    assert list(solution.params) == ["c", "s"]
    assert max(solution.error({"c": lambda x: np.cos(x), "s": lambda x: np.sin(x)}).values()) < 1e-3


def test_a_hard_constraint_holds_before_any_training():
    definitions = {"u": lambda v, x: 1 + x * v}
    problem = only(lambda u, x: d(u, x) + 2 * u, fields=["v"], definitions=definitions)
    assert solve(problem, **brief(0)).predict(x=0)["u"] == 1
    assert solve(problem, **quick()).error(DECAY)["u"] < 1e-5


def test_a_periodic_field_and_its_slopes_match_at_the_ends():
    ring = mp.Box(x=(1, 4)).periodic("x")
    solution = solve(only(lambda u, x: u - x, ring, ring), **brief())
    for order in (0, 1, 2):
        start, end = solution.evaluate(lambda u, x, k=order: d(u, x, k), x=[1, 4])
        assert start == pytest.approx(end, abs=1e-12)
    assert solution.predict(x=8.5)["u"] == pytest.approx(solution.predict(x=2.5)["u"])


def test_bounded_coordinates_are_scaled_and_definitions_are_not():
    wide, xs = mp.Box(x=(10, 30)), np.array([10.0, 25.0])
    raw = {"fields": {"u": ["z"]}, "definitions": {"z": lambda x: x}}
    for options, inputs in [({}, (xs - 20) / 10), (raw, xs)]:
        solution = solve(only(lambda u: u, wide, wide, **options), **brief())
        expected = TINY(solution.params["u"], inputs[:, None])[:, 0]
        np.testing.assert_allclose(solution.predict(x=xs)["u"], expected)


def test_a_vector_coordinate():
    cube = mp.Box(x=(np.zeros(3), np.ones(3)))
    exact = lambda x: np.sum(x**2, axis=1)
    conditions = {
        "pde": mp.Condition(cube, lambda u, x: np.sum(d(u, x, 2), axis=1) - 6),
        "walls": mp.Condition(cube.boundary("x"), lambda u, x: u - exact(x)),
    }
    solution = solve(mp.Problem(cube, conditions=conditions), **quick(net=mp.MLP(8, 1)))
    assert solution.error({"u": exact})["u"] < 1e-2


def test_an_unknown_is_found_from_readings_with_a_gap():
    solution = solve(unknown_rate(), **quick())
    assert solution.unknowns["k"] == pytest.approx(2, rel=1e-4)
    path = solution.history["unknowns"]["k"]
    assert (path[0], path[-1]) == (pytest.approx(1), pytest.approx(2, rel=1e-4))


def test_an_unknown_inside_a_boundary_value_receives_a_gradient():
    conditions = decay().conditions | {
        "start": mp.Condition(LINE.face(x=0), lambda u, a: u - a),
        "end": mp.Observations({"x": [1.0], "u": [3 * np.exp(-2)]}),
    }
    solution = solve(mp.Problem(LINE, ["u"], conditions, unknowns={"a": 1}), **quick(250))
    assert solution.unknowns["a"] == pytest.approx(3, rel=1e-3)


def test_an_unknown_field_and_a_vector_of_unknowns():
    data = ROD.sample(60)
    data["u"] = (1 + data["x"] ** 2) * data["t"]
    conditions = {
        "growth": mp.Condition(ROD, lambda u, t, k: d(u, t) - k),
        "shape": mp.Condition(LINE, lambda k, x, c: k - c[0] - c[1] * x**2),
        "data": mp.Observations(data),
    }
    problem = mp.Problem(ROD, {"u": ["x", "t"], "k": ["x"]}, conditions, unknowns={"c": [2, 2]})
    solution = solve(problem, **quick(200))
    np.testing.assert_allclose(solution.unknowns["c"], [1, 1], atol=1e-2)
    assert list(solution.predict(x=0.5)) == ["k"]
    assert solution.history["unknowns"]["c"].shape == (200, 2)


def test_a_penalty_is_added_as_it_is():
    # The minimum of mean(u²) − 3 mean(u) is at u = 1.5.
    table = mp.Points(x=[0.0, 0.5, 1.0])
    conditions = {"c": mp.Condition(table, lambda u: u)}
    conditions["reward"] = mp.Penalty(table, lambda u: -np.mean(u), weight=3)
    solution = solve(mp.Problem(LINE, conditions=conditions), **quick(40, scale=False))
    assert solution.predict(x=0.5)["u"] == pytest.approx(1.5, abs=1e-6)


def test_a_penalty_sees_the_hidden_layers():
    table = mp.Points(x=np.linspace(0, 1, 9))
    likeness = lambda layers: mp.similarity_loss(layers[1], 0.1, "signed")
    penalty = mp.Penalty(table, lambda u: likeness(mp.hidden(u)))
    problem = mp.Problem(LINE, conditions={"distinct": penalty})
    start = solve(problem, **brief(0)).params["u"]
    expected = likeness(TINY.hidden(start, np.linspace(-1, 1, 9)[:, None]))
    assert solve(problem, **brief(1)).history["loss"]["distinct"][0] == pytest.approx(expected)


@pytest.mark.parametrize("rule", [mp.Causal("t", chunks=4), mp.GradNorm(20), mp.NTK(20)])
def test_weighting_works_with_both_kinds_of_optimiser(rule):
    stages = [mp.Adam(30), mp.SSBroyden(150)]
    solution = solve(heat(), **quick(optimizer=stages, weighting=rule, redraw=mp.Redraw(50)))
    assert solution.error({"u": heat_solution})["u"] < 3e-2


def test_a_seed_decides_everything():
    options = brief(8, redraw=mp.Redraw(3))
    first, again, other = (solve(heat(), seed=seed, **options) for seed in (7, 7, 8))
    assert_identical(first, again)
    assert first.history["loss"]["pde"][0] != other.history["loss"]["pde"][0]
    assert not np.array_equal(first._points["pde"]["x"], other._points["pde"]["x"])


def test_a_second_solve_sees_a_changed_closure():
    settings = {"nu": 1.0}
    problem = only(lambda u: u - settings["nu"])
    first = solve(problem, **quick(30))
    settings["nu"] = 4.0
    assert solve(problem, **quick(30)).predict(x=0.5)["u"] == pytest.approx(4, abs=1e-2)
    assert first.evaluate("c", x=0.5) == pytest.approx(0, abs=1e-2)


def test_a_weight_that_is_a_function_of_the_step_is_not_frozen():
    conditions = {
        "zero": mp.Condition(LINE, lambda u: u),
        "one": mp.Condition(LINE, lambda u: u - 1, lambda step: 0.0 if step < 20 else 3.0),
    }
    problem = mp.Problem(LINE, conditions=conditions)
    for optimizer in (mp.Adam(300, 1e-2), mp.SSBroyden(40)):
        solution = solve(problem, **brief(optimizer=optimizer, redraw=mp.Redraw(10)))
        assert solution.predict(x=0.5)["u"] == pytest.approx(0.75, abs=0.02)


def test_float32_stays_float32_and_stagnates_without_claiming_convergence():
    solution = solve(decay(np.float64(2)), dtype="float32", **quick(5000))
    assert solution.params["u"]["output"]["w"].dtype == np.float32
    assert solution.predict(x=[0.5])["u"].dtype == np.float32
    assert solution.stop_reason.startswith("stagnated")
    assert solution.error(DECAY)["u"] < 1e-3


def test_a_warm_start_begins_where_the_earlier_solution_ended():
    earlier = solve(unknown_rate(), **quick(60))
    later = solve(unknown_rate(guess=50), start=earlier, optimizer=mp.Adam(0))
    assert later.predict(x=0.3)["u"] == pytest.approx(earlier.predict(x=0.3)["u"], rel=1e-14)
    assert later.unknowns == pytest.approx(earlier.unknowns)
    with pytest.raises(ValueError, match="width=8, depth=2"):
        solve(decay(), start=earlier, net=mp.MLP(5, 1))


def test_time_windows_from_predict_inside_a_condition():
    earlier, later = solve(decay(), **quick()), mp.Box(x=(1, 2))
    slope = lambda u, x: d(u, x) - d(earlier.predict(x=x)["u"], x)
    conditions = {
        "ode": mp.Condition(later, lambda u, x: d(u, x) + 2 * u),
        "join": mp.Condition(later.face(x=1), slope),
    }
    solution = solve(mp.Problem(later, conditions=conditions), start=earlier, **quick())
    assert solution.error(DECAY)["u"] < 1e-2


def test_a_loop_of_time_windows_follows_a_pde():
    earlier, initial = None, lambda x, t: np.sin(np.pi * x)
    for start, end in [(0, 0.5), (0.5, 1), (1, 1.5)]:
        rod = mp.Box(x=(0, 1), t=(start, end))
        conditions = {
            "heat": mp.Condition(rod, lambda u, x, t: d(u, t) - 0.1 * d(u, x, 2)),
            "walls": mp.Condition(rod.boundary("x"), lambda u: u),
            "initial": mp.Condition(rod.face(t=start), lambda u, x, t, f=initial: u - f(x, t)),
        }
        problem = mp.Problem(rod, conditions=conditions)
        earlier = solve(problem, start=earlier, **quick(net=mp.MLP(8, 1)))
        initial = lambda x, t, earlier=earlier: earlier.predict(x=x, t=t)["u"]
        assert earlier.error({"u": heat_solution})["u"] < 1e-2


def test_a_loss_that_is_not_finite_is_located_and_the_last_finite_parameters_are_kept():
    problem = only(lambda u, x: np.sqrt(u + 3) + 0 * x)  # Adam drives u below −3
    with pytest.warns(RuntimeWarning, match=r"condition 'c' .* at step \d+, at x=0\.\d+"):
        solution = solve(problem, **brief(optimizer=mp.Adam(500, 0.03)))
    losses = solution.history["loss"]["c"]
    assert f"at step {len(losses)}," in solution.stop_reason
    assert 0 < len(losses) < 500
    assert np.isfinite(losses).all()
    assert np.isfinite(solution.predict(x=0.5)["u"])


@pytest.mark.parametrize("optimizer", [mp.Adam(5), mp.SSBroyden(5)])
def test_a_gradient_that_is_not_finite_is_located(optimizer):
    problem = only(lambda u, x: np.sqrt(x * u * u), mp.Points(x=[0.0, 1.0]))
    with pytest.warns(RuntimeWarning, match=r"gradient of condition 'c' .* step 0, at x=0\.0"):
        solve(problem, **brief(optimizer=optimizer))


def test_the_callback_follows_every_step_and_can_stop_the_run():
    seen = []

    def watch(progress):
        seen.append((progress.step, progress.losses["ode"], progress.unknowns["k"]))
        return progress.step == 3

    solution = solve(unknown_rate(), callback=watch, **brief(100))
    history = solution.history
    assert seen == list(
        zip([1, 2, 3], history["loss"]["ode"], history["unknowns"]["k"], strict=True)
    )
    assert "callback" in solution.stop_reason


def test_running_out_of_time_leaves_a_usable_solution():
    solution = solve(decay(), max_seconds=0)
    assert "max_seconds" in solution.stop_reason
    assert np.isfinite(solution.predict(x=0.5)["u"])


def test_a_last_step_into_nan_is_noticed():
    problem = only(lambda u, x: np.sqrt(u + 3) + 0 * x)
    with pytest.warns(RuntimeWarning, match="at step 1,"):
        solution = solve(problem, **brief(optimizer=mp.Adam(1, 5.0)))
    assert np.isfinite(solution.evaluate("c", x=0.5))


def test_mini_batches_change_at_every_first_order_step():
    data = mp.Observations({"x": np.linspace(0, 1, 30), "u": np.arange(30) * 100})
    options = brief(points={"data": 2}, optimizer=mp.Adam(8, 0.0), redraw=None)
    losses = solve(mp.Problem(LINE, conditions={"data": data}), **options).history["loss"]["data"]
    assert len(set(losses)) == 8


def test_a_condition_of_weight_zero_is_only_watched():
    conditions = decay().conditions | {"far": mp.Condition(LINE, lambda u: u - 1e6, weight=0)}
    solution = solve(mp.Problem(LINE, conditions=conditions), **quick())
    assert solution.error(DECAY)["u"] < 1e-5
    assert solution.history["loss"]["far"][-1] > 1 and not solution.warnings
