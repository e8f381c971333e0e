"""How the CPU's cores are used: for several tiles of points at once, or else by BLAS.

There are as many cores as BLAS has threads, so OMP_NUM_THREADS or threadpoolctl limits both.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from minipinn.context import setting

THREADED_PARAMETERS = 20_000
MAX_WAIT_SECONDS = 0.2  # at a time: on Windows before Python 3.14, Ctrl-C does not end a wait

_cores: ContextVar[int | None] = ContextVar("cores", default=None)  # while BLAS is held to one


@cache  # finding the libraries takes milliseconds
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def cores() -> int:
    threads = (each["num_threads"] for each in _blas().info())
    return _cores.get() or max(threads, default=0) or _cores_by_the_environment()


def _cores_by_the_environment() -> int:
    """For a BLAS that threadpoolctl cannot see, such as Apple's Accelerate."""
    allowed = [cores_for_processes()]
    for name in ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        with suppress(KeyError, ValueError):
            allowed.append(int(os.environ[name].split(",")[0]))  # OpenMP allows a list
    return min(count for count in allowed if count > 0)


def cores_for_processes() -> int:
    """Those that this process may use: a cluster's job often has only a few of its machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def threads_for(parameters: int) -> Iterator[None]:
    """A block in which BLAS uses one thread, unless the network is large.

    Its threads slow a small network down, and badly so when the cores are shared.
    """
    limit = 1 if parameters < THREADED_PARAMETERS else None
    with setting(_cores, cores()), _blas().limit(limits=limit):
        yield


def in_waves(waves: Sequence[Sequence[Callable[[], Any]]]) -> None:
    """Make the calls of a wave side by side, and finish them all before the next wave begins."""
    with _blas().limit(limits=1), ThreadPoolExecutor(max(map(len, waves))) as pool:
        for own, *others in waves:
            started = [pool.submit(call) for call in others]
            own()
            for each in started:
                result_of(each)


def result_of(future: Future[Any]) -> Any:
    """The same as `future.result()`, but Ctrl-C can end the wait on every system."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(MAX_WAIT_SECONDS)
    return future.result()
