"""Saved solutions and checkpoints."""

import errno
import io
import json
import math
import os
import pickle
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.special import erf as scipy_erf

import minipinn as mp
from minipinn import d
from minipinn.engine import primitives, sweeps
from minipinn.engine.families import Elementwise
from minipinn.engine.graph import as_node, placeholder
from minipinn.engine.tree import tree_leaves
from minipinn.engine.values import variables
from minipinn.pinn.solution.exported import ExportedGraph
from minipinn.storage import archive
from tests.engine.cases import CASES
from tests.fuzz.containers import as_npy, zipped
from tests.pinn.small import LINE, assert_identical, brief, decay, heat, only, quick, unknown_rate

SAMPLES = Path(__file__).parent / "samples"


def solve(problem, **options):
    return mp.solve(problem, progress=False, **options)


@pytest.fixture(scope="module")
def solution():
    return solve(heat(), **brief(scale=True))


@pytest.fixture
def saved(solution, tmp_path):
    solution.save(tmp_path / "heat.npz")
    return tmp_path / "heat.npz"


def test_a_loaded_solution_is_the_one_that_was_saved(solution, saved):
    loaded, points = mp.load(saved), {"x": np.linspace(0, 1, 5), "t": 0.3}
    assert_identical(loaded, solution)
    assert str(loaded) == str(solution)
    mp.tree_map(np.testing.assert_array_equal, loaded.predict(**points), solution.predict(**points))
    for what in ("pde", lambda u, x: d(u, x, 3)):
        np.testing.assert_allclose(
            loaded.evaluate(what, **points), solution.evaluate(what, **points)
        )
    with np.load(saved, allow_pickle=False) as members:
        assert all(members[name].dtype.kind in "biuf" for name in members)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_kind_of_node_and_an_inlined_solution_survive_a_file(solution, tmp_path, dtype):
    def extra(u, x):
        area = mp.integral(lambda s: mp.at(u, x=s), 0, x, 4)
        return area + np.where(x > 0.5, solution.predict(x=x, t=0.1)["u"], -np.inf).clip(-1, 1)

    problem = only(lambda w: w, definitions={"w": extra})
    net = mp.CoupledNet(4, 2, output_scale="max", embedding=mp.Fourier())
    made = solve(problem, **brief(net=net, dtype=dtype))
    made.save(tmp_path / "a")
    x = np.array([0.2, 0.9])
    np.testing.assert_array_equal(mp.load(tmp_path / "a").predict(x=x)["w"], made.predict(x=x)["w"])


def test_a_primitive_of_ones_own_is_passed_to_load(tmp_path):
    erf = mp.elementwise(scipy_erf, slope=lambda x, y: 2 / np.pi**0.5 * np.exp(-x * x))
    made = solve(decay(), **brief(net=mp.MLP(3, 1, erf)))
    made.save(tmp_path / "erf.npz")
    with pytest.raises(ValueError, match=r"erf\.npz.*'erf'.*primitives="):
        mp.load(tmp_path / "erf.npz")
    assert mp.load(tmp_path / "erf.npz", [erf]).predict(x=0.5) == made.predict(x=0.5)


def test_the_file_of_version_1_still_opens_and_resumes(tmp_path):
    # Made by solve(unknown_rate(), checkpoint=..., **VERSION_1) with SSBroyden(40).
    loaded = mp.load(SAMPLES / "version-1.npz")
    assert loaded.unknowns["k"] == pytest.approx(2, rel=1e-2)
    assert loaded.predict(x=0.5)["u"] == pytest.approx(np.exp(-1), rel=1e-2)
    assert abs(loaded.evaluate("ode", x=0.5)) < 0.05
    assert len(loaded.history["loss"]["ode"]) == 40 and "sensors" in str(loaded)
    copy = tmp_path / "run.npz"
    copy.write_bytes((SAMPLES / "version-1.npz").read_bytes())
    resumed = solve(unknown_rate(), checkpoint=copy, optimizer=mp.SSBroyden(45), **VERSION_1)
    np.testing.assert_array_equal(
        resumed.history["loss"]["ode"][:40], loaded.history["loss"]["ode"]
    )
    assert len(resumed.history["step"]) == 45


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.npz")), ids=lambda path: path.name)
def test_every_sample_loads(path):
    loaded = mp.load(path)
    assert np.isfinite(loaded.predict(**loaded._domain.sample(1))["u"])


VERSION_1 = {"net": mp.MLP(2, 1), "points": 16, "redraw": mp.Redraw(every=20)}


def rewritten(path, change, method=zipfile.ZIP_DEFLATED):
    """The same file, after `change(members)` on its members' bytes."""
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    change(members)
    path.write_bytes(zipped(members.items(), method))


def in_header(old, new):
    def change(members):
        text = np.load(io.BytesIO(members["header.npy"])).tobytes()
        assert old in text
        members["header.npy"] = as_npy(np.frombuffer(text.replace(old, new), np.uint8))

    return lambda path: rewritten(path, change)


def with_part(*keys, value):
    def damage(path):
        with archive.reading(path) as content:
            part = content["solution"]
        for key in keys[:-1]:
            part = part[key]
        part[keys[-1]] = value
        archive.write(path, content)

    return damage


def claiming_terabytes(members):
    data = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(data, header)
    members["a0.npy"] = data.getvalue()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), "damaged"),
        (lambda path: path.write_bytes(b""), "not a minipinn file"),
        (lambda path: path.write_bytes(pickle.dumps({})), "not a minipinn file"),
        (lambda path: np.savez(path, x=np.ones(3)), "not a minipinn file"),
        (in_header(b'"version":2', b'"version":99'), "version 99.*upgrade"),
        (in_header(b'"tanh"', b'"eval"'), "damaged"),
        (in_header(b'["input",[1]]', b'["input",[1000000000000]]'), "too large|damaged"),
        (lambda path: rewritten(path, claiming_terabytes), "not what it claims"),
        (lambda path: rewritten(path, lambda m: m.update({"a0.npy": bytes(10**8)})), "too large"),
        (lambda p: rewritten(p, lambda m: m.update({"a0.npy": as_npy(np.array([{}]))})), "real"),
        (lambda path: rewritten(path, lambda m: m.pop("a0.npy")), "'a0' is missing"),
        (lambda path: rewritten(path, len, zipfile.ZIP_BZIP2), "another method"),
        (in_header(b'"a1"', b'"a0"'), "used twice"),
        (in_header(b'"version":2', b'"version":"1"'), "version cannot be '1'"),
        (in_header(b'"version":2', b'"version"'), "not JSON"),
        (in_header(b'"u"', b"[" * 5000 + b"]" * 5000), "nested too deeply"),
        (in_header(b'"stop_reason"', b"[]"), "not pairs"),
        (in_header(b'"stop_reason"', b'"stop"'), "solution lacks stop_reason"),
        (with_part("rows", value=2.5), "rows cannot be 2.5"),
        (with_part("report", "validation", "pde", value=10**400), "validation → pde cannot be"),
        (with_part("report", "training", value={}), "lacks a residual"),
        (with_part("fields", value=["v"]), "fields do not fit"),
        (with_part("theta", value=np.zeros(3)), "parameters do not fit"),
        (with_part("domain", value=mp.regions.describe(mp.Box(y=(0, 1)))), "domain does not fit"),
        (with_part("graph", "values", "u", value=-1), "u cannot be -1"),
        (with_part("graph", "inputs", value={}), "each input"),
    ],
)
def test_a_bad_file_gives_one_error_that_names_it(saved, damage, message):
    damage(saved)
    with pytest.raises(ValueError, match=rf"heat\.npz: .*({message})"):
        mp.load(saved)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (["call", "constant", [1], {}], "no primitive"),
        (["call", "tanh", [-1], {}], "earlier nodes"),
        (["call", "add", [1], {}], "add cannot take"),
        (["call", "where", [1, 1, 1], {}], "where cannot take"),
        (["call", "tanh", [1], {"dtype": "object"}], "settings"),
        (["call", "cast", [1], {"dtype": "object"}], "settings"),
        (["call", "sum", [1], {"axis": 0}], "settings"),
        (["call", "slice", [1], {"axis": -1, "span": ("0); f(", 1, 1)}], "settings"),
        (["call", "reshape", [1], {"shape": (-1,)}], "settings"),
        (["call", "reshape", [1], {"shape": (2,)}], "reshape cannot take"),
        (["call", "pad", [1], {"axis": -1, "span": (0, 2, 1), "length": 3}], "pad cannot take"),
        (["call", "take", [1, 2], {"axis": -1}], "take cannot take"),
        (["call", "matmul", [1, 1], {}], "matmul cannot take"),
        (["input", [0, 2**40]], "too large"),
    ],
)
def test_a_node_that_tracing_could_not_have_made_is_refused(node, message):
    nodes = [["input", [3]], ["input", [1]], ["constant", np.array([1])], node]
    with pytest.raises(ValueError, match=message):
        ExportedGraph.from_data({"dtype": "float64", "nodes": nodes, "primitives": {}}, {})


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_node_that_tracing_makes_is_accepted(dtype):
    for case in CASES:
        theta = placeholder((100,), dtype)
        with variables([theta[: x.size].reshape(x.shape) for x in case.arrays()]) as inputs:
            outputs = [1.0 * as_node(y) for y in tree_leaves(case.function(*inputs))]
        outputs += sweeps.reverse(outputs, outputs, [theta])
        outputs += sweeps.forward(outputs, {theta: theta})
        outputs += sweeps.batch(outputs, {theta: np.stack([theta, -theta])}, 2)
        graph = ExportedGraph(theta, {}, {}, {}, {"all": outputs}, {})
        again = ExportedGraph.from_data(graph.to_data(), {})
        assert [y.shape for y in again.hidden["all"]] == [y.shape for y in outputs]


@pytest.mark.cpu_only("math.log takes no array of a GPU")
def test_a_formula_need_not_be_defined_at_zero(tmp_path):
    far, log = mp.Box(x=(10, 12)), mp.elementwise(np.vectorize(math.log), lambda x, y: 1 / x)
    made = solve(only(lambda u, x: u - log(x), far, far), **brief())
    made.save(tmp_path / "a")
    assert mp.load(tmp_path / "a", [log]).evaluate("c", x=11.5) == made.evaluate("c", x=11.5)


@pytest.mark.cpu_only("a GPU wraps a computed index that is out of range")
def test_a_computed_index_out_of_range_is_named(tmp_path):
    pick = mp.vmap(lambda row: row[row[0].astype(int)])
    problem = only(lambda w: w, definitions={"w": lambda u, x: pick(np.stack([x, u], axis=1))})
    solve(problem, **brief(0)).save(tmp_path / "a")
    loaded = mp.load(tmp_path / "a")
    for use in (loaded.predict, lambda x: loaded.evaluate("c", x=x)):
        with pytest.raises(ValueError, match="index that is out of range"):
            use(x=5.0)


def test_a_member_that_understates_its_size_is_not_unpacked(tmp_path):
    data = bytearray(zipped([("header.npy", bytes(10**7))], zipfile.ZIP_DEFLATED))
    size = data.rindex(b"PK\x01\x02") + 24
    data[size : size + 4] = (100).to_bytes(4, "little")
    (tmp_path / "a").write_bytes(data)
    tracemalloc.start()
    with pytest.raises(ValueError, match="does not unpack"):
        mp.load(tmp_path / "a")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def test_arrays_of_any_order_and_real_dtype_survive(tmp_path):
    table = np.arange(6).reshape(2, 3)
    arrays = [table.T, table.astype(">f4"), table > 2, table[:0], np.uint8(7), np.longdouble(1)]
    archive.write(tmp_path / "a", {"arrays": arrays})
    with archive.reading(tmp_path / "a") as content:
        mp.tree_map(np.testing.assert_array_equal, content["arrays"], arrays)
    assert content["arrays"][0].flags.writeable


def test_the_header_states_the_format(saved):
    with np.load(saved) as members:
        header = json.loads(members["header"].tobytes())
    assert (header["format"], header["version"]) == ("minipinn", archive.VERSION)


def test_a_full_disk_leaves_the_previous_file_whole(solution, saved, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*heat\.npz"):
        solution.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_checkpoint_that_cannot_be_written_costs_no_training(tmp_path):
    steps = []
    with pytest.raises(OSError, match=r"run\.npz"):
        solve(decay(), checkpoint=tmp_path / "no" / "run.npz", callback=steps.append, **brief())
    assert not steps


def ctrl_c_at(step):
    def callback(progress):
        if progress.step == step:
            raise KeyboardInterrupt

    return callback


@pytest.mark.parametrize(
    ("problem", "options", "breaks"),
    [
        (heat, {"weighting": [mp.Causal("t", chunks=4), mp.GradNorm(7)]}, [10, 12, 50]),
        (unknown_rate, {"dtype": "float32"}, [3, 30]),
        (unknown_rate, {"optimizer": [mp.AdaGrad(9), mp.LBFGS(30, memory=4)]}, [5, 25]),
        (
            decay,
            {"optimizer": None, "points": None, "net": mp.MLP(2, 1), "redraw": mp.Redraw()},
            [260],
        ),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one_bit_for_bit(tmp_path, problem, options, breaks):
    stages = [mp.Adam(12, mp.ExponentialDecay(1e-2)), mp.SSBroyden(60)]
    options = quick(optimizer=stages, redraw=mp.Redraw(10)) | options
    for step in breaks:
        cut = solve(problem(), checkpoint=tmp_path / "run", callback=ctrl_c_at(step), **options)
        assert "interrupted" in cut.stop_reason and len(cut.history["step"]) == step
        assert_identical(mp.load(tmp_path / "run"), cut)
    unbroken = solve(problem(), **options)
    for _ in range(2):  # the second finds nothing left to do
        resumed = solve(problem(), checkpoint=tmp_path / "run", **options)
        assert_identical(resumed, unbroken)
        assert resumed.stop_reason == unbroken.stop_reason


def test_a_finished_run_can_be_given_more_steps(tmp_path):
    solve(decay(), checkpoint=tmp_path / "run", **quick(10))
    longer = solve(decay(), checkpoint=tmp_path / "run", **quick(20))
    assert_identical(longer, solve(decay(), **quick(20)))


def test_a_second_ctrl_c_raises(tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    def first(progress):
        monkeypatch.setattr(archive, "write", interrupt)
        interrupt()

    with pytest.raises(KeyboardInterrupt):
        solve(decay(), checkpoint=tmp_path / "run", callback=first, **brief())


@pytest.mark.parametrize(
    ("problem", "options", "difference"),
    [
        (decay(rate=3), {}, "differs: condition 'ode';"),
        (decay(weight=5), {}, "differs: weight of 'start';"),
        (decay(rate=2 + 1e-8), {}, "differs: condition 'ode';"),
        (heat(), {}, "fields"),
        (decay(), {"seed": 1}, "differs: seed;"),
        (decay(), {"points": 65}, "differs: points;"),
        (decay(), {"net": mp.MLP(8, 2, "sin")}, "differs: net"),
        (decay(), {"optimizer": mp.Adam(5, 0.5)}, "differs: optimizer 1;"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused_and_kept(tmp_path, problem, options, difference):
    path = tmp_path / "run.npz"
    solve(decay(), checkpoint=path, **brief())
    before = path.read_bytes()
    with pytest.raises(ValueError, match=rf"run\.npz.*{difference}"):
        solve(problem, checkpoint=path, **brief(**options))
    assert path.read_bytes() == before


def test_a_saved_solution_is_not_overwritten_by_a_checkpoint(saved):
    with pytest.raises(ValueError, match="start="):
        solve(heat(), checkpoint=saved, **brief())


def test_a_wider_cut_or_another_start_is_another_run(tmp_path, solution):
    part = lambda end: only(lambda u: u, LINE.where(lambda x: x < end))
    solve(part(0.3), checkpoint=tmp_path / "a", **brief())
    for end in (0.1, 0.9):
        with pytest.raises(ValueError, match="region of 'c'"):
            solve(part(end), checkpoint=tmp_path / "a", **brief())
    solve(heat(), checkpoint=tmp_path / "b", **brief())
    with pytest.raises(ValueError, match="differs: start"):
        solve(heat(), checkpoint=tmp_path / "b", start=solution, **brief())


def test_an_error_in_the_callback_loses_no_training(tmp_path):
    with pytest.raises(ZeroDivisionError):
        solve(decay(), checkpoint=tmp_path / "a", callback=lambda p: 1 / (3 - p.step), **brief())
    assert len(mp.load(tmp_path / "a").history["step"]) == 3


def test_a_loaded_start_is_not_put_into_another_network_of_the_same_shapes(tmp_path):
    solve(decay(), **brief(0, net=mp.MLP(20, 3, "sin"))).save(tmp_path / "a")
    with pytest.raises(ValueError, match=r"net=.*'sin'"):
        solve(decay(), start=mp.load(tmp_path / "a"))


def test_keys_that_json_lacks_survive(tmp_path):
    archive.write(tmp_path / "a", {"tree": {("w", 1): [2.5], 3: None}})
    with archive.reading(tmp_path / "a") as content:
        assert content == {"tree": {("w", 1): [2.5], 3: None}}


def test_a_new_primitive_saves_and_loads_with_nothing_more(tmp_path, monkeypatch):
    spacing = Elementwise("spacing", lambda x, y: 0 * x)  # NumPy's ufunc of that name is its kernel
    monkeypatch.setitem(primitives.BY_NAME, "spacing", spacing)
    solve(only(lambda u: u, definitions={"w": lambda x: spacing(x)}), **brief(0)).save(
        tmp_path / "a"
    )
    assert mp.load(tmp_path / "a").predict(x=0.5)["w"] == np.spacing(0.5)
