"""Where training starts, and where it starts again after a stall."""

from copy import copy
from typing import Any

import numpy as np

from minipinn.engine.tree import Tree, structure, tree_leaves
from minipinn.optim import LBFGS, SSBroyden
from minipinn.optim.broyden import MAX_PARAMETERS
from minipinn.pinn.model import Model, Scales
from minipinn.pinn.scaling import Estimate, estimate, observed_ranges, rescaled
from minipinn.pinn.scope import opened
from minipinn.pinn.sketch import Sketch
from minipinn.pinn.solution import Solution

IMITATION_STEPS = 600


class Starts:
    """Making one sets the model's scales, from a crude solution or from an earlier solution.

    `automatic` means that the user has left the optimisers, and so the whole recipe, to us.
    """

    def __init__(
        self,
        sketch: Sketch,
        seed: int,
        scale: bool | str,
        earlier: Solution | None,
        automatic: bool,
    ) -> None:
        self.sketch, self.seed, self.automatic = sketch, seed, automatic
        model = sketch.model
        self.warm: np.ndarray | None = None
        self.estimate = Estimate(model.scales, model.problem.unknowns)
        if scale:
            self.estimate = observed_ranges(sketch) if scale == "range" else estimate(sketch)
            model.scales = self.estimate.scales
        if earlier:
            model.scales, params = _inherited(model, earlier)
            self.warm = model.initial_vector(seed, **params)
            if scale == "range":
                model.scales = model.scales._replace(residuals=self.estimate.scales.residuals)
            elif scale:
                model.scales = rescaled(sketch, self.warm, self.estimate.table)

    def with_seed(self, seed: int) -> "Starts":
        other = copy(self)
        other.seed = seed
        return other

    def theta(self, attempt: int) -> tuple[np.ndarray, bool]:
        """θ, and whether it is already near a solution, so that Adam would only disturb it."""
        if attempt == 0 and self.warm is not None:
            return self.warm, self.automatic  # a user's own optimisers all run, in any case
        model, (_, unknowns, table, _) = self.sketch.model, self.estimate
        theta = model.initial_vector([self.seed, 2, attempt], unknowns=unknowns)
        if table and self.imitates(attempt):
            return _imitating(model, theta, table), True
        return theta, False

    def imitates(self, attempt: int) -> bool:
        """In every other attempt, new networks first learn to imitate a good crude solution.

        If it took marching to find that, plain networks would most likely fail, so it goes first.
        Otherwise it does not, since all seeds would then agree even where the answer is not unique.
        """
        is_its_turn = attempt % 2 == (0 if self.estimate.marched else 1)
        return self.automatic and bool(self.estimate.table) and is_its_turn


def _imitating(model: Model, theta: np.ndarray, table: dict[str, np.ndarray]) -> np.ndarray:
    problem = model.problem
    points = {name: table[name] for name in problem.domain.coordinates}

    def misfit(theta: Any, points: dict[str, Any]) -> Any:
        with opened(
            problem.domain.coordinates, points, model.recipes(model.params(theta))
        ) as scope:
            errors = [
                (scope[name] - table[name]) / model.scales.sizes[name] for name in problem.fields
            ]
        return sum(np.mean(error**2) for error in errors)

    optimizer = SSBroyden() if model.size <= MAX_PARAMETERS else LBFGS()
    state = optimizer.init(theta)
    while state.step < IMITATION_STEPS and not state.stop_reason:
        theta, state = optimizer.step(misfit, theta, state, points)
    return theta


def _inherited(model: Model, start: Solution) -> tuple[Scales, dict[str, Tree]]:
    """The earlier solution's scales, networks, and such unknowns as this problem shares."""

    def shapes(params: Tree) -> Any:
        return structure(params), [leaf.shape for leaf in tree_leaves(params)]

    # A file does not hold `net`, and the default may have the same shapes as another network.
    mistaken = model.net is None and model.describe_networks() != start._report.networks
    if mistaken or shapes(start.params) != shapes(model.like["networks"]):
        trained = "; ".join(f"{label}: {net}" for label, net in start._report.networks.items())
        raise ValueError(
            f"start does not fit this problem's networks; pass its net= again, {trained}"
        )
    unknowns, sizes = dict(model.problem.unknowns), dict(start._scales.sizes)
    for name, guess in model.problem.unknowns.items():
        if name in start.unknowns and np.shape(start.unknowns[name]) == guess.shape:
            unknowns[name] = np.asarray(start.unknowns[name])
        elif sizes:
            sizes[name] = np.where(guess, abs(guess), 1.0)[()]
    sizes = {name: size for name, size in sizes.items() if name in model.problem._names.kinds}
    scales = Scales(start._scales.offsets, sizes, {})
    return scales, {"networks": start.params, "unknowns": unknowns}
