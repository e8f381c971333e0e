"""Each kind of network trains through `solve`, and its solution survives a file."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minipinn as mp
from minipinn import d
from minipinn.engine.tree import tree_leaves

LINE = mp.Box(x=(-1, 1))
DECAY = mp.Problem(
    LINE,
    conditions={
        "ode": mp.Condition(LINE, lambda u, x: d(u, x) + u),
        "start": mp.Condition(LINE.face(x=-1), lambda u: u - 1),
    },
)
X = np.linspace(-1, 1, 9)
NETS = {
    "resnet": mp.ResNet(4, 2, dense=mp.Dense(start="uniform"), output=mp.Dense(bias=False)),
    "modified": mp.ModifiedMLP(4, 1, dense=mp.Dense(factorise=(0.5, 0.1))),
    "pirate": mp.PirateNet(4, 3),
    "pirate-unlifted": mp.PirateNet(4, 3, lift=False),
    "periodic": mp.MLP(4, 1, embedding=mp.Periodic([1.0])),
    "periodic-learnt": mp.MLP(4, 1, embedding=mp.Periodic([1.0], [0], mp.Fourier())),
    "coupled-ablated": mp.CoupledNet(6, 1, gamma=1, permute=False),
    "fitted": mp.FittedStart(mp.MLP(4, 1, embedding=mp.Fourier()), X[:, None], np.ones(9), 0.1),
}


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("net", NETS.values(), ids=NETS)
def test_a_few_steps_move_every_parameter_and_lower_the_loss(net, dtype, tmp_path):
    early = []
    solution = mp.solve(
        DECAY,
        net=net,
        optimizer=mp.Adam(40, learning_rate=0.02),
        points=16,
        scale=False,
        dtype=dtype,
        callback=lambda progress: None if early else early.append(progress.solution.params),
        progress=False,
    )
    loss = sum(solution.history["loss"].values())
    assert loss[-1] < loss[0] / 2
    for before, after in zip(tree_leaves(early[0]), tree_leaves(solution.params), strict=True):
        assert after.dtype == dtype
        assert np.any(before != after)
    solution.save(tmp_path / "decay.npz")
    by_the_net = net(solution.params["u"], X[:, None])[:, 0]
    assert_allclose(mp.load(tmp_path / "decay.npz").predict(x=X)["u"], by_the_net, atol=1e-5)


def test_without_scaling_training_starts_from_the_fit():
    net = mp.FittedStart(mp.MLP(16, 1, embedding=mp.Fourier()), X[:, None], np.exp(-1 - X), 1e-6)
    solution = mp.solve(DECAY, net=net, optimizer=mp.Adam(1, 0.0), scale=False, progress=False)
    assert solution.error({"u": lambda x: np.exp(-1 - x)})["u"] < 1e-3
