"""`device="gpu"` changes where the work is done, and nothing else."""

import numpy as np
import pytest

import minipinn as mp
from minipinn.backend import backend_named
from minipinn.engine.tree import tree_leaves
from tests.engine.running import assert_same
from tests.pinn.small import decay

pytestmark = pytest.mark.usefixtures("gpu")
TIME = mp.Box(t=(0, 2))
DECAY = mp.Problem(
    TIME,
    conditions={
        "ode": mp.Condition(TIME, lambda u, t: mp.d(u, t) + u),
        "start": mp.Condition(TIME.face(t=0), lambda u: u - 1),
    },
)


def solve(device, optimizer, **options):
    options |= {"net": mp.MLP(width=4, depth=1), "points": 16, "redraw": mp.Redraw(every=4)}
    return mp.solve(
        DECAY, optimizer=optimizer, device=device, scale=False, progress=False, **options
    )


def results(solution):
    return [solution.params, solution.history["loss"], solution._points]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-9), ("float32", 1e-3)])
def test_solve_gives_the_cpus_numbers_draws_and_dtype(level, dtype, tolerance):
    on_cpu, on_gpu = (
        solve(device, [mp.Adam(6), mp.SSBroyden(3)], dtype=dtype) for device in ("cpu", "gpu")
    )
    assert {type(leaf) for leaf in tree_leaves(results(on_gpu))} == {np.ndarray}
    assert {leaf.dtype.name for leaf in tree_leaves(on_gpu.params)} == {dtype}
    assert_same(results(on_gpu), results(on_cpu), tolerance)
    mp.tree_map(np.testing.assert_array_equal, on_gpu._points, on_cpu._points)


@pytest.mark.parametrize("kind", [mp.Adam, mp.LBFGS, mp.SSBroyden])
@pytest.mark.parametrize(("first", "second"), [("cpu", "gpu"), ("gpu", "cpu")])
def test_a_checkpoint_moves_between_devices(kind, first, second, tmp_path):
    steps, file = [], tmp_path / "run.npz"
    solve(first, kind(3), checkpoint=file)
    resumed = solve(second, kind(7), checkpoint=file, callback=lambda p: steps.append(p.step))
    assert steps == [4, 5, 6, 7]
    assert_same(resumed.history["loss"], solve("cpu", kind(7)).history["loss"], 1e-9)


def test_to_device_keeps_values_precision_and_plain_numbers():
    import cupy

    tree = {"w": np.float32([[1, 2], [3, 4]]).T, "more": (np.arange(3), 2.5, "name")}
    moved = mp.to_device(tree, "gpu")
    assert [type(x) for x in (moved["w"], *moved["more"])] == [cupy.ndarray] * 2 + [float, str]
    assert mp.to_device(moved, "gpu")["w"] is moved["w"]
    back = mp.to_device(moved, "cpu")
    assert_same([back["w"], back["more"][:2]], [tree["w"], tree["more"][:2]], tolerance=0)


@pytest.mark.parametrize(
    "number", [-0.0, np.float32(-0.0), np.array(-0.0), np.array(2.5), 2**62 + 1, True], ids=repr
)
def test_a_lone_number_reaches_the_gpu_bit_for_bit(number):
    backend, expected = backend_named("gpu"), np.asarray(number)
    back = backend.put(number).get()
    assert (back.shape, back.dtype, back.tobytes()) == ((), expected.dtype, expected.tobytes())


@pytest.mark.parametrize("wrap", [lambda f: f, mp.jit], ids=["plain", "jit"])
def test_a_transform_leaves_its_result_on_the_gpu(level, wrap):
    import cupy

    x = mp.to_device(np.arange(3.0), "gpu")
    slope = wrap(mp.grad(lambda x, host: np.sum(host * x**2)))(x, np.full(3, 2.0))
    assert isinstance(slope, cupy.ndarray)
    assert_same(slope.get(), 4 * np.arange(3.0))


def test_patches_train_and_are_corrected_on_the_device(gpu):
    options = {"net": mp.Patches(4), "optimizer": mp.Adam(20), "correct": True, "progress": False}
    solution = mp.solve(decay(), device="gpu", **options)
    assert solution.error({"u": lambda x: np.exp(-2 * x)})["u"] < 1e-9
