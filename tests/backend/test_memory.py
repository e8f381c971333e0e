"""All the programs of a solve together keep to a quarter of the card."""

import gc

import pytest

import minipinn as mp
from minipinn.pinn.hooks.sampling import Resample
from tests.backend.stand_in import card
from tests.pinn.small import LINE, assert_identical, heat, only

pytestmark = pytest.mark.usefixtures("stand_in")
CARD_BYTES = 24_000_000
WAVE = lambda u, x: mp.d(u, x, 2) + u - 1
ONE_GROUP = only(WAVE)
THREE_GROUPS = mp.Problem(
    LINE, conditions={f"from {x}": mp.Condition(mp.Box(x=(x, 1)), WAVE) for x in (0, 0.1, 0.2)}
)
OPTIONS = {"net": mp.MLP(16, 2), "optimizer": mp.Adam(2), "points": 2000, "scale": False}
OPTIONS |= {"device": "gpu", "progress": False}


@pytest.fixture(autouse=True)
def small_card(monkeypatch):
    monkeypatch.setenv("MINIPINN_GPU", "fused")  # it has the most buffers
    monkeypatch.setattr(card.memory, "total", CARD_BYTES)


def share_taken(solve, *args, **options):
    """The most of the card that is held after any step."""
    gc.collect()
    before, held = card.bytes_held(), []
    solve(*args, **OPTIONS | options, callback=lambda _: held.append(card.bytes_held()))
    return (max(held) - before) / CARD_BYTES


CASES = {
    "several groups": (THREE_GROUPS, {}),
    "several optimisers": (ONE_GROUP, {"optimizer": [mp.Adam(1), mp.AdaGrad(1), mp.LBFGS(1)]}),
    "GradNorm": (ONE_GROUP, {"weighting": mp.GradNorm(1)}),
    "NTK": (ONE_GROUP, {"weighting": mp.NTK(1)}),
}


@pytest.mark.parametrize(("problem", "options"), CASES.values(), ids=CASES)
def test_a_solve_keeps_to_a_quarter_and_uses_much_of_it(problem, options):
    assert 0.05 < share_taken(mp.solve, problem, **options) <= 0.25


def test_so_does_one_whose_points_keep_doubling(monkeypatch):
    monkeypatch.setattr(Resample, "_is_overfitted", lambda *_: True)
    options = {"points": None, "optimizer": mp.Adam(5), "redraw": mp.Redraw(1, adaptive=False)}
    assert 0.05 < share_taken(mp.solve, ONE_GROUP, net=mp.MLP(32, 2), **options) <= 0.25


def test_so_do_batches_of_seeds():
    assert 0.05 < share_taken(mp.solve_many, ONE_GROUP, range(23), points=100, auto=False) <= 0.25


def test_other_work_on_the_card_changes_no_bit(monkeypatch):
    alone = mp.solve(heat(), **OPTIONS)
    monkeypatch.setattr(card.Device, "mem_info", (CARD_BYTES // 3, CARD_BYTES))
    assert_identical(mp.solve(heat(), **OPTIONS), alone)
