"""Workers can always be stopped, and a lost cluster is explained."""

import socket
import threading
import time
from concurrent.futures import Executor, Future
from types import SimpleNamespace

import pytest

import minipinn as mp
from minipinn.parallel import workers
from tests.cluster import local_cluster

LOST = r"connection to the scheduler was lost; check that the cluster is running.*again"


def test_a_lost_scheduler_is_named_and_the_finished_runs_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECTING_SECONDS", 2)  # it tries to reconnect for so long
    with local_cluster(workers=1) as cluster:
        finishing = workers.finishing

        def losing_the_scheduler(jobs, executor):
            for ending in finishing(jobs, executor):
                yield ending
                cluster.close()

        monkeypatch.setattr("minipinn.parallel.cache.finishing", losing_the_scheduler)
        begun = tmp_path / "begun"

        def only_the_first_ends(x):
            if begun.exists():
                threading.Event().wait(60)
            begun.touch()

        with pytest.warns(RuntimeWarning, match=LOST):
            address = cluster.scheduler_address
            kept = mp.sweep(only_the_first_ends, {"x": range(2)}, tmp_path, scheduler=address)
    assert len(kept) == len(list(tmp_path.glob("*.npz"))) == 1


def test_a_result_lost_with_its_scheduler_is_not_awaited_for_ever():
    """Dask leaves a future pending if the scheduler goes while its result is being fetched."""

    class Abandoned(Executor):
        _client = SimpleNamespace(status="closed")

        def submit(self, *call):
            return Future()

    ((key, result, fault),) = workers.finishing({"run": int}, Abandoned())
    assert (key, result) == ("run", None)
    assert "scheduler was lost" in fault


def test_a_scheduler_that_never_answers_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECTING_SECONDS", 0.2)
    with socket.socket() as unanswering:
        unanswering.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswering.getsockname()[1]}"
        with pytest.raises(OSError, match=f"no Dask scheduler answers at {address}.*; check"):
            mp.sweep(int, {}, tmp_path, scheduler=address)


def test_closing_the_pool_stops_a_process_that_has_only_just_started():
    processes = workers.Processes(1)
    future = processes.submit(time.sleep, 600)
    while not future.running():
        time.sleep(0.001)
    processes.close()
    with pytest.raises(OSError, match="its process ended"):
        future.result()
