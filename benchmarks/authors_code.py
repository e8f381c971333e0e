"""Our CoupledNet and its training, against the authors' JAX code on the same weights and points.

    python -m benchmarks.authors_code PATH

PATH is a checkout of github.com/windindicator/CoupledNet, whose code this script imports and runs.
It needs their requirements. Everything is in float64, so that rounding cannot hide a difference.
Our network is given their permutations, and their 2.3263 in γ where we have 2.326.
"""

import sys
from dataclasses import dataclass, replace
from importlib.metadata import version
from math import log, sqrt
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jax
import numpy as np

import minipinn as mp
from benchmarks.long_runs import RUNS
from minipinn.papers.coupled_net.posing import posed
from minipinn.papers.hardware import describe_hardware
from minipinn.papers.records import as_text

RECORD = Path(__file__).parent / "records" / "authors-code.json"
POINTS, STEPS = 32, 5
TOLERANCE = 1e-5  # Optax computes a warm-up's rates in float32, whatever the precision


@dataclass(frozen=True, eq=False)
class StartingFrom:
    """A network that `solve` starts from the given parameters."""

    net: Any
    params: Any

    def init(self, inputs, outputs, seed=0):
        return self.params

    def __call__(self, params, x):
        return self.net(params, x)


def their_model(run):
    """Their PDE, network and optimiser, from their own file of settings for this depth."""
    from couplednet.pdes import FirstOrderPDE, high_frequency_solution
    from experiments.common import load_json_config, make_config

    folder = Path(sys.modules["experiments"].__file__).parent / "configs" / "section_5_1_couplednet"
    given = load_json_config(folder / f"couplednet_{run.depth}L_best.json")
    config = make_config(given, given["architecture"], given["depth"], given["seed"])
    line = np.linspace(-1, 1, given["eval_grid_size"])
    return FirstOrderPDE(config, lambda z: high_frequency_solution(z, given["omega"]), line, line)


def in_our_layout(tree, depth):
    """Their parameters, or a gradient in them. They number the layers in the order of use."""
    layers = jax.tree.map(np.asarray, tree["params"])

    def dense(number):
        g, v = layers[f"Dense_{number}"]["kernel"]
        return {"v": v, "g": g, "b": layers[f"Dense_{number}"]["bias"]}

    def block(number):
        four = [dense(4 * number + place) for place in (1, 2, 3, 4)]
        return {"s": four[:2], "t": four[2:], "gain": layers[f"LayerNorm_{number}"]["scale"]}

    first = dense(0) | {"v": dense(0)["v"][::-1]}  # our inputs are (t, x), and theirs (x, t)
    return {
        "input": {"dense": first, "fourier": {"frequencies": layers["FourierEmbs_0"]["kernel"]}},
        "blocks": [block(number) for number in range(depth)],
        "output": dense(4 * depth + 1),
    }


def difference(ours, theirs):
    """The largest relative L2 difference of any array in two trees."""
    relative = lambda a, b: np.linalg.norm(a - b) / np.linalg.norm(b)
    return float(f"{max(jax.tree.leaves(jax.tree.map(relative, ours, theirs))):.1e}")


def slopes(net, params, points):
    """The derivatives of u in x and in t, of shape (N, 2), at points (t, x)."""
    along = lambda *way: mp.jvp(lambda z: net(params, z), points, 0 * points + way)[1]
    return np.concatenate([along(0.0, 1.0), along(1.0, 0.0)], axis=1)


def their_rates(model):
    """Adam's step under a constant gradient of one is the learning rate, over 1 + ε."""
    optimiser, one = model.state.tx, jax.numpy.ones(())
    step = lambda state, _: optimiser.update(one, state)[::-1]
    moves = jax.lax.scan(step, optimiser.init(one), length=model.config.training.max_steps)[1]
    return -np.asarray(moves) * (1 + model.config.optim.eps)


def compare(run):
    model, rng = their_model(run), np.random.default_rng(0)
    # Noise moves the biases from 0 and the gains from 1, where a slip would not show.
    shaken = lambda leaf: np.asarray(leaf[0], float) + 0.03 * rng.normal(size=leaf.shape[1:])
    theirs = jax.tree.map(shaken, model.state.params)
    ours = in_our_layout(theirs, run.depth)
    net = replace(run.network(), gamma=log(2) / (2.3263 * sqrt(run.depth)))

    batch = rng.uniform(-1, 1, (POINTS, 2))
    (x, t), points = batch.T, batch[:, ::-1]
    sides = np.repeat([-1.0, 1.0], POINTS)
    edge_x, edge_t = np.concatenate([x, x, sides]), np.concatenate([sides, t, t])
    at_points = lambda f: np.asarray(jax.jit(jax.vmap(f, (None, 0, 0)))(theirs, x, t))

    true_slopes = np.asarray(model.du_target(batch))
    true_edge = np.asarray(model.u_target(np.column_stack([edge_x, edge_t])))

    def our_loss(params):
        residual = slopes(net, params, points) - true_slopes
        miss = net(params, np.column_stack([edge_t, edge_x]))[:, 0] - true_edge
        return run.pde_weight * np.mean(residual**2, axis=0).sum() + np.mean(miss**2)

    weights = dict(model.config.weighting.init_weights)
    their_loss_and_gradient = jax.jit(jax.value_and_grad(lambda p: model.loss(p, weights, batch)))
    their_loss, their_gradient = their_loss_and_gradient(theirs)
    loss, gradient = mp.value_and_grad(our_loss)(ours)
    found = {
        "outputs": difference(net(ours, points)[:, 0], at_points(model.u_net)),
        "input derivatives": difference(slopes(net, ours, points), at_points(model.r_net)),
        "loss": difference(loss, their_loss),
        "loss gradient": difference(gradient, in_our_layout(their_gradient, run.depth)),
        "learning rates": difference(
            np.array([*map(run.schedule(), range(run.steps))]), their_rates(model)
        ),
    }

    # The rest goes through `solve`, with the run's own conditions and options, on fixed points.
    task = posed(run.problem, run.frequency, run.grid, run.pde_weight)
    regions = {"pde": mp.Points(x=x, t=t), "boundary": mp.Points(x=edge_x, t=edge_t)}
    conditions = {n: replace(c, region=regions[n]) for n, c in task.problem.conditions.items()}
    inputs = {"raw_t": lambda t: t, "raw_x": lambda x: x}
    problem = mp.Problem(task.problem.domain, {"u": list(inputs)}, conditions, definitions=inputs)
    options = run.options(task) | {"net": StartingFrom(net, ours), "dtype": "float64"}
    options["optimizer"] = replace(options["optimizer"], steps=STEPS)
    solution = mp.solve(problem, **options | {"estimate": False}, progress=False)

    optimiser, state = model.state.tx, model.state.tx.init(theirs)
    update = jax.jit(optimiser.update)
    for _ in range(STEPS):
        moves, state = update(their_loss_and_gradient(theirs)[1], state)
        theirs = jax.tree.map(np.add, theirs, moves)
    moved = lambda params: jax.tree.map(np.subtract, params, ours)
    found[f"moves in {STEPS} steps of Adam"] = difference(
        moved(solution.params["u"]), moved(in_our_layout(theirs, run.depth))
    )
    found["error on the test grid"] = difference(
        solution.error(task.exact)["u"], model.compute_l2_error(theirs, model.x_star, model.y_star)
    )
    count = lambda tree: sum(leaf.size for leaf in jax.tree.leaves(tree))
    sizes = {"ours": count(net.init(2, 1)), "theirs": count(theirs)}
    return {"parameters": sizes, "relative differences": found}


def their_order(block, x):
    key = jax.random.PRNGKey(block.permutation_seed)
    return np.asarray(jax.random.permutation(key, x.shape[-1]))


def main(checkout):
    if not (checkout / "couplednet" / "archs.py").exists():
        sys.exit(f"{checkout} lacks couplednet/archs.py; give a checkout of the authors' code")
    sys.path.insert(0, str(checkout))
    jax.config.update("jax_enable_x64", True)
    with patch.object(mp.CoupledBlock, "_order", their_order):
        found = {name: compare(RUNS[name]) for name in ("code-4-blocks", "code-8-blocks")}
    versions = {name: version(name) for name in ("jax", "flax", "optax")}
    record = {"points": POINTS, "dtype": "float64", "hardware": describe_hardware() | versions}
    RECORD.write_text(as_text(record | found) + "\n", encoding="utf-8")
    print(as_text(found))
    largest = max(max(each["relative differences"].values()) for each in found.values())
    return int(not largest < TOLERANCE)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
