"""Ways to look inside any network: an object with `init`, a call and, for layers, `hidden`."""

from minipinn.diagnostics.depth import derivative_norms, layer_singular_values
from minipinn.diagnostics.kernel import kernel_spectra, tangent_kernel

__all__ = ["derivative_norms", "kernel_spectra", "layer_singular_values", "tangent_kernel"]
