"""The estimate against the true error, and what the correction does."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minipinn as mp
from benchmarks import estimate_problems
from minipinn import Condition, d, problems
from minipinn.estimate import iteration
from minipinn.figures.panels import Figures
from minipinn.pinn.assess import error, on_patches
from tests.estimate.helpers import assert_estimated, briefly
from tests.pinn.small import LINE, TINY, decay, heat, heat_solution

pytestmark = pytest.mark.estimating
DECAY, X = {"u": lambda x: np.exp(-2 * x)}, np.linspace(0, 1, 9)


@pytest.fixture(scope="module")
def corrected():
    return briefly(decay(), estimate=True)


@pytest.mark.parametrize(
    "name",
    [
        *("lorenz", "beam", "pantograph", "fredholm", "eigenvalue", "two-materials"),
        *("liouville-on-a-disc", "advection-on-a-ring", "poisson-in-a-cube"),
    ],
)
def test_the_estimate_is_the_true_error_of_a_named_network(name):
    example = estimate_problems.get(name)
    solution = briefly(example.problem, 250, net=mp.MLP(10, 2))
    assert_estimated(solution, example.exact)
    assert "corrected" not in repr(solution) and "at least" not in repr(solution)


@pytest.mark.parametrize("name", ["growth", "resonance-on-a-line", "narrow-source"])
def test_ill_conditioning_and_narrow_features_are_warned_of_or_corrected(name):
    example = estimate_problems.get(name)
    with pytest.warns(mp.SolutionWarning):
        trained = briefly(example.problem, correct=False)
    assert trained.error(example.exact)["u"] > 0.1
    assert_estimated(trained, example.exact)
    assert any("the estimated error of u is" in warning for warning in trained.warnings)
    corrected = mp.solve(example.problem, start=trained, optimizer=mp.Adam(0), correct=True)
    assert corrected.error(example.exact)["u"] < 1e-5 and not corrected.warnings


def test_a_slender_cantilever_with_small_residuals_is_known_to_be_wrong():
    example = estimate_problems.get("slender-cantilever")
    solution = briefly(example.problem, 10, net=TINY)
    assert solution.error(example.exact)["v"] > 0.9
    assert_estimated(solution, example.exact)


def test_under_a_hard_constraint_the_definition_has_an_estimate():
    ode = Condition(LINE, lambda u, x: d(u, x) + 2 * u)
    definitions = {"u": lambda n, x: 1 + n - mp.at(n, x=0)}  # which leaves n free
    solution = briefly(mp.Problem(LINE, ["n"], {"ode": ode}, definitions=definitions), net=TINY)
    assert_estimated(solution, DECAY)
    assert np.isnan(solution.estimated_error["n"]) and "not unique" not in repr(solution)


def test_a_field_may_depend_on_another():
    conditions = {
        "flux": Condition(LINE, lambda u, k, x: (k * d(u, x) - 1, k - 1 / (1 + u))),
        "cold": Condition(LINE.face(x=0), lambda u: u),
    }
    solution = briefly(mp.Problem(LINE, {"u": ["x"], "k": ["u"]}, conditions), 260, net=TINY)
    assert_estimated(solution, {"u": lambda x: np.expm1(x)})


def test_by_default_the_answer_is_corrected_and_what_remains_is_estimated(corrected):
    trained = briefly(decay(), correct=False)
    assert corrected.error(DECAY)["u"] < 1e-9 < 1e-6 < trained.error(DECAY)["u"]
    assert_estimated(corrected, DECAY)
    assert repr(corrected).splitlines()[1].startswith("  Estimated error: u ")
    assert not corrected.warnings
    residual = np.sqrt(np.mean(corrected.evaluate("ode", **LINE.sample(2048)) ** 2))
    assert corrected._report.validation["ode"] == pytest.approx(residual, rel=0.3)
    mp.tree_map(assert_array_equal, corrected.params, trained.params)


@pytest.mark.parametrize("named", [{"net": TINY}, {"optimizer": mp.SSBroyden(30)}])
def test_a_named_network_or_optimiser_gives_exactly_what_it_trained(named):
    plain, estimated = (briefly(decay(), estimate=flag, **named) for flag in (False, True))
    assert_array_equal(plain.predict(x=X)["u"], estimated.predict(x=X)["u"])
    assert np.isnan(plain.estimated_error["u"]) and "estimate=False" in repr(plain)
    assert briefly(decay(), correct=True, **named).error(DECAY)["u"] < 1e-9


def test_hidden_layers_and_a_warm_start_work_after_a_correction(corrected):
    assert corrected.evaluate(lambda u: mp.hidden(u), x=X)[-1].shape == (9, 20)
    assert_allclose(corrected.evaluate(lambda u, x: d(u, x), x=X), -2 * np.exp(-2 * X), rtol=1e-7)
    assert briefly(decay(), 5, start=corrected).error(DECAY)["u"] < 1e-9


def test_a_corrected_solution_serves_in_another_problem(corrected):
    copy = Condition(LINE, lambda v, x: v - d(corrected.predict(x=x)["u"], x))
    problem = mp.Problem(LINE, ["v"], {"copy": copy})
    assert problem.check(v=lambda x: -2 * np.exp(-2 * x))["copy"] < 1e-7


def test_the_correction_and_the_estimate_are_saved(corrected, tmp_path):
    corrected.save(tmp_path / "a.npz")
    for copy in mp.load(tmp_path / "a.npz"), pickle.loads(pickle.dumps(corrected)):
        assert (repr(copy), copy.estimated_error) == (repr(corrected), corrected.estimated_error)
        for name in ("u", "error of u"):
            assert_array_equal(copy.evaluate(name, x=X), corrected.evaluate(name, x=X))


def test_the_plot_shows_where_the_error_lies():
    solution, points = briefly(heat(), net=TINY), {"x": X, "t": X[::-1]}
    true = solution.predict(**points)["u"] - heat_solution(**points)
    assert_allclose(solution.evaluate("error of u", **points), true, atol=0.02 * abs(true).max())
    (estimated,), (exact,) = (
        Figures(solution, e).panels("error") for e in (None, {"u": heat_solution})
    )
    assert estimated.title == "Estimated error in u"
    assert_allclose(estimated.values, exact.values, atol=0.02 * abs(true).max())


def test_in_float32_the_estimate_counts_the_rounding():
    years = mp.Box(t=(2000, 2003))
    conditions = {
        "ode": Condition(years, lambda u, t: d(u, t) + u),
        "initial": Condition(years.face(t=2000), lambda u: u - 1),
    }
    with pytest.warns(UserWarning, match="for float32 to resolve"):
        solution = briefly(mp.Problem(years, conditions=conditions), dtype="float32")
    assert_estimated(solution, {"u": lambda t: np.exp(2000 - t)}, within=3)


@pytest.mark.parametrize(
    "net", [mp.CoupledNet(4, 1, output_scale="max"), mp.MLP(4, 1, lambda z: abs(np.tanh(z)))]
)
def test_a_network_with_kinks_has_no_estimate_under_a_second_derivative(net):
    problem = estimate_problems.get("jump-in-the-source").problem
    solution = briefly(problem, 5, net=net, correct=True)
    assert np.isnan(solution.estimated_error["u"])
    assert any("has kinks" in warning for warning in solution.warnings)


def test_a_condition_of_weight_zero_is_only_watched():
    watched = {"watched": Condition(LINE, lambda u: u, weight=0)}
    solution = briefly(mp.Problem(LINE, conditions=decay().conditions | watched))
    assert solution.error(DECAY)["u"] < 1e-9
    assert solution._report.validation["watched"] == pytest.approx(0.495, abs=0.002)


def test_with_too_little_work_allowed_it_says_at_least(monkeypatch):
    monkeypatch.setattr(iteration, "MAX_ROUNDS", 1)
    solution = briefly(decay())
    assert "Estimated error: u at least" in repr(solution) and "corrected" not in repr(solution)


BOX = mp.Box(x=(np.zeros(4), np.ones(4)))
LEVEL = Condition(LINE, lambda u: u - 1)
WITHOUT = {
    "at most 3 coordinates": mp.Problem(BOX, conditions={"a": Condition(BOX, lambda u: u - 1)}),
    "no equation": mp.Problem(LINE, conditions={"a": mp.Observations({"x": X, "u": X})}),
    "a Penalty": mp.Problem(
        LINE, conditions={"a": LEVEL, "b": mp.Penalty(LINE, lambda u: u.var())}
    ),
}


@pytest.mark.parametrize("reason", WITHOUT)
def test_where_there_is_no_estimate_it_is_nan_and_the_reason_is_printed(reason):
    solution = briefly(WITHOUT[reason], 2, net=TINY)
    assert np.isnan(solution.estimated_error["u"]) and reason in repr(solution).splitlines()[1]


@pytest.mark.parametrize("fault", [KeyboardInterrupt, MemoryError])
def test_a_fault_in_the_estimate_does_not_lose_the_training(monkeypatch, fault):
    def failing(*args):
        raise fault

    monkeypatch.setattr(on_patches, "rounds", failing)
    solution = briefly(decay())
    assert solution.error(DECAY)["u"] < 1e-3 and np.isnan(solution.estimated_error["u"])
    assert solution.status == ("interrupted" if fault is KeyboardInterrupt else "stopped")


def test_the_estimate_has_a_share_of_max_seconds(monkeypatch):
    allowed, rounds = [], on_patches.rounds
    monkeypatch.setattr(
        on_patches, "rounds", lambda *args: allowed.append(args[1].seconds) or rounds(*args)
    )
    briefly(decay(), 2, max_seconds=20)
    assert allowed == [4]
    assert "no time was left" in repr(briefly(decay(), max_seconds=0))


def test_a_good_answer_gets_no_warning_for_a_residual_that_does_it_no_harm():
    options = {"net": mp.Patches(), "optimizer": mp.LevenbergMarquardt(10), "progress": False}
    with pytest.warns(mp.SolutionWarning, match="'pde' is not met"):
        mp.solve(problems.get("heat").problem, estimate=False, **options)
    solution = mp.solve(problems.get("heat").problem, **options)
    assert solution.estimated_error["u"] < 1e-4 and not solution.warnings


def test_the_correction_does_not_hide_conditions_that_clash():
    conditions = {
        "ode": Condition(LINE, lambda u, x: d(u, x, 2)),
        "ends": Condition(LINE.boundary("x"), lambda u, x: u - x),
        "derivative": Condition(LINE.face(x=0), lambda u, x: d(u, x) - 1.1),
    }
    solution = briefly(mp.Problem(LINE, conditions=conditions), 300)
    assert solution.warnings and "corrected" not in repr(solution)


def test_however_much_time_there_is_the_memory_stays_within_twice_the_planned(monkeypatch):
    assert 2 * error.MAX_BYTES <= 2**31
    monkeypatch.setattr(error, "MAX_BYTES", planned := 2**25)
    monkeypatch.setattr(iteration, "OPERATIONS_A_SECOND", 1e30)
    square = mp.Box(x=(0, 1), y=(0, 1))
    source = lambda u, x, y: mp.d(u, x, 2) + mp.d(u, y, 2) - np.sin(400 * x * y)
    edge = mp.Condition(square.boundary("x", "y"), lambda u: u)
    problem = mp.Problem(square, conditions={"pde": mp.Condition(square, source), "edge": edge})
    tracemalloc.start()
    solution = briefly(problem, steps=1, net=TINY, correct=True, scale=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert planned / 4 < peak < 2 * planned
    assert not solution.estimated_error["u"] < 1e-2  # so it was the memory that stopped it
