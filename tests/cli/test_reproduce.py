import json

import pytest
from PIL import Image

from minipinn import papers
from minipinn.cli import main
from minipinn.papers.runs import Shelf


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for all, so that experiments share their runs."""
    return tmp_path_factory.mktemp("reproduce")


@pytest.mark.parametrize("name", papers.EXPERIMENTS)
def test_every_experiment_runs_at_the_quick_preset(name, folder, capsys):
    assert main(["reproduce", name, "--output", str(folder)]) == 0
    out, err = capsys.readouterr()
    path = folder / f"{name.replace('/', '-')}-quick"
    record = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    assert record["verdict"] == "not tested at the paper's size" and record["verdict"] in out
    assert record["ours"] and record["criteria"] and record["seeds"] and not err
    with Image.open(path.with_suffix(".png")) as picture:
        assert picture.width >= 700


def test_a_rerun_does_only_what_is_missing(tmp_path, capsys):
    command = ["reproduce", "basis-collapse/fig7", "--output", str(tmp_path / "new" / "folder")]
    assert main(command) == 0
    assert capsys.readouterr().out.count("Running") == 4
    next(tmp_path.rglob("*.npz")).unlink()
    assert main(command) == 0
    out = capsys.readouterr().out
    assert out.count("Running") == 1 and "of which 3 are already finished" in out


def test_the_paper_preset_says_how_long_it_will_take_before_it_starts(
    tmp_path, capsys, monkeypatch
):
    def ctrl_c(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(Shelf, "finish", ctrl_c)
    assert (
        main(["reproduce", "coupled-net/table2", "--preset", "paper", "--output", str(tmp_path)])
        == 130
    )
    out, err = capsys.readouterr()
    assert "days on one CPU core" in out.splitlines()[0] and "goes on from here" in err


def test_the_list_gives_each_id_with_its_claim_and_cost(capsys):
    assert main(["reproduce", "--list"]) == 0
    out = capsys.readouterr().out
    assert [line for line in out.splitlines() if not line.startswith(" ")] == [*papers.EXPERIMENTS]
    assert out.count("cost on one core: quick") == len(papers.EXPERIMENTS)
    assert all(each.claim in " ".join(out.split()) for each in papers.EXPERIMENTS.values())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["fig2"], "coupled-net/fig2 or basis-collapse/fig2"),
        (["couplednet/fig2"], "Did you mean 'coupled-net/fig2'"),
        (["coupled-net/fig2", "--preset", "full"], "invalid choice"),
        (["coupled-net/fig2", "--output", __file__], "it is a file"),
        ([], "required"),
    ],
)
def test_a_mistake_is_one_line(arguments, words, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce", *arguments]) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line and not any(tmp_path.iterdir())
