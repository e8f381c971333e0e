"""The order of a program's calls, and the joining of outer products."""

import numpy as np

import minipinn as mp
from minipinn.engine.compiler.schedule import scheduled
from minipinn.engine.graph import placeholder, toposort
from tests.engine.running import assert_same, compiled


def test_each_node_comes_once_and_after_its_arguments():
    rng, nodes = np.random.default_rng(0), [placeholder((2,), float) for _ in range(3)]
    for _ in range(200):
        a, b = (nodes[i] for i in rng.integers(len(nodes), size=2))  # sometimes the same one
        nodes.append(a - b)
    order = scheduled(nodes[-5:])
    place = {node: number for number, node in enumerate(order)}
    assert len(order) == len(place) and place.keys() == set(toposort(nodes[-5:]))
    assert all(place[arg] < place[node] for node in order for arg in node.args)


def test_chains_that_were_traced_side_by_side_run_one_after_the_other():
    def chains(x):
        values = [x + k for k in range(1, 21)]
        for _ in range(3):
            values = [np.sin(value) for value in values]
        return [value.sum() for value in values]

    program = mp.jit(chains).program(np.ones(50))
    assert len({id(a) for x, a in program.arrays.items() if x.args and x.shape == (50,)}) == 1


def test_a_sum_of_outer_products_becomes_one_matrix_product():
    f = lambda a, b, c, e: np.outer(a, b) + np.outer(c, e).T + a[:, None] @ c[None]
    a, b, c, e = np.random.default_rng(0).normal(size=(4, 7, 5))
    expected = np.einsum("ni,nj->nij", a, b + c) + np.einsum("nj,ni->nij", c, e)
    assert_same(compiled(mp.vmap(f), a, b, c, e), expected)
    text = str(mp.jit(mp.vmap(f)).program(a, b, c, e))
    assert text.count("matmul(") == 1 and "add(" not in text
