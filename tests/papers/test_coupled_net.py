from dataclasses import replace

import numpy as np
import pytest

import minipinn as mp
from minipinn.diagnostics import kernel_spectra, tangent_kernel
from minipinn.engine.tree import tree_leaves
from minipinn.optim.first_order import FirstOrder
from minipinn.papers import EXPERIMENTS, select
from minipinn.papers.coupled_net.posing import gray_scott_reference, gray_scott_window, posed
from minipinn.papers.coupled_net.training import Training
from minipinn.papers.runs import RunCache

TABLE2 = EXPERIMENTS["coupled-net/table2"].runs("paper")
# From the paper's Tables 7 to 12: depth, Fourier scale, steps, batch, decay, balancing, causal.
PRINTED = {
    "advection": (9, 1, 200_000, 2048, 2000, "NTK", (1, 32)),
    "allen-cahn": (9, 2, 300_000, 4096, 5000, "NTK", (1, 32)),
    "gray-scott": (8, 1, 100_000, 4096, 2000, "GradNorm", (1, 32)),
    "kdv": (32, 1, 200_000, 4096, 2000, "GradNorm", (0.1, 16)),
    "burgers": (3, 1, 100_000, 8192, 1000, "GradNorm", (1, 32)),
    "hjb": (9, None, 50_000, 512, 2000, "GradNorm", None),
}


@pytest.mark.parametrize("problem", PRINTED)
def test_the_paper_preset_has_the_papers_settings(problem):
    run = TABLE2["CoupledNet", problem]
    ours = run.depth, run.fourier, run.steps, run.batch, run.decay_every, run.balancing, run.causal
    assert ours == PRINTED[problem]
    assert (run.width, run.rate, run.warmup, run.frequency) == (256, 1e-3, 5000, 1)


def test_a_coupled_block_has_about_as_many_parameters_as_a_dense_layer():
    params = TABLE2["CoupledNet", "kdv"].network().init(2, 1)
    assert sum(leaf.size for leaf in tree_leaves(params["blocks"])) == 32 * (256**2 + 512)


def test_cut_rivals_get_the_same_budget_and_problem():
    budgets = {}
    for experiment in select("coupled-net"):
        for run in experiment.runs("medium").values():
            if isinstance(run, Training):
                budget = run.width, run.steps, run.batch, run.frequency
                assert budgets.setdefault(run.problem, budget) == budget, run


def test_figures_share_their_runs():
    runs = lambda name: set(EXPERIMENTS[f"coupled-net/{name}"].runs("medium").values())
    assert runs("fig6") < runs("table1") and runs("fig4") == runs("fig7") == runs("fig8")
    assert runs("fig9") | runs("fig12") < runs("table2") and runs("fig16") == runs("fig13")


def test_networks_see_raw_coordinates_with_time_first_and_are_periodic():
    run = replace(TABLE2["CoupledNet", "advection"], width=8, depth=1, steps=1, batch=32)
    task = posed("advection", 1.0, 512)
    options = run.options(task)
    solution = mp.solve(task.problem, **options, progress=False)
    points = np.array([[0.3, 0.5], [0.3, 0.5 + 2 * np.pi]])
    direct = options["net"](solution.params["u"], points)[:, 0]
    np.testing.assert_allclose(direct, solution.predict(t=0.3, x=0.5)["u"], atol=1e-5)
    assert len(solution._points["initial"]["x"]) == 128


@pytest.mark.parametrize(("name", "share"), [("advection", 0.25), ("kdv", 0.5)])
def test_a_lower_frequency_changes_the_equation_and_its_reference_alike(name, share):
    task = posed(name, share, 512)
    x, t = np.unique(task.exact["x"]), np.unique(task.exact["t"])
    u = task.exact["u"].reshape(len(t), -1)
    u, ik = u[:, :-1], 2j * np.pi * np.fft.rfftfreq(len(x) - 1, x[1] - x[0])
    slope = lambda f: np.fft.irfft(ik * np.fft.rfft(f), len(x) - 1)
    rate = (8 * (u[3:-1] - u[1:-3]) - (u[4:] - u[:-4])) / (12 * t[1])

    def relative_residual(s):
        flow = (
            80 * s * slope(u)
            if name == "advection"
            else u * slope(u) + (0.022 / s) ** 2 * slope(slope(slope(u)))
        )
        return np.linalg.norm(rate + flow[2:-2]) / np.linalg.norm(rate)

    assert relative_residual(share) < 1e-3 < 0.3 < relative_residual(1)
    # On sin x, the typed equation gives 80·share·cos x, or cos x (sin x − dispersion).
    points = task.problem.conditions["pde"].region.sample(1009)["x"]
    factor = 80 * share if name == "advection" else np.sin(points) - (0.022 / share) ** 2
    expected = np.sqrt(np.mean((factor * np.cos(points)) ** 2))
    assert task.problem.check(u=lambda x: np.sin(x))["pde"] == pytest.approx(expected, rel=1e-9)


def test_the_fast_eigenvector_of_the_untrained_kernel_is_a_spike_at_the_origin():
    net, x = mp.CoupledNet(64, 2), (np.arange(256) + 0.5) / 256
    kernel = tangent_kernel(net, net.init(1, 1), x)
    fast_share = lambda kernel: kernel_spectra(kernel).power[:, 27:].sum(axis=1).max()
    assert fast_share(kernel) > 0.1 > 1e-3 > fast_share(kernel[26:, 26:])


def test_a_window_starts_where_the_one_before_ended():
    first, second = gray_scott_reference(2, 0.125, 32)
    assert first["t"].max() == second["t"].max() == pytest.approx(0.18)
    run = replace(TABLE2["CoupledNet", "gray-scott"], width=8, depth=1, steps=1, batch=32)
    task = gray_scott_window(first, 0.125, None)
    earlier = mp.solve(task.problem, **run.options(task), progress=False)
    given = gray_scott_window(second, 0.125, earlier).problem.conditions["initial"].columns
    np.testing.assert_array_equal(
        given["v"], earlier.predict(x=given["x"], y=given["y"], t=0.2)["v"]
    )


def test_an_interrupted_run_goes_on_to_the_same_result(tmp_path, monkeypatch):
    run = Training(
        "high-frequency", width=8, depth=1, steps=40, batch=16, grid=16, looks=4, pixels=8
    )
    whole, broken = RunCache(tmp_path / "whole"), RunCache(tmp_path / "broken")
    whole.finish(run)
    update, taken = FirstOrder.update, []

    def counted(optimizer, loss, theta, state, batch):
        taken.append(state.step)
        if len(taken) == 26:
            raise KeyboardInterrupt
        return update(optimizer, loss, theta, state, batch)

    monkeypatch.setattr(FirstOrder, "update", counted)
    with pytest.raises(KeyboardInterrupt):
        broken.finish(run)
    assert not broken.has(run)
    broken.finish(run)
    assert taken == [*range(26), *range(25, 40)]
    assert list(broken.read(run)["look steps"]) == [0, 10, 20, 30, 40]
    np.testing.assert_equal(*(cache.read(run) | {"seconds": 0} for cache in (whole, broken)))
    assert not any((broken.folder / "unfinished").iterdir())
