"""Small inputs of the kinds that trip other tools."""

import json
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pgmpy.inference import VariableElimination
from sklearn.model_selection import KFold, cross_val_predict

from bnlearn_clr import BNCClassifier, CLRClassifier, DataWarning, FitWarning, check_monotone, load
from tests.io.support import BIFReader
from tests.problems import mixed_problem, random_problem, worst_fall

preset = BNCClassifier.from_preset
every_kind = pytest.mark.parametrize(
    "make", [BNCClassifier, CLRClassifier, partial(preset, "bnc-2p"), partial(preset, "tan")]
)
signed_kinds = pytest.mark.parametrize(
    "make", [BNCClassifier, CLRClassifier, partial(preset, "bnc-2p")]
)


@every_kind
def test_an_unseen_state_is_summed_out_with_one_warning(make):
    X, y = pd.DataFrame({"ward": list("nnnnssss") * 3}), [0, 0, 0, 1, 1, 1, 1, 0] * 3
    model = make().fit(X, y)
    with pytest.warns(DataWarning, match="'ward' holds 'e'") as caught:
        unseen = model.predict_proba(pd.DataFrame({"ward": ["e", "e"]}))
    assert len(caught) == 1
    np.testing.assert_array_equal(unseen, model.predict_proba(pd.DataFrame({"ward": [None, None]})))


@every_kind
@pytest.mark.filterwarnings("error")
def test_a_declared_state_just_works(make):
    model = make(levels={"ward": list("nse")}).fit(
        pd.DataFrame({"ward": list("nnss")}), [0, 0, 1, 1]
    )
    assert model.discretize(pd.DataFrame({"ward": ["e"]})).iloc[0, 0] == "e"


def test_a_blank_is_summed_out_exactly():
    model = preset("nb", prior=None).fit(pd.DataFrame({"x": list("aaab")}), [0, 0, 0, 1])
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame({"x": [np.nan]})), [[0.75, 0.25]])


def test_contradicting_evidence_is_never_nan():
    X, y = [[0, 0], [1, 1]], [0, 1]
    np.testing.assert_allclose(preset("nb").fit(X, y).predict_proba([[0, 1]]), [[0.5, 0.5]])
    with pytest.raises(ValueError, match="Row 1 is impossible"):
        preset("nb", prior=None).fit(X, y).predict_proba([[0, 0], [0, 1]])


@every_kind
def test_constant_empty_id_and_date_columns_change_nothing(make):
    X, y = mixed_problem(120)
    wide = X.assign(
        constant="same",
        empty=np.nan,
        id=[f"P{i}" for i in range(120)],
        day=pd.date_range("2020-01-01", periods=120),
    )
    with pytest.warns(DataWarning) as caught:
        model = make().fit(wide, y)
    assert [str(w.message)[:23] for w in caught] == [
        "Column 'id' is ignored:",
        "Column 'day' is ignored",
    ]
    assert model.dag_.degree("id") == 0
    expected = make().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(wide), expected, atol=1e-9)
    np.testing.assert_allclose(
        model.predict_proba(wide[:1].assign(id="new")), expected[:1], atol=1e-9
    )


@every_kind
def test_the_type_of_a_column_does_not_matter(make):
    X, y = random_problem(0, most_states=2)
    text = X.map({0: "no", 1: "yes"}.get)
    expected = make().fit(text, y).predict_proba(text)
    for same in (text.astype("category"), X.astype(bool), X.astype("Int64"), X.astype("boolean")):
        np.testing.assert_allclose(make().fit(same, y).predict_proba(same), expected, atol=1e-12)


@every_kind
def test_polars_frames(make):
    X, y = mixed_problem()
    frame = pl.from_pandas(X).with_columns(pl.col("dose").cast(pl.Enum(["low", "mid", "high"])))
    model = make().fit(frame, pl.Series("status", y))
    np.testing.assert_allclose(model.predict_proba(frame), make().fit(X, y).predict_proba(X))


def test_a_column_of_lists_is_named():
    with pytest.raises(TypeError, match="'tags' holds a list"):
        BNCClassifier().fit(pd.DataFrame({"tags": [[1], [2]]}), [0, 1])


@every_kind
@pytest.mark.filterwarnings("error")
def test_integers_that_became_floats_are_the_same_states(make):
    model = make().fit(pd.DataFrame({"x": [1, 2] * 10}), [0, 1] * 10)
    states = model.discretize(pd.DataFrame({"x": [1.0, 2.0, np.nan]}))["x"]
    assert states.dropna().tolist() == [1, 2]
    assert states.isna().tolist() == [False, False, True]


def test_states_that_look_like_blanks_stay_states():
    X = pd.DataFrame({"region": ["None", "NA", "null"] * 4})
    assert preset("nb").fit(X, [0, 1, 1] * 4).network_.states("region") == ("NA", "None", "null")


def test_a_column_without_arcs_is_exported():
    X, y = random_problem(0)
    model = BNCClassifier(structure=[("class", "a")], tables="local").fit(X, y).to_pgmpy()
    np.testing.assert_allclose(
        model.get_cpds("d").values, (np.bincount(X["d"]) + 1) / (80 + X["d"].nunique())
    )


def test_forty_parents_fit_but_have_no_full_table():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.permuted(np.tile([[0], [1]], (5, 40)), axis=0)), [0, 1] * 5
    signs = dict.fromkeys(range(40), "+")
    for model in (CLRClassifier(monotone=signs), preset("bnc-2p", monotone=signs)):
        assert np.isfinite(model.fit(X, y).predict_proba(X)).all()
        with pytest.raises(ValueError, match="'class' would have 2,199,023,255,552 cells"):
            model.to_pgmpy()
    with pytest.raises(ValueError, match="'class' would have 2,199,023,255,552 cells"):
        CLRClassifier(model="table").fit(X, y)


def test_awkward_names_export(tmp_path):
    X = pd.DataFrame({"dose (mg)": ["(0, 5]", "(5, 9]", "é", "è", "é"] * 4})
    model = preset("nb").fit(X, [0, 1, 0, 1, 1] * 4)
    model.export(tmp_path / "m.bif")
    loaded = BIFReader(str(tmp_path / "m.bif")).get_model()
    assert "dose (mg)" in json.dumps(json.loads((tmp_path / "m.bif.json").read_text()))
    (name,) = set(loaded) - {"class"}
    inference = VariableElimination(loaded)
    answers = [inference.query(["class"], {name: state}).values for state in loaded.states[name]]
    states = pd.DataFrame({"dose (mg)": model.network_.states("dose (mg)")})
    np.testing.assert_allclose(answers, model.predict_proba(states), atol=1e-9)


@every_kind
def test_types_and_order_survive_saving(make, tmp_path):
    X, y = pd.DataFrame({"grade": [2, 10] * 8}), [False, True] * 8
    model = make().fit(X, y)
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.network_.states("grade") == (2, 10)
    assert loaded.predict(X).dtype == bool
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_fit_update_leaves_untouched_cells():
    X, y = random_problem(0, most_states=3)
    X = X[["a", "b"]].set_axis(["z", "a"], axis=1)
    arcs = [("z", "class"), ("a", "class")]
    model = BNCClassifier(structure=arcs, tables="local").fit(X, y).to_pgmpy()
    cell = {"z": 1, "a": 0, "class": 1}
    before = model.get_cpds("class").get_value(**cell)
    model.fit_update(pd.DataFrame({"z": [0], "a": [0], "class": [0]}), n_prev_samples=80)
    assert model.get_cpds("class").get_value(**cell) == pytest.approx(before)


@signed_kinds
def test_xor_obeys_its_signs_and_is_reported(make):
    X = pd.DataFrame({"u": [0, 0, 1, 1] * 50, "v": [0, 1, 0, 1] * 50})
    signs = {"u": "+", "v": "+"}
    with pytest.warns(FitWarning, match="contradict the sign of 'u', 'v'"):
        model = make(monotone=signs).fit(X, X["u"] ^ X["v"])
    assert worst_fall(model, X, signs) < 1e-9
    assert check_monotone(model.to_pgmpy(), signs, target="class").empty


@signed_kinds
def test_cross_val_predict_keeps_the_class_order(make):
    rng, order = np.random.default_rng(0), ["low", "mid", "high"]
    X = pd.DataFrame({"x": rng.integers(4, size=90)})
    y = np.array(order)[np.clip(X["x"] + rng.integers(-1, 1, 90), 0, 2)]
    model, folds = make(monotone={"x": "+"}, class_order=order), KFold(3)
    by_hand = [model.fit(X.iloc[a], y[a]).predict_proba(X.iloc[b]) for a, b in folds.split(X)]
    through = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    np.testing.assert_allclose(through, np.vstack(by_hand), atol=1e-12)


@signed_kinds
def test_three_rows_against_the_order(make):
    X, y = pd.DataFrame({"x": [0, 1, 2]}), ["mild", "severe", "moderate"]
    model = make(monotone={"x": "+"}, class_order=["mild", "moderate", "severe"]).fit(X, y)
    assert worst_fall(model, X, {"x": "+"}) < 1e-9
    with pytest.raises(ValueError, match="class_order"):
        make(monotone={"x": "+"}).fit(X, y)


@signed_kinds
def test_a_sign_follows_its_column_s_name(make):
    X, y = mixed_problem()
    options = {"monotone": {"smoker": "+"}, "class_order": ["well", "ill"]}
    swapped = X[X.columns[::-1]]
    np.testing.assert_array_equal(
        make(**options).fit(X, y).predict_proba(X),
        make(**options).fit(swapped, y).predict_proba(swapped),
    )
    with pytest.raises(ValueError, match="Did you mean 'smoker'"):
        make(monotone={"smokr": "+"}).fit(X, y)


@pytest.mark.parametrize("make", [BNCClassifier, partial(preset, "nb")])
def test_a_thousand_strong_columns_do_not_underflow(make):
    y = np.arange(40) % 2
    model = make().fit(np.tile(y[:, None], 1000), y)
    rows = np.array([np.ones(1000), np.arange(1000) % 2, [np.nan, *np.ones(999)]])
    shares = model.predict_proba(rows)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert shares[0, 1] > 0.9
    assert shares[2, 1] > 0.9
    assert 0.01 < shares[1, 1] < 0.99
