"""Automatic differentiation and compilation. The files read best in this order:

graph, families, primitives        what a traced value is, and the operations that make one
sweeps, interpreter                derivatives and batching; computing a graph's numbers
tree, values, transforms, check    grad, jvp, vmap and the rest
pointwise, derivative              d
simplify, schedule, compiler       the fast way to compute a graph
staging                            jit
tiles, fusion, devices             many points; few launches; the GPU
sums, factoring, quick_tanh        three rewrites that make a PINN's residual cheaper
protocol, numpy_*                  how NumPy's own names reach all this
"""

from minipinn.engine import numpy_api, numpy_indexing  # noqa: F401  (they fill FUNCTIONS)
from minipinn.engine.check import check_derivatives
from minipinn.engine.derivative import d
from minipinn.engine.devices import to_device
from minipinn.engine.primitives import elementwise
from minipinn.engine.staging import jit
from minipinn.engine.transforms import (
    grad,
    hessian,
    jacobian,
    jvp,
    stop_gradient,
    value_and_grad,
    vjp,
    vmap,
)
from minipinn.engine.tree import tree_map

__all__ = [
    "check_derivatives",
    "d",
    "elementwise",
    "grad",
    "hessian",
    "jacobian",
    "jit",
    "jvp",
    "stop_gradient",
    "to_device",
    "tree_map",
    "value_and_grad",
    "vjp",
    "vmap",
]
