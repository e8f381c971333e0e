"""Conduction through several materials."""

from typing import Any

import numpy as np

import minipinn as mp
from minipinn import d
from minipinn.problems.example import Example


def layered_wall() -> Example:
    """A wall of plaster, wool, steel and brick, between warm and cold air.

    (k T′)′ = 0, with k from 0.04 to 50 W/(m K). Each face passes h (T − air) to its air. The heat
    flux is the same everywhere, so T falls in proportion to the thermal resistance passed.
    """
    edges, ks = np.array([0, 0.012, 0.112, 0.114, 0.214]), np.array([0.2, 0.04, 50, 0.8])
    k = lambda x: np.select([x < edge for edge in edges[1:-1]], list(ks[:-1]), ks[-1])
    air = lambda T, x, normal, h, outside: k(x) * d(T, normal) + h * (T - outside)

    wall = mp.Box(x=(0, edges[-1]))
    problem = mp.Problem(
        wall,
        fields=["T"],
        conditions={
            "heat": mp.Condition(wall, lambda T, x: d(k(x) * d(T, x), x)),
            "indoors": mp.Condition(wall.face(x=0), lambda T, x, normal: air(T, x, normal, 8, 20)),
            "outdoors": mp.Condition(
                wall.face(x=edges[-1]), lambda T, x, normal: air(T, x, normal, 25, -5)
            ),
        },
    )
    passed = np.cumsum([1 / 8, *np.diff(edges) / ks])
    at_edges = 20 - 25 * passed / (passed[-1] + 1 / 25)
    return Example(problem, {"T": lambda x: np.interp(x, edges, at_edges)}, {})


def inclusion(contrast: float = 1000) -> Example:
    """A disc that conducts a thousand times better than the plate around it.

    ∇·(k ∇T) = 0 on [−1, 1]², with k = K within the radius a = 0.4 and 1 outside. The edge has the
    values of Maxwell's solution, which is 2x / (1 + K) inside, and outside

        T = x + (1 − K) / (1 + K) · a² x / r²
    """
    plate, radius = mp.Box(x=(-1, 1), y=(-1, 1)), 0.4
    is_in_the_disc = lambda x, y: x**2 + y**2 < radius**2

    def exact(x: Any, y: Any) -> Any:
        shadow = (1 - contrast) / (1 + contrast) * radius**2 * x / (x**2 + y**2)
        return np.where(is_in_the_disc(x, y), 2 * x / (1 + contrast), x + shadow)

    def heat(T: Any, x: Any, y: Any) -> Any:
        k = np.where(is_in_the_disc(x, y), contrast, 1)
        return d(k * d(T, x), x) + d(k * d(T, y), y)

    edge = mp.Condition(plate.boundary("x", "y"), lambda T, x, y: T - exact(x, y))
    problem = mp.Problem(plate, ["T"], {"heat": mp.Condition(plate, heat), "edge": edge})
    return Example(problem, {"T": exact}, {})


def finned_rod() -> Example:
    """An insulated rod that ends in a bare fin, each with its own field.

    T″ = 0 on [0, 1], and F″ = 4F on [1, 2], where the fin loses heat. T(0) = 1 and F′(2) = 0. At
    the joint they share their value and their derivative. So F is a multiple of cosh 2(2 − x).
    """
    whole, rod, fin = mp.Box(x=(0, 2)), mp.Box(x=(0, 1)), mp.Box(x=(1, 2))
    problem = mp.Problem(
        whole,
        fields={"T": rod, "F": fin},
        conditions={
            "rod": mp.Condition(rod, lambda T, x: d(T, x, 2)),
            "fin": mp.Condition(fin, lambda F, x: d(F, x, 2) - 4 * F),
            "joint": mp.Condition(mp.Box(x=1), lambda T, F, x: (T - F, d(T - F, x))),
            "root": mp.Condition(whole.face(x=0), lambda T: T - 1),
            "tip": mp.Condition(whole.face(x=2), lambda F, x: d(F, x)),
        },
    )
    size = 1 / (np.cosh(2) + 2 * np.sinh(2))
    exact = {"T": lambda x: 1 - 2 * size * np.sinh(2) * x, "F": lambda x: size * np.cosh(4 - 2 * x)}
    return Example(problem, exact, {})
