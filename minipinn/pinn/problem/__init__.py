"""Posing a problem: `problem` holds the `terms`, whose functions are traced in a `scope`."""

from minipinn.pinn.problem.observations import Observations
from minipinn.pinn.problem.operators import at, hidden, integral
from minipinn.pinn.problem.problem import Problem
from minipinn.pinn.problem.scope import PROBE_POINTS, Formulas, Scope, constants, opened, stand_ins
from minipinn.pinn.problem.terms import Condition, Penalty, Term, Weight
