import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.figure import Figure
from PIL import Image

from minipinn import plot
from minipinn.plot.maps import colour_scale


def drawn(panel):
    return plot.draw([panel], Figure().add_subplot())


def test_importing_minipinn_and_its_command_leaves_matplotlib_alone():
    code = "import sys, minipinn.cli; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_shuffled_grid_becomes_cells_and_other_points_dots():
    rng = np.random.default_rng(0)
    x, y = rng.permutation(np.mgrid[:6, :8].reshape(2, -1), axis=1)[:, 1:]
    (mesh,) = drawn(plot.Map(x, y, 10.0 * x + y, "x", "y", "u")).collections
    assert isinstance(mesh, QuadMesh) and mesh.get_array().mask.sum() == 1
    assert np.ma.allequal(mesh.get_array(), 10 * np.arange(6) + np.arange(8)[:, None])

    x, y = rng.random((2, 50))
    (dots,) = drawn(plot.Map(x, y, x * y, "x", "y", "u")).collections
    assert isinstance(dots, PathCollection) and np.array_equal(dots.get_array(), x * y)


@pytest.mark.parametrize(
    "values, expected",
    [
        ([-1, 3], ("RdBu_r", -3, 3)),
        ([-1e-6, 3], ("viridis", -1e-6, 3)),
        ([290, 300, np.inf], ("viridis", 290, 300)),
        ([20, 20], ("viridis", 19, 21)),
        ([0, 0], ("RdBu_r", -1, 1)),
        ([np.nan], ("RdBu_r", -1, 1)),
    ],
)
def test_colours_diverge_only_where_the_sign_changes(values, expected):
    assert tuple(colour_scale(np.array(values, float)).values()) == expected


def test_a_long_history_is_thinned_but_keeps_its_spike():
    steps = np.arange(300_000)
    loss = np.where(steps == 123_457, 50.0, 1 / (1 + steps))
    (line,) = drawn(plot.loss_curves(steps, {"pde": loss})).lines
    x, y = line.get_data()
    assert len(x) < 5000 and (x[0], x[-1]) == (0, 299_999) and x[y.argmax()] == 123_457


def test_zero_and_negative_losses_fit_a_log_scale():
    losses = {"exact": np.zeros(3), "penalty": np.array([1.0, -2.0, -3.0])}
    ax = drawn(plot.loss_curves(np.arange(3), losses))
    assert ax.get_yscale() == "log"
    assert [line.get_label() for line in ax.lines] == ["exact (zero)", "penalty", "−penalty"]
    np.testing.assert_array_equal(ax.lines[2].get_ydata(), [np.nan, 2, 3])


@pytest.mark.parametrize("steps", [0, 3])
def test_saving_changes_no_setting_even_with_nothing_to_show(tmp_path, steps):
    before = matplotlib.rcParams.copy()
    plot.save([plot.loss_curves(np.arange(steps), {"pde": np.zeros(steps)})], tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.size == (700, 490)
    assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_wrong_axes_are_refused():
    panel = plot.Curves([], "x", "y")
    with pytest.raises(ValueError, match="holds 2 axes, but this figure needs 3"):
        plot.draw([panel] * 3, Figure().subplots(2))
    with pytest.raises(TypeError, match="must be Matplotlib axes"):
        plot.draw([panel], Figure())
