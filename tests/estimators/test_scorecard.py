"""Small models: `max_columns`, `max_bins` and the preset `scorecard`."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from bnlearn_clr import BNCClassifier, CPDFactory, FitWarning, check_monotone, load, read_network
from bnlearn_clr._estimators.learners.bins import round_bins
from bnlearn_clr._runs.models.classifier import ClassifierModel
from bnlearn_clr._terms.fitting.grouping import best_runs
from tests.problems import pgmpy_posteriors, worst_fall_under_blanks

TOWNS, GRADES = [f"town {k}" for k in range(24)], list("GFEDCBA")
DECLARED = {"levels": {"grade": GRADES}, "special_values": {"debt": [-9], "noise": [-9]}}
SIGNS = {"income": "-", "grade": "+", "late": "+", "noise": "+"}
TELLING = ["debt", "grade", "income", "late", "town"]


def loans(n_rows=1500):
    """Five columns tell the class. `twin` repeats one, and some towns are rare."""
    rng = np.random.default_rng(0)
    income, debt = rng.normal(size=(2, n_rows))
    town, grade, late = (rng.integers(size, size=n_rows) for size in (24, 7, 5))
    blank, coded = rng.random((2, n_rows)) < 0.1
    score = np.where(blank, 2, -1.5 * income) + np.where(coded, -2, debt) + 2 * (town % 2)
    score += 0.5 * grade + 0.6 * late + rng.logistic(size=n_rows) - 4
    X = pd.DataFrame(
        {
            "income": np.where(blank, np.nan, 100 + 30 * income),
            "twin": income + 0.7 * rng.normal(size=n_rows),
            "debt": np.where(coded, -9, np.exp(debt)),
            "town": np.array(TOWNS, object)[town],
            "grade": np.array(GRADES, object)[grade],
            "late": late,
            "noise": rng.normal(size=n_rows),
        }
    )
    X.loc[:5, "town"] = [f"hamlet {k}" for k in range(6)]
    return X, score


X, SCORE = loans()
y = pd.Series(SCORE > 0, name="bad")


def card(**arguments):
    sizes = {"max_columns": 5, "max_bins": 3}
    return BNCClassifier.from_preset("scorecard", **DECLARED | sizes | arguments)


@pytest.fixture(scope="module")
def model():
    return card(monotone=SIGNS).fit(X, y)


def used(model):
    return sorted(model.feature_names_in_[model.feature_importances_ > 0])


def test_the_preset_only_sets_arguments():
    plain = BNCClassifier(interactions={}, max_bins=6, max_columns=8)
    assert BNCClassifier.from_preset("scorecard").get_params() == plain.get_params()


def test_the_table_is_short_and_adds_up_to_the_score(model):
    table = model.scorecard()
    sizes = {"intercept": 1, "income": 4, "debt": 4, "town": 3, "grade": 3, "late": 3}
    assert table["term"].value_counts().to_dict() == sizes
    assert set(table.attrs["columns"]) == set(sizes) and used(model) == TELLING
    effects = model.effects().query("state != 'not chosen'").reset_index(drop=True)
    assert effects[["term", "state"]].equals(table[["term", "state"]])
    points, states = table.set_index(["term", "state"])["points"], model.discretize(X)
    total = points["intercept", ""] + sum(states[name].map(dict(points[name])) for name in TELLING)
    odds = logit(model.predict_proba(X)[:, 0])
    np.testing.assert_allclose(total, 600 + 20 * (odds - np.log(50)) / np.log(2))


def by_hand(model, rows):
    """The card's log-odds, in which a blank with no row counts 0, and the model's."""
    points, states = model.scorecard().set_index(["term", "state"]), model.discretize(rows)
    parts = (states[n].astype(object).map(dict(points["points"][n])) for n in TELLING)
    total = points["points"].iloc[0] + sum(part.fillna(0) for part in parts)
    odds = np.log(50) + (total.to_numpy(float) - 600) * np.log(2) / 20
    return odds, logit(model.predict_proba(rows)[:, 0])


def test_a_blank_state_makes_the_card_exact():
    rows = X.assign(late=X["late"].mask(X.index % 150 == 0))
    np.testing.assert_allclose(*by_hand(card(missing="state").fit(rows, y), rows), atol=1e-11)


def test_a_blank_with_no_row_counts_about_0_because_it_is_summed_out():
    """`late` is independent of the other columns, so its states keep their shares in every row."""
    model = card().fit(X.assign(late=X["late"].mask(X.index % 150 == 0)), y)
    on_card, found = by_hand(model, X.assign(late=np.nan))
    late = model.scorecard().query("term == 'late'")
    by_state = expit(on_card[:, None] + late["points"].to_numpy() * np.log(2) / 20)
    summed = logit(np.average(by_state, axis=1, weights=late["rows"]))
    assert np.abs(found - summed).mean() < 0.1 < np.abs(found - on_card).mean()
    assert abs(np.mean(found - on_card)) < 0.05


def test_a_group_names_its_texts_and_an_order_makes_runs(model):
    towns, grades = (model.network_.states(name) for name in ("town", "grade"))
    assert " | ".join(grades).split(" | ") == GRADES
    assert sorted(" | ".join(towns).split(" | ")) == sorted([*TOWNS, "other"])
    odd = [{int(t[5:]) % 2 for t in group.split(" | ") if t != "other"} for group in towns]
    assert max(map(len, odd)) == 1
    rows = X[:3].assign(town=["town 7", " TOWN 7", "never seen"])
    first, second, new = (state.split(" | ") for state in model.discretize(rows)["town"])
    assert "town 7" in first and first == second and "other" in new
    by_value, by_group = (
        model.network_.query("bad", {"town": town}) for town in ("town 7", " | ".join(first))
    )
    assert by_value.equals(by_group)


@pytest.mark.filterwarnings("error")
def test_columns_that_were_not_chosen_do_nothing_even_beside_blanks(model):
    rows = X[:200].mask(np.random.default_rng(0).random((200, X.shape[1])) < 0.4)
    other = rows.assign(twin="?", noise=np.nan)
    np.testing.assert_array_equal(model.predict_proba(rows), model.predict_proba(other))
    assert not [arc for arc in model.network_.arcs if {"twin", "noise"} & {*arc}]
    assert "twin" not in model.to_sql("loans") and "noise" not in model.to_sql("loans")


@pytest.mark.parametrize("cuts", [[0], [-1, 1], [-2, 0, 2]])
def test_groups_keep_their_signs_with_any_number_of_classes(cuts):
    model = card(monotone=SIGNS).fit(X, np.digitize(SCORE, cuts))
    assert used(model) == TELLING and check_monotone(model, SIGNS).empty
    assert check_monotone(model, SIGNS, levels={"grade": GRADES}, given=["twin"]).empty
    assert not check_monotone(model, SIGNS, levels={"grade": GRADES[::-1]}).empty
    graded = X.assign(grade=pd.Categorical(X["grade"], GRADES, ordered=True))
    assert worst_fall_under_blanks(model, graded, SIGNS, n_rows=20) < 1e-12
    assert model.effects().groupby("term")["state"].nunique().max() == 4


def test_columns_whose_signs_are_wrong_make_room_for_others():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(800, 6)), columns=[*"abcdef"])
    labels = rows @ [2, 2, 2, 2, 1, 0] + rng.logistic(size=800) > 0
    model = BNCClassifier(max_columns=1, monotone=dict.fromkeys("abcd", "-"), interactions={})
    assert used(model.fit(rows, labels)) == ["e"]


def test_the_best_single_column_gives_way_to_a_better_pair():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1500, 3)), columns=[*"abc"])
    labels = 2 * (rows["a"] + rows["b"]) + rng.logistic(size=1500) > 0
    rows["c"] = rows["a"] + rows["b"] + 0.8 * rows["c"]
    fits = (BNCClassifier(max_columns=n, interactions={}).fit(rows, labels) for n in (1, 2))
    assert list(map(used, fits)) == [["c"], ["a", "b"]]


def test_columns_that_tell_only_together_are_chosen_together():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(2, size=(600, 6)), columns=[*"abcdef"])
    labels = 4 * (rows["b"] ^ rows["e"]) + rows["a"] + rng.logistic(size=600) > 2.5
    assert used(BNCClassifier(max_columns=2).fit(rows, labels)) == ["b", "e"]


def test_groups_of_texts_that_tell_nothing_do_not_seem_to():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.normal(size=1500), "b": rng.choice(TOWNS, 1500)})
    labels = rows["a"].to_numpy() + rng.logistic(size=1500) > 0
    fits = (BNCClassifier(max_bins=most, interactions={}).fit(rows, labels) for most in (None, 6))
    apart, grouped = (fit.explain(rows, by="term")["b"].std() for fit in fits)
    assert grouped < 1.2 * apart


def test_given_arcs_keep_their_columns():
    model = card(max_columns=2, required_arcs=["bad -> noise"]).fit(X, y)
    assert used(model) == ["income", "noise"]
    assert len(used(card(structure="tan", max_columns=3).fit(X, y))) == 3
    assert "income" not in used(card(forbidden_arcs=["bad -> income"]).fit(X, y))
    with pytest.raises(ValueError, match=r"name 2 columns.*only 1"):
        card(max_columns=1, required_arcs=["debt -> noise"]).fit(X, y)


def test_limits_that_do_not_bind_change_nothing():
    rows = X[["late", "grade"]]
    plain, roomy = (BNCClassifier(**more).fit(rows, y) for more in ({}, {"max_columns": 2}))
    np.testing.assert_array_equal(plain.predict_proba(rows), roomy.predict_proba(rows))
    given = card(bins={"income": [80, 120], "debt": [0.5, 1, 2, 4]}).fit(X, y).bin_edges_
    assert list(given["income"]) == [80, 120]
    assert len(given["debt"]) == 2 and {*given["debt"]} < {0.5, 1, 2, 4}


def test_weights_are_copies_and_no_order_matters():
    weights = np.random.default_rng(0).integers(3, size=600)
    rows = np.repeat(np.arange(600), weights)[::-1]
    weighted = card(weighting="counts").fit(X[:600], y[:600], weights)
    copied = card(weighting="counts").fit(X.iloc[rows, ::-1], y.iloc[rows])
    np.testing.assert_allclose(weighted.predict_proba(X), copied.predict_proba(X.iloc[:, ::-1]))


def test_groups_survive_saving_and_export(model, tmp_path):
    model.save(tmp_path / "model")
    again = load(tmp_path / "model")
    np.testing.assert_array_equal(again.predict_proba(X), model.predict_proba(X))
    assert again.scorecard().equals(model.scorecard()) and again.max_bins == 3
    np.testing.assert_allclose(pgmpy_posteriors(model, X[:5]), model.predict_proba(X[:5]))
    model.export(path := tmp_path / "model.bif")
    evidence = {"town": "town 7", "grade": "F", "late": 3}
    found, expected = (n.query("bad", evidence) for n in (read_network(path), model.network_))
    np.testing.assert_allclose(found, expected)
    nodes = json.loads((tmp_path / "model.bif.json").read_text())["nodes"]
    assert [node["name"] for node in nodes if "members" in node] == ["grade", "town"]
    with pytest.warns(FitWarning, match="not imposed"):
        refitted = CPDFactory().fit_network(model.network_, X.join(y))
    assert refitted.states("town") == model.network_.states("town")


@pytest.mark.parametrize("ending", ["bif", "xmlbif", "net", "xdsl"])
@pytest.mark.filterwarnings("ignore:.*(key|hidden)")
def test_an_export_takes_whole_rows_with_the_columns_that_do_nothing(ending, tmp_path):
    rows = X.assign(key=[f"loan {k}" for k in X.index])[10:]
    model = card(max_columns=2).fit(rows, y[10:])
    model.export(first := tmp_path / f"first.{ending}")
    read_network(first).export(second := tmp_path / f"second.{ending}")
    read_network(first).save(tmp_path / "saved")
    expected = model.network_.log_likelihood(rows[:5])
    for network in (read_network(first), read_network(second), load(tmp_path / "saved")):
        found = network.query("bad", rows.iloc[0].to_dict())
        np.testing.assert_allclose(found, model.predict_proba(rows[:1])[0])
        np.testing.assert_allclose(network.log_likelihood(rows[:5]), expected)
    assert read_network(first).update(rows.join(y)).query("twin").iloc[0] > 0.99


def test_a_run_lists_each_state_with_its_own_points(model):
    listing = ClassifierModel.listing(None, model).set_index(["term", "state"])["points"]
    table = model.scorecard().astype({"state": str}).set_index(["term", "state"])["points"]
    assert listing[table.index].equals(table)
    assert listing.drop(table.index).tolist() == [0, 0]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("labels", [y[:1], y[:8], y[:40] & False, np.arange(300) % 2])
def test_rows_that_tell_nothing_still_give_a_model(labels):
    model = card(max_columns=2).fit(X[: len(labels)], labels)
    assert np.isfinite(model.predict_interval(X[:5])).all() and len(used(model)) <= 2


def test_columns_are_chosen_even_when_time_is_up():
    with pytest.warns(FitWarning, match="ran out"):
        model = card(max_columns=3, max_time=1e-9).fit(X, y)
    assert len(used(model)) == 3 and "income" in used(model)


@pytest.mark.parametrize("name", ["max_columns", "max_bins"])
def test_other_methods_and_bad_values_are_told(name):
    for preset in ("nb", "nb-elr"):
        with pytest.warns(FitWarning, match=f"'{name}' has no effect.*default classifier"):
            BNCClassifier.from_preset(preset, **{name: 2}, **DECLARED).fit(X[:100], y[:100])
    named = BNCClassifier(interactions={"late * grade": 0}, **{name: 2})
    with pytest.warns(FitWarning, match=f"'{name}' has no effect.*cannot honour.*interactions"):
        named.fit(X[["late", "grade"]][:100], y[:100])
    for value in (0, 2.5, "3", True):
        with pytest.raises((ValueError, TypeError), match=name):
            BNCClassifier(**{name: value}).fit(X[:100], y[:100])


@pytest.mark.parametrize("n_runs", [2, 3, 5])
def test_the_runs_are_the_best_of_all(n_runs):
    values, weights = np.random.default_rng(n_runs).random((2, 9, 2))

    def squares(runs):
        parts = ((values[runs == k], weights[runs == k]) for k in range(n_runs))
        return sum((w * (v - np.average(v, 0, w)) ** 2).sum() for v, w in parts)

    cuts = itertools.combinations(range(1, 9), n_runs - 1)
    best = min((np.searchsorted(own, range(9), "right") for own in cuts), key=squares)
    assert best_runs(values, weights, n_runs).tolist() == best.tolist()


@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
def test_edges_are_round_except_where_the_risk_jumps(scale):
    values = scale * np.sort(np.random.default_rng(0).uniform(1, 9, 4000))
    is_high = values > 3.1415 * scale
    edges = round_bins(values, np.column_stack([~is_high, is_high]).astype(float), False)
    (jump,) = (edge for edge in edges if edge != float(f"{edge:.2e}"))
    assert sum(edge == float(f"{edge:.1e}") for edge in edges) > 25
    assert ((values > jump) == is_high).all()
    is_high = np.random.default_rng(1).logistic(size=4000) < values / scale - 5
    edges = round_bins(values, np.column_stack([~is_high, is_high]).astype(float), False)
    assert all(edge == float(f"{edge:.2e}") for edge in edges)
