"""Where independent runs go: to any `Executor`, to local processes, or to a Dask cluster."""

from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle

from minipinn.arguments import require_whole
from minipinn.backend.threads import MAX_WAIT_SECONDS, cores_for_processes
from minipinn.errors import explain
from minipinn.parallel.processes import Job, call_in_a_process

CONNECTING_SECONDS = 10
CANCELLED = (
    "it was cancelled, which with Dask means that the connection to the scheduler was lost; check "
    "that the cluster is running, and start again, which repeats no finished run"
)


def finishing(
    jobs: Mapping[Any, Job], executor: Executor
) -> Generator[tuple[Any, Any, str | None], None, None]:
    """Each job's key and result as it ends, with None; or its key, None and what went wrong."""
    parcels = {key: cloudpickle.dumps(job) for key, job in jobs.items()}
    keys = {executor.submit(_carry_out, parcel): key for key, parcel in parcels.items()}
    try:
        for future in _as_they_end(set(keys), executor):
            key = keys.pop(future)
            try:
                result, fault = cloudpickle.loads(future.result())
            except CancelledError:
                result, fault = None, CANCELLED
            except Exception as error:  # it was the worker that failed, and not the job
                result, fault = None, explain(error)
            yield key, result, fault
    finally:
        for future in keys:
            future.cancel()


def _as_they_end(pending: set[Future[Any]], executor: Executor) -> Iterator[Future[Any]]:
    """Like `as_completed`, but it wakes often, to notice Ctrl-C or the loss of a cluster."""
    ended: SimpleQueue[Future[Any]] = SimpleQueue()
    for future in pending:
        future.add_done_callback(ended.put)
    while pending:
        try:
            future = ended.get(timeout=MAX_WAIT_SECONDS)
        except Empty:
            # Dask never ends a future whose result was on its way when the scheduler went.
            if getattr(getattr(executor, "_client", None), "status", None) == "closed":
                for future in pending:
                    future.cancel()
        else:
            pending.remove(future)
            yield future


def _carry_out(parcel: bytes) -> bytes:
    try:
        return cloudpickle.dumps((cloudpickle.loads(parcel)(), None))
    except (Exception, SystemExit) as error:
        return cloudpickle.dumps((None, explain(error)))


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[Executor]:
    """The Dask cluster at an address; or else local processes, by default one for each core."""
    if scheduler is None:
        require_whole("jobs", count := cores_for_processes() if jobs is None else jobs)
        with closing(Processes(count)) as processes:
            yield processes
        return
    if jobs is not None:
        raise ValueError("give jobs or a scheduler, not both: a cluster has its own workers")
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('a scheduler needs Dask; run pip install "dask[distributed]"') from None
    try:
        client = Client(scheduler, timeout=CONNECTING_SECONDS, set_as_default=False)
    except OSError as error:
        raise OSError(
            f"no Dask scheduler answers at {scheduler} ({error}); check the address, and that "
            "the cluster is running"
        ) from None
    with client:
        yield client.get_executor(pure=False)


class Processes(ThreadPoolExecutor):
    """Each call gets a process of its own, for which one of the threads waits."""

    _is_closed = False

    def submit(self, f: Callable[..., Any], /, *args: Any, **options: Any) -> Future[Any]:
        job = partial(f, *args, **options)
        return super().submit(call_in_a_process, job, is_cancelled=lambda: self._is_closed)

    def close(self) -> None:
        """Stop whatever is still running."""
        self._is_closed = True
        self.shutdown(cancel_futures=True)
