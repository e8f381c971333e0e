"""BLAS's threads slow a small network down, and badly so when the cores are shared."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

THREADED_PARAMETERS = 20_000


def threads_for(parameters: int) -> AbstractContextManager[Any]:
    """A block in which BLAS uses one thread, unless the network is large."""
    if parameters >= THREADED_PARAMETERS:
        return nullcontext()
    return _controller().limit(limits=1, user_api="blas")


_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds
