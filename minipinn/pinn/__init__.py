"""Training and solutions. Four files hold a whole PINN solver; read them in this order:

model     the trial solution: networks and unknowns, from one vector θ
loss      what is minimised
train     the loop
api       `solve`, which puts these together with the hooks

A problem is stated in the language of `minipinn/posing`. The rest serves those four files:

hooks/      what happens between two steps: resampling, weighting, validation and stopping
auto/       what `solve` decides by itself: the scales, further attempts, and other methods
assess/     the report on a trained solution, and its estimated error
solution/   what `solve` returns
io/         checkpoints, and `load`
options, groups, causal, jacobian, random_features, evaluator      the details behind them
fitting, windows      `fit` and `solve_windows`
"""

from minipinn.pinn.api import solve
from minipinn.pinn.causal import Causal
from minipinn.pinn.fitting import fit
from minipinn.pinn.hooks.sampling import Redraw
from minipinn.pinn.hooks.weighting import NTK, GradNorm
from minipinn.pinn.io.loading import load
from minipinn.pinn.solution.solution import Solution, SolutionWarning
from minipinn.pinn.windows import solve_windows

__all__ = [
    "NTK", "Causal", "GradNorm", "Redraw", "Solution", "SolutionWarning", "fit", "load", "solve",
    "solve_windows",
]  # fmt: skip
