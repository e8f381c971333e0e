"""A strict stand-in for CuPy, which computes on the CPU.

It offers only the names below, refuses host arrays and implicit conversion, and logs transfers,
allocations and launches. It cannot show speed, a GPU's rounding, or that a real capture succeeds.
"""

import sys
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace
from unittest.mock import patch

from minipinn.backend import cublas
from tests.backend.stand_in import arrays, blas, card, raw_kernels

FUNCTIONS = (
    "ndarray empty zeros eye arange asarray broadcast_to ix_ copyto concatenate stack matmul"
)
CUDA = "Device MemoryPool Stream get_current_stream using_allocator"


def new_module():
    """minipinn starts a back end once for each module, so a new one makes it start again."""
    module = ModuleType("cupy")
    vars(module).update({name: getattr(arrays, name) for name in FUNCTIONS.split()})
    vars(module).update(arrays.UFUNCS, RawKernel=raw_kernels.RawKernel)
    module.cuda = SimpleNamespace(**{name: getattr(card, name) for name in CUDA.split()})
    module.linalg = SimpleNamespace(qr=arrays.qr)
    return module


STAND_IN = new_module()


@contextmanager
def installed(module=STAND_IN):
    """Within the block, `import cupy` gives this module; or fails, if that is None."""
    before = {name: sys.modules[name] for name in ["cupy"] if name in sys.modules}
    sys.modules["cupy"] = module
    try:
        with patch.object(cublas, "load_library", blas.Library):
            yield module
    finally:
        del sys.modules["cupy"]
        sys.modules.update(before)
