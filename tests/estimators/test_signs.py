"""The promise of `monotone`, as seen in predictions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlearn_clr import BNCClassifier, CLRClassifier, check_monotone
from tests.problems import every_setting, random_problem, worst_fall

preset = BNCClassifier.from_preset
pytestmark = pytest.mark.filterwarnings("ignore::bnlearn_clr.FitWarning")

MAKERS = {
    "default": BNCClassifier,
    "default, forbidden arc": lambda **kw: BNCClassifier(forbidden_arcs=[("c", "d")], **kw),
    "default, m3": lambda **kw: BNCClassifier(cpd="m3", **kw),
    "clr": CLRClassifier,
    **{
        name: lambda name=name, **kw: preset(name, **kw)
        for name in ("bnc-2p", "bnc-mdl", "hgc", "ml-2p", "nb-elr", "tan-elr")
    },
    **{
        f"bnc-3p, {cpd}": lambda cpd=cpd, **kw: preset("bnc-3p", cpd=cpd, **kw)
        for cpd in ("m1", "m2", "m2b", "m3", "monotone-table")
    },
}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("name", MAKERS)
def test_no_tail_probability_moves_against_a_sign(name, n_classes):
    """The class is random in the columns, so the data contradict the signs."""
    for seed in range(2):
        X, y = random_problem(seed, 300, 4, n_classes)
        signs = {"a": "+", "b": "-"}
        model = MAKERS[name](monotone=signs).fit(X, y)
        assert worst_fall(model, X, signs) < 1e-9
        assert check_monotone(model, signs).empty


@given(st.integers(0, 10**6), st.integers(8, 120), st.integers(2, 5), st.booleans())
def test_signs_survive_a_class_prior(seed, n_rows, n_classes, clr):
    X, y = random_problem(seed, n_rows, 3, n_classes)
    shares = np.random.default_rng(seed).dirichlet(np.ones(n_classes))
    signs = dict.fromkeys(X.columns[X.nunique() > 1], "+")
    options = {"monotone": signs, "class_order": range(n_classes), "class_prior": shares}
    model = CLRClassifier(**options) if clr else BNCClassifier(**options)
    assert worst_fall(model.fit(X, y), X, signs) < 1e-9


def test_the_check_itself_can_fail():
    X, y = random_problem(0, 300, 4)
    assert worst_fall(preset("bnc-2p").fit(X, y), X, {"a": "+", "b": "-", "c": "+"}) > 0.01


def test_the_median_class_never_falls():
    X, y = random_problem(1, 300, 3, n_classes=5)
    model = BNCClassifier(monotone={"a": "+"}, decision="median").fit(X, y)
    medians = model.predict(every_setting(X)).reshape(X.nunique())
    assert (np.diff(medians, axis=0) >= 0).all()
    shares = model.predict_proba(X)
    assert (model.predict(X) == (shares.cumsum(axis=1) >= 0.5).argmax(axis=1)).all()


def test_a_sign_on_an_arc_requires_it_and_holds_in_the_table():
    X, y = random_problem(2, 300, 4)
    model = preset("bnc-2p", monotone={("a", "b"): "-"}).fit(X, y)
    assert model.dag_.edges["a", "b"]["sign"] == -1
    assert check_monotone(model.to_pgmpy(), {"a -> b": -1}).empty
    assert len(check_monotone(preset("tan", required_arcs=["a -> b"]).fit(X, y), {"a -> b": -1}))


def test_signed_columns_do_not_count_against_max_parents():
    X, y = random_problem(0, 300, 5)
    model = preset("bnc-1p", monotone=dict.fromkeys("abc", "+")).fit(X, y)
    assert set("abc") <= set(model.dag_.pred["class"])


@pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier, MAKERS["bnc-2p"]])
def test_a_signed_number_keeps_its_bins_with_few_rows(make):
    X = pd.DataFrame({"age": [21.0, 30, 38, 44, 52, 59, 63, 77]})
    model = make(monotone={"age": "+"}).fit(X, [0, 1, 0, 0, 1, 0, 1, 1])
    young, old = model.predict_proba(pd.DataFrame({"age": [18, 90]}))[:, 1]
    assert old > young + 0.1


@pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier, MAKERS["bnc-2p"]])
def test_a_blank_in_a_signed_column_is_outside_its_order(make):
    X = pd.DataFrame({"x": np.tile([0, 1, 2, np.nan], 50)})
    y = np.tile([0, 1, 1, 0], 50)
    shares = make(monotone={"x": "+"}).fit(X, y).predict_proba(X[:4])[:, 1]
    assert shares[0] < shares[1] <= shares[2]
    assert shares[3] < 0.2


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("nb", {}, "a -> class.*fixed structure"),
        ("tan", {}, "a -> class.*fixed structure"),
        ("bnc-2p", {"cpd": "table"}, "frequency table cannot honour the sign of 'a'"),
        ("bnc-2p", {"forbidden_arcs": [("a", "class")]}, "a -> class is forbidden"),
        ("bnc-2p", {"required_arcs": [("class", "a")]}, "cycle"),
        ("bnc-2p", {"required_arcs": [("class", "b"), ("a", "b")]}, "second path, through 'b'"),
        ("bnc-full", {}, "only on a perfect graph"),
        ("nb-elr", {"margin": {"difference": 1}}, "cannot honour margin"),
    ],
)
def test_a_sign_that_cannot_be_honoured_is_an_error(name, options, cause):
    X, y = random_problem(0)
    with pytest.raises(ValueError, match=cause):
        preset(name, monotone={"a": "+"}, **options).fit(X, y)


@pytest.mark.parametrize(("seed", "n_rows"), [(92, 60), (203, 20), (294, 20)])
def test_signs_survive_a_class_prior_on_a_class_that_huge_weights_squeeze_out(seed, n_rows):
    X, y = random_problem(seed, n_rows, 4, 4)
    signs, shares = {"a": "+", "b": "-"}, np.random.default_rng(seed).dirichlet(np.ones(4))
    model = preset(
        "ml-mdl", monotone=signs, class_order=range(4), class_prior=shares, weighting="counts"
    )
    assert worst_fall(model.fit(X, y, np.full(n_rows, 1e9)), X, signs) < 1e-12
