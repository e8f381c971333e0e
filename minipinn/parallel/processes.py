"""One call in a new Python of its own, on one core, so that a crash or a runaway costs only itself.

With `multiprocessing`, the user's script would need a `__main__` guard, and in its pools one
process that dies takes every waiting call with it.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

import cloudpickle

Job = Callable[[], Any]  # it travels as cloudpickle's bytes, which can hold a lambda

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
POLLING_SECONDS = 0.02


def call_in_a_process(
    job: Job,
    prepare: Job = lambda: None,
    seconds: float = float("inf"),
    is_cancelled: Callable[[], bool] = lambda: False,
) -> Any:
    """What `job()` returns there. The time for Python and `prepare()` does not count in `seconds`.

    A job that overruns raises TimeoutError, and one whose process ends raises ChildProcessError.
    If it never began, that is a plain OSError.

    >>> call_in_a_process(os.getpid) != os.getpid()
    True
    """
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        call, result = Path(folder, "call"), Path(folder, "result")
        call.write_bytes(cloudpickle.dumps((prepare, job)))
        command = [sys.executable, "-c", f"from {__name__} import serve; serve()", folder]
        process, prepared_at = subprocess.Popen(command, env=environment), monotonic()
        try:
            while process.poll() is None and not is_cancelled():
                prepared_at = monotonic() if call.exists() else prepared_at
                if monotonic() > prepared_at + seconds:
                    if result.exists():  # only a thread that the job started is still running
                        break
                    raise TimeoutError(f"it was still running after {seconds:g} s")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLLING_SECONDS)
        finally:
            with suppress(OSError, AttributeError):  # its own processes too, if it leads a group
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            status = process.wait()
        if call.exists():
            raise OSError(f"its process ended with status {status}, before it could start")
        if not result.exists():
            raise ChildProcessError(f"its process ended with status {status}; was memory short?")
        return cloudpickle.loads(result.read_bytes())


def serve() -> None:
    """The other end. It removes the call to say that it is prepared, and then writes the result."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # or `solve` would hand back half a run
    call = Path(sys.argv[1], "call")
    prepare, job = cloudpickle.loads(call.read_bytes())
    prepare()
    call.unlink()
    (draft := call.with_name("draft")).write_bytes(cloudpickle.dumps(job()))
    draft.rename(call.with_name("result"))
