"""Fitted models of every kind, each with rows that are hard to score."""

import warnings
from functools import cache

import numpy as np
import pandas as pd

from bnlearn_clr import BNCClassifier, CLRClassifier
from bnlearn_clr.datasets import load_dataset
from tests.network.inference.reference import logistic_rows

DOSE, DEBT = 'dose "mg" -- */ %s ?', "</script><b>debt_'"
TOWN, FLAG, GRADE = "town\\ {{ x }}\nÅ", "select", "grade"
TOWNS = ["O'Hara", '<img src=x onerror="alert(1)">', "back\\", "Åre", "x'); DROP TABLE t; --"]
LABELS = ["low <i>", 'it\'s "mid"', "High</script>"]
DECLARED = {"special_values": {DEBT: [-9, -8]}, "missing_values": {DOSE: [99.9]}}
ORDERED = DECLARED | {"class_order": LABELS}
SIGNS = {DOSE: "+", GRADE: "+"}


def awkward_rows(n_classes):
    """A blank debt tells the class, and a blank town does not. Dose and flag interact."""
    rng, n = np.random.default_rng(0), 400
    dose, debt = rng.normal(5, 2, n).round(1), rng.lognormal(0, 1, n)
    town, flag, grade = rng.integers(5, size=n), rng.random(n) < 0.5, rng.integers(1, 4, n)
    kind = rng.choice(4, n, p=[0.7, 0.1, 0.1, 0.1])
    score = (dose - 5) * (0.1 + 1.5 * flag) + 0.6 * (town - 2) + 0.8 * (grade - 2)
    score += np.choose(kind, [np.log(debt), 2, -2, 5]) + rng.logistic(size=n)
    X = pd.DataFrame(
        {
            DOSE: dose,
            DEBT: np.choose(kind, [debt, -9, -8, np.nan]),
            TOWN: np.array(TOWNS, object)[town],
            FLAG: flag,
            GRADE: grade,
        }
    )
    codes = np.digitize(score, [-1, 2] if n_classes == 3 else [0.5])
    return X, pd.Series(np.array(LABELS)[codes], name="risk <u>")


def wide_rows(n_classes):
    return logistic_rows(200, 19, n_classes)


MODELS = {
    "default": lambda: (BNCClassifier(**DECLARED), awkward_rows(2)),
    "default, three classes": lambda: (BNCClassifier(**ORDERED), awkward_rows(3)),
    "default, pima": lambda: (BNCClassifier(), load_dataset("pima")),
    "default, small": lambda: (
        BNCClassifier(max_columns=4, max_bins=2, monotone=SIGNS, **ORDERED),
        awkward_rows(3),
    ),
    "tan, vote": lambda: (BNCClassifier.from_preset("tan"), load_dataset("vote")),
    "bnc-2p": lambda: (BNCClassifier.from_preset("bnc-2p", **DECLARED), awkward_rows(3)),
    "bnc-2p, signs": lambda: (
        BNCClassifier.from_preset("bnc-2p", monotone=SIGNS, **ORDERED),
        awkward_rows(3),
    ),
    "ordinal, interaction, class prior": lambda: (
        CLRClassifier(
            monotone=SIGNS,
            interactions={(DOSE, GRADE): "+"},
            class_prior=[0.1, 0.2, 0.7],
            **ORDERED,
        ),
        awkward_rows(3),
    ),
    "wide, class prior": lambda: (CLRClassifier(class_prior=[0.9, 0.1]), wide_rows(2)),
    "wide ordinal, interaction": lambda: (
        CLRClassifier(monotone={"c00": "+", "c01": "+"}, interactions={("c00", "c01"): "+"}),
        wide_rows(3),
    ),
    "wide softmax": lambda: (CLRClassifier(model="m1"), wide_rows(3)),
    "wide ordinal, class prior": lambda: (CLRClassifier(class_prior=[0.5, 0.2, 0.3]), wide_rows(3)),
    "wide softmax, five classes": lambda: (CLRClassifier(model="m1"), wide_rows(5)),
}
SAMPLED = {"wide softmax", "wide ordinal, class prior", "wide softmax, five classes"}


@cache
def fitted(name):
    """The model, and its training rows."""
    model, (X, y) = MODELS[name]()
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, y), X


def at_edges(model, X):
    """Training rows with one number moved onto a cut, or onto the doubles on either side of it."""
    frames = []
    for name, edges in model.bin_edges_.items():
        cuts = np.union1d(edges, model.network_._net.node(name).variable.coding.cuts)
        values = [*np.nextafter(cuts, -np.inf), *cuts, *np.nextafter(cuts, np.inf)]
        values += [-np.inf, np.inf, -1e300, 0.0, -9.0, -8.0, 99.9]
        frames.append(X.sample(len(values), replace=True, random_state=0).assign(**{name: values}))
    return pd.concat(frames, ignore_index=True) if frames else X[:0]


def with_blanks(X, n_rows):
    """A row with nothing, one with a single value, and others with ever fewer blanks."""
    rates = np.linspace(0.7, 0.1, n_rows - 2)
    rows = X[:n_rows].astype(object).reset_index(drop=True)
    blank = np.random.default_rng(0).random(rows.shape) < np.array([1, 1, *rates])[:, None]
    blank[1, 0] = False
    return rows.mask(blank)


def with_undeclared_codes():
    """A model that saw the code -999, and rows with that code, with others and with new numbers."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(1, 50, 400), "late": rng.integers(5, size=400)})
    y = X["dose"] / 10 + X["late"] + rng.normal(size=400) > 4
    X.loc[:30, "dose"], X.loc[31:60, ["dose", "late"]] = -999, np.nan
    rows = {"dose": [-999, 9999, 999.9, -99.99, 1e4, 20, 20], "late": [1, 1, 1, 1, 1, 5, 99]}
    return BNCClassifier(missing="state").fit(X, y), pd.DataFrame(rows)
