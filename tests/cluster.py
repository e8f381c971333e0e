"""A real Dask cluster on this machine, whose workers are processes that can be killed."""

import logging

from distributed import LocalCluster


def local_cluster(workers=2):
    # The scheduler listens for HTTP even with no dashboard, and by default on one fixed port, which
    # tests that run side by side would compete for. Port 0 is any free one.
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
