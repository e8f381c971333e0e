"""Automatic differentiation. The files in this folder are all of it, and read best in this order:

graph, families, primitives        what a traced value is, and the operations that make one
sweeps, interpreter                forward mode, reverse mode and batching; computing a graph
tree, values, transforms, check    pytrees; grad, jvp, vmap and the rest; finite differences
pointwise, derivative              d

They can be read without the two folders beside them:

numpy/       how NumPy's own functions and operators reach the primitives
compiler/    jit, which computes the same graph fast, on the CPU or the GPU
"""

from minipinn.engine.check import check_derivatives
from minipinn.engine.compiler.devices import to_device
from minipinn.engine.compiler.jit import jit
from minipinn.engine.derivative import d
from minipinn.engine.numpy import arithmetic, from_scipy, indexing, semantics, tensors  # noqa: F401
from minipinn.engine.primitives import elementwise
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
