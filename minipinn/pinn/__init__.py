"""Problems, training and solutions. `solving.py` and `fitting.py` are the ways in.

posing     problem, names, conditions, observations, scope, operators
scaling    sketch, crude, marching, scaling, starts
training   plan, groups, model, placement, loss, squares, sampling, weighting, training, history,
           loop, ensemble, progress
results    outcome, report, jumps, solution, formulas, evaluation, comparison; figures, cuts
files      archive, checkpoint, loading; forms and saved_nodes check what is read
many runs  sweeping, workers
"""

from minipinn.pinn.conditions import Condition, Penalty
from minipinn.pinn.fitting import fit
from minipinn.pinn.loading import load
from minipinn.pinn.observations import Observations
from minipinn.pinn.operators import at, hidden, integral
from minipinn.pinn.problem import Problem
from minipinn.pinn.sampling import Redraw
from minipinn.pinn.solution import Solution
from minipinn.pinn.solving import solve, solve_many
from minipinn.pinn.sweeping import sweep
from minipinn.pinn.weighting import NTK, Causal, GradNorm

__all__ = [
    "NTK",
    "Causal",
    "Condition",
    "GradNorm",
    "Observations",
    "Penalty",
    "Problem",
    "Redraw",
    "Solution",
    "at",
    "fit",
    "hidden",
    "integral",
    "load",
    "solve",
    "solve_many",
    "sweep",
]
