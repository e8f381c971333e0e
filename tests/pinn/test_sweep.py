"""Sweeps give what a plain loop gives, on every kind of worker, whatever goes wrong."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import minipinn as mp
from tests.cluster import local_cluster
from tests.pinn import small

SETTINGS = {"problem": {"decay": small.decay(), "inverse": small.unknown_rate()}, "seed": range(2)}
OPTIONS = small.quick(20, progress=False)


def assert_as_in_a_loop(results):
    assert list(results) == [("decay", 0), ("decay", 1), ("inverse", 0), ("inverse", 1)]
    for (name, seed), solution in results.items():
        serial = mp.solve(SETTINGS["problem"][name], seed=seed, **OPTIONS)
        small.assert_identical(solution, serial)
        assert solution.predict(x=0.3) == serial.predict(x=0.3)


def on_threads(function, settings, folder, **options):
    with ThreadPoolExecutor(2) as executor:
        return mp.sweep(function, settings, folder, executor=executor, **options)


def test_local_processes_take_lambdas(tmp_path):
    train = lambda problem, seed: mp.solve(problem, seed=seed, **OPTIONS)
    assert_as_in_a_loop(mp.sweep(train, SETTINGS, tmp_path, jobs=2))


def test_any_executor_takes_lambdas(tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert mp.sweep(lambda x: 2 * x, {"x": [4]}, tmp_path, executor=pool) == {(4,): 8}


def test_a_cluster_survives_a_worker_killed_in_the_middle_of_a_run(tmp_path):
    marker = tmp_path / "killed"

    def die_once(progress):
        if progress.step == 10 and progress.seed == 1 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    train = lambda problem, seed: mp.solve(problem, seed=seed, callback=die_once, **OPTIONS)
    with local_cluster() as cluster:
        address = cluster.scheduler_address
        results = mp.sweep(train, SETTINGS, tmp_path / "runs", scheduler=address)
    assert marker.exists()
    assert_as_in_a_loop(results)


def test_a_failed_run_or_a_dead_process_loses_no_other_and_a_rerun_does_only_those(tmp_path):
    fragile = lambda x: os._exit(9) if x == 1 else 6 // x
    with pytest.warns(RuntimeWarning) as caught:
        assert mp.sweep(fragile, {"x": range(4)}, tmp_path, jobs=1) == {(2,): 3, (3,): 2}
    first, second = (str(each.message) for each in caught)
    assert "{'x': 0}" in first and "ZeroDivisionError" in first and "status 9" in second
    again = on_threads(lambda x: "new", {"x": range(4)}, tmp_path, keep_results=True)
    assert list(again.values()) == ["new", "new", 3, 2]


def test_plain_results_come_back_whole(tmp_path):
    result = {"errors": [1.5, np.float32(2)], "u": np.eye(2), "note": "=1+ü", "gap": (None, np.nan)}
    np.testing.assert_equal(on_threads(lambda: result, {}, tmp_path), {(): result})


def test_settings_that_look_alike_keep_their_own_files(tmp_path):
    values = ["a", "A", "a/b", "a b", "../a", 1, "1", (1, 2), None, "x" * 300, np.float64(0.5)]
    results = on_threads(lambda x: repr(x), {"x": values}, tmp_path / "runs")
    assert len(set(results.values())) == len(values)
    assert len({file.name.lower() for file in tmp_path.rglob("*.npz")}) == len(values)
    assert [file.name for file in tmp_path.iterdir()] == ["runs"]


def test_the_order_of_the_settings_does_not_decide_the_file(tmp_path):
    on_threads(lambda a, b: a - b, {"a": [5], "b": [3]}, tmp_path)
    assert on_threads(lambda a, b: a - b, {"b": [3], "a": [5]}, tmp_path) == {(3, 5): 2}
    assert len(list(tmp_path.iterdir())) == 1


def test_an_earlier_solution_and_a_primitive_of_ones_own_travel(tmp_path):
    cube = mp.elementwise(lambda x: x**3, slope=lambda x, y: 3 * x * x, name="cube")
    problem = small.only(lambda u, x: cube(u) - 1 - x)
    earlier = mp.solve(problem, **OPTIONS)
    train = lambda: mp.solve(problem, start=earlier, **OPTIONS)
    (solution,) = on_threads(train, {}, tmp_path, primitives=[cube]).values()
    small.assert_identical(solution, train())


@pytest.mark.parametrize("result", [object(), np.array(["a"]), 1j, {"a": [{1, 2}]}])
def test_a_result_that_cannot_be_kept_fails_its_run(result, tmp_path):
    with pytest.warns(RuntimeWarning, match="return one solution, or else only numbers"):
        assert on_threads(lambda: result, {}, tmp_path) == {}


@pytest.mark.parametrize(
    ("settings", "options", "words"),
    [
        ({"net": [small.TINY]}, {}, "in a dict"),
        ({"name": "heat"}, {}, "needs a list"),
        ({"seed": 3}, {}, r"such as \[3\]"),
        ([{"seed": 3}], {}, "settings such as"),
        ({"a": range(400), "b": range(400)}, {}, "160,000 is over"),
        ({}, {"jobs": 0}, "jobs must be"),
        ({}, {"jobs": 2, "scheduler": "address"}, "not both"),
    ],
)
def test_a_mistake_is_refused_before_any_run(settings, options, words, tmp_path):
    with pytest.raises((TypeError, ValueError), match=words):
        mp.sweep(print, settings, tmp_path, **options)


def test_without_dask_a_scheduler_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match="pip install"):
        mp.sweep(print, {}, tmp_path, scheduler="address")


SCRIPT = """
import os, pathlib, signal, time, minipinn as mp
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
def run(x):
    if x:
        pathlib.Path("started").write_text(str(os.getpid()))
        time.sleep(600)
mp.sweep(run, {"x": range(4)}, "runs", jobs=1)
"""


@pytest.mark.skipif(os.name == "nt", reason="it sends a POSIX signal")
def test_ctrl_c_stops_the_workers_and_keeps_what_had_finished(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT, encoding="utf-8")
    environment = os.environ | {"PYTHONPATH": str(Path(mp.__file__).parent.parent)}
    command = [sys.executable, "script.py"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE) as script:
        while script.poll() is None and not (
            (file := tmp_path / "started").exists() and file.read_text()
        ):
            time.sleep(0.05)
        script.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in script.communicate(timeout=60)[1]
    with pytest.raises(ProcessLookupError):
        os.kill(int(file.read_text()), 0)
    assert len(list((tmp_path / "runs").iterdir())) == 1


def test_a_stored_sweep_of_version_1_is_found_and_read():
    folder = Path(__file__).parent / "samples" / "sweep-1"
    results = on_threads(lambda **_: 1 / 0, {"depth": [2], "name": ["heat"]}, folder)
    np.testing.assert_equal(results, {(2, "heat"): {"error": 0.25, "u": np.arange(3.0)}})
