"""Ways to look inside any network: an object with `init`, a call and, for layers, `hidden`.

They compute on the CPU, wherever their arguments are.
"""

from minipinn.diagnostics.collapse import basis, plot_basis
from minipinn.diagnostics.depth import derivative_norms, layer_singular_values
from minipinn.diagnostics.kernel import kernel_spectra, tangent_kernel
from minipinn.diagnostics.pruning import prune

__all__ = [
    "basis",
    "derivative_norms",
    "kernel_spectra",
    "layer_singular_values",
    "plot_basis",
    "prune",
    "tangent_kernel",
]
