"""What a step costs in transfers, allocations and launches, by the stand-in's log."""

import numpy as np
import pytest

import minipinn as mp
from benchmarks import launches
from minipinn.backend import backend_named
from minipinn.engine.derivative import MODES
from minipinn.pinn.groups import make_groups
from minipinn.pinn.model import Model
from minipinn.problems.evolution import burgers
from tests.backend.stand_in import card

pytestmark = pytest.mark.usefixtures("stand_in")
NET = mp.MLP(width=4, depth=2)
POINTS = 300  # a batch is then larger than the parameters, and than any other result
FIRST_ORDER = pytest.mark.parametrize("kind", [mp.Adam, mp.AdaGrad])
QUASI_NEWTON = pytest.mark.parametrize("kind", [mp.LBFGS, mp.SSBroyden])


@pytest.fixture(scope="module")
def problem():
    return burgers().problem


def loss(params, x):
    u = NET(params, x[:, None])[:, 0]
    return np.mean((mp.d(u, x, 2) + u - 1) ** 2)


def loop_log(optimizer, steps):
    """Of a hand-written loop, after its first step."""
    params, x = mp.to_device((NET.init(1, 1), np.linspace(0, 1, POINTS)), "gpu")
    params, state = optimizer.step(loss, params, optimizer.init(params), x)
    with card.logged() as log:
        for _ in range(steps):
            params, state = optimizer.step(loss, params, state, x)
    assert state.stop_reason is None
    return log


@FIRST_ORDER
def test_a_step_of_a_loop_transfers_nothing_and_allocates_no_batch(level, kind):
    log = loop_log(kind(learning_rate=mp.CosineDecay(0.01, 10)), steps=3)
    assert log.uploads == log.downloads == []
    assert max(log.allocations) < 8 * POINTS


@FIRST_ORDER
def test_a_step_of_solve_transfers_nothing_and_allocates_no_batch(level, kind, problem):
    log = launches.second_step(problem, level, net=NET, optimizer=kind(3), points=POINTS)
    assert log.uploads == log.downloads == []
    assert max(log.allocations) < 8 * POINTS


@QUASI_NEWTON
def test_a_quasi_newton_step_fetches_only_scalars(level, kind, problem):
    inside_solve = launches.second_step(problem, level, net=NET, optimizer=kind(3), points=POINTS)
    for log in (loop_log(kind(), steps=3), inside_solve):
        assert log.uploads == []
        assert max(log.downloads) <= 8


def test_a_replayed_step_is_one_graph_and_its_copies(problem):
    log = launches.second_step(problem, "replay", net=NET, points=POINTS)
    # In: θ, m, v, the rate, the count, three weights and the points' columns.
    # Out: θ, m, v, and the metrics, of which the unknowns are none.
    columns = sum(len(term.region.sample(1)) for term in problem.conditions.values())
    assert log.launches == ["copy"] * (8 + columns) + ["graph"] + ["copy"] * 6


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "net", [mp.MLP(20, 3), mp.CoupledNet(width=8, depth=2)], ids=["MLP", "Coupled"]
)
def test_fusion_cuts_the_launches_of_a_step_threefold(net, mode, problem):
    plain, fused = (
        len(launches.second_step(problem, level, net=net, derivatives=mode).launches)
        for level in ("kernels", "fused")
    )
    assert plain >= 3 * fused


def test_tiles_are_sized_for_the_card(problem, monkeypatch):
    def rows(device):
        model, counts = (
            Model.of(problem, mp.MLP(256, 4), "float32"),
            dict.fromkeys(problem.conditions, 9),
        )
        return make_groups(model, counts, "forward", backend_named(device))[0].rows

    on_a_large_card = rows("gpu")
    assert on_a_large_card > 100_000 > 1000 > rows("cpu")
    monkeypatch.setattr(card.memory, "total", card.memory.total // 10)
    assert rows("gpu") == on_a_large_card // 10


def test_a_small_card_takes_the_points_a_tile_at_a_time(level, problem, monkeypatch):
    options = {"net": NET, "optimizer": mp.Adam(3), "points": POINTS, "scale": False}
    expected = mp.solve(problem, progress=False, **options).history["loss"]["pde"]
    monkeypatch.setattr(card.memory, "total", 6 * 700_000)  # for three groups in two programs
    with card.logged() as log:
        solution = mp.solve(problem, device="gpu", progress=False, **options)
    np.testing.assert_allclose(solution.history["loss"]["pde"], expected, rtol=1e-10)
    assert 8 * POINTS * NET.width not in log.allocations  # a layer's values at every point
