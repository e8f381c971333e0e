"""The problem language. It knows nothing of networks or of training.

problem, terms, observations    what the user states
names, scope                    how a function asks for names, and gets their traced values
operators, integrals, vectors   at and delta; integral; gradient, divergence and Laplacian
interpolation                   a table as a smooth function
statement, rewriting, checks    the problem as it is solved, and what is refused on the way
levels                          where a trace switches from one formula to another
interfaces, materials, jumps    where an equation jumps, its pieces, and the conditions between them
point_sources                   a source at a point, whose singularity is known
"""

from minipinn.posing.integrals import integral
from minipinn.posing.interpolation import interpolate
from minipinn.posing.observations import Observations
from minipinn.posing.operators import at, delta, hidden
from minipinn.posing.problem import Problem
from minipinn.posing.scope import PROBE_POINTS, Formulas, Scope, constants, opened, stand_ins
from minipinn.posing.terms import Condition, Penalty, Term, Weight
from minipinn.posing.vectors import divergence, gradient, laplacian
