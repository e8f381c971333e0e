"""The compiler, which computes a graph fast. The interpreter is its oracle.

jit                                  traces a function once, and replays its program
simplify, schedule, program          from a graph to a straight line of kernel calls
passes; sums, factoring, quick_tanh  three rewrites that make a PINN's residual cheaper
scan                                 a loop over tiles of points, as one node
fusion, devices                      few launches on the GPU, and moving arrays there
"""

from minipinn.engine.compiler.program import Program

__all__ = ["Program"]
