"""One row of the paper's tables of settings, and how it becomes the options of `solve`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import minipinn as mp
from minipinn.papers.coupled_net.posing import Posed
from minipinn.papers.runs import Run

BALANCING = {"NTK": mp.NTK, "GradNorm": mp.GradNorm}


@dataclass(frozen=True)
class Recipe(Run):
    problem: str
    net: str = "CoupledNet"
    depth: int = 8
    width: int = 256
    activation: str = "tanh"
    # CoupledNet's switches, and PirateNet's
    output_scale: str | None = None
    gamma: float | None = None
    permute: bool | None = None
    gain: bool | None = None
    lift: bool | None = None
    # The first and last layers
    periodic: tuple[float | None, ...] | None = None  # ω for each of t, x and y; t's is trained
    fourier: float | None = None  # the scale
    residual_fourier: bool | None = None  # the authors' embedding, in place of the plain one
    factorise: float | None = None  # μ, with σ = 0.1
    fitted_start: bool = False
    # Training
    steps: int = 50_000
    batch: int = 1024
    boundary_ratio: int | None = None  # boundary points for each interior one, if not one
    pde_weight: float | None = None  # 1/2 turns the sum over two components into their mean
    whole_grid: bool = True  # whether initial and boundary losses take all their points each step
    rate: float = 1e-3
    decay_every: int = 2000
    cosine_floor: float | None = None  # cosine decay to this share of the rate, not exponential
    warmup: int = 0
    balancing: str | None = None
    balance_every: int = 1000
    causal: tuple[float, int] | None = None  # ε, and the number of chunks
    seed: int = 0
    # The problem, and its test set
    frequency: float = 1.0  # as a share of the paper's, where a cut network needs a lower one
    windows: int | None = None
    grid: int = 512

    @property
    def label(self) -> str:
        return f"{self.problem}-{self.net.lower()}-{self.depth}"

    def network(self, start: tuple[np.ndarray, np.ndarray] | None = None) -> Any:
        dense = mp.Dense(factorise=(self.factorise, 0.1) if self.factorise else None)
        embedding: Any = mp.Fourier(self.fourier) if self.fourier else None
        if self.fourier and self.residual_fourier:
            embedding = mp.ResidualFourier(self.fourier, dense)
        if self.periodic:
            embedding = mp.Periodic(self.periodic, [0] if self.periodic[0] else [], embedding)
        switches = ("output_scale", "gamma", "permute", "gain", "lift")
        chosen = {name: value for name, value in self.settings.items() if name in switches}
        net = getattr(mp, self.net)(
            self.width, self.depth, self.activation, embedding=embedding, dense=dense, **chosen
        )
        if self.fitted_start and start:
            # JAX's least squares drops singular values at this level, a real regularisation.
            return mp.FittedStart(net, *start, cutoff=float(np.finfo("f4").eps) * len(start[0]))
        return net

    def schedule(self) -> Callable[[int], float]:
        if self.cosine_floor is None:
            return mp.ExponentialDecay(self.rate, 0.9, self.decay_every, self.warmup)
        final = self.cosine_floor * self.rate
        return mp.CosineDecay(self.rate, self.steps, final, warmup=self.warmup)

    def options(self, posed: Posed) -> dict[str, Any]:
        """Keywords for `solve`: no scaling, float32, and new random points at every step."""
        weighting: list[Any] = [mp.Causal("t", *self.causal)] if self.causal else []
        if self.balancing:
            weighting.append(BALANCING[self.balancing](self.balance_every))
        points = dict.fromkeys(posed.problem.conditions, self.batch)
        if self.boundary_ratio:
            points["boundary"] = self.boundary_ratio * self.batch
        if self.whole_grid and posed.start:
            points |= {name: len(posed.exact["t"]) for name in points if name != "pde"}
        return {
            "net": self.network(posed.start),
            "optimizer": mp.Adam(self.steps, self.schedule()),
            "points": points,
            "redraw": mp.Redraw(every=1, adaptive=False, independent=True),
            "weighting": weighting,
            "scale": False,
            "auto": False,
            "estimate": False,
            "keep": "last",
            "dtype": "float32",
            "seed": self.seed,
        }
