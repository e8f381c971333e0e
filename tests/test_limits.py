"""Past each limit of the book's table, the refusal comes before the work, and names a way out."""

import itertools
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import minipinn as mp
from minipinn import diagnostics
from minipinn.engine import graph
from minipinn.regions.quadrature import quadrature
from minipinn.storage import archive
from tests.pinn.small import brief, decay, only

PAGE = Path(__file__).parents[1] / "book" / "reference" / "limits.md"
X = np.linspace(0, 1, 20_001)
CUBE = mp.Box(x=(0, 1), y=(0, 1), z=(0, 1))
TABLE = mp.Points(x=X[:4000])


def integrated(nodes):
    return only(lambda u: mp.integral(lambda s: s, 0, 1, nodes) - u).check(u=0.5)


REFUSALS = {
    "SSBroyden": (lambda: mp.SSBroyden().init(np.zeros(10_001)), "LBFGS"),
    "LevenbergMarquardt": (
        lambda: mp.solve(decay(), optimizer=mp.LevenbergMarquardt(), points=10**6),
        "LBFGS",
    ),
    "tangent_kernel": (lambda: diagnostics.tangent_kernel(np.multiply, 1.0, X), "subset"),
    "`d`": (lambda: mp.jit(lambda x: mp.d(np.sin(x), x, 9))(X), "a field of its own"),
    "condition": (lambda: mp.solve(decay(), points=10**9), "Redraw"),
    "integral": (lambda: integrated(10**5), "split the range"),
    "Parts": (lambda: only(lambda u, x: mp.d(np.floor(30 * x) * mp.d(u, x), x)), "thin layers"),
    "traced matrix": (lambda: mp.jit(np.linalg.det)(np.eye(5)), "give its inverse fields"),
    "Points of an integral": (lambda: quadrature(CUBE, 200), "fewer nodes"),
    "dimension of a region": (lambda: quadrature(CUBE * mp.Box(t=(0, 1)), 2), "mean over a sample"),
    "Causal": (lambda: mp.Causal(chunks=10**8), "32 is usual"),
    "Polygon": (lambda: mp.Polygon(x=np.cos(X), y=np.sin(X)), "thin them out"),
    "where": (lambda: (TABLE * mp.Points(t=X)).where(lambda x, t: x < t), "each factor"),
    "solve_many": (lambda: mp.solve_many(decay(), itertools.count()), "sweep"),
    "sweep": (lambda: mp.sweep(abs, {"a": range(1000), "b": range(1000)}, "unmade"), "split"),
}


def stated_limit(name):
    """The second cell of the first row that has this name in its first cell."""
    rows = (line.split("|") for line in PAGE.read_text(encoding="utf-8").splitlines())
    limit = next(row[2].strip() for row in rows if len(row) > 2 and name in row[1])
    return f"{2**31:,}" if limit == "2 GiB" else limit


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_states_the_books_limit_and_the_way_out(name):
    attempt, way_out = REFUSALS[name]
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"over the limit of {stated_limit(name)};.*{way_out}"):
            attempt()
        assert tracemalloc.get_traced_memory()[1] < 2e7
    finally:
        tracemalloc.stop()


def test_files_past_their_limits_are_refused_unread_and_unwritten(tmp_path):
    with open(path := tmp_path / "large", "wb") as file:
        file.truncate(500_000_001)
    with pytest.raises(ValueError, match=f"limit of {stated_limit('data file')}; keep fewer rows"):
        mp.read_csv(path)
    path.unlink()
    with pytest.raises(ValueError, match=f"{stated_limit('saved file')}.*; use a smaller network"):
        archive.write(path, {"matrix": np.broadcast_to(0.0, (20_000, 20_000))})
    assert not path.exists()


def test_a_table_saved_on_its_side_is_refused_by_the_length_of_its_lines(tmp_path):
    np.savetxt(path := tmp_path / "rows.csv", np.ones((2, 50_000)), header="t u")
    limit = stated_limit("one line of a table")
    with pytest.raises(ValueError, match=f"line 2: 1,249,999 .*{limit}; give each variable a col"):
        mp.read_csv(path)


def test_a_limit_itself_is_allowed():
    eighth = mp.jit(lambda x: mp.d(np.sin(x), x, 8))(X[:5])
    np.testing.assert_allclose(eighth, np.sin(X[:5]))
    assert integrated(1000)["c"] < 1e-13


def endless(x):
    return np.stack([np.sin(x + n) for n in itertools.count()])


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: mp.jit(endless)(1.0),
        lambda: mp.grad(endless)(1.0),
        lambda: mp.vmap(endless)(X),
        lambda: mp.solve(only(lambda u: endless(u))),
    ],
)
def test_a_runaway_loop_is_stopped(attempt, monkeypatch):
    assert stated_limit("graph") == f"{graph.MAX_NODES:,}"
    monkeypatch.setattr(graph, "MAX_NODES", 5000)
    with pytest.raises(ValueError, match=re.escape("over the limit of 5,000; replace a Python")):
        attempt()


def test_graphs_do_not_count_against_one_another(monkeypatch):
    monkeypatch.setattr(graph, "MAX_NODES", 5000)
    first = graph.placeholder((), float).serial
    kept = [mp.solve(decay(), **brief(1)) for _ in range(10)]
    assert graph.placeholder((), float).serial - first > 5000
    assert np.isfinite(kept[0].predict(x=0.5)["u"])
