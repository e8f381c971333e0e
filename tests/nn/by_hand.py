"""The layers' formulas written out again, for one point at a time, with loops and `math`."""

import math

import numpy as np
from scipy.special import expit

import minipinn as mp
from minipinn.nn.network import Network

NETWORKS = [kind for kind in vars(mp).values() if type(kind) is type and issubclass(kind, Network)]
ACTIVATIONS = {
    "tanh": math.tanh,
    "relu": lambda z: max(z, 0.0),
    "swish": lambda z: z * expit(z),
    "sin": math.sin,
}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def shaken(params, seed=1):
    """Parameters with noise added, so that no bias is zero and none can be forgotten unseen."""
    rng = np.random.default_rng(seed)
    return mp.tree_map(lambda leaf: leaf + 0.3 * rng.normal(size=leaf.shape), params)


def dense(layer, row, act=lambda z: z):
    if "g" in layer:
        layer = layer | {"w": layer["v"] @ np.diag(layer["g"])}
    biases = layer.get("b", [0.0] * layer["w"].shape[1])
    return [
        act(bias + sum(value * layer["w"][i, j] for i, value in enumerate(row)))
        for j, bias in enumerate(biases)
    ]


def layer_norm(row, epsilon=1e-6):
    mean = sum(row) / len(row)
    variance = sum((value - mean) ** 2 for value in row) / len(row)
    return [(value - mean) / math.sqrt(variance + epsilon) for value in row]


def fourier(layer, row):
    phases = dense({"w": layer["frequencies"]}, row)
    return [*map(math.cos, phases), *map(math.sin, phases)]


def periodic(row, frequencies):
    columns = []
    for z, omega in zip(row, frequencies, strict=True):
        columns += [z] if omega is None else [math.cos(omega * z), math.sin(omega * z)]
    return columns


def mixer(gates, embedded, act):
    u, v = (dense(gate, embedded, act) for gate in gates)
    return lambda row: [a * u[i] + (1 - a) * v[i] for i, a in enumerate(row)]


def pirate_block(params, row, mix, act):
    (first, second, third), alpha = params["layers"], params["alpha"]
    p = mix(dense(first, row, act))
    q = mix(dense(second, p, act))
    return [alpha * z + (1 - alpha) * row[i] for i, z in enumerate(dense(third, q, act))]


def coupled_block(params, row, order, depth, act, gamma=None):
    """The block's output, and its scales s."""
    half = len(row) // 2
    x1, x2 = [row[i] for i in order[:half]], [row[i] for i in order[half:]]
    gamma = gamma or math.log(2) / (2.326 * math.sqrt(depth))
    inner = dense(params["s"][1], dense(params["s"][0], x1, act), act)
    gains = params.get("gain", [1.0] * half)
    s = [math.exp(gamma * gains[i] * value) for i, value in enumerate(layer_norm(inner))]
    t = dense(params["t"][1], dense(params["t"][0], x1, act))
    return x1 + [s[i] * x2[i] + t[i] for i in range(half)], s


def difference_jacobian(f, row, h=1e-6):
    """The Jacobian of a layer at one point, by central differences."""
    moves = h * np.eye(len(row))
    return (f(row + moves) - f(row - moves)).T / (2 * h)
