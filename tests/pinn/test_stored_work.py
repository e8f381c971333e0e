"""Stored work is never lost to a failed write, never stale, and never more than was asked for."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import minipinn as mp
from minipinn import d
from minipinn.cli import main
from minipinn.pinn.io import checkpoint
from minipinn.storage import archive
from tests.pinn.small import LINE, assert_identical, brief, decay, heat, only, unknown_rate

SAMPLES = Path(__file__).parent / "samples"


def solve(problem, **options):
    return mp.solve(problem, progress=False, **options)


def sweep(function, settings, folder, **options):
    with ThreadPoolExecutor(1) as executor:
        return mp.sweep(function, settings, folder, executor=executor, **options)


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


# Writes that fail


def test_training_outlasts_a_full_disk_and_saves_once_there_is_room(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(checkpoint, "MAX_SAVING_SHARE", np.inf)
    fsync = os.fsync
    fill = lambda now: monkeypatch.setattr(os, "fsync", full_disk if now.step < 4 else fsync)
    with pytest.warns(RuntimeWarning, match="No space.*tried again") as caught:
        solution = solve(decay(), checkpoint=tmp_path / "run", callback=fill, **brief(6))
    assert sum("not written" in str(each.message) for each in caught) == 1
    assert_identical(solution, solve(decay(), **brief(6)))
    assert_identical(mp.load(tmp_path / "run"), solution)


@pytest.mark.parametrize("solver", [solve, partial(mp.solve_many, seeds=[0], progress=False)])
def test_the_solution_is_handed_back_though_no_write_succeeds(solver, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.warns(RuntimeWarning, match="not written") as caught:
        (solution,) = np.ravel(solver(decay(), checkpoint=tmp_path / "run", **brief()))
    assert any("save the solution elsewhere" in str(each.message) for each in caught)
    assert len(solution.history["step"]) == 5 and not any(tmp_path.iterdir())


def test_a_rename_that_is_refused_once_is_tried_again(tmp_path, monkeypatch):
    replace, refusals = os.replace, [PermissionError(errno.EACCES, "in use")]

    def as_on_windows(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", as_on_windows)
    solution = solve(decay(), checkpoint=tmp_path / "run", **brief())
    assert_identical(mp.load(tmp_path / "run"), solution)


COMMANDS = {
    "predict": (["predict", "a.npz", "points.csv", "--output", "old.csv"], "old.csv"),
    "grade": (["exercises", "grade", "class", "--chapter", "2"], "marks.csv"),
}


@pytest.mark.parametrize(("words", "name"), COMMANDS.values(), ids=COMMANDS)
def test_a_full_disk_leaves_an_earlier_table_whole(words, name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    solve(decay(), **brief()).save("a.npz")
    Path("points.csv").write_text("x\n0.5\n")
    Path("class/ada").mkdir(parents=True)
    assert main(words) == 0
    (table,) = tmp_path.rglob(name)
    table.write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    assert main(words) != 0
    assert table.read_text() == "earlier" and "No space" in capsys.readouterr().err


# Results that are stale


def capped(cap):
    """The cap acts only far from any untrained network, so no probe would tell two apart."""
    return only(lambda u, x: d(u, x) - np.minimum(u, cap) - 100)


def test_a_checkpoint_notices_a_constant_that_no_probe_would_reach(tmp_path):
    solve(capped(90), checkpoint=tmp_path / "run", **brief())
    solve(capped(90.0), checkpoint=tmp_path / "run", **brief(6))
    with pytest.raises(ValueError, match="differs: condition 'c'"):
        solve(capped(200), checkpoint=tmp_path / "run", **brief())


def test_a_checkpoint_notices_any_change_to_the_past_of_a_schedule(tmp_path):
    rate = lambda spike: lambda step: 0.5 if step == spike else 1e-3
    run = lambda spike: solve(
        decay(), checkpoint=tmp_path / "run", **brief(optimizer=mp.Adam(9, rate(spike)))
    )
    run(50), run(60)
    with pytest.raises(ValueError, match="differs: optimizer 1"):
        run(7)


def test_two_runs_cannot_share_a_checkpoint(tmp_path):
    def second_run(progress):
        with pytest.raises(ValueError, match="another run is using it"):
            solve(decay(), checkpoint=tmp_path / "run", **brief(1))

    solve(decay(), checkpoint=tmp_path / "run", callback=second_run, **brief(3))
    assert len(mp.load(tmp_path / "run").history["step"]) == 3


def test_another_primitive_of_the_same_name_is_refused(tmp_path):
    sine, cosine = (
        mp.elementwise(lambda x, f=f: f(x), lambda x, y: 1 - y) for f in (np.sin, np.cos)
    )
    options = lambda op: brief(net=mp.MLP(3, 1, op), checkpoint=tmp_path / "run")
    made = solve(decay(), **options(sine))
    assert mp.load(tmp_path / "run", [sine]).predict(x=0.5) == made.predict(x=0.5)
    with pytest.raises(ValueError, match="has other values"):
        mp.load(tmp_path / "run", [cosine])
    with pytest.raises(ValueError, match=r"has other values|differs"):
        solve(decay(), **options(cosine))


FACTOR = 2


def helper(x):
    return FACTOR * x


EDITS = {
    "its code": lambda patch: lambda x: helper(x) + 1,
    "a global": lambda patch: patch.setitem(globals(), "FACTOR", 3),
    "a helper": lambda patch: patch.setitem(globals(), "helper", lambda x: 5 * x),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_a_sweep_never_mixes_two_functions_unless_told_to(edit, tmp_path, monkeypatch):
    function = lambda x: helper(x)
    sweep(function, {"x": [1]}, tmp_path)
    assert sweep(lambda x: helper(x), {"x": [1, 2]}, tmp_path) == {(1,): 2, (2,): 4}
    function = edit(monkeypatch) or function
    with pytest.raises(ValueError, match="keep_results=True"):
        sweep(function, {"x": [1, 2, 3]}, tmp_path)
    sweep(function, {"x": [1, 2]}, tmp_path, keep_results=True)
    assert sweep(function, {"x": [1, 3]}, tmp_path) == {(1,): 2, (3,): function(3)}


class Material:
    _k = 1


def sweep_twice(function, edit, folder):
    sweep(function, {}, folder)
    sweep(function, {}, folder)
    edit()
    with pytest.raises(ValueError, match="was changed"):
        sweep(function, {}, folder)


def test_a_sweep_notices_another_ufunc_attribute_or_imported_constant(tmp_path, monkeypatch):
    held = {"f": np.sin}
    sweep_twice(lambda: held["f"](0), lambda: held.update(f=np.cos), tmp_path / "ufunc")
    edit = lambda: monkeypatch.setattr(Material, "_k", 2)
    sweep_twice(lambda: Material._k, edit, tmp_path / "class")

    def imports():
        import own_physics

        return own_physics.NU

    (module := tmp_path / "own_physics.py").write_text("NU = 1")
    monkeypatch.syspath_prepend(tmp_path)
    sweep_twice(imports, lambda: module.write_text("NU = 2"), tmp_path / "module")


def test_a_sweep_notices_another_definition_in_a_solution_that_it_uses(tmp_path):
    made = lambda k: solve(only(lambda u: u, definitions={"w": lambda u: k * u}), **brief(0))
    held = [made(1)]
    edit = lambda: held.insert(0, held.pop() and made(2))
    sweep_twice(lambda: held[0].predict(x=0.5)["w"], edit, tmp_path)


def test_transformed_functions_travel_to_a_sweeps_workers(tmp_path):
    gradient, cube = mp.grad(lambda x: x * x), mp.jit(lambda x: x**3)
    assert sweep(lambda x: gradient(cube(x)), {"x": [2.0]}, tmp_path) == {(2.0,): 16}


def test_a_primitive_whose_table_has_changed_is_refused(tmp_path):
    def k(peak):
        table = lambda T: np.interp(T, [283, 293, 303], [1, peak, 1])
        return mp.elementwise(table, lambda T, y: 0 * T, "k")

    used = k(2)
    solve(only(lambda u, x: u - used(273 + 40 * x)), **brief(0)).save(tmp_path / "a")
    with pytest.raises(ValueError, match="has other values"):
        mp.load(tmp_path / "a", [k(9)])


def test_a_sweep_notices_a_new_value_under_an_old_label(tmp_path):
    width = lambda net: net.width
    sweep(width, {"net": {"small": mp.MLP(4, 1)}}, tmp_path)
    with pytest.raises(ValueError, match="was changed"):
        sweep(width, {"net": {"small": mp.MLP(5, 1)}}, tmp_path)


def test_load_says_what_a_sweeps_plain_result_is(tmp_path):
    sweep(lambda x: x, {"x": [1]}, tmp_path)
    with pytest.raises(ValueError, match="holds numbers and no solution; sweep") as error:
        mp.load(next(tmp_path.glob("*.npz")))
    assert "damaged" not in str(error.value)


@pytest.mark.parametrize("values", [range(10**9), range(10**30), iter(int, 1)])
def test_a_huge_sweep_is_refused_before_it_is_listed(values, tmp_path):
    with pytest.raises(ValueError, match="over the limit of 100,000"):
        mp.sweep(abs, {"x": values}, tmp_path)


def test_a_picture_of_an_earlier_run_does_not_stay(tmp_path):
    (tmp_path / "mine.png").write_text("the user's")
    options = ["--max-seconds", "0", "--output", str(tmp_path)]
    main(["solve", "heat", *options])
    assert (tmp_path / "error.png").exists()
    (table := tmp_path / "table.csv").write_text("x,y\n" + "".join(f"{n},{n}\n" for n in range(9)))
    main(["fit", str(table), "--fields", "y", *options])
    assert (tmp_path / "mine.png").exists() and not (tmp_path / "error.png").exists()


# What a file holds


class Wedge:
    """A predicate that no graph can hold, since it leaves NumPy."""

    def __call__(self, x):
        return np.array([value < 0.3 for value in np.asarray(x).tolist()])


@pytest.mark.parametrize("is_kept", [lambda x: x < 0.3, Wedge()], ids=["traced", "opaque"])
def test_a_cut_domain_gives_the_same_error_after_loading(is_kept, tmp_path):
    part, exact = LINE.where(is_kept), {"u": lambda x: np.exp(9 * x)}
    solution = solve(only(lambda u, x: u - np.exp(9 * x), part, part), **brief(20))
    solution.save(tmp_path / "a")
    assert mp.load(tmp_path / "a").error(exact) == pytest.approx(solution.error(exact))


def numbers_in(path):
    with np.load(path) as members:
        return np.concatenate([members[name].ravel() for name in members if name != "header"])


def observed(x, u):
    conditions = {"data": mp.Observations({"x": x, "u": u}), "ode": decay().conditions["ode"]}
    return solve(mp.Problem(LINE, conditions=conditions), **brief())


def on_its_own_rows(x, u):
    rows = mp.Points(x=x)
    return solve(mp.Problem(rows, conditions={"c": mp.Observations({"x": x, "u": u})}), **brief())


def in_the_domains_table(x, u):
    rows = mp.Points(x=x, y=u)
    return solve(only(lambda u, y: u - y, rows, rows, fields={"u": ["x"]}), **brief())


SAVED = {
    "a column of the domain": in_the_domains_table,
    "observations": observed,
    "a domain of their rows": on_its_own_rows,
    "a column of Points": lambda x, u: solve(
        only(lambda u, y: u - y, mp.Points(x=x, y=u)), **brief()
    ),
    "fit": lambda x, u: mp.fit(
        {"x": x, "u": u}, "u", lambda u: np.mean(u**2), progress=False, optimizer=mp.Adam(2)
    ),
}


@pytest.mark.parametrize("train", SAVED.values(), ids=SAVED)
def test_a_saved_model_holds_no_row_of_the_users_unless_asked(train, tmp_path):
    x, u = np.random.default_rng(0).random((2, 40))
    solution = train(x, u)
    inner = np.concatenate([np.sort(x)[1:-1], np.sort(u)[1:-1]])  # a domain shows its extent
    solution.save(tmp_path / "shared")
    assert not np.isin(inner, numbers_in(tmp_path / "shared")).any()
    assert not any(
        repr(value).encode() in (tmp_path / "shared").read_bytes() for value in inner.tolist()
    )
    assert mp.load(tmp_path / "shared").predict(x=x[0]) == solution.predict(x=x[0])
    solution.save(tmp_path / "whole", data=True)
    assert np.isin(inner, numbers_in(tmp_path / "whole")).mean() > 0.8  # but for held-out rows


# Each version of the format

WEIGHTED = {
    "net": mp.MLP(2, 1),
    "points": 16,
    "optimizer": [mp.Adam(12, mp.ExponentialDecay(1e-2)), mp.LevenbergMarquardt(3)],
    "redraw": mp.Redraw(5),
    "weighting": [mp.Causal(chunks=4), mp.GradNorm(4)],
}


@pytest.mark.parametrize("version", [1, 2])
def test_a_checkpoint_of_each_version_goes_on_as_its_release_would_have(version, tmp_path):
    """Each file is `solve(heat(), **WEIGHTED)`, stopped at step 7."""
    path = shutil.copy(SAMPLES / f"version-{version}-weighted.npz", tmp_path)
    with pytest.raises(ValueError, match="differs"):
        solve(heat(), checkpoint=path, **WEIGHTED | {"points": 17})
    resumed = solve(heat(), checkpoint=path, **WEIGHTED)
    unbroken_in_version_1 = [0.01687208, 0.03833736]
    np.testing.assert_allclose(
        resumed.history["loss"]["pde"][[11, 14]], unbroken_in_version_1, 1e-5
    )


def test_a_checkpoint_of_version_1_still_notices_another_equation(tmp_path):
    path = shutil.copy(SAMPLES / "version-1-weighted.npz", tmp_path)
    other = mp.Condition(heat().domain, lambda u, x, t: d(u, t) - 0.2 * d(u, x, 2))
    problem = mp.Problem(heat().domain, conditions=heat().conditions | {"pde": other})
    with pytest.raises(ValueError, match="differs: condition 'pde'"):
        solve(problem, checkpoint=path, **WEIGHTED)


def test_a_solution_of_version_1_keeps_its_measurements_and_shares_none(tmp_path):
    old, readings = mp.load(SAMPLES / "version-1.npz"), unknown_rate().conditions["sensors"]
    np.testing.assert_array_equal(old._measurements["u"][0]["u"][:2], readings.columns["u"][:2])
    old.save(tmp_path / "a")
    assert readings.columns["u"][1] not in numbers_in(tmp_path / "a")
    with archive.reading(tmp_path / "a") as content:
        assert content["solution"]["status"] == "completed"
