"""NumPy's surface. Traced code means what it means in NumPy, or it is refused.

protocol                        how operators and NumPy's functions reach a node
arithmetic, shapes, indexing    NumPy's functions, composed from the primitives
semantics                       in-place operators, booleans and integers
"""
