"""The steps of `workloads.py` in JAX and PyTorch, in each form that might be their fastest.

`along(v, k)` gives the network's outputs and their first k derivatives in the direction v: at one
point for JAX, which then maps over the points, and at all of them for PyTorch.
"""

from functools import partial

import numpy as np

import minipinn as mp
from benchmarks.workloads import DISPERSION, RATE, REYNOLDS, VISCOSITY
from minipinn.engine.tree import ravel_pytree, tree_leaves, tree_unflatten

JAX_FORMS = ("nested jvp", "jvp over grad", "jet")
TORCH_FORMS = ("eager", "compiled")


def network(xp, net, params, h, orders):
    """The networks once more, for `jax.numpy` or `torch`. `orders` are the blocks' permutations."""
    dense = lambda layer, h: h @ layer["w"] + layer["b"]
    if isinstance(net, mp.MLP):
        for layer in params["hidden"]:
            h = xp.tanh(dense(layer, h))
        return dense(params["output"], h)
    h, half = dense(params["input"], h), net.width // 2
    for order, block in zip(orders, params["blocks"], strict=True):
        x1, x2 = h[..., order[:half]], h[..., order[half:]]
        a = xp.tanh(dense(block["s"][1], xp.tanh(dense(block["s"][0], x1))))
        a = a - a.mean(-1)[..., None]
        a = a * (1 / xp.sqrt((a * a).mean(-1)[..., None] + 1e-6))
        s = xp.exp(float(np.log(2) / (2.326 * np.sqrt(net.depth))) * a)
        t = dense(block["t"][1], xp.tanh(dense(block["t"][0], x1)))
        h = xp.concatenate([x1, s * x2 + t], -1)
    return dense(params["output"], h)


def permutations(net):
    return [np.random.default_rng(seed).permutation(net.width) for seed in range(net.depth)]


def squared_residual(equation, along, units, vmap):
    if equation == "Flow":
        (w, w_x, w_xx), (_, w_y, w_yy) = along(units[0], 2), along(units[1], 2)
        motion = w[..., :1] * w_x + w[..., 1:2] * w_y - (w_xx + w_yy) / REYNOLDS
        momentum = (motion[..., 0] + w_x[..., 2]) ** 2 + (motion[..., 1] + w_y[..., 2]) ** 2
        return momentum + (w_x[..., 0] + w_y[..., 1]) ** 2
    _, u_t = along(units[-1], 1)
    if equation == "HJB":
        u_x, u_xx = vmap(lambda unit: tuple(along(unit, 2)[1:]))(units[:-1])
        return (u_t + (u_xx - u_x**2).sum(0)) ** 2
    order, c = {"Burgers": (2, -VISCOSITY), "KdV": (3, DISPERSION)}[equation]
    u, u_x, *_, highest = along(units[0], order)
    return (u_t + u * u_x + c * highest) ** 2


def nested_jvp(f, z, v, order):
    """Each sweep also passes on the lower derivatives, so that none is computed twice."""
    import jax

    if order == 0:
        return (f(z),)
    lower = lambda z: (lambda series: (series[-1], series))(nested_jvp(f, z, v, order - 1))
    _, highest, series = jax.jvp(lower, (z,), (v,), has_aux=True)
    return (*series, highest)


def adam(xp, params, m, v, count, g):
    m = mp.tree_map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
    v = mp.tree_map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
    move = lambda m, v: m / (1 - 0.9**count) / (xp.sqrt(v / (1 - 0.999**count)) + 1e-8)
    return mp.tree_map(lambda p, m, v: p - RATE * move(m, v), params, m, v), m, v, count + 1


def way(update, state, points, fetch):
    """For `update(params, m, v, count, points)`, which returns the loss and the next state."""
    state = list(state)

    def step():
        value, *state[:] = update(*state, points)
        return value

    value = float(step())  # after one step, m is a tenth of the gradient
    return (value, 10 * ravel_pytree([fetch(leaf) for leaf in state[1]])), step


def jax_loss(workload, form):
    """The mean squared residual, as a function of the parameters and the points."""
    import jax
    import jax.numpy as jnp
    from jax.experimental.jet import jet

    jax.config.update("jax_enable_x64", workload.dtype == "float64")
    jax.config.update("jax_default_matmul_precision", "highest")  # no TF32, as in CuPy

    def at_one_point(params, z):
        f = partial(network, jnp, workload.net, params, orders=permutations(workload.net))

        def along(v, order):
            if form == "jet":
                value, slopes = jet(f, (z,), ([v] + [jnp.zeros_like(v)] * (order - 1),))
                return value, *slopes
            if form == "nested jvp":
                return nested_jvp(f, z, v, order)
            return f(z), *(each @ v for each in nested_jvp(jax.jacrev(f), z, v, order - 1))

        return squared_residual(workload.equation, along, jnp.eye(len(z), dtype=z.dtype), jax.vmap)

    return lambda params, points: jax.vmap(at_one_point, (None, 0))(params, points).mean()


def jax_steps(workload, forms=JAX_FORMS):
    """Under `jit`, with each of JAX's ways to take the input derivatives."""
    import jax
    import jax.numpy as jnp

    start, points = workload.start()

    def compiled(form):
        loss = jax_loss(workload, form)

        @jax.jit
        def update(params, m, v, count, points):
            value, g = jax.value_and_grad(lambda p: loss(tree_unflatten(start, p), points))(params)
            return value, *adam(jnp, params, m, v, count, g)

        zeros = [jnp.zeros_like(leaf) for leaf in tree_leaves(start)]
        state = [*map(jnp.asarray, tree_leaves(start))], zeros, zeros, jnp.ones((), workload.dtype)
        return way(update, state, jnp.asarray(points), np.asarray)

    return {f"JAX, {form}": compiled(form) for form in forms}


def torch_steps(workload, device="cpu", forms=TORCH_FORMS):
    """Eagerly with `autograd.grad`, as PINNs in PyTorch are usually written; and compiled.

    `torch.compile` cannot differentiate twice, so it gets the whole step as one traced graph.
    Forward mode, through `torch.func`, was twice as slow when compiled.
    """
    import torch
    from torch._functorch.compile_utils import fx_graph_cse
    from torch.fx.experimental.proxy_tensor import make_fx

    place = partial(torch.tensor, device=device)
    start, points = workload.start()
    orders, points = [*map(place, permutations(workload.net))], place(points)
    units = torch.eye(points.shape[1], dtype=points.dtype, device=device)
    gradient = lambda y, z, w: torch.autograd.grad(y, z, w.expand_as(y), create_graph=True)[0]

    def loss(params, points):
        z = points.detach().requires_grad_()
        u = network(torch, workload.net, tree_unflatten(start, params), z, orders)
        first = [gradient(column, z, units[0, 0]) for column in u.unbind(1)]

        def along(v, order):
            gradients, series = first, [u]
            for k in range(order):
                gradients = [gradient(g, z, v) for g in gradients] if k else gradients
                series.append(torch.stack([g @ v for g in gradients], 1))
            return series

        return squared_residual(workload.equation, along, units, torch.vmap).mean()

    def eager():
        params = [place(leaf).requires_grad_() for leaf in tree_leaves(start)]
        optimizer = torch.optim.Adam(params, RATE, fused=True)

        def step():
            optimizer.zero_grad()
            (value := loss(params, points)).backward(inputs=params)
            optimizer.step()
            return value.detach()

        value = float(step())
        slopes = [0 * p.detach() if p.grad is None else p.grad for p in params]
        return (value, ravel_pytree([each.cpu().numpy() for each in slopes])), step

    def update(params, m, v, count, points):
        own = [leaf.detach().requires_grad_() for leaf in params]
        value = loss(own, points)
        g = torch.autograd.grad(value, own, materialize_grads=True)
        return value.detach(), *adam(torch, params, m, v, count, list(g))

    def compiled():
        zeros = lambda: [place(0 * leaf) for leaf in tree_leaves(start)]
        state = [*map(place, tree_leaves(start))], zeros(), zeros(), units[0, 0].clone()
        traced = make_fx(update)(*state, points)
        traced.graph.eliminate_dead_code()
        calling = traced.graph._codegen  # how lists of tensors go in and out
        traced.graph = fx_graph_cse(traced.graph)
        traced.graph.set_codegen(calling)
        traced.recompile()
        fast = torch.compile(traced, dynamic=False, options={"cpp.dynamic_threads": True})
        return way(fast, state, points, lambda leaf: leaf.cpu().numpy())

    makers = {"eager": eager, "compiled": compiled}
    return {f"PyTorch, {form}": makers[form]() for form in forms}
