"""Problems, training and solutions. `solving.py` and `fitting.py` are the ways in.

posing     problem, conditions, scope, operators; tables and table_layout read CSV files
scaling    sketch, crude, marching, scaling, starts
training   plan, model, loss, squares, sampling, weighting, training, history, loop, ensemble,
           progress
results    outcome, report, solution, formulas, evaluation; figures and cuts draw them
files      archive, checkpoint; forms and saved_nodes check what is read
many runs  sweeping, workers
"""

from minipinn.pinn.conditions import Condition, Penalty
from minipinn.pinn.fitting import fit
from minipinn.pinn.observations import Observations
from minipinn.pinn.operators import at, hidden, integral
from minipinn.pinn.problem import Problem
from minipinn.pinn.sampling import Redraw
from minipinn.pinn.solution import Solution, load
from minipinn.pinn.solving import solve, solve_many
from minipinn.pinn.sweeping import sweep
from minipinn.pinn.tables import read_csv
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
    "read_csv",
    "solve",
    "solve_many",
    "sweep",
]
