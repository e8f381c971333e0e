"""A checkpointing run, killed at any moment, resumes to the same result.

For a long run: `python -m tests.pinn.test_kills 50`.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

import minipinn as mp
from tests.pinn.small import TINY, assert_identical, decay, heat, unknown_rate

STAGES = [mp.Adam(30), mp.LevenbergMarquardt(15), mp.SSBroyden(80)]
SMALL = {"net": TINY, "points": 64, "redraw": mp.Redraw(20), "progress": False}
RUNS = {
    "defaults": lambda **file: [mp.solve(decay(), net=TINY, progress=False, **file)],
    "inverse": lambda **file: [mp.solve(unknown_rate(), optimizer=STAGES, **SMALL, **file)],
    "weighted": lambda **file: [
        mp.solve(heat(), optimizer=STAGES, weighting=[mp.Causal(), mp.NTK(25)], **SMALL, **file)
    ],
    "seeds": lambda **file: mp.solve_many(decay(), range(3), optimizer=STAGES, **SMALL, **file),
}
# It spends half of its time on saving, so that kills fall there too.
VICTIM = """
import sys, minipinn.pinn.io.checkpoint as checkpoint
from tests.pinn.test_kills import RUNS
checkpoint.SECONDS_BETWEEN_SAVES, checkpoint.MAX_SAVING_SHARE = 0, 1
print(flush=True)
RUNS[sys.argv[1]](checkpoint=sys.argv[2])
"""


def kill(name, folder, wait):
    """Start the run, and kill it when `wait(process)` returns. True if it was still going."""
    command = [sys.executable, "-c", VICTIM, name, folder / "run.npz"]
    with subprocess.Popen(
        command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        wait(process)
        was_going = process.poll() is None
        process.kill()
    return was_going


def assert_resumes(name, folder, unbroken):
    for resumed, expected in zip(RUNS[name](checkpoint=folder / "run.npz"), unbroken, strict=True):
        assert_identical(resumed, expected)
        assert resumed.stop_reason == expected.stop_reason
    assert [file for file in folder.iterdir() if file.suffix != ".npz"] == []


@pytest.mark.parametrize("name", ["inverse", "seeds"])
def test_a_killed_run_resumes_to_the_same_result(tmp_path, name):
    def until_some_steps_are_saved(process):
        saved = lambda: [len(mp.load(file).history["step"]) for file in tmp_path.glob("run*.npz")]
        while process.poll() is None and not any(saved()):
            time.sleep(0.01)

    kill(name, tmp_path, until_some_steps_are_saved)
    assert_resumes(name, tmp_path, RUNS[name]())


def test_a_seed_that_a_kill_left_behind_the_others_catches_up_exactly(tmp_path):
    options = SMALL | {"optimizer": mp.Adam(20), "checkpoint": tmp_path / "run.npz"}
    mp.solve_many(decay(), range(3), **options)
    (tmp_path / "run-2.npz").unlink()
    assert_resumes("seeds", tmp_path, RUNS["seeds"]())


def test_what_a_kill_during_saving_leaves_is_cleared_away(tmp_path):
    dying = VICTIM.replace("print(flush=True)", "import os; os.fsync = lambda _: os._exit(9)")
    command = [sys.executable, "-c", dying, "inverse", tmp_path / "run.npz"]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == 9
    assert sorted(file.suffix for file in tmp_path.iterdir()) == [".lock", ".part"]
    assert_resumes("inverse", tmp_path, RUNS["inverse"]())


if __name__ == "__main__":
    rng, names, unbroken, seconds = np.random.default_rng(0), list(RUNS), {}, {}
    for name in names:
        unbroken[name] = RUNS[name]()
        with TemporaryDirectory() as folder:

            def to_the_end(process, name=name):
                began = time.monotonic()
                process.wait()
                seconds[name] = time.monotonic() - began

            kill(name, Path(folder), to_the_end)
    kills = 0
    while kills < int(sys.argv[1]):
        name = names[kills % len(names)]
        moment = rng.uniform(0, seconds[name])
        with TemporaryDirectory() as folder:
            if kill(name, Path(folder), lambda _, moment=moment: time.sleep(moment)):
                kills += 1
                left = {
                    file.name: len(mp.load(file).history["step"]) if file.suffix == ".npz" else None
                    for file in sorted(Path(folder).iterdir())
                }
                assert_resumes(name, Path(folder), unbroken[name])
                print(f"{kills}: {name}, killed at {moment:.2f} s with steps {left}", flush=True)
