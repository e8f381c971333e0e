"""Problems, training and solutions. Four files hold a whole PINN solver; read them in this order:

model     the trial solution: networks and unknowns, from one vector θ
loss      what is minimised
train     the loop
api       `solve`, which puts these together with the hooks

The rest serves those four:

problem/    posing: conditions, observations, names, `at` and `integral`
hooks/      what happens between two steps: resampling, weighting, validation and stopping
auto/       what `solve` decides by itself: the scales, and when and how to try again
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
from minipinn.pinn.problem import Condition, Observations, Penalty, Problem, at, hidden, integral
from minipinn.pinn.solution.solution import Solution, SolutionWarning
from minipinn.pinn.windows import solve_windows

__all__ = [
    "NTK", "Causal", "Condition", "GradNorm", "Observations", "Penalty", "Problem", "Redraw",
    "Solution", "SolutionWarning", "at", "fit", "hidden", "integral", "load", "solve",
    "solve_windows",
]  # fmt: skip
