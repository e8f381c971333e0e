"""One Adam step on a PDE's residual: the workloads, and minipinn's way of stepping.

A `*_steps` function takes a workload and returns its ways of stepping, by name. A way is a pair:
the loss and flat gradient at the start, to check that all agree, and a function that takes one
more step and returns something to wait for. `peers.py` has those of JAX and PyTorch.
"""

from typing import NamedTuple

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.backend import backend_named
from minipinn.pinn.groups import make_groups
from minipinn.pinn.loss import Batch, Loss
from minipinn.pinn.model import Model

RATE = 1e-3
VISCOSITY, DISPERSION, REYNOLDS, DIMENSIONS = 0.01 / np.pi, 0.022**2, 40, 100
# Each spans [−1, 1], so that scaling the inputs changes nothing.
SQUARE = mp.Box(x=(-1, 1), t=(-1, 1))
PLANE = mp.Box(x=(-1, 1), y=(-1, 1))
CUBE = mp.Box(x=(-np.ones(DIMENSIONS), np.ones(DIMENSIONS)), t=(-1, 1))


def flow(u, v, p, x, y):
    return (
        u * d(u, x) + v * d(u, y) + d(p, x) - (d(u, x, 2) + d(u, y, 2)) / REYNOLDS,
        u * d(v, x) + v * d(v, y) + d(p, y) - (d(v, x, 2) + d(v, y, 2)) / REYNOLDS,
        d(u, x) + d(v, y),
    )


EQUATIONS = {
    "Burgers": (SQUARE, "u", lambda u, x, t: d(u, t) + u * d(u, x) - VISCOSITY * d(u, x, 2)),
    "KdV": (SQUARE, "u", lambda u, x, t: d(u, t) + u * d(u, x) + DISPERSION * d(u, x, 3)),
    "Flow": (PLANE, "uvp", flow),
    "HJB": (CUBE, "u", lambda u, x, t: d(u, t) + np.sum(d(u, x, 2) - d(u, x) ** 2, axis=1)),
}


class Workload(NamedTuple):
    equation: str
    net: object
    points: int
    dtype: str

    @property
    def name(self):
        return f"{self.equation}, {type(self.net).__name__} {self.net.depth}×{self.net.width}"

    def __str__(self):
        return f"{self.name}, {self.points:,} points, {self.dtype}"

    def model(self):
        domain, fields, residual = EQUATIONS[self.equation]
        conditions = {"pde": mp.Condition(domain, residual)}
        problem = mp.Problem(domain, fields=list(fields), conditions=conditions)
        return Model.of(problem, self.net, self.dtype)

    def columns(self):
        return EQUATIONS[self.equation][0].sample(self.points)

    def start(self):
        """The parameters, and the points as one array of shape (N, coordinates)."""
        model = self.model()
        (params,) = model.params(model.initial_theta(0))["networks"].values()
        return params, np.column_stack([*self.columns().values()]).astype(self.dtype)


def minipinn_steps(workload, device="cpu"):
    """The step that `solve` takes."""
    model, backend = workload.model(), backend_named(device)
    loss = Loss(make_groups(model, {"pde": workload.points}, "auto", backend))
    theta = backend.put(model.initial_theta(0))
    batch = loss.on_device(Batch({"pde": workload.columns()}, [1.0] * len(loss.names)))
    metrics, gradient = loss.value_and_grad(theta, batch)
    optimizer = mp.Adam(learning_rate=RATE)
    now = [theta, optimizer.init(theta)]

    def step():
        now[:] = optimizer.update(loss, *now, batch)
        return now[1].metrics["loss"]

    return {"minipinn": ((float(metrics["loss"]), backend.fetch(gradient)), step)}


def require_agreement(workload, name, ours, theirs):
    """Timing two programs means nothing unless they compute the same thing."""
    tolerance = 1e-3 if workload.dtype == "float32" else 1e-9
    for what, a, b in zip(("loss", "gradient"), ours, theirs, strict=True):
        gap = np.linalg.norm(a - b) / np.linalg.norm(a)
        if not gap < tolerance:
            raise AssertionError(f"{workload}: the {what} of {name} differs by {gap:.1e}")
