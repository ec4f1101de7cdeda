"""Codes that are states of their own, outside a column's order and sign."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory, check_monotone, load

pytestmark = pytest.mark.filterwarnings("error::bnlearn_clr.DataWarning")

CODES = {"debt": [-9, -8]}
SIGNED = {"monotone": {"debt": "+"}, "special_values": CODES}
MODELS = ["auto", "m1", "m1-ordered", "m2", "m2a", "m2b", "m3", "monotone-table"]


def loans(n_rows=1500, blanks=False):
    """Risk rises with debt. It is 0.9 at the code -9, 0.1 at -8, and 0.7 for a blank."""
    rng = np.random.default_rng(0)
    debt, kind = rng.uniform(0, 100, n_rows).round(1), rng.integers(6, size=n_rows)
    cases = [kind == 0, kind == 1, (kind == 2) & blanks]
    risk = np.select(cases, [0.9, 0.1, 0.7], expit((debt - 50) / 25))
    X = pd.DataFrame({"debt": np.select(cases, [-9, -8, np.nan], debt)})
    X["noise"] = rng.choice(["a", "b"], n_rows)
    return X, pd.Series(rng.random(n_rows) < risk, name="bad").astype(int)


def risks(model, debts):
    return model.predict_proba(pd.DataFrame({"debt": debts, "noise": "a"}))[:, 1]


@pytest.mark.parametrize(
    "model",
    [
        BNCClassifier(**SIGNED),
        BNCClassifier(special_values=CODES),
        BNCClassifier(structure="tan", **SIGNED),
        BNCClassifier.from_preset("bnc-2p", **SIGNED),
        BNCClassifier.from_preset("nb-elr", **SIGNED),
        BNCClassifier.from_preset("tan", special_values=CODES),
        *(CLRClassifier(model=name, **SIGNED) for name in MODELS),
    ],
)
def test_each_code_has_its_own_risk_and_the_rest_keep_their_sign(model, tmp_path):
    X, y = loans(blanks=True)
    model.fit(X, y).save(tmp_path / "model")
    asked = [-9, -8, np.nan, 5, 95]
    np.testing.assert_allclose(risks(model, asked), [0.9, 0.1, 0.7, 0.17, 0.83], atol=0.11)
    assert model.network_.states("debt")[-3:] == (-9, -8, "missing")
    assert model.bin_edges_["debt"].min() > 0
    assert (risks(load(tmp_path / "model"), asked) == risks(model, asked)).all()
    assert model.monotone is None or check_monotone(model, model.monotone).empty


@pytest.mark.parametrize("missing", ["state", "marginalize"])
@pytest.mark.parametrize("name", ["m2", "m3", "m1", "monotone-table"])
def test_a_signed_child_is_special_at_one_rate_under_every_setting(name, missing, tmp_path):
    X, y = loans(400, blanks=True)
    signs = {("bad", "debt"): "+"}
    factory = CPDFactory(
        model={"debt": name}, monotone=signs, special_values=CODES, missing=missing
    )
    network = factory.fit_network(list(signs), X.assign(bad=y))
    network.save(tmp_path / "network")
    table = load(tmp_path / "network").table("debt")
    proportions = X["debt"].value_counts(normalize=True, dropna=missing != "state")
    np.testing.assert_allclose(table[[-9, -8]], [proportions[[-9, -8]]] * 2, atol=0.01)
    np.testing.assert_allclose(table.sum(axis=1), 1)
    assert check_monotone(network, signs).empty


def test_a_pgmpy_model_is_told_its_special_values_unless_they_follow_bins():
    X, y = loans()
    binned = CLRClassifier(**SIGNED).fit(X, y).to_pgmpy()
    assert check_monotone(binned, {"debt": "+"}, target="bad").empty
    X["debt"] = X["debt"].where(X["debt"] < 0, X["debt"] // 34)
    few = CLRClassifier(**SIGNED).fit(X, y).to_pgmpy()
    assert not check_monotone(few, {"debt": "+"}, target="bad").empty
    assert check_monotone(few, {"debt": "+"}, target="bad", special_values=CODES).empty


def test_text_codes_leave_a_number_and_levels_may_list_them():
    X = pd.DataFrame({"x": [*map(str, range(8)), "refused", ""], "dose": [*"lmh", "?", "l"] * 2})
    model = CLRClassifier(
        special_values={"x": ["Refused", 99], "dose": "?"},
        levels={"dose": ["?", *"lmh"]},
        missing="state",
    ).fit(X, [0, 1] * 5)
    assert model.network_.states("dose") == ("l", "m", "h", "?")
    states = model.discretize(pd.DataFrame({"x": [" refused", "99.0", None], "dose": "?"}))
    assert states["x"].tolist() == ["Refused", 99, "missing"]
    assert "x" in model.bin_edges_


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"special_values": {"bad": [1]}}, "class 'bad' cannot have special"),
        ({"special_values": CODES, "missing_values": {"debt": ["-9"]}}, "-9 of 'debt' cannot be"),
        ({"special_values": {"debt": [-9, "-9"]}}, "twice"),
        ({"special_values": {"debt": [None]}}, "no blank"),
        ({"special_values": {"dept": [-9]}}, "Did you mean 'debt'"),
        ({"special_values": [-9]}, "must be a dict"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        CLRClassifier(**arguments).fit(*loans(30))
