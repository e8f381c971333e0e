from pathlib import Path

import numpy as np
import pytest

import minipinn as mp
from minipinn import plot
from minipinn.cli import main

Z = np.linspace(0, 1, 30)
PRESSURE = 101325 + 40 * Z
ROWS = [f"{1.7e9 + 600 * z};left;{p:.9f};{2 * z};" for z, p in zip(Z, PRESSURE, strict=True)]
TABLE = "\n".join(["Rig 4", "time (s);probe;Air pressure [Pa];yield;remarks", *ROWS])
TINY = ["--width", "2", "--depth", "1", "--quiet"]


@pytest.fixture(autouse=True)
def in_a_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plot, "save", lambda panels, path: Path(path).touch())
    Path("rig.csv").write_text(TABLE)


def test_predict_reads_the_model_and_the_same_file(capsys, monkeypatch):
    monkeypatch.setattr("minipinn.pinn.options.SSBroyden", lambda steps: mp.SSBroyden(150))
    assert main(["fit", "rig.csv", "--fields", "air pressure,yield", *TINY]) == 0
    out, err = capsys.readouterr()
    assert out.startswith("Inputs: time\nLeft out, as text: probe\n") and not err
    assert "MLP(width=2, depth=1" in out and Path("output/rig/solution.png").exists()

    assert main(["predict", "output/rig/solution.npz", "rig.csv", "--output", "new.csv"]) == 0
    table = mp.read_csv("new.csv")
    assert list(table) == ["time", "air_pressure", "yield_"]
    np.testing.assert_allclose(table["air_pressure"], PRESSURE, rtol=0, atol=0.1)
    np.testing.assert_allclose(table["yield_"], 2 * Z, atol=5e-3)


def test_the_flags_reach_fit_and_a_header_may_keep_its_unit():
    flags = ["--inputs", "yield", "--holdout", "0.5", "--seed", "3", "--max-seconds", "0"]
    assert main(["fit", "rig.csv", "--fields", "Air pressure [Pa]", *flags, *TINY]) == 0
    options = {"inputs": "yield", "holdout": 0.5, "seed": 3, "max_seconds": 0, "progress": False}
    expected = mp.fit(mp.read_csv("rig.csv"), "Air pressure", net=mp.MLP(2, 1), **options)
    assert repr(mp.load("output/rig/solution.npz")) == repr(expected)


def test_a_table_in_capitals_is_fitted_predicted_and_compared():
    Path("comsol.txt").write_text("% X   U (m)\n" + "".join(f"{z}   {z * z}\n" for z in Z))
    flags = ["--fields", "u", "--inputs", "x", "--max-seconds", "0"]
    assert main(["fit", "comsol.txt", *flags, *TINY]) == 0
    assert main(["predict", "output/comsol/solution.npz", "comsol.txt", "--output", "u.csv"]) == 0
    model = mp.load("output/comsol/solution.npz")
    np.testing.assert_array_equal(mp.read_csv("u.csv")["u"], model.predict(x=Z)["u"])
    assert model.error(mp.read_csv("comsol.txt")) == model.error({"x": Z, "u": Z * Z})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("t (s),x,Temp\n0,0,300\n1,1,310\n", "column 't' fits 'T' only in another letter case"),
        ("x,RH,T\n0,45%,300\n1,50%,310\n", "line 2, column 'RH': '45%' is a number with a unit"),
    ],
)
def test_no_column_of_numbers_is_mistaken_or_left_out(capsys, table, message):
    Path("probe.csv").write_text(table)
    assert main(["fit", "probe.csv", "--fields", "T", *TINY]) != 0
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("rig.csv", "required: --fields"),
        ("absent.csv --fields y", "absent.csv: No such file"),
        ("rig.csv --fields yeild", "Did you mean 'yield'?"),
        ("rig.csv --fields probe", "'probe' holds no numbers"),
        ("rig.csv --fields remarks", "'remarks' has no value"),
        ("rig.csv --fields yield --inputs yield", "both a field and an input"),
        ("rig.csv --fields yield --inputs remarks", "the gaps in 'remarks'"),
        ("rig.csv --fields yield --inputs ,", "another to fit it to"),
        ("rig.csv --fields yield --width 0", "width must be"),
        ("rig.csv --fields yield --holdout 20", "a share of the rows"),
        ("rig.csv --fields yield --checkpoint rig.csv", "not a minipinn file"),
        ("history.csv --fields yield --output .", "would overwrite history.csv"),
    ],
)
def test_a_mistake_takes_one_line_and_harms_no_file(capsys, argv, message):
    Path("history.csv").write_text(TABLE)
    assert main(["fit", *argv.split()]) != 0
    out, err = capsys.readouterr()
    assert message in err and err.count("\n") == 1 and not out
    assert Path("rig.csv").read_text() == Path("history.csv").read_text() == TABLE
