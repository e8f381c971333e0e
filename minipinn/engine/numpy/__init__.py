"""NumPy's surface. Traced code means what it means in NumPy, or it is refused.

protocol                        how operators and NumPy's functions reach a node
arithmetic, shapes, indexing    NumPy's functions, composed from the primitives
piecewise, tensors              more of them: tables and choices, and small matrices
from_scipy                      SciPy's special functions and splines
semantics                       in-place operators, booleans and integers
"""
