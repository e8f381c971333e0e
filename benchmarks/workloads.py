"""One Adam step on a PDE's residual, in minipinn and in its peers.

Each `*_steps` function takes a workload and returns its ways of stepping, by name. A way is a
pair: the loss and flat gradient at the start, to check that all agree, and a function that takes
one more step and returns something to wait for.
"""

from typing import NamedTuple

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.backend import backend_named
from minipinn.engine.tree import leaves
from minipinn.pinn.loss import Loss
from minipinn.pinn.model import Model

SQUARE = mp.Box(x=(-1, 1), t=(-1, 1))  # so that scaling the inputs changes nothing
EQUATIONS = {"Burgers": (2, -0.01 / np.pi), "KdV": (3, 0.022**2)}  # uₜ + u uₓ + c ∂ᵏu/∂xᵏ
RATE = 1e-3


class Workload(NamedTuple):
    equation: str
    net: object
    points: int
    dtype: str

    def __str__(self):
        net = f"{type(self.net).__name__} {self.net.depth}×{self.net.width}"
        return f"{self.equation}, {net}, {self.points:,} points, {self.dtype}"

    def model(self):
        order, c = EQUATIONS[self.equation]
        pde = mp.Condition(SQUARE, lambda u, x, t: d(u, t) + u * d(u, x) + c * d(u, x, order))
        return Model(mp.Problem(SQUARE, conditions={"pde": pde}), self.net, self.dtype)

    def start(self):
        """The parameters and the points, as NumPy arrays."""
        model, points = self.model(), SQUARE.sample(self.points)
        params = model.params(model.initial_vector(0))["networks"]["u"]
        return params, points["x"].astype(self.dtype), points["t"].astype(self.dtype)


def minipinn_steps(workload, device="cpu"):
    """The step that `solve` takes."""
    model, backend = workload.model(), backend_named(device)
    loss = Loss(model, {"pde": workload.points}, "auto", backend)
    theta = backend.put(model.initial_vector(0))
    batch = [loss.upload(SQUARE.sample(workload.points))], [1.0]
    (value, _), gradient = loss.evaluate(theta, *batch)
    optimizer = mp.Adam(learning_rate=RATE)
    advance, now = optimizer._stepper(loss.objective), [theta, optimizer.init(theta)]

    def step():
        now[:] = advance(*now, *batch)
        return now[1].loss

    return {"minipinn": ((float(value), backend.fetch(gradient)), step)}


def network(xp, net, params, h):
    """The networks once more, for `jax.numpy` or `torch`."""
    dense = lambda layer, h: h @ layer["w"] + layer["b"]
    if isinstance(net, mp.MLP):
        for layer in params["hidden"]:
            h = xp.tanh(dense(layer, h))
        return dense(params["output"], h)[..., 0]
    h, half = dense(params["input"], h), net.width // 2
    for seed, block in enumerate(params["blocks"]):
        h = h[..., _permutation(xp, seed, net.width, h)]
        x1, x2 = h[..., :half], h[..., half:]
        a = xp.tanh(dense(block["s"][1], xp.tanh(dense(block["s"][0], x1))))
        a = a - a.mean(-1)[..., None]
        a = a / xp.sqrt((a * a).mean(-1)[..., None] + 1e-6)
        s = xp.exp(float(np.log(2) / (2.326 * np.sqrt(net.depth))) * a)
        t = dense(block["t"][1], xp.tanh(dense(block["t"][0], x1)))
        h = xp.concatenate([x1, s * x2 + t], -1)
    return dense(params["output"], h)[..., 0]


_permutations = {}


def _permutation(xp, seed, width, like):
    order = np.random.default_rng(seed).permutation(width)
    if xp.__name__ != "torch":
        return order
    if (seed, width) not in _permutations:  # uploaded once, not at every step
        _permutations[seed, width] = xp.tensor(order, device=like.device)
    return _permutations[seed, width]


def jax_steps(workload, forms=("nested jvp", "jvp over grad", "jet")):
    """Under `jit`, with each of JAX's ways to take the input derivatives."""
    import jax
    import jax.numpy as jnp
    from jax.experimental.jet import jet

    jax.config.update("jax_enable_x64", workload.dtype == "float64")
    jax.config.update("jax_default_matmul_precision", "highest")  # no TF32, as in CuPy
    order, c = EQUATIONS[workload.equation]
    start, x, t = mp.tree_map(jnp.asarray, workload.start())

    def loss(form, params, x, t):
        u = lambda x, t: network(jnp, workload.net, params, jnp.stack([x, t], 1))
        along = lambda f: lambda z: jax.jvp(f, (z,), (jnp.ones_like(z),))[1]
        slope_in_t = along(lambda t: u(x, t))(t)
        if form == "jet":
            series = [jnp.ones_like(x)] + [jnp.zeros_like(x)] * (order - 1)
            value, slopes = jet(lambda x: u(x, t), (x,), (series,))
            return jnp.mean((slope_in_t + value * slopes[0] + c * slopes[-1]) ** 2)
        first = highest = along(lambda x: u(x, t))
        if form == "jvp over grad":
            gradient = jax.grad(lambda x, t: u(x, t).sum(), (0, 1))
            first = highest = lambda x: gradient(x, t)[0]
            slope_in_t = gradient(x, t)[1]
        for _ in range(order - 1):
            highest = along(highest)
        return jnp.mean((slope_in_t + u(x, t) * first(x) + c * highest(x)) ** 2)

    def way(form):
        @jax.jit
        def update(params, m, v, count, x, t):
            value, g = jax.value_and_grad(loss, 1)(form, params, x, t)
            m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
            v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
            move = lambda m, v: m / (1 - 0.9**count) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-8)
            params = jax.tree.map(lambda p, m, v: p - RATE * move(m, v), params, m, v)
            return value, params, m, v, count + 1

        zeros = jax.tree.map(jnp.zeros_like, start)
        now = [None, start, zeros, zeros, jnp.ones((), workload.dtype)]

        def step():
            now[:] = update(*now[1:], x, t)
            return now[0]

        # After one step, m is a tenth of the gradient.
        value, gradient = (
            float(step()),
            mp.tree_map(lambda _, m: 10 * np.asarray(m), workload.start()[0], now[2]),
        )
        return (value, _flat(gradient)), step

    return {f"JAX, {form}": way(form) for form in forms}


def torch_steps(workload, device="cpu"):
    """Eagerly, with `autograd.grad`, as PINNs in PyTorch are usually written."""
    import torch

    order, c = EQUATIONS[workload.equation]
    place = lambda array: torch.tensor(array, device=device, requires_grad=True)
    params, x, t = mp.tree_map(place, workload.start())
    optimizer = torch.optim.Adam(leaves(params), RATE, fused=True)
    slopes = lambda u, *inputs: torch.autograd.grad(u.sum(), inputs, create_graph=True)

    def step():
        u = network(torch, workload.net, params, torch.stack([x, t], 1))
        first, slope_in_t = slopes(u, x, t)
        highest = first
        for _ in range(order - 1):
            (highest,) = slopes(highest, x)
        loss = ((slope_in_t + u * first + c * highest) ** 2).mean()
        optimizer.zero_grad()
        loss.backward(inputs=leaves(params))
        optimizer.step()
        return loss.detach()

    value = float(step())
    return {
        "PyTorch, eager": ((value, _flat([p.grad.cpu().numpy() for p in leaves(params)])), step)
    }


def _flat(tree):
    return np.concatenate([leaf.ravel() for leaf in leaves(tree)])


def require_agreement(workload, name, ours, theirs):
    """Timing two programs means nothing unless they compute the same thing."""
    tolerance = 1e-3 if workload.dtype == "float32" else 1e-9
    for what, a, b in zip(("loss", "gradient"), ours, theirs, strict=True):
        gap = np.linalg.norm(a - b) / np.linalg.norm(a)
        if not gap < tolerance:
            raise AssertionError(f"{workload}: the {what} of {name} differs by {gap:.1e}")
