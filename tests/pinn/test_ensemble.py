"""`solve_many`, against what `solve` gives for each seed alone."""

import re
import weakref
from itertools import count

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from minipinn.backend.gpu import LEVELS
from minipinn.optim.first_order import FirstOrder
from minipinn.pinn import api
from minipinn.pinn.hooks import progress
from tests.backend.stand_in import card
from tests.backend.stand_in.module import installed
from tests.pinn.small import LINE, assert_identical, decay, heat, only, unknown_rate

SEEDS = [3, 0]
NET = mp.MLP(4, 1)
SMALL = {"net": NET, "optimizer": mp.Adam(260, 1e-2), "points": 16, "scale": False}


def many(problem, seeds=SEEDS, **options):
    return mp.solve_many(problem, seeds, progress=False, **SMALL | options)


def singly(problem, seeds=SEEDS, **options):
    return [mp.solve(problem, seed=seed, progress=False, **SMALL | options) for seed in seeds]


def assert_alike(solutions, expected, tolerance=1e-9):
    close = lambda a, b: np.testing.assert_allclose(a, b, tolerance, tolerance / 100, strict=True)
    for ours, theirs in zip(solutions, expected, strict=True):
        assert ours.stop_reason == theirs.stop_reason
        for part in ("history", "params", "unknowns"):
            mp.tree_map(close, getattr(ours, part), getattr(theirs, part))


def steps_of(solutions):
    return [len(each.history["step"]) for each in solutions]


def table(penalty=False):
    x = np.linspace(0, 1, 50)
    conditions = {"data": mp.Observations({"x": x, "u": 300 + 20 * np.sin(5 * x)})}
    if penalty:
        alike = lambda u: mp.similarity_loss(mp.hidden(u)[0], 0.1, "signed")
        conditions["alike"] = mp.Penalty(mp.Points(x=x), alike, lambda step: max(0, 1 - step / 200))
    return mp.Problem(LINE, conditions=conditions)


@pytest.fixture
def calls(monkeypatch):
    """The shape of θ in each call of a compiled first-order step."""
    shapes, update = [], FirstOrder.update

    def counted(self, loss, theta, *rest):
        shapes.append(theta.shape)
        return update(self, loss, theta, *rest)

    monkeypatch.setattr(FirstOrder, "update", counted)
    return shapes


BATCHES = {"points": {"data": 8}, "scale": "range"}
CASES = {
    "Adam on mini-batches": (table(), BATCHES),
    "the paper's recipe": (
        table(penalty=True),
        BATCHES
        | {"points": {"data": 8, "alike": 8}, "optimizer": mp.AdaGrad(260)}
        | {"redraw": None, "keep": "last"},
    ),
    "two stages, with adaptive draws": (
        decay(),
        {"optimizer": [mp.AdaGrad(70), mp.Adam(190, mp.CosineDecay(0.01, 99))]}
        | {"redraw": mp.Redraw(60), "auto": False},
    ),
    "a draw each step": (
        only(lambda u, x: u - x),
        {"redraw": mp.Redraw(1, False, independent=True)},
    ),
    "Causal": (heat(), {"weighting": mp.Causal("t", chunks=4)}),
    "Causal on mini-batches": (
        only(lambda u, x: d(u, x) - u - 1, *[mp.Points(x=np.linspace(0, 1, 50))] * 2),
        {"weighting": mp.Causal("x", chunks=4)},
    ),
    "GradNorm on mini-batches": (
        unknown_rate(),
        {"weighting": mp.GradNorm(40), "points": {"ode": 16, "sensors": 2}},
    ),
    "NTK, with a scaled unknown": (unknown_rate(), {"weighting": mp.NTK(125), "scale": True}),
}


@pytest.mark.parametrize("case", CASES)
def test_each_seed_takes_its_own_steps_in_one_batch(case, calls):
    problem, options = CASES[case]
    solutions = many(problem, **options)
    assert [shape[:-1] for shape in calls] == [(len(SEEDS),)] * 260
    assert_alike(solutions, singly(problem, **options))
    assert len({each._theta.tobytes() for each in solutions}) == len(SEEDS)


def test_float32():
    options = BATCHES | {"dtype": "float32", "optimizer": mp.AdaGrad(260, 0.05)}
    solutions = many(table(), **options)
    assert solutions[0].params["u"]["output"]["w"].dtype == np.float32
    assert_alike(solutions, singly(table(), **options), 1e-4)


def test_the_default_recipe_batches_adam_and_then_takes_turns(calls):
    options = {"progress": False, "callback": lambda progress: progress.step == 203}
    solutions = mp.solve_many(decay(), SEEDS, **options)
    assert [shape[:-1] for shape in calls] == [(len(SEEDS),)] * 200
    assert_alike(solutions[1:], [mp.solve(decay(), seed=SEEDS[1], **options)], 1e-7)


def test_adam_and_then_ssbroyden_keep_one_matrix_at_a_time(monkeypatch):
    matrices, alive, improve = [], [], mp.SSBroyden._improve

    def noted(self, inverse, pair):
        improved = improve(self, inverse, pair)
        if inverse is None:
            alive.append(sum(matrix() is not None for matrix in matrices))
            matrices.append(weakref.ref(improved[1]))
        return improved

    options = {"seeds": range(4), "optimizer": [mp.Adam(20), mp.SSBroyden(4)]}
    expected = singly(decay(), **options)
    monkeypatch.setattr(mp.SSBroyden, "_improve", noted)
    assert_alike(many(decay(), **options), expected, 1e-7)
    assert len(alive) == 4 and max(alive) <= 1


def test_a_seed_that_goes_nan_spoils_no_other():
    # Some seeds start below the root's zero.
    problem = only(lambda u: np.sqrt(u + 0.1) - 1, LINE.face(x=1))
    options = {"seeds": range(4), "optimizer": mp.Adam(20)}
    with pytest.warns(RuntimeWarning, match="condition 'c'") as caught:
        solutions, expected = many(problem, **options), singly(problem, **options)
    assert_alike(solutions, expected)
    assert set(steps_of(solutions)) == {0, 20}
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize("where", ["within a stretch", "between two", "after the last"])
def test_a_seed_that_goes_nan_keeps_its_last_finite_parameters(where):
    leap = 9 if where != "within a stretch" else 5
    steps = 10 if where == "after the last" else 15
    optimizer = mp.Adam(steps, lambda step: 50.0 if step == leap else 1e-3)
    problem = only(lambda u: np.sqrt(u + 3))
    options = {"optimizer": optimizer, "redraw": mp.Redraw(10), "keep": "last"}
    with pytest.warns(RuntimeWarning, match=f"at step {leap + 1},"):
        solutions, expected = many(problem, **options), singly(problem, **options)
    assert_alike(solutions, expected)


def test_the_callback_follows_each_seed_and_can_stop_one():
    seen = {seed: [] for seed in SEEDS}

    def watch(progress):
        seen[progress.seed].append(progress.losses["ode"])
        return (progress.seed, progress.step) == (3, 4)

    options = {"optimizer": mp.Adam(9), "callback": watch}
    solutions = many(decay(), **options)
    assert [list(each.history["loss"]["ode"]) for each in solutions] == list(seen.values())
    assert steps_of(solutions) == [4, 9]
    assert_alike(solutions, singly(decay(), **options))


@pytest.fixture
def tick(monkeypatch):
    """A call adds a second to the only clock that training sees, and returns a learning rate."""
    ticks = []
    for module in (
        "pinn.options",
        "parallel.batched",
        "pinn.hooks.stopping",
        "pinn.hooks.progress",
    ):
        monkeypatch.setattr(f"minipinn.{module}.monotonic", lambda: len(ticks))
    return lambda _: ticks.append(1) or 1e-2


def test_max_seconds_cuts_a_stretch_short(tick):
    solutions = many(decay(), optimizer=mp.Adam(260, tick), max_seconds=40)
    assert all("max_seconds=40" in each.stop_reason for each in solutions)
    assert steps_of(solutions) == [41, 41]


def test_seeds_that_take_turns_share_the_time(tick):
    seconds = []
    watch = lambda progress: tick(seconds.append(progress.seconds))
    solutions = many(decay(), optimizer=mp.LBFGS(99), max_seconds=20, callback=watch)
    assert steps_of(solutions) == [10, 10]
    assert seconds == list(range(20))


def test_no_time_at_all_leaves_usable_solutions():
    assert_alike(many(decay(), max_seconds=0), singly(decay(), max_seconds=0))


def raising(error, at):
    """A learning rate that raises, once, in the middle of a stretch."""
    raised = []

    def rate(step):
        if step == at and not raised:
            raised.append(step)
            raise error
        return 1e-2

    return rate


def test_ctrl_c_and_errors_leave_checkpoints_that_resume_exactly(tmp_path):
    options = {"redraw": mp.Redraw(20), "checkpoint": tmp_path / "run.npz"}
    stopped = many(decay(), optimizer=mp.Adam(70, raising(KeyboardInterrupt, 25)), **options)
    assert [each.stop_reason for each in stopped] == ["interrupted by Ctrl-C"] * 2
    assert steps_of(stopped) == [20, 20]
    with pytest.raises(OSError, match="our own"):
        many(decay(), optimizer=mp.Adam(70, raising(OSError("our own"), 45)), **options)
    assert steps_of(mp.load(tmp_path / f"run-{seed}.npz") for seed in SEEDS) == [40, 40]

    options["optimizer"] = mp.Adam(70, lambda step: 1e-2)
    unbroken = many(decay(), **options | {"checkpoint": None})
    for pair in zip(many(decay(), **options), unbroken, strict=True):
        assert_identical(*pair)


def test_ctrl_c_in_one_seeds_turn_stops_the_later_ones():
    def watch(progress):
        if (progress.seed, progress.step) == (1, 7):
            raise KeyboardInterrupt

    solutions = many(decay(), range(3), optimizer=[mp.Adam(5), mp.LBFGS(5)], callback=watch)
    assert [each.stop_reason[:9] for each in solutions] == ["completed", *["interrupt"] * 2]
    assert steps_of(solutions) == [10, 7, 5]


def test_ctrl_c_between_two_turns_loses_nothing(monkeypatch):
    finish, turns = api.Solver.finish, count()

    def interrupted(*args):
        if next(turns) == 1:
            raise KeyboardInterrupt
        return finish(*args)

    monkeypatch.setattr(api.Solver, "finish", interrupted)
    try:
        assert steps_of(many(decay(), range(3), optimizer=mp.LBFGS(5))) == [5, 5, 0]
    except KeyboardInterrupt:
        pytest.fail("the first Ctrl-C went through")


def test_seeds_saved_at_different_steps_catch_up_and_go_on_together(tmp_path, calls):
    options = BATCHES | {"optimizer": mp.Adam(40), "redraw": mp.Redraw(10)}
    stop = lambda progress: progress.step == {3: 17, 0: 4}[progress.seed]
    many(table(), checkpoint=tmp_path / "run.npz", callback=stop, **options)
    calls.clear()
    solutions = many(table(), [*SEEDS, 1], checkpoint=tmp_path / "run.npz", **options)
    assert calls == [(3, 13)] * (40 + (10 - 4) + (20 - 17))  # each joins at the next redraw
    assert_alike(solutions, singly(table(), [*SEEDS, 1], **options))


def test_seeds_at_one_step_but_in_different_stages_do_not_share_a_batch(tmp_path):
    # Seed 3 runs Adam for 9 steps. Seed 0 joins later, when Adam has only 5.
    options = {"optimizer": [mp.Adam(5), mp.Adam(20, 0.1)], "redraw": mp.Redraw(3)}
    for name in ("many", "single"):
        first = options | {"optimizer": mp.Adam(9)}
        singly(decay(), [3], checkpoint=tmp_path / f"{name}-3.npz", **first)
    expected = singly(decay(), [3], checkpoint=tmp_path / "single-3.npz", **options)
    expected += singly(decay(), [0], **options)
    assert_alike(many(decay(), checkpoint=tmp_path / "many.npz", **options), expected)


def test_a_warm_start_is_shared_and_the_draws_are_not():
    options = {"optimizer": mp.Adam(10), "scale": True}
    options["start"] = singly(unknown_rate(), [9], **options)[0]
    solutions = many(unknown_rate(), **options)
    assert_alike(solutions, singly(unknown_rate(), **options))
    assert solutions[0].unknowns != solutions[1].unknowns


def test_no_seeds_one_seed_and_repeated_seeds():
    assert many(decay(), []) == []
    options = {"optimizer": mp.Adam(5)}
    first, other, again = many(decay(), np.array([1, 2, 1]), **options)
    assert_identical(first, again)
    assert_alike(many(decay(), iter([2]), **options), [other])


@pytest.mark.parametrize(
    ("seeds", "options", "message"),
    [
        (8, {}, r"range\(64\), not 8"),
        ([0], {"seed": 1}, "in place of seed"),
        ([0, -1], {}, "each seed must be a whole number"),
        ([0.5], {}, "each seed must be a whole number"),
        ([0], {"optimiser": None}, "Did you mean 'optimizer'"),
        ([0], {"keep": "lats"}, "Did you mean 'last'"),
        ([0], {"callback": 3}, "callback must be"),
    ],
)
def test_bad_arguments_are_named(seeds, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        many(decay(), seeds, **options)


@pytest.mark.parametrize(("points", "batches"), [(400, [(5,), (2,)]), (600, [()] * 7)])
def test_large_problems_go_in_several_batches_or_alone_in_tiles(points, batches, calls):
    options = {"net": mp.MLP(128, 1), "points": points, "optimizer": mp.Adam(3)}
    solutions = many(decay(), range(7), **options)
    assert [shape[:-1] for shape in calls[::3]] == batches
    assert_alike(solutions[-1:], singly(decay(), [6], **options))


@pytest.mark.parametrize("optimizer", [mp.Adam(6), [mp.Adam(3), mp.LBFGS(3)]])
def test_the_bar_shows_every_seed_and_only_rises(optimizer, monkeypatch, capsys):
    monkeypatch.setattr(progress.Bar, "is_due", lambda self, is_last: True)
    mp.solve_many(decay(), SEEDS, **SMALL | {"optimizer": optimizer})
    out, err = capsys.readouterr()
    shown = [int(percent) for percent in re.findall(r"(\d+)%", out)]
    assert shown == sorted(shown) and shown[-1] == 100 and not err
    assert "seed 3, step 6: ode=" in out and "seed 0, step 6: ode=" in out


@pytest.mark.parametrize("level", LEVELS)
def test_a_gpu_gives_the_same_and_transfers_nothing_at_a_step(level, monkeypatch):
    monkeypatch.setenv("MINIPINN_GPU", level)
    transfers = []

    def rate(step):
        transfers.append((len(log.uploads), len(log.downloads)))
        return 1e-2

    with installed(), card.logged() as log:
        solutions = many(table(), device="gpu", optimizer=mp.Adam(8, rate), **BATCHES)
    assert len(transfers) == 8 and len(set(transfers[1:])) == 1  # the first step compiles
    assert_alike(solutions, many(table(), optimizer=mp.Adam(8, 1e-2), **BATCHES))


def test_a_batch_takes_no_more_of_a_card_than_one_tile(monkeypatch, calls):
    monkeypatch.setenv("MINIPINN_GPU", "kernels")
    monkeypatch.setattr(card.memory, "total", 800_000)
    with installed():
        solutions = many(decay(), range(8), device="gpu", optimizer=mp.Adam(1), auto=False)
        rows = solutions[0]._rows // 4  # of a tile
    assert 1 < max(shape[0] for shape in calls) == rows // SMALL["points"] < 8
