import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.axes import Axes
from threadpoolctl import threadpool_limits

import minipinn as mp
from minipinn import Condition, d

matplotlib.use("Agg")
HOLE = mp.Ball(0.3, x=0, y=0)
PLATE = mp.Box(x=(-1, 1), y=(-1, 1)) - HOLE
X, Y = np.random.default_rng(0).random((2, 40))


@pytest.fixture(autouse=True)
def tidy():
    with threadpool_limits(1):
        yield
    pyplot.close("all")


def trained(problem):
    net, optimizer = mp.MLP(width=4, depth=1), mp.Adam(steps=3)
    return mp.solve(problem, net=net, optimizer=optimizer, points=200, scale=False, progress=False)


def anything_on(domain):
    return trained(mp.Problem(domain, conditions={"fit": Condition(domain, lambda u: u - 1)}))


def cells(ax):
    """The centres of a map's cells, and their values."""
    corners = ax.collections[0].get_coordinates()
    centres = np.asarray(corners[1:, 1:] + corners[:-1, :-1]) / 2
    return centres[..., 0], centres[..., 1], ax.collections[0].get_array()


def titles(axes):
    return [ax.get_title() for ax in np.ravel(axes)]


def labelled(ax, label):
    return [line.get_data() for line in ax.lines if line.get_label() == label]


@pytest.fixture(scope="module")
def ode():
    time = mp.Box(t=(0, 2))
    conditions = {
        "ode": Condition(time, lambda a, b, t, k, c: (d(a, t) + k * a, d(b, t) - np.sum(c) * a)),
        "start": Condition(time.face(t=0), lambda a: a - 1),
        "data": mp.Observations({"t": [0.5, 1, 1.5], "a": [0.6, np.nan, 0.2]}),
    }
    return trained(mp.Problem(time, ["a", "b"], conditions, unknowns={"k": 0.5, "c": [1, 2]}))


@pytest.fixture(scope="module")
def rod():
    rod = mp.Box(x=(0, 1), t=(0, 2))
    conditions = {
        "pde": Condition(rod, lambda T, k, x, t: d(T, t) - k * d(T, x, 2)),
        "half": Condition(mp.Box(x=(0, 0.5), t=(0, 2)), lambda T: T),
        "data": mp.Observations({"x": [0.2, 0.7], "t": [1, 2], "T": [3, 4]}),
    }
    definitions = {
        "flux": lambda T, x: d(T, x),
        "T": lambda v, x, t: x + t * v,
        "source": lambda x: x * x,
        "pair": lambda v: np.stack([v, v], axis=1),
    }
    return trained(
        mp.Problem(rod, {"v": ["x", "t"], "k": ["x"]}, conditions, definitions=definitions)
    )


@pytest.fixture(scope="module")
def plate():
    conditions = {
        "pde": Condition(PLATE, lambda u, x, y: d(u, x, 2) + d(u, y, 2)),
        "edge": Condition(PLATE.boundary("x", "y"), lambda u, x: u - x),
        "rim": Condition(PLATE.boundary(HOLE), lambda u, normal: d(u, normal)),
    }
    return trained(mp.Problem(PLATE, conditions=conditions))


def test_each_field_of_an_ode_has_a_panel_with_its_data(ode):
    a, b = ode.plot(exact={"a": lambda t: np.exp(-t)})
    t, values = b.lines[0].get_data()
    np.testing.assert_allclose(values, ode.predict(t=t)["b"])
    assert (t[0], t[-1], b.get_xlabel(), b.get_ylabel()) == (0, 2, "t", "b")
    np.testing.assert_allclose(labelled(a, "exact"), [[t, np.exp(-t)]])
    np.testing.assert_allclose(labelled(a, "measured"), [[[0.5, 1.5], [0.6, 0.2]]])


def test_given_axes_are_drawn_on_and_returned(ode):
    _, axes = pyplot.subplots(3)
    assert ode.plot(ax=axes[0]) is axes[0]
    assert list(ode.plot(ax=axes[1:])) == list(axes[1:])
    assert titles(axes) == ["a", "a", "b"] and len(pyplot.get_fignums()) == 1
    assert isinstance(ode.plot(name="b"), Axes)


def test_histories(ode):
    ax = ode.plot("losses")
    np.testing.assert_array_equal(labelled(ax, "start")[0][1], ode.history["loss"]["start"])
    k, c = ode.plot("unknowns", exact={"k": 1.25})
    np.testing.assert_array_equal(labelled(k, "k")[0][1], ode.history["unknowns"]["k"])
    np.testing.assert_array_equal(labelled(k, "exact")[0][1], [1.25, 1.25])
    np.testing.assert_array_equal(labelled(c, "c[1]")[0][1], ode.history["unknowns"]["c"][:, 1])


def test_a_system_has_a_residual_for_each_equation(ode):
    axes = ode.plot("residual")
    assert titles(axes) == ["Residual of ode[0]", "Residual of ode[1]"]
    t, values = axes[1].lines[0].get_data()
    np.testing.assert_allclose(values, ode.evaluate("ode", t=t)[1])
    assert ode.plot("residual", "start").lines[0].get_xdata().tolist() == [0]


def test_a_hard_constraint_comes_first_and_a_field_of_x_alone_is_a_curve(rod):
    axes = rod.plot()
    assert titles(axes) == ["T", "v", "k", "flux"]
    t, x, values = cells(axes[0])
    np.testing.assert_allclose(values, rod.predict(x=x.clip(0, 1), t=t.clip(0, 2))["T"], atol=1e-12)
    assert axes[0].get_aspect() == "auto" and axes[2].get_xlabel() == "x"
    assert axes[0].collections[1].get_offsets().tolist() == [[1, 0.2], [2, 0.7]]


def test_a_curve_shows_only_the_measurements_on_it(rod):
    ax = rod.plot(name="T", at={"t": 1})
    assert ax.get_title() == "T at t = 1"
    np.testing.assert_array_equal(labelled(ax, "measured"), [[[0.2], [3]]])


def test_slices_and_errors_follow_a_reference_grid(rod):
    x, t = np.linspace(0, 1, 60)[:, None], np.linspace(0, 2, 8)
    exact = {"x": x, "t": t, "T": x * t}
    ax = rod.plot("slices", "T", exact=exact)
    along, values = ax.lines[1].get_data()
    np.testing.assert_allclose(values, rod.predict(x=along, t=t[2])["T"])
    np.testing.assert_allclose(labelled(ax, "exact")[1][1], x[:, 0] * t[2])
    errors = cells(rod.plot("error", exact=exact))[2]
    np.testing.assert_allclose(errors, rod.predict(x=x, t=t)["T"] - x * t, atol=1e-12)


def test_a_condition_on_a_part_is_drawn_only_there(rod, plate):
    assert titles(rod.plot("residual")) == titles(plate.plot("residual")) == ["Residual of pde"]
    assert rod.plot("residual", "half").collections[0].get_offsets()[:, 1].max() <= 0.5
    x, y = plate.plot("residual", "edge").collections[0].get_offsets().T
    assert PLATE.boundary("x", "y").contains({"x": np.array(x), "y": np.array(y)}).all()
    dots = plate.plot("residual", "rim").collections[0]
    x, y = np.array(dots.get_offsets()).T
    inward = {"normal.x": -x / 0.3, "normal.y": -y / 0.3}
    np.testing.assert_allclose(dots.get_array(), plate.evaluate("rim", x=x, y=y, **inward))


def test_the_hole_is_masked_after_loading_too(plate, tmp_path):
    plate.save(tmp_path / "plate.npz")
    ax = mp.load(tmp_path / "plate.npz").plot()
    x, y, values = cells(ax)
    np.testing.assert_array_equal(values.mask, np.hypot(x, y) < 0.3 - 1e-9)
    assert ax.get_aspect() == 1


def test_scattered_references_are_dots_and_those_outside_are_left_out(plate):
    dots = plate.plot("error", exact={"x": X, "y": Y, "u": X * Y}).collections[0]
    x, y = np.ma.compress_rows(np.ma.array(dots.get_offsets())).T
    assert len(x) == np.sum(np.hypot(X, Y) > 0.3) < len(X)
    np.testing.assert_allclose(dots.get_array().compressed(), plate.predict(x=x, y=y)["u"] - x * y)
    assert dots.norm.vmin == -dots.norm.vmax


def test_points(plate):
    x, y = plate.plot("points", "rim").lines[0].get_data()
    np.testing.assert_allclose(np.hypot(x, y), 0.3)
    assert len(plate.plot("points").lines) == 3


def test_maps_at_several_times_share_their_colours():
    solution = anything_on(PLATE * mp.Box(t=(0, 4)))
    axes = solution.plot()
    assert titles(axes) == ["u at t = 0", "u at t = 2", "u at t = 4"]
    assert len({ax.collections[0].get_clim() for ax in axes}) == 1
    assert solution.plot(ax=pyplot.subplots()[1]).get_title() == "u at t = 4"


@pytest.mark.parametrize(
    "domain, at, title",
    [
        (mp.Ball(1, x=0, y=0, z=0), None, "u at z = -0.5"),
        (mp.Ball(1, x=0, y=0, z=0), {"x": 0.5}, "u at x = 0.5"),
        (mp.Gaussian(x=(np.zeros(100), 1)), None, "u, cut at other x[i] = 0"),
        (mp.Box(x=(np.zeros(3), 1)), {"x[0]": 0.25}, "u, cut at x[0] = 0.25"),
        (mp.Box(x=(0, 1), t=0.5), None, "u at t = 0.5"),
        (mp.Points(x=X, y=Y, z=X * Y), None, "u at all z"),
        (mp.Points(x=X, y=Y) * mp.Box(t=(0, 1)), None, "u at t = 0"),
        (mp.Points(k=[1, 2]) * mp.Box(t=(0, 1)), {"k": 2}, "u at k = 2"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_every_domain_has_figures_that_say_what_is_held(domain, at, title):
    solution, ax = anything_on(domain), lambda: pyplot.subplots()[1]
    assert titles(solution.plot(at=at))[0] == title
    for kind in ("slices", "error", "residual"):
        assert solution.plot(kind, exact={"u": 1}, at=at, ax=ax()).has_data()


def test_an_animation_runs_through_time_on_steady_axes(rod):
    _, ax = pyplot.subplots()
    animation = rod.animate(ax=ax)
    ax.figure.canvas.draw()
    frames, limits = list(animation.new_frame_seq()), ax.get_ylim()
    animation._func(frames[-1])
    x, values = ax.lines[0].get_data()
    np.testing.assert_allclose(values, rod.predict(x=x, t=2)["T"])
    assert (ax.get_title(), ax.get_ylim()) == ("T at t = 2", limits)
    assert limits[0] <= values.min() and limits[1] >= 4  # 4 is the last measurement


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda s: s.plot("loss"), "Did you mean 'losses'"),
        (lambda s: s.plot(name="flx"), "Did you mean 'flux'"),
        (lambda s: s.plot("residual", "pd"), "Did you mean 'pde'"),
        (lambda s: s.plot(name="pair"), "is a vector"),
        (lambda s: s.plot("error"), "needs exact values"),
        (lambda s: s.plot("unknowns"), "no unknowns"),
        (lambda s: s.plot(at={"X": 1}), "Did you mean 'x'"),
        (lambda s: s.plot(at={"t": 9}), "no points to draw"),
        (lambda s: s.plot(at={"x": 1, "t": 1}), "no coordinate is left"),
        (lambda s: s.plot("losses", at={"t": 1}), "does not apply"),
        (lambda s: s.animate(over="z"), "not a free coordinate"),
    ],
)
def test_mistakes_are_named(rod, call, message):
    with pytest.raises(ValueError, match=message):
        call(rod)
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("condition", "order"), [(lambda T, k: k * T - 1, ["T", "k"]), (lambda k: k - 1, ["k", "T"])]
)
def test_a_field_that_the_conditions_speak_of_comes_before_what_is_made_of_it(condition, order):
    line = mp.Box(x=(0, 1))
    conditions, law = {"c": Condition(line, condition)}, {"k": lambda T: 1 + T}
    solution = trained(mp.Problem(line, ["T"], conditions, definitions=law))
    axes = solution.plot()
    assert titles(axes) == order and axes.figure is axes[1].figure
    assert titles(solution.plot("k")) == ["k"]


def test_a_day_in_seconds_is_written_without_an_exponent():
    ax = anything_on(mp.Box(x=(0, 1), t=(0, 86_400))).plot("slices")
    assert ax.lines[-1].get_label() == "t = 86,400"


@pytest.mark.parametrize("kind", ["losses", "residual", "points"])
def test_two_dollar_signs_in_a_name_are_drawn_as_they_are(kind):
    line, name = mp.Box(x=(0, 1)), r"from $5 to \nosuch_$"
    axes = trained(mp.Problem(line, conditions={name: Condition(line, lambda u: u - 1)})).plot(kind)
    figure = np.ravel(axes)[0].figure
    figure.canvas.draw()
    texts = [each.get_text() for each in figure.findobj(matplotlib.text.Text)]
    assert any(name in text.replace(r"\$", "$") for text in texts)
