"""Sound files to damage: between them, every kind of node, region and content."""

import shutil
from pathlib import Path

import numpy as np

import minipinn as mp
from minipinn import d
from tests.pinn.small import brief, heat, only, unknown_rate

SAMPLES = Path(__file__).parents[1] / "pinn" / "samples"
WAVE = mp.elementwise(np.sin, lambda x, y: np.cos(x), name="wave")


def _shuffled(u, x):
    row = np.concatenate([x[:, [2, 0, 0]], u[:, None]], axis=1).cumsum(axis=1)
    outer = (row[:, :, None] * row[:, None, ::-2]).swapaxes(1, 2)
    chosen = mp.vmap(lambda r: r[(r[0] > 0).astype(int)])(row)  # an index that is computed
    return np.where((u > 0) & ~(u > 1), outer.max(axis=(1, 2)), WAVE(u)) + row.sum(axis=1) + chosen


def _problems():
    ball = mp.Ball(1, x=np.zeros(3))
    slope = mp.grad(lambda x: (x[:, [1, 1, 0]] ** 2).sum() + x[:, ::2].sum())
    definitions = {"w": _shuffled, "g": lambda x, u: slope(x)[:, 1] * u}
    yield only(lambda w, g: w - g, ball, ball, definitions=definitions), {"dtype": "float32"}

    triangle = mp.Polygon(x=[0, 1, 0], y=[0, 0, 1])
    plate = (mp.Box(x=(0, 2), y=(0, 1)).periodic("x") | triangle) - mp.Ball(0.2, x=1, y=0.5)
    yield only(lambda u, x: d(u, x) - 1, plate, plate), {}

    mixed = mp.Gaussian(z=([0, 1], 2)) * mp.Points(k=[1, 2])
    yield only(lambda u, k: u - k, mixed, mixed), {}
    yield heat(), {"scale": True}
    yield unknown_rate(), {}


def saved_in(folder):
    paths = [Path(shutil.copy(SAMPLES / "version-1.npz", folder))]  # a checkpoint
    for problem, options in _problems():
        paths.append(folder / f"seed-{len(paths)}.npz")
        options = brief(2, net=mp.MLP(2, 1), points=8, progress=False, **options)
        mp.solve(problem, **options).save(paths[-1])
    return paths
