import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import minipinn as mp
from minipinn import plot, problems
from minipinn.cli import main

DECAY = """\
import numpy as np
import minipinn as mp
time = mp.Box(t=(0, 1))
decay = mp.Problem(time, unknowns={"step": 0.5}, definitions={"late": lambda t: 1.0 * (t > 0.5)},
    conditions={"step": mp.Condition(time, lambda u, t, step: mp.d(u, t) + step * u),
                "data": mp.Observations({"t": [0, 1], "u": [1, np.exp(-1)]})})
exact = {"u": lambda t: np.exp(-t), "step": 1}
options = {"optimizer": mp.SSBroyden(steps=5), "points": 20, "net": mp.MLP(4, 1), "scale": False}
if __name__ == "__main__":
    raise RuntimeError
"""
COMMAND = [sys.executable, "-m", "minipinn"]


@pytest.fixture(autouse=True)
def in_a_folder_with_a_problem(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(mp.__file__).parents[1]))
    Path("decay.py").write_text(DECAY)


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr(plot, "save", lambda panels, path: None)


@pytest.fixture
def saved(no_pictures, capsys):
    assert main(["solve", "decay.py", "--output", ".", "--quiet"]) == 0
    capsys.readouterr()
    return mp.load("solution.npz")


def complaint(capsys, *argv):
    assert main(argv) != 0
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_solve_reports_and_writes(capsys):
    assert main(["solve", "decay.py"]) == 0
    out, err = capsys.readouterr()
    solution = mp.load("output/decay/solution.npz")
    error = solution.error({"u": lambda t: np.exp(-t)})["u"]
    assert "100%" in out and repr(solution) in out and not err
    assert f"relative L2 error of u: {error:.2e}\n" in out
    assert sorted(out.splitlines()[-1].split(": ")[1].split(", ")) == sorted(
        os.listdir("output/decay")
    )

    history = mp.read_csv("output/decay/history.csv")
    assert list(history) == ["step", "loss.step", "loss.data", "unknown.step"]
    np.testing.assert_array_equal(history["loss.step"], solution.history["loss"]["step"])
    np.testing.assert_array_equal(history["unknown.step"], solution.history["unknowns"]["step"])
    with Image.open("output/decay/solution.png") as picture:
        assert picture.width == 1400


def test_flags_override_options(no_pictures, capsys):
    Path("seeded.py").write_text(DECAY + "options |= {'seed': 1, 'progress': True}")
    main(["solve", "seeded.py", "--quiet", "--seed", "0", "--checkpoint", "run.npz"])
    main(["solve", "decay.py", "--quiet", "--derivatives", "forward"])
    assert "%" not in capsys.readouterr().out
    first, second = mp.load("run.npz"), mp.load("output/decay/solution.npz")
    assert first.unknowns == pytest.approx(second.unknowns)


def test_built_in_problems(no_pictures, capsys):
    assert main(["solve", "--list"]) == 0
    assert (
        dict(line.split(None, 1) for line in capsys.readouterr().out.splitlines()) == problems.NAMES
    )
    assert main(["solve", "oscillator", "--max-seconds", "0", "--output", "a/b"]) == 0
    assert mp.load("a/b/solution.npz").stop_reason.startswith("out of time")


@pytest.mark.parametrize("flag, text", [("--version", "minipinn "), ("--help", "predict")])
def test_version_and_help(capsys, flag, text):
    assert main([flag]) == 0 and text in capsys.readouterr().out


@pytest.mark.parametrize(
    "argv, message",
    [
        ("", "required: COMMAND"),
        ("solve", "is required"),
        ("solve burger", "Did you mean 'burgers'?"),
        ("solve absent.py", "absent.py: No such file"),
        ("solve decay.py --max-seconds nan", "--max-seconds: needs a number"),
        ("solve decay.py --seed -1", "--seed: needs a whole number"),
        ("solve decay.py --derivatives back", "invalid choice"),
        ("solve decay.py --output decay.py/a", "cannot write to the folder"),
        ("solve decay.py --checkpoint output/decay/solution.npz", "overwrite the checkpoint"),
        ("predict decay.py points.csv", "decay.py: not a minipinn file"),
    ],
)
def test_a_mistake_takes_one_line(capsys, argv, message):
    assert message in complaint(capsys, *argv.split())
    assert not Path("output").exists()


@pytest.mark.parametrize(
    "source, message",
    [
        ("x = 1\nx = (", "own/p.py, line 2: SyntaxError"),
        ("\n\n1 / 0", "own/p.py, line 3: ZeroDivisionError"),
        ("raise SystemExit", "own/p.py, line 1: SystemExit"),
        ("import neighbour", "own/neighbour.py, line 2: NameError"),
        (DECAY.replace("step * u", "rate * u"), "own/p.py, line 5: NameError"),
        (DECAY.replace("step * u", "(u if u > 0 else step)"), "own/p.py, line 5: condition 'step'"),
        ("x = 1", "defines no Problem"),
        (DECAY + "import copy; other = copy.copy(decay)", "several problems (decay, other)"),
        (DECAY + "options = {'point': 9}", "Did you mean 'points'?"),
        (DECAY + "exact = np.exp", "exact must be a dict"),
        (DECAY + "exact = {'v': lambda t: t}", "p.py: exact: nothing is called 'v'"),
        (DECAY + "exact = {'u': lambda t: t[9, 9]}", "own/p.py, line 11: IndexError"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_fault_in_the_users_file_is_located(capsys, source, message):
    Path("own").mkdir()
    Path("own/p.py").write_text(source)
    Path("own/neighbour.py").write_text("\nmissing")
    assert message in complaint(capsys, "solve", "own/p.py")
    assert not Path("output").exists()


def test_a_files_suffix_may_be_left_off(no_pictures):
    assert main(["solve", "decay", "--quiet"]) == 0
    assert mp.load("output/decay/solution.npz").unknowns.keys() == {"step"}


def test_a_fault_in_drawing_loses_no_numbers(capsys, monkeypatch):
    monkeypatch.setattr(plot, "save", lambda panels, path: 1 / 0)
    complaint(capsys, "solve", "decay.py")
    assert sorted(os.listdir("output/decay")) == ["history.csv", "solution.npz"]


@pytest.mark.filterwarnings("default")
def test_a_loss_that_is_not_finite_fails_but_writes(no_pictures, capsys):
    Path("nan.py").write_text(DECAY.replace("step * u", "step * np.log(t - 0.5)"))
    assert main(["solve", "nan.py"]) == 1
    out, err = capsys.readouterr()
    assert err.startswith("minipinn: warning: training stopped: not finite") and "Wrote" in out
    with pytest.warns(mp.SolutionWarning, match="not finite"):
        assert mp.load("output/nan/solution.npz").status == "not finite"


def interrupted(ending):
    """Run a problem that ends this way, and press Ctrl-C once it prints a line."""
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    Path("slow.py").write_text(DECAY + listen + ending)  # a background job ignores SIGINT
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "solve", "slow.py", "--quiet"], **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGINT)
        err = process.communicate(timeout=60)[1]
    return process.returncode, err


def test_ctrl_c_in_training_writes_everything():
    ready = "lambda progress: progress.step == 2 and print('ready', flush=True)"
    status, err = interrupted(f"options |= dict(optimizer=mp.Adam(10**6), callback={ready})")
    assert status == 130 and err.startswith("minipinn: warning: '") and "is not met" in err
    assert mp.load("output/slow/solution.npz").stop_reason.startswith("interrupted")
    assert Path("output/slow/solution.png").exists()


def test_ctrl_c_in_set_up_takes_one_line():
    ending = "from time import sleep; print('ready', flush=True); sleep(30)"
    assert interrupted(ending) == (130, "minipinn: interrupted\n")


def test_predict_keeps_the_order_and_the_gaps(saved, capsys):
    Path("points.csv").write_text("note;T (s)\na;0,75\nb;\nc;0,25\n")
    assert main(["predict", "solution.npz", "points.csv", "--output", "u.csv"]) == 0
    table = mp.read_csv("u.csv")
    assert list(table) == ["t", "u", "late"]
    np.testing.assert_array_equal(table["u"], saved.predict(t=[0.75, np.nan, 0.25])["u"])
    np.testing.assert_array_equal(table["late"], [1, np.nan, 0])
    assert main(["predict", "solution.npz", "points.csv"]) == 0
    assert capsys.readouterr() == (Path("u.csv").read_text(), "")


@pytest.mark.parametrize(
    "table, output, message",
    [
        ("x\n1\n", "u.csv", "no column for t"),
        ("t,x\nnoon,1\n", "u.csv", "'t' holds no numbers"),
        ("t[0],t[1]\n1,1\n", "u.csv", "t needs one column"),
        ("t\n1\n", "./points.csv", "would overwrite points.csv"),
        ("t\n1\n", "solution.npz", "would overwrite solution.npz"),
        ("t\n1\n", "absent/u.csv", "absent/u.csv: No such file"),
    ],
)
def test_predict_refuses(saved, capsys, table, output, message):
    Path("points.csv").write_text(table)
    assert message in complaint(capsys, "predict", "solution.npz", "points.csv", "--output", output)
    assert Path("points.csv").read_text() == table and not Path("u.csv").exists()


def test_a_closed_pipe_takes_one_line():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "solve", "decay.py"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1 and b"pipe" in done.stderr
