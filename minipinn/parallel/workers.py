"""Where independent runs go: to any `Executor`, to local processes, or to a Dask cluster.

A job is a function of no arguments. It travels as cloudpickle's bytes, which can hold a lambda.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle

from minipinn.arguments import require_whole
from minipinn.backend.threads import MAX_WAIT_SECONDS, cores_for_processes
from minipinn.errors import explain

Job = Callable[[], Any]

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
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
    """Each call gets a new Python of its own, on one core.

    In a `ProcessPoolExecutor`, one process that dies takes every waiting call with it, and the
    user's script needs a `__main__` guard.
    """

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._started: list[subprocess.Popen[bytes]] = []
        self._is_closed = False

    def submit(self, f: Callable[..., Any], /, *args: Any, **options: Any) -> Future[Any]:
        return super().submit(self._in_a_process, cloudpickle.dumps((f, args, options)))

    def close(self) -> None:
        """Stop whatever is still running."""
        self._is_closed = True
        self.shutdown(wait=False, cancel_futures=True)
        for process in self._started:
            process.terminate()
        self.shutdown()

    def _in_a_process(self, call: bytes) -> Any:
        environment = os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with TemporaryDirectory() as folder:
            (file := Path(folder, "call")).write_bytes(call)
            command = [sys.executable, "-c", f"from {__name__} import serve; serve()", str(file)]
            self._started.append(process := subprocess.Popen(command, env=environment))
            if self._is_closed:  # too late for `close` to see, which would wait for the whole job
                process.terminate()
            if status := process.wait():
                raise RuntimeError(f"its process ended with status {status}; was memory short?")
            return cloudpickle.loads(file.read_bytes())


def serve() -> None:
    """A worker process: replace the call in a file by its result."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # or `solve` would hand back half a run
    file = Path(sys.argv[1])
    f, args, options = cloudpickle.loads(file.read_bytes())
    file.write_bytes(cloudpickle.dumps(f(*args, **options)))
