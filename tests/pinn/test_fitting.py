"""`fit`, and the options that came with it, against the functions behind the data."""

from pathlib import Path

import numpy as np
import pytest

import minipinn as mp
from minipinn.figures.panels import Figures
from minipinn.tables import as_name, match_columns
from tests.pinn.small import LINE, ROD, assert_identical, decay, unknown_rate

Z = np.linspace(0, 1, 40)
WAVE = {"x": Z, "y": np.sin(3 * Z)}
NET = mp.MLP(6, 1)


def fit(columns, fields="y", penalty=None, steps=80, **options):
    defaults = {"net": NET, "optimizer": mp.SSBroyden(steps), "progress": False}
    return mp.fit(columns, fields, penalty, **defaults | options)


def inputs_of(model):
    return list(model._domain.coordinates)


@pytest.mark.parametrize(
    ("start", "span", "level", "size"),
    [(0, 1e-9, 0, 1e-9), (280, 80, 101325, 1), (1.7e9, 60, -5e12, 1e12)],
    ids=["nano", "pascals", "timestamps"],
)
def test_raw_units(start, span, level, size):
    model = fit({"x": start + span * Z, "y": level + size * np.sin(3 * Z)})
    between = np.linspace(0.01, 0.99, 17)
    predicted = (model.predict(x=start + span * between)["y"] - level) / size
    np.testing.assert_allclose(predicted, np.sin(3 * between), atol=5e-3)
    assert not model.warnings


def test_several_inputs_and_fields_with_gaps():
    def table(seed):
        a, b, c = np.random.default_rng(seed).uniform(0.1 * seed, 1 - 0.1 * seed, (3, 120))
        return {"a": 1e6 * a, "v": np.column_stack([b, c]), "p": a * b + c, "q": 1e-6 * (a - c)}

    data = table(0)
    data["p"][::3] = data["q"][1::3] = data["a"][5] = data["v"][7, 1] = np.nan
    model = fit(data, ["p", "q"], steps=120)
    assert max(model.error(table(1)).values()) < 1e-2


@pytest.mark.parametrize(("other", "inputs"), [(5.0, ["x", "c"]), (np.nan, ["x"])])
def test_a_constant_or_empty_column_does_no_harm(other, inputs):
    data = WAVE | {"c": np.full(40, other)}
    model = fit(data)
    assert inputs_of(model) == inputs and model.error(data)["y"] < 5e-3


def test_a_constant_field():
    assert fit(WAVE | {"y": 7 + 0 * Z}).predict(x=0.3)["y"] == pytest.approx(7)


def test_a_column_of_mostly_gaps_draws_a_warning():
    with pytest.warns(UserWarning, match="only 4 of 40 rows") as caught:
        fit(WAVE | {"rare": np.where(Z < 0.1, Z, np.nan)}, steps=0)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_few_rows_are_all_used(rows):
    data = {"x": np.arange(rows), "y": [[1 + k * k] for k in range(rows)]}  # y is (N, 1)
    np.testing.assert_allclose(fit(data).predict(x=data["x"])["y"], np.ravel(data["y"]), 1e-4)


def test_headers_become_names():
    data = {"flow rate": Z, "lambda": Z**2, "\N{MICRO SIGN}": -Z, 7: Z, "Yield": Z, "note": "text"}
    model = fit(data, "yield", lambda yield_: yield_.mean(), 0, inputs=["FLOW_RATE", "lambda", "μ"])
    assert list(model.predict(FLOW_RATE=0.5, lambda_=0.25, μ=-0.5)) == ["yield_"]
    del data["note"]
    assert inputs_of(fit(data, "Yield", steps=0)) == ["flow_rate", "lambda_", "μ", "_7"]


@pytest.mark.parametrize(
    "header", ["", "2nd", "a-b", "class", "normal", "m²", "\N{MICRO SIGN}", "ﬁt"]
)
def test_a_function_can_ask_for_any_header_by_its_name(header):
    name = as_name(header)
    assert eval(f"lambda {name}: 1")(**{name: 0}) and name != "normal"
    assert match_columns([header, "other"], [name]) == {name: header}


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ([Z, Z], {}, "a dict of columns"),
        (WAVE, {"fields": "yy"}, "no column 'yy'. Did you mean 'y'"),
        (WAVE, {"fields": ["x", "y"]}, "another to fit it to"),
        (WAVE, {"inputs": ["x", "Y"]}, "'y' is both"),
        (WAVE | {"a b": Z, "a-b": Z}, {}, "both be called 'a_b'"),
        (WAVE | {"a b": Z, "a-b": Z}, {"inputs": ["a b", "a-b"]}, "both be called 'a_b'"),
        (WAVE | {"note": ["a"] * 40}, {}, "'note' must be real numbers.*`inputs`"),
        (WAVE | {"day": np.arange(40).astype("datetime64[D]")}, {}, "'day' must be real"),
        ({"x": [], "y": []}, {}, "'x' has no rows"),
        ({"x": Z, "y": Z[:3]}, {}, "different lengths"),
        ({"x": Z * np.nan, "y": Z}, {}, "the gaps in 'x' leave none"),
        ({"x": Z, "y": Z * np.nan}, {}, "'y' has no value"),
        ({"x": Z + np.inf, "y": Z}, {}, "'x' holds infinity"),
        ({"x": Z, "y": np.ones((40, 2))}, {}, "several components"),
        (WAVE, {"holdout": 10}, "a share of the rows"),
        (WAVE, {"holdout": -0.1}, "holdout must be"),
        (WAVE, {"penalty": "signed"}, "penalty must be a function"),
        (WAVE, {"penalty": mp.Penalty(LINE, np.mean), "penalty_weight": 2}, "has its own"),
    ],
)
def test_bad_input_is_named(columns, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(columns, **options)


def test_the_default_does_not_fit_the_noise():
    rng, true, noise = np.random.default_rng(0), lambda x: np.sin(2 * np.pi * x), 0.1
    x = rng.random(100)
    data = {"x": x, "y": true(x) + noise * rng.normal(size=100)}
    cut_short = {"callback": lambda progress: progress.step == 500, "progress": False}
    errors = [
        mp.fit(data, "y", **cut_short | options).error({"y": true})["y"] / np.sqrt(2)
        for options in ({}, {"holdout": 0})
    ]
    assert errors[0] < noise / 2 < errors[1]


def test_a_poor_fit_blames_no_equation():
    (warning,) = fit(WAVE | {"y": np.arange(40) % 2}, net=mp.MLP(1, 1), steps=5).warnings
    assert "noise" in warning and "weight" not in warning


def test_held_out_rows_judge_and_never_train():
    data = {"x": Z, "u": np.cos(9 * Z)}
    problem = mp.Problem(LINE, conditions={"data": mp.Observations(data, holdout=0.25)})
    model = mp.solve(problem, net=NET, optimizer=mp.Adam(2), progress=False)
    held = np.setdiff1d(Z, model._points["data"]["x"])
    assert len(held) == 10 and not {0, 1, Z[data["u"].argmin()]} & set(held)
    misfit = model.predict(x=held)["u"] - np.cos(9 * held)
    assert model._report.validation["data"] == pytest.approx(np.sqrt(np.mean(misfit**2)))


def test_a_penalty_as_a_function_or_a_penalty():
    # The least of mean((y − data)²) + 3 mean(y²) is at a quarter of the data.
    small = lambda y: np.mean(y**2)
    options = {"holdout": 0, "scale": False}
    first = fit(WAVE, "y", small, penalty_weight=3, **options)
    assert_identical(first, fit(WAVE, "y", mp.Penalty(mp.Points(x=Z), small, 3), **options))
    np.testing.assert_allclose(first.predict(x=Z)["y"], WAVE["y"] / 4, atol=5e-3)


def test_points_are_the_rows_of_a_mini_batch():
    model = fit(WAVE, "y", lambda y: np.mean(y), points=8, optimizer=mp.Adam(2))
    assert [len(batch["x"]) for batch in model._points.values()] == [8, 8]


def test_a_checkpoint_resumes_exactly_and_knows_its_held_out_rows(tmp_path):
    options = {"checkpoint": tmp_path / "run.npz"}
    trained_on = fit(WAVE, steps=5, **options)._points["data"]["x"]
    assert_identical(fit(WAVE, steps=12, **options), fit(WAVE, steps=12))
    with pytest.raises(ValueError, match="data of 'data'"):
        fit(WAVE, holdout=0.3, **options)
    with pytest.raises(ValueError, match="held-out rows of 'data'"):
        fit(WAVE | {"y": np.where(np.isin(Z, trained_on), WAVE["y"], 0.5)}, **options)


def test_a_checkpoint_that_names_no_keep_resumes_as_best(tmp_path):
    copy = tmp_path / "run.npz"
    copy.write_bytes((Path(__file__).parent / "samples/version-1-without-keep.npz").read_bytes())
    options = {"net": mp.MLP(2, 1), "points": 16, "redraw": mp.Redraw(20), "checkpoint": copy}
    options |= {"optimizer": mp.SSBroyden(45), "progress": False}
    with pytest.raises(ValueError, match="what differs: keep"):
        mp.solve(unknown_rate(), keep="last", **options)
    assert len(mp.solve(unknown_rate(), **options).history["step"]) == 45


def test_keep_last_returns_the_last_parameters_even_if_worse():
    stages = [mp.SSBroyden(30), mp.Adam(1, 1.0)]
    best, last = (fit(WAVE, optimizer=stages, keep=keep) for keep in ("best", "last"))
    assert best.error(WAVE)["y"] < 0.1 < last.error(WAVE)["y"]
    moves = abs(last._theta - best._theta)  # Adam's first step moves each parameter by its rate
    np.testing.assert_allclose(moves, 1, rtol=1e-2)


def test_scale_range_maps_the_labels_to_plus_and_minus_one():
    data, inputs = {"x": Z, "y": 100 + 40 * Z**3}, 2 * Z[:, None] - 1
    start = fit(data, steps=0, scale="range", holdout=0)
    output = NET(start.params["y"], inputs)[:, 0]
    np.testing.assert_allclose(start.predict(x=Z)["y"], 120 + 20 * output)
    losses = fit(data, steps=1, scale="range", holdout=0).history["loss"]["data"]
    assert losses[0] == pytest.approx(np.mean((output - (2 * Z**3 - 1)) ** 2))
    with pytest.raises(ValueError, match="needs Observations"):
        mp.solve(decay(), scale="range")


def test_hidden_layers_of_unequal_widths_through_evaluate_and_a_file(tmp_path):
    net = mp.MLP(width=[5, 8], depth=2)
    conditions = {"c": mp.Condition(ROD, lambda u, k: u - k)}
    problem = mp.Problem(ROD, {"u": ["x", "t"], "k": ["x"]}, conditions)
    solution = mp.solve(problem, net=net, optimizer=mp.Adam(1), scale=False, progress=False)
    solution.save(tmp_path / "saved.npz")
    expected = net.hidden(solution.params["k"], 2 * Z[:, None] - 1)
    assert [layer.shape for layer in expected] == [(40, 5), (40, 8)]
    slope = 2 * solution.params["k"]["hidden"][0]["w"][0, 3] * (1 - expected[0][:, 3] ** 2)
    for each in (solution, mp.load(tmp_path / "saved.npz")):
        layers = each.evaluate(lambda k: mp.hidden(k), x=Z)
        mp.tree_map(np.testing.assert_allclose, layers, expected)
        found = each.evaluate(lambda k, x: mp.d(mp.hidden(k)[0][:, 3], x), x=Z)
        np.testing.assert_allclose(found, slope)
        assert each.evaluate(lambda u: mp.hidden(u)[1], x=Z, t=[[0], [1]]).shape == (2, 40, 8)
        with pytest.raises(ValueError, match="hidden takes a field"):
            each.evaluate(lambda k: mp.hidden(2 * k), x=Z)


@pytest.mark.parametrize(
    "build", [lambda: mp.MLP([5, 8]), lambda: mp.MLP([5, 0], 2), lambda: mp.ResNet([5, 8], 2)]
)
def test_bad_widths_are_refused(build):
    with pytest.raises(ValueError, match="width"):
        build()


@pytest.mark.parametrize(
    ("count", "title"), [(1, "y"), (2, "y"), (5, "y at c = 0.5, d = 0.5, e = 0.5")]
)
def test_the_figure_shows_the_model(count, title):
    rng = np.random.default_rng(0)
    model = fit({name: rng.permutation(Z) for name in "abcde"[:count]} | {"y": Z}, steps=3)
    (panel,) = Figures(model, None).panels("solution")
    if count == 1:
        curve, measured = panel.series
        drawn, where = curve.y, {"a": curve.x}
        assert len(measured.x) == 36
    else:
        drawn, where = (
            panel.values,
            {"a": panel.x, "b": panel.y} | dict.fromkeys("cde"[: count - 2], 0.5),
        )
    assert panel.title == title
    np.testing.assert_allclose(drawn, model.predict(**where)["y"])
