import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier, CLRClassifier, DataWarning
from bnlearn_clr.datasets import list_datasets, load_dataset
from tests.problems import mixed_problem, random_problem

preset = BNCClassifier.from_preset


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"monotone": {"agee": "+"}}, "Unknown column 'agee' in monotone. Did you mean 'age'"),
        ({"monotone": {"age": "up"}}, "sign of 'age'"),
        ({"monotone": ["age"]}, "monotone must be a dict"),
        (
            {"monotone": {"ward": "+"}, "class_order": ["well", "ill"]},
            r"levels=\{'ward': \['north', 'south'\]\}",
        ),
        ({"monotone": {9: "+"}}, "position 9"),
        ({"required_arcs": [("age", "dose"), ("dose", "age")]}, "cycle: age -> dose -> age"),
        ({"required_arcs": [("age", "age")]}, "cycle: age -> age"),
        ({"required_arcs": ["age -> dose"], "forbidden_arcs": ["age -> dose"]}, "forbidden"),
        ({"required_arcs": ["age -> dose", "ward -> dose"], "max_parents": 1}, "max_parents=1"),
        ({"forbidden_arcs": ["age"]}, "not an arc"),
        ({"levels": {"ward": ["north"]}}, "'ward' holds 'south'"),
        ({"levels": {"ward": ["north", "north"]}}, "twice"),
        ({"levels": {"ward": {"north", "south"}}}, "must be a list"),
        ({"bins": {"age": [60, 40]}}, "rising order"),
        ({"bins": {"ward": [1]}}, "'ward' has bins, but holds the text"),
        ({"class_order": ["well", "sick"]}, "y holds 'ill'"),
        ({"class_name": "age"}, "class_name"),
        ({"cpd": "m4"}, "Unknown cpd 'm4'"),
        ({"missing": "drop"}, "Unknown missing 'drop'"),
        ({"criterion": "bic"}, "Unknown criterion"),
        ({"prior": 0}, "prior"),
        ({"max_parents": 1.5}, "max_parents"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"margin": {"difference": 1}}, "`monotone` gives none"),
        ({"class_prior": {"ill": 0.5, "well": 0.6}}, "sum to 1"),
        ({"costs": {"ill": {"well": 1}}}, "costs names"),
    ],
)
@pytest.mark.filterwarnings("ignore::bnlearn_clr.DataWarning")
def test_a_bad_argument_names_its_cause(options, cause):
    X, y = mixed_problem(40)
    with pytest.raises((ValueError, TypeError), match=cause):
        preset("bnc-2p", **options).fit(X, y)


def test_unknown_presets_and_overrides():
    with pytest.raises(ValueError, match="Did you mean 'bnc-mdl'"):
        preset("bnc_mdl")
    with pytest.raises(ValueError, match="Did you mean 'max_parents'"):
        preset("nb", max_parent=1)
    assert preset("bnc-7p").max_parents == 7


@pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier])
def test_bad_tables_name_their_cause(make):
    X, y = mixed_problem(40)
    with pytest.raises(ValueError, match="table is empty"):
        make().fit(X[:0], y[:0])
    with pytest.raises(ValueError, match="40 rows, y 39"):
        make().fit(X, y[1:])
    with pytest.raises(ValueError, match="More than one column is named 'age'"):
        make().fit(X[["age", "age"]], y)
    with pytest.raises(ValueError, match="set_output"):
        make(monotone={"age": "+"}).fit(X[["age"]].to_numpy(), y)


def test_rows_without_a_class_are_dropped_and_counted():
    X, y = mixed_problem()
    with pytest.warns(DataWarning, match=r"7 row\(s\) have no class"):
        model = preset("tan").fit(X, y.mask(y.index < 7))
    np.testing.assert_array_equal(
        model.predict_proba(X), preset("tan").fit(X[7:], y[7:]).predict_proba(X)
    )


def test_classes_are_sorted_and_the_order_is_kept_apart():
    X, y = mixed_problem()
    model = preset("nb", class_order=["well", "ill", "dead"]).fit(X, y)
    assert model.classes_.tolist() == ["dead", "ill", "well"]
    assert model.class_order_.tolist() == ["well", "ill", "dead"]
    assert model.to_pgmpy().states["status"] == ["well", "ill", "dead"]
    assert model.score(X, y) > 0.65


@pytest.mark.filterwarnings("error")
def test_only_an_ordered_categorical_declares_classes():
    X, y = mixed_problem()
    signed = CLRClassifier(monotone={"dose": "-"})
    assert len(signed.fit(X, pd.Categorical(y, ["ill", "well", "x"], True)).classes_) == 3
    assert len(preset("nb").fit(X, pd.Categorical(y, ["ill", "well", "x"])).classes_) == 2


def test_costs_touch_predict_only():
    X, y = mixed_problem()
    plain = preset("nb").fit(X, y)
    for costs in ({"ill": {"well": 4}, "well": {"ill": 1}}, [[0, 4], [1, 0]]):
        model = preset("nb", costs=costs).fit(X, y)
        np.testing.assert_array_equal(model.predict_proba(X), plain.predict_proba(X))
        np.testing.assert_array_equal(model.predict(X) == "ill", plain.predict_proba(X)[:, 0] > 0.2)


@pytest.mark.parametrize("model", [BNCClassifier(), CLRClassifier(), preset("bnc-2p")])
def test_class_prior_shifts_every_row_s_odds_alike(model):
    X, y = random_problem(0, 300)
    odds = [
        np.divide(*model.set_params(class_prior=shares).fit(X, y).predict_proba(X).T)
        for shares in (None, {0: 0.95, 1: 0.05})
    ]
    np.testing.assert_allclose(odds[1] / odds[0], 19 * (y.sum() + 1) / (301 - y.sum()))


def test_class_prior_is_in_the_export():
    X, y = random_problem(0, 300)
    exported = preset("nb", class_prior=[0.9, 0.1]).fit(X, y).to_pgmpy()
    np.testing.assert_allclose(exported.get_cpds("class").values, [0.9, 0.1])


@pytest.mark.parametrize("model", [BNCClassifier(), CLRClassifier(), preset("bnc-2p")])
def test_explain_sums_to_the_log_odds(model):
    X, y = random_problem(0, 300, n_classes=3)
    rows = X[:20].mask(np.eye(20, 4, dtype=bool))
    logs = np.log(model.fit(X, y).predict_proba(rows))
    parts = model.explain(rows, label=0, against=2)
    np.testing.assert_allclose(parts.sum(axis=1), logs[:, 0] - logs[:, 2], atol=1e-12)
    assert not parts["(summed out)"][4:].any()
    parts = model.explain(rows)
    np.testing.assert_allclose(parts.sum(axis=1), np.diff(np.sort(logs))[:, -1], atol=1e-12)
    assert parts.index.get_level_values("label").tolist() == model.predict(rows).tolist()


def test_arc_stability_tells_signal_from_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(200, 3)), columns=["signal", "noise", "more"])
    y = X["signal"] ^ (rng.random(200) < 0.1)
    arcs = preset("bnc-mdl").arc_stability(X, y.rename("y"), n_resamples=20)
    strong = arcs["parent"].eq("signal") & arcs["child"].eq("y")
    strong |= arcs["parent"].eq("y") & arcs["child"].eq("signal")
    assert arcs["frequency"][strong].sum() == pytest.approx(1)
    assert (arcs["either_way"][strong] == 1).all()
    assert (arcs["either_way"][~strong] < 0.5).all()


def test_every_bundled_set_loads():
    assert len(list_datasets()) == 7
    for name in list_datasets():
        X, y = load_dataset(name)
        assert preset("tan").fit(X, y).score(X, y) > 0.7


def test_models_show_themselves_in_a_notebook():
    X, y = random_problem(0)
    model = preset("tan")
    assert "BNCClassifier" in model._repr_html_()
    model.fit(X.rename(columns={"a": "<b>x</b>"}), y)
    for page in (
        model._repr_html_(),
        model._repr_mimebundle_()["text/html"],
        model.network_._repr_html_(),
    ):
        assert "<svg" in page
        assert "<b>x</b>" not in page


def test_one_row_of_a_hundred_signed_columns():
    model = CLRClassifier(monotone=dict.fromkeys(range(100), "+"), class_order=[0, 1])
    assert model.fit(np.ones((1, 100)), [1]).predict(np.ones((1, 100))) == [1]


@pytest.mark.filterwarnings("error")
def test_explain_with_infinite_odds():
    model = preset("nb", prior=None).fit([[0, 0], [1, 0], [1, 1]], [0, 0, 1])
    assert model.explain([[0, None]]).to_numpy().sum() == -np.inf


def test_a_single_class_with_a_sign_and_a_child():
    X, y = random_problem(0)
    model = preset("bnc-2p", monotone={"b": "+"}, required_arcs=[("class", "a")]).fit(X, 0 * y)
    assert (model.predict_proba(X) == 1).all()


def test_extreme_inputs_are_reported():
    X, y = random_problem(0)
    with pytest.raises(ValueError, match="sample_weight reaches 1e\\+30"):
        BNCClassifier().fit(X, y, np.full(80, 1e30))
    with pytest.warns(DataWarning, match="'a' holds integers too large"):
        preset("nb").fit(X.assign(a=2**60 + np.arange(80)), y)
    with pytest.raises(TypeError, match="name of one node"):
        preset("nb").fit(X, y).network_.table(["class"])


def test_masked_cells_are_blanks():
    X, y = random_problem(0)
    masked, model = np.ma.masked_equal(X.to_numpy(), 1), preset("nb").fit(X.to_numpy(), y)
    expected = model.predict_proba(masked.astype(float).filled(np.nan))
    np.testing.assert_array_equal(model.predict_proba(masked), expected)
