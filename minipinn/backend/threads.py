"""How the CPU's cores are used: for several tiles of points at once, or else by BLAS.

There are as many cores as BLAS has threads, so OMP_NUM_THREADS or threadpoolctl limits both.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

THREADED_PARAMETERS = 20_000

_cores: ContextVar[int | None] = ContextVar("cores", default=None)  # while BLAS is held to one


@cache  # finding the libraries takes milliseconds
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def cores() -> int:
    return _cores.get() or max((each["num_threads"] for each in _blas().info()), default=1)


def cores_for_processes() -> int:
    """Those that this process may use: a cluster's job often has only a few of its machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def threads_for(parameters: int) -> Iterator[None]:
    """A block in which BLAS uses one thread, unless the network is large.

    Its threads slow a small network down, and badly so when the cores are shared.
    """
    token = _cores.set(cores())
    try:
        with _blas().limit(limits=1 if parameters < THREADED_PARAMETERS else None):
            yield
    finally:
        _cores.reset(token)


def in_waves(waves: Sequence[Sequence[Callable[[], Any]]]) -> None:
    """Make the calls of a wave side by side, and finish them all before the next wave begins."""
    with _blas().limit(limits=1), ThreadPoolExecutor(max(map(len, waves))) as pool:
        for own, *others in waves:
            started = [pool.submit(call) for call in others]
            own()
            for each in started:
                each.result()
