"""A real Dask cluster on this machine, whose workers are processes that can be killed."""

import logging
from contextlib import contextmanager

from distributed import LocalCluster


@contextmanager
def local_cluster():
    quiet = {"dashboard_address": None, "silence_logs": logging.CRITICAL, "host": "127.0.0.1"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **quiet) as cluster:
        yield cluster.scheduler_address
