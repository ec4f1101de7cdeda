"""Codes of nines, and text among numbers, that the user has said nothing about."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from bnlearn_clr import BNCClassifier, CLRClassifier, DataWarning, load
from bnlearn_clr._data.special import codes_among, nines_beyond

pytestmark = pytest.mark.filterwarnings("error::bnlearn_clr.DataWarning")
nb = partial(BNCClassifier.from_preset, "nb")


def patients(n_rows=600):
    rng = np.random.default_rng(0)
    glucose = rng.normal(120, 30, n_rows).clip(44, 199).round()
    X = pd.DataFrame({"glucose": glucose, "age": rng.integers(20, 80, n_rows)})
    return X, rng.random(n_rows) < expit((glucose - 130) / 15)


@pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier, nb])
def test_a_new_code_is_a_blank_and_a_large_value_keeps_the_outer_bin(make):
    model = make().fit(*patients())

    def risks(*values, kind=None):
        rows = pd.DataFrame({"glucose": pd.Series(values, dtype=kind), "age": 50})
        return model.predict_proba(rows)[:, 1]

    for kind in (float, "float32", object, str):
        with pytest.warns(DataWarning, match="-999, -9, 999.9, 9999.*read as a blank") as caught:
            assert risks(-999, -9, 999.9, 9999, kind=kind) == pytest.approx([risks(np.nan)[0]] * 4)
        assert len(caught) == 1
    with pytest.warns(DataWarning, match="outer bin"):
        assert risks(10_000) == risks(400)
    assert risks(99) == risks(99.001)


@pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier])
@pytest.mark.parametrize("code", [-999, 9999])
def test_a_code_in_training_is_a_special_value(make, code):
    X, y = patients()
    X.loc[:90, "glucose"] = code
    with pytest.warns(DataWarning, match=f"'glucose' holds {code} among its numbers"):
        found = make(monotone={"glucose": "+"}).fit(X, y)
    declared = make(monotone={"glucose": "+"}, special_values={"glucose": [code]}).fit(X, y)
    np.testing.assert_array_equal(found.predict_proba(X), declared.predict_proba(X))


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1, 2, 3, 4, 5, 98, 99], (98, 99)),
        ([-9, -8, -7, *range(100)], (-9, -8, -7)),
        ([*range(-20, 40), -99.9], (-99.9,)),
        ([*range(200), 99999999], (99999999,)),
        ([-888, -1, *range(44, 200), 777], (-888, -1, 777)),
        ([-1, 1, 2], ()),
        (range(-1, 40), ()),
        ([0, 1, 9], (9,)),
        ([0, 1, 2, 9], ()),
        ([19, 49, 99], ()),
        ([*range(18, 90), 99], ()),
        (range(-12, 12), ()),
        ([*range(-6, 3), -9], ()),
        ([0, 999], ()),
    ],
)
def test_only_nines_that_lie_far_out_are_codes(values, codes):
    assert codes_among(np.array(values, float)) == codes


def test_declared_cuts_that_reach_a_nine_make_it_a_true_value():
    X, y = patients()
    X.loc[:9, "glucose"] = 999
    model = nb(bins={"glucose": [100, 500, 2000]}).fit(X, y)
    assert model.discretize(X[:1])["glucose"].item() == model.network_.states("glucose")[2]


def test_a_true_nine_in_new_rows_is_told_its_remedy():
    X = pd.DataFrame({"visits": np.arange(200) % 45})
    y, new = X["visits"].to_numpy() > 20, pd.DataFrame({"visits": [99]})
    with pytest.warns(DataWarning, match="If it is a true value, refit with `bins` that reach it"):
        nb().fit(X, y).predict(new)
    assert nb(bins={"visits": [20, 99]}).fit(X, y).predict(new).all()


def test_a_nine_that_new_rows_could_truly_reach_is_no_code():
    assert -9 not in nines_beyond(-4, 30) and -99 in nines_beyond(-4, 30)
    assert 99 not in nines_beyond(7, 63) and 999 in nines_beyond(7, 63)
    assert 9 not in nines_beyond(0, 4) and 9 in nines_beyond(0, 1)


@pytest.mark.parametrize("n_rows", [600, 80_000])
@pytest.mark.parametrize("kind", [object, str])
def test_text_among_numbers_is_a_special_value(n_rows, kind, tmp_path):
    X, y = patients(n_rows)
    X["glucose"] += np.random.default_rng(1).random(n_rows) * (n_rows > 600)
    clean = roc_auc_score(y, nb().fit(X, y).predict_proba(X)[:, 1])
    X["glucose"] = X["glucose"].astype(kind).astype(object)
    X.loc[:7, "glucose"] = [">200", "ask Dr Adler", *["refused"] * 5, -999]
    with pytest.warns(DataWarning, match="-999, '>200', 'refused' and 1 rare text") as caught:
        nb().fit(X, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert len(caught) == 1
    assert model.discretize(X[:3])["glucose"].tolist() == [">200", "other", "refused"]
    assert model.network_.states("glucose")[-4:] == ("other", -999, ">200", "refused")
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > clean - 0.01


def test_numbers_as_text_are_numbers_unless_they_are_padded_or_categorical():
    X, y = patients()
    X["glucose"] = X["glucose"].astype(int)
    np.testing.assert_equal(nb().fit(X.astype(str), y).bin_edges_, nb().fit(X, y).bin_edges_)
    padded = X.assign(glucose=X["glucose"].map("{:03}".format))
    assert list(nb().fit(padded, y).bin_edges_) == ["age"]
    assert list(nb(categorical=["glucose"]).fit(X.astype(str), y).bin_edges_) == ["age"]


@pytest.mark.parametrize(
    "told", [{}, {"monotone": {"late": "+"}, "levels": {"late": [0, 1, 2, 4]}}]
)
def test_a_new_number_takes_the_nearest_state(told):
    X = pd.DataFrame({"late": [0, 1, 2, 4] * 20})
    model = BNCClassifier(**told).fit(X, X["late"].to_numpy() > 1)
    assert model.discretize(pd.DataFrame({"late": [5, 0.2, 3.1]}))["late"].tolist() == [4, 0, 4]


def test_a_new_number_is_no_state_of_a_categorical_column():
    X = pd.DataFrame({"ward": [0, 1, 2, 4] * 20})
    model = BNCClassifier(categorical=["ward"]).fit(X, X["ward"].to_numpy() > 1)
    with pytest.warns(DataWarning, match="5, which the model has not seen"):
        assert model.discretize(pd.DataFrame({"ward": [5]}))["ward"].isna().all()


@pytest.mark.parametrize("n_stores", [12, 60])
def test_numerals_are_labels_if_they_are_few_or_their_order_hides_the_class(n_stores):
    rng, stores = np.random.default_rng(0), np.arange(n_stores).repeat(20)
    y = rng.random(len(stores)) < rng.choice([0.2, 0.7], n_stores)[stores]
    X = pd.DataFrame({"store": stores.astype(str)})
    assert set(nb().fit(X, y).network_.states("store")) == set(X["store"])
    assert list(CLRClassifier(monotone={"store": "+"}).fit(X, stores > 5).bin_edges_) == ["store"]
