"""Effects, importances and waterfalls, read back from the axes and held to the model's numbers."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.collections import PolyCollection
from matplotlib.patches import StepPatch
from scipy.special import logit

from bnlearn_clr import BNCClassifier, CLRClassifier, FitWarning, load, plots
from bnlearn_clr._data.variable import Variable
from bnlearn_clr.datasets import load_dataset
from bnlearn_clr.plots._ruler import Ruler
from bnlearn_clr.plots._svg import effect_svgs, importances_svg, network_svg, to_svg
from tests.plots.support import loans, patches, texts, ticks


@pytest.fixture
def pyplot():
    matplotlib.use("agg")
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


@pytest.fixture(scope="module", params=["nominal", "ordinal"])
def flowers(request):
    X, y = load_dataset("iris")
    if request.param == "nominal":
        return BNCClassifier().fit(X, y), X
    return CLRClassifier(monotone={2: "+"}, class_order=sorted(set(y))).fit(X, y), X


def table(model, term):
    return model.effects().query("term == @term").set_index("state")


def steps(ax):
    return [own.get_data() for own in patches(ax, StepPatch) if not own.get_fill()]


def test_the_curve_at_a_rows_own_value_is_its_entry(ax, lender):
    model, X = lender
    assert plots.plot_effect(model, "debt", ax=ax) is ax
    [(values, edges, _)], X = steps(ax), X[X.debt > 0]
    drawn = values[np.searchsorted(edges[1:-1], X.debt)]
    np.testing.assert_allclose(drawn, model.explain(X, by="term")["debt"])
    np.testing.assert_allclose(edges[[0, -1]], [X.debt.min(), X.debt.max()])
    upper, _, lower = patches(ax, StepPatch)[0].get_data()
    np.testing.assert_allclose(np.c_[lower, upper], table(model, "debt")[["lower", "upper"]][:-2])
    assert ax.get_xlabel() == "debt (log scale)"
    assert ax.get_ylabel() == "effect on log-odds of loan = late"


def test_a_blank_and_a_special_value_stand_apart(ax, lender):
    model, _ = lender
    plots.plot_effect(model, "debt", ax=ax)
    places = [ticks(ax.xaxis)[name] for name in ("-9", "missing")]
    [points] = [line for line in ax.lines if line.get_marker() == "o"]
    expected = np.c_[places, table(model, "debt")["effect"].iloc[-2:]]
    np.testing.assert_allclose(points.get_xydata(), expected)
    assert steps(ax)[0].edges[-1] < places[0] < places[1] < ax.get_xlim()[1]
    assert {" 6% ", " 8% "} <= {*texts(ax)}  # 50 and 70 rows of 900


def test_the_bars_show_where_the_rows_lie(ax, lender):
    model, X = lender
    plots.plot_effect(model, "debt", ax=ax)
    [bars] = [one.get_paths()[:-2] for one in ax.collections if isinstance(one, PolyCollection)]
    rights, heights = np.array([bar.vertices.max(axis=0) for bar in bars]).T
    below = [(X.debt[X.debt > 0] <= right).mean() for right in rights]
    np.testing.assert_allclose(heights.cumsum() / heights.sum(), below, atol=0.04)


@pytest.mark.parametrize(
    ("column", "order"),
    [("job", ["cook", "clerk", "nurse"]), ("day", ["Mon", "Tue", "Fri", "Sun"])],
)
def test_states_come_by_effect_or_by_the_calendar(ax, lender, column, order):
    model, X = lender
    plots.plot_effect(model, column, ax=ax)
    assert list(ticks(ax.yaxis)) == order
    own = table(model, column).loc[order]
    np.testing.assert_allclose(ax.lines[0].get_xdata(), own["effect"])
    ends = np.array(ax.collections[0].get_segments())[..., 0]
    np.testing.assert_allclose(ends, own[["lower", "upper"]])
    assert texts(ax)[: len(order)] == [str((X[column] == state).sum()) for state in order]


def test_declared_levels_keep_their_order(ax, signed):
    assert list(ticks(plots.plot_effect(signed[0], "dose", ax=ax).yaxis)) == ["high", "mid", "low"]


def test_of_many_states_the_commonest_are_shown(ax):
    towns = np.repeat([f"t{k}" for k in range(30)], np.arange(30) + 10)
    model = BNCClassifier.from_preset("nb").fit(pd.DataFrame({"town": towns}), towns < "t2")
    plots.plot_effect(model, "town", ax=ax)
    assert {*ticks(ax.yaxis)} == {f"t{k}" for k in range(10, 30)}
    assert ax.get_title("left") == "town (20 commonest of 30)"


def test_the_other_class_turns_the_effect_over(ax, lender):
    model, _ = lender
    plots.plot_effect(model, "age", label="due", ax=ax)
    upper, _, lower = patches(ax, StepPatch)[0].get_data()
    drawn = np.c_[steps(ax)[0].values, lower, upper]
    np.testing.assert_allclose(drawn, -table(model, "age")[["effect", "upper", "lower"]])
    assert ax.get_ylabel().endswith("loan = due")


def test_with_three_classes_the_label_says_which_log_odds_is_drawn(ax, flowers):
    (model, X), name = flowers, flowers[1].columns[2]
    low, middle, _ = model.class_order_
    plots.plot_effect(model, name, ax=ax)
    curves = [values[np.searchsorted(edges[1:-1], X[name])] for values, edges, _ in steps(ax)]
    expected = model.explain(X, by="term", label=middle, against=low)[name]
    is_ordinal = isinstance(model, CLRClassifier)
    np.testing.assert_allclose(curves[0] if is_ordinal else curves[1] - curves[0], expected)
    ax.clear()
    [(values, edges, _)] = steps(plots.plot_effect(model, name, label=middle, ax=ax))
    np.testing.assert_allclose(
        values[np.searchsorted(edges[1:-1], X[name])], curves[0 if is_ordinal else 1]
    )
    assert ("class ≥" if is_ordinal else "class =") in ax.get_ylabel()


def colour_at(ax, x, y):
    [cells] = [own for own in ax.collections if isinstance(own, PolyCollection)]
    [k] = [k for k, own in enumerate(cells.get_paths()) if own.contains_point((x, y))]
    return cells.get_array()[k]


@pytest.mark.parametrize("term", ["age * owner", "owner * age", ("owner", "age")])
def test_the_colour_at_a_rows_own_values_is_its_entry(ax, lender, term):
    model, X = lender
    plots.plot_effect(model, term, ax=ax)
    X = X[X.age.between(21, 69)].iloc[:15]
    drawn = [colour_at(ax, row.age, ticks(ax.yaxis)[row.owner]) for row in X.itertuples()]
    np.testing.assert_allclose(drawn, model.explain(X, by="term")["age * owner"])


def test_three_columns_get_panels_and_cells_without_rows_get_no_colour(ax):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {v: rng.choice([*"pqrs"[:n]], 300) for v, n in zip("abc", (2, 4, 3), strict=True)}
    )
    X = X[X.sum(axis=1) != "ppp"]
    model = BNCClassifier(structure=[(v, "class") for v in X], tables="local", cpd="table")
    model.fit(X, rng.integers(2, size=len(X)))
    plots.plot_effect(model, "a * b * c", ax=ax)
    panels = {own.get_title(): own for own in ax.child_axes}
    across = ticks(panels["a: q"].xaxis)
    for (a, b, c), effect in table(model, "a * b * c")["effect"].items():
        drawn = colour_at(panels[f"a: {a}"], across[c], ticks(panels[f"a: {a}"].yaxis)[b])
        assert drawn is np.ma.masked if a + b + c == "ppp" else drawn == pytest.approx(effect)


def test_panels_come_strongest_first_on_one_scale(pyplot, lender):
    model, X = lender
    strength = model.explain(X, by="term").drop(columns="intercept").abs().mean()
    figure = plots.plot_effects(model, n=3)
    assert [own.get_title("left") for own in figure.axes] == list(strength.nlargest(3).index)
    job, day = plots.plot_effects(model, ["job", "day"]).axes
    assert job.get_xlim() == day.get_xlim()


def test_a_rare_extreme_does_not_flatten_the_other_panels(pyplot):
    X = pd.DataFrame({"rare": np.arange(4000) < 60, "mild": np.arange(4000) % 2 == 0})
    y = X.rare | (np.random.default_rng(0).random(4000) < 0.3 + 0.1 * X.mild)
    rare, mild = plots.plot_effects(BNCClassifier.from_preset("nb").fit(X, y), [*X]).axes
    assert rare.get_title("left") == "rare (on a wider scale)"
    assert np.ptp(mild.get_xlim()) < 1 < np.ptp(rare.get_xlim())


def test_importances(ax, lender):
    model, X = lender
    shares = pd.Series(model.feature_importances_, X.columns).sort_values(ascending=False)
    plots.plot_importances(model, n=3, ax=ax)
    assert list(ticks(ax.yaxis)) == list(shares.index[:3])
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], shares[:3])
    assert ax.get_title("right") == f"Not shown: 2 weaker columns, {shares[3:].sum():.0%} in all"


def end_of_waterfall(ax):
    """Each bar must start where the last one ended, and the last end at the row's mark."""
    position, end = ax.lines[0].get_xdata()
    for bar in ax.patches:
        assert bar.get_x() == pytest.approx(position)
        position += bar.get_width()
    assert position == pytest.approx(end)
    return end


@pytest.mark.parametrize(
    "form", [lambda X: X, lambda X: X.iloc[0], lambda X: dict(X.iloc[0, ::-1])]
)
def test_a_waterfall_ends_at_the_prediction(ax, lender, form):
    model, X = lender
    row = X.iloc[[200]]
    plots.plot_waterfall(model, form(row), n=2, ax=ax)
    chance, parts = model.predict_proba(row)[0, 1], model.explain(row, by="term").iloc[0, 1:]
    assert end_of_waterfall(ax) == pytest.approx(logit(chance))
    assert ax.get_title("left") == f"Chance of loan = late: {chance:.0%}"
    assert ax.patches[0].get_width() == pytest.approx(parts[parts.abs().idxmax()])
    assert list(ticks(ax.yaxis))[-2] == f"{(parts != 0).sum() - 2} smaller terms"


def test_a_waterfall_names_the_rows_values_and_what_is_summed_out(ax, lender):
    model, X = lender
    row = X.iloc[[60]].assign(age=33, owner="no", job=None)
    plots.plot_waterfall(model, row, ax=ax)
    names = {"age = 33\nwith owner = no", "debt = (blank)", "unknown values, summed out"}
    assert names <= {*ticks(ax.yaxis)}
    assert end_of_waterfall(ax) == pytest.approx(logit(model.predict_proba(row)[0, 1]))


def test_a_waterfall_of_three_classes_explains_the_likeliest(ax, flowers):
    model, X = flowers
    chances = model.predict_proba(X.iloc[[70]])[0]
    plots.plot_waterfall(model, X.iloc[[70]], ax=ax)
    if isinstance(model, CLRClassifier):
        expected = logit(chances[chances.argmax() :].sum())
    else:
        expected = np.log(np.sort(chances)[-1] / np.sort(chances)[-2])
    assert end_of_waterfall(ax) == pytest.approx(expected)


def test_a_model_of_an_array(ax):
    X, y = load_dataset("pima")
    model = BNCClassifier.from_preset("nb").fit(X.to_numpy(), y)
    plots.plot_waterfall(model, X.to_numpy()[0], ax=ax)
    assert "x1 = 148" in ticks(ax.yaxis)


def test_a_waterfall_names_each_value_as_the_model_matched_its_column(ax):
    X, y = load_dataset("pima")
    numbered = X.set_axis(range(8), axis=1)
    for fitted, rows, name in [
        (numbered, numbered.iloc[:, ::-1], "x1"),
        (X, X.rename(columns={"glucose": "Glucose "}), "glucose"),
    ]:
        ax.clear()
        plots.plot_waterfall(BNCClassifier.from_preset("nb").fit(fitted, y), rows[:1], ax=ax)
        assert f"{name} = 148" in ticks(ax.yaxis)


def all_svgs(model, row):
    waterfall = to_svg(lambda ax: plots.plot_waterfall(model, row, ax=ax), (7, 5), "waterfall")
    return [network_svg(model), importances_svg(model), waterfall, *effect_svgs(model, 3).values()]


def test_a_loaded_model_draws_the_same(tmp_path, lender):
    model, X = lender
    model.save(tmp_path / "model.bnc")
    assert all_svgs(load(tmp_path / "model.bnc"), X[:1]) == all_svgs(model, X[:1])


def test_a_model_of_format_1_is_drawn_without_intervals(ax):
    model = load(Path(__file__).parents[1] / "network" / "saved" / "v1-default.model")
    with pytest.warns(FitWarning, match="Refit"):
        plots.plot_effect(model, "grade", ax=ax)
        effects = table(model, "grade").groupby("class", sort=False)["effect"]
    for line, (_, effect) in zip(ax.lines[:3], effects, strict=True):
        np.testing.assert_allclose(line.get_xdata(), effect)
    assert not any("interval" in text.get_text() for text in ax.get_legend().get_texts())


def test_columns_with_little_in_them_can_be_drawn(pyplot):
    X = pd.DataFrame({"same": 1, "coded": [-9, np.nan] * 10, "few": [1, 2, 3, 3] * 5})
    model = BNCClassifier.from_preset("nb", special_values={"coded": [-9]}).fit(X, [0, 1] * 10)
    _, coded, _ = plots.plot_effects(model, [*X]).axes
    assert list(ticks(coded.yaxis))[-2:] == ["-9", "missing"]
    assert list(ticks(plots.plot_risk(model, X, "coded").xaxis))[-2:] == ["-9", "missing"]
    with pytest.raises(ValueError, match="one class"):
        plots.plot_waterfall(BNCClassifier().fit(X[["same"]], [0] * 20), {"same": 1})


def test_names_and_states_stay_text():
    X, y = loans(300)
    X = X[["owner", "job"]].replace({"cook": "$\\frac$", "yes": "<i>{0}"})
    X.columns, y = ["$a^$ * b", "_<b>&"], y.replace({"late": "{x}$_$"}).rename("$y")
    model = BNCClassifier.from_preset("tan", class_order=["due", "{x}$_$"]).fit(X, y)
    pages = [ElementTree.fromstring(svg) for svg in all_svgs(model, X[:1])]
    shown = [{text.text for text in page.iterfind(".//{*}text")} for page in pages]
    assert all({*X} <= own for own in shown[:2])
    assert "log-odds, and chance, of $y = {x}$_$" in shown[2]
    expected = {"$\\frac$", "<i>{0}", "$a^$ * b * _<b>&", "effect on log-odds of $y = {x}$_$"}
    assert expected <= set().union(*shown[3:])


def test_mistakes_are_named(ax, lender):
    model, X = lender
    with pytest.raises(ValueError, match="Did you mean 'debt'"):
        plots.plot_effect(model, "dept", ax=ax)
    with pytest.raises(ValueError, match="Did you mean 'late'"):
        plots.plot_effect(model, "debt", label="lates", ax=ax)
    with pytest.raises(ValueError, match="no effect to draw"):
        plots.plot_effects(model, [])
    with pytest.raises(ValueError, match=r"one row, .* not 900 rows"):
        plots.plot_waterfall(model, X, ax=ax)
    with pytest.raises(ValueError, match="n must be"):
        plots.plot_importances(model, n=0, ax=ax)
    for unfit in (BNCClassifier(), model.network_):
        with pytest.raises(TypeError, match="fitted classifier"):
            plots.plot_effect(unfit, "debt", ax=ax)


def binned(edges, training_range):
    states = (*map(str, range(len(edges) + 1)), "missing")
    return Variable("x", states, True, tuple(edges), True, training_range=training_range)


def test_an_outlier_is_named_and_takes_no_room():
    variable = binned([36, 36.5, 37, 37.5, 38, 39, 60], (35, 999))
    rows = np.array([50, 200, 250, 250, 200, 50, 0, 1, 10])
    ruler = Ruler.of_numbers(variable, rows)
    assert ruler.title == "x (rows reach 999)" and 39 < ruler.spans[-2, 1] < 41
    assert (
        Ruler.of_numbers(replace(variable, training_range=None), rows).title == "x (range unknown)"
    )


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.data())
def test_any_bins_get_a_rising_axis_with_true_labels(data):
    unit = data.draw(st.sampled_from([1e-9, 1e-3, 1.0, 1e6]))
    start = data.draw(st.sampled_from([0, 0, 2e3, 1.7e9]))
    wholes = st.lists(st.integers(-(10**6), 10**6) | st.integers(0, 9), min_size=3, unique=True)
    low, *edges, high = unit * (start + np.sort(data.draw(wholes)))
    known = data.draw(st.sampled_from([None, (low, high), (edges[0], edges[-1])]))
    counts = st.lists(st.integers(0, 500), min_size=len(edges) + 2, max_size=len(edges) + 2)
    ruler = Ruler.of_numbers(binned(edges, known), np.array(data.draw(counts)))
    assert np.isfinite(ruler.spans).all() and (np.diff(ruler.spans.ravel()) >= 0).all()
    *numbers, blank = ruler.ticks.items()
    assert blank == (ruler.places[-1], "missing") and len(numbers) >= 2
    gap = np.diff([place for place, _ in numbers]).min()
    for place, name in numbers:
        assert abs(float(name.replace(",", "")) - place) < 0.01 * gap
